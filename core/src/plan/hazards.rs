//! The hazards that every system has.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::SHOWN;
use super::mass_revoke::mass_revoke;
use crate::backend::{Difference, Hazard};
use crate::model::{Action, Cause};
use crate::source::{Sources, Span};
use crate::words::some_of;

pub(super) fn hazards(difference: &Difference<'_>) -> Vec<Hazard> {
    let state = difference.before;
    let (mut cascaded, mut moved, mut hazards) = (Vec::new(), Vec::new(), Vec::new());
    for change in difference.changes {
        let who = state.name(change.principal);
        let objects = || {
            change
                .objects
                .first()
                .map(|&first| state.describe_many(first, change.objects.len()))
                .unwrap_or_default()
        };
        match (&change.action, change.cause) {
            (Action::Leave { role, .. }, Cause::Cascade) => {
                cascaded.push(format!("{who} its membership in {}", state.name(*role)))
            }
            (Action::Revoke { privileges, .. }, Cause::Cascade) => {
                let names: Vec<_> = state.kind(change.objects[0]).names(*privileges).collect();
                cascaded.push(format!("{who} {} on {}", names.join(", "), objects()));
            }
            (Action::Own { from }, Cause::Rule(_)) => {
                moved.push(format!(
                    "{} from {} to {who}",
                    objects(),
                    from.map_or("nobody", |from| state.name(from))
                ));
            }
            (Action::Drop { reassign_to }, _) => {
                let members = state
                    .memberships
                    .iter()
                    .filter(|row| row.role == change.principal && !row.is_system_granted);
                let members: BTreeSet<_> = members.map(|row| state.name(row.member)).collect();
                let mut message = format!("{who} is dropped");
                message.extend(
                    reassign_to
                        .map(|heir| format!(", and what it owns goes to {}", state.name(heir))),
                );
                let mut about = Vec::new();
                if !members.is_empty() {
                    message += &format!("; its members lose it: {}", some_of(&members, SHOWN));
                    about.extend(members.into_iter().chain([who]).map(str::to_owned));
                }
                hazards.push(Hazard::new("drop-role", message).with_names(about));
            }
            _ => {}
        }
    }
    if !cascaded.is_empty() {
        let message = format!(
            "what was passed on goes with the option, which costs {}",
            some_of(cascaded, SHOWN)
        );
        hazards.push(Hazard::new("cascade", message));
    }
    if !moved.is_empty() {
        let message = format!(
            "the old owner loses what no rule gives it: {}",
            some_of(moved, SHOWN)
        );
        hazards.push(Hazard::new("ownership", message));
    }
    hazards.extend(mass_revoke(difference));
    hazards
}

/// What a rule with `future` and an `except` of single objects calls for.
#[derive(Default)]
pub(super) struct FutureExceptions {
    /// Where the plan sets the default.
    pub hazards: Vec<Hazard>,
    /// Where it is set already. A hazard would then only hold up the apply that takes a grant back.
    pub warnings: Vec<String>,
}

pub(super) fn future_exceptions(
    difference: &Difference<'_>,
    sources: &Sources,
) -> FutureExceptions {
    let mut found = FutureExceptions::default();
    if difference.wanted.future_exceptions.is_empty() {
        return found;
    }
    let mut granted = FxHashSet::default();
    for change in difference
        .changes
        .iter()
        .filter(|change| matches!(change.action, Action::Grant { .. }))
    {
        granted.extend(change.objects.first().map(|&id| (id, change.principal)));
    }
    let mut names: BTreeMap<Span, BTreeSet<&str>> = BTreeMap::new();
    let mut setting = BTreeSet::new();
    for exception in &difference.wanted.future_exceptions {
        names
            .entry(exception.rule)
            .or_default()
            .extend(exception.names.iter().map(String::as_str));
        if exception.futures.iter().any(|&id| {
            exception
                .principals
                .iter()
                .any(|&who| granted.contains(&(id, who)))
        }) {
            setting.insert(exception.rule);
        }
    }
    for (rule, names) in names {
        let message = format!(
            "a default cannot leave out {}: whatever is created gets the grant ({}); the next apply takes that back, \
             but not out of scope",
            some_of(&names, SHOWN),
            sources.locate(rule)
        );
        if setting.contains(&rule) {
            found.hazards.push(
                Hazard::new("future-except", message)
                    .with_names(names.into_iter().map(str::to_owned)),
            );
        } else {
            found.warnings.push(message);
        }
    }
    found
}
