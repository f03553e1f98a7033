//! Following groups within groups, a level at a time, so that a source can read each level in bulk.
//!
//! Say that `eng` lists `ann` and `sre`, and that `sre` lists `bob` and `eng`. The levels are
//! `[eng]`, `[ann, sre]` and `[bob]`. Nothing is read twice, so the cycle ends there, and both
//! groups come to `ann` and `bob`.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use regrant_core::backend::is_unprintable;
use regrant_core::{Error, Result};

use crate::errors::{about_groups, input_error, quoted};

/// The most people and groups that one directory may give in a run.
pub(crate) const MOST_ENTRIES: usize = 1_000_000;
/// The most pages of one list. It stops a server that pages for ever.
pub(crate) const MOST_PAGES: usize = 10_000;
const MOST_LEVELS: usize = 1_000;

/// What something that a group lists turned out to be.
pub(crate) enum Member<Id> {
    Person(Person),
    Group(Vec<Id>),
    /// Known to get no access, as a disabled account or a printer is.
    LeftOut,
    /// Taken to be deleted, although it may only be hidden.
    Missing,
}

pub(crate) struct Person {
    name: String,
    /// The server's own name for the entry: a DN, or an id.
    entry: String,
}

impl Person {
    pub fn new(name: &str, entry: &str) -> Result<Self> {
        let name = name.trim();
        if name.is_empty() || name.contains(is_unprintable) {
            let message = format!("the name of {} is blank or unprintable", quoted(entry));
            return Err(input_error(message).help("correct it in the directory"));
        }
        Ok(Self {
            name: name.to_owned(),
            entry: entry.to_owned(),
        })
    }
}

struct Node {
    /// The wanted group through which it was first found, which errors about it name.
    wanted_group: usize,
    /// A group's members are indexes of other nodes here.
    member: Option<Member<usize>>,
}

/// The wanted groups, and all that has been found in them so far.
pub(crate) struct Nesting<'a, Id> {
    wanted_groups: &'a [&'a str],
    /// The node of each wanted group.
    roots: Vec<usize>,
    nodes: Vec<Node>,
    indexes: HashMap<Id, usize>,
    unread: Vec<Id>,
    levels: usize,
}

impl<'a, Id: Clone + Eq + Hash> Nesting<'a, Id> {
    /// `ids` are those of `wanted_groups`, and make up the first level.
    pub fn new(wanted_groups: &'a [&'a str], ids: Vec<Id>) -> Self {
        let mut nesting = Self {
            wanted_groups,
            roots: Vec::new(),
            nodes: Vec::new(),
            indexes: HashMap::new(),
            unread: Vec::new(),
            levels: 0,
        };
        for (wanted_group, id) in ids.into_iter().enumerate() {
            let root = nesting.find_or_add(id, wanted_group);
            nesting.roots.push(root);
        }
        nesting
    }

    /// What has been listed and not yet read. Each must be given to [`Self::record`].
    pub fn next_level(&mut self) -> Result<Option<Vec<Id>>> {
        let Some(first) = self.unread.first() else {
            return Ok(None);
        };
        self.levels += 1;
        if self.levels > MOST_LEVELS {
            let message = format!("groups nest deeper than the limit of {MOST_LEVELS} levels");
            return Err(self.about(first, input_error(message)));
        }
        Ok(Some(std::mem::take(&mut self.unread)))
    }

    /// Takes what reading `id` gave. An error comes back with the name of a wanted group.
    pub fn record(&mut self, id: &Id, read: Result<Member<Id>>) -> Result<()> {
        let index = self.indexes[id];
        let member = match read.map_err(|error| self.about(id, error))? {
            Member::Person(person) => Member::Person(person),
            Member::LeftOut => Member::LeftOut,
            Member::Missing => Member::Missing,
            Member::Group(ids) => {
                let wanted_group = self.nodes[index].wanted_group;
                let mut members = Vec::with_capacity(ids.len());
                for id in ids {
                    members.push(self.find_or_add(id, wanted_group));
                }
                Member::Group(members)
            }
        };
        self.nodes[index].member = Some(member);
        if self.nodes.len() > MOST_ENTRIES {
            let message = format!("the groups hold more than the limit of {MOST_ENTRIES} members");
            return Err(self.about(id, input_error(message)));
        }
        Ok(())
    }

    /// Says which wanted group an error about `id` keeps from being read.
    pub fn about(&self, id: &Id, error: Error) -> Error {
        self.about_node(&self.nodes[self.indexes[id]], error)
    }

    /// The people of each wanted group.
    pub fn finish(self) -> Result<Vec<Vec<String>>> {
        self.check_names_are_unique()?;
        let mut groups = Vec::new();
        for (&root, &name) in self.roots.iter().zip(self.wanted_groups) {
            let people = self.people_in(root);
            groups.push(people.map_err(|error| about_groups(&[name], error))?);
        }
        Ok(groups)
    }

    fn find_or_add(&mut self, id: Id, wanted_group: usize) -> usize {
        if let Some(&index) = self.indexes.get(&id) {
            return index;
        }
        let index = self.nodes.len();
        self.nodes.push(Node {
            wanted_group,
            member: None,
        });
        self.unread.push(id.clone());
        self.indexes.insert(id, index);
        index
    }

    fn about_node(&self, node: &Node, error: Error) -> Error {
        about_groups(&[self.wanted_groups[node.wanted_group]], error)
    }

    /// Two people of one name would share an account, and each would get the other's access. Some
    /// systems ignore the case of a name, so this does too.
    fn check_names_are_unique(&self) -> Result<()> {
        let mut by_name = HashMap::new();
        for node in &self.nodes {
            if let Some(Member::Person(person)) = &node.member
                && let Some(other) = by_name.insert(person.name.to_lowercase(), person)
                && other.entry != person.entry
            {
                let message = format!(
                    "{} and {} are both called {}",
                    quoted(&other.entry),
                    quoted(&person.entry),
                    quoted(&person.name)
                );
                let help = "rename one, or set `name_attribute` to an attribute that is unique";
                return Err(self.about_node(node, input_error(message).help(help)));
            }
        }
        Ok(())
    }

    fn people_in(&self, root: usize) -> Result<Vec<String>> {
        let mut names = Vec::new();
        let mut has_missing = false;
        let mut has_left_out = false;
        let mut seen = HashSet::from([root]);
        let mut pending = vec![root];
        while let Some(index) = pending.pop() {
            match &self.nodes[index].member {
                Some(Member::Person(person)) => names.push(person.name.clone()),
                Some(Member::Group(members)) => {
                    for &member in members {
                        if seen.insert(member) {
                            pending.push(member);
                        }
                    }
                }
                Some(Member::LeftOut) => has_left_out = true,
                Some(Member::Missing) => has_missing = true,
                None => return Err(input_error("one of its members was not read")),
            }
        }
        if has_missing && !has_left_out && names.is_empty() {
            return Err(
                input_error("none of the members that it lists can be found").help(
                    "let the login read them, or take them out of the group if they are deleted",
                ),
            );
        }
        // One entry can be listed in two ways, such as by its DN and by its uid.
        names.sort_unstable();
        names.dedup();
        Ok(names)
    }
}
