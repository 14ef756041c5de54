//! ACK's two metrics, for the dashboards that were built on them.

use std::sync::LazyLock;

use hawser_core::metrics::{self, Counter, Labelled};

const SERVICE: &str = "ram";

static REQUESTS: LazyLock<Labelled<Counter, 3>> =
    LazyLock::new(|| metrics::counter("ack_outbound_api_requests", ["service", "op_type", "op_id"], "Calls to RAM"));

static ERRORS: LazyLock<Labelled<Counter, 3>> = LazyLock::new(|| {
    metrics::counter("ack_outbound_api_requests_error", ["service", "op_id", "status_code"], "Calls to RAM that failed")
});

pub fn count(operation: &str, result: Result<(), Option<u16>>) {
    let type_ = match operation {
        "CreateResourceShare" | "CreatePermission" => "CREATE",
        "DeleteResourceShare" | "DeletePermission" => "DELETE",
        "GetPermission" => "READ_ONE",
        _ if operation.starts_with("Get") || operation.starts_with("List") => "READ_MANY",
        _ => "UPDATE",
    };
    REQUESTS.with([SERVICE, type_, operation]).inc();
    if let Err(status) = result {
        ERRORS.with([SERVICE, operation, &status.map_or(-1, i32::from).to_string()]).inc();
    }
}
