//! An API server in memory, for quick tests of the engine. It keeps objects by name, and knows versions,
//! merge patches and finalizers.

use std::{collections::BTreeMap, convert::Infallible, sync::Arc, time::Duration};

use http::{Method, Request, Response};
use kube::{Client, client::Body};
use parking_lot::Mutex;
use serde_json::{Value, json};

use super::Connection;

#[derive(Clone, Default)]
pub struct FakeApi(pub Arc<Mutex<Store>>);

#[derive(Default)]
pub struct Store {
    pub objects: BTreeMap<String, Value>,
    /// The path of every patch that was accepted.
    pub patches: Vec<String>,
    /// The reason of every Event.
    pub events: Vec<String>,
}

impl FakeApi {
    pub fn connect(&self) -> Arc<Connection> {
        let api = self.clone();
        let serve = move |request: Request<Body>| {
            let api = api.clone();
            async move {
                let (head, body) = request.into_parts();
                let body = serde_json::from_slice(&body.collect_bytes().await.unwrap()).unwrap_or_default();
                let reply = api.0.lock().answer(&head.method, head.uri.path(), body);
                let code = reply.as_ref().err().copied().unwrap_or(200);
                let reason = if code == 404 { "NotFound" } else { "Conflict" };
                let reply = reply.unwrap_or(json!({ "status": "Failure", "code": code, "reason": reason }));
                Ok::<_, Infallible>(
                    Response::builder().status(code).body(Body::from(reply.to_string().into_bytes())).unwrap(),
                )
            }
        };
        let client = Client::new(tower::service_fn(serve), "default");
        let (call_timeout, relist_interval) = (Duration::from_secs(15), Duration::from_mins(10));
        let (cluster_uid, relist, events) = Default::default();
        Arc::new(Connection {
            name: "test",
            instance: "test".into(),
            lease_client: client.clone(),
            client,
            is_in_pod: false,
            expected: parking_lot::Mutex::default(),
            call_timeout,
            relist_interval,
            cluster_uid,
            relist,
            events,
        })
    }
}

impl Store {
    /// Changes or creates an object, as another client would.
    pub fn merge(&mut self, name: &str, patch: &Value) -> Value {
        let new = json!({ "metadata": { "name": name, "uid": uuid::Uuid::new_v4().to_string(), "resourceVersion": "0", "generation": 0 } });
        let object = self.objects.entry(name.to_owned()).or_insert(new);
        let version: u64 = object["metadata"]["resourceVersion"].as_str().unwrap().parse().unwrap();
        let generation = object["metadata"]["generation"].as_i64().unwrap() + i64::from(patch.get("spec").is_some());
        json_patch::merge(object, patch);
        json_patch::merge(
            object,
            &json!({ "metadata": { "resourceVersion": (version + 1).to_string(), "generation": generation } }),
        );
        let object = object.clone();
        if object["metadata"]["deletionTimestamp"].is_string() && object["metadata"]["finalizers"] == json!([]) {
            self.objects.remove(name);
        }
        object
    }

    fn answer(&mut self, method: &Method, path: &str, body: Value) -> Result<Value, u16> {
        if method == Method::POST {
            self.events.push(body["reason"].as_str().unwrap().to_owned());
            return Ok(body);
        }
        if path.contains("/customresourcedefinitions/") || path.ends_with("/namespaces/kube-system") {
            return Ok(json!({ "metadata": { "uid": "here" } }));
        }
        let name = path.trim_end_matches("/status").rsplit('/').next().unwrap();
        let object = self.objects.get(name).ok_or(404_u16)?;
        if method == Method::GET {
            return Ok(object.clone());
        }
        if body["metadata"]["resourceVersion"] != object["metadata"]["resourceVersion"] {
            return Err(409);
        }
        self.patches.push(path.to_owned());
        Ok(self.merge(name, &body))
    }
}
