//! Users' properties and public keys, and who may read and change them.

use super::access::Actor;
use super::{Account, Id, OWNERSHIP, Object, Session};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::key_pair::PublicKey;
use crate::snowflake::kinds::USER;
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false};
use crate::snowflake::sql::{ALL_SECONDARY_ROLES, Alteration, NULL, Name, Properties};

const MODIFY_KEYS: &str = "MODIFY PROGRAMMATIC AUTHENTICATION METHODS";
const KEY_SLOTS: [&str; 2] = ["RSA_PUBLIC_KEY", "RSA_PUBLIC_KEY_2"];
/// What the keys in those two slots are called among the named ones.
const KEY_SLOT_NAMES: [&str; 2] = ["PUBLIC_KEY_1", "PUBLIC_KEY_2"];

/// The rows of `DESCRIBE USER`, separated by white space.
const DESCRIBED: &str = "NAME COMMENT DISPLAY_NAME TYPE LOGIN_NAME FIRST_NAME MIDDLE_NAME \
    LAST_NAME EMAIL PASSWORD MUST_CHANGE_PASSWORD DISABLED DEFAULT_WAREHOUSE DEFAULT_NAMESPACE \
    DEFAULT_ROLE DEFAULT_SECONDARY_ROLES RSA_PUBLIC_KEY RSA_PUBLIC_KEY_FP RSA_PUBLIC_KEY_2 \
    RSA_PUBLIC_KEY_2_FP";

/// A public key that a user can log in with.
#[derive(Clone)]
pub struct KeyPair {
    name: String,
    pub key: PublicKey,
    role_scope: Option<String>,
    comment: Option<String>,
}

fn read_key(text: &str) -> Result<PublicKey> {
    PublicKey::parse(text).ok_or_else(|| {
        let message = "SQL execution error:\nNew public key rejected by current policy. \
            Reason: 'Invalid Public key'";
        SqlError::new("003065", "42601", message)
    })
}

/// Refuses properties that hold anything but an RSA key of 2048 bits or more as a key.
pub fn check_keys(properties: &Properties) -> Result<()> {
    for slot in KEY_SLOTS {
        if let Some(text) = properties.get(slot) {
            read_key(text)?;
        }
    }
    Ok(())
}

/// Whether a change touches nothing but keys.
fn changes_only_keys(change: &Alteration) -> bool {
    let is_slot = |key: &String| KEY_SLOTS.contains(&key.as_str());
    match change {
        Alteration::Set(properties) => properties.keys().all(is_slot),
        Alteration::Unset(keys) => keys.iter().all(is_slot),
        Alteration::AddKeyPair { .. } | Alteration::RemoveKeyPair(_) => true,
        _ => false,
    }
}

/// The value of a property that was never set, if that is not null.
fn default_value(key: &str) -> Option<&'static str> {
    match key {
        "TYPE" => Some("PERSON"),
        "DISABLED" | "MUST_CHANGE_PASSWORD" => Some("false"),
        "DEFAULT_SECONDARY_ROLES" => Some(ALL_SECONDARY_ROLES),
        _ => None,
    }
}

impl Object {
    /// A user's property as it is shown, or `None` if it has no value.
    pub(super) fn user_property(&self, key: &str) -> Option<String> {
        if let Some(slot) = key.strip_suffix("_FP") {
            return Some(PublicKey::parse(self.properties.get(slot)?)?.fingerprint());
        }
        let Some(value) = self.properties.get(key) else {
            return match key {
                "NAME" | "DISPLAY_NAME" => Some(self.name.clone()),
                "LOGIN_NAME" => Some(self.name.to_uppercase()),
                _ => default_value(key).map(str::to_owned),
            };
        };
        match key {
            "TYPE" if value == NULL => None,
            "PASSWORD" => Some("********".to_owned()),
            "LOGIN_NAME" => Some(value.to_uppercase()),
            "DISABLED" | "MUST_CHANGE_PASSWORD" => Some(value.to_lowercase()),
            _ => Some(value.clone()),
        }
    }

    /// A user's keys: those in the two slots, then the named ones.
    pub(super) fn all_key_pairs(&self) -> Vec<KeyPair> {
        let mut pairs = Vec::new();
        for (slot, name) in KEY_SLOTS.into_iter().zip(KEY_SLOT_NAMES) {
            if let Some(text) = self.properties.get(slot)
                && let Some(key) = PublicKey::parse(text)
            {
                pairs.push(KeyPair {
                    name: name.to_owned(),
                    key,
                    role_scope: None,
                    comment: None,
                });
            }
        }
        pairs.extend_from_slice(&self.key_pairs);
        pairs
    }
}

impl Account {
    /// Whether the actor may make this change to a user that it does not own.
    pub(super) fn may_change_keys(&self, actor: &Actor, id: Id, change: &Alteration) -> bool {
        self[id].kind == USER
            && changes_only_keys(change)
            && self.holds(&actor.active, MODIFY_KEYS, id)
    }

    pub(super) fn add_key_pair(
        &mut self,
        user: Id,
        name: String,
        mut properties: Properties,
    ) -> Result<()> {
        let key = read_key(&properties.remove("PUBLIC_KEY").unwrap_or_default())?;
        if KEY_SLOT_NAMES.contains(&name.as_str()) {
            return Err(SqlError::unsupported("a reserved name for a key pair"));
        }
        for existing in self[user].all_key_pairs() {
            if existing.name == name || existing.key == key {
                return Err(SqlError::exists(existing.name));
            }
        }
        self[user].key_pairs.push(KeyPair {
            name,
            key,
            role_scope: properties.remove("ROLE_RESTRICTION"),
            comment: properties.remove("COMMENT"),
        });
        Ok(())
    }

    pub(super) fn remove_key_pair(&mut self, user: Id, name: &str) -> Result<()> {
        let pairs = &mut self[user].key_pairs;
        let Some(index) = pairs.iter().position(|pair| pair.name == name) else {
            return Err(SqlError::missing("KEY PAIR", name));
        };
        pairs.remove(index);
        Ok(())
    }

    /// Finds a user, who must be the session's own or else be one on which the actor holds
    /// `privilege`. MANAGE GRANTS is not enough.
    fn resolve_user(&self, session: &Session, name: &Name, privilege: &str) -> Result<Id> {
        if let Some(user) = session.user
            && name.parts == [self[user].name.as_str()]
        {
            return Ok(user);
        }
        let actor = self.actor(session)?;
        let user = self.resolve(&actor, name)?;
        if !self.holds(&actor.active, privilege, user) {
            return Err(self.insufficient(user));
        }
        Ok(user)
    }

    /// `DESCRIBE USER`, which prints a missing value as the text `null`.
    pub(super) fn describe_user(&self, session: &Session, name: &Name) -> Result<Rows> {
        let user = &self[self.resolve_user(session, name, OWNERSHIP)?];
        let mut rows = Vec::new();
        for key in DESCRIBED.split_whitespace() {
            let value = user.user_property(key).unwrap_or_else(|| "null".to_owned());
            rows.push(vec![
                text(key),
                text(value),
                text(default_value(key).unwrap_or("null")),
                text(""),
            ]);
        }
        Ok(Rows::new("property value default description", rows))
    }

    pub(super) fn show_key_pairs(&self, session: &Session, name: Option<&Name>) -> Result<Rows> {
        let user = match name {
            Some(name) => Some(self.resolve_user(session, name, MODIFY_KEYS)?),
            None => session.user,
        };
        let mut rows = Vec::new();
        if let Some(user) = user {
            for pair in self[user].all_key_pairs() {
                rows.push(vec![
                    text(pair.name),
                    text(self[user].name.clone()),
                    text(pair.key.fingerprint()),
                    pair.role_scope.and_then(text),
                    text("ACTIVE"),
                    pair.comment.and_then(text),
                    created_on(),
                ]);
            }
        }
        let columns = "name user_name fingerprint role_scope status comment created_on";
        Ok(Rows::new(columns, rows))
    }

    /// A cell of `SHOW USERS`. All but the name are null unless the actor owns the user or has
    /// MANAGE GRANTS.
    pub(super) fn user_cell(&self, actor: &Actor, id: Id, column: &str) -> Cell {
        let user = &self[id];
        if column != "name" && !actor.manages_grants && !actor.has_role(user.owner) {
            return None;
        }
        match column {
            "created_on" => created_on(),
            "owner" => self.name_cell(user.owner),
            "type" => text(user.user_property("TYPE")?),
            "has_password" => true_false(user.has("PASSWORD")),
            "has_rsa_public_key" => true_false(KEY_SLOTS.iter().any(|slot| user.has(slot))),
            "has_mfa" | "snowflake_lock" | "ext_authn_duo" => true_false(false),
            "last_success_login" | "expires_at_time" | "locked_until_time" => None,
            _ => text(
                user.user_property(&column.to_uppercase())
                    .unwrap_or_default(),
            ),
        }
    }
}
