//! The answer to `who` or `access`, for people.

use std::io::{self, Write};

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::blind_spots::BlindSpots;
use super::effects::{mixed_object_words, object_words};
use super::{DIM, Detail, PLAIN, Text, YELLOW};
use crate::access::{Basis, Route, RowFilter, TracedRoute, privilege_words};
use crate::diff::TargetDiff;
use crate::model::{KindId, ObjectId, Origin, State};
use crate::review::{Answer, ROLE_PREFIX, Subject, TargetAnswer};
use crate::source::Span;
use crate::words::printable;

/// More routes with a detour than this, by one holding, are folded into one line.
const MOST_DETOURS: usize = 8;

/// Routes that agree in this differ only in their objects, and can share a line.
#[derive(PartialEq, Eq, Hash)]
struct LineKey {
    /// Without its detour.
    route: Route,
    has_detour: bool,
    rows: Option<RowFilter>,
    rule: Option<Span>,
    kind: KindId,
    container: Option<ObjectId>,
}

impl LineKey {
    fn of(state: &State, traced: &TracedRoute) -> Self {
        let mut route = traced.route.clone();
        let has_detour = route.detour.take().is_some();
        // What else the holder has on a column's table makes no other line.
        if let Some(outer) = &mut route.holding.outer {
            outer.privileges = route.holding.privileges;
        }
        let first = state.object(traced.objects[0]);
        Self {
            route,
            has_detour,
            rows: traced.rows.clone(),
            rule: traced.rule,
            kind: first.kind,
            container: first.parent,
        }
    }
}

/// Routes with one [`LineKey`]. Never empty.
type SimilarRoutes<'a> = Vec<&'a TracedRoute>;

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
            for route in &target.role_routes {
                writeln!(out, "  {}", printable(&route.sentence(diff)))?;
            }
            for routes in self.group_routes(target) {
                let is_blocked = routes[0].route.is_blocked();
                let style = self.style(if is_blocked { DIM } else { PLAIN });
                for sentence in self.sentences(diff, &routes) {
                    writeln!(out, "  {style}{}{style:#}", printable(&sentence))?;
                }
            }
            if let Subject::Objects {
                namesake: Some(role),
            } = target.subject
            {
                let name = diff.before.name(role);
                let note = format!("for the role of that name, ask about `{ROLE_PREFIX}{name}`");
                self.notes("note", DIM, &[note], out)?;
            }
            self.notes("warning", YELLOW, &diff.mistakes, out)?;
            self.own_blind_spots(&blind_spots, &diff.name, out)?;
        }
        self.shared_blind_spots(&blind_spots, out)?;
        self.time_of(answer.review, out)
    }

    fn group_routes<'a>(self, target: &'a TargetAnswer<'_>) -> Vec<SimilarRoutes<'a>> {
        let state = &target.diff.before;
        let hides_obvious =
            self.detail == Detail::Folded && matches!(target.subject, Subject::Objects { .. });
        let mut by_key: IndexMap<LineKey, SimilarRoutes<'a>, FxBuildHasher> = IndexMap::default();
        for traced in &target.routes {
            if hides_obvious && is_obvious(state, traced) {
                continue;
            }
            let key = LineKey::of(state, traced);
            by_key.entry(key).or_default().push(traced);
        }
        by_key.into_values().collect()
    }

    fn sentences(self, diff: &TargetDiff, routes: &[&TracedRoute]) -> Vec<String> {
        let state = &diff.before;
        let first = routes[0];
        let has_detour = first.route.detour.is_some();
        let mut sentences = Vec::new();
        if self.detail == Detail::Full || (has_detour && routes.len() <= MOST_DETOURS) {
            for &traced in routes {
                for &id in traced.objects.iter() {
                    let mut single = traced.clone();
                    single.objects = [id].into();
                    sentences.push(single.sentence(diff, state, &state.describe_fully(id)));
                }
            }
            return sentences;
        }

        let mut objects = IndexSet::<ObjectId, FxBuildHasher>::default();
        let mut entries = Vec::new();
        for traced in routes {
            objects.extend(traced.objects.iter());
            entries.extend(traced.route.entry());
        }
        let objects = Vec::from_iter(objects);
        let object_words = object_words(state, &objects, Detail::Folded);
        if !has_detour {
            return vec![first.sentence(diff, state, &object_words)];
        }
        let privileges = privilege_words(state, objects[0], first.route.holding.privileges);
        let entries = mixed_object_words(state, &entries, Detail::Folded);
        let access = format!("{privileges} on {object_words} through {entries}");
        vec![first.with_access(diff, state, &access)]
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
    let is_empty = target.routes.is_empty() && target.role_routes.is_empty();
    let Subject::Accounts(accounts) = &target.subject else {
        if is_empty {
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
    } else if is_empty {
        remarks.push("no access".to_owned());
    }
    remarks
}
