//! Builds a policy's rules and its scope.

use std::collections::BTreeSet;

use regrant_core::backend::{Draft, DraftFuture, DraftRule, KindId, RuleList};
use serde_json::{Map, json};

use super::spelling::{all_in, name_part, role_name};
use super::{Converted, VOCABULARY};
use crate::kinds::COLUMN;

/// The objects that a rule is about.
pub(super) struct Selection {
    /// The policy's key for their kind, such as `tables`.
    key: &'static str,
    /// Names and patterns, spelled as in a policy.
    names: Vec<String>,
    /// The exact names of some columns. Without any, the rule is about the whole of each object.
    columns: Vec<String>,
}

impl Selection {
    pub(super) fn one(key: &'static str, name: String) -> Self {
        Self::several(key, vec![name])
    }

    pub(super) fn several(key: &'static str, names: Vec<String>) -> Self {
        Self {
            key,
            names,
            columns: Vec::new(),
        }
    }

    pub(super) fn columns(tables: Vec<String>, columns: &[&str]) -> Self {
        let columns = columns.iter().map(ToString::to_string).collect();
        Self {
            key: "tables",
            names: tables,
            columns,
        }
    }

    /// What a default privilege is about: the objects of a type in one schema, or else in the whole
    /// database.
    pub(super) fn for_defaults(object_type: &str, schema: Option<&str>) -> Converted<Self> {
        let key = match object_type {
            "table" | "view" | "materialized_view" => "tables",
            "sequence" => "sequences",
            "function" | "routine" => "functions",
            "type" => "types",
            "schema" if schema.is_none() => return Ok(Self::one("schemas", "*".to_owned())),
            other => return Err(format!("there are no defaults of the type `{other}` there")),
        };
        let pattern = match schema {
            Some(schema) => all_in(schema)?,
            None => "*.*".to_owned(),
        };
        Ok(Self::one(key, pattern))
    }

    /// The rule that gives `grantee` these privileges, which are in the other tool's words.
    pub(super) fn grant(self, grantee: &str, privileges: &[&str]) -> Converted<DraftRule> {
        let kind = if self.columns.is_empty() {
            kind_under(self.key)
        } else {
            Some(COLUMN)
        };
        let mut known = Vec::new();
        for word in privileges {
            match kind.and_then(|kind| VOCABULARY.privilege(kind, word)) {
                Some(privilege) => known.push(privilege),
                None => return Err(format!("`{word}` is not a privilege on these objects")),
            }
        }
        let mut rule = DraftRule::new(grantee, known, self.key, self.names);
        for column in &self.columns {
            rule.columns.insert(name_part(column)?);
        }
        Ok(rule)
    }

    /// The rule that makes `owner` their owner.
    pub(super) fn owned_by(self, owner: &str) -> DraftRule {
        let mut rule = DraftRule::new(owner, Vec::new(), self.key, self.names);
        rule.list = RuleList::Owners;
        rule
    }
}

/// Turns a rule into a default privilege, for the objects that `creator` makes in future.
pub(super) fn make_default(rule: &mut DraftRule, creator: &str) -> Converted {
    rule.future = DraftFuture::Only;
    rule.created_by.insert(role_name(creator)?.to_owned());
    Ok(())
}

/// The kind of object that a rule's key selects. If it selects several, they share their
/// privileges.
pub(super) fn kind_under(key: &str) -> Option<KindId> {
    let selector = VOCABULARY
        .selectors
        .iter()
        .find(|selector| selector.key == key)?;
    Some(selector.kinds[0])
}

/// Writes the policy's `scope`. An empty set leaves its key at the default.
pub(super) fn set_scope(databases: BTreeSet<String>, schemas: BTreeSet<String>, draft: &mut Draft) {
    let mut scope = Map::new();
    if !databases.is_empty() {
        scope.insert("databases".to_owned(), json!(databases));
    }
    if !schemas.is_empty() {
        scope.insert("schemas".to_owned(), json!(schemas));
    }
    if !scope.is_empty() {
        draft.keys.insert("scope".to_owned(), scope.into());
    }
}
