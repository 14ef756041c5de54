//! The random parts of names. They all come from here, so that a [replay](crate::history) can have the same ones.

use std::{cell::RefCell, collections::VecDeque};

#[derive(Default)]
struct Draws {
    given: VecDeque<String>,
    drawn: Vec<String>,
}

thread_local! {
    static DRAWS: RefCell<Draws> = RefCell::default();
}

/// Runs `work`, which draws the `given` ids before any new one. Also returns all that it drew.
pub fn during<T>(given: Vec<String>, work: impl FnOnce() -> T) -> (T, Vec<String>) {
    DRAWS.set(Draws { given: given.into(), drawn: Vec::new() });
    (work(), DRAWS.take().drawn)
}

fn draw(fresh: impl FnOnce() -> String) -> String {
    DRAWS.with_borrow_mut(|draws| {
        let id = draws.given.pop_front().unwrap_or_else(fresh);
        draws.drawn.push(id.clone());
        id
    })
}

pub fn hex(digits: usize) -> String {
    draw(|| std::iter::repeat_with(|| fastrand::digit(16)).take(digits).collect())
}

pub fn decimal() -> String {
    draw(|| fastrand::u32(100_000_000..).to_string())
}

pub fn uuid() -> String {
    draw(|| uuid::Uuid::new_v4().to_string())
}

pub fn is_hex(text: &str, digits: usize) -> bool {
    text.len() == digits && text.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'))
}
