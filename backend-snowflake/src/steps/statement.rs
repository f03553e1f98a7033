//! Every statement that changes an account, and its SQL.

use std::fmt::{self, Display, Formatter};

use regrant_core::backend::{KindId, Privileges, is_unprintable, printable};

use crate::kinds;
use crate::names::{self, Grantee};

/// One statement. It displays as the SQL that is sent, with no terminator.
///
/// Each is harmless to repeat, since a request that gets no answer is sent again.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statement {
    CreateRole {
        role: Grantee,
        comment: Option<String>,
    },
    SetComment {
        role: Grantee,
        comment: String,
    },
    DisableUser(Grantee),
    DropRole(Grantee),
    GrantRole {
        role: Grantee,
        to: Grantee,
        option: GrantOption,
    },
    RevokeRole {
        extent: Extent,
        role: Grantee,
        from: Grantee,
    },
    Grant {
        privileges: PrivilegeList,
        on: Securable,
        to: Grantee,
        option: GrantOption,
    },
    GrantOwnership {
        on: Securable,
        to: Grantee,
    },
    Revoke {
        extent: Extent,
        privileges: PrivilegeList,
        on: Securable,
        from: Grantee,
        /// Whether what the grantee has passed on goes too.
        cascade: bool,
    },
}

/// Whether the grantee may pass on what it gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum GrantOption {
    With,
    Without,
}

/// How much a REVOKE takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Extent {
    Whole,
    OptionOnly,
}

/// Some of the privileges of one kind.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct PrivilegeList {
    pub kind: KindId,
    pub privileges: Privileges,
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
}

/// A database or a schema.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) struct Container {
    pub kind: KindId,
    /// Its full name, quoted for SQL.
    pub name: String,
}

/// A statement as people see it, with no terminator.
pub(crate) enum Printed {
    Sql(String),
    /// A quoted name has no escapes, so a statement with a control character cannot be printed as
    /// it is sent. Its printable form would name another object if run, and so is a comment.
    Comment(String),
}

impl Statement {
    /// Whether it works through many objects, and so can fail after it has changed some of them.
    pub fn is_on_all(&self) -> bool {
        matches!(
            self,
            Self::Grant {
                on: Securable::All { .. },
                ..
            }
        )
    }

    pub fn print(&self) -> Printed {
        let sql = self.to_string();
        if sql.contains(is_unprintable) {
            Printed::Comment(printable(&sql).into_owned())
        } else {
            Printed::Sql(sql)
        }
    }
}

impl Display for Statement {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::CreateRole { role, comment } => {
                write!(
                    formatter,
                    "CREATE {} IF NOT EXISTS {}",
                    role.keyword(),
                    role.sql_name()
                )?;
                if let Some(comment) = comment {
                    write!(formatter, " COMMENT = {}", names::literal(comment))?;
                }
                Ok(())
            }
            Self::SetComment { role, comment } => write!(
                formatter,
                "ALTER {role} SET COMMENT = {}",
                names::literal(comment)
            ),
            Self::DisableUser(user) => write!(formatter, "ALTER {user} SET DISABLED = TRUE"),
            Self::DropRole(role) => write!(
                formatter,
                "DROP {} IF EXISTS {}",
                role.keyword(),
                role.sql_name()
            ),
            Self::GrantRole { role, to, option } => {
                write!(formatter, "GRANT {role} TO {to}{}", option.suffix())
            }
            Self::RevokeRole { extent, role, from } => {
                write!(formatter, "REVOKE {}{role} FROM {from}", extent.prefix())
            }
            Self::Grant {
                privileges,
                on,
                to,
                option,
            } => {
                write!(
                    formatter,
                    "GRANT {privileges} ON {on} TO {to}{}",
                    option.suffix()
                )
            }
            Self::GrantOwnership { on, to } => write!(
                formatter,
                "GRANT OWNERSHIP ON {on} TO {to} COPY CURRENT GRANTS"
            ),
            Self::Revoke {
                extent,
                privileges,
                on,
                from,
                cascade,
            } => {
                let extent = extent.prefix();
                let cascade = if *cascade { " CASCADE" } else { "" };
                write!(
                    formatter,
                    "REVOKE {extent}{privileges} ON {on} FROM {from}{cascade}"
                )
            }
        }
    }
}

impl GrantOption {
    fn suffix(self) -> &'static str {
        match self {
            Self::With => " WITH GRANT OPTION",
            Self::Without => "",
        }
    }
}

impl From<bool> for GrantOption {
    fn from(with_option: bool) -> Self {
        if with_option {
            Self::With
        } else {
            Self::Without
        }
    }
}

impl Extent {
    fn prefix(self) -> &'static str {
        match self {
            Self::Whole => "",
            Self::OptionOnly => "GRANT OPTION FOR ",
        }
    }
}

impl Display for PrivilegeList {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let names: Vec<&str> = kinds::vocabulary()
            .kind(self.kind)
            .names(self.privileges)
            .collect();
        formatter.write_str(&names.join(", ").to_ascii_uppercase())
    }
}

impl Display for Securable {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account => formatter.write_str("ACCOUNT"),
            Self::Object { kind, name } => write!(formatter, "{} {name}", kinds::keyword(*kind)),
            Self::All { kind, container } => write!(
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

impl Display for Printed {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sql(sql) => formatter.write_str(sql),
            Self::Comment(text) => write!(formatter, "-- {text}"),
        }
    }
}
