//! The answer to `who` or `access`, for people.

use std::io::{self, Write};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::effects::object_words;
use super::{DIM, Text, YELLOW};
use crate::access::{Basis, Line};
use crate::model::{ObjectId, Origin, State};
use crate::review::{Answer, Part};
use crate::words::printable;

impl Text {
    /// Writes a line for each path, under its target.
    pub fn answer(self, answer: &Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
        for part in &answer.parts {
            self.heading(part.plan, out)?;
            writeln!(out, "{}", printable(&standing(part)))?;
            self.paths(part, out)?;
            self.notes("warning", YELLOW, &part.plan.mistakes, out)?;
            self.notes("blind spot", YELLOW, &part.plan.before.blind_spots, out)?;
        }
        Ok(())
    }

    fn paths(self, part: &Part<'_>, out: &mut dyn Write) -> io::Result<()> {
        let state = &part.plan.before;
        let mut merged: IndexMap<_, (&Line, Vec<ObjectId>), FxBuildHasher> = IndexMap::default();
        for line in part
            .lines
            .iter()
            .filter(|line| part.accounts.is_some() || self.is_verbose || !is_noise(state, line))
        {
            let (first, mut route) = (state.object(line.objects[0]), line.route);
            // What else the holder has on a column's table makes no other line.
            route.source.outer = route
                .source
                .outer
                .map(|(outer, _)| (outer, route.source.privileges));
            let key = (route, line.rule, first.kind, first.parent);
            merged
                .entry(key)
                .or_insert((line, Vec::new()))
                .1
                .extend(line.objects.iter());
        }
        for (line, objects) in merged.into_values() {
            let style = self.style(if line.route.blocked_at.is_some() {
                DIM
            } else {
                anstyle::Style::new()
            });
            let size = if self.is_verbose { 1 } else { objects.len() };
            for objects in objects.chunks(size) {
                let sentence =
                    line.sentence(part.plan, state, &object_words(state, objects, false));
                writeln!(out, "  {style}{}{style:#}", printable(&sentence))?;
            }
        }
        Ok(())
    }
}

/// That the system's own roles have what they always have, or what everyone has, says nothing. Their members are shown.
fn is_noise(state: &State, line: &Line) -> bool {
    let principal = state.principal(line.route.actor.principal);
    principal.origin == Origin::BuiltIn
        && !principal.can_log_in()
        && Some(line.route.actor.principal) != state.everyone
        && (line.route.source.basis == Basis::Everywhere
            || line
                .chain
                .get(1)
                .copied()
                .is_some_and(|role| Some(role) == state.everyone))
}

/// What follows a target's heading.
fn standing(part: &Part<'_>) -> String {
    let state = &part.plan.before;
    let locked = part
        .accounts
        .iter()
        .flatten()
        .map(|&id| state.principal(id))
        .filter(|account| !account.can_log_in());
    let locked = locked.filter(|account| account.attributes.contains_key("login"));
    let mut notes: Vec<_> = locked
        .map(|account| format!("{} cannot log in", account.name))
        .collect();
    match (part.accounts.as_deref(), part.lines.is_empty()) {
        (Some([]), _) => notes.push("no account".to_owned()),
        (Some(_), true) => notes.push("no access".to_owned()),
        (None, true) => notes.push("nobody has access".to_owned()),
        _ => {}
    }
    if notes.is_empty() {
        String::new()
    } else {
        format!(": {}", notes.join("; "))
    }
}
