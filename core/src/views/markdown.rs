//! A plan as a pull-request comment.
//!
//! Whatever holds a name is inside code, where Markdown and HTML mean nothing.

use std::io::{self, Write};

use super::blind_spots::BlindSpots;
use super::effects::{ImpactWords, breach_words};
use super::plan_rows::rows;
use super::plan_text::{summary, verdict};
use super::{Detail, MOST_NOTES, Text};
use crate::access::{Impact, Verb};
use crate::error::Error;
use crate::model::State;
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{count, printable, some_of};

/// GitHub's limit for a comment is this many characters. There are never more of those than bytes.
pub(super) const LONGEST_COMMENT: usize = 65_536;
/// The most characters of a line.
const LONGEST_LINE: usize = 500;
/// The most lines of a section. No comment has room for more.
pub(super) const MOST_LINES: usize = 2048;
/// A longer section starts closed, unless it is urgent.
const MOST_OPEN_LINES: usize = 25;
/// How many of the targets that do not fit are named.
const MOST_NAMED_TARGETS: usize = 5;

/// Writes the plan as Markdown of at most 65,536 characters. What does not fit is counted.
pub fn markdown(plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
    let blind_spots = BlindSpots::of_plans(plan.targets());
    let shared = Section::of_shared(&blind_spots);
    let mut targets = Vec::new();
    for target in plan.targets() {
        targets.push(TargetSections::new(target, &blind_spots)?);
    }
    // If some targets have to be left out, they are the quiet ones.
    targets.sort_by_key(|target| (!target.is_urgent(), target.plan.is_empty()));

    // Sections shrink first. Targets are left out only once each section is down to one line.
    let mut most_lines = MOST_LINES;
    let mut shown_targets = targets.len();
    loop {
        let comment = compose(plan, &targets, &shared, shown_targets, most_lines);
        let is_shortest = most_lines == 1 && shown_targets == 0;
        if comment.len() <= LONGEST_COMMENT || is_shortest {
            return out.write_all(comment.as_bytes());
        }
        if most_lines > 1 {
            most_lines = shrink(most_lines);
        } else {
            shown_targets = shrink(shown_targets);
        }
    }
}

/// Writes the comment for a plan that could not be made, so that it can replace an earlier plan's.
pub fn markdown_error(error: &Error, out: &mut dyn Write) -> io::Result<()> {
    write_failure("plan", error, out)
}

pub(super) fn write_failure(what: &str, error: &Error, out: &mut dyn Write) -> io::Result<()> {
    let section = Section::of_errors(error);
    let mut most_lines = MOST_LINES;
    loop {
        let mut comment = format!("### regrant\n\n**The {what} failed.**\n");
        section.write(most_lines, &mut comment);
        if comment.len() <= LONGEST_COMMENT {
            return out.write_all(comment.as_bytes());
        }
        most_lines = shrink(most_lines);
    }
}

pub(super) fn shrink(number: usize) -> usize {
    number * 3 / 4
}

/// The comment with at most `most_lines` in each section of the first `shown_targets`.
fn compose(
    plan: &Plan,
    targets: &[TargetSections<'_>],
    shared: &Section,
    shown_targets: usize,
    most_lines: usize,
) -> String {
    let mut comment = format!("### regrant\n\n**{}**\n", summary(plan));
    if let Err(failures) = plan.failures() {
        Section::of_errors(&failures).write(most_lines, &mut comment);
    }
    for target in &targets[..shown_targets] {
        target.write(most_lines, &mut comment);
    }
    let left_out = &targets[shown_targets..];
    if !left_out.is_empty() {
        let number = count(left_out.len(), "more target");
        let names = left_out
            .iter()
            .map(|target| inline_code(target.plan.name()));
        let names = some_of(names, MOST_NAMED_TARGETS);
        comment += &format!("\n{number} did not fit: {names}.\n");
    }
    shared.write_as_shared(most_lines, &mut comment);
    comment
}

/// One target's part of the comment.
struct TargetSections<'a> {
    plan: &'a TargetPlan,
    /// None of them is empty.
    sections: Vec<Section>,
}

impl<'a> TargetSections<'a> {
    fn new(plan: &'a TargetPlan, blind_spots: &BlindSpots<'_>) -> io::Result<Self> {
        let mut sections = urgent_sections(plan);
        sections.extend(routine_sections(plan, blind_spots)?);
        sections.retain(|section| section.total_lines > 0);
        Ok(Self { plan, sections })
    }

    fn is_urgent(&self) -> bool {
        self.sections.iter().any(|section| section.is_urgent)
    }

    fn write(&self, most_lines: usize, comment: &mut String) {
        let plan = self.plan;
        let verdict = if !plan.is_empty() && plan.impacts().is_empty() {
            ": no effect on logins"
        } else {
            verdict(plan)
        };
        let name = inline_code(plan.name());
        let description = inline_code(&plan.before().description);
        *comment += &format!("\n#### {name} ({description}){verdict}\n");
        for section in &self.sections {
            section.write(most_lines, comment);
        }
    }
}

/// What must not be missed. In a `diff` block, a line that starts with `!` stands out.
fn urgent_sections(plan: &TargetPlan) -> Vec<Section> {
    let mut forbidden = Section::urgent("Forbidden access");
    forbidden.add_each(plan.breaches(), |breach| {
        format!("! {}", breach_words(&plan.diff, breach))
    });
    let mut refusals = Section::urgent("Why apply would refuse");
    for refusal in &plan.script.refusals {
        refusals.add(&format!("! {}", refusal.headline()));
    }
    let mut hazards = Section::urgent("Hazards");
    for hazard in plan.hazards() {
        hazards.add(&format!("! {}: {}", hazard.name, hazard.message));
    }
    let mut incomplete = Section::urgent("Incomplete");
    for why in plan.incomplete() {
        incomplete.add(&format!("! {why}"));
    }
    vec![forbidden, refusals, hazards, incomplete]
}

fn routine_sections(
    plan: &TargetPlan,
    all_blind_spots: &BlindSpots<'_>,
) -> io::Result<Vec<Section>> {
    let mut table = Vec::new();
    let rows = rows(&plan.diff, plan.diff.changes(), Detail::Folded);
    Text::default().table(&rows, "", &mut table)?;
    let mut changes = Section::routine("Changes");
    for line in String::from_utf8_lossy(&table).lines() {
        changes.add(line);
    }
    let mut warnings = Section::routine("Warnings");
    for warning in plan.warnings() {
        warnings.add(&format!("  {warning}"));
    }
    let mut blind_spots = Section::routine("Blind spots");
    for blind_spot in all_blind_spots.only_of(plan.name()) {
        blind_spots.add(&format!("  {blind_spot}"));
    }
    let mut not_judged = Section::routine("Not judged");
    for unmanaged in plan.unmanaged() {
        not_judged.add(&format!("  {} ({})", unmanaged.principal, unmanaged.reason));
    }
    let mut impacts = Section::routine("Effect on logins");
    impacts.add_each(plan.impacts(), |impact| impact_line(plan.after(), impact));
    Ok(vec![changes, warnings, blind_spots, not_judged, impacts])
}

pub(super) fn impact_line(state: &State, impact: &Impact) -> String {
    let sign = match impact.verb {
        Verb::Loses => '-',
        Verb::Keeps => '=',
        Verb::Gains => '+',
    };
    let ImpactWords { who, what } = ImpactWords::new(state, impact, Detail::Folded);
    format!("{sign} {who} {what}")
}

/// A block of lines under a heading, which a reader can open and close.
#[derive(Default)]
pub(super) struct Section {
    title: &'static str,
    is_urgent: bool,
    /// The first [`MOST_LINES`].
    lines: Vec<String>,
    pub total_lines: usize,
    /// The number in the heading, if that is not the number of lines. An error takes several.
    items: Option<usize>,
    /// The command whose `-v` shows the lines that do not fit.
    pub command: &'static str,
}

impl Section {
    pub fn routine(title: &'static str) -> Self {
        Self {
            title,
            command: "plan",
            ..Self::default()
        }
    }

    pub fn urgent(title: &'static str) -> Self {
        Self {
            is_urgent: true,
            ..Self::routine(title)
        }
    }

    fn of_errors(error: &Error) -> Self {
        let mut section = Self::urgent("Errors");
        section.items = Some(error.entries().len());
        for entry in error.entries() {
            match entry.target {
                Some(name) => section.add(&format!("! target {name}: {}", entry.message)),
                None => section.add(&format!("! {}", entry.message)),
            }
            for help in entry.help.iter() {
                section.add(&format!("  {help}"));
            }
        }
        section
    }

    /// Writes the section that [`Self::of_shared`] gave, after the last target.
    pub fn write_as_shared(&self, most_lines: usize, comment: &mut String) {
        if self.total_lines > 0 {
            *comment += "\n#### On several targets\n";
            self.write(most_lines, comment);
        }
    }

    pub fn of_shared(blind_spots: &BlindSpots<'_>) -> Self {
        let mut section = Self::routine("Blind spots");
        for shared in blind_spots.shared() {
            let targets = some_of(&shared.targets, MOST_NOTES);
            for blind_spot in shared.blind_spots {
                section.add(&format!("  on {targets}: {blind_spot}"));
            }
        }
        section
    }

    fn add(&mut self, line: &str) {
        if self.lines.len() < MOST_LINES {
            self.lines.push(shorten(line));
        }
        self.total_lines += 1;
    }

    /// For lines that are costly to make: those that cannot be shown are only counted.
    pub fn add_each<T>(&mut self, items: &[T], to_line: impl Fn(&T) -> String) {
        for item in items.iter().take(MOST_LINES) {
            self.add(&to_line(item));
        }
        self.total_lines += items.len().saturating_sub(MOST_LINES);
    }

    pub fn write(&self, most_lines: usize, comment: &mut String) {
        let is_open = self.is_urgent || self.total_lines <= MOST_OPEN_LINES;
        let open = if is_open { " open" } else { "" };
        let title = self.title;
        let items = self.items.unwrap_or(self.total_lines);
        *comment += &format!("\n<details{open}><summary>{title} ({items})</summary>\n\n");

        let shown = most_lines.min(self.lines.len());
        let body = self.lines[..shown].join("\n");
        let fence = fence_for(&body, 3);
        *comment += &format!("{fence}diff\n{body}\n{fence}\n\n");
        if shown < self.total_lines {
            let more = self.total_lines - shown;
            let command = self.command;
            *comment += &format!("{more} more did not fit; `regrant {command} -v` shows them.\n\n");
        }
        *comment += "</details>\n";
    }
}

/// The line made printable, and cut after [`LONGEST_LINE`] characters.
fn shorten(line: &str) -> String {
    let line = printable(line);
    match line.char_indices().nth(LONGEST_LINE) {
        Some((end, _)) => format!("{}...", &line[..end]),
        None => line.into_owned(),
    }
}

/// At least `fewest` backticks, and more than `text` has in a row, so that it cannot end the code.
fn fence_for(text: &str, fewest: usize) -> String {
    let mut length = fewest;
    for backticks in text.split(|character| character != '`') {
        length = length.max(backticks.len() + 1);
    }
    "`".repeat(length)
}

pub(super) fn inline_code(text: &str) -> String {
    let text = shorten(text);
    let fence = fence_for(&text, 1);
    // A backtick at either end would merge with the fence.
    let padding = if text.contains('`') { " " } else { "" };
    format!("{fence}{padding}{text}{padding}{fence}")
}
