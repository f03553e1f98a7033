//! Reading a list of principals: `[bob, group:devs, { user: eve, expires: 2030-03-01 }]`.

use std::sync::Arc;

use jiff::Timestamp;
use regrant_core::backend::{Account, Accounts, Fields, Key, Node, Notes, Problems, Span, Spanned};

use super::keys;
use crate::names;

/// One principal in a list.
#[derive(Clone, Debug)]
pub(crate) struct Holder {
    pub principal: String,
    pub span: Span,
    pub mention: Mention,
    /// Whether a directory chose the name.
    pub is_from_directory: bool,
    pub expires: Option<Timestamp>,
}

impl Holder {
    pub fn has_expired(&self, now: Timestamp) -> bool {
        self.expires.is_some_and(|expires| expires <= now)
    }
}

/// How a list comes to cover a principal. Being named counts for more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Mention {
    /// As a member of one of the policy's groups, `group:NAME`.
    ByGroup,
    ByName,
}

/// One item of a list, which may name a group.
pub(super) struct Item<'a> {
    pub name: Spanned<&'a str>,
    expires: Option<Timestamp>,
    pub reason: Option<Arc<str>>,
}

/// Reads lists for one target.
#[derive(Clone, Copy)]
pub(super) struct HolderReader<'a> {
    pub accounts: Accounts<'a>,
    pub problems: &'a Problems,
    pub notes: Notes<'a>,
}

impl<'a> HolderReader<'a> {
    /// A name, or the long form with `expires` or `reason`.
    pub fn item<'n>(&self, node: &'n Node) -> Option<Item<'n>>
    where
        'a: 'n,
    {
        if !node.has_any(&[keys::HOLDER, keys::EXPIRES]) {
            let name = node.spanned_text(self.problems)?;
            return Some(Item {
                name,
                expires: None,
                reason: None,
            });
        }
        let mut fields = node.fields("an entry that expires", self.problems);
        fields.describe("Someone whose access has an end or a reason.");
        let name = fields.require(keys::HOLDER);
        let expires = self.notes.read_and_note_expiry(&mut fields, keys::EXPIRES);
        let reason = self.notes.read_reason(&mut fields);
        let name = name?.spanned_text(self.problems)?;
        Some(Item {
            name,
            expires,
            reason,
        })
    }

    /// Everyone in a list that takes no long form.
    pub fn plain_list(&self, fields: &mut Fields<'_>, key: Key) -> Vec<Holder> {
        let mut holders = Vec::new();
        for name in fields.texts(key).unwrap_or_default() {
            holders.extend(self.named(name));
        }
        holders
    }

    /// The principal called `name`, or each member of a group.
    pub fn named(&self, name: Spanned<&str>) -> Vec<Holder> {
        self.holders(&Item {
            name,
            expires: None,
            reason: None,
        })
    }

    /// The principal that an item names, or each member of a group.
    pub fn holders(&self, item: &Item<'_>) -> Vec<Holder> {
        let span = item.name.span;
        self.notes.note_reason(span, item.reason.clone());
        let holder = |principal, mention, is_from_directory| Holder {
            principal,
            span,
            mention,
            is_from_directory,
            expires: item.expires,
        };
        let Some(members) = self.accounts.group(&item.name, self.problems, user_of) else {
            let parsed = self
                .problems
                .accept(span, names::parse_principal(item.name.value));
            return Vec::from_iter(parsed.map(|name| holder(name, Mention::ByName, false)));
        };
        let mut holders = Vec::new();
        for member in members {
            let name = member.name.into_owned();
            holders.push(holder(name, Mention::ByGroup, member.is_from_directory));
        }
        holders
    }
}

/// The user for the account of someone in a group.
fn user_of(account: &Account<'_>) -> Result<String, String> {
    let user = names::parse_user(account.name.trim())?;
    if account.is_from_directory && user.eq_ignore_ascii_case(names::EVERYONE) {
        return Err(format!("`{user}` is everyone, not a person's account"));
    }
    Ok(user)
}
