//! Accounts, and access to the controller.

use regrant_core::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};

use super::wire::{Item, Results, UserRow};
use crate::connect::{CallError, Client, Facade};
use crate::names;

#[derive(Deserialize)]
pub(super) struct Account {
    pub username: String,
    /// Empty for a disabled user, although the grant remains.
    pub access: String,
    pub disabled: bool,
}

#[derive(Deserialize)]
struct Access {
    access: String,
}

/// Every local account, and in 4.0 the external users that the controller has met.
pub(super) async fn accounts(client: &Client) -> Result<Vec<Account>, CallError> {
    let params = json!({"entities": [], "include-disabled": true});
    let reply: Results<Item<Account>> = client.read(Facade::USERS, "UserInfo", params).await?;
    reply.results.into_iter().map(Item::into_result).collect()
}

/// The controller levels of `users`. No call lists them, so external users must be asked for by name.
pub(super) async fn controller_access(
    client: &Client,
    users: &[String],
) -> Result<Vec<UserRow>, CallError> {
    let entities: Vec<Value> = users
        .iter()
        .map(|user| json!({"tag": names::user_tag(user)}))
        .collect();
    let reply: Results<Item<Access>> = client
        .read(
            Facade::CONTROLLER,
            "GetControllerAccess",
            json!({"entities": entities}),
        )
        .await?;
    if reply.results.len() != users.len() {
        let message = format!(
            "the controller gave {} answers about {} users",
            reply.results.len(),
            users.len()
        );
        return Err(Error::new(ErrorKind::Connection, message).into());
    }
    let row = |(user, item): (&String, Item<Access>)| match item.into_result() {
        Ok(Access { access }) => Some(Ok(UserRow {
            user: user.clone(),
            access,
        })),
        Err(CallError::Rejected(rejection)) if rejection.is_not_found() => None,
        Err(error) => Some(Err(error)),
    };
    users.iter().zip(reply.results).filter_map(row).collect()
}
