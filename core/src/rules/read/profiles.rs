//! `profiles`: bundles of privileges on a schema and what it holds.
//!
//! With the profile `{ schemas: [usage], tables: [select] }`, a rule with `schemas: [sales]` is
//! read as two selections: `usage` on the schema `sales`, and `select` on the tables `sales.*`.

use indexmap::IndexMap;

use super::Reader;
use crate::model::Profile;
use crate::rules::rule::WrittenPrivileges;
use crate::rules::{Name, NamePart, Rule, Selection};
use crate::source::{Span, Spanned};
use crate::words::did_you_mean;
use crate::yaml::{Fields, Key, Node};

pub(crate) const PROFILES: Key = Key::map("profiles", "Privileges by kind of object.")
    .by_name("Bundles of privileges, besides `read` and `write`.");

/// A profile's privileges on one kind of object.
pub(super) struct ProfileEntry {
    /// The index in the vocabulary's selectors.
    selector: usize,
    privileges: WrittenPrivileges,
}

/// The built-in profiles and the target's own, by name.
pub(super) type Profiles = IndexMap<String, Vec<ProfileEntry>>;

impl Reader<'_> {
    pub(super) fn profiles(&self, target: &mut Fields<'_>) -> Profiles {
        let mut profiles = Profiles::new();
        if !self.has_schemas() {
            return profiles;
        }
        for &(name, profile) in self.vocabulary.profiles {
            profiles.insert(
                name.to_owned(),
                self.built_in_profile(profile, target.span()),
            );
        }
        for (name, node) in target.entries(PROFILES) {
            let entries = self.own_profile(node);
            if profiles.insert(name.value.to_owned(), entries).is_some() {
                let message = format!("the profile `{}` is built in", name.value);
                self.report_with_help(name.span, message, "give yours another name");
            }
        }
        profiles
    }

    /// Its privileges are written nowhere, so they are given the target's `span`.
    fn built_in_profile(&self, profile: Profile, span: Span) -> Vec<ProfileEntry> {
        let selectors = &self.vocabulary.selectors;
        let mut entries = Vec::new();
        for &(key, names) in profile {
            if let Some(selector) = selectors.iter().position(|selector| selector.key == key) {
                let named = names.iter().map(|&value| Spanned { value, span }).collect();
                entries.push(ProfileEntry {
                    selector,
                    privileges: WrittenPrivileges { all: false, named },
                });
            }
        }
        entries
    }

    fn own_profile(&self, node: &Node) -> Vec<ProfileEntry> {
        let mut fields = node.fields("a profile", self.problems);
        let mut entries = Vec::new();
        for (index, selector) in self.vocabulary.selectors.iter().enumerate() {
            let kind = selector.kinds[0];
            if !self.vocabulary.is_container(kind) && !self.vocabulary.is_in_schema(kind) {
                continue;
            }
            let key = Key::texts(selector.key, "Privileges on that kind of object.");
            if let Some(probe) = fields.probe() {
                probe.offer(self.privilege_words(key, selector));
            }
            if let Some(node) = fields.get(key) {
                entries.push(ProfileEntry {
                    selector: index,
                    privileges: self.privileges(node, kind),
                });
            }
        }
        entries
    }

    /// Adds to `rule` the selections of each profile that `node` names.
    pub(super) fn expand_profiles(
        &self,
        rule: &mut Rule,
        node: &Node,
        schemas: &[Name],
        profiles: &Profiles,
    ) {
        rule.has_profile = true;
        for name in self.nonempty_texts(node) {
            let Some(entries) = profiles.get(name.value) else {
                self.report_unknown_profile(&name, profiles);
                continue;
            };
            for entry in entries {
                rule.selections.push(self.profile_selection(entry, schemas));
            }
        }
    }

    fn profile_selection(&self, entry: &ProfileEntry, schemas: &[Name]) -> Selection {
        let kind = self.vocabulary.selectors[entry.selector].kinds[0];
        // For a database the names stay the schemas', and stand for the databases that hold them.
        let names = if self.vocabulary.is_container(kind) {
            schemas.into()
        } else {
            schemas.iter().map(contents_of).collect()
        };
        Selection {
            selector: entry.selector,
            kind,
            names,
            privileges: entry.privileges.clone(),
        }
    }

    fn report_unknown_profile(&self, name: &Spanned<&str>, profiles: &Profiles) {
        let known: Vec<&str> = profiles.keys().map(String::as_str).collect();
        let help = match did_you_mean(name.value, &known) {
            Some(suggestion) => suggestion,
            None => format!("the profiles are {}", known.join(", ")),
        };
        self.report_with_help(
            name.span,
            format!("there is no profile `{}`", name.value),
            help,
        );
    }
}

/// `sales.*` for `sales`.
fn contents_of(schema: &Name) -> Name {
    Name {
        parts: schema
            .parts
            .iter()
            .cloned()
            .chain([NamePart::Any])
            .collect(),
        arguments: schema.arguments.clone(),
        span: schema.span,
    }
}
