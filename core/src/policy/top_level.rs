//! Reading the top level of a policy, and handing each target to its backend.

use std::path::Path;

use super::NamedTarget;
use crate::backend::Backend;
use crate::people::{Accounts, People};
use crate::problems::{Problem, Problems};
use crate::section::Section;
use crate::source::{Span, Spanned};
use crate::yaml::{Fields, Key, Node, ValueType};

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
/// The one key that the core reads of every target.
const IDENTITY: Key = Key::text(
    "identity",
    "The server that this must be, as `import` and a plan's JSON give it.",
);

fn system_key(backend: &dyn Backend) -> Key {
    Key::map(backend.key(), "One server.").by_name("Targets by name. Each is one server.")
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

/// Reads the merged tree of a policy whose main file is in `folder`.
pub(super) fn read(
    root: &Node,
    folder: &Path,
    backends: &[&dyn Backend],
    problems: &Problems,
) -> Contents {
    let mut top = root.fields("the policy", problems);
    top.describe("Who can do what.");
    check_version(&mut top);
    // These two are gone from the merged tree. They are asked for so that a typo is offered them,
    // and the JSON Schema has them.
    top.get(INCLUDE);
    top.get(ANCHORS);
    let written = written_targets(&mut top, backends);
    let names: Vec<&str> = written.iter().map(|target| target.name.value).collect();
    let people = People::read(&mut top, &names);
    // This reports the unknown keys, one of which may be why there is no target.
    drop(top);
    if written.is_empty() && !problems.has_errors() {
        problems.error(no_target(root, backends));
    }

    let mut targets = Vec::new();
    for (index, target) in written.iter().enumerate() {
        check_name_is_new(&target.name, &written[..index], problems);
        if let Some(target) = read_target(target, &people, folder, problems) {
            targets.push(target);
        }
    }
    Contents { people, targets }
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
    people: &People,
    folder: &Path,
    problems: &Problems,
) -> Option<NamedTarget> {
    let name = &written.name;
    if written.node.is_empty() {
        let problem = Problem::new(name.span, format!("target `{}` has no value", name.value));
        problems.error(problem.help("indent its keys under it"));
        return None;
    }
    let mut fields = written.node.fields("a target", problems);
    let identity = fields.text(IDENTITY).map(|text| text.value.to_owned());
    let target = written.backend.target(Section {
        name: name.clone(),
        fields,
        accounts: Accounts {
            people,
            target: name.value,
        },
        folder,
        is_sole: written.is_sole,
    });
    Some(NamedTarget {
        name: name.value.to_owned(),
        backend: written.backend.key(),
        target,
        identity,
    })
}
