//! Roles and their memberships.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::Cast;
use crate::draft::{Draft, Links};
use crate::model::Logins;
use crate::model::{MemberOptions, Origin, Principal, PrincipalId, State};
use crate::rules::Dialect;

pub(super) fn write(
    state: &State,
    cast: &mut Cast,
    dialect: &dyn Dialect,
    attributes: impl Fn(&Principal, &mut Draft) -> Map<String, Value>,
    draft: &mut Draft,
) {
    let mut pairs: BTreeMap<(PrincipalId, PrincipalId), MemberOptions> = BTreeMap::new();
    // A list of members is the whole list, so it cannot be stated without one of them.
    let mut unlistable = BTreeSet::new();
    for row in state
        .memberships
        .iter()
        .filter(|row| !row.is_system_granted && cast.named.contains(&row.role))
    {
        if cast.named.contains(&row.member) {
            let options = pairs.entry((row.role, row.member)).or_default();
            *options = options.union(row.options);
        } else {
            unlistable.insert(row.role);
        }
    }
    // Nor beside a row that the system keeps for a role that is not managed, such as the creator of this one.
    for row in state
        .memberships
        .iter()
        .filter(|row| row.is_system_granted && Some(row.role) != state.everyone)
    {
        let is_known = cast.managed.contains(&row.member) || Some(row.member) == state.login;
        if !is_known && state.principal(row.member).origin != Origin::BuiltIn {
            unlistable.insert(row.role);
        }
    }
    // A user's roles are stated only in those lists.
    for &(role, member) in pairs
        .keys()
        .filter(|(role, member)| unlistable.contains(role) && state.principal(*member).is_user())
    {
        cast.release(
            state,
            member,
            &format!("its membership in {}", state.name(role)),
            draft,
        );
    }
    let (users, mut managed): (Vec<_>, Vec<_>) = cast
        .managed
        .iter()
        .partition(|&&id| state.principal(id).is_user());
    if cast.is_whole {
        claim_users(state, &users, draft);
    }
    managed.sort_by_key(|&id| state.name(id));
    for id in managed {
        let attributes = attributes(state.principal(id), draft);
        let role = draft.role(state.name(id));
        (role.is_managed, role.attributes) = (true, attributes);
        // Only these lists take a role away from those who are not managed.
        if state.vocabulary.logins == Logins::Users
            && !unlistable.contains(&id)
            && Some(id) != state.everyone
        {
            (role.members, role.users) = (Some(Links::new()), Some(Links::new()));
        }
    }
    for ((role, member), options) in pairs {
        let (principal, options) = (state.principal(member), stated(state, member, options));
        let is_listed = (cast.managed.contains(&role) || (principal.is_user() && cast.is_whole))
            && Some(role) != state.everyone;
        let is_listed = is_listed && !unlistable.contains(&role);
        // People write a built-in role among the members of their own, where a `{schema}` role can say it once.
        let is_ordinary = |id| state.principal(id).origin == Origin::Ordinary;
        let reads_better_listed =
            principal.is_user() || (is_listed && is_ordinary(role) && !is_ordinary(member));
        if cast.managed.contains(&member) && !reads_better_listed {
            draft
                .role(&principal.name)
                .member_of
                .insert(state.name(role).to_owned(), options);
        } else if is_listed {
            let role = draft.role(state.name(role));
            let list = if principal.is_user() {
                &mut role.users
            } else {
                &mut role.members
            };
            let bare = principal.name.split_once(':').map(|(_, bare)| bare);
            let bare = bare.filter(|bare| {
                principal.is_user()
                    && dialect
                        .account(bare)
                        .is_ok_and(|read| *read == *principal.name)
            });
            list.get_or_insert_default()
                .insert(bare.unwrap_or(&principal.name).to_owned(), options);
        } else if cast.chosen.contains(&member)
            && principal.origin == Origin::Ordinary
            && Some(role) != state.everyone
        {
            draft
                .role(&principal.name)
                .member_of
                .insert(state.name(role).to_owned(), options);
        }
    }
}

/// Writes `scope.users`, by which `users` lose what they are given later.
fn claim_users(state: &State, users: &[PrincipalId], draft: &mut Draft) {
    let is_claimable = |(id, principal): &(PrincipalId, &Principal)| {
        principal.is_user()
            && principal.exists
            && principal.origin == Origin::Ordinary
            && Some(*id) != state.login
    };
    let patterns: BTreeSet<&str> =
        match state.principals().filter(is_claimable).count() == users.len() {
            true => ["*"].into(),
            // A wildcard in a name would claim others too.
            false => users
                .iter()
                .map(|&id| state.name(id))
                .filter(|name| !name.contains(['*', '?']))
                .collect(),
        };
    if state.vocabulary.logins == Logins::Users && !patterns.is_empty() {
        draft
            .keys
            .insert("scope".to_owned(), json!({ "users": patterns }));
    }
}

/// The options that differ from those of a membership in its short form.
fn stated(
    state: &State,
    member: PrincipalId,
    options: MemberOptions,
) -> BTreeMap<&'static str, bool> {
    let settable = state.vocabulary.settable_options();
    let inherit = settable.inherit && options.inherit != state.principal(member).inherits();
    let all = [
        (options.admin, state.vocabulary.admin_key, true),
        (inherit, "inherit", options.inherit),
        (settable.set && !options.set, "set", false),
    ];
    all.into_iter()
        .filter(|(is_stated, ..)| *is_stated)
        .map(|(_, key, value)| (key, value))
        .collect()
}
