//! Text that goes to people: bounded, on one line, and forgiving when read back.

use std::fmt::Display;

use anyhow::Chain;
use itertools::Itertools;

/// The API server's limit on an Event's note. Conditions and log lines keep to it too.
const MESSAGE_BYTES: usize = 1024;
const QUOTE_BYTES: usize = 200;
const LISTED_ITEMS: usize = 5;

/// `text` as one line of bounded length, so that nothing in it can pose as a second log line.
pub fn message(text: &str) -> String {
    let words: Vec<&str> = text.split(|c: char| c.is_control() || c == ' ').filter(|word| !word.is_empty()).collect();
    truncate(words.join(" "), MESSAGE_BYTES)
}

/// What a user wrote, in quotes, with invisible characters spelled out.
pub fn quote(text: &str) -> String {
    format!("{:?}", truncate(text.to_owned(), QUOTE_BYTES))
}

/// Every item, with `separator` between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().join(separator)
}

/// The first few items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let mut items = items.into_iter();
    let first = join(items.by_ref().take(LISTED_ITEMS), separator);
    match items.count() {
        0 => first,
        more => format!("{first} and {more} more"),
    }
}

/// "no changes", "1 change", "2 changes".
pub fn count(number: usize, noun: &str) -> String {
    match number {
        0 => format!("no {noun}s"),
        1 => format!("1 {noun}"),
        _ => format!("{number} {noun}s"),
    }
}

/// `text` without the white space and invisible marks that pasting leaves around a value.
pub fn trim(text: &str) -> &str {
    text.trim_matches(|c: char| c.is_whitespace() || is_invisible(c))
}

/// A byte-order mark, or one of the zero-width marks that web pages and chats put into long words.
pub(crate) fn is_invisible(c: char) -> bool {
    matches!(c, '\u{feff}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2060}')
}

/// The value without stray space, unless it is blank: charts pass an empty string for what is not set.
pub fn given(value: Option<&String>) -> Option<&str> {
    value.map(|value| trim(value)).filter(|value| !value.is_empty())
}

/// The items of a comma-separated list, trimmed, without the empty ones.
pub fn comma_list(text: &str) -> impl Iterator<Item = &str> {
    text.split(',').map(trim).filter(|item| !item.is_empty())
}

/// An error and its causes, without those that an outer message already repeats.
pub fn causes(error: &(dyn std::error::Error + 'static)) -> String {
    Chain::new(error).map(ToString::to_string).dedup_by(|outer, inner| outer.contains(inner)).join(": ")
}

fn truncate(mut text: String, bytes: usize) -> String {
    if text.len() > bytes {
        text.truncate(text.floor_char_boundary(bytes - '…'.len_utf8()));
        text.push('…');
    }
    text
}

#[cfg(test)]
mod tests {
    use properties::{for_all, matching};

    use super::*;

    #[test]
    fn a_message_is_one_line_within_the_limit() {
        assert_eq!(message("a\r\nlevel=error \u{1b}[31m"), "a level=error [31m");
        let long = message(&"é".repeat(2000));
        assert!(long.len() <= MESSAGE_BYTES && long.ends_with('…'));
    }

    #[test]
    fn a_long_list_says_how_much_is_left_out() {
        assert_eq!(some_of(1..=5, ", "), "1, 2, 3, 4, 5");
        assert_eq!(some_of(1..=8, ", "), "1, 2, 3, 4, 5 and 3 more");
    }

    #[test]
    fn a_list_is_read_as_people_type_it() {
        assert_eq!(comma_list("\u{feff}a, b ,,c\r\n").collect::<Vec<_>>(), ["a", "b", "c"]);
    }

    #[test]
    fn any_text_is_quoted_and_told_on_one_line_of_bounded_length() {
        for_all(matching("(?s).{0,1500}"), |text| {
            assert!(message(&text).len() <= MESSAGE_BYTES && !message(&text).contains(char::is_control));
            assert!(!quote(&text).contains(char::is_control));
        });
    }
}
