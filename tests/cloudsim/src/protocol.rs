//! AWS's wire protocols, each shared by the services that speak it.

pub mod aws_json;
pub mod ec2_query;
pub mod query;
pub mod rest_json;
mod xml;

fn request_id() -> String {
    uuid::Uuid::new_v4().to_string()
}
