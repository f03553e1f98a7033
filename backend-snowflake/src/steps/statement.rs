//! Every statement that changes an account, and its SQL.

use std::fmt::{self, Display, Formatter};

use regrant_core::backend::{is_unprintable, printable};

use super::{PrivilegeList, Securable};
use crate::names::{self, Grantee};
use crate::users::PublicKey;

/// One statement. It displays as the SQL that is sent, with no terminator.
///
/// Each is harmless to repeat, since a request that gets no answer is sent again.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Statement {
    /// Creates a role, a user or a share.
    Create {
        principal: Grantee,
        properties: Vec<Property>,
    },
    Set {
        principal: Grantee,
        property: Property,
    },
    Unset {
        principal: Grantee,
        /// Its key in a policy, which is its name in lower case.
        property: &'static str,
    },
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
        /// Whether the grants of the role that `from` has made go too.
        cascade: bool,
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
    /// Only that of future objects can be revoked.
    RevokeOwnership {
        on: Securable,
        from: Grantee,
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

/// A property of a role, a user or a share, with its value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub(crate) enum Property {
    Comment(String),
    Disabled(bool),
    /// One of [`TYPES`](crate::users::TYPES).
    Type(&'static str),
    /// By its exact name.
    DefaultRole(String),
    DefaultWarehouse(String),
    AllSecondaryRoles(bool),
    Key {
        /// One of [`KEY_SLOTS`](crate::users::KEY_SLOTS).
        slot: &'static str,
        key: PublicKey,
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

    pub fn sets_future_owner(&self) -> bool {
        matches!(
            self,
            Self::GrantOwnership {
                on: Securable::Future { .. },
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
            Self::Create {
                principal,
                properties,
            } => {
                let (keyword, name) = (principal.keyword(), principal.sql_name());
                write!(formatter, "CREATE {keyword} IF NOT EXISTS {name}")?;
                for property in properties {
                    write!(formatter, " {property}")?;
                }
                Ok(())
            }
            Self::Set {
                principal,
                property,
            } => write!(formatter, "ALTER {principal} SET {property}"),
            Self::Unset {
                principal,
                property,
            } => {
                let property = property.to_ascii_uppercase();
                write!(formatter, "ALTER {principal} UNSET {property}")
            }
            Self::DropRole(role) => write!(
                formatter,
                "DROP {} IF EXISTS {}",
                role.keyword(),
                role.sql_name()
            ),
            Self::GrantRole { role, to, option } => {
                write!(formatter, "GRANT {role} TO {to}{}", option.suffix())
            }
            Self::RevokeRole {
                extent,
                role,
                from,
                cascade,
            } => {
                let (extent, cascade) = (extent.prefix(), cascade_suffix(*cascade));
                write!(formatter, "REVOKE {extent}{role} FROM {from}{cascade}")
            }
            Self::Grant {
                privileges,
                on,
                to,
                option,
            } => {
                let (qualifier, option) = (on.qualifier(), option.suffix());
                write!(
                    formatter,
                    "GRANT {qualifier}{privileges} ON {on} TO {to}{option}"
                )
            }
            Self::GrantOwnership {
                on: on @ Securable::Future { .. },
                to,
            } => write!(formatter, "GRANT OWNERSHIP ON {on} TO {to}"),
            Self::GrantOwnership { on, to } => write!(
                formatter,
                "GRANT OWNERSHIP ON {on} TO {to} COPY CURRENT GRANTS"
            ),
            Self::RevokeOwnership { on, from } => {
                write!(formatter, "REVOKE OWNERSHIP ON {on} FROM {from}")
            }
            Self::Revoke {
                extent,
                privileges,
                on,
                from,
                cascade,
            } => {
                let (extent, cascade) = (extent.prefix(), cascade_suffix(*cascade));
                let qualifier = on.qualifier();
                write!(
                    formatter,
                    "REVOKE {extent}{qualifier}{privileges} ON {on} FROM {from}{cascade}"
                )
            }
        }
    }
}

fn cascade_suffix(cascade: bool) -> &'static str {
    if cascade { " CASCADE" } else { "" }
}

impl Display for Property {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let text = match self {
            Self::Comment(text) => format!("COMMENT = {}", names::literal(text)),
            Self::Disabled(true) => "DISABLED = TRUE".to_owned(),
            Self::Disabled(false) => "DISABLED = FALSE".to_owned(),
            Self::Type(word) => format!("TYPE = {}", word.to_ascii_uppercase()),
            Self::DefaultRole(name) => format!("DEFAULT_ROLE = {}", names::identifier(name)),
            Self::DefaultWarehouse(name) => {
                format!("DEFAULT_WAREHOUSE = {}", names::identifier(name))
            }
            Self::AllSecondaryRoles(true) => "DEFAULT_SECONDARY_ROLES = ('ALL')".to_owned(),
            Self::AllSecondaryRoles(false) => "DEFAULT_SECONDARY_ROLES = ()".to_owned(),
            Self::Key { slot, key } => {
                let key = names::literal(&key.base64());
                format!("{} = {key}", slot.to_ascii_uppercase())
            }
        };
        formatter.write_str(&text)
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

impl Display for Printed {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sql(sql) => formatter.write_str(sql),
            Self::Comment(text) => write!(formatter, "-- {text}"),
        }
    }
}
