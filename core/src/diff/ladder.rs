//! The diff of one list of entries whose privileges are a ladder.
//!
//! A principal is at one level, so moving from `read` to `admin` is one change. It is never a
//! revoke and a grant, between which the principal would have nothing.

use std::collections::BTreeMap;

use super::objects::{Case, Step, Verdict};
use crate::model::{Action, Cause, PrincipalId, Privileges, State};
use crate::wanted::{Clause, Effect, Management, Wanted};

/// One principal's levels on the object.
#[derive(Default)]
struct Levels {
    stored: Privileges,
    /// What the system gives it, whatever is stored.
    system_granted: Privileges,
    stated: Option<Destination>,
    /// The most that it may keep, if its level has expired.
    after_expiry: Option<Destination>,
}

/// Where a principal is to be. A `level` of `None` is off the ladder.
#[derive(Clone, Copy)]
struct Destination {
    level: Option<usize>,
    cause: Cause,
}

/// Everyone who has no stated level and is not spared is brought down to the floor.
struct Exclusive<'a> {
    floor: Option<usize>,
    /// Its principals are the spared.
    clause: &'a Clause,
}

pub(super) fn diff(state: &State, wanted: &Wanted, case: &Case) -> Verdict {
    let mut principals: BTreeMap<PrincipalId, Levels> = BTreeMap::new();
    for entry in state.acl(case.key.acl) {
        let levels = principals.entry(entry.grantee).or_default();
        if entry.is_system_granted {
            levels.system_granted |= entry.privileges;
        } else {
            levels.stored |= entry.privileges;
        }
    }

    let mut exclusive = None;
    let mut is_in_policy = false;
    for clause in wanted.clauses(case.key.clauses) {
        match clause.effect {
            Effect::Level(level) => {
                for &id in &clause.principals {
                    let destination = Destination {
                        level,
                        cause: Cause::Rule(clause.span),
                    };
                    principals
                        .entry(id)
                        .or_default()
                        .stated
                        .get_or_insert(destination);
                }
            }
            Effect::LevelExpired { fallback } => {
                for &id in &clause.principals {
                    principals.entry(id).or_default().after_expiry = Some(Destination {
                        level: fallback,
                        cause: Cause::Expired(clause.span),
                    });
                }
            }
            Effect::Exclusive { floor } => exclusive = Some(Exclusive { floor, clause }),
            _ => continue,
        }
        is_in_policy = true;
    }

    let mut verdict = Verdict::default();
    for (id, levels) in principals {
        let Some(Destination { level, cause }) =
            destination(wanted, id, &levels, exclusive.as_ref())
        else {
            if is_in_policy {
                verdict.undeclared_holders.push(id);
            }
            continue;
        };
        let is_given = levels.stored.is_empty() && level <= levels.system_granted.highest();
        if levels.stored.highest() != level && !is_given {
            let action = Action::SetLevel {
                from: levels.stored,
                to: level,
            };
            verdict.steps.push(Step {
                principal: id,
                action,
                cause,
            });
        }
    }
    verdict
}

/// `None` if the policy leaves the principal where it is.
fn destination(
    wanted: &Wanted,
    id: PrincipalId,
    levels: &Levels,
    exclusive: Option<&Exclusive<'_>>,
) -> Option<Destination> {
    if let Management::Offboarded(span) = wanted.management(id) {
        return Some(Destination {
            level: None,
            cause: Cause::Offboarded(span),
        });
    }
    if let Some(after_expiry) = levels.after_expiry
        && after_expiry.level < levels.stored.highest()
    {
        return Some(after_expiry);
    }
    if levels.stated.is_some() {
        return levels.stated;
    }
    let exclusive = exclusive?;
    if exclusive.clause.is_about(id) {
        return None;
    }
    Some(Destination {
        level: levels.stored.highest().min(exclusive.floor),
        cause: Cause::NotInPolicy,
    })
}
