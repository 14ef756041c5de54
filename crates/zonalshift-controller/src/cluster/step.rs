//! One patch of one object. A step holds what is wanted and not the patch, which is worked out
//! again if the object changes first.

use std::fmt;

use hawser_core::{Dependency, text};
use kube::ResourceExt;
use serde::Serialize;

use super::{
    Item, Node,
    fence::{Change, Fence},
    marks::{Edit, Marks},
};
use crate::api::PauseDisruption;

#[derive(Clone, Debug, Serialize)]
pub struct Step {
    pub name: String,
    pub action: Action,
    details: Vec<String>,
}

#[derive(Clone, Debug, Serialize)]
pub enum Action {
    Node {
        pool: Option<String>,
        marks: Option<Marks>,
        set: Vec<Item>,
        undone: Vec<Item>,
    },
    Pool(Change),
    /// Drops our entries from a pool's `managedFields`, where they would make the user's next apply conflict.
    Disown,
}

impl Step {
    pub fn on_node(node: &Node, marks: Option<Marks>, Edit { set, undone, .. }: Edit) -> Self {
        let action = Action::Node { pool: node.pool().map(str::to_owned), marks, set, undone };
        Self { name: node.name_any(), action, details: Vec::new() }
    }

    pub fn on_pool(name: &str, action: Action) -> Self {
        let details = match &action {
            Action::Pool(Change::Fence { fence, .. }) => describe(fence),
            _ => Vec::new(),
        };
        Self { name: name.to_owned(), action, details }
    }

    pub fn is_on_pool(&self) -> bool {
        !matches!(self.action, Action::Node { .. })
    }

    /// Whether it takes away something that a shift put there.
    pub fn releases(&self) -> bool {
        match &self.action {
            Action::Node { undone, .. } => !undone.is_empty(),
            Action::Pool(change) => !matches!(change, Change::Fence { .. }),
            Action::Disown => false,
        }
    }

    /// Whether it gives a node back to the scheduler or the load balancers.
    pub fn reopens(&self) -> bool {
        matches!(&self.action, Action::Node { undone, .. } if undone.iter().any(|item| item.diverts()))
    }

    pub fn target(&self) -> String {
        format!("{} {}", if self.is_on_pool() { "NodePool" } else { "node" }, self.name)
    }
}

fn describe(Fence { key, value, budget, pauses_flux, .. }: &Fence) -> Vec<String> {
    let budget = match budget {
        Some(PauseDisruption::All) => "allow no voluntary disruption",
        Some(PauseDisruption::Drift) => "allow no disruption for drift",
        None => "add no budget, since it can take none; the holds alone protect its nodes",
    };
    let lines = [format!("require {key} NotIn {value}"), budget.to_owned()];
    lines.into_iter().chain(pauses_flux.then(|| "pause Flux".to_owned())).collect()
}

impl fmt::Display for Step {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let target = self.target();
        match &self.action {
            Action::Node { set, undone, .. } => {
                let mut verbs: Vec<_> = set.iter().map(|item| verbs(*item).0).collect();
                verbs.extend(undone.iter().rev().map(|item| self::verbs(*item).1));
                verbs.dedup();
                match verbs.split_last() {
                    None => write!(f, "update the record on {target}"),
                    Some((only, [])) => write!(f, "{only} {target}"),
                    Some((last, rest)) => write!(f, "{} and {last} {target}", text::join(rest, ", ")),
                }
            }
            Action::Pool(Change::Fence { fence, is_repair, .. }) => {
                write!(f, "fence {target} out of {}{}", fence.zone, if *is_repair { " again" } else { "" })
            }
            Action::Pool(Change::Lift { .. }) => write!(f, "lift the fence of {target}, and keep its budget"),
            Action::Pool(Change::Restore) => write!(f, "restore {target}"),
            Action::Disown => write!(f, "give up the fields of {target}"),
        }
    }
}

/// For setting it, and for undoing it.
fn verbs(item: Item) -> (&'static str, &'static str) {
    match item {
        Item::DoNotDisrupt | Item::ScaleDownDisabled => ("hold", "release"),
        Item::Taint => ("taint", "untaint"),
        Item::Cordon => ("cordon", "uncordon"),
        Item::ExcludeFromLoadBalancers => ("deregister", "register"),
    }
}

impl hawser_core::Step for Step {
    fn operation(&self) -> &'static str {
        if self.is_on_pool() { "PatchNodePool" } else { "PatchNode" }
    }

    fn details(&self) -> &[String] {
        &self.details
    }

    /// One zone is reopened before the next is closed.
    ///
    /// A pool waits for its own nodes, and for no others. Its budget protects a node that could not be held.
    fn depends_on(&self, earlier: &Self) -> Dependency {
        match (&earlier.action, &self.action) {
            (Action::Node { pool: Some(pool), .. }, action) if self.is_on_pool() && *pool == self.name => {
                Dependency::success_if(matches!(
                    action,
                    Action::Pool(Change::Fence { fence: Fence { budget: None, .. }, .. })
                ))
            }
            (_, Action::Node { set, .. }) if earlier.reopens() && set.iter().any(|item| item.diverts()) => {
                Dependency::Attempt
            }
            _ => Dependency::None,
        }
    }
}
