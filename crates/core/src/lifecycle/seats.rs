//! Gives each scope its own `--concurrency` passes, so that one account that hangs or throttles
//! holds up no other.

use std::{collections::HashMap, hash::Hash};

use futures::FutureExt;
use parking_lot::Mutex;

use crate::{
    Key,
    queue::{Lane, Queue},
};

/// So many keys waiting for each seat are a backlog.
const BACKLOG: usize = 10;

pub(super) struct Seats<S> {
    per_scope: u16,
    /// Only those in use.
    rooms: Mutex<HashMap<S, Room>>,
}

#[derive(Default)]
struct Room {
    taken: u16,
    waiting: Queue,
}

impl<S: Clone + Eq + Hash> Seats<S> {
    pub fn new(per_scope: u16) -> Self {
        Self { per_scope, rooms: Mutex::default() }
    }

    /// False if there is none. The key then waits in its lane for [`call_next`](Self::call_next).
    pub fn take(&self, scope: &S, key: &Key, lane: Lane) -> bool {
        let mut rooms = self.rooms.lock();
        let room = rooms.entry(scope.clone()).or_default();
        let is_free = room.taken < self.per_scope;
        if is_free {
            room.taken += 1;
        } else {
            room.waiting.push(key.clone(), lane);
        }
        is_free
    }

    pub fn leave(&self, scope: &S) {
        self.rooms.lock().entry(scope.clone()).and_modify(|room| room.taken -= 1);
    }

    pub fn has_backlog(&self) -> bool {
        self.rooms.lock().values().any(|room| room.waiting.len() >= BACKLOG * usize::from(self.per_scope))
    }

    /// One waiting key of each scope that has a free seat. A key that is called may no longer want
    /// its seat, so this is due after every key's turn, and not only after a pass.
    pub fn call_next(&self) -> Vec<Key> {
        let mut called = Vec::new();
        self.rooms.lock().retain(|_, room| {
            let next = (room.taken < self.per_scope).then(|| room.waiting.take().now_or_never()).flatten();
            let is_in_use = room.taken > 0 || next.is_some();
            called.extend(next.map(|(key, _)| key).inspect(|key| room.waiting.finish(key.clone(), None)));
            is_in_use
        });
        called
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_scope_keeps_its_own_queue_and_no_other_waits() {
        let (seats, key) = (Seats::new(1), |name| Key::new(None, name));
        assert!(seats.take(&"slow", &key("first"), Lane::Routine));
        assert!(!seats.take(&"slow", &key("retry"), Lane::Routine));
        assert!(!seats.take(&"slow", &key("edit"), Lane::Urgent));
        assert!(seats.take(&"quick", &key("other"), Lane::Routine));
        assert!(seats.call_next().is_empty());

        seats.leave(&"slow");
        assert_eq!([(); 3].map(|()| seats.call_next()), [vec![key("edit")], vec![key("retry")], vec![]]);
        assert_eq!(seats.rooms.lock().len(), 1);
    }
}
