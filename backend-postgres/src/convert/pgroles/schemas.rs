//! A manifest's `schemas`, and the roles that their profiles generate.
//!
//! A profile is a set of grants that pgroles gives to one new role for each schema that uses it:
//!
//! ```yaml
//! schemas:
//!   - { name: sales, profiles: [reader, writer] }
//!   - { name: stock, profiles: [reader] }
//! ```
//!
//! That makes `sales-reader`, `stock-reader` and `sales-writer`. The policy gets one template,
//! `{schema}-reader`, for the first two. The third has nothing to share a template with, so it is
//! written as a plain role.

use regrant_core::backend::{DraftRole, ForeignValue};

use super::mode::Mode;
use super::{Converter, keys};
use crate::convert::Converted;
use crate::convert::rules::Selection;
use crate::convert::spelling::{name_part, role_name};
use crate::names::check_length;

const SCHEMA_PLACEHOLDER: &str = "{schema}";
const PROFILE_PLACEHOLDER: &str = "{profile}";
const DEFAULT_ROLE_PATTERN: &str = "{schema}-{profile}";
/// How many values a manifest's profiles may hold, when each is counted for every schema that uses
/// it. A small manifest could otherwise make a huge policy.
const MOST_PROFILE_VALUES: usize = 2_000_000;

/// One profile, as used for one schema.
#[derive(Clone, Copy)]
pub(super) struct ProfileUse<'a> {
    schema: &'a str,
    profile_name: &'a str,
    profile: ForeignValue<'a>,
    /// What the generated role is called, with placeholders for the schema and the profile.
    role_pattern: &'a str,
}

impl ProfileUse<'_> {
    /// Fills in the placeholders in the value of a setting.
    pub(super) fn fill_placeholders(&self, value: &str) -> String {
        value
            .replace(SCHEMA_PLACEHOLDER, self.schema)
            .replace(PROFILE_PLACEHOLDER, self.profile_name)
    }

    fn has_setting_that_names_schema(&self) -> bool {
        for (_, value) in self.profile.get("config").entries() {
            if let Some(text) = value.0.as_str()
                && text.contains(SCHEMA_PLACEHOLDER)
            {
                return true;
            }
        }
        false
    }
}

impl<'a> Converter<'a> {
    /// Converts an entry of `schemas`.
    pub(super) fn schema(&mut self, entry: ForeignValue<'a>) -> Converted {
        let schema = entry.require("name")?;
        let spelled = name_part(schema)?;
        self.schemas.insert(spelled.clone());
        let owner = self.owner_of(entry);
        // In additive mode nobody may lose anything, and the old owner would lose the schema.
        if let Some(owner) = owner
            && self.mode != Mode::Additive
        {
            let rule = Selection::one("schemas", spelled).owned_by(role_name(owner)?);
            self.draft.rules.push(rule);
        }

        for profile_name in entry.texts("profiles") {
            let profile = self.profile(profile_name)?;
            self.count_profile_values(profile)?;
            let role_pattern = self.role_pattern(entry);
            let grantee = self.generate_role(ProfileUse {
                schema,
                profile_name,
                profile,
                role_pattern,
            })?;
            for grant in profile.list("grants") {
                self.grant(&grantee, grant, Some(schema))?;
            }
            for grant in profile.list("default_privileges") {
                self.default_privilege(&grantee, grant, Some(schema), owner)?;
            }
        }
        Ok(())
    }

    fn profile(&self, name: &str) -> Converted<ForeignValue<'a>> {
        check_length(name)?;
        let Some(profile) = self.manifest.get("profiles").0.get(name).map(ForeignValue) else {
            return Err(format!("there is no profile `{name}`"));
        };
        keys::check_role(profile)?;
        Ok(profile)
    }

    fn role_pattern(&self, schema_entry: ForeignValue<'a>) -> &'a str {
        let default = self
            .manifest
            .text("role_pattern")
            .unwrap_or(DEFAULT_ROLE_PATTERN);
        schema_entry.text("role_pattern").unwrap_or(default)
    }

    fn count_profile_values(&mut self, added: ForeignValue<'_>) -> Converted {
        self.profile_values += added.weight();
        if self.profile_values > MOST_PROFILE_VALUES {
            return Err(format!(
                "written out for each schema, the profiles have more than {MOST_PROFILE_VALUES} \
                 values"
            ));
        }
        Ok(())
    }

    /// Declares a profile's role for one schema, and gives what its rules call it: the template if
    /// it can share one, and else its own name.
    fn generate_role(&mut self, usage: ProfileUse<'_>) -> Converted<String> {
        let template = usage
            .role_pattern
            .replace(PROFILE_PLACEHOLDER, usage.profile_name);
        let name = template.replace(SCHEMA_PLACEHOLDER, usage.schema);
        role_name(&name)?;
        let role = match self.mode {
            Mode::Additive => DraftRole::default(),
            Mode::Authoritative | Mode::Adopt => {
                self.managed_role(&name, usage.profile, Some(usage))?
            }
        };
        // Filling in the placeholders makes a setting longer.
        if let Some(settings) = role.attributes.get("settings") {
            self.count_profile_values(ForeignValue(settings))?;
        }

        let shares_template = template.contains(SCHEMA_PLACEHOLDER)
            && !usage.has_setting_that_names_schema()
            && self.is_used_by_several_schemas(usage);
        if !shares_template {
            *self.draft.role(&name) = role;
            return Ok(name);
        }
        let shared = self
            .draft
            .roles
            .entry(template.clone())
            .or_insert_with(|| role.clone());
        shared.for_schemas.push(name_part(usage.schema)?);
        self.generated_roles.insert(name, role);
        Ok(template)
    }

    /// Whether at least two schemas use this profile with this pattern for its role.
    fn is_used_by_several_schemas(&self, usage: ProfileUse<'_>) -> bool {
        let mut count = 0;
        for entry in self.manifest.list("schemas") {
            if self.role_pattern(entry) == usage.role_pattern
                && entry.texts("profiles").contains(&usage.profile_name)
            {
                count += 1;
            }
            if count == 2 {
                return true;
            }
        }
        false
    }
}
