//! How a managed kind finds changes in the cloud.

use std::{ops::Range, sync::Arc};

use tokio::time::Instant;

use crate::{
    problem::Problem,
    reconcile::{Context, Lister, Managed, Resyncs, Subscription, resync::Listener},
};

/// How changes in the cloud are found.
pub enum ResyncMode<M: Managed> {
    /// Each object is reconciled once in every `--sweep-interval`.
    Periodic,
    /// One listing serves all objects in a scope. Make it with [`ResyncMode::listing`].
    Listing(Listing<M>),
    /// Only watches and triggers enqueue the objects.
    Never,
}

pub struct Listing<M: Managed>(pub(super) Box<dyn AnyResyncs<M>>);

impl<M: Resync> ResyncMode<M> {
    pub fn listing(resyncs: &Arc<Resyncs<M::Lister>>) -> Self {
        Self::Listing(Listing(Box::new(Arc::clone(resyncs))))
    }
}

/// For a kind whose resources can be listed in bulk. A listing can prove that there is nothing to do, but only
/// [`observe`](Managed::observe) leads to a write.
pub trait Resync: Managed {
    type Lister: Lister;

    /// Which listing covers the object. Each scope has its own share of the workers. An error stops the
    /// reconcile, and a deletion too, so this must not need a valid spec.
    fn scope(&self, cx: &Context<'_, Self>) -> Result<<Self::Lister as Lister>::Scope, Problem>;

    /// What `observe` would find, if the listing can tell.
    fn lookup(
        &self,
        cx: &Context<'_, Self>,
        desired: &Self::Desired,
        listing: &<Self::Lister as Lister>::Listing,
    ) -> Option<Self::Observed>;

    /// False for an object that can no longer change, so that no listing is made for its sake.
    fn needs_resync(_cx: &Context<'_, Self>) -> bool {
        true
    }
}

/// [`Resyncs`] without their lister's type.
pub(super) trait AnyResyncs<M: Managed>: Send + Sync {
    fn scope(&self, managed: &M, cx: &Context<'_, M>) -> Result<String, Problem>;
    fn subscribe(&self, managed: &M, cx: &Context<'_, M>) -> Option<Arc<dyn AnySubscription<M>>>;
    fn listen(&self, listener: Listener);
}

pub(super) trait AnySubscription<M: Managed>: Send + Sync {
    fn scope(&self) -> &str;
    fn waiter(&self) -> Arc<()>;
    /// From when to when the latest listing was made.
    fn listed(&self) -> Option<Range<Instant>>;
    fn has_failed(&self) -> bool;
    fn lookup(&self, managed: &M, cx: &Context<'_, M>, desired: &M::Desired) -> Option<M::Observed>;
}

impl<M: Resync> AnyResyncs<M> for Arc<Resyncs<M::Lister>> {
    fn scope(&self, managed: &M, cx: &Context<'_, M>) -> Result<String, Problem> {
        managed.scope(cx).map(|scope| scope.to_string())
    }

    fn subscribe(&self, managed: &M, cx: &Context<'_, M>) -> Option<Arc<dyn AnySubscription<M>>> {
        Some(Resyncs::subscribe(self, &managed.scope(cx).ok().filter(|_| M::needs_resync(cx))?))
    }

    fn listen(&self, listener: Listener) {
        self.on_resync(listener);
    }
}

impl<M: Resync> AnySubscription<M> for Subscription<M::Lister> {
    fn scope(&self) -> &str {
        &self.label
    }

    fn waiter(&self) -> Arc<()> {
        Arc::clone(&self.waiters)
    }

    fn listed(&self) -> Option<Range<Instant>> {
        self.latest().map(|latest| latest.began..latest.ended)
    }

    fn has_failed(&self) -> bool {
        self.failure().is_some()
    }

    fn lookup(&self, managed: &M, cx: &Context<'_, M>, desired: &M::Desired) -> Option<M::Observed> {
        managed.lookup(cx, desired, &self.latest()?.listing)
    }
}
