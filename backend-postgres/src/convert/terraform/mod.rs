//! The state of terraform-provider-postgresql.
//!
//! A resource that cannot be converted is skipped with a note. A managed role loses whatever the
//! policy does not give it, so each role that such a resource may have given access to is made
//! external.

mod grants;
mod id;
mod roles;

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, DraftRule, ForeignValue, Resource};
use regrant_core::{Error, ErrorKind, Result};

pub(super) use self::id::write_id;
use super::Converted;
use super::rules::set_scope;
use super::spelling::role_name;
use crate::section::Spelling;

/// The types of resource that have to do with access.
#[derive(Clone, Copy, PartialEq)]
enum ResourceType {
    Role,
    Membership,
    Grant,
    DefaultPrivileges,
    Schema,
    Database,
    /// It affects access in a way that a policy cannot state.
    Unsupported,
}

impl ResourceType {
    /// Gives `None` for any other resource, and for one that the state only looks up.
    fn of(resource: &Resource) -> Option<Self> {
        if !resource.is_managed {
            return None;
        }
        match resource.kind.strip_prefix("postgresql_")? {
            "role" => Some(Self::Role),
            "grant_role" => Some(Self::Membership),
            "grant" => Some(Self::Grant),
            // Pulumi once lost the last two letters.
            "default_privileges" | "default_privileg" => Some(Self::DefaultPrivileges),
            "schema" => Some(Self::Schema),
            "database" => Some(Self::Database),
            "user_mapping" | "security_label" => Some(Self::Unsupported),
            _ => None,
        }
    }

    fn convert(self, attributes: ForeignValue<'_>, draft: &mut Draft) -> Converted {
        match self {
            Self::Role => roles::role(attributes, draft),
            Self::Membership => roles::membership(attributes, draft),
            Self::Grant => grants::grant(attributes, draft),
            Self::DefaultPrivileges => grants::default_privileges(attributes, draft),
            Self::Schema => grants::schema(attributes, draft),
            Self::Database => grants::database(attributes, draft),
            Self::Unsupported => Err("a policy has no words for it".to_owned()),
        }
    }

    /// Whether a managed role may lose something if such a resource is skipped. A skipped role is
    /// not managed, and a database keeps an owner that no rule names.
    fn gives_access(self) -> bool {
        !matches!(self, Self::Role | Self::Database | Self::Unsupported)
    }
}

/// Those who have access that the policy will not state.
#[derive(Default)]
struct SkippedGrantees {
    names: BTreeSet<String>,
    /// Whether some of that access may be anyone's.
    has_unknown: bool,
}

impl SkippedGrantees {
    fn add(&mut self, skipped: ForeignValue<'_>) {
        if let Some(grantee) = skipped.text("role") {
            self.names.insert(grantee.to_owned());
        } else {
            self.has_unknown = true;
        }
    }

    fn make_external(self, draft: &mut Draft) {
        if self.has_unknown {
            draft.release_roles();
        }
        for name in self.names {
            if let Some(role) = draft.roles.get_mut(&name)
                && role.is_managed
            {
                role.is_managed = false;
                role.attributes.clear();
                draft.note(format!(
                    "{name} is external, so that it keeps what a skipped resource gave it"
                ));
            }
        }
    }
}

/// Converts the resources of one provider configuration.
pub(super) fn write_state(resources: &[Resource], draft: &mut Draft) -> Result<()> {
    check_one_server(resources)?;
    let mut skipped = SkippedGrantees::default();
    for resource in resources {
        let Some(resource_type) = ResourceType::of(resource) else {
            continue;
        };
        if resource.secret_attribute().is_some() {
            skipped.has_unknown = true;
        }
        resource.convert(draft, |attributes, draft| {
            let converted = resource_type.convert(attributes, draft);
            if converted.is_err() && resource_type.gives_access() {
                skipped.add(attributes);
            }
            converted
        });
    }
    skipped.make_external(draft);
    draft.tidy(&Spelling::default());
    write_scope(draft);
    Ok(())
}

/// Refuses a state that seems to span two servers, since one target for both would give each the
/// other's access.
///
/// `terraform show -json` does not say which server a resource is on. A role that is created twice
/// is the only sign.
fn check_one_server(resources: &[Resource]) -> Result<()> {
    let mut creators = BTreeMap::new();
    for resource in resources {
        if ResourceType::of(resource) == Some(ResourceType::Role)
            && let Some(name) = resource.attributes().text("name")
            && role_name(name).is_ok()
            && let Some(first) = creators.insert(name, &resource.address)
        {
            let message = format!(
                "{first} and {} both create the role {name}",
                resource.address
            );
            return Err(Error::new(ErrorKind::Input, message)
                .help(
                    "if they are on two servers, convert the output of `terraform state pull`, \
                     which tells them apart",
                )
                .help("if they are on one, remove either from the state"));
        }
    }
    Ok(())
}

/// Limits the policy to the databases that its rules name.
fn write_scope(draft: &mut Draft) {
    let mut databases = BTreeSet::new();
    for rule in &draft.rules {
        let named = if rule.key == "databases" {
            &rule.names
        } else {
            &rule.databases
        };
        databases.extend(named.iter().cloned());
    }
    // With one database in scope, no rule has to say which one it is for.
    if databases.len() == 1 {
        for rule in &mut draft.rules {
            rule.databases.clear();
        }
    }
    // A system schema comes into scope only by its exact name, and `*` keeps the others in.
    let mut schemas = system_schemas(&draft.rules);
    if !schemas.is_empty() {
        schemas.insert("*".to_owned());
    }
    set_scope(databases, schemas, draft);
}

/// The system schemas that the rules reach into.
fn system_schemas(rules: &[DraftRule]) -> BTreeSet<String> {
    let mut schemas = BTreeSet::new();
    for rule in rules {
        if rule.key == "databases" {
            continue;
        }
        for name in &rule.names {
            if let Some(schema @ ("pg_catalog" | "information_schema")) = name.split('.').next() {
                schemas.insert(schema.to_owned());
            }
        }
    }
    schemas
}
