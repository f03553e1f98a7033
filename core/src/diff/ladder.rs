//! The diff of one list of entries whose privileges are a ladder.

use std::collections::BTreeMap;

use super::objects::{Case, Verdict};
use crate::model::{Action, Cause, PrincipalId, Privileges, State};
use crate::wanted::{Effect, Management, Wanted};

pub(super) fn diff(state: &State, wanted: &Wanted, case: &Case) -> Verdict {
    // What is stored for each principal, and the level that the system gives it whatever is stored.
    let mut held: BTreeMap<PrincipalId, (Privileges, Privileges)> = BTreeMap::new();
    for entry in state.acl(case.acl) {
        let (stored, fixed) = held.entry(entry.grantee).or_default();
        *if entry.is_system_granted {
            fixed
        } else {
            stored
        } |= entry.privileges;
    }
    let mut levels = BTreeMap::new();
    let mut exclusive = None;
    for clause in wanted.clauses(case.clauses) {
        match clause.effect {
            Effect::Level(level) => {
                for &id in &clause.principals {
                    held.entry(id).or_default();
                    levels
                        .entry(id)
                        .or_insert((level, Cause::Rule(clause.span)));
                }
            }
            Effect::Exclusive { floor } => exclusive = Some((floor, &clause.principals)),
            _ => {}
        }
    }
    let mut verdict = Verdict::default();
    for (id, (from, fixed)) in held {
        let (to, cause) = match (wanted.management(id), levels.get(&id), exclusive) {
            (Management::Offboarded(span), ..) => (None, Cause::Offboarded(span)),
            (_, Some(&named), _) => named,
            (_, None, Some((floor, spared))) if !spared.contains(&id) => {
                (from.highest().min(floor), Cause::NotInPolicy)
            }
            _ => {
                verdict
                    .unjudged
                    .extend((exclusive.is_some() || !levels.is_empty()).then_some(id));
                continue;
            }
        };
        let is_given = from.is_empty() && to <= fixed.highest();
        if from.highest() != to && !is_given {
            verdict
                .steps
                .push((id, Action::SetLevel { from, to }, cause));
        }
    }
    verdict
}
