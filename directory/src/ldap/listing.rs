//! Reading many people at once, where that is quicker than asking for each.
//!
//! If 9,000 members are wanted of a directory of 10,000, twenty pages bring them all. If 300 are
//! wanted of 200,000, the first page holds hardly any, and the listing stops there. It is only a
//! short cut: whoever it does not bring is asked for by name.

use std::collections::{HashMap, HashSet};

use regrant_core::Result;

use super::connection::Connection;
use super::dn::{Dn, Reference};
use super::entry::Entry;
use super::search::{Page, Search};
use crate::nesting::MOST_PAGES;

/// Fewer members than this are quicker to ask for by name.
const FEWEST_WANTED: usize = 200;
/// Listing this many entries costs about as much as asking for one.
const ENTRIES_PER_REQUEST: usize = 4;
/// A class that a server does not know matches nothing, which does no harm under an "or".
const PEOPLE: &str = "(|(objectClass=person)(objectClass=posixAccount))";

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Extent {
    #[default]
    Partial,
    /// Everybody under `base` is there.
    Complete,
    /// The server cuts the list short, as OpenLDAP does after 500 entries by default.
    Unavailable,
}

/// The people who have been read in bulk.
#[derive(Default)]
pub(super) struct Listing {
    people: HashMap<Dn, Entry>,
    /// Filled only by a complete listing, since a part of one could hide that a uid is used twice.
    by_uid: HashMap<Reference, Vec<Dn>>,
    extent: Extent,
}

impl Listing {
    /// The entries that `member` names, if they have been read.
    pub fn get(&self, member: &Reference) -> Option<Vec<&Entry>> {
        match member {
            Reference::Dn(dn) => Some(vec![self.people.get(dn)?]),
            Reference::Uid(_) => {
                let dns = self.by_uid.get(member)?;
                dns.iter().map(|dn| self.people.get(dn)).collect()
            }
        }
    }

    pub fn add(&mut self, entry: Entry) {
        self.people.insert(entry.dn.clone(), entry);
    }

    /// Lists the people under `base`, for as long as enough of them are among `members`.
    pub async fn extend(
        &mut self,
        connection: &Connection<'_>,
        members: &[Reference],
        attributes: &[&str],
    ) -> Result<()> {
        let mut wanted: HashSet<&Reference> = members.iter().collect();
        wanted.retain(|member| self.get(member).is_none());
        if self.extent != Extent::Partial || wanted.len() < FEWEST_WANTED {
            return Ok(());
        }
        let search = Search {
            base: connection.settings.base.text(),
            filter: PEOPLE,
            attributes,
        };
        let mut entries = Vec::new();
        let mut worth_listing = wanted.len();
        let mut next_cookie = Vec::new();
        for _ in 0..MOST_PAGES {
            let Page::Read { found, cookie } = connection.page(search, next_cookie).await? else {
                self.extent = Extent::Unavailable;
                return Ok(());
            };
            for entry in found.entries {
                for reference in references_to(&entry) {
                    if wanted.remove(&reference) {
                        worth_listing += ENTRIES_PER_REQUEST;
                    }
                }
                entries.push(entry);
            }
            if cookie.is_empty() {
                self.extent = Extent::Complete;
            }
            if cookie.is_empty() || entries.len() > worth_listing {
                break;
            }
            next_cookie = cookie;
        }
        self.keep(entries);
        Ok(())
    }

    fn keep(&mut self, entries: Vec<Entry>) {
        for entry in entries {
            if self.extent == Extent::Complete {
                for uid in uids_of(&entry) {
                    self.by_uid.entry(uid).or_default().push(entry.dn.clone());
                }
            }
            self.add(entry);
        }
    }
}

fn references_to(entry: &Entry) -> Vec<Reference> {
    let mut references = uids_of(entry);
    references.push(Reference::Dn(entry.dn.clone()));
    references
}

pub(super) fn uids_of(entry: &Entry) -> Vec<Reference> {
    let mut uids = Vec::new();
    for uid in entry.values("uid") {
        uids.push(Reference::uid(&String::from_utf8_lossy(uid)));
    }
    uids
}
