//! One target's section of a policy that is being written, by an import or a conversion.
//!
//! A backend fills a [`Draft`] with roles and small rules. The `drafted` module then joins the
//! rules and writes the text.

mod groups;
mod rule;
mod sharing;
mod size;
mod tidy;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};

pub use self::groups::PeopleList;
pub use self::rule::{DraftFuture, DraftRule, RuleList};
pub(crate) use self::size::{MOST_ENTRIES, too_large, too_many_entries};
use crate::people::GROUP_PREFIX;
use crate::rules::{Dialect, Placeholder};

/// The memberships on one side of a role: each other end, with the options that are not the
/// default.
pub type DraftMemberships = BTreeMap<String, BTreeMap<&'static str, bool>>;

/// One entry of `roles`.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct DraftRole {
    /// Whether it is the policy's own. Otherwise it is written as `external`.
    pub is_managed: bool,
    /// Its own keys, in the order in which they are written.
    pub attributes: Map<String, Value>,
    /// The roles that it is in.
    pub member_of: DraftMemberships,
    /// The whole list of the roles in it.
    pub members: Option<DraftMemberships>,
    /// The whole list of the users in it.
    pub users: Option<DraftMemberships>,
    /// The schemas that `{schema}` in its name stands for.
    pub for_schemas: Vec<String>,
    /// The databases that `{database}` in its name stands for.
    pub for_databases: Vec<String>,
}

impl DraftRole {
    /// An external role is someone else's, so it keeps no attributes.
    fn make_external(&mut self) {
        self.is_managed = false;
        self.attributes.clear();
    }
}

/// From a target's name to the key and value that say where it is.
type Connection = fn(&str) -> (&'static str, String);

/// One target's section. Names in it are spelled as a policy spells them; quoting for YAML is left
/// to the core.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Draft {
    /// The target's name.
    pub(crate) name: String,
    /// What to write if its system has other targets too, so that the usual variables will not do.
    pub connection: Option<Connection>,
    /// Keys other than those below, in the order in which they are written.
    pub keys: Map<String, Value>,
    /// The roles by name.
    pub roles: BTreeMap<String, DraftRole>,
    /// The rules in any order. Those that differ only in whom or what they name are joined.
    pub rules: Vec<DraftRule>,
    /// The people of each group that its lists name.
    pub(crate) groups: BTreeMap<String, BTreeSet<String>>,
    pub(crate) notes: Vec<String>,
    /// The roles to which another target of a conversion gives something, so that this one must
    /// not manage them.
    pub(crate) shared_roles: BTreeSet<String>,
}

impl Draft {
    /// The role called `name`, which is added as an external one if it is new.
    pub fn role(&mut self, name: &str) -> &mut DraftRole {
        self.roles.entry(name.to_owned()).or_default()
    }

    /// Tells the user of something that the policy leaves out or says differently.
    pub fn note(&mut self, sentence: impl Into<String>) {
        self.notes.push(sentence.into());
    }

    /// Makes every role external, for when some of what they hold could not be read.
    pub fn release_roles(&mut self) {
        let mut has_released = false;
        for role in self.roles.values_mut() {
            if role.is_managed {
                role.make_external();
                has_released = true;
            }
        }
        if has_released {
            self.note("every role is external, so that none loses what a skipped resource gave it");
        }
    }

    /// Whether there is nothing to write. There may still be notes.
    pub(crate) fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.roles.is_empty() && self.rules.is_empty()
    }

    fn manages(&self, name: &str) -> bool {
        self.roles.get(name).is_some_and(|role| role.is_managed)
    }

    /// The roles that it gives something to or puts someone in, and does not manage.
    pub(crate) fn borrowed_roles(&self) -> BTreeSet<String> {
        let mut borrowed = BTreeSet::new();
        for (name, role) in &self.roles {
            if !role.is_managed {
                borrowed.insert(name.clone());
            }
            for parent in role.member_of.keys() {
                if !self.manages(parent) {
                    borrowed.insert(parent.clone());
                }
            }
        }
        borrowed
    }
}

/// `name` if it is free, or else the first of `name_2`, `name_3` and so on that is.
pub(crate) fn unused_name(name: &str, is_taken: impl Fn(&str) -> bool) -> String {
    let mut candidate = name.to_owned();
    let mut number = 1;
    while is_taken(&candidate) {
        number += 1;
        candidate = format!("{name}_{number}");
    }
    candidate
}

/// Whether a policy that writes `name` means that principal, and not a group, a template or
/// someone else.
pub fn can_name(dialect: &dyn Dialect, name: &str) -> bool {
    let is_template =
        name.contains('{') && Placeholder::finest_in(name, &dialect.vocabulary()).is_some();
    let is_syntax = is_template || name.starts_with(GROUP_PREFIX) || name == "<<";
    if is_syntax || name.trim().is_empty() {
        return false;
    }
    dialect.principal(name).is_ok_and(|read| read == name)
}
