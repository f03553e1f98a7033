//! A diff of two snapshots, as text, as a pull-request comment and for a spreadsheet.

use std::io::{self, Write};

use super::blind_spots::BlindSpots;
use super::csv::{cell, to_io_error};
use super::markdown::{
    LONGEST_COMMENT, MOST_LINES, Section, impact_line, inline_code, shrink, write_failure,
};
use super::{BOLD, RED, Text};
use crate::access::{Impact, Manner, Part, Verb};
use crate::error::Error;
use crate::history::{Diff, DiffTarget};
use crate::model::State;
use crate::words::{count, printable, time_words};

const COLUMNS: [&str; 13] = [
    "target",
    "effect",
    "principal",
    "privilege",
    "object",
    "kind",
    "database",
    "set_role",
    "through",
    "through_objects",
    "via",
    "part",
    "columns",
];

impl Text {
    /// Writes who gained and lost what on each target, and what could not be compared.
    pub fn diff(self, diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
        let bold = self.style(BOLD);
        let blind_spots = blind_spots_of(diff);
        for target in diff.targets() {
            write!(out, "{bold}{}{bold:#}", printable(target.name()))?;
            if let Some(compared) = &target.compared {
                write!(out, " ({})", printable(&compared.state.description))?;
            }
            writeln!(out, "{}", verdict(target))?;
            if let Some(compared) = &target.compared {
                self.impact_lines(&compared.state, &compared.impacts, out)?;
            }
            self.notes("incomplete", RED, target.incomplete(), out)?;
            self.own_blind_spots(&blind_spots, target.name(), out)?;
        }
        self.shared_blind_spots(&blind_spots, out)?;
        writeln!(out, "\n{bold}{}{bold:#}", summary(diff))
    }
}

fn blind_spots_of(diff: &Diff) -> BlindSpots<'_> {
    let mut all = BlindSpots::default();
    for target in diff.targets() {
        all.add(target.name(), target.blind_spots());
    }
    all
}

/// What follows a target's heading.
fn verdict(target: &DiffTarget) -> &'static str {
    match &target.compared {
        None => ": not compared",
        Some(_) if target.has_changes() => "",
        Some(_) => ": no change",
    }
}

/// "From 2030-03-01 09:00:00 UTC to 2030-06-01 09:00:00 UTC, access changed on 2 targets."
fn summary(diff: &Diff) -> String {
    let targets = diff.targets().iter();
    let changed = targets.filter(|target| target.has_changes()).count();
    let outcome = if changed > 0 {
        format!("access changed on {}", count(changed, "target"))
    } else if diff.is_incomplete() {
        "no change was seen".to_owned()
    } else {
        "nobody gained or lost anything".to_owned()
    };
    let old = time_words(diff.old_taken_at);
    let new = time_words(diff.new_taken_at);
    let mut summary = format!("From {old} to {new}, {outcome}.");
    if diff.is_incomplete() {
        summary += " Not all could be compared.";
    }
    summary
}

/// Writes the diff as Markdown of at most 65,536 characters. What does not fit is counted.
pub fn diff_markdown(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let blind_spots = blind_spots_of(diff);
    let mut shared = Section::of_shared(&blind_spots);
    shared.command = "diff";
    let mut targets = Vec::new();
    for target in diff.targets() {
        targets.push(TargetComment::new(target, &blind_spots));
    }
    // If some targets have to be left out, they are the quiet ones.
    targets.sort_by_key(|target| target.is_quiet);

    let mut most_lines = MOST_LINES;
    let mut shown = targets.len();
    loop {
        let mut comment = format!("### regrant\n\n**{}**\n", summary(diff));
        for target in &targets[..shown] {
            comment += &target.heading;
            for section in &target.sections {
                section.write(most_lines, &mut comment);
            }
        }
        if shown < targets.len() {
            let left_out = count(targets.len() - shown, "more target");
            comment += &format!("\n{left_out} did not fit.\n");
        }
        shared.write_as_shared(most_lines, &mut comment);
        if comment.len() <= LONGEST_COMMENT {
            return out.write_all(comment.as_bytes());
        }
        if most_lines > 1 {
            most_lines = shrink(most_lines);
        } else {
            shown = shrink(shown);
        }
    }
}

/// Writes the comment for a diff that could not be made, so that it can replace an earlier one's.
pub fn diff_markdown_error(error: &Error, out: &mut dyn Write) -> io::Result<()> {
    write_failure("diff", error, out)
}

struct TargetComment {
    heading: String,
    sections: Vec<Section>,
    is_quiet: bool,
}

impl TargetComment {
    fn new(target: &DiffTarget, all_blind_spots: &BlindSpots<'_>) -> Self {
        let mut incomplete = Section::urgent("Incomplete");
        incomplete.add_each(target.incomplete(), |why| format!("! {why}"));
        let mut effects = Section::routine("Effect on logins");
        let mut heading = format!("\n#### {}", inline_code(target.name()));
        if let Some(compared) = &target.compared {
            let state = &compared.state;
            heading += &format!(" ({})", inline_code(&state.description));
            effects.add_each(&compared.impacts, |impact| impact_line(state, impact));
        }
        let mut blind_spots = Section::routine("Blind spots");
        let own = all_blind_spots.only_of(target.name());
        blind_spots.add_each(&own, |blind_spot| format!("  {blind_spot}"));

        let mut sections = vec![incomplete, effects, blind_spots];
        sections.retain(|section| section.total_lines > 0);
        for section in &mut sections {
            section.command = "diff";
        }
        Self {
            heading: format!("{heading}{}\n", verdict(target)),
            sections,
            is_quiet: !target.has_changes() && target.incomplete().is_empty(),
        }
    }
}

/// Writes a heading, and a row for each login, object and privilege. No cell can be taken for a
/// formula.
pub fn diff_csv(diff: &Diff, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(out);
    writer.write_record(COLUMNS).map_err(to_io_error)?;
    for target in diff.targets() {
        let Some(compared) = &target.compared else {
            continue;
        };
        for impact in &compared.impacts {
            write_rows(target.name(), &compared.state, impact, &mut writer).map_err(to_io_error)?;
        }
    }
    writer.flush()
}

/// What an impact is about: an object, a built-in role, or for logging in, nothing.
struct Subject<'a> {
    name: String,
    kind: &'static str,
    database: &'a str,
}

fn subjects<'a>(state: &'a State, impact: &Impact) -> Vec<Subject<'a>> {
    let role = |name: &str| Subject {
        name: name.to_owned(),
        kind: "role",
        database: "",
    };
    let mut subjects = Vec::from_iter(impact.roles.iter().map(|&id| role(state.name(id))));
    for &id in &impact.objects {
        subjects.push(Subject {
            name: state.path(id),
            kind: state.kind(id).name,
            database: state.omitted_database(id).unwrap_or_default(),
        });
    }
    if subjects.is_empty() {
        subjects.push(role(""));
    }
    subjects
}

fn write_rows(
    target: &str,
    state: &State,
    impact: &Impact,
    writer: &mut csv::Writer<&mut dyn Write>,
) -> csv::Result<()> {
    let effect = match impact.verb {
        Verb::Loses => "loses",
        Verb::Keeps => "keeps",
        Verb::Gains => "gains",
    };
    let set_role = impact.manner.is_switched().to_string();
    let via = match impact.manner {
        Manner::SelfGranted => "self_grant",
        _ => "",
    };
    let through_objects = impact.through_objects.iter().map(|&id| state.path(id));
    let through_objects = Vec::from_iter(through_objects).join(", ");
    let through = Vec::from_iter(impact.through.iter().map(|&id| state.name(id))).join(" -> ");
    let columns = impact.columns.join(", ");
    let privileges = impact.privilege_names(state);
    let subjects = subjects(state, impact);
    for &login in &impact.logins {
        for subject in &subjects {
            for privilege in &privileges {
                let row: [&str; COLUMNS.len()] = [
                    target,
                    effect,
                    state.name(login),
                    privilege,
                    &subject.name,
                    subject.kind,
                    subject.database,
                    &set_role,
                    &through,
                    &through_objects,
                    via,
                    impact.part.map_or("", Part::name),
                    &columns,
                ];
                writer.write_record(row.map(cell))?;
            }
        }
    }
    Ok(())
}
