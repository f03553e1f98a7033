//! Reading the wanted groups and all that they list, a level at a time.

use std::collections::HashMap;

use futures_util::{StreamExt, stream};
use regrant_core::{Error, Options, Result};

use super::connection::Connection;
use super::dn::{Dn, Reference};
use super::entry::Entry;
use super::kinds;
use super::listing::{self, Listing};
use super::primary_groups::{self, GroupId};
use super::reader::{Group, Read, Reader, Role};
use super::search::{self, Search, VALUES_PER_FILTER};
use super::settings::Settings;
use crate::errors::{about_groups, input_error};
use crate::nesting::{Member, Nesting};

/// OpenLDAP hangs up on an anonymous client that has more than 100 requests waiting.
const REQUESTS_IN_FLIGHT: usize = 64;

pub(super) async fn members(
    settings: &Settings,
    groups: &[&str],
    options: &Options,
) -> Result<Vec<Vec<String>>> {
    let mut references = Vec::new();
    for group in groups {
        let Some(dn) = Dn::parse(group) else {
            let help = "name an LDAP group in full, like \"cn=eng,ou=groups,dc=example\"";
            return Err(about_groups(
                &[group],
                input_error("it is not a DN").help(help),
            ));
        };
        references.push(Reference::Dn(dn));
    }
    let about_all = |error| about_groups(groups, error);
    let connection = Connection::open(settings, options)
        .await
        .map_err(about_all)?;
    connection.check_base().await.map_err(about_all)?;

    let mut walk = Walk {
        reader: Reader {
            connection: &connection,
            attributes: kinds::attributes(&settings.name_attribute),
            now: options.now,
        },
        nesting: Nesting::new(groups, references),
        listing: Listing::default(),
        groups: Vec::new(),
    };
    let mut role = Role::WantedGroup;
    while let Some(level) = walk.nesting.next_level()? {
        walk.read_level(level, role).await?;
        role = Role::Member;
    }
    connection.close().await;
    walk.nesting.finish()
}

struct Walk<'a> {
    reader: Reader<'a>,
    nesting: Nesting<'a, Reference>,
    listing: Listing,
    /// The groups of the level that is being read.
    groups: Vec<Group>,
}

impl Walk<'_> {
    async fn read_level(&mut self, level: Vec<Reference>, role: Role) -> Result<()> {
        if role == Role::Member {
            let reader = &self.reader;
            let listing = self
                .listing
                .extend(reader.connection, &level, &reader.attributes);
            let listed = listing.await;
            listed.map_err(|error| self.nesting.about(&level[0], error))?;
        }
        let mut dns = Vec::new();
        let mut uids = Vec::new();
        for reference in level {
            if let Some(entries) = self.listing.get(&reference) {
                let member = self.reader.one_account(&reference, &entries);
                self.nesting.record(&reference, member)?;
                continue;
            }
            match reference {
                Reference::Dn(dn) => dns.push(dn),
                Reference::Uid(uid) => uids.push(uid),
            }
        }
        self.read_by_dn(dns, role).await?;
        for some_uids in uids.chunks(VALUES_PER_FILTER) {
            self.read_by_uid(some_uids).await?;
        }
        self.finish_groups().await
    }

    async fn read_by_dn(&mut self, dns: Vec<Dn>, role: Role) -> Result<()> {
        let reader = &self.reader;
        let mut answers = stream::iter(dns)
            .map(|dn| async move {
                let read = reader.read(&dn, role).await;
                (Reference::Dn(dn), read)
            })
            .buffered(REQUESTS_IN_FLIGHT);
        while let Some((reference, read)) = answers.next().await {
            match read {
                Ok(Read::Group(group)) => self.groups.push(group),
                Ok(Read::Done(member)) => self.nesting.record(&reference, Ok(member))?,
                Err(error) => return Err(self.nesting.about(&reference, error)),
            }
        }
        Ok(())
    }

    async fn read_by_uid(&mut self, uids: &[String]) -> Result<()> {
        let connection = self.reader.connection;
        let search = Search {
            base: connection.settings.base.text(),
            filter: &search::any_of("uid", uids),
            attributes: &self.reader.attributes,
        };
        let found = connection.search(search).await;
        let first = Reference::Uid(uids[0].clone());
        let found = found.map_err(|error| self.nesting.about(&first, error))?;
        let mut by_uid: HashMap<Reference, Vec<&Entry>> = HashMap::new();
        for entry in &found.entries {
            let entry_uids = listing::uids_of(entry);
            if entry_uids.is_empty() {
                let message = format!("the `uid` of {} is hidden", entry.quoted());
                let error = input_error(message).help("let the login read it");
                return Err(self.nesting.about(&first, error));
            }
            for uid in entry_uids {
                by_uid.entry(uid).or_default().push(entry);
            }
        }
        for uid in uids {
            let reference = Reference::Uid(uid.clone());
            let member = match by_uid.get(&reference) {
                Some(entries) => self.reader.one_account(&reference, entries),
                None if found.has_referrals => Err(perhaps_elsewhere(&reference)),
                None => self.reader.missing(&reference),
            };
            self.nesting.record(&reference, member)?;
        }
        Ok(())
    }

    /// Adds to the level's groups what takes a paged search to find.
    async fn finish_groups(&mut self) -> Result<()> {
        let connection = self.reader.connection;
        let groups = std::mem::take(&mut self.groups);
        let Some(first) = groups.first().map(|group| Reference::Dn(group.dn.clone())) else {
            return Ok(());
        };
        let ids: Vec<&GroupId> = groups
            .iter()
            .filter_map(|group| group.id.as_ref())
            .collect();
        let found = primary_groups::accounts_of(connection, &ids, &self.reader.attributes).await;
        let accounts = found.map_err(|error| self.nesting.about(&first, error))?;
        for mut group in groups {
            if let Some(entries) = group.id.as_ref().and_then(|id| accounts.get(id)) {
                for entry in entries {
                    group.members.push(Reference::Dn(entry.dn.clone()));
                }
            }
            let ignored = &connection.settings.ignored_members;
            group.members.retain(|member| !ignored.contains(member));
            let checked = self.reader.check_is_not_hidden(&group).await;
            let member = checked.map(|()| Member::Group(group.members));
            self.nesting.record(&Reference::Dn(group.dn), member)?;
        }
        for entry in accounts.into_values().flatten() {
            self.listing.add(entry);
        }
        Ok(())
    }
}

fn perhaps_elsewhere(member: &Reference) -> Error {
    let message = format!(
        "the member {} is not on this server, which refers a part of `base` to another",
        member.quoted()
    );
    input_error(message)
        .help("referrals are not followed: point `ldap` at a server that holds all of `base`")
        .help("if the member needs no access, list it in `ignore_members`")
}
