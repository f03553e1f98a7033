//! The diff of every object: its owner, and its entries, judged once for all objects that are alike.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Diff, entries, ladder};
use crate::model::{AclId, Action, Cause, Change, KindId, ObjectId, Presence, PrincipalId, State};
use crate::problems::{Problem, Problems};
use crate::wanted::{ClausesId, Management, Wanted};

/// No change has more objects than this, so that statements stay small and a long apply can be split between them.
pub(super) const MOST_OBJECTS: usize = 1000;

/// All that the diff of an object's entries depends on.
pub(super) struct Case {
    pub kind: KindId,
    pub acl: AclId,
    pub clauses: ClausesId,
    pub owner: Option<PrincipalId>,
    pub new_owner: Option<PrincipalId>,
    pub is_in_scope: bool,
    /// One such object, for messages.
    pub sample: ObjectId,
}

#[derive(Default)]
pub(super) struct Verdict {
    pub steps: Vec<(PrincipalId, Action, Cause)>,
    pub unjudged: Vec<PrincipalId>,
    pub strays: Vec<PrincipalId>,
}

/// What the objects of one change share: their container and kind, a future object's identity, and the step.
type Group = (
    Option<ObjectId>,
    KindId,
    Option<ObjectId>,
    (PrincipalId, Action, Cause),
);

pub(super) fn diff(state: &State, wanted: &Wanted, problems: &Problems) -> Diff {
    let mut diff = Diff::default();
    let mut strays = BTreeMap::new();
    let mut known = FxHashMap::default();
    let mut groups: IndexMap<Group, Vec<ObjectId>, FxBuildHasher> = IndexMap::default();
    for (id, object) in state.objects() {
        let is_dropped = |owner| matches!(wanted.management(owner), Management::Absent { .. });
        if object.is_future() && object.owner.is_some_and(is_dropped) {
            continue;
        }
        let group = |step| {
            (
                object.parent,
                object.kind,
                object.is_future().then_some(id),
                step,
            )
        };
        let heir = new_owner(state, wanted, id, problems);
        if let Some((owner, cause)) = heir.filter(|_| !state.is_column(id)) {
            groups
                .entry(group((owner, Action::Own { from: object.owner }, cause)))
                .or_default()
                .push(id);
        }
        let (clauses, new_owner, is_in_scope) = (
            wanted.list_of(id),
            heir.map(|(owner, _)| owner),
            wanted.is_in_scope(id),
        );
        let is_follower = object.presence == Presence::Follower;
        let steps = known
            .entry((
                object.kind,
                object.acl,
                clauses,
                object.owner,
                new_owner,
                is_in_scope,
                is_follower,
            ))
            .or_insert_with(|| {
                let case = Case {
                    kind: object.kind,
                    acl: object.acl,
                    clauses,
                    owner: object.owner,
                    new_owner,
                    is_in_scope,
                    sample: id,
                };
                let verdict = match state.kind(id).is_ladder() {
                    true => ladder::diff(state, wanted, &case),
                    false => entries::diff(state, wanted, &case, problems),
                };
                diff.unjudged.undeclared_holders.extend(verdict.unjudged);
                for principal in verdict.strays.into_iter().filter(|_| !is_follower) {
                    strays.entry(principal).or_insert(id);
                }
                verdict.steps.into_boxed_slice()
            });
        for step in steps {
            groups.entry(group(step.clone())).or_default().push(id);
        }
    }
    for ((.., (principal, action, cause)), mut objects) in groups {
        objects.sort_unstable_by_key(|&id| (state.object(id).name(), state.object(id).signature()));
        let change = |objects: &[ObjectId]| Change {
            principal,
            action: action.clone(),
            objects: objects.to_vec(),
            cause,
        };
        diff.changes
            .extend(objects.chunks(MOST_OBJECTS).map(change));
    }
    diff.unjudged.out_of_scope_grants = strays.into_iter().collect();
    diff
}

/// The owner that the object is to get, if that is not the one that it has.
fn new_owner(
    state: &State,
    wanted: &Wanted,
    id: ObjectId,
    problems: &Problems,
) -> Option<(PrincipalId, Cause)> {
    let object = state.object(id);
    let stated = wanted.owners.get(&id).copied();
    let leader = match () {
        _ if object.is_future() => return None,
        // Its extension hands it over with its parent, and may refuse a statement of its own.
        _ if object.presence == Presence::Follower => return None,
        _ if state.is_column(id) => object.parent,
        _ => state.owner_follows.get(&id).copied(),
    };
    if let Some(leader) = leader {
        let heir = new_owner(state, wanted, leader, problems).map(|(owner, _)| owner);
        if let Some((_, span)) = stated.filter(|&(owner, _)| Some(owner) != heir.or(object.owner)) {
            let message = format!(
                "{} always has the owner of {}",
                state.describe_fully(id),
                state.describe(leader)
            );
            problems.warning(Problem::new(span, message).help("set the owner there"));
        }
        return heir.map(|owner| (owner, Cause::Follows));
    }
    let heir = match (
        stated,
        object.owner.map(|owner| (owner, wanted.management(owner))),
    ) {
        (Some((_, span)), Some((owner, Management::OtherTeams))) => {
            let message = format!(
                "{} belongs to {}, which is another team's role",
                state.describe_fully(id),
                state.name(owner)
            );
            problems.error(Problem::new(span, message).help("leave it out with `except`"));
            return None;
        }
        (Some((owner, span)), _) => (owner, Cause::Rule(span)),
        (
            None,
            Some((
                _,
                Management::Absent {
                    span,
                    reassign_to: Some(heir),
                },
            )),
        ) => (heir, Cause::Absent(span)),
        (
            None,
            Some((
                owner,
                Management::Absent {
                    span,
                    reassign_to: None,
                },
            )),
        ) if problems.has_room() || !problems.has_errors() => {
            let problem = Problem::new(
                span,
                format!(
                    "`{}` owns objects, so it cannot simply be dropped",
                    state.name(owner)
                ),
            );
            problems.error(problem.help(format!(
                "add `reassign_to: ROLE` to hand over {} and the rest",
                state.describe_fully(id)
            )));
            return None;
        }
        _ => return None,
    };
    (Some(heir.0) != object.owner).then_some(heir)
}
