//! Each crate's top-level modules form layers: none uses itself by way of others.
//!
//! A module uses another if any file in it has a path that leads there. The path may go through a
//! re-export: with `pub use plan::Plan` in the crate's root, `crate::Plan` is a use of `plan`. The
//! root file itself and code under `#[cfg(test)]` do not count.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemMod, ItemUse, UseTree};

use crate::manual::ROOT;
use crate::project::Project;

/// For each top-level module, the others that it uses, each with a file in which it does.
type Graph = BTreeMap<String, BTreeMap<String, PathBuf>>;

/// One name that a `use` brings in. A glob has `*` as its name and as its last segment.
struct Import {
    path: Vec<String>,
    name: String,
}

/// Flattens a `use`: `a::{b, c as d}` gives `a::b` named `b`, and `a::c` named `d`.
fn imports(prefix: &[String], tree: &UseTree) -> Vec<Import> {
    match tree {
        UseTree::Path(path) => imports(&joined(prefix, &path.ident), &path.tree),
        UseTree::Name(name) => vec![Import {
            path: joined(prefix, &name.ident),
            name: name.ident.to_string(),
        }],
        UseTree::Rename(rename) => vec![Import {
            path: joined(prefix, &rename.ident),
            name: rename.rename.to_string(),
        }],
        UseTree::Glob(_) => vec![Import {
            path: joined(prefix, &"*"),
            name: "*".to_owned(),
        }],
        UseTree::Group(group) => {
            let mut all = Vec::new();
            for item in &group.items {
                all.extend(imports(prefix, item));
            }
            all
        }
    }
}

fn joined(prefix: &[String], segment: &impl ToString) -> Vec<String> {
    [prefix, &[segment.to_string()]].concat()
}

fn is_for_tests(attributes: &[Attribute]) -> bool {
    for attribute in attributes {
        if let Ok(list) = attribute.meta.require_list()
            && list.path.is_ident("cfg")
            && list.tokens.to_string() == "test"
        {
            return true;
        }
    }
    false
}

fn parse(file: &Path) -> syn::File {
    let text = fs::read_to_string(file);
    let text = text.unwrap_or_else(|error| panic!("{}: {error}", file.display()));
    syn::parse_file(&text).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// The top-level module behind each name that `crate::` can be followed by.
fn modules_by_name(root: &syn::File) -> BTreeMap<String, String> {
    let mut modules = BTreeMap::new();
    let mut root_imports = Vec::new();
    for item in &root.items {
        match item {
            Item::Mod(module) => {
                modules.insert(module.ident.to_string(), module.ident.to_string());
            }
            Item::Use(item) => root_imports.extend(imports(&[], &item.tree)),
            _ => {}
        }
    }
    for import in root_imports {
        let first = match import.path[0].as_str() {
            "crate" | "self" => &import.path[1],
            _ => &import.path[0],
        };
        if let Some(module) = modules.get(first).cloned() {
            assert_ne!(import.name, "*", "name what the root takes from `{module}`");
            // A function may be re-exported under a module's name. The module keeps the name.
            modules.entry(import.name).or_insert(module);
        }
    }
    modules
}

/// Walks all the modules of one crate, and notes which use which.
struct Walker {
    source_folder: PathBuf,
    modules_by_name: BTreeMap<String, String>,
    /// The path from the crate's root to the module that is being walked.
    current_module: Vec<String>,
    current_file: PathBuf,
    graph: Graph,
}

impl Walker {
    fn note_path(&mut self, path: &[String]) {
        let Some(user) = self.current_module.first() else {
            return;
        };
        // Only a path that climbs to the crate's root can leave its top-level module.
        let steps_up = path.iter().take_while(|step| *step == "super").count();
        let name = match path {
            [first, name, ..] if first == "crate" => name,
            _ if steps_up == self.current_module.len() && steps_up < path.len() => &path[steps_up],
            _ => return,
        };
        for (known_name, used) in &self.modules_by_name {
            if (name == known_name || name == "*") && used != user {
                let uses = self.graph.entry(user.clone()).or_default();
                uses.entry(used.clone())
                    .or_insert(self.current_file.clone());
            }
        }
    }

    /// A macro's arguments need not be Rust, so their paths are picked out of the tokens.
    fn note_paths_in_tokens(&mut self, tokens: TokenStream) {
        let mut path = Vec::new();
        let mut colons = 0;
        for token in tokens {
            if matches!(&token, TokenTree::Punct(mark) if mark.as_char() == ':') {
                colons += 1;
                continue;
            }
            if colons != 2 {
                self.note_path(&path);
                path.clear();
            }
            colons = 0;
            match token {
                TokenTree::Ident(segment) => path.push(segment.to_string()),
                TokenTree::Group(group) => self.note_paths_in_tokens(group.stream()),
                _ => {}
            }
        }
        self.note_path(&path);
    }

    fn walk_file_of_current_module(&mut self) {
        let folder = self.source_folder.join(self.current_module.join("/"));
        let mut file = folder.with_extension("rs");
        if !file.exists() {
            file = folder.join("mod.rs");
        }
        let content = parse(&file);
        let outer_file = std::mem::replace(&mut self.current_file, file);
        self.visit_file(&content);
        self.current_file = outer_file;
    }
}

impl Visit<'_> for Walker {
    fn visit_item(&mut self, item: &Item) {
        let attributes: &[Attribute] = match item {
            Item::Mod(item) => &item.attrs,
            Item::Use(item) => &item.attrs,
            Item::Fn(item) => &item.attrs,
            Item::Impl(item) => &item.attrs,
            _ => &[],
        };
        if !is_for_tests(attributes) {
            visit::visit_item(self, item);
        }
    }

    fn visit_item_mod(&mut self, module: &ItemMod) {
        self.current_module.push(module.ident.to_string());
        if module.content.is_some() {
            visit::visit_item_mod(self, module);
        } else {
            self.walk_file_of_current_module();
        }
        self.current_module.pop();
    }

    fn visit_item_use(&mut self, item: &ItemUse) {
        for import in imports(&[], &item.tree) {
            self.note_path(&import.path);
        }
    }

    fn visit_path(&mut self, path: &syn::Path) {
        let mut segments = Vec::new();
        for segment in &path.segments {
            segments.push(segment.ident.to_string());
        }
        self.note_path(&segments);
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.visit_path(&call.path);
        self.note_paths_in_tokens(call.tokens.clone());
    }
}

/// The graph of the crate whose root is the file `lib.rs` or `main.rs`.
fn graph_of(root_file: &Path) -> Graph {
    let root = parse(root_file);
    let mut walker = Walker {
        source_folder: root_file.parent().unwrap().to_owned(),
        modules_by_name: modules_by_name(&root),
        current_module: Vec::new(),
        current_file: root_file.to_owned(),
        graph: Graph::new(),
    };
    walker.visit_file(&root);
    walker.graph
}

/// The uses that lie on a cycle, or on the way from one cycle to another, as lines to print.
///
/// A module that uses no other, or that no other uses, is on no cycle. Removing such modules again
/// and again leaves nothing, unless there is a cycle.
fn uses_in_cycles(mut graph: Graph) -> Vec<String> {
    while let Some(module) = module_outside_cycles(&graph) {
        graph.remove(&module);
    }
    let mut lines = Vec::new();
    for (user, uses) in &graph {
        for (used, file) in uses {
            if graph.contains_key(used) {
                lines.push(format!("{user} uses {used} in {}", file.display()));
            }
        }
    }
    lines
}

fn module_outside_cycles(graph: &Graph) -> Option<String> {
    for (module, uses) in graph {
        let uses_another = uses.keys().any(|used| graph.contains_key(used));
        let is_used = graph.values().any(|uses| uses.contains_key(module));
        if !uses_another || !is_used {
            return Some(module.clone());
        }
    }
    None
}

#[test]
fn no_crate_has_a_cycle_among_its_top_level_modules() {
    let mut crates = 0;
    let mut lines = Vec::new();
    for entry in fs::read_dir(Path::new(ROOT).canonicalize().unwrap()).unwrap() {
        let folder = entry.unwrap().path();
        for root_file in [folder.join("src/lib.rs"), folder.join("src/main.rs")] {
            if root_file.exists() {
                lines.extend(uses_in_cycles(graph_of(&root_file)));
                crates += 1;
            }
        }
    }
    assert!(crates >= 8, "only {crates} crates were found");
    assert!(lines.is_empty(), "in a cycle:\n{}", lines.join("\n"));
}

/// The cycles of a crate in which `top` uses `plan`, which uses `model`, and `model::inner` holds
/// `code`.
fn cycles_with(code: &str) -> Vec<String> {
    let folder = Project::new("");
    let root = "mod model; mod plan; mod top; pub use crate::plan::{Plan, Step as Renamed};";
    folder.write("lib.rs", root);
    folder.write("top.rs", "use crate::Plan;");
    folder.write("plan.rs", "use super::model::State;");
    folder.write("model/mod.rs", "mod inner;");
    folder.write("model/inner.rs", code);
    uses_in_cycles(graph_of(&folder.path("lib.rs")))
}

#[test]
fn a_cycle_is_found_however_the_path_is_written() {
    for code in [
        "use crate::plan::Plan;",
        "use crate::{model::State, plan::{self}};",
        "use crate::Plan;",
        "use super::super::Renamed;",
        "fn plans() -> Vec<crate::plan::Plan> {}",
        "fn show() { json!({ key: crate::Plan::new() }); }",
        "mod deeper { use super::super::super::plan; }",
    ] {
        let lines = cycles_with(code);
        assert_eq!(lines.len(), 2, "{code}: {lines:?}");
        assert!(lines[0].starts_with("model uses plan in "), "{lines:?}");
        assert!(lines[0].ends_with("model/inner.rs"), "{lines:?}");
        assert!(lines[1].starts_with("plan uses model in "), "{lines:?}");
    }
    assert_eq!(cycles_with("use crate::top::Thing;").len(), 3);
    assert!(!cycles_with("use crate::*;").is_empty());
}

#[test]
fn tests_comments_and_other_paths_make_no_cycle() {
    for code in [
        "#[cfg(test)] mod tests { use crate::plan::Plan; }",
        "/// See [`crate::Plan`].\nconst NAME: &str = \"crate::plan\";",
        "use super::plan; use other::plan::Plan; use crate::model::State;",
    ] {
        assert!(cycles_with(code).is_empty(), "{code}");
    }
}
