//! Why a target's entries are there: the `reason` that each gives, and the group that each member
//! came from.
//!
//! Neither changes what is wanted, so neither passes through resolving and diffing. A change knows
//! the place of its entry, and they are looked up by that.

use std::cell::RefCell;
use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::problems::Problem;
use crate::source::{Span, Spanned};
use crate::timetable::{Requestable, Timetable};
use crate::yaml::{Fields, Key};

const REASON: Key = Key::text(
    "reason",
    "Why it is there. Plans, records and reviews show it.",
);
/// A reason is repeated for each change and each answer that it explains.
const LONGEST_REASON: usize = 500;

/// The group through which someone has a membership, a login or a level.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Source {
    /// The group that the entry names.
    pub group: Arc<str>,
    /// The group within that one that has them, if they are not in it directly.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub subgroup: Option<Arc<str>>,
    /// The directory that says so, unless the policy lists them itself.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub directory: Option<Arc<str>>,
}

/// "group:staff > eng from corp"
impl fmt::Display for Source {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "group:{}", self.group)?;
        if let Some(subgroup) = &self.subgroup {
            write!(formatter, " > {subgroup}")?;
        }
        if let Some(directory) = &self.directory {
            write!(formatter, " from {directory}")?;
        }
        Ok(())
    }
}

/// Someone in a group, on one target.
#[derive(Clone)]
pub(crate) struct Member {
    pub person: Arc<str>,
    /// Their account, and the place in `groups` that has them.
    pub principal: Spanned<String>,
    /// Whether a directory chose the account's name.
    pub is_from_directory: bool,
    /// `None` for someone whom a list names outright.
    pub source: Option<Arc<Source>>,
}

/// All who are in a group at any depth, on one target.
#[derive(Default)]
pub(crate) struct GroupMembers {
    members: Vec<Member>,
    /// The index of each by their account in lower case, since a server may fold it.
    indexes: FxHashMap<String, usize>,
    /// Whether some of it is in a directory that has not been read.
    pub is_partial: bool,
}

impl GroupMembers {
    pub fn add(&mut self, member: Member) {
        let key = member.principal.value.to_lowercase();
        self.indexes.entry(key).or_insert(self.members.len());
        self.members.push(member);
    }

    pub fn iter(&self) -> impl Iterator<Item = &Member> {
        self.members.iter()
    }
}

/// What is known of one target's entries, by their places.
#[derive(Default)]
pub(crate) struct Provenance {
    reasons: FxHashMap<Span, Arc<str>>,
    groups: FxHashMap<Span, Arc<GroupMembers>>,
}

impl Provenance {
    pub fn has_reasons(&self) -> bool {
        !self.reasons.is_empty()
    }

    pub fn reason(&self, entry: Span) -> Option<&Arc<str>> {
        self.reasons.get(&entry)
    }

    /// Where `principal` came from, if the entry names a group.
    pub fn source(&self, entry: Span, principal: &str) -> Option<&Arc<Source>> {
        let group = self.groups.get(&entry)?;
        let index = group.indexes.get(&principal.to_lowercase())?;
        group.members[*index].source.as_ref()
    }
}

/// Where a backend notes the `reason` of its entries, for plans, records and reviews to show, and
/// their `expires`, for a watch to wake at.
#[derive(Clone, Copy)]
pub struct Notes<'a> {
    pub(crate) provenance: &'a RefCell<Provenance>,
    pub(crate) timetable: &'a RefCell<Timetable>,
}

impl Notes<'_> {
    /// Reads the time under `key` at which an entry ends, and notes it.
    pub fn read_and_note_expiry(&self, fields: &mut Fields<'_>, key: Key) -> Option<Timestamp> {
        let expires = fields.time(key)?;
        self.timetable.borrow_mut().expiries.insert(expires);
        Some(expires)
    }

    /// Reads the key `reason` of an entry. A reason that YAML folds over several lines becomes one.
    pub fn read_reason(&self, fields: &mut Fields<'_>) -> Option<Arc<str>> {
        let text = fields.text(REASON)?;
        if text.value.chars().count() > LONGEST_REASON {
            let message = format!("a `reason` has at most {LONGEST_REASON} characters");
            let problem = Problem::new(text.span, message).help("put the rest in a comment");
            fields.problems().error(problem);
            return None;
        }
        Some(
            Vec::from_iter(text.value.split_whitespace())
                .join(" ")
                .into(),
        )
    }

    /// Reads the key `reason` of the entry at `span`, and notes it.
    pub fn read_and_note_reason(&self, span: Span, fields: &mut Fields<'_>) {
        self.note_reason(span, self.read_reason(fields));
    }

    /// Says why the entry at `span` is there, if it has a reason.
    pub fn note_reason(&self, span: Span, reason: Option<Arc<str>>) {
        if let Some(reason) = reason {
            self.provenance.borrow_mut().reasons.insert(span, reason);
        }
    }

    pub(crate) fn note_group(&self, entry: Span, members: Arc<GroupMembers>) {
        self.provenance.borrow_mut().groups.insert(entry, members);
    }

    pub(crate) fn note_logins(&self) {
        self.timetable.borrow_mut().has_logins = true;
    }

    pub(crate) fn note_requestable(&self, requestable: Requestable) {
        self.timetable.borrow_mut().requestable.push(requestable);
    }
}
