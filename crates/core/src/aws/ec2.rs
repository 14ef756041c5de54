//! EC2's `DescribeAvailabilityZones`, made from the SDK's own parts.
//!
//! `aws-sdk-ec2` takes 8 GB of memory to compile, and longer than all else here together.

use std::time::SystemTime;

use aws_config::{BehaviorVersion, SdkConfig, timeout::TimeoutConfig};
use aws_credential_types::{Credentials, provider::ProvideCredentials};
use aws_sdk_sts::config::endpoint::{DefaultResolver, Params, ResolveEndpoint};
use aws_sigv4::{
    http_request::{SignableBody, SignableRequest, SigningSettings, sign},
    sign::v4::SigningParams,
};
use aws_smithy_runtime::client::orchestrator::operation::Operation;
use aws_smithy_runtime_api::{
    box_error::BoxError,
    client::{
        orchestrator::{HttpRequest, HttpResponse, OrchestratorError},
        result::SdkError,
    },
};
use aws_smithy_types::{body::SdkBody, error::ErrorMetadata};
use aws_smithy_xml::decode::{Document, ScopedDecoder, XmlDecodeError, try_data};
use aws_types::service_config::ServiceConfigKey;

use super::{Aws, CallError, Region};

const SERVICE: &str = "ec2";
const OPERATION: &str = "DescribeAvailabilityZones";
const BODY: &str = "Action=DescribeAvailabilityZones&Version=2016-11-15";
const FORM: (&str, &str) = ("content-type", "application/x-www-form-urlencoded");

#[derive(Debug, PartialEq, Eq)]
pub struct AvailabilityZone {
    pub id: String,
    pub name: String,
}

impl Aws {
    /// Whatever their state: an impaired zone is the one that matters.
    pub async fn availability_zones(&self, region: &Region) -> Result<Vec<AvailabilityZone>, CallError> {
        let (config, region) = (self.config(region), region.to_string());
        self.service(SERVICE).read(OPERATION, || describe(&config, &region)).await
    }
}

async fn describe(
    config: &SdkConfig,
    region: &str,
) -> Result<Vec<AvailabilityZone>, SdkError<ErrorMetadata, HttpResponse>> {
    let url = endpoint(config, region).await.map_err(SdkError::construction_failure)?;
    let provider = config.credentials_provider().ok_or_else(|| SdkError::construction_failure("no credentials"))?;
    let credentials = provider.provide_credentials().await.map_err(SdkError::construction_failure)?;
    let request = signed(&url, region, credentials).map_err(SdkError::construction_failure)?;

    let mut operation = Operation::builder()
        .service_name(SERVICE)
        .operation_name(OPERATION)
        .behavior_version(BehaviorVersion::latest())
        .timeout_config(config.timeout_config().cloned().unwrap_or_else(TimeoutConfig::disabled))
        .endpoint_url(&url)
        .no_auth()
        .no_retry();
    if let Some(client) = config.http_client() {
        operation = operation.http_client(client);
    }
    operation.serializer(Ok::<HttpRequest, BoxError>).deserializer(read).build().invoke(request).await
}

/// What the user set, as any SDK client would read it. Otherwise EC2 is beside STS, in every partition.
async fn endpoint(config: &SdkConfig, region: &str) -> Result<String, BoxError> {
    let key = ServiceConfigKey::builder().service_id("EC2").env("AWS_ENDPOINT_URL").profile("endpoint_url").build()?;
    let own = config.service_config().and_then(|settings| settings.load_config(key));
    if let Some(url) = own.as_deref().or(config.endpoint_url()) {
        return Ok(format!("{}/", url.trim_end_matches('/')));
    }
    let params = Params::builder()
        .region(region)
        .use_fips(config.use_fips().unwrap_or_default())
        .use_dual_stack(config.use_dual_stack().unwrap_or_default())
        .build()?;
    let sts = DefaultResolver::new().resolve_endpoint(&params).await?;
    Ok(format!("{}/", sts.url().replacen("://sts", "://ec2", 1)))
}

fn signed(url: &str, region: &str, credentials: Credentials) -> Result<HttpRequest, BoxError> {
    let identity = credentials.into();
    let params = SigningParams::builder()
        .identity(&identity)
        .region(region)
        .name(SERVICE)
        .time(SystemTime::now())
        .settings(SigningSettings::default())
        .build()?;
    let signable = SignableRequest::new("POST", url, [FORM].into_iter(), SignableBody::Bytes(BODY.as_bytes()))?;
    let mut request = http::Request::post("/")
        .header(FORM.0, FORM.1)
        .header("content-length", BODY.len())
        .header("user-agent", concat!("aws-sdk-rust hawser/", env!("CARGO_PKG_VERSION")))
        .body(SdkBody::from(BODY))?;
    sign(signable, &params.into())?.into_parts().0.apply_to_request_http1x(&mut request);
    Ok(request.try_into()?)
}

fn read(reply: &HttpResponse) -> Result<Vec<AvailabilityZone>, OrchestratorError<ErrorMetadata>> {
    let unreadable = |error: XmlDecodeError| OrchestratorError::response(error.into());
    let body = reply.body().bytes().unwrap_or_default();
    if reply.status().is_success() {
        let zones = records(body, "availabilityZoneInfo", ["zoneId", "zoneName"]).map_err(unreadable)?;
        return Ok(zones.into_iter().map(|[id, name]| AvailabilityZone { id, name }).collect());
    }
    let errors = records(body, "Errors", ["Code", "Message"]).map_err(unreadable)?;
    let described = errors.first().map(|[code, message]| ErrorMetadata::builder().code(code).message(message));
    Err(OrchestratorError::operation(described.unwrap_or_default().build()))
}

/// These two fields of each entry in a list under the root. An entry that lacks one is left out.
fn records(body: &[u8], list: &str, names: [&str; 2]) -> Result<Vec<[String; 2]>, XmlDecodeError> {
    // The decoder takes the end of the text for the end of every element.
    if !body.trim_ascii_end().ends_with(b"Response>") {
        return Err(XmlDecodeError::custom("the document is cut short"));
    }
    let mut document = Document::try_from(body)?;
    let mut root = document.root_element()?;
    while let Some(mut child) = root.next_tag() {
        if child.start_el().matches(list) {
            let mut records = Vec::new();
            while let Some(mut entry) = child.next_tag() {
                records.extend(record(&mut entry, names)?);
            }
            return Ok(records);
        }
    }
    Err(XmlDecodeError::custom(format!("there is no {list}")))
}

fn record(entry: &mut ScopedDecoder<'_, '_>, names: [&str; 2]) -> Result<Option<[String; 2]>, XmlDecodeError> {
    let mut values = [None, None];
    while let Some(mut field) = entry.next_tag() {
        if let Some((value, _)) = values.iter_mut().zip(names).find(|(_, name)| field.start_el().matches(name)) {
            *value = Some(try_data(&mut field)?.into_owned());
        }
    }
    let [first, second] = values;
    Ok(first.zip(second).map(Into::into))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    const ZONES: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
        <DescribeAvailabilityZonesResponse xmlns="http://ec2.amazonaws.com/doc/2016-11-15/">
          <requestId>1</requestId>
          <availabilityZoneInfo>
            <item><messageSet><item><zoneId>no</zoneId></item></messageSet><zoneName>us-east-1a</zoneName><zoneId>use1-az4</zoneId></item>
            <item><zoneName>us-east-1b</zoneName></item>
            <item><zoneId>use1-az1</zoneId><novelty/><zoneName>us-east-1c</zoneName></item>
          </availabilityZoneInfo>
        </DescribeAvailabilityZonesResponse>"#;

    fn zones(text: &str) -> Option<Vec<[String; 2]>> {
        records(text.as_bytes(), "availabilityZoneInfo", ["zoneId", "zoneName"]).ok()
    }

    #[test]
    fn a_reply_is_read_whole_or_not_at_all() {
        assert_eq!(zones(ZONES).unwrap(), [["use1-az4", "us-east-1a"], ["use1-az1", "us-east-1c"]]);
        for end in 0..ZONES.len() {
            assert_eq!(zones(ZONES.get(..end).unwrap()), None, "cut at {end}");
        }
        assert_eq!(zones("<html><body>Bad gateway</body></html>"), None);
    }

    proptest! {
        #![proptest_config(properties::seeded())]

        #[test]
        fn a_damaged_reply_gives_no_more_zones_than_it_had(at in 0..ZONES.len(), damage in "[<>/&;a-z \"]{1,4}") {
            let (before, after) = ZONES.split_at(at);
            let read = zones(&format!("{before}{damage}{after}")).unwrap_or_default();
            prop_assert!(read.len() <= 2);
        }
    }

    #[tokio::test]
    async fn the_endpoint_follows_the_partition_and_the_settings() {
        for (region, is_fips, is_dual_stack, url) in [
            ("us-east-1", false, false, "https://ec2.us-east-1.amazonaws.com/"),
            ("us-east-1", true, false, "https://ec2-fips.us-east-1.amazonaws.com/"),
            ("eu-west-1", false, true, "https://ec2.eu-west-1.api.aws/"),
            ("cn-north-1", false, false, "https://ec2.cn-north-1.amazonaws.com.cn/"),
            ("us-gov-west-1", true, false, "https://ec2.us-gov-west-1.amazonaws.com/"),
        ] {
            let config = SdkConfig::builder().use_fips(is_fips).use_dual_stack(is_dual_stack).build();
            assert_eq!(endpoint(&config, region).await.unwrap(), url);
        }
    }
}
