//! Parsed statements.

use std::collections::BTreeMap;

use super::Signature;
use crate::snowflake::kinds::{ACCOUNT, Kind};

/// `KEY = value` pairs, and a few clauses such as `MANAGED ACCESS` with an empty value.
pub type Properties = BTreeMap<String, String>;

/// A statement, sorted by the lock that it needs on the account.
pub enum Statement {
    Read(Read),
    Write(Write),
}

/// A statement that changes at most the caller's own session.
pub enum Read {
    Select(Vec<SelectItem>),
    Use(Name),
    /// True for `ALL`, and false for `NONE`.
    UseSecondaryRoles(bool),
    SetParameters(Properties),
    UnsetParameters(Vec<String>),
    /// `BEGIN`, `COMMIT` or `ROLLBACK`, none of which has any effect on grants.
    TransactionControl,
    Parameters {
        like: Option<String>,
        /// The account or a user. `None` is the session.
        of: Option<Name>,
    },
    Grants {
        subject: GrantsQuery,
        limit: Option<usize>,
    },
    List(Listing),
}

/// A statement that can change the account.
pub enum Write {
    Create(Create),
    Drop {
        name: Name,
        if_exists: bool,
    },
    Alter {
        name: Name,
        if_exists: bool,
        change: Alteration,
    },
    Grant(Privileges),
    Revoke(Privileges),
    GrantRoles(Memberships),
    RevokeRoles(Memberships),
    /// `GRANT OWNERSHIP`.
    Transfer {
        target: Target,
        owner: Name,
        current: Option<CurrentGrants>,
    },
}

/// One column of a `SELECT`.
pub struct SelectItem {
    pub expression: Expression,
    pub label: String,
}

/// What a `SELECT` can ask for: a constant, or a function such as `CURRENT_ROLE()`.
pub enum Expression {
    Literal(String),
    Call {
        function: String,
        argument: Option<String>,
    },
}

/// An object as a statement names it, which may leave out its database and schema.
pub struct Name {
    pub kind: &'static Kind,
    pub parts: Vec<String>,
    /// A routine's canonical argument types, joined by `, `.
    pub types: Option<String>,
}

impl Name {
    pub fn account() -> Self {
        Self {
            kind: ACCOUNT,
            parts: Vec::new(),
            types: None,
        }
    }

    /// The object's own name, without its containers. The account's is empty.
    pub fn last_part(&self) -> &str {
        match self.parts.last() {
            Some(part) => part,
            None => "",
        }
    }

    /// A routine's argument types, and an empty string for anything else.
    pub fn argument_types(&self) -> &str {
        self.types.as_deref().unwrap_or_default()
    }
}

/// A `CREATE` statement, reduced to what bears on access and on listings.
pub struct Create {
    pub name: Name,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub signature: Option<Signature>,
    pub properties: Properties,
    /// The whole statement as it was written.
    pub text: String,
}

/// What an `ALTER` changes.
pub enum Alteration {
    Set(Properties),
    Unset(Vec<String>),
    Rename(Name),
}

/// What follows `ON` in a grant or revoke: one object, or those of a kind in a container.
pub enum Target {
    Object(Name),
    All(&'static Kind, Name),
    Future(&'static Kind, Name),
}

/// A `GRANT` or `REVOKE` of privileges.
pub struct Privileges {
    /// `None` is `ALL`.
    pub names: Option<Vec<String>>,
    pub target: Target,
    pub grantee: Name,
    /// `WITH GRANT OPTION` in a grant, `GRANT OPTION FOR` in a revoke.
    pub grant_option: bool,
    pub cascade: bool,
}

impl Privileges {
    /// Whether the statement names this privilege and no other.
    pub fn names_only(&self, privilege: &str) -> bool {
        self.names
            .as_ref()
            .is_some_and(|names| names == &[privilege])
    }
}

/// A `GRANT` or `REVOKE` of roles.
pub struct Memberships {
    pub roles: Vec<Name>,
    pub grantee: Name,
    pub grant_option: bool,
}

/// What `GRANT OWNERSHIP` does with the grants that are on the object.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CurrentGrants {
    Copy,
    Revoke,
}

/// The forms of `SHOW GRANTS` and `SHOW FUTURE GRANTS`.
pub enum GrantsQuery {
    CurrentUser,
    To(Name),
    Of(Name),
    On(Name),
    FutureIn(Name),
    FutureTo(Name),
}

/// What a listing lists.
#[derive(Clone, Copy, PartialEq)]
pub enum ListingKind {
    Objects,
    HybridTables,
    Kind(&'static Kind),
}

/// A `SHOW` of objects, such as `SHOW TABLES LIKE 'A%' IN SCHEMA S LIMIT 10 FROM 'AB'`.
pub struct Listing {
    pub kind: ListingKind,
    pub terse: bool,
    /// Whether Snowflake's own routines are listed too.
    pub builtins: bool,
    pub like: Option<String>,
    pub within: Option<Name>,
    pub starts_with: Option<String>,
    pub limit: Option<usize>,
    pub from: Option<String>,
}
