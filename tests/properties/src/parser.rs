//! The laws that a parser of one value keeps.

use std::fmt::Display;

use regex_lite::Regex;

use crate::{
    for_all,
    text::{damaged, matching, padded, recased},
};

type Reading = Result<String, String>;

/// A parser under test. Each method checks one law, and panics with the smallest text that breaks it.
pub struct Parser<'a> {
    clean: &'a str,
    read: Box<dyn Fn(&str) -> Reading + 'a>,
}

impl<'a> Parser<'a> {
    /// `clean` is a pattern of valid texts. What `read` gives must print as a text that means the same.
    pub fn of<T: Display, E: Display>(clean: &'a str, read: impl Fn(&str) -> Result<T, E> + 'a) -> Self {
        let read = move |text: &str| read(text).map(|value| value.to_string()).map_err(|fault| fault.to_string());
        Self { clean, read: Box::new(read) }
    }

    #[track_caller]
    pub fn round_trips(&self) -> &Self {
        for_all(matching(self.clean), |clean| assert_eq!((self.read)(&clean), Ok(clean)));
        self
    }

    #[track_caller]
    pub fn ignores_padding(&self) -> &Self {
        self.ignores_padding_around("")
    }

    #[track_caller]
    pub fn ignores_padding_around(&self, separators: &'static str) -> &Self {
        for_all(padded(self.clean, separators), |(clean, typed)| self.reads_alike(&clean, &typed));
        self
    }

    #[track_caller]
    pub fn ignores_case(&self) -> &Self {
        for_all(recased(self.clean), |(clean, typed)| self.reads_alike(&clean, &typed));
        self
    }

    /// Any text gives a value that matches `form` and reads as itself, or one line that names one of `causes`.
    #[track_caller]
    pub fn withstands_damage(&self, form: &str, causes: &[&str]) -> &Self {
        let form = Regex::new(&format!("^(?:{form})$")).unwrap();
        for_all(damaged(matching(self.clean)), |text| match (self.read)(&text) {
            Ok(value) => {
                assert!(form.is_match(&value), "{value:?} passed for {form}");
                assert_eq!((self.read)(&value), Ok(value));
            }
            Err(fault) => {
                assert!(causes.iter().any(|cause| fault.contains(cause)), "{fault:?} names no cause");
                assert!(!fault.contains(char::is_control), "{fault:?} is not one line");
            }
        });
        self
    }

    fn reads_alike(&self, clean: &str, typed: &str) {
        assert_eq!((self.read)(typed), Ok((self.read)(clean).unwrap()));
    }
}

#[cfg(test)]
mod tests {
    use std::panic::catch_unwind;

    use super::*;

    #[test]
    fn each_law_catches_a_parser_that_breaks_it() {
        fn verbatim() -> Parser<'static> {
            Parser::of("[a-z]{3}", |text| Ok::<_, String>(text.to_owned()))
        }
        let broken: [fn(); 5] = [
            || _ = Parser::of("0[1-9]", str::parse::<u8>).round_trips(),
            || _ = verbatim().ignores_padding(),
            || _ = verbatim().ignores_case(),
            || _ = verbatim().withstands_damage("[a-z]+", &[]),
            || _ = Parser::of("[1-9]", str::parse::<u8>).withstands_damage("[0-9]+", &["write a number"]),
        ];
        for (index, law) in broken.into_iter().enumerate() {
            assert!(catch_unwind(law).is_err(), "law {index} held");
        }
    }
}
