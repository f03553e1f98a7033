//! The diff of every object: its owner, and its entries.
//!
//! Ten thousand tables mostly have a handful of distinct lists of entries, and the same rules reach
//! them. So each distinct [`CaseKey`] is judged once, and its steps are reused for the rest.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Diff, entries, ladder};
use crate::model::{AclId, Action, Cause, Change, KindId, ObjectId, Presence, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::source::Spanned;
use crate::wanted::{ClausesId, Management, Wanted};

/// No change has more objects than this, so that statements stay small and a long apply can be
/// split between them.
pub(super) const MOST_OBJECTS: usize = 1000;

/// All that the diff of an object's entries depends on.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CaseKey {
    pub kind: KindId,
    pub acl: AclId,
    pub clauses: ClausesId,
    pub owner: Option<PrincipalId>,
    pub new_owner: Option<PrincipalId>,
    pub is_in_scope: bool,
    is_follower: bool,
}

/// The objects that have one key.
pub(super) struct Case {
    pub key: CaseKey,
    /// One of them, for messages.
    pub sample: ObjectId,
}

/// What the diff of one case finds.
#[derive(Default)]
pub(super) struct Verdict {
    pub steps: Vec<Step>,
    /// Principals that hold something in scope, and that the policy has no authority over.
    pub undeclared_holders: Vec<PrincipalId>,
    /// Managed roles that hold something out of scope.
    pub holders_out_of_scope: Vec<PrincipalId>,
}

/// A change without its objects.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Step {
    pub principal: PrincipalId,
    pub action: Action,
    pub cause: Cause,
}

/// What the objects of one change share.
#[derive(PartialEq, Eq, Hash)]
struct GroupKey {
    container: Option<ObjectId>,
    kind: KindId,
    /// Each stand-in is a change of its own.
    stand_in: Option<ObjectId>,
    step: Step,
}

#[derive(Default)]
struct Groups(IndexMap<GroupKey, Vec<ObjectId>, FxBuildHasher>);

impl Groups {
    fn add(&mut self, state: &State, id: ObjectId, step: Step) {
        let object = state.object(id);
        let key = GroupKey {
            container: object.parent,
            kind: object.kind,
            stand_in: object.is_stand_in().then_some(id),
            step,
        };
        self.0.entry(key).or_default().push(id);
    }

    fn into_changes(self, state: &State) -> Vec<Change> {
        let mut changes = Vec::new();
        for (GroupKey { step, .. }, mut objects) in self.0 {
            objects.sort_unstable_by_key(|&id| state.sort_name(id));
            for objects in objects.chunks(MOST_OBJECTS) {
                changes.push(Change {
                    principal: step.principal,
                    action: step.action.clone(),
                    objects: objects.to_vec(),
                    cause: step.cause,
                });
            }
        }
        changes
    }
}

pub(super) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Diff {
    let mut diff = Diff::default();
    let mut judged: FxHashMap<CaseKey, Box<[Step]>> = FxHashMap::default();
    let mut groups = Groups::default();
    for (id, object) in state.objects() {
        // A creator's defaults go with it.
        if object.creator().is_some_and(|id| wanted.is_dropped(id)) {
            continue;
        }
        if object.is_future_owner() {
            if let Some(step) = future_owner(state, wanted, id, problems) {
                groups.add(state, id, step);
            }
            continue;
        }

        let transfer = transfer(state, wanted, id, problems);
        if let Some(Transfer { to, cause }) = transfer
            && !state.is_column(id)
        {
            groups.add(
                state,
                id,
                Step {
                    principal: to,
                    action: Action::Own { from: object.owner },
                    cause,
                },
            );
        }

        let key = CaseKey {
            kind: object.kind,
            acl: object.acl,
            clauses: wanted.list_of(id),
            owner: object.owner,
            new_owner: transfer.map(|transfer| transfer.to),
            is_in_scope: wanted.is_in_scope(id),
            is_follower: object.presence == Presence::Follower,
        };
        let steps = judged.entry(key).or_insert_with(|| {
            let case = Case { key, sample: id };
            let verdict = if state.kind(id).is_ladder() {
                ladder::diff(state, wanted, &case)
            } else {
                entries::diff(state, wanted, &case, problems)
            };
            diff.unjudged
                .undeclared_holders
                .extend(verdict.undeclared_holders);
            // An extension's partition only has what its parent has.
            if !key.is_follower {
                note_first(
                    &mut diff.unjudged.out_of_scope_grants,
                    verdict.holders_out_of_scope,
                    id,
                );
            }
            verdict.steps.into()
        });
        for step in steps {
            groups.add(state, id, step.clone());
        }
    }
    diff.changes = groups.into_changes(state);
    diff
}

fn note_first(
    samples: &mut BTreeMap<PrincipalId, ObjectId>,
    holders: Vec<PrincipalId>,
    object: ObjectId,
) {
    for holder in holders {
        samples.entry(holder).or_insert(object);
    }
}

/// Future objects need not have an owner. So unlike the ownership of what exists, theirs ends when
/// no rule gives it to a managed role, and goes to no heir.
fn future_owner(state: &State, wanted: &Wanted, id: ObjectId, problems: &Problems) -> Option<Step> {
    let owner = state.object(id).owner;
    if wanted.owners.contains_key(&id) {
        let Transfer { to, cause } = own_transfer(state, wanted, id, problems)?;
        return (Some(to) != owner).then_some(Step {
            principal: to,
            action: Action::Own { from: owner },
            cause,
        });
    }
    let owner = owner?;
    let cause = match wanted.management(owner) {
        Management::Absent { span, .. } => Cause::Absent(span),
        Management::Managed(_) if wanted.is_in_scope(id) => Cause::NotInPolicy,
        _ => return None,
    };
    Some(Step {
        principal: owner,
        action: Action::Disown,
        cause,
    })
}

/// A change of owner.
#[derive(Clone, Copy)]
struct Transfer {
    to: PrincipalId,
    cause: Cause,
}

/// The owner that the object is to get, if that is not the one that it has.
fn transfer(state: &State, wanted: &Wanted, id: ObjectId, problems: &Problems) -> Option<Transfer> {
    let object = state.object(id);
    // An extension hands its partitions over with their parent, and may refuse a statement for one.
    if object.is_stand_in() || object.presence == Presence::Follower {
        return None;
    }
    let leader = if state.is_column(id) {
        object.parent
    } else {
        state.owner_follows.get(&id).copied()
    };
    let Some(leader) = leader else {
        let transfer = own_transfer(state, wanted, id, problems)?;
        return (Some(transfer.to) != object.owner).then_some(transfer);
    };

    let new_owner = transfer(state, wanted, leader, problems).map(|transfer| transfer.to);
    if let Some(&Spanned {
        value: stated,
        span,
    }) = wanted.owners.get(&id)
        && Some(stated) != new_owner.or(object.owner)
    {
        let message = format!(
            "{} always has the owner of {}",
            state.describe_fully(id),
            state.describe(leader)
        );
        problems.warning(Problem::new(span, message).help("set the owner there"));
    }
    Some(Transfer {
        to: new_owner?,
        cause: Cause::Follows,
    })
}

/// The owner that a rule gives the object, or else the heir of an owner that is dropped.
fn own_transfer(
    state: &State,
    wanted: &Wanted,
    id: ObjectId,
    problems: &Problems,
) -> Option<Transfer> {
    let owner = state.object(id).owner;
    if let Some(&Spanned {
        value: stated,
        span,
    }) = wanted.owners.get(&id)
    {
        if let Some(owner) = owner
            && wanted.management(owner) == Management::OtherTeams
        {
            let message = format!(
                "{} belongs to {}, which is another team's role",
                state.describe_fully(id),
                state.name(owner)
            );
            problems.error(Problem::new(span, message).help("leave it out with `except`"));
            return None;
        }
        return Some(Transfer {
            to: stated,
            cause: Cause::Rule(span),
        });
    }

    let owner = owner?;
    let Management::Absent { span, reassign_to } = wanted.management(owner) else {
        return None;
    };
    if let Some(heir) = reassign_to {
        return Some(Transfer {
            to: heir,
            cause: Cause::Absent(span),
        });
    }
    // A role may own a million objects, and the mistake need not be worded for each.
    if problems.has_room() || !problems.has_errors() {
        let message = format!(
            "`{}` owns objects, so it cannot simply be dropped",
            state.name(owner)
        );
        let help = format!(
            "add `reassign_to: ROLE` to hand over {} and the rest",
            state.describe_fully(id)
        );
        problems.error(Problem::new(span, message).help(help));
    }
    None
}
