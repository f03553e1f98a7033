//! Writing a policy out as it is meant, with includes, templates and variables worked out.

use std::path::Path;

use serde_json::{Map, Value};

use crate::drafted;
use crate::environment::Environment;
use crate::error::Result;
use crate::people::{ACCOUNTS, NOT_ON, PEOPLE};
use crate::policy::Loader;
use crate::problems::{Problems, may_be_secret};

const HEADING: &str = "Written by `regrant render`. The files that it names are relative to the \
                       folder of the original.";

const HIDDEN_PATH: &str = "(not shown, since there is no such file and it may be a secret)";

impl Loader<'_> {
    /// The policy at `path` as one YAML file that loads and means the same, with no `include`,
    /// template or variable left. It has the `targets` that are named, or all if none is.
    ///
    /// No directory is read, so a group that comes from one stays as it is written. The path of a
    /// secret's file is left out if the file is missing and the path could be the secret itself.
    pub fn render(&self, path: impl AsRef<Path>, targets: &[impl AsRef<str>]) -> Result<String> {
        let path = path.as_ref();
        let problems = Problems::default();
        let tree = self.tree(path, self.environment.read_file(path)?, &problems)?;
        let policy = self.read(&tree, None, Vec::new(), &problems)?;

        let mut root = tree.root().to_json();
        if !targets.is_empty() {
            let policy = policy.only(targets)?;
            keep_targets(
                &mut root,
                &self.systems(),
                &Vec::from_iter(policy.targets()),
            );
        }
        hide_pasted_secrets(&mut root, &tree.folder, &self.environment);
        restore_types(&mut root);
        Ok(drafted::document(HEADING, &[], &root))
    }
}

/// `people` must not speak of a target that is gone.
fn keep_targets(root: &mut Value, systems: &[&str], kept: &[&str]) {
    let Some(root) = root.as_object_mut() else {
        return;
    };
    root.retain(|key, targets| !systems.contains(&key.as_str()) || keep_named(targets, kept));
    let Some(people) = root.get_mut(PEOPLE.name()).and_then(Value::as_object_mut) else {
        return;
    };
    for person in people.values_mut().filter_map(Value::as_object_mut) {
        keep_in_person(person, kept);
    }
}

fn keep_in_person(person: &mut Map<String, Value>, kept: &[&str]) {
    person.retain(|key, targets| {
        let names_targets = key == ACCOUNTS.name() || key == NOT_ON.name();
        !names_targets || keep_named(targets, kept)
    });
}

/// Cuts a map or a list of targets down to those that are `kept`, and says whether any is left.
fn keep_named(targets: &mut Value, kept: &[&str]) -> bool {
    let is_kept = |name: &Value| name.as_str().is_some_and(|name| kept.contains(&name));
    match targets {
        Value::Object(map) => {
            map.retain(|name, _| kept.contains(&name.as_str()));
            !map.is_empty()
        }
        Value::Array(names) => {
            names.retain(is_kept);
            !names.is_empty()
        }
        name => is_kept(name),
    }
}

/// A password that was pasted in place of its file's path loads, since it is a valid path too.
fn hide_pasted_secrets(value: &mut Value, folder: &Path, environment: &Environment) {
    let Value::Object(map) = value else {
        return;
    };
    for (key, value) in map {
        if let Value::String(path) = value
            && key.ends_with("_file")
            && may_be_secret(key, path)
            && !environment.has_file(&folder.join(&*path))
        {
            *path = HIDDEN_PATH.to_owned();
        }
        hide_pasted_secrets(value, folder, environment);
    }
}

/// Every scalar of the tree is text. `true` and `20` read better without quotes, and the same.
fn restore_types(value: &mut Value) {
    match value {
        Value::String(text) => {
            if let Ok(flag) = text.parse::<bool>() {
                *value = flag.into();
            } else if let Ok(number) = text.parse::<i32>()
                && number.to_string() == *text
            {
                *value = number.into();
            }
        }
        Value::Array(items) => items.iter_mut().for_each(restore_types),
        Value::Object(map) => map.values_mut().for_each(restore_types),
        _ => {}
    }
}
