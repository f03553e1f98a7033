//! The end of a plan: what it does to logins, and which `forbid` rules it leaves broken.

use std::io::{self, Write};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use unicode_width::UnicodeWidthStr;

use super::table::widen;
use super::{BOLD, Detail, GREEN, RED, Text, YELLOW};
use crate::access::{Breach, Impact, Manner, Part, Verb, chain_words, privilege_words};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, Origin, State};
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{printable, some_of};

/// How many logins, objects or containers a folded line names.
pub(super) const MOST_NAMED: usize = 3;
/// How many columns a folded line names.
const MOST_COLUMNS: usize = 10;
/// How many built-in roles a folded line names.
const MOST_ROLES: usize = 15;
/// How many folded lines a target has for each of: losses, what is kept, gains and violations.
const MOST_LINES: usize = 15;
/// A longer list of logins pushes the rest of its own line aside, and widens no other.
const WIDEST_LOGINS: usize = 32;

/// "tables public.t1, public.t2", "212 tables in sales", "900 tables in a, b, c and 6 more".
pub(super) fn object_words(state: &State, objects: &[ObjectId], detail: Detail) -> String {
    let first = objects[0];
    if objects.len() == 1 {
        return state.describe_fully(first);
    }
    let plural = state.kind(first).plural;
    if let Some(words) = column_words(state, objects) {
        return words;
    }
    if objects.len() <= detail.limit(MOST_NAMED) {
        let mut names: Vec<_> = objects.iter().map(|&id| full_name(state, id)).collect();
        names.sort();
        return format!("{plural} {}", names.join(", "));
    }

    let mut containers: IndexSet<ObjectId, FxBuildHasher> = IndexSet::default();
    for &id in objects {
        if let Some(parent) = state.object(id).parent {
            containers.insert(parent);
        }
    }
    if containers.len() <= 1 {
        return state.describe_many(first, objects.len());
    }
    let names = containers.iter().map(|&id| full_name(state, id));
    format!(
        "{} {plural} in {}",
        objects.len(),
        some_of(names, MOST_NAMED)
    )
}

/// "columns email, name of hr.staff", if the objects are columns of one table. Which they are is
/// the whole point of a grant on columns, so they are never just counted.
fn column_words(state: &State, objects: &[ObjectId]) -> Option<String> {
    let table = state.object(objects[0]).parent?;
    let mut names = Vec::new();
    for &id in objects {
        if !state.is_column(id) || state.object(id).parent != Some(table) {
            return None;
        }
        names.push(state.vocabulary.spell(state.object(id).name()));
    }
    names.sort();
    Some(format!(
        "columns {} of {}",
        names.join(", "),
        full_name(state, table)
    ))
}

/// The object's name, with its database where a reader could not tell that.
pub(super) fn full_name(state: &State, id: ObjectId) -> String {
    state.path(id) + &state.database_suffix(id)
}

/// An impact in printable words.
pub(super) struct ImpactWords {
    /// "alice, bob"
    pub who: String,
    /// "lose select on 212 tables in sales"
    pub what: String,
}

impl ImpactWords {
    pub fn new(state: &State, impact: &Impact, detail: Detail) -> Self {
        let logins = impact.logins.iter().map(|&id| state.name(id));
        let who = some_of(logins, detail.limit(MOST_NAMED));
        let what = if !impact.objects.is_empty() {
            object_impact_words(state, impact, detail)
        } else if !impact.roles.is_empty() {
            role_impact_words(state, impact, detail)
        } else if impact.verb == Verb::Gains {
            "can now log in".to_owned()
        } else {
            "can no longer log in".to_owned()
        };
        Self {
            who: printable(&who).into_owned(),
            what: printable(&what).into_owned(),
        }
    }
}

/// The verb in the form that agrees with the number of logins.
fn verb_word(impact: &Impact) -> &'static str {
    let is_singular = impact.logins.len() == 1;
    match impact.verb {
        Verb::Loses if is_singular => "loses",
        Verb::Loses => "lose",
        Verb::Keeps if is_singular => "keeps",
        Verb::Keeps => "keep",
        Verb::Gains if is_singular => "gains",
        Verb::Gains => "gain",
    }
}

/// "gains the built-in role pg_monitor"
fn role_impact_words(state: &State, impact: &Impact, detail: Detail) -> String {
    let roles = &impact.roles;
    let are_built_in = roles
        .iter()
        .all(|&id| state.principal(id).origin == Origin::BuiltIn);
    let adjective = if are_built_in { "built-in " } else { "" };
    let noun = if roles.len() == 1 { "role" } else { "roles" };
    let names = roles.iter().map(|&id| state.name(id));
    let names = some_of(names, detail.limit(MOST_ROLES));
    format!("{} the {adjective}{noun} {names}", verb_word(impact))
}

/// "keeps select on table public.t1 (through auditors)"
fn object_impact_words(state: &State, impact: &Impact, detail: Detail) -> String {
    let first = impact.objects[0];
    // Each level that goes is named, since the highest would hide how far the login falls.
    let privileges = if impact.verb == Verb::Loses && state.kind(first).is_ladder() {
        impact.privilege_names(state).join(", ")
    } else {
        privilege_words(state, first, impact.privileges)
    };
    let objects = object_words(state, &impact.objects, detail);
    let mut words = format!("{} {privileges} on {objects}", verb_word(impact));
    let remarks = manner_words(state, impact, detail);
    if !remarks.is_empty() {
        words += &format!(" ({})", remarks.join("; "));
    }
    words
}

/// How the logins come to what they lose, keep or gain, unless that is the plain way.
pub(super) fn manner_words(state: &State, impact: &Impact, detail: Detail) -> Vec<String> {
    let mut parts = Vec::new();
    let mut through = Vec::new();
    if !impact.through.is_empty() {
        through.push(chain_words(state, &impact.through));
    }
    if !impact.through_objects.is_empty() {
        through.push(mixed_object_words(state, &impact.through_objects, detail));
    }
    if !through.is_empty() {
        parts.push(format!("through {}", through.join(" and ")));
    }
    if !impact.columns.is_empty() {
        let columns = impact
            .columns
            .iter()
            .map(|name| state.vocabulary.spell(name));
        parts.push(format!(
            "only {}",
            some_of(columns, detail.limit(MOST_COLUMNS))
        ));
    }
    match impact.part {
        Some(Part::Columns) if impact.columns.is_empty() => parts.push("some columns".to_owned()),
        Some(Part::Rows) => parts.push("some rows, by row security".to_owned()),
        Some(Part::GrantOption) => parts.push("the grant option".to_owned()),
        Some(Part::Columns) | None => {}
    }
    parts.extend_from_slice(&impact.remarks);
    if impact.manner == Manner::SelfGranted {
        parts.push("by self-grant".to_owned());
    } else if impact.verb != Verb::Keeps && impact.manner.is_switched() {
        parts.push("only after SET ROLE".to_owned());
    }
    if impact.verb == Verb::Keeps && parts.is_empty() {
        parts.push("by a direct grant".to_owned());
    }
    parts
}

/// "view hr.pay and 12 functions in api"
pub(super) fn mixed_object_words(state: &State, objects: &[ObjectId], detail: Detail) -> String {
    let mut objects = objects.to_vec();
    objects.sort_by_key(|&id| (state.object(id).kind, id));
    objects.dedup();
    let mut parts = Vec::new();
    for of_kind in objects.chunk_by(|&a, &b| state.object(a).kind == state.object(b).kind) {
        parts.push(object_words(state, of_kind, detail));
    }
    parts.join(" and ")
}

/// A breach as a printable line.
pub(super) fn breach_words(diff: &TargetDiff, breach: &Breach) -> String {
    let breaks = if breach.is_new {
        "this plan would break"
    } else {
        "breaks"
    };
    let rule = diff.cite(breach.rule);
    let line = format!("{}; {breaks} the rule at {rule}", breach.sentence(diff));
    printable(&line).into_owned()
}

/// The lines for the impacts that have one verb.
struct VerbLines {
    verb: Verb,
    shown: Vec<ImpactWords>,
    hidden: usize,
}

impl Text {
    pub(super) fn effects(self, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
        for target in plan.targets() {
            if !target.is_empty() {
                self.impacts(target, out)?;
            }
        }
        for target in plan.targets() {
            if !target.breaches().is_empty() {
                self.breaches(target, out)?;
            }
        }
        Ok(())
    }

    fn impacts(self, target: &TargetPlan, out: &mut dyn Write) -> io::Result<()> {
        let bold = self.style(BOLD);
        let name = printable(target.name());
        write!(out, "\n{bold}Effect on logins in {name}:{bold:#}")?;
        if target.impacts().is_empty() {
            return writeln!(out, " none");
        }
        writeln!(out)?;
        self.impact_lines(target.after(), target.impacts(), out)
    }

    pub(super) fn impact_lines(
        self,
        state: &State,
        impacts: &[Impact],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let limit = self.detail.limit(MOST_LINES);
        let mut who_width = 0;
        let mut all_lines = Vec::new();
        for impacts in impacts.chunk_by(|a, b| a.verb == b.verb) {
            let mut shown = Vec::new();
            for impact in impacts.iter().take(limit) {
                let words = ImpactWords::new(state, impact, self.detail);
                widen(&mut who_width, &words.who, WIDEST_LOGINS);
                shown.push(words);
            }
            all_lines.push(VerbLines {
                verb: impacts[0].verb,
                hidden: impacts.len() - shown.len(),
                shown,
            });
        }
        for lines in &all_lines {
            self.verb_lines(lines, who_width, out)?;
        }
        Ok(())
    }

    fn verb_lines(
        self,
        lines: &VerbLines,
        who_width: usize,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let colour = self.style(match lines.verb {
            Verb::Loses => RED,
            Verb::Keeps => YELLOW,
            Verb::Gains => GREEN,
        });
        for ImpactWords { who, what } in &lines.shown {
            let padding = who_width.saturating_sub(who.width());
            writeln!(out, "  {who}{:padding$}  {colour}{what}{colour:#}", "")?;
        }
        if lines.hidden > 0 {
            let participle = match lines.verb {
                Verb::Loses => "lost",
                Verb::Keeps => "kept",
                Verb::Gains => "gained",
            };
            let more = lines.hidden;
            writeln!(
                out,
                "  and {more} more {participle}, {}",
                self.how_to_unfold()
            )?;
        }
        Ok(())
    }

    fn breaches(self, target: &TargetPlan, out: &mut dyn Write) -> io::Result<()> {
        let red = self.style(RED.bold());
        let name = printable(target.name());
        writeln!(out, "\n{red}Forbidden access in {name}:{red:#}")?;
        let breaches = target.breaches();
        let limit = self.detail.limit(MOST_LINES);
        for breach in breaches.iter().take(limit) {
            writeln!(out, "  {}", breach_words(&target.diff, breach))?;
        }
        if breaches.len() > limit {
            writeln!(
                out,
                "  and {} more, {}",
                breaches.len() - limit,
                self.how_to_unfold()
            )?;
        }
        Ok(())
    }
}
