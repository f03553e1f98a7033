//! Roles and their memberships.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::ImportedRoles;
use crate::draft::{Draft, DraftMemberships};
use crate::model::{
    Logins, MemberOptions, Origin, Principal, PrincipalId, PrincipalKind, RoleAndMember, State,
};
use crate::rules::Dialect;

/// Gives the names of the managed roles that could list all their members.
pub(super) fn write(
    state: &State,
    imported: &mut ImportedRoles,
    dialect: &dyn Dialect,
    attributes: impl Fn(&Principal, &mut Draft) -> Map<String, Value>,
    draft: &mut Draft,
) -> BTreeSet<String> {
    let memberships = nameable_memberships(state, imported);
    let unlistable = roles_with_unlistable_members(state, imported);
    // A user's roles are stated only in the roles' lists.
    for &RoleAndMember { role, member } in memberships.keys() {
        if unlistable.contains(&role) && state.principal(member).is_user() {
            imported.make_external(
                state,
                member,
                &format!("its membership in {}", state.name(role)),
                draft,
            );
        }
    }

    let has_users = state.vocabulary.logins == Logins::Users;
    if imported.is_everybody && has_users {
        claim_users(state, imported, draft);
    }

    let mut managed = Vec::from_iter(imported.managed.iter().copied());
    managed.retain(|&id| !state.principal(id).is_user());
    managed.sort_by_key(|&id| state.name(id));
    for id in managed {
        let attributes = attributes(state.principal(id), draft);
        let role = draft.role(state.name(id));
        role.is_managed = true;
        role.attributes = attributes;
        // Only these lists take a role away from those who are not managed.
        let is_role = state.principal(id).kind == PrincipalKind::Role;
        if has_users && is_role && !unlistable.contains(&id) && Some(id) != state.everyone {
            role.members = Some(DraftMemberships::new());
            role.users = Some(DraftMemberships::new());
        }
    }

    // A role's `members` has all the roles that are in it, or is left out. One that showed only
    // some, while the others said so themselves, would mislead whoever reads it.
    let mut with_listed_roles = BTreeSet::new();
    for &pair in memberships.keys() {
        if end_that_states(state, imported, &unlistable, pair) == Some(End::Role)
            && !state.principal(pair.member).is_user()
        {
            with_listed_roles.insert(pair.role);
        }
    }

    for (pair, options) in memberships {
        let options = stated_options(state, pair.member, options);
        let member = state.principal(pair.member);
        let role = state.name(pair.role);
        let mut end = end_that_states(state, imported, &unlistable, pair);
        if end == Some(End::Member) && !member.is_user() {
            if with_listed_roles.contains(&pair.role) {
                end = Some(End::Role);
            } else if let Some(role) = draft.roles.get_mut(role) {
                role.members = None;
            }
        }
        match end {
            Some(End::Member) => {
                let member_of = &mut draft.role(&member.name).member_of;
                member_of.insert(role.to_owned(), options);
            }
            Some(End::Role) => {
                let role = draft.role(role);
                let list = if member.is_user() {
                    &mut role.users
                } else {
                    &mut role.members
                };
                list.get_or_insert_default()
                    .insert(listed_name(dialect, member).to_owned(), options);
            }
            None => {}
        }
    }
    let listable = imported.managed.difference(&unlistable);
    listable.map(|&id| state.name(id).to_owned()).collect()
}

/// The options of each membership, from all of its rows together.
fn nameable_memberships(
    state: &State,
    imported: &ImportedRoles,
) -> BTreeMap<RoleAndMember, MemberOptions> {
    let mut memberships: BTreeMap<RoleAndMember, MemberOptions> = BTreeMap::new();
    for row in &state.memberships {
        if !row.is_system_granted
            && imported.nameable.contains(&row.role)
            && imported.nameable.contains(&row.member)
        {
            let options = memberships.entry(row.ends()).or_default();
            *options = options.union(row.options);
        }
    }
    memberships
}

/// A list of members is the whole list. So it cannot be stated if one of them cannot be named, nor
/// beside a row that the system keeps for a role that is not managed, such as this role's creator.
fn roles_with_unlistable_members(state: &State, imported: &ImportedRoles) -> BTreeSet<PrincipalId> {
    let mut roles = BTreeSet::new();
    for row in &state.memberships {
        let is_unlistable = if row.is_system_granted {
            Some(row.role) != state.everyone
                && !imported.managed.contains(&row.member)
                && Some(row.member) != state.login
                && state.principal(row.member).origin != Origin::BuiltIn
        } else {
            imported.nameable.contains(&row.role) && !imported.nameable.contains(&row.member)
        };
        if is_unlistable {
            roles.insert(row.role);
        }
    }
    roles
}

/// Where a membership is written.
#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    /// In the member's `member_of`.
    Member,
    /// In the role's `members` or `users`.
    Role,
}

fn end_that_states(
    state: &State,
    imported: &ImportedRoles,
    unlistable: &BTreeSet<PrincipalId>,
    pair: RoleAndMember,
) -> Option<End> {
    let member = state.principal(pair.member);
    let is_in_everyone = Some(pair.role) == state.everyone;
    let can_be_listed = (imported.managed.contains(&pair.role)
        || (member.is_user() && imported.is_everybody))
        && !is_in_everyone
        && !unlistable.contains(&pair.role);

    // People write a built-in role among the members of their own, where a `{schema}` role can say
    // it once.
    let is_built_in_in_ordinary =
        state.principal(pair.role).origin == Origin::Ordinary && member.origin != Origin::Ordinary;
    let is_share = member.kind == PrincipalKind::Share;
    let reads_better_listed =
        member.is_user() || (can_be_listed && (is_built_in_in_ordinary || is_share));

    if imported.managed.contains(&pair.member) && !reads_better_listed {
        Some(End::Member)
    } else if can_be_listed {
        Some(End::Role)
    } else if imported.chosen.contains(&pair.member)
        && member.origin == Origin::Ordinary
        && !is_in_everyone
    {
        Some(End::Member)
    } else {
        None
    }
}

/// Under `users`, a name needs no prefix such as `user:`, if it is read back the same without it.
fn listed_name<'a>(dialect: &dyn Dialect, member: &'a Principal) -> &'a str {
    if member.is_user()
        && let Some((_, bare)) = member.name.split_once(':')
        && dialect.account(bare).as_deref() == Ok(&member.name)
    {
        return bare;
    }
    &member.name
}

/// Writes `scope.users`, by which the managed users lose what they are given later.
fn claim_users(state: &State, imported: &ImportedRoles, draft: &mut Draft) {
    let mut patterns = BTreeSet::new();
    let mut is_every_user_managed = true;
    for (id, user) in state.principals() {
        if !user.is_user()
            || !user.exists
            || user.origin != Origin::Ordinary
            || Some(id) == state.login
        {
            continue;
        }
        if !imported.managed.contains(&id) {
            is_every_user_managed = false;
        } else if !user.name.contains(['*', '?']) {
            // A wildcard in a name would claim others too.
            patterns.insert(&*user.name);
        }
    }
    if is_every_user_managed {
        patterns = BTreeSet::from(["*"]);
    }
    if !patterns.is_empty() {
        draft
            .keys
            .insert("scope".to_owned(), json!({ "users": patterns }));
    }
}

/// The options that differ from those of a membership in its short form.
fn stated_options(
    state: &State,
    member: PrincipalId,
    options: MemberOptions,
) -> BTreeMap<&'static str, bool> {
    let settable = state.vocabulary.settable_options();
    let mut stated = BTreeMap::new();
    if options.admin {
        stated.insert(state.vocabulary.admin_key, true);
    }
    if settable.inherit && options.inherit != state.principal(member).inherits() {
        stated.insert("inherit", options.inherit);
    }
    if settable.set && !options.set {
        stated.insert("set", false);
    }
    stated
}
