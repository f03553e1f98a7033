//! Findings on views, routines and partitions that give their users more than they seem to.

use std::cmp::Reverse;

use indexmap::IndexMap;

use super::{Found, Topic};
use crate::access::{Basis, Bypass, EffectiveAccess};
use crate::model::{ObjectId, State};
use crate::plan::TargetPlan;
use crate::views::effects::full_name;
use crate::views::report::names::Names;

pub(super) const ROW_SECURITY_BYPASSES: Topic = Topic {
    title: "Ways round row security",
    why: "Whoever may use one of these gets rows that the table's policies would hide. A view or a \
          definer routine reads as its owner, and a partition does not have its parent's policies.",
    advice: "Make the view security_invoker, or give it an owner whom the policies bind, as FORCE \
             ROW LEVEL SECURITY binds the table's own. Grant the parent and not its partitions.",
    is_urgent: false,
    search: row_security_bypasses,
};

pub(super) const OPEN_SEARCH_PATHS: Topic = Topic {
    title: "Definer routines with no fixed search_path",
    why: "They run with their owner's rights, but look names up where their caller says. A caller \
          who can create a table or a function, if only a temporary one, can have it used instead.",
    advice: "Run ALTER ROUTINE ... SET search_path = pg_catalog, pg_temp for each, with any \
             trusted schemas that it needs before pg_temp. Take EXECUTE from everyone.",
    is_urgent: false,
    search: open_search_paths,
};

/// Objects share a line if they agree in this.
#[derive(PartialEq, Eq, Hash)]
struct LineKey {
    sentence: String,
    users: Names,
}

#[derive(Default)]
struct Lines(IndexMap<LineKey, Vec<String>>);

impl Lines {
    fn add(&mut self, name: String, sentence: String, users: Names) {
        let names = self.0.entry(LineKey { sentence, users }).or_default();
        names.push(name);
    }

    /// What everyone can use comes first, and then what the most logins can.
    fn into_found(mut self, state: &State) -> Vec<Found> {
        let everyone = Names::new(state.everyone.map(|id| state.name(id)));
        self.0.sort_by_cached_key(|key, _| {
            let is_for_everyone = !key.users.all.is_empty() && key.users == everyone;
            Reverse((is_for_everyone, key.users.all.len()))
        });
        let mut all_found = Vec::new();
        for (key, names) in self.0 {
            let mut found = Found::about(&key.sentence, Names::new(names));
            found.users = Some(key.users);
            all_found.push(found);
        }
        all_found
    }
}

/// The logins that are granted something on the object or its columns, or else everyone. Its owner
/// and the superusers gain nothing by it.
fn users_of(access: &EffectiveAccess<'_>, id: ObjectId) -> Names {
    let state = access.state;
    let mut names = Vec::new();
    for object in std::iter::once(id).chain(state.columns(id)) {
        for route in access.routes(object, |_| true) {
            let user = route.actor.principal;
            let is_granted = matches!(route.holding.basis, Basis::Grant | Basis::Everywhere);
            if !is_granted || route.is_blocked() {
                continue;
            }
            if Some(user) == state.everyone {
                return Names::new([state.name(user)]);
            }
            if state.principal(user).can_log_in() {
                names.push(state.name(user));
            }
        }
    }
    Names::new(names)
}

fn row_security_bypasses(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut lines = Lines::default();
    for found in access.row_security_bypasses() {
        let mut name = full_name(state, found.entry);
        // The words for a partition name its table already.
        if found.bypass != Bypass::OtherTable(found.table) {
            name += &format!(" -> {}", state.path(found.table));
        }
        lines.add(
            name,
            found.bypass.words(state),
            users_of(access, found.entry),
        );
    }
    lines.into_found(state)
}

fn open_search_paths(plan: &TargetPlan, access: &EffectiveAccess<'_>) -> Vec<Found> {
    let state = plan.before();
    let mut lines = Lines::default();
    for &routine in &state.dependencies.with_callers_search_path {
        let sentence = match state.object(routine).owner {
            Some(owner) if state.principal(owner).is("superuser") => {
                format!("runs as the superuser {}", state.name(owner))
            }
            Some(owner) => format!("runs as {}", state.name(owner)),
            None => "runs as its owner".to_owned(),
        };
        lines.add(
            full_name(state, routine),
            sentence,
            users_of(access, routine),
        );
    }
    lines.into_found(state)
}
