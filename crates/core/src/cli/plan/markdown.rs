//! A plan as a comment for a pull request. All that a user may have written is in code blocks, where it stays text.

use anstream::adapter::strip_str;

use super::{Report, render};
use crate::reconcile::{Preview, PreviewedStep};

/// GitHub takes 65,536 characters in a comment.
const MAX_BYTES: usize = 60_000;
/// So that one long line, such as that of 5,000 principals, cannot crowd out the others.
const MAX_LINE_BYTES: usize = 2000;

pub(super) fn comment(controller: &str, report: &Report) -> String {
    if let Some(error) = &report.error {
        return format!("### {controller}: the plan failed\n\n{}", block(error));
    }
    let (failed, others): (Vec<_>, Vec<_>) = report.objects.iter().cloned().partition(|object| object.error);
    let sections = [
        ("Destructive steps", render::objects(&report.objects.iter().filter_map(destructive_part).collect::<Vec<_>>())),
        ("Errors", render::objects(&failed)),
        ("Notes", render::notes(report)),
        ("The whole plan", render::objects(&others)),
    ];
    let mut comment = format!("### {controller}: {}\n", report.summary());
    for (heading, text) in sections.into_iter().filter(|(_, text)| !text.is_empty()) {
        let text = cut(&strip_str(&text).to_string(), MAX_BYTES.saturating_sub(comment.len()));
        comment.extend(["\n**", heading, "**\n\n", &block(&text)]);
    }
    comment
}

fn destructive_part(object: &Preview) -> Option<Preview> {
    let part = |step: &PreviewedStep| match step.destructive_details.as_slice() {
        [] => step.clone(),
        details => PreviewedStep { details: details.to_vec(), ..step.clone() },
    };
    let steps: Vec<_> = object.steps.iter().filter(|step| step.destructive).map(part).collect();
    (!steps.is_empty()).then(|| Preview { steps, removed: object.removed, ..Preview::of(&object.kind, &object.key()) })
}

fn cut(text: &str, room: usize) -> String {
    let (mut kept, mut lines) = (String::new(), text.lines().peekable());
    while let Some(line) = lines.next_if(|line| kept.len() + line.len().min(MAX_LINE_BYTES) < room) {
        let (shown, rest) = line.split_at(line.floor_char_boundary(MAX_LINE_BYTES));
        kept.extend([shown, if rest.is_empty() { "\n" } else { "…\n" }]);
    }
    match lines.count() {
        0 => kept,
        more => format!("{kept}… and {more} more lines, which -o text prints\n"),
    }
}

/// Its fence is longer than any run of backticks within, so nothing can end it early.
pub(super) fn block(text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}text\n{}\n{fence}\n", text.trim_end())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::kube::Key;

    fn report(descriptions: impl Iterator<Item = (String, bool)>) -> Report {
        let steps = descriptions.map(|(description, destructive)| PreviewedStep {
            description,
            destructive,
            ..Default::default()
        });
        Report::default().with(vec![Preview { steps: steps.collect(), ..Preview::of("Share", &Key::new(None, "a")) }])
    }

    #[test]
    fn what_a_user_wrote_cannot_leave_its_block() {
        let comment = comment("c", &report([("x\n```\n@all <img> \u{1b}[2J ````".to_owned(), false)].into_iter()));
        let expected =
            "### c: 1 change\n\n**The whole plan**\n\n`````text\nShare a\n  - x ``` @all <img>  [2J ````\n`````\n";
        assert_eq!(comment, expected);
    }

    #[test]
    fn a_long_plan_is_cut_after_its_destructive_steps() {
        let comment = comment("c", &report((1..=9000).map(|number| (format!("step number {number}"), number == 9000))));
        assert!(comment.len() < 65_536 && comment.contains("more lines"));
        assert!(comment.find("number 9000 [destructive]").unwrap() < comment.find("number 1\n").unwrap());
    }
}
