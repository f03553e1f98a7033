//! Writing the people who are in the same roles as a group, which those roles then list.
//!
//! This comes after the roles with placeholders are made, so that a group's name never gets one.

use std::collections::{BTreeMap, BTreeSet};

use crate::draft::{Draft, DraftMemberships, DraftRole, PeopleList};
use crate::model::{Logins, Origin, State};
use crate::people::GROUP_PREFIX;
use crate::rules::Dialect;

/// One way of being in a role. Those who have other options there cannot share a group.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Seat {
    role: String,
    options: BTreeMap<&'static str, bool>,
}

/// `listable` has the roles that may be given a whole list of members.
pub(super) fn introduce(
    state: &State,
    dialect: &dyn Dialect,
    listable: &BTreeSet<String>,
    draft: &mut Draft,
) {
    let logins = state.vocabulary.logins;
    let mut unlisted = BTreeMap::new();
    // A user is under `users` already, wherever that is possible.
    if logins != Logins::Users {
        unlisted = unlisted_members(listable, draft);
    }
    let mut seats: BTreeMap<Seat, BTreeSet<String>> = BTreeMap::new();
    for (name, role) in &mut draft.roles {
        let listed = list_of_people(role, logins).iter().flatten();
        for (member, options) in listed.chain(unlisted.get(name).into_iter().flatten()) {
            if is_person(state, dialect, member) {
                let seat = Seat {
                    role: name.clone(),
                    options: options.clone(),
                };
                seats.entry(seat).or_default().insert(member.clone());
            }
        }
    }

    let mut lists = Vec::new();
    for (seat, people) in &seats {
        lists.push(PeopleList {
            label: seat.role.clone(),
            people: people.clone(),
        });
    }
    draft.group_people(&mut lists);

    for ((seat, people), list) in seats.into_iter().zip(lists) {
        if !list
            .people
            .iter()
            .any(|name| name.starts_with(GROUP_PREFIX))
        {
            continue;
        }
        // A list that left out those who state the membership themselves would mislead its reader.
        let moved = unlisted.remove(&seat.role).unwrap_or_default();
        for member in moved.keys() {
            draft.role(member).member_of.remove(&seat.role);
        }
        let members = list_of_people(draft.role(&seat.role), logins).get_or_insert_default();
        members.extend(moved);
        members.retain(|member, _| !people.contains(member));
        for entry in list.people {
            members.insert(entry, seat.options.clone());
        }
    }
}

/// A role's `users` in a system that has users, and otherwise its `members`.
fn list_of_people(role: &mut DraftRole, logins: Logins) -> &mut Option<DraftMemberships> {
    if logins == Logins::Users {
        &mut role.users
    } else {
        &mut role.members
    }
}

/// By role, the members that have it in their `member_of` and that its own list could take.
fn unlisted_members(
    listable: &BTreeSet<String>,
    draft: &Draft,
) -> BTreeMap<String, DraftMemberships> {
    let mut unlisted: BTreeMap<String, DraftMemberships> = BTreeMap::new();
    let mut with_generated_members = BTreeSet::new();
    for (name, member) in &draft.roles {
        let is_generated = !member.for_schemas.is_empty() || !member.for_databases.is_empty();
        for (role, options) in &member.member_of {
            if is_generated {
                with_generated_members.insert(role);
            } else if listable.contains(role) {
                let members = unlisted.entry(role.clone()).or_default();
                members.insert(name.clone(), options.clone());
            }
        }
    }
    unlisted.retain(|role, _| !with_generated_members.contains(role));
    unlisted
}

/// Whether `name` can log in, and means the same account in a group as in a list of members.
fn is_person(state: &State, dialect: &dyn Dialect, name: &str) -> bool {
    let Ok(account) = dialect.account(name) else {
        return false;
    };
    let Some(id) = state.find_principal(&account) else {
        return false;
    };
    let principal = state.principal(id);
    principal.exists
        && principal.origin == Origin::Ordinary
        && (principal.is_user() || principal.is("login"))
        && Some(id) != state.login
}
