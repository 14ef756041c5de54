//! The HTTP client of every SDK client: the SDK's own, with checks on what a reply brings.

use anyhow::Context;
use aws_config::BehaviorVersion;
use aws_smithy_runtime::client::defaults::default_http_client_plugin_v2;
use aws_smithy_runtime_api::client::{
    http::{HttpClient, HttpConnector, HttpConnectorFuture, SharedHttpClient, SharedHttpConnector, http_client_fn},
    orchestrator::HttpRequest,
    runtime_components::RuntimeComponentsBuilder,
    runtime_plugin::RuntimePlugin,
};
use aws_smithy_types::body::SdkBody;
use bytes::Bytes;
use futures::stream::once;
use http_body::Frame;
use http_body_util::{BodyExt, StreamBody};
use roxmltree::Document;
use tower::BoxError;

use crate::cloud::reads;

tokio::task_local! {
    static EXPECTS_DOCUMENT: ();
}

/// Fails `read` on a reply that is empty or cut short. The SDK would take it for one that lists nothing.
pub(super) fn expecting_document<F: Future>(read: F) -> impl Future<Output = F::Output> {
    EXPECTS_DOCUMENT.scope((), read)
}

pub(super) fn client() -> anyhow::Result<SharedHttpClient> {
    let usual = default_http_client_plugin_v2(BehaviorVersion::latest())
        .and_then(|plugin| plugin.runtime_components(&RuntimeComponentsBuilder::new("hawser")).http_client())
        .context("the AWS SDK was built without an HTTP client")?;
    Ok(http_client_fn(move |settings, parts| SharedHttpConnector::new(Bounded(usual.http_connector(settings, parts)))))
}

#[derive(Debug)]
struct Bounded(SharedHttpConnector);

impl HttpConnector for Bounded {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let reply = self.0.call(request);
        HttpConnectorFuture::new(async {
            let reply = reply.await?;
            let expects_document = reply.status().is_success() && EXPECTS_DOCUMENT.try_get().is_ok();
            Ok(reply.map(|body| SdkBody::from_body_1_x(StreamBody::new(once(checked(body, expects_document))))))
        })
    }
}

async fn checked(body: SdkBody, expects_document: bool) -> Result<Frame<Bytes>, BoxError> {
    let body = reads::bounded(body).collect().await?.to_bytes();
    if expects_document && is_cut_short(&body) { Err("the reply is cut short".into()) } else { Ok(Frame::data(body)) }
}

/// JSON that is cut fails to parse, but the XML parser stops without a word.
fn is_cut_short(body: &[u8]) -> bool {
    let text = String::from_utf8_lossy(body.trim_ascii());
    // A page of HTML is whole, and no answer either.
    let is_response = |xml: Document<'_>| xml.root_element().tag_name().name().ends_with("Response");
    text.is_empty() || (text.starts_with('<') && !Document::parse(&text).is_ok_and(is_response))
}

#[cfg(test)]
mod tests {
    use std::{
        convert::Infallible,
        sync::{
            Arc,
            atomic::{AtomicUsize, Ordering::Relaxed},
        },
    };

    use aws_credential_types::{Credentials, provider::SharedCredentialsProvider};
    use axum::{Router, body::Body};
    use bytes::Bytes;
    use futures::stream;
    use tokio::net::TcpListener;

    use crate::{
        aws::{Aws, AwsFlags, Region},
        cloud::reads::MAX_REPLY_BYTES,
        problem::Problem,
    };

    fn region() -> Region {
        Region::parse("eu-west-1").unwrap()
    }

    /// As loaded, but with keys of its own and a mock for every service. `reply` gets the number of the call.
    async fn served_by(reply: fn(usize) -> Body) -> (Aws, Arc<AtomicUsize>) {
        let (listener, calls) = (TcpListener::bind("127.0.0.1:0").await.unwrap(), Arc::new(AtomicUsize::new(0)));
        let (url, counter) = (format!("http://{}", listener.local_addr().unwrap()), Arc::clone(&calls));
        let mock = Router::new().fallback(move || std::future::ready(reply(counter.fetch_add(1, Relaxed))));
        tokio::spawn(axum::serve(listener, mock).into_future());

        let flags = AwsFlags { aws_region: Some(region()) };
        let mut aws = Aws::load(&flags, std::time::Duration::from_mins(5)).await.unwrap();
        let keys = SharedCredentialsProvider::new(Credentials::new("id", "secret", None, None, "test"));
        aws.config = aws.config.to_builder().credentials_provider(keys).endpoint_url(&url).build();
        (Aws { sts_endpoint: Some(url), ..aws }, calls)
    }

    fn identity(user: usize, length: usize) -> Body {
        let fields = format!("<Account>111111111111</Account><UserId>{user}</UserId>");
        let result = format!("<GetCallerIdentityResult>{fields}</GetCallerIdentityResult>");
        let xml = format!("<GetCallerIdentityResponse>{result}</GetCallerIdentityResponse>");
        format!("{xml}{}", " ".repeat(length - xml.len())).into()
    }

    #[tokio::test]
    async fn a_reply_is_read_up_to_the_limit_and_past_it_is_refused_once() {
        let (aws, _) = served_by(|_| identity(0, MAX_REPLY_BYTES)).await;
        assert_eq!(aws.account(&region()).await.unwrap().as_str(), "111111111111");

        let endless = |_| Body::from_stream(stream::repeat(Ok::<_, Infallible>(Bytes::from(vec![b' '; 1 << 16]))));
        for reply in [|_| identity(0, MAX_REPLY_BYTES + 1), endless] {
            let (aws, calls) = served_by(reply).await;
            let Problem { reason, message, .. } = aws.account(&region()).await.unwrap_err();
            assert_eq!(message, "sts:GetCallerIdentity failed with OversizedReply: the reply is over 16 MiB");
            assert_eq!((reason, calls.load(Relaxed)), ("CloudError", 1));
        }
    }

    #[tokio::test]
    async fn a_reply_that_is_empty_or_cut_short_is_no_answer() {
        let cut = |_| Body::from("<GetCallerIdentityResponse><GetCallerIdentityResult></GetCallerIdentityResult>");
        for reply in [|_| Body::empty(), cut, |_| Body::from("<html><body></body></html>")] {
            let (aws, _) = served_by(reply).await;
            let sts = aws.sts(&region());
            let error = aws.service("sts").read("Get", || sts.get_caller_identity().send()).await.unwrap_err();
            assert_eq!(error.code, "UnreadableReply");
        }
    }

    #[tokio::test]
    async fn a_listing_whose_tokens_never_repeat_is_refused() {
        let (aws, calls) = served_by(|call| identity(call, MAX_REPLY_BYTES)).await;
        let sts = aws.sts(&region());
        let page = |_| sts.get_caller_identity().send();
        let listed = aws.service("sts").list("List", page, |page| (Some(vec![()]), page.user_id)).await;
        let Problem { reason, message, .. } = listed.unwrap_err().into();
        assert_eq!(message, "sts:List failed with EndlessListing: the listing is over 64 MiB");
        assert_eq!((reason, calls.load(Relaxed)), ("CloudError", 5));
    }
}
