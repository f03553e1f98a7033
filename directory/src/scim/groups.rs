//! Finding the wanted groups by name.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use regrant_core::Result;
use regrant_core::backend::{did_you_mean, some_of};

use super::client::{Client, REQUESTS_IN_FLIGHT};
use super::page::{Filter, Query};
use super::paging::{Budget, FEWEST_WORTH_LISTING, List};
use super::resource::{Endpoint, Resource};
use crate::errors::{about_groups, input_error, quoted};

pub(super) struct Found {
    /// The id of each wanted group.
    pub ids: Vec<String>,
    /// Those groups and any others that came along, by id.
    pub groups: HashMap<String, Resource>,
}

pub(super) async fn find(client: &Client<'_>, names: &[&str]) -> Result<Found> {
    let mut listed = None;
    if names.len() >= FEWEST_WORTH_LISTING {
        let listing = list_if_worthwhile(client, names).await;
        listed = listing.map_err(|error| about_groups(names, error))?;
    }
    if listed.is_none() {
        listed = ask_for_each(client, names).await?;
    }
    let listed = match listed {
        Some(listed) => listed,
        None => {
            let listing = client.list_all(Endpoint::Groups).await;
            listing.map_err(|error| about_groups(names, error))?
        }
    };

    let mut groups = HashMap::new();
    for group in listed {
        groups.insert(group.id.clone(), group);
    }
    // A provider's own filter ignores case, so this does too.
    let mut ids_by_name: HashMap<String, Vec<&str>> = HashMap::new();
    for group in groups.values() {
        let name = group.display_name().unwrap_or_default().to_lowercase();
        ids_by_name.entry(name).or_default().push(&group.id);
    }
    let mut ids = Vec::new();
    for name in names {
        let mut matches = ids_by_name
            .get(&name.to_lowercase())
            .cloned()
            .unwrap_or_default();
        matches.sort_unstable();
        let error = match matches[..] {
            [id] => {
                ids.push(id.to_owned());
                continue;
            }
            [] => {
                let known = groups.values().filter_map(Resource::display_name);
                let help = "check its spelling, and that the token may read it".to_owned();
                input_error("no group has that `displayName`")
                    .help(did_you_mean(name, known).unwrap_or(help))
            }
            _ => {
                let ids = some_of(matches.iter().map(|id| quoted(id)), 3);
                input_error(format!("{} groups have that name: {ids}", matches.len()))
                    .help("rename all but one at the provider")
            }
        };
        return Err(about_groups(&[name], error));
    }
    Ok(Found { ids, groups })
}

/// A part of the list will not do, since it could hide that a name is used twice.
async fn list_if_worthwhile(client: &Client<'_>, names: &[&str]) -> Result<Option<Vec<Resource>>> {
    let wanted: HashSet<String> = names.iter().map(|name| name.to_lowercase()).collect();
    let is_wanted = |group: &Resource| {
        wanted.contains(&group.display_name().unwrap_or_default().to_lowercase())
    };
    let budget = Budget {
        wanted: wanted.len(),
        is_wanted: &is_wanted,
    };
    match client
        .list(Query::all(Endpoint::Groups), Some(&budget))
        .await?
    {
        List::Complete(groups) => Ok(Some(groups)),
        List::Partial(_) | List::Refused(_) => Ok(None),
    }
}

/// Gives `None` if the provider cannot filter by name.
async fn ask_for_each(client: &Client<'_>, names: &[&str]) -> Result<Option<Vec<Resource>>> {
    let mut requests = Vec::new();
    for &name in names {
        let filter = Filter {
            attribute: "displayName",
            value: name,
        };
        requests.push(async move {
            let list = client
                .list(Query::filtered(Endpoint::Groups, filter), None)
                .await;
            list.map_err(|error| about_groups(&[name], error))
        });
    }
    let mut answers = stream::iter(requests).buffered(REQUESTS_IN_FLIGHT);
    let mut groups = Vec::new();
    while let Some(list) = answers.next().await {
        match list? {
            List::Complete(found) => groups.extend(found),
            List::Partial(_) | List::Refused(_) => return Ok(None),
        }
    }
    Ok(Some(groups))
}
