//! Working out `templates`, `extends` and variables, so that each target stands on its own.
//!
//! Variables are filled in before a target is laid over its templates. So a target's `svc_prod`
//! meets the template's `svc_${env}`.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxHashMap;

use super::expansion::{too_large, weight};
use super::overlay::overlay;
use super::shared_passwords::SharedPasswords;
use super::variables::{Filling, VARS, Variables, check_keys_differ};
use crate::problems::{Lineage, Problem, Problems};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Entry, Key, Node, Value};

pub(super) const TEMPLATES: Key = Key::map("templates", "The keys that its targets share.")
    .by_name("Templates by name, which targets extend.");
pub(super) const EXTENDS: Key = Key::texts(
    "extends",
    "The templates whose keys it has too. A later one wins, and its own keys win over all.",
);

/// How many templates may lie between a target and the last one.
const DEEPEST_TEMPLATE: usize = 16;

/// A policy's tree with no template and no variable left in it.
pub(super) struct Expanded {
    pub root: Node,
    /// For each target that extends a template, by the place of its name.
    pub lineages: FxHashMap<Span, Arc<Lineage>>,
}

/// `systems` are the top-level keys that hold targets.
pub(super) fn expand(root: &Node, systems: &[&str], filling: &mut Filling<'_>) -> Expanded {
    let mut templates = IndexMap::new();
    if let Some(node) = root.child(TEMPLATES.name()) {
        for template in node.map(filling.problems) {
            // This reports one that is no map.
            template.node.map(filling.problems);
            templates.insert(template.key.as_str(), &template.node);
        }
    }
    let mut expander = Expander {
        root,
        templates,
        filling,
        lineages: FxHashMap::default(),
        passwords: SharedPasswords::default(),
    };

    let mut entries = Vec::new();
    for entry in root.as_entries() {
        if entry.key == TEMPLATES.name() || entry.key == VARS.name() {
            continue;
        }
        let node = if systems.contains(&entry.key.as_str()) && entry.node.is_map() {
            expander.system(&entry.node)
        } else {
            expander.top_variables().fill(&entry.node)
        };
        entries.push(Entry {
            node,
            ..entry.clone()
        });
    }
    Expanded {
        root: map_at(root.span, entries),
        lineages: expander.lineages,
    }
}

struct Expander<'a, 'f> {
    root: &'a Node,
    templates: IndexMap<&'a str, &'a Node>,
    filling: &'a mut Filling<'f>,
    lineages: FxHashMap<Span, Arc<Lineage>>,
    passwords: SharedPasswords,
}

/// The search for all that one target extends.
struct Ancestry<'a, 't> {
    target: &'t Entry,
    /// Each template once, after those that it extends.
    found: IndexSet<&'a str>,
    /// The templates on the way from the target to the one in hand.
    way: Vec<&'a str>,
}

impl<'a, 'f> Expander<'a, 'f> {
    fn top_variables(&mut self) -> Variables<'_, 'f> {
        Variables::new(self.filling, None, &[self.root])
    }

    fn system(&mut self, targets: &Node) -> Node {
        let mut entries = Vec::new();
        for written in targets.as_entries() {
            if self.filling.budget.is_exceeded() {
                break;
            }
            let mut target = Entry {
                key: self.top_variables().fill_key(written),
                ..written.clone()
            };
            if target.node.is_map() {
                target.node = self.target(&target);
            }
            entries.push(target);
        }
        check_keys_differ(&entries, self.filling.problems);
        map_at(targets.span, entries)
    }

    fn target(&mut self, target: &Entry) -> Node {
        let problems = self.filling.problems;
        let templates = self.templates_of(target);
        let lineage = Arc::new(Lineage {
            target: Spanned {
                value: target.key.to_string(),
                span: target.span,
            },
            templates: templates.iter().map(|template| template.span).collect(),
        });
        // Each target holds a copy of its templates, and looks through the top level's variables.
        let inherited = templates
            .iter()
            .copied()
            .chain(self.root.child(VARS.name()));
        if !self.filling.budget.spend(inherited.map(weight).sum()) {
            let when = "its templates are written out";
            problems.error(too_large(target.span, self.filling.budget, when));
            return target.node.clone();
        }

        problems.set_lineage(Some(lineage.clone()));
        let layers = [&[self.root], &templates[..], &[&target.node]].concat();
        let mut variables = Variables::new(self.filling, Some(&target.key), &layers);
        let mut entries = Vec::new();
        for &layer in &layers[1..] {
            let filled = variables.fill(&without_own_keys(layer));
            entries = overlay(&entries, filled.as_entries(), problems);
        }
        let expanded = map_at(target.node.span, entries);
        self.passwords.check(&expanded, &lineage, problems);
        problems.set_lineage(None);

        if !templates.is_empty() {
            self.lineages.insert(target.span, lineage);
        }
        expanded
    }

    /// The templates in the order in which they are laid over each other.
    fn templates_of(&mut self, target: &Entry) -> Vec<&'a Node> {
        let mut ancestry = Ancestry {
            target,
            found: IndexSet::new(),
            way: Vec::new(),
        };
        self.add_ancestors(&target.node, &mut ancestry);
        let names = ancestry.found.into_iter();
        names.map(|name| self.templates[name]).collect()
    }

    fn add_ancestors(&mut self, heir: &Node, ancestry: &mut Ancestry<'a, '_>) {
        let Some(extends) = heir.child(EXTENDS.name()) else {
            return;
        };
        let problems = self.filling.problems;
        let target = ancestry.target;
        // A template's variables cannot choose the template.
        let extends = Variables::new(self.filling, Some(&target.key), &[self.root, &target.node])
            .fill(extends);
        for written in extends.texts(problems) {
            let Some((&name, &template)) = self.templates.get_key_value(written.value) else {
                self.report_unknown(&written, problems);
                continue;
            };
            if ancestry.way.contains(&name) {
                let circle = ancestry.way.join(" -> ");
                let message = format!("templates extend each other: {circle} -> {name}");
                problems.error(Problem::new(written.span, message));
            } else if ancestry.way.len() >= DEEPEST_TEMPLATE {
                let message = format!("templates nest more than {DEEPEST_TEMPLATE} deep");
                problems.error(Problem::new(written.span, message));
            } else if !ancestry.found.contains(name) {
                ancestry.way.push(name);
                self.add_ancestors(template, ancestry);
                ancestry.way.pop();
                ancestry.found.insert(name);
            }
        }
    }

    fn report_unknown(&self, name: &Spanned<&str>, problems: &Problems) {
        let mut problem = Problem::new(name.span, format!("there is no template `{}`", name.value))
            .help("define it under `templates`");
        if problems.wants_suggestions() {
            problem = problem.maybe_help(did_you_mean(name.value, self.templates.keys()));
        }
        problems.error(problem);
    }
}

/// A target or a template without the keys that only say how it is put together.
fn without_own_keys(layer: &Node) -> Node {
    let mut entries = layer.as_entries().to_vec();
    entries.retain(|entry| entry.key != EXTENDS.name() && entry.key != VARS.name());
    map_at(layer.span, entries)
}

fn map_at(span: Span, entries: Vec<Entry>) -> Node {
    Node {
        span,
        value: Value::Map(entries.into()),
    }
}
