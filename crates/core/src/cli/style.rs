//! The colours of the commands' output. They are dropped unless it goes to a terminal.

use anstyle::{AnsiColor, Style};

pub(super) const TITLE: Style = Style::new().bold();
pub(super) const GOOD: Style = AnsiColor::Green.on_default();
pub(super) const DOUBTFUL: Style = AnsiColor::Yellow.on_default();
pub(super) const BAD: Style = AnsiColor::Red.on_default().bold();
pub(super) const PLAIN: Style = Style::new();

/// One line, in which nothing that a user wrote can start another or steer the terminal.
pub(super) fn line(style: Style, text: &str) -> String {
    format!("{style}{}{style:#}\n", text.replace(char::is_control, " "))
}
