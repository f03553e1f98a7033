//! SHOW USERS and DESCRIBE USER: a user's properties, and its keys.

use regrant_core::Result;
use regrant_core::backend::{Coverage, PrincipalId};
use rustc_hash::FxHashSet;

use super::Reader;
use super::queries::{Query, Subject};
use crate::connect::Rows;
use crate::names::Grantee;
use crate::users::{
    self, ALL, DEFAULT_ROLE, DEFAULT_SECONDARY_ROLES, DEFAULT_WAREHOUSE, KEY_SLOTS, LOGIN, NONE,
    PERSON, PublicKey, TYPE,
};

/// Snowflake prints the word for a null in some of these answers.
fn is_unset(cell: &str) -> bool {
    cell.is_empty() || cell == "null"
}

impl Reader<'_> {
    /// Takes in the columns that only SHOW USERS has.
    pub(super) fn add_properties_of_users(&mut self, rows: &Rows) -> Result<()> {
        let name = rows.required("name")?;
        let disabled = rows.optional(&["disabled"]);
        let user_type = rows.optional(&[TYPE]);
        let default_role = rows.optional(&[DEFAULT_ROLE]);
        let default_warehouse = rows.optional(&[DEFAULT_WAREHOUSE]);
        let secondary_roles = rows.optional(&[DEFAULT_SECONDARY_ROLES]);
        let has_key = rows.optional(&["has_rsa_public_key"]);
        let vocabulary = self.state.vocabulary.clone();
        for row in rows.iter() {
            // A role that may not look at the user gets its name and nothing else.
            if is_unset(row.get(disabled)) {
                continue;
            }
            let id = self.add_principal(&Grantee::User(row.get(name).to_owned()));
            let user = self.state.principal_mut(id);
            user.set(LOGIN, !row.is_true(disabled));
            match row.get(user_type) {
                cell if is_unset(cell) => user.set(TYPE, PERSON),
                cell => user.set(TYPE, cell.to_ascii_lowercase()),
            }
            for (key, column) in [
                (DEFAULT_ROLE, default_role),
                (DEFAULT_WAREHOUSE, default_warehouse),
            ] {
                match row.get(column) {
                    cell if is_unset(cell) => user.set(key, NONE),
                    cell => user.set(key, vocabulary.spell(cell)),
                }
            }
            // The cell is `["ALL"]` or `[]`. A user for whom it was never set has them all.
            let has_all =
                is_unset(row.get(secondary_roles)) || row.get(secondary_roles).contains("ALL");
            user.set(DEFAULT_SECONDARY_ROLES, if has_all { ALL } else { NONE });
            if row.get(has_key) == "false" {
                user.set(KEY_SLOTS[0], NONE);
            }
            if let Some(role) = user
                .attributes
                .get(DEFAULT_ROLE)
                .filter(|role| *role != NONE)
            {
                self.facts
                    .default_roles
                    .insert(user.name.to_string(), role.clone());
            }
        }
        Ok(())
    }

    /// Keys cost two statements for each user. So a plan reads those of the users whose keys the
    /// policy states, an import those of service users too, and only a snapshot everyone's.
    pub(super) fn key_queries(&self) -> Vec<Query> {
        let mut with_stated_keys = FxHashSet::default();
        for (name, stated) in self.context.rules.attributes() {
            if users::states_a_key(stated) {
                with_stated_keys.insert(name);
            }
        }
        let mut queries = Vec::new();
        for (&id, grantee) in &self.listed {
            let user = self.state.principal(id);
            let is_wanted = with_stated_keys.contains(&*user.name)
                || (self.reads_everything() && users::is_service(user))
                || self.context.request.coverage == Coverage::Snapshot;
            if grantee.is_user() && is_wanted {
                let grantee = grantee.clone();
                let user = Subject { id, grantee };
                queries.extend([Query::Keys(user.clone()), Query::NamedKeys(user)]);
            }
        }
        queries
    }

    /// Takes in the answer to DESCRIBE USER, which has a row for each property.
    pub(super) fn add_keys(&mut self, user: PrincipalId, rows: &Rows) -> Result<()> {
        let property = rows.required("property")?;
        let value = match rows.required("value") {
            Ok(column) => column,
            Err(_) => rows.required("property_value")?,
        };
        for row in rows.iter() {
            let property = row.get(property).to_ascii_lowercase();
            let value = row.get(value);
            if let Some(slot) = property.strip_suffix("_fp")
                && KEY_SLOTS.contains(&slot)
            {
                let fingerprint = if is_unset(value) { NONE } else { value };
                self.state.principal_mut(user).set(slot, fingerprint);
            } else if KEY_SLOTS.contains(&property.as_str())
                && let Ok(key) = PublicKey::parse(value)
            {
                self.facts.public_keys.insert(key.fingerprint(), key);
            }
        }
        Ok(())
    }

    /// Takes in the answer to SHOW USER KEY PAIRS, which may list the two slots too.
    pub(super) fn add_named_keys(&mut self, user: PrincipalId, rows: &Rows) -> Result<()> {
        let name = rows.required("name")?;
        let mut names = rows.iter().map(|row| row.get(name));
        if names.any(|name| !matches!(name, "PUBLIC_KEY_1" | "PUBLIC_KEY_2")) {
            let user = self.state.name(user).to_owned();
            self.facts.with_named_keys.insert(user);
        }
        Ok(())
    }
}
