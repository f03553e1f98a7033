//! `groups`: lists of people and of other groups, and those that come from a directory.

use std::collections::VecDeque;
use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::FxHashSet;

use super::directories::DeclaredDirectory;
use crate::problems::{Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::{did_you_mean, some_of};
use crate::yaml::{Fields, Key, Node, ValueType};

/// Marks a name as a group's, as in `group:engineers`.
pub(crate) const GROUP_PREFIX: &str = "group:";

pub(crate) const GROUPS: Key = Key::new(
    "groups",
    ValueType::TextsOrMap,
    "The people and the groups in it, or where in a directory it is.",
)
.by_name("Groups of people, used as `group:NAME`.");
const FROM: Key = Key::text("from", "The directory, by its name under `directories`.");
const GROUP: Key = Key::text("group", "What the directory calls the group.");
const ALLOW_EMPTY: Key = Key::flag(
    "allow_empty",
    "Accepts that the directory has nobody in it.",
);

/// One entry of `groups`.
pub(crate) struct Group {
    pub name: Arc<str>,
    /// Those who are in it directly. In a directory's group, each has the place of the group.
    pub(super) people: Vec<Spanned<Arc<str>>>,
    /// The indexes of the groups in it.
    subgroups: Vec<Spanned<usize>>,
    pub origin: Option<DirectoryGroup>,
}

/// Where in a directory a group is.
pub(crate) struct DirectoryGroup {
    pub directory: Arc<str>,
    /// What the directory calls it.
    pub name: String,
    pub span: Span,
    pub allows_empty: bool,
    /// Until it is, the group has nobody in it, and no plan may rest on that.
    pub is_read: bool,
}

/// All groups, in the order in which they are written.
#[derive(Default)]
pub(crate) struct Groups(IndexMap<Arc<str>, Group>);

impl Groups {
    pub(super) fn read(
        top: &mut Fields<'_>,
        directories: &IndexMap<String, DeclaredDirectory>,
    ) -> Self {
        let problems = top.problems();
        let written = Vec::from_iter(top.entries(GROUPS));
        let mut groups = Self::default();
        // A group may list one that is written after it.
        for (name, _) in &written {
            let group = Group {
                name: name.value.into(),
                people: Vec::new(),
                subgroups: Vec::new(),
                origin: None,
            };
            groups.0.insert(group.name.clone(), group);
        }
        for (name, node) in &written {
            if node.is_map() {
                groups.0[name.value].origin = read_origin(name.span, node, directories, problems);
            } else {
                groups.read_list(name.value, node, problems);
            }
        }
        groups.check_for_cycles(problems);
        groups
    }

    fn read_list(&mut self, name: &str, node: &Node, problems: &Problems) {
        for item in node.texts(problems) {
            let span = item.span;
            if !item.value.starts_with(GROUP_PREFIX) {
                let value = item.value.into();
                self.0[name].people.push(Spanned { value, span });
            } else if let Some(value) = self.find(&item, problems) {
                self.0[name].subgroups.push(Spanned { value, span });
            }
        }
    }

    /// The index of the group that `text` names, if it is `group:NAME` and there is one.
    pub fn index_of(&self, text: &str) -> Option<usize> {
        self.0.get_index_of(text.strip_prefix(GROUP_PREFIX)?.trim())
    }

    /// The same, where there must be one.
    pub(super) fn find(&self, text: &Spanned<&str>, problems: &Problems) -> Option<usize> {
        let index = self.index_of(text.value);
        if index.is_none() {
            let name = text.value.trim_start_matches(GROUP_PREFIX).trim();
            let mut problem = Problem::new(text.span, format!("there is no group `{name}`"))
                .help("define it under `groups`");
            if problems.has_room() {
                problem = problem.maybe_help(did_you_mean(name, self.0.keys()));
            }
            problems.error(problem);
        }
        index
    }

    /// Where in a directory the group called `name` is, if it is in one.
    pub fn origin_of(&self, name: &str) -> Option<&DirectoryGroup> {
        self.0.get(name)?.origin.as_ref()
    }

    pub fn iter(&self) -> impl Iterator<Item = &Group> {
        self.0.values()
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = &mut Group> {
        self.0.values_mut()
    }

    /// The group at `index`, and all that it holds at any depth, each once and the nearest first.
    pub(super) fn with_subgroups(&self, index: usize) -> Vec<&Group> {
        let mut seen = FxHashSet::from_iter([index]);
        let mut waiting = VecDeque::from([index]);
        let mut found = Vec::new();
        while let Some(next) = waiting.pop_front() {
            let group = &self.0[next];
            found.push(group);
            for subgroup in &group.subgroups {
                if seen.insert(subgroup.value) {
                    waiting.push_back(subgroup.value);
                }
            }
        }
        found
    }

    /// Walks down from each group, with a stack of its own since groups can nest to any depth. A
    /// cycle is a step to a group that is still on the way.
    fn check_for_cycles(&self, problems: &Problems) {
        let mut seen = FxHashSet::default();
        // The groups on the way, each with the subgroups that are still to be visited.
        let mut way = IndexMap::new();
        for start in 0..self.0.len() {
            if seen.insert(start) {
                way.insert(start, self.0[start].subgroups.iter());
            }
            while let Some((_, unvisited)) = way.last_mut() {
                let Some(next) = unvisited.next() else {
                    way.pop();
                    continue;
                };
                if let Some(position) = way.get_index_of(&next.value) {
                    let circle = way[position..].keys().map(|&index| &self.0[index].name);
                    return problems.error(cycle(next.span, circle));
                }
                if seen.insert(next.value) {
                    way.insert(next.value, self.0[next.value].subgroups.iter());
                }
            }
        }
    }
}

impl Group {
    /// How many groups it lists.
    pub(super) fn subgroup_count(&self) -> usize {
        self.subgroups.len()
    }
}

fn cycle<'a>(span: Span, circle: impl ExactSizeIterator<Item = &'a Arc<str>>) -> Problem {
    let message = match circle.len() {
        1 => format!("the group {} is in itself", some_of(circle, 1)),
        _ => format!("these groups are in each other: {}", some_of(circle, 10)),
    };
    Problem::new(span, message).help("remove one of the entries that close the cycle")
}

fn read_origin(
    span: Span,
    node: &Node,
    directories: &IndexMap<String, DeclaredDirectory>,
    problems: &Problems,
) -> Option<DirectoryGroup> {
    let mut fields = node.fields("a group from a directory", problems);
    let directory = fields.require(FROM);
    let name = fields.require(GROUP);
    let allows_empty = fields.is_on(ALLOW_EMPTY);

    let directory = directory?.spanned_text(problems)?;
    if !directories.contains_key(directory.value) {
        let message = format!("there is no directory `{}`", directory.value);
        let problem = Problem::new(directory.span, message).help("define it under `directories`");
        problems.error(problem.maybe_help(did_you_mean(directory.value, directories.keys())));
        return None;
    }
    Some(DirectoryGroup {
        directory: directory.value.into(),
        name: name?.text(problems)?.to_owned(),
        span,
        allows_empty,
        is_read: false,
    })
}
