//! The privileges in a GRANT or a REVOKE, and what they are on.

use std::fmt::{self, Display, Formatter};

use regrant_core::backend::{KindId, ObjectId, Privileges, State};

use crate::kinds;

/// Some of the privileges of one kind, by name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PrivilegeList(Vec<&'static str>);

impl PrivilegeList {
    pub fn new(state: &State, object: ObjectId, privileges: Privileges) -> Self {
        Self(state.kind(object).names(privileges).collect())
    }
}

/// What follows ON.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Securable {
    Account,
    Object {
        /// The kind that the statement calls it, which is not always its own.
        kind: KindId,
        /// Its full name, quoted for SQL.
        name: String,
    },
    /// Every object of a kind that is in a container when the statement runs.
    All {
        kind: KindId,
        container: Container,
    },
    /// Every object of a kind that is later created in a container.
    Future {
        kind: KindId,
        container: Container,
    },
    /// Every object of a kind that is ever in a container, or in the account.
    Inherited {
        kind: KindId,
        container: Option<Container>,
    },
}

impl Securable {
    /// The word before the privileges, for a grant that needs one.
    pub(super) fn qualifier(&self) -> &'static str {
        match self {
            Self::Inherited { .. } => "INHERITED ",
            _ => "",
        }
    }
}

/// A database or a schema.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Container {
    pub kind: KindId,
    /// Its full name, quoted for SQL.
    pub name: String,
}

impl Display for PrivilegeList {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.join(", ").to_ascii_uppercase())
    }
}

impl Display for Securable {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account => formatter.write_str("ACCOUNT"),
            Self::Object { kind, name } => write!(formatter, "{} {name}", kinds::keyword(*kind)),
            Self::Inherited {
                kind,
                container: None,
            } => write!(formatter, "ALL {} IN ACCOUNT", kinds::plural_keyword(*kind)),
            Self::All { kind, container }
            | Self::Inherited {
                kind,
                container: Some(container),
            } => write!(
                formatter,
                "ALL {} IN {container}",
                kinds::plural_keyword(*kind)
            ),
            Self::Future { kind, container } => write!(
                formatter,
                "FUTURE {} IN {container}",
                kinds::plural_keyword(*kind)
            ),
        }
    }
}

impl Display for Container {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} {}", kinds::keyword(self.kind), self.name)
    }
}
