//! `GetResources` of the Resource Groups Tagging API: an index of accelerators that trails the real thing.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{
    aga, codes,
    input::{self, Text, Within},
    paging::Cursor,
    protocol::aws_json,
    tags::Tags,
    wire::{Caller, Error, Invocation},
    world::{MINUTE, Millis, SECOND, World},
};

const SERVICE: &str = "tagging";
const OPERATION: &str = "GetResources";
const TOKEN_LIFETIME: Millis = 15 * MINUTE;
const ACCELERATOR_TYPES: [&str; 2] = ["globalaccelerator", "globalaccelerator:accelerator"];

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct Query {
    #[serde(default)]
    tag_filters: Vec<TagFilter>,
    #[serde(default)]
    resource_type_filters: Vec<String>,
    resources_per_page: Option<Within<1, 100>>,
    pagination_token: Option<String>,
    #[serde(rename = "ResourceARNList")]
    arns: Option<Vec<String>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct TagFilter {
    key: Text<128>,
    #[serde(default)]
    values: Vec<String>,
}

pub fn operations() -> impl Iterator<Item = (&'static str, &'static str)> {
    [(SERVICE, OPERATION)].into_iter()
}

pub fn recognise(target: (&str, &str), body: &[u8]) -> Option<Invocation> {
    (target == ("ResourceGroupsTaggingAPI_20170126", OPERATION)).then(|| Invocation {
        service: SERVICE,
        operation: OPERATION,
        is_write: false,
        success_status: 200,
        input: input::from_body(body),
        rest: None,
        codes: &codes::TAGGING,
        execute,
        render: aws_json::render,
    })
}

fn execute(world: &mut World, caller: &Caller, call: &Invocation) -> Result<Value, Error> {
    let query: Query = input::parse(&call.input, |problem| codes::TAGGING.invalid(problem))?;
    query.check().map_err(|problem| codes::TAGGING.invalid(problem))?;
    let (settings, now) = (&world.settings, world.now());
    let cursor = Cursor::at(query.token(), settings, now);
    let cursor = cursor.ok_or_else(|| codes::TAGGING.invalid("The pagination token is not valid."))?;
    if now.saturating_sub(cursor.began) > TOKEN_LIFETIME {
        return Err(Error::bad_request("PaginationTokenExpiredException", "The pagination token has expired."));
    }

    let seen = now.saturating_sub(settings.aga.tagging_lag_ms.max(settings.aws.read_lag_ms).into());
    let forgotten = seen.saturating_sub(Millis::from(settings.aga.tagging_linger_seconds) * SECOND);
    let is_indexed_here = caller.region == aga::REGION || settings.aga.tagging_lists_accelerators_everywhere;
    let is_here = |arn: &str| {
        crate::arn::Arn::parse(arn).is_some_and(|arn| arn.account == caller.account && arn.region == caller.region)
    };
    let matches = (world.aga.state.latest().including_deleted_after(forgotten))
        .filter(|accelerator| is_indexed_here && accelerator.account == caller.account)
        .filter_map(|accelerator| Some((&accelerator.arn, accelerator.tags.as_of(seen)?)))
        .chain(world.inventory.tagged.iter().filter(|(arn, _)| query.arns.is_some() && is_here(arn)))
        .filter(|(arn, tags)| query.admits(arn, tags))
        .map(|(arn, tags)| (arn, json!({ "ResourceARN": arn, "Tags": aga::tags::describe(tags, settings) })));
    let (page, next) = match query.arns {
        Some(_) => (matches.map(|(_, mapping)| mapping).collect(), None),
        None => cursor.page(settings, query.resources_per_page.map(|size| size.0.into()), matches),
    };
    Ok(json!({ "ResourceTagMappingList": page, "PaginationToken": next.unwrap_or_default() }))
}

impl Query {
    fn token(&self) -> Option<&str> {
        self.pagination_token.as_deref().filter(|token| !token.is_empty())
    }

    fn check(&self) -> Result<(), &'static str> {
        let is_filtered = !self.tag_filters.is_empty() || !self.resource_type_filters.is_empty();
        let is_paged = self.resources_per_page.is_some() || self.token().is_some();
        match &self.arns {
            Some(_) if is_filtered || is_paged => Err("ResourceARNList cannot be combined with filters or paging."),
            Some(arns) if !(1..=100).contains(&arns.len()) => Err("ResourceARNList takes from 1 to 100 ARNs."),
            _ if self.tag_filters.len() > 50 || self.tag_filters.iter().any(|filter| filter.values.len() > 20) => {
                Err("TagFilters takes at most 50 keys, with at most 20 values each.")
            }
            _ => Ok(()),
        }
    }

    fn admits(&self, arn: &String, tags: &Tags) -> bool {
        let has = |filter: &TagFilter| {
            tags.get(&filter.key.0).is_some_and(|value| filter.values.is_empty() || filter.values.contains(value))
        };
        let types = &self.resource_type_filters;
        self.tag_filters.iter().all(has)
            && self.arns.as_ref().is_none_or(|arns| arns.contains(arn))
            && (types.is_empty() || types.iter().any(|wanted| ACCELERATOR_TYPES.contains(&wanted.as_str())))
    }
}
