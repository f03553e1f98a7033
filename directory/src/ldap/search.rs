//! Searches: for one entry, for one page, and for every page.

use std::collections::HashSet;

use ldap3::asn1::parse_tag;
use ldap3::controls::{Control, ControlType, PagedResults};
use ldap3::{DerefAliases, LdapResult, Scope, SearchOptions};
use regrant_core::{Error, Result};

use super::connection::Connection;
use super::dn::Dn;
use super::entry::Entry;
use crate::errors::{connection_error, input_error, quoted};
use crate::nesting::{MOST_ENTRIES, MOST_PAGES};

/// Asks for no attribute at all.
pub(super) const NO_ATTRIBUTES: &[&str] = &["1.1"];
pub(super) const ANY_ENTRY: &str = "(objectClass=*)";
/// How many values one filter asks for. The answer stays well within OpenLDAP's usual 500 entries.
pub(super) const VALUES_PER_FILTER: usize = 100;

const PAGE_SIZE: i32 = 500;
const SUCCESS: u32 = 0;
const REFERRAL: u32 = 10;
const NO_SUCH_OBJECT: u32 = 32;
const INVALID_DN: u32 = 34;

/// A search of everything under `base`.
#[derive(Clone, Copy)]
pub(super) struct Search<'a> {
    pub base: &'a str,
    pub filter: &'a str,
    pub attributes: &'a [&'a str],
}

#[derive(Default)]
pub(super) struct Found {
    pub entries: Vec<Entry>,
    /// Whether the server said that other servers hold a part of the tree. They are not asked,
    /// since that would send the password to wherever the server points.
    pub has_referrals: bool,
}

pub(super) enum Page {
    /// The cookie asks for the next page, and is empty on the last.
    Read { found: Found, cookie: Vec<u8> },
    /// The search failed. Entries that came before the failure are discarded.
    Refused(Error),
}

struct Answer {
    found: Found,
    result: LdapResult,
}

/// `(|(uid=ann)(uid=bob))`. The values are escaped, so none can change the filter.
pub(super) fn any_of(attribute: &str, values: &[impl AsRef<str>]) -> String {
    let mut filter = "(|".to_owned();
    for value in values {
        filter += &format!("({attribute}={})", ldap3::ldap_escape(value.as_ref()));
    }
    filter + ")"
}

impl Connection<'_> {
    /// The entry at `dn`, unless it is missing, is hidden or does not match `filter`.
    pub async fn entry(&self, dn: &Dn, filter: &str, attributes: &[&str]) -> Result<Option<Entry>> {
        let mut answer = self.ask_for_entry(dn, filter, attributes).await?;
        match answer.result.rc {
            SUCCESS if !answer.found.has_referrals => Ok(answer.found.entries.pop()),
            NO_SUCH_OBJECT => Ok(None),
            _ => Err(self.refusal(dn.text(), &answer)),
        }
    }

    /// A login may be allowed to search under an entry that it cannot read, so success will do.
    pub async fn check_base(&self) -> Result<()> {
        let base = &self.settings.base;
        let answer = self.ask_for_entry(base, ANY_ENTRY, NO_ATTRIBUTES).await?;
        match answer.result.rc {
            SUCCESS => Ok(()),
            _ => Err(self.refusal(base.text(), &answer)),
        }
    }

    /// Every entry that matches. A list that is cut short is an error.
    pub async fn search(&self, search: Search<'_>) -> Result<Found> {
        let mut all = Found::default();
        let mut seen = HashSet::new();
        let mut next_cookie = Vec::new();
        for _ in 0..MOST_PAGES {
            let (found, cookie) = match self.page(search, next_cookie).await? {
                Page::Read { found, cookie } => (found, cookie),
                Page::Refused(error) => return Err(error),
            };
            all.has_referrals |= found.has_referrals;
            for entry in found.entries {
                if !seen.insert(entry.dn.clone()) {
                    let message = format!("{} listed {} twice", self.server(), entry.quoted());
                    return Err(connection_error(message).help("its paging is faulty; try again"));
                }
                all.entries.push(entry);
            }
            if cookie.is_empty() {
                return Ok(all);
            }
            if all.entries.len() > MOST_ENTRIES {
                break;
            }
            next_cookie = cookie;
        }
        Err(self.endless())
    }

    /// One page. OpenLDAP keeps one cookie for a connection, so paged searches must take turns.
    pub async fn page(&self, search: Search<'_>, cookie: Vec<u8>) -> Result<Page> {
        let paging = PagedResults {
            size: PAGE_SIZE,
            cookie,
        };
        let asking = self.ask(search, Scope::Subtree, Some(paging));
        let answer = self.in_time(asking).await?;
        if answer.result.rc != SUCCESS {
            return Ok(Page::Refused(self.refusal(search.base, &answer)));
        }
        Ok(Page::Read {
            cookie: cookie_in(&answer.result).ok_or_else(|| self.malformed())?,
            found: answer.found,
        })
    }

    async fn ask_for_entry(&self, dn: &Dn, filter: &str, attributes: &[&str]) -> Result<Answer> {
        let search = Search {
            base: dn.text(),
            filter,
            attributes,
        };
        self.in_time(self.ask(search, Scope::Base, None)).await
    }

    async fn ask(
        &self,
        search: Search<'_>,
        scope: Scope,
        paging: Option<PagedResults>,
    ) -> Result<Answer> {
        let mut ldap = self.handle();
        // A member that is an alias stands for the entry that it points to.
        ldap.with_search_options(SearchOptions::new().deref(DerefAliases::Finding));
        if let Some(paging) = paging {
            ldap.with_controls(paging);
        }
        let started = ldap.streaming_search(search.base, scope, search.filter, search.attributes);
        let mut stream = started.await.map_err(|_| self.lost())?;
        let mut found = Found::default();
        while let Some(item) = stream.next().await.map_err(|_| self.lost())? {
            if item.is_ref() {
                found.has_referrals = true;
            } else if !item.is_intermediate() {
                let entry = Entry::decode(item.0).ok_or_else(|| self.malformed())?;
                found.entries.push(entry);
            }
            if found.entries.len() > MOST_ENTRIES {
                return Err(self.endless());
            }
        }
        let result = stream.finish().await;
        Ok(Answer { found, result })
    }

    fn refusal(&self, dn: &str, answer: &Answer) -> Error {
        let dn = quoted(dn);
        let said = self.describe(&answer.result);
        match answer.result.rc {
            SUCCESS | REFERRAL => input_error(format!("{dn} is on another server: {said}"))
                .help("referrals are not followed: point `ldap` at a server that holds the entry")
                .help("if it is a member who needs no access, list it in `ignore_members`"),
            NO_SUCH_OBJECT | INVALID_DN => input_error(format!("{dn} cannot be found: {said}"))
                .help("check its spelling, and that the login may read it"),
            _ => {
                let server = self.server();
                connection_error(format!("{server} did not finish a search of {dn}: {said}")).help(
                    "check the login's rights and limits there; in OpenLDAP, \
                     `size.prtotal=unlimited` lets a paged search pass the size limit",
                )
            }
        }
    }

    fn endless(&self) -> Error {
        connection_error(format!(
            "{} sent more than the limit of {MOST_ENTRIES} entries or {MOST_PAGES} pages",
            self.server()
        ))
        .help("check the server's paging, or choose smaller groups")
    }
}

/// A server that does not page sends no control. ldap3's own parser panics at a malformed one.
fn cookie_in(result: &LdapResult) -> Option<Vec<u8>> {
    for control in &result.ctrls {
        if let Control(Some(ControlType::PagedResults), raw) = control {
            let (_, size_and_cookie) = parse_tag(raw.val.as_deref()?).ok()?;
            return size_and_cookie
                .expect_constructed()?
                .pop()?
                .expect_primitive();
        }
    }
    Some(Vec::new())
}
