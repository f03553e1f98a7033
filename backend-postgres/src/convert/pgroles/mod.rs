//! A pgroles manifest, alone or as the `spec` of a Kubernetes resource.
//!
//! One [`Converter`] goes through the manifest's lists in turn. Its methods for each are in
//! `roles`, `schemas` and `grants`. An entry that cannot be converted fails the whole conversion,
//! as pgroles too would refuse the whole manifest.

mod grants;
mod keys;
mod kubernetes;
mod mode;
mod roles;
mod schemas;

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use regrant_core::backend::{Dialect, Draft, DraftRole, DraftRule, ForeignValue, some_of};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

use self::mode::Mode;
use super::Converted;
use super::rules::set_scope;
use crate::section::Spelling;

/// Converts a file of one YAML document, which is a manifest or a Kubernetes resource.
pub(super) fn write_document(document: ForeignValue<'_>, draft: &mut Draft) -> Result<()> {
    if kubernetes::is_resource(document) {
        return write_documents(slice::from_ref(document.0), draft);
    }
    if document.block("sources").is_some() {
        return Err(
            Error::new(ErrorKind::Input, "this is a pgroles bundle, not a manifest")
                .help("convert the output of `pgroles render-bundle`"),
        );
    }
    let stated_mode = Mode::of(document)?;
    write_manifest(document, stated_mode.unwrap_or_default(), draft)?;
    if stated_mode.is_none() && manages_any_role(draft) {
        draft.note(
            "a manifest does not say how pgroles was run; if that was with `--mode additive` or \
             `--mode adopt`, add the mode to it as `reconciliation_mode` and convert again",
        );
    }
    Ok(())
}

/// Converts the one policy among some Kubernetes resources.
pub(super) fn write_documents(documents: &[Value], draft: &mut Draft) -> Result<()> {
    let spec = kubernetes::policy_spec(documents)?;
    if spec.is("suspend") || matches!(spec.text("mode"), Some("observe" | "plan")) {
        draft.note("pgroles was not applying this policy, so the server may be far from it");
    }
    write_manifest(spec, Mode::of(spec)?.unwrap_or_default(), draft)
}

fn write_manifest(manifest: ForeignValue<'_>, mode: Mode, draft: &mut Draft) -> Result<()> {
    keys::note_unknown(manifest, keys::MANIFEST, "the manifest", draft);
    let mut converter = Converter {
        manifest,
        mode,
        draft,
        schemas: BTreeSet::new(),
        generated_roles: BTreeMap::new(),
        profile_values: 0,
    };
    converter.convert_list("roles", Converter::role)?;
    converter.convert_list("schemas", Converter::schema)?;
    converter.convert_list("grants", Converter::top_level_grant)?;
    converter.convert_list("default_privileges", Converter::top_level_defaults)?;
    converter.convert_list("memberships", Converter::membership)?;
    converter.convert_list("retirements", Converter::retirement)?;
    converter.finish()
}

/// One conversion in progress.
struct Converter<'a> {
    manifest: ForeignValue<'a>,
    mode: Mode,
    draft: &'a mut Draft,
    /// The schemas that the manifest names. pgroles looks at no others.
    schemas: BTreeSet<String>,
    /// The roles that a template such as `{schema}-reader` stands for, by their real names.
    generated_roles: BTreeMap<String, DraftRole>,
    /// How many values the profiles have added so far.
    profile_values: usize,
}

impl<'a> Converter<'a> {
    fn convert_list(
        &mut self,
        key: &str,
        convert: fn(&mut Self, ForeignValue<'a>) -> Converted,
    ) -> Result<()> {
        for (index, entry) in self.manifest.list(key).enumerate() {
            if let Err(reason) = convert(self, entry) {
                let number = index + 1;
                let message = format!("entry {number} of `{key}` cannot be converted: {reason}");
                return Err(Error::new(ErrorKind::Input, message)
                    .help("correct or remove it; `pgroles validate` checks a manifest"));
            }
        }
        Ok(())
    }

    /// The owner that an entry names, or else the manifest's default.
    fn owner_of(&self, entry: ForeignValue<'a>) -> Option<&'a str> {
        entry.text("owner").or(self.manifest.text("default_owner"))
    }

    fn finish(self) -> Result<()> {
        let draft = self.draft;
        draft.tidy(&Spelling::default());
        draft.check_size()?;
        // A role needs no empty entry if a template stands for it, or if it is built in.
        draft.roles.retain(|name, role| {
            let is_implied =
                self.generated_roles.contains_key(name) || Spelling::default().is_external(name);
            !is_implied || *role != DraftRole::default()
        });
        grants::merge_relation_rules(&mut draft.rules);
        write_scope(self.schemas, draft)?;
        if self.mode == Mode::Additive && !draft.roles.is_empty() {
            draft.note(
                "pgroles ran in additive mode, so every role is external and loses nothing, and \
                 owners, attributes and passwords stay as they are. A role that does not exist yet \
                 is an error: create it, or remove its `external` to have it created and managed",
            );
        }
        Ok(())
    }
}

/// Limits the policy to the database and the schemas that pgroles looked at.
fn write_scope(schemas: BTreeSet<String>, draft: &mut Draft) -> Result<()> {
    let databases = named_databases(&draft.rules);
    // With all of them in scope, each would get the rules for schemas too.
    if databases.len() > 1 {
        let databases = some_of(databases, 5);
        let message = format!("the manifest has grants on several databases: {databases}");
        return Err(Error::new(ErrorKind::Input, message).help(
            "pgroles works only on the one that it connects to; remove the grants on the others",
        ));
    }
    let names_no_schema =
        schemas.is_empty() && draft.rules.iter().all(|rule| rule.key == "databases");
    set_scope(databases, schemas, draft);
    // pgroles then looks at no schema. Under the default scope, a managed role would lose its
    // grants in all of them.
    if names_no_schema && manages_any_role(draft) {
        let scope = draft.keys.entry("scope").or_insert(json!({}));
        scope["schemas"] = json!([]);
    }
    Ok(())
}

fn named_databases(rules: &[DraftRule]) -> BTreeSet<String> {
    let mut databases = BTreeSet::new();
    for rule in rules {
        if rule.key == "databases" {
            databases.extend(rule.names.iter().cloned());
        }
    }
    databases
}

fn manages_any_role(draft: &Draft) -> bool {
    draft.roles.values().any(|role| role.is_managed)
}
