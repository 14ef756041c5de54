//! From a rule's match to the requests that the load balancer is to pick out.

use hawser_core::text;
use itertools::Itertools;

use crate::{
    api::{RouteMatch, ValueMatch},
    routing::{Condition, Conditions, Path},
};

const MAX_CHARS: usize = 253;
const REGEX_SIGNS: [char; 11] = ['.', '(', '[', '{', '*', '+', '?', '|', '^', '$', '\\'];

/// An exact path, its length, a method, and how many headers and parameters.
pub(super) type Precedence = (bool, usize, bool, usize, usize);

pub(super) struct Requests {
    pub path: Path,
    pub when: Conditions,
    /// The specification's precedence. The greater goes first.
    pub precedence: Precedence,
    /// Why STACKIT cannot match just these. The path and the conditions then take in all of them, and more.
    pub fault: Option<String>,
}

impl Requests {
    /// That of a match which asked for no more than the load balancer is told.
    pub fn plain_precedence(&self) -> Precedence {
        (
            matches!(self.path, Path::Exact(_)),
            self.path.text().len(),
            false,
            self.when.headers.len(),
            self.when.query.len(),
        )
    }

    pub fn take_all_of(&self, other: &Self) -> bool {
        self.path.hides(&other.path) && self.when.follow_from(&other.when)
    }
}

pub(super) fn read(field: &str, asked: &RouteMatch) -> Requests {
    let mut faults = Vec::new();
    let (value, kind) =
        (asked.path.value.as_deref().unwrap_or("/"), asked.path.r#type.as_deref().unwrap_or("PathPrefix"));
    let (path, length) = match kind {
        "Exact" | "PathPrefix" if value.len() > MAX_CHARS => {
            faults.push(format!("{field}.path: STACKIT allows {MAX_CHARS} characters; shorten it"));
            (enclosing(value), value.len())
        }
        "Exact" => (Path::Exact(value.to_owned()), value.len()),
        "PathPrefix" => (Path::prefix(value), Path::prefix(value).text().len()),
        other => {
            faults.push(format!(
                "{field}.path.type: STACKIT cannot match {}; use Exact or PathPrefix",
                text::quote(other)
            ));
            let path = enclosing(literal_start(value));
            let length = path.text().len() + 1;
            (path, length)
        }
    };
    faults.extend(asked.method.as_ref().map(|_| format!("{field}.method: STACKIT cannot match a method; remove it")));
    let headers = conditions(&format!("{field}.headers"), &asked.headers, str::to_ascii_lowercase, &mut faults);
    let query = conditions(&format!("{field}.queryParams"), &asked.query_params, str::to_owned, &mut faults);
    Requests {
        precedence: (kind == "Exact", length, asked.method.is_some(), headers.len(), query.len()),
        path,
        when: Conditions::new(headers.into_iter().flatten().collect(), query.into_iter().flatten().collect()),
        fault: faults.into_iter().next(),
    }
}

/// None for one that cannot be expressed. Of several with one name, the first counts.
fn conditions(
    field: &str,
    asked: &[ValueMatch],
    fold: fn(&str) -> String,
    faults: &mut Vec<String>,
) -> Vec<Option<Condition>> {
    let read = |(index, ValueMatch { r#type, name, value }): (usize, &ValueMatch)| {
        let fault = if r#type.as_deref().is_some_and(|kind| kind != "Exact") {
            "STACKIT matches only exact values; use the type Exact".to_owned()
        } else if name.len().max(value.len()) > MAX_CHARS {
            format!("STACKIT allows {MAX_CHARS} characters; shorten it")
        } else {
            return Some(Condition { name: fold(name), value: value.clone() });
        };
        faults.push(format!("{field}[{index}]: {fault}"));
        None
    };
    asked.iter().enumerate().unique_by(|(_, one)| fold(&one.name)).map(read).collect()
}

/// What every path that a regular expression matches starts with.
fn literal_start(regex: &str) -> &str {
    let regex = regex.trim_start_matches('^');
    let end = regex.find(REGEX_SIGNS).unwrap_or(regex.len());
    let is_last_optional = regex.get(end..).is_some_and(|rest| rest.starts_with(['?', '*', '{']));
    let literal = regex.get(..end.saturating_sub(is_last_optional.into())).unwrap_or_default();
    if regex.contains('|') { "" } else { literal }
}

/// The longest prefix that STACKIT takes, and that has every path which begins with `start`.
fn enclosing(start: &str) -> Path {
    let usable = start.bytes().take(MAX_CHARS).take_while(|byte| byte.is_ascii_graphic() && *byte != b'#').count();
    let whole_segments = start.get(..usable).and_then(|start| start.rsplit_once('/')).unwrap_or_default().0;
    Path::prefix(if whole_segments.starts_with('/') { whole_segments } else { "/" })
}
