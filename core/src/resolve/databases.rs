//! The databases that a rule is tried in, in a system whose names leave theirs out.

use std::collections::BTreeSet;

use super::Resolver;
use super::find::{Purpose, Search};
use super::missing::IfMissing;
use crate::model::{ObjectId, Presence};
use crate::rules::Rule;

/// Where a rule's names are looked up. Both lists are empty where names have their database.
#[derive(Default)]
pub(super) struct Databases {
    /// Those that must hold what the rule names.
    pub required: Vec<ObjectId>,
    /// Those out of scope in which a `forbid` rule holds all the same, if they have such objects.
    pub optional: Vec<ObjectId>,
}

impl Resolver<'_> {
    /// The databases that the rule's `in` names, or without it those of the scope.
    pub fn databases_of(&self, rule: &Rule, if_missing: IfMissing) -> Databases {
        let mut databases = Databases::default();
        let Some(kind) = self.state.vocabulary.omitted_container() else {
            return databases;
        };
        let search = Search {
            databases: &[],
            if_missing,
            purpose: Purpose::of(rule),
        };

        let mut found = BTreeSet::new();
        let mut named_exactly = BTreeSet::<ObjectId>::new();
        for name in &rule.databases {
            let matched = self.find_in(None, name, &[kind], &[], &search);
            if name.is_exact() {
                named_exactly.extend(&matched);
            }
            found.extend(matched);
        }
        if rule.databases.is_empty() {
            for id in self.all_databases() {
                let is_judged = search.purpose == Purpose::Judge && self.is_listed(id);
                if self.wanted.is_in_scope(id) || is_judged {
                    found.insert(id);
                }
            }
        }

        for id in found {
            if self.wanted.is_in_scope(id) || named_exactly.contains(&id) {
                databases.required.push(id);
            } else {
                databases.optional.push(id);
            }
        }
        // A typo in a name has to be reported somewhere.
        if databases.required.is_empty() {
            databases.required = std::mem::take(&mut databases.optional);
        }
        databases
    }

    /// Whether `scope.databases` takes the database in, whatever `scope.except` says.
    fn is_listed(&self, id: ObjectId) -> bool {
        let database = self.state.object(id);
        let is_default = Some(id) == self.state.default_database;
        let is_system = database.presence == Presence::System;
        self.rules
            .scope
            .lists_database(database.name(), is_default, is_system)
    }
}
