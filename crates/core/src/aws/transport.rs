//! The HTTP client of every SDK client: the SDK's own, with a limit on what a reply may bring.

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

use crate::reads;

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
        HttpConnectorFuture::new(async { Ok(reply.await?.map(|body| SdkBody::from_body_1_x(reads::bounded(body)))) })
    }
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
        Problem,
        aws::{Aws, AwsFlags, Region},
        reads::MAX_REPLY_BYTES,
        settings,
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

        let flags = AwsFlags { aws_region: Some(region().to_string()) };
        let mut aws = Aws::load(&flags, &settings::from_flags(&["--call-timeout=5m"])).await.unwrap();
        let keys = SharedCredentialsProvider::new(Credentials::new("id", "secret", None, None, "test"));
        aws.config = aws.config.to_builder().credentials_provider(keys).endpoint_url(&url).build();
        (aws.with_sts_endpoint(Some(url)), calls)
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
