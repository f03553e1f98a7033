//! What somebody has on one object, and by which paths.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::access::{Basis, Detour, Route, TracedRoute, privilege_summary, privilege_words};
use crate::diff::TargetDiff;
use crate::model::{ObjectId, Place, Privileges, State};
use crate::words::printable;

/// What sort of path leads to an object, the most direct first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(super) enum Way {
    Held,
    Switched,
    Partition,
    View,
    Routine,
    SelfGrant,
    Blocked,
}

impl Way {
    pub const ALL: [Self; 7] = [
        Self::Held,
        Self::Switched,
        Self::Partition,
        Self::View,
        Self::Routine,
        Self::SelfGrant,
        Self::Blocked,
    ];

    /// A path of several sorts counts as the least direct of them.
    pub fn of(state: &State, route: &Route) -> Self {
        if route.is_blocked() || is_locked_out(state, route) {
            Self::Blocked
        } else if route.is_self_granted() {
            Self::SelfGrant
        } else if let Some(detour) = &route.detour {
            Self::of_detour(state, detour)
        } else if route.actor.has_switched() {
            Self::Switched
        } else {
            Self::Held
        }
    }

    fn of_detour(state: &State, detour: &Detour) -> Self {
        let is_routine = |&id: &ObjectId| state.kind(id).has_signature;
        if detour.through.iter().any(is_routine) {
            Self::Routine
        } else if detour.through == [detour.table] {
            Self::Partition
        } else {
            Self::View
        }
    }

    /// Its class in the style sheet.
    pub fn class(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Switched => "switched",
            Self::Partition => "partition",
            Self::View => "view",
            Self::Routine => "routine",
            Self::SelfGrant => "self-grant",
            Self::Blocked => "blocked",
        }
    }

    pub fn words(self) -> &'static str {
        match self {
            Self::Held => "held",
            Self::Switched => "after SET ROLE",
            Self::Partition => "through a partition or parent",
            Self::View => "through a view or rule",
            Self::Routine => "through a routine",
            Self::SelfGrant => "by granting it to oneself",
            Self::Blocked => "held but blocked",
        }
    }
}

fn is_locked_out(state: &State, route: &Route) -> bool {
    let id = route.actor.principal;
    !state.principal(id).can_log_in() && Some(id) != state.everyone
}

/// Whether the route is one that leads to every object, as a superuser's does.
pub(super) fn is_blanket(state: &State, route: &Route) -> bool {
    if state.principal(route.actor.acting_as).is("superuser") {
        return true;
    }
    match (route.holding.basis, route.holding.outer) {
        (Basis::Superuser | Basis::Everywhere, _) | (Basis::Power(_), None) => true,
        (_, Some(outer)) => state.kind(outer.object).place == Place::System,
        (_, None) => false,
    }
}

#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Cell {
    pub marks: usize,
    pub paths: Vec<usize>,
    /// Whether all of its paths lead to every object, and so say nothing about this one.
    pub is_blanket: bool,
}

/// What one way adds to those that are more direct.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Mark {
    way: &'static str,
    /// "select +2"
    label: String,
    /// "select, insert, update"
    privileges: String,
}

/// The marks of someone who has these privileges on the object in each way.
pub(super) fn marks(state: &State, id: ObjectId, by_way: &BTreeMap<Way, Privileges>) -> Vec<Mark> {
    let mut marks = Vec::new();
    let mut marked = Privileges::NONE;
    for (way, &privileges) in by_way {
        let added = privileges - marked;
        marked |= added;
        let label = match privilege_summary(state, id, added).as_slice() {
            [] => continue,
            [only] => (*only).to_owned(),
            [first, others @ ..] => format!("{first} +{}", others.len()),
        };
        marks.push(Mark {
            way: way.class(),
            label,
            privileges: privilege_words(state, id, added),
        });
    }
    marks
}

/// A route without its two ends, so that many people and objects can share it.
#[derive(PartialEq, Eq, Hash, Serialize)]
pub(super) struct Path {
    way: &'static str,
    privileges: String,
    roles: Vec<String>,
    through: Vec<Stop>,
    /// The object's columns that the last of those uses, unless it uses all.
    columns: Vec<String>,
    remarks: Vec<String>,
}

/// A view, routine or partition on a path.
#[derive(PartialEq, Eq, Hash, Serialize)]
struct Stop {
    /// "view", or for the first "select on view".
    kind: String,
    name: String,
}

impl Path {
    pub fn new(diff: &TargetDiff, traced: &TracedRoute) -> Self {
        let state = &diff.before;
        let route = &traced.route;
        let mut roles = Vec::new();
        for &role in traced.chain.iter().skip(1) {
            roles.push(printable(state.name(role)).into_owned());
        }
        let mut through = Vec::new();
        let mut columns = Vec::new();
        if let Some(detour) = &route.detour {
            through = stops(state, detour);
            for column in detour.columns.iter().flatten() {
                columns.push(printable(&state.vocabulary.spell(column)).into_owned());
            }
        }
        let mut remarks = Vec::new();
        for remark in traced.remarks(diff, state) {
            remarks.push(printable(&remark).into_owned());
        }
        if is_locked_out(state, route) {
            remarks.push("cannot log in".to_owned());
        }
        Self {
            way: Way::of(state, route).class(),
            privileges: privilege_words(state, traced.objects[0], route.holding.privileges),
            roles,
            through,
            columns,
            remarks,
        }
    }
}

fn stops(state: &State, detour: &Detour) -> Vec<Stop> {
    let start = detour.held_on;
    let held = privilege_words(state, start, detour.held);
    let mut stops = vec![Stop {
        kind: format!("{held} on {}", state.kind(start).name),
        name: printable(&state.path(start)).into_owned(),
    }];
    for &id in &detour.through[1..] {
        stops.push(Stop {
            kind: state.kind(id).name.to_owned(),
            name: printable(&state.path(id)).into_owned(),
        });
    }
    stops
}
