//! A plan as a pull-request comment. Whatever holds a name is inside code, where Markdown and HTML mean nothing.

use std::io::{self, Write};

use super::Text;
use super::effects::{impact_words, violation_words};
use super::plan_rows::rows;
use super::plan_text::{summary, verdict};
use crate::access::Verb;
use crate::error::Error;
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{count, printable, some_of};

/// GitHub's limit for a comment is this many characters. There are never more of those than bytes.
const LIMIT: usize = 65_536;
/// The most characters of a line.
const LONGEST_LINE: usize = 500;
/// The most lines of a section. No comment has room for more.
const MOST_LINES: usize = 2048;
/// A longer section starts closed, unless it is urgent.
const OPEN_LINES: usize = 25;

struct Section {
    title: &'static str,
    is_urgent: bool,
    lines: Vec<String>,
    total: usize,
    /// The number in the heading. An error takes several lines.
    items: usize,
}

impl Section {
    fn new(
        title: &'static str,
        is_urgent: bool,
        lines: impl ExactSizeIterator<Item = String>,
    ) -> Self {
        let total = lines.len();
        Self {
            title,
            is_urgent,
            total,
            items: total,
            lines: lines.take(MOST_LINES).map(|line| short(&line)).collect(),
        }
    }

    fn write(&self, room: usize, comment: &mut String) {
        let shown = &self.lines[..room.min(self.lines.len())];
        let open = if self.is_urgent || self.total <= OPEN_LINES {
            " open"
        } else {
            ""
        };
        let body = shown.join("\n");
        let fence = fence(&body, 3);
        *comment += &format!(
            "\n<details{open}><summary>{} ({})</summary>\n\n",
            self.title, self.items
        );
        *comment += &format!("{fence}diff\n{body}\n{fence}\n\n");
        if shown.len() < self.total {
            *comment += &format!(
                "{} more did not fit; `regrant plan -v` shows them.\n\n",
                self.total - shown.len()
            );
        }
        *comment += "</details>\n";
    }
}

fn short(line: &str) -> String {
    let line = printable(line);
    line.char_indices().nth(LONGEST_LINE).map_or_else(
        || line.to_string(),
        |(end, _)| format!("{}...", &line[..end]),
    )
}

/// More backticks than `text` has in a row.
fn fence(text: &str, least: usize) -> String {
    let longest = text
        .split(|character| character != '`')
        .map(str::len)
        .max()
        .unwrap_or(0);
    "`".repeat(least.max(longest + 1))
}

fn code(text: &str) -> String {
    let text = short(text);
    let fence = fence(&text, 1);
    let pad = if text.contains('`') { " " } else { "" };
    format!("{fence}{pad}{text}{pad}{fence}")
}

fn sections(target: &TargetPlan) -> io::Result<Vec<Section>> {
    let mut table = Vec::new();
    Text::default().table(&rows(target, target.diff.changes(), false), "", &mut table)?;
    let changes: Vec<_> = String::from_utf8_lossy(&table)
        .lines()
        .map(str::to_owned)
        .collect();
    let impacts = target.impacts().iter().map(|impact| {
        let (who, what) = impact_words(target.after(), impact, false);
        let sign = match impact.verb {
            Verb::Loses => '-',
            Verb::Keeps => '=',
            Verb::Gains => '+',
        };
        format!("{sign} {who} {what}")
    });
    let refusals = target
        .script
        .refusals
        .iter()
        .map(|refusal| format!("! {}", refusal.headline()));
    let hazards = target
        .hazards()
        .iter()
        .map(|hazard| format!("! {}: {}", hazard.name, hazard.message));
    let unmanaged = target
        .unmanaged()
        .iter()
        .map(|other| format!("  {} ({})", other.principal, other.reason));
    let incomplete: Vec<_> = target.incomplete().map(|why| format!("! {why}")).collect();
    let mut sections = vec![
        Section::new(
            "Forbidden access",
            true,
            violation_words(target).map(|line| format!("! {line}")),
        ),
        Section::new("Why apply would refuse", true, refusals),
        Section::new("Hazards", true, hazards),
        Section::new("Incomplete", true, incomplete.into_iter()),
        Section::new("Changes", false, changes.into_iter()),
        Section::new(
            "Warnings",
            false,
            target
                .warnings()
                .iter()
                .map(|warning| format!("  {warning}")),
        ),
        Section::new(
            "Blind spots",
            false,
            target.blind_spots().iter().map(|spot| format!("  {spot}")),
        ),
        Section::new("Not judged", false, unmanaged),
        Section::new("Effect on logins", false, impacts),
    ];
    sections.retain(|section| section.total > 0);
    Ok(sections)
}

fn errors(error: &Error) -> Section {
    let mut lines = Vec::new();
    for entry in error.entries() {
        let target = entry
            .target
            .map(|name| format!("target {name}: "))
            .unwrap_or_default();
        lines.push(format!("! {target}{}", entry.message));
        lines.extend(entry.help.iter().map(|help| format!("  {help}")));
    }
    Section {
        items: error.entries().len(),
        ..Section::new("Errors", true, lines.into_iter())
    }
}

/// Writes the comment for a plan that could not be made, so that it can replace an earlier plan's.
pub fn markdown_error(error: &Error, out: &mut dyn Write) -> io::Result<()> {
    let (section, mut room) = (errors(error), MOST_LINES);
    loop {
        let mut comment = "### regrant\n\n**The plan failed.**\n".to_owned();
        section.write(room, &mut comment);
        if comment.len() <= LIMIT {
            return out.write_all(comment.as_bytes());
        }
        room = room * 3 / 4;
    }
}

type Shown<'a> = (&'a TargetPlan, Vec<Section>);

/// The comment with at most `room` lines in each section of the first `shown` targets.
fn compose(plan: &Plan, targets: &[Shown<'_>], shown: usize, room: usize) -> String {
    let mut comment = format!("### regrant\n\n**{}**\n", summary(plan));
    if let Err(failures) = plan.failures() {
        errors(&failures).write(room, &mut comment);
    }
    for (target, sections) in &targets[..shown] {
        let has_no_effect = !target.is_empty() && target.impacts().is_empty();
        let verdict = if has_no_effect {
            ": no effect on logins"
        } else {
            verdict(target)
        };
        comment += &format!(
            "\n#### {} ({}){verdict}\n",
            code(target.name()),
            code(&target.diff.before.description)
        );
        sections
            .iter()
            .for_each(|section| section.write(room, &mut comment));
    }
    if shown < targets.len() {
        let names = some_of(
            targets[shown..]
                .iter()
                .map(|(target, _)| code(target.name())),
            5,
        );
        comment += &format!(
            "\n{} did not fit: {names}.\n",
            count(targets.len() - shown, "more target")
        );
    }
    comment
}

/// Writes the plan as Markdown of at most 65,536 characters. What does not fit is counted.
pub fn markdown(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let mut targets = plan
        .targets()
        .iter()
        .map(|target| Ok((target, sections(target)?)))
        .collect::<io::Result<Vec<_>>>()?;
    // If some targets have to be left out, they are the quiet ones.
    targets.sort_by_key(|(target, sections)| {
        (
            !sections.iter().any(|section| section.is_urgent),
            target.is_empty(),
        )
    });
    let (mut shown, mut room) = (targets.len(), MOST_LINES);
    loop {
        let comment = compose(plan, &targets, shown, room);
        match (comment.len() <= LIMIT || (shown == 0 && room == 1), room) {
            (true, _) => return out.write_all(comment.as_bytes()),
            (false, 1) => shown = shown * 3 / 4,
            (false, _) => room = room * 3 / 4,
        }
    }
}
