//! What a policy asks that will not work as meant.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::SHOWN;
use crate::diff::Difference;
use crate::graph::{Edge, Reached, RoleGraph};
use crate::model::{KindId, ObjectId, Origin, Presence, PrincipalId, Privileges, State};
use crate::wanted::Wanted;
use crate::words::{count, some_of};

pub(super) fn warnings(&Difference { after, wanted, .. }: &Difference<'_>) -> Vec<String> {
    let roles = InheritedRoles {
        state: after,
        graph: RoleGraph::of(after),
        known: RefCell::default(),
    };
    let mut warnings = unusable_grants(after, wanted, &roles);
    warnings.extend(void_revokes(after, wanted, &roles));
    warnings.extend(other_creators(after, wanted));
    warnings.extend(owned_by_leavers(after, wanted));
    warnings
}

/// Whose privileges each principal has at once, worked out when first asked.
struct InheritedRoles<'a> {
    state: &'a State,
    graph: RoleGraph,
    known: RefCell<FxHashMap<PrincipalId, Rc<Reached>>>,
}

impl InheritedRoles<'_> {
    /// The principal, everyone, and the roles whose privileges those inherit.
    fn of(&self, id: PrincipalId) -> Rc<Reached> {
        let mut known = self.known.borrow_mut();
        let roles = known.entry(id).or_insert_with(|| {
            let is_among_everyone = self.state.principal(id).is_among_everyone();
            let everyone = self.state.everyone.filter(|_| is_among_everyone);
            let starts = std::iter::once(id).chain(everyone);
            Rc::new(self.graph.roles_of(starts, Edge::Inherit))
        });
        roles.clone()
    }

    fn can_enter(&self, who: PrincipalId, container: ObjectId) -> bool {
        let state = self.state;
        let roles = self.of(who);
        let object = state.object(container);
        let needed = state.kind(container).needed_to_enter;
        if state.principal(who).is("superuser")
            || object.owner.is_some_and(|owner| roles.contains(owner))
        {
            return true;
        }
        // Where thousands each have an entry of their own, this spares a search of them all.
        let mut own = state.entries_of(container, who).iter();
        if own.any(|entry| entry.privileges.overlaps(needed)) {
            return true;
        }
        let mut entries = state.entries_with_implied(container).into_iter();
        entries.any(|entry| entry.privileges.overlaps(needed) && roles.contains(entry.grantee))
            || state.heirs_in(container).any(|heir| roles.contains(heir))
    }

    /// Whether `role` is a group whose members each have their own way into the container.
    fn all_members_can_enter(&self, role: PrincipalId, container: ObjectId) -> bool {
        if self.state.principal(role).is("login") {
            return false;
        }
        let mut has_members = false;
        for row in self.graph.direct_members(role) {
            if row.options.inherit {
                if !self.can_enter(row.member, container) {
                    return false;
                }
                has_members = true;
            }
        }
        has_members
    }
}

/// The first of `roles` that has some of `privileges` on the object.
fn holder_among(
    state: &State,
    id: ObjectId,
    privileges: Privileges,
    roles: &Reached,
) -> Option<PrincipalId> {
    for granted_on in std::iter::once(id).chain(state.inherited_by(id)) {
        let sought = state.translate(privileges, id, granted_on);
        for entry in state.entries(granted_on) {
            if entry.privileges.overlaps(sought) && roles.contains(entry.grantee) {
                return Some(entry.grantee);
            }
        }
    }
    None
}

/// A role's need to enter a container.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Passage {
    who: PrincipalId,
    container: ObjectId,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Lack<'a> {
    who: &'a str,
    privilege: &'a str,
}

/// Grants that cannot be used for want of a privilege on a container, such as SELECT on a table
/// with no USAGE on its schema.
fn unusable_grants(state: &State, wanted: &Wanted, roles: &InheritedRoles<'_>) -> Vec<String> {
    let mut lacks: BTreeMap<Lack<'_>, Vec<String>> = BTreeMap::new();
    for Passage { who, container } in needed_passages(state, wanted) {
        if Some(who) == state.everyone
            || roles.can_enter(who, container)
            || roles.all_members_can_enter(who, container)
        {
            continue;
        }
        let kind = state.kind(container);
        let lack = Lack {
            who: state.name(who),
            privilege: kind.names(kind.needed_to_enter).next().unwrap_or_default(),
        };
        lacks
            .entry(lack)
            .or_default()
            .push(state.describe_fully(container));
    }

    let mut warnings = Vec::new();
    for (Lack { who, privilege }, containers) in lacks {
        let containers = some_of(containers, SHOWN);
        warnings.push(format!(
            "{who} lacks {privilege} on {containers}, so it cannot use what it is granted there"
        ));
    }
    warnings
}

fn needed_passages(state: &State, wanted: &Wanted) -> BTreeSet<Passage> {
    let mut seen = FxHashSet::default();
    let mut passages = BTreeSet::new();
    for (id, object) in state.objects() {
        if !seen.insert((object.parent, wanted.list_of(id))) {
            continue;
        }
        for container in state.self_and_containers(id).skip(1) {
            if state.kind(container).needed_to_enter.is_empty() {
                continue;
            }
            for who in wanted.grantees(id, Privileges::NONE) {
                passages.insert(Passage { who, container });
            }
        }
    }
    passages
}

/// Each `revoke` whose role gets at the same data by another grant: that of a role that it is in,
/// or one on a parent table.
fn void_revokes(state: &State, wanted: &Wanted, roles: &InheritedRoles<'_>) -> Option<String> {
    let mut seen = FxHashSet::default();
    let mut staying = BTreeSet::new();
    for (id, object) in state.objects() {
        let mut parents = state.partitions.ancestors(id);
        parents.retain(|&parent| state.partitions.shows_all(parent));
        if object.is_stand_in() || !seen.insert((object.acl, wanted.list_of(id), parents.clone())) {
            continue;
        }
        for clause in wanted.clauses_on(id) {
            if !clause.effect.revokes_wholly() {
                continue;
            }
            for &who in &clause.principals {
                if let Some(way) =
                    other_way(state, id, &parents, who, clause.privileges, &roles.of(who))
                {
                    staying.insert(format!(
                        "{} on {} through {way}",
                        state.name(who),
                        state.describe_fully(id)
                    ));
                }
            }
        }
    }
    if staying.is_empty() {
        return None;
    }
    Some(format!(
        "`revoke` takes only a role's own grant, so access stays, such as {}; `forbid` checks \
         every way",
        some_of(staying, 3),
    ))
}

/// The role or parent table through which `who` still has some of `privileges` on the object.
fn other_way(
    state: &State,
    id: ObjectId,
    parents: &[ObjectId],
    who: PrincipalId,
    privileges: Privileges,
    roles: &Reached,
) -> Option<String> {
    match holder_among(state, id, privileges, roles) {
        Some(holder) if holder == who => None,
        Some(role) => Some(state.name(role).to_owned()),
        None => {
            let parent = parents
                .iter()
                .find(|&&parent| holder_among(state, parent, privileges, roles).is_some())?;
            Some(state.describe_fully(*parent))
        }
    }
}

/// New objects of one kind in one container.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct NewObjects {
    container: Option<ObjectId>,
    kind: KindId,
}

/// Owners in a container who are not among the creators that its `future` rules cover. They are
/// likely to create more, and those objects will lack the grant.
fn other_creators(state: &State, wanted: &Wanted) -> Vec<String> {
    let mut defaults: BTreeMap<NewObjects, Vec<ObjectId>> = BTreeMap::new();
    for (id, future) in state.objects() {
        if future.is_future() && future.owner.is_some() && wanted.grants_on(id) {
            defaults
                .entry(NewObjects {
                    container: future.parent,
                    kind: future.kind,
                })
                .or_default()
                .push(id);
        }
    }

    let mut uncovered: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for (new, futures) in defaults {
        for id in owners_within(state, wanted, &new) {
            let owner = state.principal(id);
            let can_create = owner.origin != Origin::BuiltIn || owner.is("login");
            if can_create
                && !futures
                    .iter()
                    .any(|&future| state.object(future).owner == Some(id))
            {
                let objects = format!(
                    "{} {}",
                    state.kind(futures[0]).plural,
                    state.path(futures[0])
                );
                uncovered.entry(&owner.name).or_default().push(objects);
            }
        }
    }

    let mut warnings = Vec::new();
    for (who, objects) in uncovered {
        warnings.push(format!(
            "{who} owns some of {}, but is not in `created_by`, so `future` misses what it creates",
            some_of(objects, SHOWN),
        ));
    }
    warnings
}

/// Who owns such objects today. The container may be a database, and they may lie in its schemas.
fn owners_within(state: &State, wanted: &Wanted, new: &NewObjects) -> BTreeSet<PrincipalId> {
    let mut owners = BTreeSet::new();
    for child in state.children(new.container) {
        if !wanted.is_in_scope(*child) {
            continue;
        }
        for &id in std::iter::once(child).chain(state.children(Some(*child))) {
            let object = state.object(id);
            if object.kind == new.kind && object.presence == Presence::Ordinary {
                owners.extend(object.owner);
            }
        }
    }
    owners
}

/// What those who are offboarded, or have dropped out of `logins`, still own.
fn owned_by_leavers(state: &State, wanted: &Wanted) -> Vec<String> {
    if wanted.leavers.is_empty() && wanted.dropouts().next().is_none() {
        return Vec::new();
    }
    let mut by_leaver: BTreeMap<PrincipalId, Vec<String>> = BTreeMap::new();
    for (id, object) in state.objects() {
        if let Some(owner) = object.owner
            && wanted.has_left(owner)
            && state.principal(owner).exists
            && !object.is_stand_in()
            && !state.is_column(id)
        {
            by_leaver
                .entry(owner)
                .or_default()
                .push(state.describe_fully(id));
        }
    }

    let mut warnings = Vec::new();
    for (leaver, owned) in by_leaver {
        let number = count(owned.len(), "object");
        let how = if wanted.is_offboarded(leaver) {
            "is offboarded"
        } else {
            "is no longer in `logins`"
        };
        warnings.push(format!(
            "{} {how} and still owns {number}: {}",
            state.name(leaver),
            some_of(owned, SHOWN)
        ));
    }
    warnings
}
