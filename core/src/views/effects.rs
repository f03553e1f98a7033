//! The end of a plan: what it does to logins, and which `forbid` rules it leaves broken.

use std::io::{self, Write};

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use unicode_width::UnicodeWidthStr;

use super::{BOLD, GREEN, RED, Text, YELLOW};
use crate::access::{Impact, Verb, privilege_words};
use crate::model::{ObjectId, Origin, State};
use crate::plan::TargetPlan;
use crate::run::Plan;
use crate::words::{printable, some_of};

/// How many logins, objects or containers a folded line names.
const NAMED: usize = 3;
/// How many folded lines a target has for its losses, for what is kept, for its gains, and for its violations.
const SHOWN: usize = 15;
/// A longer list of logins pushes the rest of its own line aside, and widens no other.
const WIDEST: usize = 32;

/// "tables public.t1, public.t2", "212 tables in sales", "900 tables in a, b, c and 6 more".
pub(super) fn object_words(state: &State, objects: &[ObjectId], unfolded: bool) -> String {
    let first = objects[0];
    let containers: IndexSet<_, FxBuildHasher> = objects
        .iter()
        .filter_map(|&id| state.object(id).parent)
        .collect();
    let (number, plural) = (objects.len(), state.kind(first).plural);
    let name = |id: ObjectId| state.path(id) + &state.database_suffix(id);
    if number == 1 {
        state.describe_fully(first)
    } else if number <= NAMED || unfolded {
        let mut names: Vec<_> = objects.iter().copied().map(name).collect();
        names.sort();
        format!("{plural} {}", names.join(", "))
    } else if containers.len() > 1 {
        format!(
            "{number} {plural} in {}",
            some_of(containers.into_iter().map(name), NAMED)
        )
    } else {
        state.describe_many(first, number)
    }
}

/// Who it happens to, and what happens. Both are printable.
pub(super) fn impact_words(state: &State, impact: &Impact, unfolded: bool) -> (String, String) {
    let who = some_of(
        impact.logins.iter().map(|&id| state.name(id)),
        if unfolded { usize::MAX } else { NAMED },
    );
    let ending = if impact.logins.len() == 1 { "s" } else { "" };
    let what = match (impact.objects.first(), impact.verb) {
        (None, verb) if !impact.roles.is_empty() => {
            let roles = some_of(
                impact.roles.iter().map(|&id| state.name(id)),
                if unfolded { usize::MAX } else { SHOWN },
            );
            let plural = if impact.roles.len() == 1 { "" } else { "s" };
            let are_built_in = impact
                .roles
                .iter()
                .all(|&id| state.principal(id).origin == Origin::BuiltIn);
            let sort = if are_built_in { "built-in " } else { "" };
            format!(
                "{}{ending} the {sort}role{plural} {roles}",
                if verb == Verb::Gains { "gain" } else { "lose" }
            )
        }
        (None, Verb::Gains) => "can now log in".to_owned(),
        (None, _) => "can no longer log in".to_owned(),
        (Some(&first), verb) => {
            let privileges = match verb {
                // Each level that goes is named, since the highest would hide how far the login falls.
                Verb::Loses if state.kind(first).is_ladder() => {
                    impact.privilege_names(state).join(", ")
                }
                _ => privilege_words(state, first, impact.privileges),
            };
            let (verb, remarks) = match verb {
                Verb::Keeps => ("keep", remaining_path(state, impact)),
                verb => {
                    let remarks = if impact.is_switched {
                        " (only after SET ROLE)"
                    } else {
                        ""
                    };
                    (
                        if verb == Verb::Gains { "gain" } else { "lose" },
                        remarks.to_owned(),
                    )
                }
            };
            format!(
                "{verb}{ending} {privileges} on {}{remarks}",
                object_words(state, &impact.objects, unfolded)
            )
        }
    };
    (printable(&who).into_owned(), printable(&what).into_owned())
}

fn remaining_path(state: &State, impact: &Impact) -> String {
    let through = impact
        .through
        .iter()
        .map(|&id| state.name(id))
        .collect::<Vec<_>>()
        .join(" -> ");
    let path = match (through.is_empty(), impact.remarks.is_empty()) {
        (false, _) => Some(format!("through {through}")),
        (true, true) => Some("by a direct grant".to_owned()),
        (true, false) => None,
    };
    format!(
        " ({})",
        path.into_iter()
            .chain(impact.remarks.iter().cloned())
            .collect::<Vec<_>>()
            .join("; ")
    )
}

/// The target's violations, a printable line each.
pub(super) fn violation_words(target: &TargetPlan) -> impl ExactSizeIterator<Item = String> {
    target.breaches().iter().map(|breach| {
        let whose = if breach.is_new {
            "this plan would break"
        } else {
            "breaks"
        };
        let line = format!(
            "{}; {whose} the rule at {}",
            breach.sentence(&target.diff),
            target.diff.sources.locate(breach.rule)
        );
        printable(&line).into_owned()
    })
}

impl Text {
    pub(super) fn effects(self, plan: &Plan, out: &mut dyn Write) -> io::Result<()> {
        let (bold, red) = (self.style(BOLD), self.style(RED.bold()));
        let shown = if self.is_verbose { usize::MAX } else { SHOWN };
        for target in plan.targets().iter().filter(|target| !target.is_empty()) {
            let none = if target.impacts().is_empty() {
                " none"
            } else {
                ""
            };
            writeln!(
                out,
                "\n{bold}Effect on logins in {}:{bold:#}{none}",
                printable(target.name())
            )?;
            self.impacts(target, shown, out)?;
        }
        for target in plan
            .targets()
            .iter()
            .filter(|target| !target.breaches().is_empty())
        {
            writeln!(
                out,
                "\n{red}Forbidden access in {}:{red:#}",
                printable(target.name())
            )?;
            violation_words(target)
                .take(shown)
                .try_for_each(|line| writeln!(out, "  {line}"))?;
            rest(target.breaches().len(), shown, "", out)?;
        }
        Ok(())
    }

    fn impacts(self, target: &TargetPlan, shown: usize, out: &mut dyn Write) -> io::Result<()> {
        let runs: Vec<_> = target.impacts().chunk_by(|a, b| a.verb == b.verb).collect();
        let words = |run: &&[Impact]| -> Vec<_> {
            run.iter()
                .take(shown)
                .map(|impact| impact_words(target.after(), impact, self.is_verbose))
                .collect()
        };
        let lines: Vec<_> = runs.iter().map(words).collect();
        let widths = lines.iter().flatten().map(|(who, _)| who.width());
        let width = widths.filter(|&width| width <= WIDEST).max().unwrap_or(0);
        for (run, lines) in runs.iter().zip(lines) {
            let (colour, sort) = match run[0].verb {
                Verb::Loses => (self.style(RED), " lost"),
                Verb::Keeps => (self.style(YELLOW), " kept"),
                Verb::Gains => (self.style(GREEN), " gained"),
            };
            for (who, what) in lines {
                let gap = width.saturating_sub(who.width());
                writeln!(out, "  {who}{:gap$}  {colour}{what}{colour:#}", "")?;
            }
            rest(run.len(), shown, sort, out)?;
        }
        Ok(())
    }
}

fn rest(total: usize, shown: usize, sort: &str, out: &mut dyn Write) -> io::Result<()> {
    match total.saturating_sub(shown) {
        0 => Ok(()),
        more => writeln!(out, "  and {more} more{sort}, which -v shows"),
    }
}
