//! Which service a request is for.

use axum::{
    http::{HeaderMap, Method, Uri},
    response::Response,
};

use crate::{
    aga, ec2, elb,
    protocol::{aws_json, query, rest_json},
    ram, stackit, sts, tagging,
    wire::{Error, Invocation},
    zonal_shift,
};

/// Every service's name in the call log, with each of its operations.
pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    ram::operations()
        .chain(sts::operations())
        .chain(aga::operations())
        .chain(elb::operations())
        .chain(tagging::operations())
        .chain(zonal_shift::operations())
        .chain(ec2::operations())
        .chain(stackit::operations())
}

pub fn recognise_aws(method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Option<Invocation> {
    if let Some(target) = aws_json::target(headers).filter(|_| method == Method::POST) {
        return aga::recognise(target, body).or_else(|| tagging::recognise(target, body));
    }
    ram::recognise(method, uri, body).or_else(|| zonal_shift::recognise(method, uri, body)).or_else(|| {
        let form = query::input(uri, body)?;
        sts::recognise(&form).or_else(|| elb::recognise(&form)).or_else(|| ec2::recognise(&form))
    })
}

/// The answer to a request that no service recognises, in the protocol that it seems to speak.
pub fn refuse(method: &Method, uri: &Uri, headers: &HeaderMap, body: &[u8]) -> Response {
    let unknown = |code, what: &str| Error::bad_request(code, format!("{what} is not simulated"));
    let no_route = Error { status: 404, ..unknown("UnknownOperationException", &format!("{method} {}", uri.path())) };
    if stackit::owns(uri) {
        stackit::render_error(&no_route)
    } else if let Some((_, operation)) = aws_json::target(headers) {
        aws_json::render_error(&unknown("UnknownOperationException", operation))
    } else if let Some(input) = query::input(uri, body) {
        let action = query::text(&input, "Action").unwrap_or_default();
        query::render("", action, Err(unknown("InvalidAction", action)))
    } else {
        rest_json::render_error(&no_route)
    }
}
