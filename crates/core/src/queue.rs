//! The work queue.
//!
//! kube's scheduler has one lane and keeps the earliest request. This one lets an edit overtake
//! thousands of retries, and lets the last pass alone say when the next is due.

use std::collections::{BTreeSet, HashMap, VecDeque};

use parking_lot::Mutex;
use tokio::{sync::Notify, time::Instant};

use crate::Key;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Lane {
    /// Sweeps, retries and polls.
    Routine,
    /// Somebody changed something.
    Urgent,
    /// A new object's first poll, which owes it a status.
    Owed,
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
    /// The lanes may hold keys that were promoted or taken since; `slots` has the truth.
    owed: VecDeque<Key>,
    urgent: VecDeque<Key>,
    routine: VecDeque<Key>,
    timers: BTreeSet<(Instant, Key)>,
}

#[derive(Default)]
struct Slot {
    wanted: Option<Lane>,
    timer: Option<Instant>,
    is_taken: bool,
}

impl Queue {
    pub fn push(&self, key: Key, lane: Lane) {
        self.state.lock().push(key, lane);
        self.changed.notify_waiters();
    }

    /// The next key, and the lane that it came by. It is the caller's until [`Queue::finish`].
    pub async fn take(&self) -> (Key, Lane) {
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

    /// How many keys are in a lane, on a timer or taken.
    pub fn len(&self) -> usize {
        self.state.lock().slots.len()
    }

    /// Empties the lanes, where no worker runs.
    pub fn drain(&self) -> Vec<Key> {
        std::mem::take(&mut *self.state.lock()).slots.into_keys().collect()
    }

    /// Gives the key back, to come up again at `due` if nothing pushes it sooner.
    pub fn finish(&self, key: Key, due: Option<Instant>) {
        let mut state = self.state.lock();
        let wanted = state.slots.remove(&key).and_then(|slot| slot.wanted);
        if let Some(due) = due {
            state.timers.insert((due, key.clone()));
            state.slots.insert(key.clone(), Slot { timer: Some(due), ..Slot::default() });
        }
        if let Some(lane) = wanted {
            state.push(key, lane);
        }
        self.changed.notify_waiters();
    }
}

impl State {
    fn push(&mut self, key: Key, lane: Lane) {
        let slot = self.slots.entry(key.clone()).or_default();
        if slot.wanted >= Some(lane) {
            return;
        }
        slot.wanted = Some(lane);
        match lane {
            _ if slot.is_taken => {}
            Lane::Owed => self.owed.push_back(key),
            Lane::Urgent => self.urgent.push_back(key),
            Lane::Routine => self.routine.push_back(key),
        }
    }

    fn take(&mut self) -> Option<(Key, Lane)> {
        let now = Instant::now();
        while self.timers.first().is_some_and(|(due, _)| *due <= now) {
            let (_, key) = self.timers.pop_first()?;
            self.push(key, Lane::Routine);
        }
        loop {
            let key =
                [&mut self.owed, &mut self.urgent, &mut self.routine].into_iter().find_map(VecDeque::pop_front)?;
            if let Some(slot) = self.slots.get_mut(&key).filter(|slot| slot.wanted.is_some() && !slot.is_taken) {
                if let Some(due) = slot.timer {
                    self.timers.remove(&(due, key.clone()));
                }
                let lane = std::mem::replace(slot, Slot { is_taken: true, ..Slot::default() }).wanted?;
                return Some((key, lane));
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
            queue.push(key(name), Lane::Routine);
        }
        queue.push(key("c"), Lane::Urgent);
        queue.push(key("d"), Lane::Owed);
        assert_eq!(ready(&queue), ["d", "c", "a", "b"]);
    }

    #[tokio::test]
    async fn a_key_pushed_while_taken_waits_for_the_worker() {
        let queue = Queue::default();
        queue.push(key("a"), Lane::Urgent);
        assert_eq!(ready(&queue), ["a"]);
        queue.push(key("a"), Lane::Urgent);
        assert!(ready(&queue).is_empty());
        queue.finish(key("a"), None);
        assert_eq!(ready(&queue), ["a"]);
        queue.finish(key("a"), None);
        assert!(queue.state.lock().slots.is_empty());
    }

    #[tokio::test(start_paused = true)]
    async fn the_last_pass_alone_says_when_the_next_is_due() {
        let (queue, start) = (Queue::default(), Instant::now());
        for seconds in [1, 60] {
            queue.push(key("a"), Lane::Urgent);
            queue.finish(queue.take().await.0, Some(start + Duration::from_secs(seconds)));
        }
        assert_eq!(queue.take().await, (key("a"), Lane::Routine));
        assert_eq!(start.elapsed().as_secs(), 60);
    }
}
