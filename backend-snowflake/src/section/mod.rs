//! A target's section of the policy: where to connect, and how its rules spell names.

mod extra_privileges;
mod login;
mod shares;
mod users;

use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, Key, KindId, ObjectId, Principal, PrincipalId, PrincipalKind,
    Privileges, Rules, Section, State, Vocabulary,
};

pub(crate) use self::extra_privileges::EXTRA_PRIVILEGES;
pub(crate) use self::shares::move_shares_out_of_roles;
pub(crate) use self::users::{DISABLED, USERS};
use crate::connect::ConnectionKeys;
use crate::grantable;
use crate::kinds::{self, ExtraPrivileges};
use crate::names::{self, Grantee, SYSTEM_ROLES, Source};
use crate::users::PublicKeys;

const COMMENT: Key = Key::text(
    crate::users::COMMENT,
    "Its comment, which is left alone unless stated.",
);

/// One account, as the policy describes it.
#[derive(Clone)]
pub(crate) struct Account {
    pub keys: ConnectionKeys,
    pub rules: Arc<Rules>,
    /// `None` where there is no policy, as in an import, which adds those that it finds.
    pub extra_privileges: Option<ExtraPrivileges>,
    pub public_keys: Arc<PublicKeys>,
}

/// Reads a section, and reports every mistake to its problems.
pub(crate) fn read(mut section: Section<'_>) -> Account {
    section.fields.describe("One Snowflake account.");
    let keys = login::read(&mut section);
    let extra_privileges = extra_privileges::read(&mut section.fields);
    let mut public_keys = PublicKeys::new();
    let mut declared = users::read(&mut section, &mut public_keys);
    declared.extend(shares::read(&mut section.fields));
    let spelling = Spelling {
        vocabulary: extra_privileges.vocabulary(),
    };
    let rules = Rules::read_declaring(&mut section, Arc::new(spelling), declared);
    Account {
        keys,
        rules: Arc::new(rules),
        extra_privileges: Some(extra_privileges),
        public_keys: Arc::new(public_keys),
    }
}

/// What an empty section says: no rules, on the account that the environment names.
pub(crate) fn blank() -> Account {
    Account {
        keys: ConnectionKeys::default(),
        rules: Arc::new(Rules::empty(Arc::new(Spelling::default()))),
        extra_privileges: None,
        public_keys: Arc::default(),
    }
}

/// Reads a `comment`, which a role, a user and a share can each have.
fn read_comment(fields: &mut Fields<'_>) -> Attributes {
    let mut attributes = Attributes::new();
    if let Some(comment) = fields.text(COMMENT) {
        attributes.insert(COMMENT.name().into(), comment.value.to_owned());
    }
    attributes
}

/// How the rules that the core reads spell Snowflake's names.
pub(crate) struct Spelling {
    pub vocabulary: Arc<Vocabulary>,
}

impl Default for Spelling {
    fn default() -> Self {
        Self {
            vocabulary: kinds::vocabulary(),
        }
    }
}

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        self.vocabulary.clone()
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse(text)?.principal())
    }

    fn account(&self, text: &str) -> Result<String, String> {
        Ok(Grantee::parse_user(text)?.principal())
    }

    fn literal_account(&self, name: &str) -> Result<String, String> {
        Ok(Grantee::user_named(name)?.principal())
    }

    fn has_logins(&self) -> bool {
        true
    }

    fn login_attributes(&self, logins: &mut Fields<'_>) -> Attributes {
        users::read_for_logins(logins)
    }

    fn is_service(&self, account: &Principal) -> bool {
        crate::users::is_service(account)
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
        SYSTEM_ROLES.contains(&principal) || self.check_managed(principal).is_err()
    }

    fn kind_of(&self, principal: &str) -> PrincipalKind {
        Grantee::parse(principal).map_or(PrincipalKind::Role, |grantee| grantee.kind())
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        let why = match Grantee::parse(principal) {
            Ok(Grantee::User(_)) => {
                "a user is no role, and is never dropped; declare it under the target's `users`"
            }
            Ok(Grantee::ApplicationRole { .. }) => {
                "this role is its application's own; give it `external: true`"
            }
            Ok(Grantee::DatabaseRole { database, .. }) if database == "SNOWFLAKE" => {
                "this role is Snowflake's own; give it `external: true`"
            }
            Ok(Grantee::Consumer(_)) => "the accounts that a share goes to are not managed",
            Ok(Grantee::Application(_)) => "what an application holds is not managed",
            _ => return Ok(()),
        };
        Err(why.to_owned())
    }

    fn check_requestable(&self, role: &str) -> Result<(), String> {
        match Grantee::parse(role) {
            Ok(Grantee::Role(_)) => Ok(()),
            _ => Err("only an account role can be `requestable`; put one in this role".to_owned()),
        }
    }

    fn check_grant(
        &self,
        state: &State,
        to: PrincipalId,
        object: ObjectId,
        privileges: Privileges,
    ) -> Result<(), &'static str> {
        grantable::check(state, &Grantee::of(state, to), object, privileges)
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
        read_comment(role)
    }
}
