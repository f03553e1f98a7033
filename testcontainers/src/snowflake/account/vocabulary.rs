//! Which privileges exist in this account, and which of them a statement means.

use super::{Account, MANAGE_GRANTS};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{ACCOUNT, DATABASE, Kind, SCHEMA, TAG};
use crate::snowflake::sql::Privileges;

/// A privilege that a test has added to those in the table of kinds.
pub struct AddedPrivilege {
    kind: &'static Kind,
    name: String,
}

impl Account {
    pub fn add_privilege(&mut self, kind: &'static Kind, name: String) {
        if self.accepts(kind, &name) {
            return;
        }
        if kind == ACCOUNT {
            // Nobody could grant it otherwise.
            self.add_system_privilege(&name, self.account_admin);
        }
        self.added_privileges.push(AddedPrivilege { kind, name });
    }

    /// Whether the privilege exists on this kind.
    pub(super) fn accepts(&self, kind: &Kind, privilege: &str) -> bool {
        if privilege == MANAGE_GRANTS && (kind == DATABASE || kind == SCHEMA) {
            return self.has_inherited_grants_on();
        }
        kind.accepts(privilege)
            || self
                .added_privileges
                .iter()
                .any(|added| added.kind == kind && added.name == privilege)
    }

    /// The privileges that a statement names, with `ALL` expanded.
    pub(super) fn expand(&self, statement: &Privileges, kind: &Kind) -> Result<Vec<String>> {
        if let Some(names) = &statement.names {
            return match names.iter().find(|name| !self.accepts(kind, name)) {
                Some(name) => Err(SqlError::invalid_privilege(kind.keyword, name)),
                None => Ok(names.clone()),
            };
        }
        let mut all = kind.all_privileges();
        if kind == TAG || all.is_empty() {
            return Err(SqlError::invalid_privilege(kind.keyword, "ALL"));
        }
        for added in &self.added_privileges {
            if added.kind == kind {
                all.push(added.name.clone());
            }
        }
        Ok(all)
    }
}

/// Where no CREATE privilege can be granted, `ALL` leaves them out, and naming one is an error.
pub fn exclude_create(
    statement: &Privileges,
    privileges: &mut Vec<String>,
    place: &str,
) -> Result<()> {
    let before = privileges.len();
    privileges.retain(|name| !name.starts_with("CREATE"));
    if privileges.len() < before && statement.names.is_some() {
        return Err(SqlError::unsupported(format!(
            "granting a CREATE privilege {place}"
        )));
    }
    Ok(())
}
