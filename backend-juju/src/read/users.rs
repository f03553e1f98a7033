//! Accounts, and access to the controller.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::json;

use super::Selection;
use super::wire::{ListedObject, UserRow};
use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, Rejection};
use crate::facts::{AccountStatus, Facts, ObjectFacts};
use crate::flavour::Flavour;
use crate::kinds::{self, CONTROLLER};
use crate::names::{self, EVERYONE, ObjectName, tags};

/// One account, with its level on the controller.
#[derive(Deserialize)]
pub(super) struct Account {
    username: String,
    /// Empty for a disabled user, although the grant remains.
    access: String,
    disabled: bool,
}

#[derive(Deserialize)]
struct ControllerAccess {
    access: String,
}

/// Every local account, and in 4.0 the external users that the controller has met. Only a superuser
/// may list them.
pub(super) async fn list_if_allowed(client: &Client) -> Result<Option<Vec<Account>>, CallError> {
    if !client.peer.login.is_superuser {
        return Ok(None);
    }
    let params = json!({"entities": [], "include-disabled": true});
    let reply: BulkReply<BulkItem<Account>> =
        client.query(Facade::USERS, "UserInfo", params).await?;
    Ok(Some(reply.into_all()?))
}

/// Adds the accounts and the controller to `facts`. A login that may not list the accounts may not
/// read who has access to the controller either.
pub(super) async fn read_controller(
    client: &Client,
    selection: &Selection,
    accounts: Option<Vec<Account>>,
    facts: &mut Facts,
) -> Result<(), CallError> {
    let mut users = Vec::new();
    if let Some(accounts) = accounts {
        let mut statuses = BTreeMap::new();
        for account in accounts {
            let status = if account.disabled {
                AccountStatus::Disabled
            } else {
                AccountStatus::Enabled
            };
            statuses.insert(facts.flavour.fold(&account.username), status);
            users.push(UserRow {
                user: account.username,
                access: account.access,
            });
        }
        facts.accounts = Some(statuses);
        users.extend(read_external_users(client, selection, facts).await?);
    }

    ListedObject::new(ObjectName::controller(), users).add_to(facts);
    if facts.flavour == Flavour::Juju4
        && let Some(controller) = facts.objects.get_mut(&ObjectName::controller())
    {
        set_inherited_levels_apart(controller);
    }
    Ok(())
}

/// The external users' levels on the controller. No call lists those users, so this asks about each
/// one that the selection names or that has access to something.
async fn read_external_users(
    client: &Client,
    selection: &Selection,
    facts: &Facts,
) -> Result<Vec<UserRow>, CallError> {
    let mut known = facts.principals_with_access();
    known.extend(selection.principals.iter().map(String::as_str));
    known.insert(EVERYONE);
    let owners = if selection.checks_owners || selection.keeps_all_answers {
        valid_owners(facts)
    } else {
        BTreeSet::new()
    };

    let mut users = known.clone();
    users.extend(owners.iter().map(String::as_str));
    users.retain(|user| names::is_external(user));
    let mut rows = controller_access(client, &users).await?;
    if selection.keeps_all_answers {
        return Ok(rows);
    }
    // Of an owner who holds nothing else, only `superuser` matters: no policy takes `login` from a
    // user whom it does not list on the controller.
    let superuser = kinds::admin_level_name(CONTROLLER);
    rows.retain(|row| known.contains(row.user.as_str()) || row.access == superuser);
    Ok(rows)
}

/// The owners in the objects' names. The server refuses a question about an invalid name.
pub(super) fn valid_owners(facts: &Facts) -> BTreeSet<String> {
    let mut owners = BTreeSet::new();
    for owner in facts.objects.keys().filter_map(ObjectName::owner) {
        if names::check_user(owner, facts.flavour).is_ok() {
            owners.insert(facts.flavour.fold(owner));
        }
    }
    owners
}

/// The levels on the controller of those `users` who have one.
async fn controller_access(
    client: &Client,
    users: &BTreeSet<&str>,
) -> Result<Vec<UserRow>, CallError> {
    let mut entities = Vec::new();
    for user in users {
        entities.push(json!({"tag": tags::user(user)}));
    }
    let params = json!({"entities": entities});
    let reply: BulkReply<BulkItem<ControllerAccess>> = client
        .query(Facade::CONTROLLER, "GetControllerAccess", params)
        .await?;
    // The answers are matched to the users by their order.
    if reply.results.len() != users.len() {
        let message = format!(
            "the controller gave {} answers about {} users",
            reply.results.len(),
            users.len()
        );
        return Err(Error::new(ErrorKind::Connection, message).into());
    }

    let mut rows = Vec::new();
    for (&user, item) in users.iter().zip(reply.results) {
        match item.into_result() {
            Ok(ControllerAccess { access }) => rows.push(UserRow {
                user: user.to_owned(),
                access,
            }),
            Err(CallError::Rejected(rejection)) if means_no_access(&rejection) => {}
            Err(error) => return Err(error),
        }
    }
    Ok(rows)
}

/// "No access" comes as an error: with a code before 4.0, and since then in the message alone. Any
/// other error that speaks of something not found is a failure.
fn means_no_access(rejection: &Rejection) -> bool {
    matches!(rejection.code.as_str(), "not found" | "user not found")
        || rejection.message.contains("access not found")
}

/// Juju 4 shows an external user with the higher of their own level and that of
/// `everyone@external`. So only a level above the latter is sure to be their own.
fn set_inherited_levels_apart(controller: &mut ObjectFacts) {
    let level_of_everyone = controller.level(EVERYONE);
    for (user, levels) in std::mem::take(&mut controller.levels) {
        if names::is_external(&user) && user != EVERYONE && levels.highest() <= level_of_everyone {
            controller.maybe_inherited.insert(user, levels);
        } else {
            controller.levels.insert(user, levels);
        }
    }
}
