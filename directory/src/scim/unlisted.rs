//! The members of a group that comes with none.
//!
//! Such a group may be empty. But some providers leave the members out of lists, some send them
//! only on request, and AWS never does. So these are tried in turn:
//!
//! 1. the group by its id, and then with `attributes=members`;
//! 2. the users whose `groups` hold it;
//! 3. for each user, the groups whose `members` hold that user.
//!
//! The last takes a request for each user. It is spared where one of the others has brought the
//! members of some other group, since it would then have brought this group's too.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use regrant_core::{Error, Result};

use super::client::{Answer, Client, REQUESTS_IN_FLIGHT, encoded};
use super::page::{Filter, Query, Reply};
use super::paging::List;
use super::resource::{Endpoint, Reference, Resource};
use crate::errors::{connection_error, input_error, quoted};

/// An id that nothing has. A provider that finds anything by it ignores the filter.
const NOBODY: &str = "00000000-0000-4000-8000-000000000000";
const USERS_BY_GROUP: Relation = Relation {
    endpoint: Endpoint::Users,
    attribute: "groups.value",
};
const GROUPS_BY_MEMBER: Relation = Relation {
    endpoint: Endpoint::Groups,
    attribute: "members.value",
};

/// A way to ask about membership with a filter.
#[derive(Clone, Copy)]
struct Relation {
    endpoint: Endpoint,
    attribute: &'static str,
}

/// What the first two ways found.
#[derive(Default)]
pub(super) struct Members {
    pub references: Vec<Reference>,
    /// Those of the members that came in full.
    pub users: Vec<Resource>,
    /// Whether the provider answered the filter of the second way.
    is_from_filter: bool,
}

/// What has been learned of a provider in this run.
#[derive(Default)]
pub(super) struct Knowledge {
    /// Whether any group has come with its members.
    pub lists_members: bool,
    /// Whether the second way has found anybody.
    finds_users_by_group: bool,
    /// Whether it heeds the filter of the second way.
    filters_users: Option<bool>,
    /// The outcome of the third way, by the id of a group.
    members_by_group: Option<HashMap<String, Vec<Reference>>>,
}

impl Knowledge {
    /// Must be called before [`Self::ask_directly`].
    pub async fn check_user_filter(&mut self, client: &Client<'_>) -> Result<()> {
        if self.filters_users.is_none() {
            self.filters_users = Some(!is_ignored(client, USERS_BY_GROUP).await?);
        }
        Ok(())
    }

    /// Tries the first two ways.
    pub async fn ask_directly(&self, client: &Client<'_>, group_id: &str) -> Result<Members> {
        let mut members = Members {
            references: ask_group(client, group_id).await?,
            ..Members::default()
        };
        if members.references.is_empty()
            && self.filters_users == Some(true)
            && let Some(users) = related(client, USERS_BY_GROUP, group_id).await?
        {
            for user in &users {
                members
                    .references
                    .push(Reference::to(Endpoint::Users, &user.id));
            }
            members.users = users;
            members.is_from_filter = true;
        }
        Ok(members)
    }

    /// Takes note of what the first two ways found for a group.
    pub fn learn_from(&mut self, members: &Members) {
        if !members.references.is_empty() {
            self.finds_users_by_group |= members.is_from_filter;
            self.lists_members |= !members.is_from_filter;
        }
    }

    /// Settles a group for which the first two ways found nobody, as `members` says.
    pub async fn settle(
        &mut self,
        client: &Client<'_>,
        group_id: &str,
        mut members: Members,
    ) -> Result<Members> {
        if members.is_from_filter && self.finds_users_by_group {
            return Ok(members);
        }
        if self.members_by_group.is_none() {
            if self.lists_members || lists_any_members(client).await? {
                self.lists_members = true;
                return Ok(members);
            }
            members.users = client.list_all(Endpoint::Users).await?;
            self.members_by_group = Some(ask_each_user(client, &members.users).await?);
        }
        if let Some(found) = self
            .members_by_group
            .as_ref()
            .and_then(|all| all.get(group_id))
        {
            members.references = found.clone();
        }
        Ok(members)
    }
}

async fn ask_group(client: &Client<'_>, id: &str) -> Result<Vec<Reference>> {
    let Some(group) = client.resource(Endpoint::Groups, id).await? else {
        let message = format!("the group {} vanished while it was read", quoted(id));
        return Err(connection_error(message).help("try again"));
    };
    let members = group.members()?;
    if !members.is_empty() {
        return Ok(members);
    }
    match client
        .get(&format!("Groups/{}?attributes=members", encoded(id)))
        .await?
    {
        Answer::Json(json) => client.resource_in(json, id)?.members(),
        Answer::NotFound(_) | Answer::Unsupported(_) => Ok(Vec::new()),
    }
}

/// Gives `None` if the provider refuses the filter.
async fn related(
    client: &Client<'_>,
    relation: Relation,
    id: &str,
) -> Result<Option<Vec<Resource>>> {
    match client.list(relation.query(id), None).await? {
        List::Complete(resources) => Ok(Some(resources)),
        List::Partial(_) | List::Refused(_) => Ok(None),
    }
}

/// To trust a filter that is ignored would put everybody in every group. A refusal here says
/// nothing, since AWS also refuses an id that it does not know.
async fn is_ignored(client: &Client<'_>, relation: Relation) -> Result<bool> {
    match client.first_page(relation.query(NOBODY)).await? {
        Reply::Page(page) => Ok(!page.resources.is_empty()),
        Reply::Refused(_) => Ok(false),
    }
}

impl Relation {
    fn query(self, id: &str) -> Query<'_> {
        let filter = Filter {
            attribute: self.attribute,
            value: id,
        };
        Query::filtered(self.endpoint, filter)
    }
}

async fn lists_any_members(client: &Client<'_>) -> Result<bool> {
    if let Reply::Page(page) = client.first_page(Query::all(Endpoint::Groups)).await? {
        for group in page.resources {
            if !group.members()?.is_empty() {
                return Ok(true);
            }
        }
    }
    Ok(false)
}

async fn ask_each_user(
    client: &Client<'_>,
    users: &[Resource],
) -> Result<HashMap<String, Vec<Reference>>> {
    if users.is_empty() {
        return Err(no_users());
    }
    if is_ignored(client, GROUPS_BY_MEMBER).await? {
        return Err(cannot_tell());
    }
    let mut requests = Vec::new();
    for user in users {
        requests.push(related(client, GROUPS_BY_MEMBER, &user.id));
    }
    let mut answers = stream::iter(requests).buffered(REQUESTS_IN_FLIGHT);
    let mut members_by_group: HashMap<String, Vec<Reference>> = HashMap::new();
    let mut users = users.iter();
    while let (Some(user), Some(groups)) = (users.next(), answers.next().await) {
        for group in groups?.ok_or_else(cannot_tell)? {
            let members = members_by_group.entry(group.id).or_default();
            members.push(Reference::to(Endpoint::Users, &user.id));
        }
    }
    Ok(members_by_group)
}

fn cannot_tell() -> Error {
    input_error("the provider does not show its members, so it may not be empty")
        .help("let the token read `members`, or filter on `groups.value` or on `members.value`")
}

pub(super) fn no_users() -> Error {
    input_error("the provider shows no user at all, so the members may only be hidden")
        .help("check that the token may read users")
}
