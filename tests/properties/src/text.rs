//! What becomes of a text on its way from a person to a parser.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    string::string_regex,
};

/// What an editor, a shell, a web page or a chat leaves around a value.
const PADDING: &[&str] = &["", " ", "\t", "\n", "\r\n", " \r\n", "\u{feff}", "\u{a0}", "\u{200b}"];

/// Separators, numbers at the edge of their types, and characters of every width.
#[rustfmt::skip]
const SPLINTERS: &[&str] = &[
    "", ":", "::", "/", "-", "+", ",", "=", ".", "@", "#", "?", "*", "\"", "\\", "{", "]", " ", "\n", "\0", "0", "A",
    "65536", "18446744073709551615", "é", "İ", "٣", "\u{feff}", "\u{200b}", "😀",
];

pub fn matching(pattern: &str) -> BoxedStrategy<String> {
    string_regex(pattern).unwrap().boxed()
}

/// Mostly `clean` after a few slips, and sometimes any text at all.
pub fn damaged(clean: impl Strategy<Value = String>) -> impl Strategy<Value = String> {
    let lost = prop_oneof![4 => 0..3_usize, 1 => Just(usize::MAX)];
    let slips = vec((any::<Index>(), lost, select(SPLINTERS)), 1..3);
    let near = (clean, slips).prop_map(|(clean, slips)| {
        let mut text: Vec<char> = clean.chars().collect();
        for (at, lost, splinter) in slips {
            let start = at.index(text.len() + 1);
            text.splice(start..start.saturating_add(lost).min(text.len()), splinter.chars());
        }
        String::from_iter(text)
    });
    prop_oneof![7 => near, 1 => "(?s).{0,40}"]
}

/// A clean text, and the same with padding at its ends and around each of `separators`.
pub(crate) fn padded(clean: &str, separators: &'static str) -> impl Strategy<Value = (String, String)> + use<> {
    (matching(clean), vec(select(PADDING), 5)).prop_map(move |(clean, padding)| {
        let mut padding = padding.into_iter().cycle();
        let mut pad = |text: &str| [padding.next().unwrap(), text, padding.next().unwrap()].concat();
        let inside: String =
            clean.chars().map(|c| if separators.contains(c) { pad(&c.to_string()) } else { c.to_string() }).collect();
        (clean, pad(&inside))
    })
}

/// A clean text, and the same with some letters in the other case.
pub(crate) fn recased(clean: &str) -> impl Strategy<Value = (String, String)> + use<> {
    (matching(clean), vec(any::<bool>(), 1..8)).prop_map(|(clean, capitals)| {
        let recase =
            |(c, is_capital): (char, &bool)| if *is_capital { c.to_ascii_uppercase() } else { c.to_ascii_lowercase() };
        let typed = clean.chars().zip(capitals.iter().cycle()).map(recase).collect();
        (clean, typed)
    })
}

/// A file's text as other editors would save it, with the name of each way.
pub fn savings(clean: &str) -> [(&'static str, String); 6] {
    let indented = |unit: &str| {
        let indent =
            |line: &str| unit.repeat(line.len() - line.trim_start_matches(' ').len()) + line.trim_start_matches(' ');
        clean.split_inclusive('\n').map(indent).collect::<String>()
    };
    [
        ("CRLF", clean.replace('\n', "\r\n")),
        ("a byte-order mark", format!("\u{feff}{clean}")),
        ("deeper indentation", indented("  ")),
        ("no last line break", clean.trim_end().to_owned()),
        ("blank lines at both ends", format!("\n{clean}\n\n")),
        ("all of them", format!("\u{feff}\n{}\n", indented("   ")).replace('\n', "\r\n")),
    ]
}
