//! The members of Active Directory's groups that the groups do not list.
//!
//! Each account has one primary group, which is mostly Domain Users. That membership shows only in
//! the account's `primaryGroupID`, as the last number of the group's SID.

use std::collections::HashMap;

use regrant_core::Result;

use super::connection::Connection;
use super::dn::Dn;
use super::entry::Entry;
use super::search::{self, NO_ATTRIBUTES, Search, VALUES_PER_FILTER};
use crate::errors::input_error;

/// The class of Active Directory's groups.
pub(super) const GROUP_CLASS: &str = "group";

/// A SID has a header of this many bytes, and then numbers of four bytes each.
const SID_HEADER_BYTES: usize = 8;

/// What tells a group from all others in a forest.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct GroupId {
    domain: String,
    relative_id: i64,
}

impl GroupId {
    /// A group with no SID is on another kind of server, which has no primary groups.
    pub fn of(group: &Entry) -> Result<Option<Self>> {
        let Some(sid) = group.values("objectSid").next() else {
            return Ok(None);
        };
        let domain = group.dn.domain();
        if domain.is_empty() || !group.has_class(GROUP_CLASS) {
            return Ok(None);
        }
        let relative_id = relative_id(sid).ok_or_else(|| {
            input_error(format!("the `objectSid` of {} is no SID", group.quoted()))
        })?;
        Ok(Some(Self {
            domain,
            relative_id: relative_id.into(),
        }))
    }
}

/// Servers that only imitate Active Directory send a SID as text.
fn relative_id(sid: &[u8]) -> Option<u32> {
    if sid.starts_with(b"S-") {
        return str::from_utf8(sid).ok()?.rsplit('-').next()?.parse().ok();
    }
    let numbers = sid.get(SID_HEADER_BYTES..)?;
    Some(u32::from_le_bytes(*numbers.last_chunk()?))
}

/// The accounts whose primary group is one of `groups`.
///
/// The whole of each domain is searched, since `base` may hold only some of them. Referrals lead to
/// other domains, and an account's primary group is always in its own.
pub(super) async fn accounts_of(
    connection: &Connection<'_>,
    groups: &[&GroupId],
    attributes: &[&str],
) -> Result<HashMap<GroupId, Vec<Entry>>> {
    let mut ids_by_domain: HashMap<&str, Vec<String>> = HashMap::new();
    for group in groups {
        let ids = ids_by_domain.entry(&group.domain).or_default();
        ids.push(group.relative_id.to_string());
    }
    let mut accounts: HashMap<GroupId, Vec<Entry>> = HashMap::new();
    for (domain, ids) in ids_by_domain {
        for some_ids in ids.chunks(VALUES_PER_FILTER) {
            let search = Search {
                base: domain,
                filter: &search::any_of("primaryGroupID", some_ids),
                attributes,
            };
            for entry in connection.search(search).await?.entries {
                let group = primary_group_of(&entry)?;
                // A global catalog also finds the accounts of child domains, whose groups have the
                // same numbers.
                if group.domain == domain {
                    accounts.entry(group).or_default().push(entry);
                }
            }
        }
    }
    Ok(accounts)
}

fn primary_group_of(account: &Entry) -> Result<GroupId> {
    let Some(relative_id) = account.number("primaryGroupID")? else {
        let message = format!("the `primaryGroupID` of {} is hidden", account.quoted());
        return Err(input_error(message).help("let the login read it"));
    };
    Ok(GroupId {
        domain: account.dn.domain(),
        relative_id,
    })
}

/// Whether any entry says that it is in `group`.
///
/// Active Directory takes a hidden attribute to be absent even in a filter, so this is the only
/// sign that a group which lists nobody has members.
pub(super) async fn has_back_links(connection: &Connection<'_>, group: &Dn) -> Result<bool> {
    let mut base = group.domain();
    if base.is_empty() {
        base = connection.settings.base.text().to_owned();
    }
    let search = Search {
        base: &base,
        filter: &format!("(memberOf={})", ldap3::ldap_escape(group.text())),
        attributes: NO_ATTRIBUTES,
    };
    Ok(!connection.search(search).await?.entries.is_empty())
}
