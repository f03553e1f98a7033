//! A target's section of the policy: where to connect, and how its rules spell names.

mod login;

use std::sync::Arc;

use regrant_core::backend::{Attributes, Dialect, Fields, Key, KindId, Rules, Section, Vocabulary};

use crate::connect::ConnectionKeys;
use crate::kinds;
use crate::names::{self, Grantee, SYSTEM_ROLES, Source, USER_PREFIX};

const COMMENT: Key = Key::text("comment", "Its comment, which is left alone unless stated.");

/// What the names of Snowflake's own database roles start with.
const SYSTEM_DATABASE_PREFIX: &str = "SNOWFLAKE.";

/// One account, as the policy describes it.
#[derive(Clone)]
pub(crate) struct Account {
    pub keys: ConnectionKeys,
    pub rules: Arc<Rules>,
}

/// Reads a section, and reports every mistake to its problems.
pub(crate) fn read(mut section: Section<'_>) -> Account {
    section.fields.describe("One Snowflake account.");
    let keys = login::read(&mut section);
    let rules = Rules::read(&mut section, Arc::new(Spelling));
    Account {
        keys,
        rules: Arc::new(rules),
    }
}

/// What an empty section says: no rules, on the account that the environment names.
pub(crate) fn blank() -> Account {
    Account {
        keys: ConnectionKeys::default(),
        rules: Arc::new(Rules::empty(Arc::new(Spelling))),
    }
}

/// How the rules that the core reads spell Snowflake's names.
pub(crate) struct Spelling;

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        kinds::vocabulary()
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse(text)?.principal())
    }

    fn account(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse_user(text)?.principal())
    }

    fn principal_pattern(&self, text: &str) -> String {
        names::principal_pattern(text)
    }

    fn account_pattern(&self, text: &str) -> String {
        names::user_pattern(text)
    }

    fn unquoted(&self, principal: &str) -> String {
        names::unquoted(principal)
    }

    fn is_external(&self, principal: &str) -> bool {
        SYSTEM_ROLES.contains(&principal)
            || principal.starts_with(USER_PREFIX)
            || principal.starts_with(SYSTEM_DATABASE_PREFIX)
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        if principal.starts_with(USER_PREFIX) {
            return Err(
                "users are neither created nor dropped; list one under a role's `users`".to_owned(),
            );
        }
        if principal.starts_with(SYSTEM_DATABASE_PREFIX) {
            return Err("this role is Snowflake's own; give it `external: true`".to_owned());
        }
        Ok(())
    }

    fn part(&self, _: KindId, part: &str) -> Result<String, String> {
        names::check_length(part)?;
        Ok(part.to_owned())
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        names::signature(text, Source::Policy)
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        role.describe("A role, or a database role as `database.role`.");
        let mut attributes = Attributes::new();
        if let Some(comment) = role.text(COMMENT) {
            attributes.insert("comment".into(), comment.value.to_owned());
        }
        attributes
    }
}
