//! Holds the controller's requests and the simulator's replies against STACKIT's OpenAPI files.

use std::{collections::HashMap, fs, sync::LazyLock};

use harness::Call;
use jsonschema::Validator;
use serde_json::{Value, json};

use crate::support::upstream;

struct Operation {
    request: Option<Validator>,
    reply: Validator,
    error: Validator,
}

static OPERATIONS: LazyLock<HashMap<String, Operation>> = LazyLock::new(|| {
    let folder = upstream("alb/openapi");
    let mut operations = HashMap::new();
    for file in ["alb.json", "certificates.json"] {
        let api: Value = serde_json::from_str(&fs::read_to_string(folder.join(file)).unwrap()).unwrap();
        let validator = |message: &Value, is_request| {
            let schema = message["content"]["application/json"]["schema"].get("$ref")?;
            let document = json!({ "$ref": schema, "components": strict(&api["components"], is_request) });
            Some(jsonschema::draft4::new(&document).unwrap())
        };
        for operation in api["paths"].as_object().unwrap().values().flat_map(|path| path.as_object().unwrap().values())
        {
            let (request, replies) = (validator(&operation["requestBody"], true), &operation["responses"]);
            if let [Some(reply), Some(error)] = ["200", "default"].map(|status| validator(&replies[status], false)) {
                operations
                    .insert(operation["operationId"].as_str().unwrap().to_owned(), Operation { request, reply, error });
            }
        }
    }
    operations
});

/// The files allow any further field, which would let a misspelt or a read-only one reconcile.
fn strict(components: &Value, is_request: bool) -> Value {
    let mut components = components.clone();
    for schema in components["schemas"].as_object_mut().unwrap().values_mut() {
        if let Some(fields) = schema.get_mut("properties").and_then(Value::as_object_mut) {
            fields.retain(|_, field| !(is_request && field["readOnly"] == true));
            schema.as_object_mut().unwrap().entry("additionalProperties").or_insert(json!(false));
        }
    }
    components
}

/// None without the files.
pub fn faults(call: &Call) -> Vec<String> {
    let Operation { request, reply, error } = &OPERATIONS[&call.operation];
    let reply = call.output.is_object().then_some(if call.status == 200 { reply } else { error });
    let checks = [(request.as_ref(), &call.input), (reply, &call.output)];
    let errors = checks.into_iter().filter_map(|(validator, body)| Some(validator?.iter_errors(body))).flatten();
    errors.map(|error| format!("{} at {}: {error}", call.operation, error.instance_path())).collect()
}

#[test]
#[cfg_attr(not(upstream_data), ignore = "needs HAWSER_UPSTREAM_DATA")]
fn the_check_catches_a_misspelt_a_read_only_and_a_malformed_field() {
    for input in [json!({ "targetPool": [] }), json!({ "status": "STATUS_READY" }), json!({ "name": "a.b" })] {
        let call = json!({
            "service": "alb", "operation": "UpdateLoadBalancer", "account": "", "region": "", "agent": "", "write": true,
            "status": 200, "input": input,
        });
        assert_eq!(faults(&serde_json::from_value(call).unwrap()).len(), 1, "{input}");
    }
}
