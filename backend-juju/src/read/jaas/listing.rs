//! JAAS's lists, which come a page at a time.

use regrant_core::{Error, ErrorKind};
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::try_join;

use crate::connect::{CallError, Client, Facade, null_as_empty};
use crate::names::tags::Tuple;
use crate::names::{JAAS_GROUP, JAAS_ROLE};

/// The most that OpenFGA, which stores the tuples, gives at once.
const TUPLES_PER_PAGE: usize = 100;
/// The most groups or roles that JAAS gives at once.
const NAMES_PER_PAGE: usize = 200;

#[derive(Deserialize)]
struct TuplePage {
    #[serde(default, deserialize_with = "null_as_empty")]
    tuples: Vec<Tuple>,
    #[serde(default, deserialize_with = "null_as_empty")]
    errors: Vec<String>,
    /// Empty on the last page.
    #[serde(default)]
    continuation_token: String,
}

#[derive(Deserialize)]
struct NamePage {
    /// The list really is under this key.
    #[serde(rename = "name", default, deserialize_with = "null_as_empty")]
    entries: Vec<Named>,
}

#[derive(Deserialize, PartialEq)]
struct Named {
    name: String,
    uuid: String,
}

/// A group or role, by its name and by its UUID. Both have the policy's prefix.
pub(super) struct ListedGroup {
    pub by_name: String,
    pub by_uuid: String,
}

/// Every tuple that JAAS has.
pub(super) async fn all_tuples(client: &Client) -> Result<Vec<Tuple>, CallError> {
    list(client, "").await
}

/// The direct tuples on the target with this tag.
pub(super) async fn tuples_on(client: &Client, target: &str) -> Result<Vec<Tuple>, CallError> {
    let mut tuples = list(client, target).await?;
    // However the reply spells the target, the tuples belong to the one that was asked about.
    for tuple in &mut tuples {
        target.clone_into(&mut tuple.target);
    }
    Ok(tuples)
}

async fn list(client: &Client, target: &str) -> Result<Vec<Tuple>, CallError> {
    let mut tuples = Vec::new();
    let mut token = String::new();
    loop {
        let params = json!({
            "tuple": {"target_object": target},
            "page_size": TUPLES_PER_PAGE,
            "continuation_token": token,
            "resolve_uuids": true,
        });
        let page = tuple_page(client, params).await?;
        if !token.is_empty() && page.continuation_token == token {
            return Err(incomplete_list("it repeats a page"));
        }
        tuples.extend(page.tuples);
        token = page.continuation_token;
        if token.is_empty() {
            return Ok(tuples);
        }
    }
}

/// A page is whole even if it has errors for the tuples whose names JAAS could not look up. Those
/// are about things that have gone, unless its database failed for a moment, and a live grant would
/// then pass for a stale one. The error is the same, so such a page has to read the same twice.
async fn tuple_page(client: &Client, params: Value) -> Result<TuplePage, CallError> {
    let ask = || client.query::<TuplePage>(Facade::JIMM, "ListRelationshipTuples", params.clone());
    let page = ask().await?;
    if page.errors.is_empty() {
        return Ok(page);
    }
    if let Some(reason) = page
        .errors
        .iter()
        .find(|error| !error.starts_with("failed to parse"))
    {
        return Err(incomplete_list(reason));
    }
    let again = ask().await?;
    if again.errors.is_empty() || again.errors == page.errors {
        return Ok(again);
    }
    Err(incomplete_list(
        "the names that it can look up keep changing",
    ))
}

fn incomplete_list(reason: &str) -> CallError {
    let message = format!("JAAS cannot list every relation: {reason}");
    Error::new(ErrorKind::Connection, message)
        .help("try again")
        .into()
}

/// Every group and role. One with no member and no grant is in no tuple.
pub(super) async fn groups(client: &Client) -> Result<Vec<ListedGroup>, CallError> {
    let roles = async {
        match list_groups(client, "ListRoles", JAAS_ROLE).await {
            // Roles came later than groups.
            Err(CallError::Rejected(rejection)) if rejection.is_unknown_call() => Ok(Vec::new()),
            roles => roles,
        }
    };
    let (groups, roles) = try_join!(list_groups(client, "ListGroups", JAAS_GROUP), roles)?;
    Ok(groups.into_iter().chain(roles).collect())
}

/// The server may cap a page below the limit, so only an empty one ends the list.
async fn list_groups(
    client: &Client,
    method: &str,
    prefix: &str,
) -> Result<Vec<ListedGroup>, CallError> {
    let mut entries: Vec<Named> = Vec::new();
    loop {
        let params = json!({"limit": NAMES_PER_PAGE, "offset": entries.len()});
        let page: NamePage = client.query(Facade::JIMM, method, params).await?;
        if page.entries.is_empty() {
            break;
        }
        if page.entries.first() == entries.first() {
            return Err(incomplete_list("it repeats a page"));
        }
        entries.extend(page.entries);
    }
    let with_prefix = |Named { name, uuid }| ListedGroup {
        by_name: format!("{prefix}{name}"),
        by_uuid: format!("{prefix}{uuid}"),
    };
    Ok(entries.into_iter().map(with_prefix).collect())
}
