//! The part of a policy that systems with roles and grants share: `roles`, `grants`, `revoke`,
//! `owners`, `forbid`, `logins`, `profiles` and `scope`.
//!
//! [`Rules`] holds what a target says, with names still as patterns. `read` declares and reads the
//! keys, and `needs` tells a backend what it must read of its server before they can be resolved.

mod dialect;
mod name;
mod needs;
mod placeholder;
mod read;
mod role;
mod rule;
mod scope;

use std::sync::Arc;

pub use self::dialect::Dialect;
pub(crate) use self::name::{Arguments, Name, NamePart};
pub(crate) use self::placeholder::Placeholder;
pub(crate) use self::read::{ABSENT, PROFILE, PROFILES, RULE_LISTS, undeclared};
pub use self::role::Declared;
pub(crate) use self::role::{LoginList, MembershipEntry, Role, RoleKind};
pub(crate) use self::rule::{
    ALL_PRIVILEGES, Future, Rule, RuleKind, Selection, Via, normalize_privilege,
};
pub(crate) use self::scope::{Scope, Unlisted};
use crate::source::Spanned;

/// One target's roles and rules, checked as far as can be without a server.
pub struct Rules {
    pub(crate) dialect: Arc<dyn Dialect>,
    pub(crate) scope: Scope,
    pub(crate) roles: Vec<Role>,
    pub(crate) logins: Option<LoginList>,
    /// The rules of all four lists.
    pub(crate) rules: Vec<Rule>,
    /// The leavers' accounts on this target.
    pub(crate) offboarded: Vec<Spanned<String>>,
}

impl Rules {
    /// The rules of an empty section, for a target that is only read.
    pub fn empty(dialect: Arc<dyn Dialect>) -> Self {
        Self {
            dialect,
            scope: Scope::default(),
            roles: Vec::new(),
            logins: None,
            rules: Vec::new(),
            offboarded: Vec::new(),
        }
    }
}
