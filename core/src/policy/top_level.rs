//! Reading the top level of a policy, and handing each target to its backend.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;

use super::loader::{Loader, Tree};
use super::templates::{EXTENDS, Expanded, TEMPLATES};
use super::variables::VARS;
use super::{NamedTarget, UnreadDirectory, expansion};
use crate::backend::Backend;
use crate::directory::Roster;
use crate::people::{Accounts, People, TargetPeople};
use crate::problems::{Problem, Problems};
use crate::provenance::Notes;
use crate::section::Section;
use crate::source::{Span, Spanned};
use crate::yaml::{Budget, Fields, Key, Node, ValueType};

/// Each target takes a vocabulary of its own, and is compared with all the others.
const MOST_TARGETS: usize = 2_000;

/// A top-level key with this prefix is a place for anchors, and is not read.
pub(super) const ANCHORS_PREFIX: &str = "x-";

pub(super) const VERSION: Key = Key::new(
    "version",
    ValueType::Constant(1),
    "The format. The main file needs it.",
);
pub(super) const INCLUDE: Key = Key::texts(
    "include",
    "More files of this shape: paths or patterns, relative to this file.",
);
const ANCHORS: Key = Key::new(
    "x-NAME",
    ValueType::AnyWithPrefix(ANCHORS_PREFIX),
    "A place for YAML anchors.",
);
const IDENTITY: Key = Key::text(
    "identity",
    "The server that this must be, as `import` and a plan's JSON give it.",
);

fn system_key(backend: &dyn Backend) -> Key {
    Key::map(backend.key(), "One server.").by_name("Targets by name. Each is one server.")
}

/// What a policy is read from.
pub(super) struct Input<'a> {
    pub loader: &'a Loader<'a>,
    pub tree: &'a Tree,
    /// The names of the targets to read, if not all.
    pub selected: Option<&'a [String]>,
    /// What the directories have said so far.
    pub rosters: &'a [Roster],
}

/// What a policy says. After a mistake it is incomplete, and is not used.
pub(super) struct Contents {
    pub people: People,
    pub targets: Vec<NamedTarget>,
}

/// A target that its backend has yet to read.
struct WrittenTarget<'a> {
    backend: &'a dyn Backend,
    name: Spanned<&'a str>,
    node: &'a Node,
    /// Whether it is its system's only target.
    is_sole: bool,
}

/// Reads a sample, for the sake of the keys that are asked of it.
pub(super) fn read_sample(loader: &Loader<'_>, sample: &Node) {
    let tree = Tree {
        sources: Arc::default(),
        expanded: Expanded {
            root: sample.clone(),
            lineages: Default::default(),
        },
        folder: PathBuf::new(),
        environment: loader.environment.clone(),
        budget: Budget::new(usize::MAX),
    };
    let input = Input {
        loader,
        tree: &tree,
        selected: None,
        rosters: &[],
    };
    read(&input, &Problems::default());
}

pub(super) fn read(input: &Input<'_>, problems: &Problems) -> Contents {
    let Input { loader, tree, .. } = *input;
    let mut top = tree.root().fields("the policy", problems);
    top.describe("Who can do what.");
    check_version(&mut top);
    // These are gone from the tree by now. They are asked for so that a typo is offered them, and
    // the JSON Schema has them.
    for key in [INCLUDE, ANCHORS, VARS, TEMPLATES] {
        top.get(key);
    }
    let mut written = written_targets(&mut top, &loader.backends);
    let names: Vec<&str> = written.iter().map(|target| target.name.value).collect();
    let mut people = People::read(&mut top, &names, loader.directories, &tree.folder);
    // This reports the unknown keys, one of which may be why there is no target.
    drop(top);
    if written.is_empty() && !problems.has_errors() {
        problems.error(no_target(tree.root(), &loader.backends));
    }
    for roster in input.rosters {
        people.fill_groups(roster, problems);
    }
    if let Some(selected) = input.selected {
        written.retain(|target| selected.iter().any(|name| name == target.name.value));
    }

    let targets = read_targets(&written, &mut people, tree, problems);
    Contents { people, targets }
}

fn read_targets(
    written: &[WrittenTarget<'_>],
    people: &mut People,
    tree: &Tree,
    problems: &Problems,
) -> Vec<NamedTarget> {
    if let Some(one_more) = written.get(MOST_TARGETS) {
        let message = format!("the policy has more than {MOST_TARGETS} targets");
        let problem = Problem::new(one_more.name.span, message);
        problems.error(problem.help("split it into several policies"));
        return Vec::new();
    }
    let mut budget = tree.budget.clone();
    let mut targets = Vec::new();
    for (index, target) in written.iter().enumerate() {
        check_name_is_new(&target.name, &written[..index], problems);
        problems.set_lineage(tree.expanded.lineages.get(&target.name.span).cloned());
        targets.extend(read_target(target, people, tree, &mut budget, problems));
        problems.set_lineage(None);
        if budget.is_exceeded() {
            break;
        }
    }
    targets
}

fn check_version(top: &mut Fields<'_>) {
    let problems = top.problems();
    if !top.has(VERSION) {
        let problem = Problem::new(Span::start_of_file(0), "the policy needs `version`");
        problems.error(problem.help("start it with `version: 1`"));
    }
    if let Some(node) = top.get(VERSION)
        && let Some(version) = node.text(problems)
        && version != "1"
    {
        let message = format!("this release reads policies of version 1, not `{version}`");
        problems.error(
            Problem::new(node.span(), message).help("write `version: 1`, or upgrade regrant"),
        );
    }
}

/// The targets of all systems, in the order in which they are written.
fn written_targets<'a>(
    top: &mut Fields<'a>,
    backends: &[&'a dyn Backend],
) -> Vec<WrittenTarget<'a>> {
    let mut targets = Vec::new();
    for &backend in backends {
        let entries: Vec<_> = top.entries(system_key(backend)).collect();
        let is_sole = entries.len() == 1;
        for (name, node) in entries {
            targets.push(WrittenTarget {
                backend,
                name,
                node,
                is_sole,
            });
        }
    }
    targets.sort_by_key(|target| target.name.span);
    targets
}

fn no_target(root: &Node, backends: &[&dyn Backend]) -> Problem {
    let mut keys = Vec::new();
    for backend in backends {
        keys.push(format!("`{}`", backend.key()));
    }
    Problem::new(root.span().start_only(), "the policy has no target")
        .help(format!("add one under {}", keys.join(" or ")))
}

fn check_name_is_new(name: &Spanned<&str>, earlier: &[WrittenTarget<'_>], problems: &Problems) {
    if let Some(first) = earlier
        .iter()
        .find(|target| target.name.value == name.value)
    {
        let problem = Problem::new(name.span, format!("two targets are named `{}`", name.value))
            .related(first.name.span, "the first")
            .help("target names are unique across systems");
        problems.error(problem);
    }
}

fn read_target(
    written: &WrittenTarget<'_>,
    people: &mut People,
    tree: &Tree,
    budget: &mut Budget,
    problems: &Problems,
) -> Option<NamedTarget> {
    let name = &written.name;
    if written.node.is_empty() {
        let problem = Problem::new(name.span, format!("target `{}` has no value", name.value));
        problems.error(problem.help("indent its keys under it"));
        return None;
    }
    let mut fields = written.node.fields("a target", problems);
    fields.get(EXTENDS);
    fields.get(VARS);
    let identity = fields.text(IDENTITY).map(|text| text.value.to_owned());
    people.read_account_rule(name.value, &mut fields);
    if let Err(problem) = expansion::check(name, written.node, people, budget) {
        problems.error(problem);
        fields.leave_unread();
        return None;
    }

    let known = RefCell::new(TargetPeople::default());
    let provenance = RefCell::default();
    let timetable = RefCell::default();
    let notes = Notes {
        provenance: &provenance,
        timetable: &timetable,
    };
    let target = written.backend.target(Section {
        name: name.clone(),
        fields,
        accounts: Accounts {
            people,
            target: name.value,
            known: &known,
            notes,
        },
        notes,
        folder: &tree.folder,
        environment: &tree.environment,
        is_sole: written.is_sole,
    });
    let directory_groups = known.into_inner().directory_groups;
    Some(NamedTarget {
        name: name.value.to_owned(),
        span: name.span,
        backend: written.backend.key(),
        target,
        identity,
        lineage: tree.expanded.lineages.get(&name.span).cloned(),
        provenance: Arc::new(provenance.into_inner()),
        timetable: Arc::new(timetable.into_inner()),
        requested: Arc::default(),
        spares_dropouts: false,
        unread: first_unread(people, &directory_groups),
        directory_groups: Arc::new(directory_groups),
    })
}

fn first_unread(people: &People, groups: &BTreeSet<Arc<str>>) -> Option<UnreadDirectory> {
    let mut origins = groups
        .iter()
        .filter_map(|name| people.groups.origin_of(name));
    let unread = origins.find(|origin| !origin.is_read)?;
    Some(UnreadDirectory {
        directory: unread.directory.clone(),
        cause: None,
    })
}
