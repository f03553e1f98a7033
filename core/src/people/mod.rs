//! `directories`, `groups` and `people`: persons, written once for every target.
//!
//! A name passes through up to two rules on its way from a directory to a server:
//!
//! ```text
//! Ann.Lee@example.com --person_names--> ann.lee --account_names--> ann_lee
//! in the directory                      the person                 her account on one target
//! ```

mod accounts;
mod claims;
mod directories;
mod groups;
mod name_rule;
mod person;

use std::borrow::Cow;
use std::path::Path;

use indexmap::IndexMap;
use rustc_hash::FxHashMap;

pub(crate) use self::accounts::TargetPeople;
pub use self::accounts::{Account, Accounts};
use self::directories::Spellings;
pub(crate) use self::directories::{DIRECTORIES, DeclaredDirectory};
pub(crate) use self::groups::{GROUP_PREFIX, GROUPS, Groups};
use self::name_rule::NameRule;
use self::person::Person;
pub(crate) use self::person::{ACCOUNTS, NOT_ON, PEOPLE};
use crate::directory::{DirectoryReader, Roster};
use crate::problems::Problems;
use crate::source::Spanned;
use crate::yaml::{Fields, Key, weight_of_scalar};

const ACCOUNT_NAMES: Key = Key::map(
    "account_names",
    "Turns a person's name into that of their account here, unless `people` gives one.",
);

/// The directories, the groups and the people of a policy.
#[derive(Default)]
pub(crate) struct People {
    pub directories: IndexMap<String, DeclaredDirectory>,
    pub groups: Groups,
    persons: IndexMap<String, Person>,
    /// The `account_names` of the targets that have them.
    account_rules: FxHashMap<String, NameRule>,
}

impl People {
    /// Reads the top of a policy whose targets are named `targets`, and whose main file is in
    /// `folder`.
    pub fn read(
        top: &mut Fields<'_>,
        targets: &[&str],
        reader: Option<DirectoryReader>,
        folder: &Path,
    ) -> Self {
        let directories = directories::read(top, reader, folder);
        let groups = Groups::read(top, &directories);
        let mut persons = IndexMap::new();
        for (name, node) in top.entries(PEOPLE) {
            let person = Person::read(name.span, node, targets, top.problems());
            persons.insert(name.value.to_owned(), person);
        }
        Self {
            directories,
            groups,
            persons,
            account_rules: FxHashMap::default(),
        }
    }

    /// Reads a target's `account_names`.
    pub fn read_account_rule(&mut self, target: &str, fields: &mut Fields<'_>) {
        if let Some(rule) = NameRule::read(fields, ACCOUNT_NAMES) {
            self.account_rules.insert(target.to_owned(), rule);
        }
    }

    /// Puts the people of one directory in the groups that it has answered for.
    pub fn fill_groups(&mut self, roster: &Roster, problems: &Problems) {
        let Some(directory) = self.directories.get(&roster.name) else {
            return;
        };
        let mut spellings = Spellings::default();
        for name in self.persons.keys() {
            spellings.insert(name.to_lowercase(), name);
        }
        let people = directory.people_in(roster, &spellings, problems);

        for group in self.groups.iter_mut() {
            let Some(origin) = &mut group.origin else {
                continue;
            };
            let answer = roster.groups.get(&origin.name);
            let Some(names) = answer.filter(|_| *origin.directory == roster.name) else {
                continue;
            };
            origin.is_read = true;
            for person in names.iter().filter_map(|name| people.get(name.as_str())) {
                group.people.push(Spanned {
                    value: person.clone(),
                    span: origin.span,
                });
            }
        }
    }

    /// The account that the person called `name` has on `target`, unless they are `not_on` it.
    pub fn account<'a>(&'a self, name: &'a str, target: &str) -> Option<Cow<'a, str>> {
        if let Some(person) = self.persons.get(name) {
            if !person.is_on(target) {
                return None;
            }
            if let Some(account) = person.accounts.get(target) {
                return Some(account.into());
            }
        }
        Some(match self.account_rules.get(target) {
            Some(rule) => rule.apply(name),
            None => name.into(),
        })
    }

    /// Those who have left, each with the place that says so.
    pub fn leavers(&self) -> impl Iterator<Item = Spanned<&str>> {
        let leavers = self.persons.iter().filter(|(_, each)| each.is_offboarded);
        leavers.map(|(name, person)| Spanned {
            value: name.as_str(),
            span: person.span,
        })
    }

    /// Everyone whom a group or `people` names, some more than once.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let members = self.groups.iter().flat_map(|group| &group.people);
        let grouped = members.map(|member| &*member.value);
        self.persons.keys().map(String::as_str).chain(grouped)
    }

    /// How many values the group at `index` counts as, each time that it is used on `target`.
    pub fn weight_of_group(&self, index: usize, target: &str) -> usize {
        let mut weight = 0;
        for group in self.groups.with_subgroups(index) {
            weight += group.subgroup_count();
            for person in &group.people {
                weight += self.weight_of_person(&person.value, target);
            }
        }
        weight
    }

    /// The same for one person.
    pub fn weight_of_person(&self, name: &str, target: &str) -> usize {
        weight_of_scalar(&self.account(name, target).unwrap_or_default())
    }

    fn has_left(&self, name: &str) -> bool {
        self.persons
            .get(name)
            .is_some_and(|each| each.is_offboarded)
    }

    /// Whether `people` gives the person's account on `target` in so many words.
    fn states_account(&self, name: &str, target: &str) -> bool {
        let person = self.persons.get(name);
        person.is_some_and(|person| person.accounts.contains_key(target))
    }
}
