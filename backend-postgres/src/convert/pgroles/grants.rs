//! A manifest's `grants` and `default_privileges`, at its top level or in a profile.

use std::collections::BTreeSet;

use regrant_core::backend::{DraftRule, ForeignValue, RuleList};

use super::mode::Mode;
use super::{Converter, keys};
use crate::convert::Converted;
use crate::convert::rules::{Selection, make_default};
use crate::convert::spelling::{all_in, name_part, object_name, role_name, routine_name};
use crate::names::PUBLIC;

/// The keys that together select what `tables` does.
const RELATION_KEYS: [&str; 3] = ["plain_tables", "plain_views", "materialized_views"];

impl<'a> Converter<'a> {
    /// Converts an entry of the manifest's own `grants`.
    pub(super) fn top_level_grant(&mut self, entry: ForeignValue<'_>) -> Converted {
        self.grant(grantee(entry)?, entry, None)
    }

    /// Converts one grant. A grant in a profile is in `profile_schema`, whatever schema it names.
    pub(super) fn grant(
        &mut self,
        grantee: &str,
        entry: ForeignValue<'_>,
        profile_schema: Option<&str>,
    ) -> Converted {
        let object = entry.block("object").or(entry.block("on"));
        let object = object.ok_or("it has no `object`")?;
        keys::refuse_unknown(entry, keys::GRANT)?;
        keys::refuse_unknown(object, keys::OBJECT)?;

        let key = selector_key(object)?;
        let name = if key == "databases" {
            name_part(object.require("name")?)?
        } else {
            let schema = profile_schema.unwrap_or(schema_of(object, key));
            let name = name_in_schema(object, key, schema)?;
            self.schemas.insert(name_part(schema)?);
            name
        };
        let rule = Selection::one(key, name).grant(grantee, &entry.texts("privileges"))?;
        self.add_rule(entry, rule)
    }

    /// Converts an entry of the manifest's own `default_privileges`, which holds a list of grants.
    pub(super) fn top_level_defaults(&mut self, entry: ForeignValue<'a>) -> Converted {
        let scope = entry.get("scope");
        let schema = entry.text("schema").or(scope.text("schema"));
        if schema.is_none() && scope.text("type") != Some("global") {
            return Err("it has no `schema` or `scope`".to_owned());
        }
        let owner = self.owner_of(entry);
        for grant in entry.list("grant") {
            self.default_privilege(grantee(grant)?, grant, schema, owner)?;
        }
        Ok(())
    }

    /// Converts one grant on what `owner` creates in future, in `schema` or else anywhere.
    pub(super) fn default_privilege(
        &mut self,
        grantee: &str,
        entry: ForeignValue<'_>,
        schema: Option<&str>,
        owner: Option<&str>,
    ) -> Converted {
        keys::refuse_unknown(entry, keys::DEFAULT_PRIVILEGE)?;
        let selection = Selection::for_defaults(entry.require("on_type")?, schema)?;
        let mut rule = selection.grant(grantee, &entry.texts("privileges"))?;
        make_default(&mut rule, owner.unwrap_or("postgres"))?;
        if let Some(schema) = schema {
            self.schemas.insert(name_part(schema)?);
        }
        self.add_rule(entry, rule)
    }

    /// Adds the rule as a grant or as a revoke, as the entry's `ensure` says.
    fn add_rule(&mut self, entry: ForeignValue<'_>, mut rule: DraftRule) -> Converted {
        // To read a typing mistake as `present` would grant the very thing that was to be revoked.
        rule.list = match entry.text("ensure") {
            Some("absent") => RuleList::Revoke,
            Some("present") => RuleList::Grants,
            None if entry.0.get("ensure").is_none() => RuleList::Grants,
            _ => return Err("`ensure` is `present` or `absent`".to_owned()),
        };
        if rule.list == RuleList::Revoke && self.mode == Mode::Additive {
            self.draft
                .note("skipped `ensure: absent`, as pgroles does in additive mode");
        } else if !rule.privileges.is_empty() {
            self.draft.rules.push(rule);
        }
        Ok(())
    }
}

fn grantee(entry: ForeignValue<'_>) -> Converted<&str> {
    match entry.require("role")? {
        "PUBLIC" => Ok(PUBLIC),
        name => role_name(name),
    }
}

fn is_wildcard(object: ForeignValue<'_>) -> bool {
    object.text("name") == Some("*")
}

/// The policy's key for a grant's object. In pgroles, a wildcard for tables leaves views out, and
/// one for views leaves materialized views out.
fn selector_key(object: ForeignValue<'_>) -> Converted<&'static str> {
    let key = match object.require("type")? {
        "database" => "databases",
        "schema" => "schemas",
        "table" if is_wildcard(object) => "plain_tables",
        "table" => "tables",
        "view" if is_wildcard(object) => "plain_views",
        "view" => "views",
        "materialized_view" => "materialized_views",
        "sequence" => "sequences",
        "function" => "functions",
        "type" => "types",
        other => return Err(format!("`{other}` is not a type of object")),
    };
    Ok(key)
}

/// The schema that an object is in, or that it is.
fn schema_of<'a>(object: ForeignValue<'a>, key: &str) -> &'a str {
    if key == "schemas"
        && let Some(name) = object.text("name")
    {
        return name;
    }
    object.text("schema").unwrap_or("public")
}

/// The policy's name or pattern for an object that is `schema`, or is in it.
fn name_in_schema(object: ForeignValue<'_>, key: &str, schema: &str) -> Converted<String> {
    match key {
        "schemas" => name_part(schema),
        _ if is_wildcard(object) => all_in(schema),
        "functions" => routine_name(schema, object.require("name")?),
        _ => object_name(schema, object.require("name")?),
    }
}

/// Makes one rule for `tables` out of three that differ only in the kind of relation.
pub(super) fn merge_relation_rules(rules: &mut Vec<DraftRule>) {
    let original: BTreeSet<DraftRule> = rules.iter().cloned().collect();
    for rule in rules.iter_mut() {
        if RELATION_KEYS.contains(&rule.key) && exists_for_every_relation(rule, &original) {
            rule.key = "tables";
        }
    }
    rules.sort();
    rules.dedup();
}

fn exists_for_every_relation(rule: &DraftRule, rules: &BTreeSet<DraftRule>) -> bool {
    let mut variant = rule.clone();
    for key in RELATION_KEYS {
        variant.key = key;
        if !rules.contains(&variant) {
            return false;
        }
    }
    true
}
