//! A pgroles manifest, alone or as the `spec` of a Kubernetes resource.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Dialect, Draft, DraftRole, DraftRule, Reach, Record, RuleList};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};

use super::{Converted, all_in, attributes, future, inside, options, part, role, rule, set_scope};
use crate::attributes::{is_secret_setting, parameter};
use crate::names::PUBLIC;
use crate::section::Spelling;

const SCHEMA: &str = "{schema}";
/// Together they are `tables`.
const RELATION_KEYS: [&str; 3] = ["plain_tables", "plain_views", "materialized_views"];
/// The keys of version 0.15. The last five are the operator's, and say how to run.
const MANIFEST_KEYS: &str = "default_owner role_pattern auth_providers profiles schemas roles grants default_privileges \
    memberships retirements connection interval suspend mode approval";
const ROLE_KEYS: &str = "name external preserve_undeclared_grants login superuser createdb createrole inherit replication \
    bypassrls connection_limit comment password password_valid_until config";

pub(super) fn write(document: Record<'_>, draft: &mut Draft) -> Result<()> {
    if document.block("sources").is_some() {
        return Err(Error::new(ErrorKind::Input, "this is a pgroles bundle, not a manifest")
            .help("convert the output of `pgroles render-bundle`"));
    }
    let manifest = document.text("apiVersion").and(document.block("spec")).unwrap_or(document);
    note_unknown(manifest, MANIFEST_KEYS, "the manifest", draft);
    let mut converter = Converter { manifest, draft, schemas: BTreeSet::new(), generated: BTreeMap::new() };
    converter.each("roles", Converter::role)?;
    converter.each("schemas", Converter::schema)?;
    converter.each("grants", Converter::own_grant)?;
    converter.each("default_privileges", Converter::own_defaults)?;
    converter.each("memberships", Converter::membership)?;
    converter.each("retirements", Converter::retirement)?;
    converter.finish();
    Ok(())
}

struct Converter<'a> {
    manifest: Record<'a>,
    draft: &'a mut Draft,
    /// The schemas that the manifest names. pgroles looks at no others.
    schemas: BTreeSet<String>,
    /// The roles that a `{schema}` role stands for.
    generated: BTreeMap<String, DraftRole>,
}

impl<'a> Converter<'a> {
    /// pgroles would refuse the whole manifest too.
    fn each(&mut self, key: &str, convert: fn(&mut Self, Record<'a>) -> Converted) -> Result<()> {
        self.manifest.list(key).enumerate().try_for_each(|(at, entry)| {
            convert(self, entry).map_err(|why| {
                Error::new(ErrorKind::Input, format!("entry {} of `{key}` cannot be converted: {why}", at + 1))
                    .help("correct or remove it; `pgroles validate` checks a manifest")
            })
        })
    }

    fn role(&mut self, entry: Record<'_>) -> Converted {
        let name = role(entry.require("name")?)?;
        let mut own = DraftRole::default();
        note_unknown(entry, ROLE_KEYS, &format!("role {name}"), self.draft);
        if entry.is("preserve_undeclared_grants") {
            self.draft.note(format!(
                "{name} is external so that it keeps its undeclared grants, and its attributes are not set"
            ));
        } else if !entry.is("external") {
            own = self.managed(name, entry, str::to_owned)?;
            own.attributes.extend(entry.text("comment").map(|comment| ("comment".to_owned(), json!(comment))));
            match entry.block("password").map(|source| source.text("from_env")) {
                Some(Some(variable)) => drop(own.attributes.insert("password_env".to_owned(), json!(variable))),
                Some(None) => self.draft.note(format!("{name} keeps its password; `password_env` would manage it")),
                None => {}
            }
        }
        *self.draft.role(name) = own;
        Ok(())
    }

    /// `fill` replaces the placeholders in a setting's value.
    fn managed(&mut self, name: &str, entry: Record<'_>, fill: impl Fn(&str) -> String) -> Converted<DraftRole> {
        let mut own = DraftRole::default();
        own.is_managed = true;
        own.attributes = attributes(entry, ["createdb", "createrole", "bypassrls", "password_valid_until"])?;
        let mut settings = Map::new();
        for (key, value) in entry.get("config").entries() {
            if is_secret_setting(&parameter(key)) {
                self.draft
                    .note(format!("`{key}` of {name} is not copied and is left alone, since it looks like a secret"));
            } else {
                settings.insert(key.to_owned(), json!(fill(value.0.as_str().unwrap_or_default())));
            }
        }
        own.attributes.extend((!settings.is_empty()).then(|| ("settings".to_owned(), Value::Object(settings))));
        Ok(own)
    }

    fn schema(&mut self, entry: Record<'a>) -> Converted {
        let schema = entry.require("name")?;
        self.schemas.insert(part(schema)?);
        let owner = entry.text("owner").or(self.manifest.text("default_owner"));
        if let Some(owner) = owner {
            let mut owned = rule(role(owner)?, &[], "schemas", vec![part(schema)?], &[])?;
            owned.list = RuleList::Owners;
            self.draft.rules.push(owned);
        }
        for title in entry.texts("profiles") {
            let mut profiles = self.manifest.get("profiles").entries();
            let (_, profile) =
                profiles.find(|(own, _)| *own == title).ok_or(format!("there is no profile `{title}`"))?;
            let who = self.generate(entry, schema, title, profile)?;
            profile.list("grants").try_for_each(|grant| self.grant(&who, grant, Some(schema)))?;
            profile.list("default_privileges").try_for_each(|grant| self.default(&who, grant, Some(schema), owner))?;
        }
        Ok(())
    }

    /// Declares a profile's role for one schema, and returns what its rules call it.
    fn generate(&mut self, entry: Record<'_>, schema: &str, title: &str, profile: Record<'_>) -> Converted<String> {
        let usual = self.manifest.text("role_pattern").unwrap_or("{schema}-{profile}");
        let pattern = |entry: Record<'_>| entry.text("role_pattern").unwrap_or(usual).to_owned();
        let template = pattern(entry).replace("{profile}", title);
        let name = role(&template.replace(SCHEMA, schema))?.to_owned();
        let own = self.managed(&name, profile, |value| value.replace(SCHEMA, schema).replace("{profile}", title))?;
        let is_sibling =
            |other: &Record<'_>| pattern(*other) == pattern(entry) && other.texts("profiles").contains(&title);
        let varies = profile
            .get("config")
            .entries()
            .any(|(_, value)| value.0.as_str().is_some_and(|text| text.contains(SCHEMA)));
        if varies || !template.contains(SCHEMA) || self.manifest.list("schemas").filter(is_sibling).nth(1).is_none() {
            *self.draft.role(&name) = own;
            return Ok(name);
        }
        self.draft.roles.entry(template.clone()).or_insert_with(|| own.clone()).for_schemas.push(part(schema)?);
        self.generated.insert(name, own);
        Ok(template)
    }

    fn own_grant(&mut self, entry: Record<'_>) -> Converted {
        self.grant(grantee(entry)?, entry, None)
    }

    /// `bound` is the schema that a profile is used for.
    fn grant(&mut self, who: &str, entry: Record<'_>, bound: Option<&str>) -> Converted {
        let object = entry.block("object").or(entry.block("on")).ok_or("it has no `object`")?;
        let (object_type, name) = (object.require("type")?, object.text("name"));
        let schema = bound.or(if object_type == "schema" { name } else { None }).or(object.text("schema"));
        let schema = schema.unwrap_or("public");
        // A pattern reaches just its own sort of relation.
        let key = match (object_type, name == Some("*")) {
            ("database", _) => "databases",
            ("schema", _) => "schemas",
            ("table", true) => "plain_tables",
            ("table", false) => "tables",
            ("view", true) => "plain_views",
            ("view", false) => "views",
            ("materialized_view", _) => "materialized_views",
            ("sequence", _) => "sequences",
            ("function", _) => "functions",
            ("type", _) => "types",
            (other, _) => return Err(format!("`{other}` is not a type of object")),
        };
        let path = match key {
            "databases" => part(object.require("name")?)?,
            "schemas" => part(schema)?,
            _ if name == Some("*") => all_in(schema)?,
            _ => inside(schema, object.require("name")?, key == "functions")?,
        };
        self.schemas.extend((key != "databases").then(|| part(schema)).transpose()?);
        self.add(entry, rule(who, &entry.texts("privileges"), key, vec![path], &[])?);
        Ok(())
    }

    fn own_defaults(&mut self, entry: Record<'_>) -> Converted {
        let schema = entry.text("schema").or(entry.get("scope").text("schema"));
        if schema.is_none() && entry.get("scope").text("type") != Some("global") {
            return Err("it has no `schema` or `scope`".to_owned());
        }
        let owner = entry.text("owner").or(self.manifest.text("default_owner"));
        entry.list("grant").try_for_each(|grant| self.default(grantee(grant)?, grant, schema, owner))
    }

    fn default(&mut self, who: &str, entry: Record<'_>, schema: Option<&str>, owner: Option<&str>) -> Converted {
        let (key, names) = future(entry.require("on_type")?, schema)?;
        let mut given = rule(who, &entry.texts("privileges"), key, names, &[])?;
        (given.reach, given.created_by) = (Reach::Future, [role(owner.unwrap_or("postgres"))?.to_owned()].into());
        self.schemas.extend(schema.map(part).transpose()?);
        self.add(entry, given);
        Ok(())
    }

    fn add(&mut self, entry: Record<'_>, mut rule: DraftRule) {
        rule.list = if entry.text("ensure") == Some("absent") { RuleList::Revoke } else { RuleList::Grants };
        self.draft.rules.extend((!rule.privileges.is_empty()).then_some(rule));
    }

    fn membership(&mut self, entry: Record<'_>) -> Converted {
        let outer = role(entry.require("role")?)?;
        let is_whole = entry.is("exclusive") || self.draft.roles.get(outer).is_some_and(|own| own.is_managed);
        if is_whole {
            self.declared(outer).members.get_or_insert_default();
        }
        for member in entry.list("members") {
            let (name, inherit) = (role(member.require("name")?)?, member.flag("inherit").unwrap_or(true));
            let known = self.draft.roles.get(name).or(self.generated.get(name));
            let inherits = known.is_none_or(|own| own.attributes.get("inherit") != Some(&json!(false)));
            let options = options(member.is("admin"), (inherit != inherits).then_some(inherit));
            match is_whole {
                true => self.declared(outer).members.get_or_insert_default().insert(name.to_owned(), options),
                false => self.declared(name).member_of.insert(outer.to_owned(), options),
            };
        }
        Ok(())
    }

    /// A role's own entry, which overrides all that a `{schema}` role says of it.
    fn declared(&mut self, name: &str) -> &mut DraftRole {
        self.draft.roles.entry(name.to_owned()).or_insert_with(|| self.generated.get(name).cloned().unwrap_or_default())
    }

    fn retirement(&mut self, entry: Record<'_>) -> Converted {
        let heir = entry.text("reassign_owned_to").map(role).transpose()?;
        let own = self.draft.role(role(entry.require("role")?)?);
        own.is_managed = true;
        own.attributes.insert("absent".to_owned(), json!(true));
        own.attributes.extend(heir.map(|heir| ("reassign_to".to_owned(), json!(heir))));
        Ok(())
    }

    fn finish(self) {
        let draft = self.draft;
        draft.tidy(&Spelling);
        draft.roles.retain(|name, own| {
            let is_bare = *own == DraftRole::default();
            !is_bare || !(self.generated.contains_key(name) || Spelling.is_external(name))
        });
        join_relations(&mut draft.rules);
        let databases = draft.rules.iter().filter(|rule| rule.key == "databases").flat_map(|rule| rule.names.clone());
        set_scope(databases.collect(), self.schemas, draft);
    }
}

fn note_unknown(entry: Record<'_>, known: &str, what: &str, draft: &mut Draft) {
    for (key, _) in entry.entries().filter(|(key, _)| !known.split_whitespace().any(|word| word == *key)) {
        draft.note(format!("skipped `{key}` of {what}: a policy has no words for it"));
    }
}

fn grantee(entry: Record<'_>) -> Converted<&str> {
    match entry.require("role")? {
        "PUBLIC" => Ok(PUBLIC),
        name => role(name),
    }
}

/// Makes one rule for `tables` of three that differ only in the sort of relation.
fn join_relations(rules: &mut Vec<DraftRule>) {
    let under = |key, rule: &DraftRule| {
        let mut twin = rule.clone();
        twin.key = key;
        twin
    };
    let all = BTreeSet::from_iter(rules.iter().cloned());
    for rule in rules.iter_mut().filter(|rule| RELATION_KEYS.contains(&rule.key)) {
        if RELATION_KEYS.iter().all(|key| all.contains(&under(key, rule))) {
            rule.key = "tables";
        }
    }
    rules.sort();
    rules.dedup();
}
