//! The work queue.
//!
//! kube's scheduler has no priorities and keeps the earliest request. This one lets an edit overtake
//! thousands of retries, and lets the last reconcile alone say when the next is due.

use std::collections::{BTreeMap, BTreeSet, HashMap, VecDeque};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use crate::kube::Key;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Priority {
    /// Resyncs and retries.
    #[default]
    Routine,
    /// The first reconcile of an object that has come since the start.
    New,
    /// A poll of work that was begun.
    Underway,
    /// Somebody changed something.
    Urgent,
}

/// Hands out each key to one worker at a time, however often it was pushed.
#[derive(Default)]
pub(crate) struct Queue {
    state: Mutex<State>,
    changed: Notify,
}

#[derive(Default)]
struct State {
    slots: HashMap<Key, Slot>,
    /// These may hold keys that were promoted or taken since; `slots` has the truth.
    lanes: BTreeMap<Priority, VecDeque<Key>>,
    timers: BTreeSet<(Instant, Key)>,
}

#[derive(Default)]
struct Slot {
    wanted: Option<Priority>,
    timer: Option<Instant>,
    is_taken: bool,
}

impl Queue {
    pub fn push(&self, key: Key, priority: Priority) {
        self.state.lock().push(key, priority);
        self.changed.notify_waiters();
    }

    /// The next key, and its priority. It is the caller's until [`Queue::finish`].
    pub async fn take(&self) -> (Key, Priority) {
        loop {
            let changed = self.changed.notified();
            let next_timer = {
                let mut state = self.state.lock();
                if let Some(taken) = state.take() {
                    return taken;
                }
                state.timers.first().map(|(due, _)| *due)
            };
            match next_timer {
                Some(due) => drop(tokio::time::timeout_at(due, changed).await),
                None => changed.await,
            }
        }
    }

    pub fn len(&self) -> usize {
        self.state.lock().slots.len()
    }

    /// Gives the key back, to come up again at `due` if nothing pushes it sooner.
    pub fn finish(&self, key: Key, due: Option<Instant>) {
        let mut state = self.state.lock();
        let wanted = state.slots.remove(&key).and_then(|slot| slot.wanted);
        if let Some(due) = due {
            state.timers.insert((due, key.clone()));
            state.slots.insert(key.clone(), Slot { timer: Some(due), ..Slot::default() });
        }
        if let Some(priority) = wanted {
            state.push(key, priority);
        }
        self.changed.notify_waiters();
    }
}

impl State {
    fn push(&mut self, key: Key, priority: Priority) {
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.wanted >= Some(priority) {
            return;
        }
        slot.wanted = Some(priority);
        if !slot.is_taken {
            self.lanes.entry(priority).or_default().push_back(key);
        }
    }

    fn take(&mut self) -> Option<(Key, Priority)> {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(due, _)| *due <= now) {
            let (_, key) = self.timers.pop_first()?;
            self.push(key, Priority::Routine);
        }
        loop {
            let key = self.lanes.values_mut().rev().find_map(VecDeque::pop_front)?;
            if let Some(slot) = self.slots.get_mut(&key).filter(|slot| slot.wanted.is_some() && !slot.is_taken) {
                if let Some(due) = slot.timer {
                    self.timers.remove(&(due, key.clone()));
                }
                let priority = std::mem::replace(slot, Slot { is_taken: true, ..Slot::default() }).wanted?;
                return Some((key, priority));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use futures::FutureExt;

    use super::*;

    fn key(name: &str) -> Key {
        Key::new(None, name)
    }

    fn ready(queue: &Queue) -> Vec<String> {
        std::iter::from_fn(|| queue.take().now_or_never()).map(|(key, _)| key.to_string()).collect()
    }

    #[tokio::test]
    async fn an_edit_overtakes_routine_work_and_nothing_comes_twice() {
        let queue = Queue::default();
        for name in ["a", "b", "c", "a"] {
            queue.push(key(name), Priority::Routine);
        }
        queue.push(key("c"), Priority::Urgent);
        queue.push(key("d"), Priority::New);
        queue.push(key("e"), Priority::Underway);
        assert_eq!(ready(&queue), ["c", "e", "d", "a", "b"]);
    }

    #[tokio::test]
    async fn a_key_pushed_while_taken_waits_for_the_worker() {
        let queue = Queue::default();
        queue.push(key("a"), Priority::Urgent);
        assert_eq!(ready(&queue), ["a"]);
        queue.push(key("a"), Priority::Urgent);
        assert!(ready(&queue).is_empty());
        queue.finish(key("a"), None);
        assert_eq!(ready(&queue), ["a"]);
        queue.finish(key("a"), None);
        assert!(queue.state.lock().slots.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn the_last_reconcile_alone_says_when_the_next_is_due() {
        let (queue, start) = (Queue::default(), Instant::now());
        for seconds in [1, 60] {
            queue.push(key("a"), Priority::Urgent);
            queue.finish(queue.take().await.0, Some(start + Duration::from_secs(seconds)));
        }
        assert_eq!(queue.take().await, (key("a"), Priority::Routine));
        assert_eq!(start.elapsed().as_secs(), 60);
    }
}
