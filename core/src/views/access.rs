//! The answer to `who` or `access`, for people.

use std::io::{self, Write};

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::blind_spots::BlindSpots;
use super::effects::object_words;
use super::{DIM, Detail, PLAIN, Text, YELLOW};
use crate::access::{Basis, Route, TracedRoute};
use crate::model::{KindId, ObjectId, Origin, State};
use crate::review::{Answer, Subject, TargetAnswer};
use crate::source::Span;
use crate::words::printable;

/// Routes that agree in this differ only in their objects, and share a line.
#[derive(PartialEq, Eq, Hash)]
struct LineKey {
    route: Route,
    rule: Option<Span>,
    kind: KindId,
    container: Option<ObjectId>,
}

impl LineKey {
    fn of(state: &State, traced: &TracedRoute) -> Self {
        let mut route = traced.route;
        // What else the holder has on a column's table makes no other line.
        if let Some(outer) = &mut route.holding.outer {
            outer.privileges = route.holding.privileges;
        }
        let first = state.object(traced.objects[0]);
        Self {
            route,
            rule: traced.rule,
            kind: first.kind,
            container: first.parent,
        }
    }
}

/// The first of some routes with one [`LineKey`], and the objects of them all.
struct MergedRoutes<'a> {
    first: &'a TracedRoute,
    objects: Vec<ObjectId>,
}

impl Text {
    /// Writes a line for each path, under its target.
    pub fn answer(self, answer: &Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut blind_spots = BlindSpots::default();
        for target in &answer.targets {
            blind_spots.add(&target.diff.name, &target.diff.before.blind_spots);
        }
        for target in &answer.targets {
            let diff = target.diff;
            self.heading(diff, out)?;
            let remarks = heading_remarks(target);
            if !remarks.is_empty() {
                write!(out, ": {}", printable(&remarks.join("; ")))?;
            }
            writeln!(out)?;
            for merged in self.merge_routes(target) {
                self.merged_routes(target, &merged, out)?;
            }
            self.notes("warning", YELLOW, &diff.mistakes, out)?;
            self.own_blind_spots(&blind_spots, &diff.name, out)?;
        }
        self.shared_blind_spots(&blind_spots, out)
    }

    fn merge_routes<'a>(self, target: &'a TargetAnswer<'_>) -> Vec<MergedRoutes<'a>> {
        let state = &target.diff.before;
        let hides_obvious =
            self.detail == Detail::Folded && matches!(target.subject, Subject::Objects);
        let mut by_key: IndexMap<LineKey, MergedRoutes<'a>, FxBuildHasher> = IndexMap::default();
        for traced in &target.routes {
            if hides_obvious && is_obvious(state, traced) {
                continue;
            }
            let key = LineKey::of(state, traced);
            let merged = by_key.entry(key).or_insert(MergedRoutes {
                first: traced,
                objects: Vec::new(),
            });
            merged.objects.extend_from_slice(&traced.objects);
        }
        by_key.into_values().collect()
    }

    fn merged_routes(
        self,
        target: &TargetAnswer<'_>,
        merged: &MergedRoutes<'_>,
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let state = &target.diff.before;
        let is_blocked = merged.first.route.is_blocked();
        let style = self.style(if is_blocked { DIM } else { PLAIN });
        let objects_per_line = match self.detail {
            Detail::Folded => merged.objects.len(),
            Detail::Full => 1,
        };
        for objects in merged.objects.chunks(objects_per_line) {
            let objects = object_words(state, objects, Detail::Folded);
            let sentence = merged.first.sentence(target.diff, state, &objects);
            writeln!(out, "  {style}{}{style:#}", printable(&sentence))?;
        }
        Ok(())
    }
}

/// Whether the route only says that one of the system's own roles has what it always has, or what
/// everyone has. The routes of its members are still shown.
fn is_obvious(state: &State, traced: &TracedRoute) -> bool {
    let id = traced.route.actor.principal;
    let principal = state.principal(id);
    if principal.origin != Origin::BuiltIn || principal.can_log_in() || Some(id) == state.everyone {
        return false;
    }
    let is_through_everyone = match traced.chain.get(1) {
        Some(&role) => Some(role) == state.everyone,
        None => false,
    };
    is_through_everyone || traced.route.holding.basis == Basis::Everywhere
}

/// What follows a target's heading: that an account is locked, or why no line follows.
fn heading_remarks(target: &TargetAnswer<'_>) -> Vec<String> {
    let mut remarks = Vec::new();
    let Subject::Accounts(accounts) = &target.subject else {
        if target.routes.is_empty() {
            remarks.push("nobody has access".to_owned());
        }
        return remarks;
    };
    for &id in accounts {
        let account = target.diff.before.principal(id);
        if !account.can_log_in() && account.attributes.contains_key("login") {
            remarks.push(format!("{} cannot log in", account.name));
        }
    }
    if accounts.is_empty() {
        remarks.push("no account".to_owned());
    } else if target.routes.is_empty() {
        remarks.push("no access".to_owned());
    }
    remarks
}
