//! Parsed statements.

use std::collections::BTreeMap;

use super::Signature;
use crate::snowflake::kinds::{ACCOUNT, Kind};

/// `KEY = value` pairs, and a few clauses such as `MANAGED ACCESS` with an empty value.
pub type Properties = BTreeMap<String, String>;

pub enum Statement {
    Read(Read),
    Write(Write),
}

/// Changes at most the caller's own session.
pub enum Read {
    Select(Vec<(Expression, String)>),
    Use(Name),
    UseSecondaryRoles(bool),
    SetParameters(Properties),
    TransactionControl,
    Parameters {
        like: Option<String>,
    },
    Grants {
        subject: GrantsOf,
        limit: Option<usize>,
    },
    List(Listing),
}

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
    Transfer {
        target: Target,
        owner: Name,
        current: Option<CurrentGrants>,
    },
}

pub enum Expression {
    Literal(String),
    Call(String, Option<String>),
}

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
}

pub struct Create {
    pub name: Name,
    pub or_replace: bool,
    pub if_not_exists: bool,
    pub signature: Option<Signature>,
    pub properties: Properties,
}

pub enum Alteration {
    Set(Properties),
    Unset(Vec<String>),
    Rename(Name),
}

pub enum Target {
    Object(Name),
    All(&'static Kind, Name),
    Future(&'static Kind, Name),
}

pub struct Privileges {
    /// `None` is `ALL`.
    pub names: Option<Vec<String>>,
    pub target: Target,
    pub grantee: Name,
    /// `WITH GRANT OPTION` in a grant, `GRANT OPTION FOR` in a revoke.
    pub grant_option: bool,
    pub cascade: bool,
}

pub struct Memberships {
    pub roles: Vec<Name>,
    pub grantee: Name,
    pub grant_option: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum CurrentGrants {
    Copy,
    Revoke,
}

pub enum GrantsOf {
    CurrentUser,
    To(Name),
    Of(Name),
    On(Name),
    FutureIn(Name),
    FutureTo(Name),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Listed {
    Objects,
    HybridTables,
    Kind(&'static Kind),
}

pub struct Listing {
    pub listed: Listed,
    pub terse: bool,
    pub builtins: bool,
    pub like: Option<String>,
    pub within: Option<Name>,
    pub starts_with: Option<String>,
    pub limit: Option<usize>,
    pub from: Option<String>,
}
