//! A pgroles manifest, alone or as the `spec` of a Kubernetes resource.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Dialect, Draft, DraftRole, DraftRule, Reach, Record, RuleList, some_of,
};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Map, Value, json};

use super::pgroles_mode::Mode;
use super::{
    Converted, all_in, attributes, future, inside, kubernetes, options, part, role, rule, set_scope,
};
use crate::attributes::{is_secret_setting, parameter};
use crate::names::{PUBLIC, check_length};
use crate::section::Spelling;

const SCHEMA: &str = "{schema}";
/// Together they are `tables`.
const RELATION_KEYS: [&str; 3] = ["plain_tables", "plain_views", "materialized_views"];
/// The keys of version 0.15. The last seven are the operator's, and say how to run.
const MANIFEST_KEYS: &str = "default_owner role_pattern auth_providers profiles schemas roles grants default_privileges \
    memberships retirements connection interval suspend mode approval reconciliation_mode reconciliationMode";
const ROLE_KEYS: &str = "name external preserve_undeclared_grants login superuser createdb createrole inherit replication \
    bypassrls connection_limit comment password password_valid_until config";
const ROLE_FLAGS: &str = "external preserve_undeclared_grants login superuser createdb createrole inherit replication bypassrls";
const GRANT_KEYS: &str = "role privileges object on ensure";
const OBJECT_KEYS: &str = "type schema name";
const DEFAULT_KEYS: &str = "role privileges on_type ensure";
/// How many values a manifest's profiles may hold, when each is counted for every schema that uses it.
const MOST_PROFILE_VALUES: usize = 2_000_000;

pub(super) fn write(document: Record<'_>, draft: &mut Draft) -> Result<()> {
    if kubernetes::is_resource(document) {
        return write_resource(kubernetes::policy_spec([document].into_iter())?, draft);
    }
    if document.block("sources").is_some() {
        return Err(
            Error::new(ErrorKind::Input, "this is a pgroles bundle, not a manifest")
                .help("convert the output of `pgroles render-bundle`"),
        );
    }
    let mode = Mode::of(document)?;
    write_manifest(document, mode.unwrap_or(Mode::Authoritative), draft)?;
    if mode.is_none() && draft.roles.values().any(|role| role.is_managed) {
        draft.note(
            "a manifest does not say how pgroles was run; if that was with `--mode additive` or `--mode adopt`, add the \
             mode to it as `reconciliation_mode` and convert again",
        );
    }
    Ok(())
}

/// Converts the `spec` of a Kubernetes resource.
pub(super) fn write_resource(spec: Record<'_>, draft: &mut Draft) -> Result<()> {
    if spec.is("suspend") || matches!(spec.text("mode"), Some("observe" | "plan")) {
        draft.note("pgroles was not applying this policy, so the server may be far from it");
    }
    write_manifest(spec, Mode::of(spec)?.unwrap_or(Mode::Authoritative), draft)
}

fn write_manifest(manifest: Record<'_>, mode: Mode, draft: &mut Draft) -> Result<()> {
    note_unknown(manifest, MANIFEST_KEYS, "the manifest", draft);
    let mut converter = Converter {
        manifest,
        mode,
        draft,
        schemas: BTreeSet::new(),
        generated: BTreeMap::new(),
        profile_values: 0,
    };
    converter.each("roles", Converter::role)?;
    converter.each("schemas", Converter::schema)?;
    converter.each("grants", Converter::own_grant)?;
    converter.each("default_privileges", Converter::own_defaults)?;
    converter.each("memberships", Converter::membership)?;
    converter.each("retirements", Converter::retirement)?;
    converter.finish()
}

struct Converter<'a> {
    manifest: Record<'a>,
    mode: Mode,
    draft: &'a mut Draft,
    /// The schemas that the manifest names. pgroles looks at no others.
    schemas: BTreeSet<String>,
    /// The roles that a `{schema}` role stands for.
    generated: BTreeMap<String, DraftRole>,
    /// How many values the profiles have added so far.
    profile_values: usize,
}

impl<'a> Converter<'a> {
    /// pgroles would refuse the whole manifest too.
    fn each(&mut self, key: &str, convert: fn(&mut Self, Record<'a>) -> Converted) -> Result<()> {
        self.manifest
            .list(key)
            .enumerate()
            .try_for_each(|(at, entry)| {
                convert(self, entry).map_err(|why| {
                    Error::new(
                        ErrorKind::Input,
                        format!("entry {} of `{key}` cannot be converted: {why}", at + 1),
                    )
                    .help("correct or remove it; `pgroles validate` checks a manifest")
                })
            })
    }

    fn role(&mut self, entry: Record<'_>) -> Converted {
        let name = role(entry.require("name")?)?;
        let mut own = DraftRole::default();
        note_unknown(entry, ROLE_KEYS, &format!("role {name}"), self.draft);
        check_role(entry)?;
        if entry.is("preserve_undeclared_grants") {
            self.draft.note(format!(
                "{name} is external so that it keeps its undeclared grants, and its attributes are not set"
            ));
        } else if !entry.is("external") && self.mode != Mode::Additive {
            own = self.managed(name, entry, str::to_owned)?;
            own.attributes.extend(
                entry
                    .text("comment")
                    .map(|comment| ("comment".to_owned(), json!(comment))),
            );
            match entry
                .block("password")
                .map(|source| source.text("from_env"))
            {
                Some(Some(variable)) => drop(
                    own.attributes
                        .insert("password_env".to_owned(), json!(variable)),
                ),
                Some(None) => self.draft.note(format!(
                    "{name} keeps its password; `password_env` would manage it"
                )),
                None => {}
            }
        }
        *self.draft.role(name) = own;
        Ok(())
    }

    /// `fill` replaces the placeholders in a setting's value.
    fn managed(
        &mut self,
        name: &str,
        entry: Record<'_>,
        fill: impl Fn(&str) -> String,
    ) -> Converted<DraftRole> {
        let mut own = DraftRole::default();
        if self.mode == Mode::Additive {
            return Ok(own);
        }
        own.is_managed = true;
        own.attributes = attributes(
            entry,
            [
                "createdb",
                "createrole",
                "bypassrls",
                "password_valid_until",
            ],
        )?;
        let mut settings = Map::new();
        for (key, value) in entry.get("config").entries() {
            if is_secret_setting(&parameter(key)) {
                self.draft
                    .note(format!("`{key}` of {name} is not copied and is left alone, since it looks like a secret"));
            } else {
                let text = value
                    .0
                    .as_str()
                    .ok_or_else(|| format!("`{key}` under `config` is not a single value"))?;
                settings.insert(key.to_owned(), json!(fill(text)));
            }
        }
        own.attributes.extend(
            (!settings.is_empty()).then(|| ("settings".to_owned(), Value::Object(settings))),
        );
        Ok(own)
    }

    fn schema(&mut self, entry: Record<'a>) -> Converted {
        let schema = entry.require("name")?;
        self.schemas.insert(part(schema)?);
        let owner = entry.text("owner").or(self.manifest.text("default_owner"));
        // The old owner would lose the schema.
        if let Some(owner) = owner.filter(|_| self.mode != Mode::Additive) {
            let mut owned = rule(role(owner)?, &[], "schemas", vec![part(schema)?], &[])?;
            owned.list = RuleList::Owners;
            self.draft.rules.push(owned);
        }
        for title in entry.texts("profiles") {
            let profile = self
                .manifest
                .get("profiles")
                .0
                .get(check_length(title)?)
                .map(Record);
            let profile = profile.ok_or(format!("there is no profile `{title}`"))?;
            check_role(profile)?;
            self.count_profile(profile)?;
            let who = self.generate(entry, schema, title, profile)?;
            profile
                .list("grants")
                .try_for_each(|grant| self.grant(&who, grant, Some(schema)))?;
            profile
                .list("default_privileges")
                .try_for_each(|grant| self.default(&who, grant, Some(schema), owner))?;
        }
        Ok(())
    }

    fn count_profile(&mut self, part: Record<'_>) -> Converted {
        self.profile_values += part.weight();
        if self.profile_values > MOST_PROFILE_VALUES {
            return Err(format!(
                "written out for each schema, the profiles have more than {MOST_PROFILE_VALUES} values"
            ));
        }
        Ok(())
    }

    /// Declares a profile's role for one schema, and returns what its rules call it.
    fn generate(
        &mut self,
        entry: Record<'_>,
        schema: &str,
        title: &str,
        profile: Record<'_>,
    ) -> Converted<String> {
        let usual = self
            .manifest
            .text("role_pattern")
            .unwrap_or("{schema}-{profile}");
        let pattern = |entry: Record<'_>| entry.text("role_pattern").unwrap_or(usual).to_owned();
        let template = pattern(entry).replace("{profile}", title);
        let name = role(&template.replace(SCHEMA, schema))?.to_owned();
        let own = self.managed(&name, profile, |value| {
            value.replace(SCHEMA, schema).replace("{profile}", title)
        })?;
        // Filling in the placeholders makes a setting longer.
        if let Some(settings) = own.attributes.get("settings") {
            self.count_profile(Record(settings))?;
        }
        let is_sibling = |other: &Record<'_>| {
            pattern(*other) == pattern(entry) && other.texts("profiles").contains(&title)
        };
        let varies = profile
            .get("config")
            .entries()
            .any(|(_, value)| value.0.as_str().is_some_and(|text| text.contains(SCHEMA)));
        if varies
            || !template.contains(SCHEMA)
            || self
                .manifest
                .list("schemas")
                .filter(is_sibling)
                .nth(1)
                .is_none()
        {
            *self.draft.role(&name) = own;
            return Ok(name);
        }
        self.draft
            .roles
            .entry(template.clone())
            .or_insert_with(|| own.clone())
            .for_schemas
            .push(part(schema)?);
        self.generated.insert(name, own);
        Ok(template)
    }

    fn own_grant(&mut self, entry: Record<'_>) -> Converted {
        self.grant(grantee(entry)?, entry, None)
    }

    /// `bound` is the schema that a profile is used for.
    fn grant(&mut self, who: &str, entry: Record<'_>, bound: Option<&str>) -> Converted {
        let object = entry
            .block("object")
            .or(entry.block("on"))
            .ok_or("it has no `object`")?;
        refuse_unknown(entry, GRANT_KEYS)?;
        refuse_unknown(object, OBJECT_KEYS)?;
        let (object_type, name) = (object.require("type")?, object.text("name"));
        let schema = bound
            .or(if object_type == "schema" { name } else { None })
            .or(object.text("schema"));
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
        self.schemas
            .extend((key != "databases").then(|| part(schema)).transpose()?);
        self.add(
            entry,
            rule(who, &entry.texts("privileges"), key, vec![path], &[])?,
        )
    }

    fn own_defaults(&mut self, entry: Record<'_>) -> Converted {
        let schema = entry.text("schema").or(entry.get("scope").text("schema"));
        if schema.is_none() && entry.get("scope").text("type") != Some("global") {
            return Err("it has no `schema` or `scope`".to_owned());
        }
        let owner = entry.text("owner").or(self.manifest.text("default_owner"));
        entry
            .list("grant")
            .try_for_each(|grant| self.default(grantee(grant)?, grant, schema, owner))
    }

    fn default(
        &mut self,
        who: &str,
        entry: Record<'_>,
        schema: Option<&str>,
        owner: Option<&str>,
    ) -> Converted {
        refuse_unknown(entry, DEFAULT_KEYS)?;
        let (key, names) = future(entry.require("on_type")?, schema)?;
        let mut given = rule(who, &entry.texts("privileges"), key, names, &[])?;
        (given.reach, given.created_by) = (
            Reach::Future,
            [role(owner.unwrap_or("postgres"))?.to_owned()].into(),
        );
        self.schemas.extend(schema.map(part).transpose()?);
        self.add(entry, given)
    }

    fn add(&mut self, entry: Record<'_>, mut rule: DraftRule) -> Converted {
        // To take a slip for `present` would grant the very thing that was to be revoked.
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

    fn membership(&mut self, entry: Record<'_>) -> Converted {
        let outer = role(entry.require("role")?)?;
        check_flags(entry, "exclusive")?;
        for member in entry.list("members") {
            check_flags(member, "inherit admin")?;
        }
        if self.mode == Mode::Additive {
            return self.added_members(outer, entry);
        }
        let is_whole = entry.is("exclusive")
            || self
                .draft
                .roles
                .get(outer)
                .is_some_and(|own| own.is_managed);
        if is_whole {
            self.declared(outer).members.get_or_insert_default();
        }
        for member in entry.list("members") {
            let (name, inherit) = (
                role(member.require("name")?)?,
                member.flag("inherit").unwrap_or(true),
            );
            let known = self.draft.roles.get(name).or(self.generated.get(name));
            let inherits =
                known.is_none_or(|own| own.attributes.get("inherit") != Some(&json!(false)));
            let options = options(member.is("admin"), (inherit != inherits).then_some(inherit));
            match is_whole {
                true => self
                    .declared(outer)
                    .members
                    .get_or_insert_default()
                    .insert(name.to_owned(), options),
                false => self
                    .declared(name)
                    .member_of
                    .insert(outer.to_owned(), options),
            };
        }
        Ok(())
    }

    /// States memberships at the members' end, where that takes nothing from other members.
    fn added_members(&mut self, outer: &str, entry: Record<'_>) -> Converted {
        for member in entry.list("members") {
            let name = role(member.require("name")?)?;
            if member.flag("inherit") == Some(false) {
                self.draft.note(format!(
                    "skipped the membership of {name} in {outer}, since its `inherit: false` could take access away; \
                     if {name} is a member, it stays one"
                ));
                continue;
            }
            // pgroles lets even a NOINHERIT role inherit. Left unsaid, that option would be taken away.
            self.declared(name)
                .member_of
                .insert(outer.to_owned(), options(member.is("admin"), Some(true)));
        }
        Ok(())
    }

    /// A role's own entry, which overrides all that a `{schema}` role says of it.
    fn declared(&mut self, name: &str) -> &mut DraftRole {
        self.draft
            .roles
            .entry(name.to_owned())
            .or_insert_with(|| self.generated.get(name).cloned().unwrap_or_default())
    }

    fn retirement(&mut self, entry: Record<'_>) -> Converted {
        if self.mode != Mode::Authoritative {
            let name = role(entry.require("role")?)?;
            self.draft.note(format!(
                "{name} is not retired, since pgroles drops no role in this mode"
            ));
            return Ok(());
        }
        let heir = entry.text("reassign_owned_to").map(role).transpose()?;
        let own = self.draft.role(role(entry.require("role")?)?);
        own.is_managed = true;
        own.attributes.insert("absent".to_owned(), json!(true));
        own.attributes
            .extend(heir.map(|heir| ("reassign_to".to_owned(), json!(heir))));
        Ok(())
    }

    fn finish(self) -> Result<()> {
        let draft = self.draft;
        draft.tidy(&Spelling);
        draft.check_size()?;
        draft.roles.retain(|name, own| {
            let is_bare = *own == DraftRole::default();
            !is_bare || !(self.generated.contains_key(name) || Spelling.is_external(name))
        });
        join_relations(&mut draft.rules);
        let databases = draft
            .rules
            .iter()
            .filter(|rule| rule.key == "databases")
            .flat_map(|rule| rule.names.clone());
        let databases: BTreeSet<String> = databases.collect();
        // With all of them in scope, each would get the rules for schemas too.
        if databases.len() > 1 {
            let message = format!(
                "the manifest has grants on several databases: {}",
                some_of(databases, 5)
            );
            return Err(Error::new(ErrorKind::Input, message)
                .help("pgroles works only on the one that it connects to; remove the grants on the others"));
        }
        let names_no_schema =
            self.schemas.is_empty() && draft.rules.iter().all(|rule| rule.key == "databases");
        set_scope(databases, self.schemas, draft);
        // pgroles then looks at no schema, and by default a managed role would lose its grants in all of them.
        if names_no_schema && draft.roles.values().any(|role| role.is_managed) {
            draft.keys.entry("scope").or_insert_with(|| json!({}))["schemas"] = json!([]);
        }
        if self.mode == Mode::Additive && !draft.roles.is_empty() {
            draft.note(
                "pgroles ran in additive mode, so every role is external and loses nothing, and owners, attributes and \
                 passwords stay as they are. A role that does not exist yet is an error: create it, or remove its \
                 `external` to have it created and managed",
            );
        }
        Ok(())
    }
}

/// A value that is read as not set would switch a login off, or make an external role managed.
fn check_role(entry: Record<'_>) -> Converted {
    if !entry.get("connection_limit").0.is_null() && entry.number("connection_limit").is_none() {
        return Err("`connection_limit` is a whole number".to_owned());
    }
    check_flags(entry, ROLE_FLAGS)
}

fn check_flags(entry: Record<'_>, keys: &str) -> Converted {
    for key in keys.split_whitespace() {
        if !entry.get(key).0.is_null() && entry.flag(key).is_none() {
            return Err(format!("`{key}` is `true` or `false`"));
        }
    }
    Ok(())
}

/// A key of a later release may narrow a grant, so that the grant without it would give more.
fn refuse_unknown(entry: Record<'_>, known: &str) -> Converted {
    for (key, _) in entry.entries() {
        if !known.split_whitespace().any(|word| word == key) {
            return Err(format!(
                "its key `{key}` is unknown, and without it the grant might give more"
            ));
        }
    }
    Ok(())
}

fn note_unknown(entry: Record<'_>, known: &str, what: &str, draft: &mut Draft) {
    for (key, _) in entry
        .entries()
        .filter(|(key, _)| !known.split_whitespace().any(|word| word == *key))
    {
        draft.note(format!(
            "skipped `{key}` of {what}: a policy has no words for it"
        ));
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
    for rule in rules
        .iter_mut()
        .filter(|rule| RELATION_KEYS.contains(&rule.key))
    {
        if RELATION_KEYS
            .iter()
            .all(|key| all.contains(&under(key, rule)))
        {
            rule.key = "tables";
        }
    }
    rules.sort();
    rules.dedup();
}
