//! Reading the wanted groups and all that they list, a level at a time.

use std::collections::{HashMap, HashSet};

use futures_util::{StreamExt, stream};
use regrant_core::{Options, Result};

use super::client::{Client, REQUESTS_IN_FLIGHT};
use super::groups;
use super::page::{Query, Reply};
use super::paging::{Budget, FEWEST_WORTH_LISTING, List};
use super::resource::{Endpoint, Reference, Resource};
use super::settings::Settings;
use super::unlisted::{self, Knowledge, Members};
use crate::errors::about_groups;
use crate::nesting::{Member, Nesting};

pub(super) async fn members(
    settings: &Settings,
    names: &[&str],
    options: &Options,
) -> Result<Vec<Vec<String>>> {
    let client = Client::new(settings, options).map_err(|error| about_groups(names, error))?;
    let found = groups::find(&client, names).await?;
    let mut references = Vec::new();
    for id in &found.ids {
        references.push(Reference::to(Endpoint::Groups, id));
    }
    let mut walk = Walk {
        client: &client,
        nesting: Nesting::new(names, references),
        users: HashMap::new(),
        groups: found.groups,
        has_all_users: false,
        knowledge: Knowledge::default(),
        deleted: None,
    };
    while let Some(level) = walk.nesting.next_level()? {
        walk.read_level(level).await?;
    }
    walk.check_users_are_visible().await?;
    walk.nesting.finish()
}

struct Walk<'a> {
    client: &'a Client<'a>,
    nesting: Nesting<'a, Reference>,
    /// Those that have been read, by id.
    users: HashMap<String, Resource>,
    groups: HashMap<String, Resource>,
    /// Whether the users have been listed to the end, so that another listing would add nothing.
    has_all_users: bool,
    knowledge: Knowledge,
    /// A member that was taken to be deleted.
    deleted: Option<Reference>,
}

/// What a member's id belongs to.
enum Fetched {
    User(Resource),
    Group(Resource),
    Nothing,
}

impl Walk<'_> {
    async fn read_level(&mut self, level: Vec<Reference>) -> Result<()> {
        let listed = self.list_users_if_worthwhile(&level).await;
        listed.map_err(|error| self.nesting.about(&level[0], error))?;
        self.fetch_the_rest(&level).await?;

        let mut without_members = Vec::new();
        for reference in level {
            let member = if let Some(user) = self.user(&reference) {
                user.as_member(&self.client.settings.name_attribute)
            } else if let Some(group) = self.group(&reference) {
                group.members().map(Member::Group)
            } else {
                // Providers keep a deleted user in its groups.
                self.deleted = Some(reference.clone());
                Ok(Member::LeftOut)
            };
            if let Ok(Member::Group(members)) = &member {
                if members.is_empty() {
                    without_members.push(reference);
                    continue;
                }
                self.knowledge.lists_members = true;
            }
            self.nesting.record(&reference, member)?;
        }
        self.read_unlisted_members(without_members).await
    }

    fn user(&self, reference: &Reference) -> Option<&Resource> {
        match reference.endpoint {
            Some(Endpoint::Groups) => None,
            _ => self.users.get(&reference.id),
        }
    }

    fn group(&self, reference: &Reference) -> Option<&Resource> {
        match reference.endpoint {
            Some(Endpoint::Users) => None,
            _ => self.groups.get(&reference.id),
        }
    }

    /// Some providers number users and groups alike. So a member with no type is taken for a group
    /// only once it is known to be no user.
    fn is_read(&self, reference: &Reference) -> bool {
        let is_no_user = reference.endpoint.is_some() || self.has_all_users;
        self.user(reference).is_some() || (is_no_user && self.group(reference).is_some())
    }

    /// This is only a short cut: whoever it does not bring is asked for by id.
    async fn list_users_if_worthwhile(&mut self, level: &[Reference]) -> Result<()> {
        let mut wanted = HashSet::new();
        for reference in level {
            if reference.endpoint != Some(Endpoint::Groups) && !self.is_read(reference) {
                wanted.insert(reference.id.as_str());
            }
        }
        if self.has_all_users || wanted.len() < FEWEST_WORTH_LISTING {
            return Ok(());
        }
        let budget = Budget {
            wanted: wanted.len(),
            is_wanted: &|user| wanted.contains(user.id.as_str()),
        };
        match self
            .client
            .list(Query::all(Endpoint::Users), Some(&budget))
            .await?
        {
            List::Complete(users) => {
                self.has_all_users = true;
                self.keep_users(users);
            }
            List::Partial(users) => self.keep_users(users),
            List::Refused(_) => {}
        }
        Ok(())
    }

    fn keep_users(&mut self, users: Vec<Resource>) {
        for user in users {
            self.users.insert(user.id.clone(), user);
        }
    }

    async fn fetch_the_rest(&mut self, level: &[Reference]) -> Result<()> {
        let client = self.client;
        let mut requests = Vec::new();
        for reference in level {
            if !self.is_read(reference) {
                requests.push(async move { (reference, fetch(client, reference).await) });
            }
        }
        let mut answers = stream::iter(requests).buffered(REQUESTS_IN_FLIGHT);
        while let Some((reference, fetched)) = answers.next().await {
            let id = reference.id.clone();
            match fetched.map_err(|error| self.nesting.about(reference, error))? {
                Fetched::User(user) => self.users.insert(id, user),
                Fetched::Group(group) => self.groups.insert(id, group),
                Fetched::Nothing => None,
            };
        }
        Ok(())
    }

    async fn read_unlisted_members(&mut self, groups: Vec<Reference>) -> Result<()> {
        let Some(first) = groups.first() else {
            return Ok(());
        };
        let checked = self.knowledge.check_user_filter(self.client).await;
        checked.map_err(|error| self.nesting.about(first, error))?;

        let mut requests = Vec::new();
        for group in &groups {
            requests.push(self.knowledge.ask_directly(self.client, &group.id));
        }
        let mut answers = stream::iter(requests).buffered(REQUESTS_IN_FLIGHT);
        let mut found: Vec<Members> = Vec::new();
        while let Some(members) = answers.next().await {
            let group = &groups[found.len()];
            found.push(members.map_err(|error| self.nesting.about(group, error))?);
        }
        drop(answers);
        for members in &found {
            self.knowledge.learn_from(members);
        }

        for (group, mut members) in groups.iter().zip(found) {
            if members.references.is_empty() {
                let settled = self.knowledge.settle(self.client, &group.id, members).await;
                members = settled.map_err(|error| self.nesting.about(group, error))?;
            }
            self.keep_users(members.users);
            self.nesting
                .record(group, Ok(Member::Group(members.references)))?;
        }
        Ok(())
    }

    /// To a token that may read groups but not users, every member can look deleted.
    async fn check_users_are_visible(&self) -> Result<()> {
        let Some(deleted) = self.deleted.as_ref().filter(|_| self.users.is_empty()) else {
            return Ok(());
        };
        let checked = check_a_user_is_found_by_id(self.client).await;
        checked.map_err(|error| self.nesting.about(deleted, error))
    }
}

async fn check_a_user_is_found_by_id(client: &Client<'_>) -> Result<()> {
    let users = match client.first_page(Query::all(Endpoint::Users)).await? {
        Reply::Page(page) => page.resources,
        Reply::Refused(error) => return Err(error),
    };
    let user = users.first().ok_or_else(unlisted::no_users)?;
    match client.resource(Endpoint::Users, &user.id).await? {
        Some(_) => Ok(()),
        None => Err(client.faulty("lists users that it does not find by their ids")),
    }
}

async fn fetch(client: &Client<'_>, reference: &Reference) -> Result<Fetched> {
    if reference.endpoint != Some(Endpoint::Groups)
        && let Some(user) = client.resource(Endpoint::Users, &reference.id).await?
    {
        return Ok(Fetched::User(user));
    }
    if reference.endpoint != Some(Endpoint::Users)
        && let Some(group) = client.resource(Endpoint::Groups, &reference.id).await?
    {
        return Ok(Fetched::Group(group));
    }
    Ok(Fetched::Nothing)
}
