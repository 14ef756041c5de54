//! The reads of Elastic Load Balancing v2, on the query protocol.

pub mod registry;

use std::hash::Hash;

use registry::LoadBalancer;
use serde_json::{Value, json};

use crate::{
    arn::Arn,
    codes,
    paging::Cursor,
    protocol::query,
    wire::{Caller, Error, Invocation},
    world::World,
};

const SERVICE: &str = "elasticloadbalancing";
const VERSION: &str = "2015-12-01";
const NAMESPACE: &str = "http://elasticloadbalancing.amazonaws.com/doc/2015-12-01/";
const MAX_PER_BATCH: usize = 20;
const MAX_PAGE_SIZE: usize = 400;

type Reply = Result<Value, Error>;
type Handler = fn(&mut World, &Caller, &Invocation) -> Reply;

const HANDLERS: [(&str, Handler); 3] = [
    ("DescribeLoadBalancers", describe_load_balancers),
    ("DescribeListeners", describe_listeners),
    ("DescribeTags", describe_tags),
];

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    HANDLERS.into_iter().map(|(name, _)| (SERVICE, name))
}

pub fn recognise(input: &Value) -> Option<Invocation> {
    let (operation, execute) = HANDLERS.into_iter().find(|(name, _)| query::is_call(input, name, VERSION))?;
    Some(Invocation {
        service: SERVICE,
        operation,
        is_write: false,
        success_status: 200,
        input: input.clone(),
        rest: None,
        codes: &codes::ELB,
        execute,
        render: |call, reply| query::render(NAMESPACE, call.operation, reply),
    })
}

fn describe_load_balancers(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let [arns, names] = ["LoadBalancerArns.member", "Names.member"].map(|field| query::list(&call.input, field));
    if !arns.is_empty() && !names.is_empty() {
        return Err(codes::ELB.invalid("Load balancer names and ARNs cannot be specified at the same time"));
    }
    let wanted = [arns.as_slice(), names.as_slice()].concat();
    if wanted.len() > MAX_PER_BATCH {
        return Err(codes::ELB.invalid(format!("At most {MAX_PER_BATCH} load balancers can be described at a time")));
    }
    arns.iter().try_for_each(|arn| check_arn(arn, caller))?;

    let is_called =
        |balancer: &LoadBalancer, key: &str| key == if arns.is_empty() { &balancer.name } else { &balancer.arn };
    let found: Vec<&LoadBalancer> = visible(world, caller)
        .filter(|balancer| wanted.is_empty() || wanted.iter().any(|key| is_called(balancer, key)))
        .collect();
    let is_incomplete = wanted.iter().any(|key| !found.iter().any(|balancer| is_called(balancer, key)));
    if is_incomplete && (found.is_empty() || world.settings.aga.missing_load_balancer_fails_batch) {
        return Err(not_found());
    }
    page(world, call, "LoadBalancers", found.into_iter().map(|balancer| (&balancer.arn, describe(balancer))))
}

fn describe_listeners(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let arn = query::text(&call.input, "LoadBalancerArn");
    let arn = arn.ok_or_else(|| codes::ELB.invalid("A load balancer ARN must be specified"))?;
    check_arn(arn, caller)?;
    let balancer = visible(world, caller).find(|balancer| balancer.arn == arn).ok_or_else(not_found)?;
    let listeners = balancer.listeners.iter().enumerate().map(|(index, listener)| {
        let described = json!({
            "ListenerArn": format!("{}/{index:016x}", arn.replacen(":loadbalancer/", ":listener/", 1)),
            "LoadBalancerArn": arn,
            "Port": listener.port,
            "Protocol": listener.protocol,
        });
        (index, described)
    });
    page(world, call, "Listeners", listeners)
}

fn describe_tags(world: &mut World, caller: &Caller, call: &Invocation) -> Reply {
    let arns = query::list(&call.input, "ResourceArns.member");
    if !(1..=MAX_PER_BATCH).contains(&arns.len()) {
        return Err(codes::ELB.invalid(format!("From 1 to {MAX_PER_BATCH} resources can be described at a time")));
    }
    let describe = |arn: &str| {
        check_arn(arn, caller)?;
        let balancer = visible(world, caller).find(|balancer| balancer.arn == arn).ok_or_else(not_found)?;
        let tags: Value = balancer.tags.iter().map(|(key, value)| json!({ "Key": key, "Value": value })).collect();
        Ok(json!({ "ResourceArn": arn, "Tags": tags }))
    };
    Ok(json!({ "TagDescriptions": arns.into_iter().map(describe).collect::<Result<Value, Error>>()? }))
}

fn visible<'a>(world: &'a World, caller: &Caller) -> impl Iterator<Item = &'a LoadBalancer> {
    let all = world.inventory.load_balancers.values();
    all.filter(|balancer| balancer.account == caller.account && balancer.region == caller.region)
}

fn check_arn(text: &str, caller: &Caller) -> Result<(), Error> {
    match Arn::parse(text) {
        Some(arn) if arn.region == caller.region && registry::kind_and_name(arn).is_some() => Ok(()),
        _ => Err(codes::ELB.invalid(format!("'{text}' is not a valid load balancer ARN"))),
    }
}

fn not_found() -> Error {
    Error::bad_request("LoadBalancerNotFound", "One or more load balancers not found")
}

fn page<K: Hash>(world: &World, call: &Invocation, field: &str, items: impl Iterator<Item = (K, Value)>) -> Reply {
    let asked = match query::text(&call.input, "PageSize").map(|size| size.parse().ok()) {
        None => None,
        Some(size @ Some(1..=MAX_PAGE_SIZE)) => size,
        Some(_) => return Err(codes::ELB.invalid(format!("PageSize must be from 1 to {MAX_PAGE_SIZE}"))),
    };
    let cursor = Cursor::at(query::text(&call.input, "Marker"), &world.settings, world.now());
    let cursor = cursor.ok_or_else(|| codes::ELB.invalid("The marker is not valid"))?;
    let (page, next) = cursor.page(&world.settings, asked, items);
    Ok(json!({ field: page, "NextMarker": next }))
}

fn describe(balancer: &LoadBalancer) -> Value {
    json!({
        "LoadBalancerArn": balancer.arn,
        "LoadBalancerName": balancer.name,
        "DNSName": balancer.dns_name,
        "Type": balancer.kind,
        "Scheme": balancer.scheme,
        "State": { "Code": balancer.state },
        "IpAddressType": balancer.address_type,
        "SecurityGroups": (!balancer.security_groups.is_empty()).then_some(&balancer.security_groups),
    })
}
