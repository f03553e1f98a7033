//! Parameters. A session's value beats its user's, which beats the account's.

use super::listing::like;
use super::{Account, Id, ROOT, Session};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::rows::{Rows, text};
use crate::snowflake::sql::{Name, Properties};

pub const IGNORE_CASE: &str = "QUOTED_IDENTIFIERS_IGNORE_CASE";
pub const ROWS_PER_RESULTSET: &str = "ROWS_PER_RESULTSET";
pub const INHERITED_GRANTS: &str = "FEATURE_RBAC_INHERITED_GRANTS";

struct Parameter {
    key: &'static str,
    default: &'static str,
    data_type: &'static str,
}

/// Those that `SHOW PARAMETERS` lists. Any other can be set, and has no effect.
const PARAMETERS: &[Parameter] = &[
    Parameter {
        key: INHERITED_GRANTS,
        default: "DISABLED",
        data_type: "STRING",
    },
    Parameter {
        key: IGNORE_CASE,
        default: "false",
        data_type: "BOOLEAN",
    },
    Parameter {
        key: ROWS_PER_RESULTSET,
        default: "0",
        data_type: "NUMBER",
    },
    Parameter {
        key: "TIMESTAMP_TYPE_MAPPING",
        default: "TIMESTAMP_NTZ",
        data_type: "STRING",
    },
];

/// Whose parameters count, beside the account's.
#[derive(Clone, Copy, Default)]
struct Scope<'a> {
    session: Option<&'a Properties>,
    user: Option<Id>,
}

impl<'a> Scope<'a> {
    fn of(session: &'a Session) -> Self {
        Self {
            session: Some(&session.parameters),
            user: session.user,
        }
    }
}

/// A value, and where it was set.
struct Setting<'a> {
    value: &'a str,
    level: &'static str,
}

/// Refuses a value that a known parameter cannot have.
pub fn check_parameters(properties: &Properties) -> Result<()> {
    for (key, value) in properties {
        let is_valid = match key.as_str() {
            ROWS_PER_RESULTSET => value.parse::<usize>().is_ok(),
            IGNORE_CASE => matches!(value.to_uppercase().as_str(), "TRUE" | "FALSE"),
            INHERITED_GRANTS => matches!(value.to_uppercase().as_str(), "ENABLED" | "DISABLED"),
            _ => true,
        };
        if !is_valid {
            return Err(SqlError::invalid_value(key, value));
        }
    }
    Ok(())
}

impl Account {
    fn setting<'a>(&'a self, scope: Scope<'a>, key: &str) -> Option<Setting<'a>> {
        if let Some(parameters) = scope.session
            && let Some(value) = parameters.get(key)
        {
            return Some(Setting {
                value,
                level: "SESSION",
            });
        }
        if let Some(user) = scope.user
            && let Some(value) = self[user].properties.get(key)
        {
            return Some(Setting {
                value,
                level: "USER",
            });
        }
        let value = self[ROOT].properties.get(key)?;
        Some(Setting {
            value,
            level: "ACCOUNT",
        })
    }

    /// Whether the session's quoted identifiers are folded to upper case too.
    pub fn folds_quoted(&self, session: &Session) -> bool {
        self.setting(Scope::of(session), IGNORE_CASE)
            .is_some_and(|setting| setting.value.eq_ignore_ascii_case("true"))
    }

    /// How many rows of any result the session gets, if there is a limit.
    pub fn row_limit(&self, session: &Session) -> Option<usize> {
        let setting = self.setting(Scope::of(session), ROWS_PER_RESULTSET)?;
        setting.value.parse().ok().filter(|&rows| rows > 0)
    }

    /// Runs `SHOW PARAMETERS` for the account or a user, or else for the session.
    pub(super) fn show_parameters(
        &self,
        session: &Session,
        pattern: Option<&str>,
        of: Option<&Name>,
    ) -> Result<Rows> {
        let mut scope = Scope::of(session);
        let mut is_account = false;
        if let Some(name) = of {
            let id = self.resolve(&self.actor(session)?, name)?;
            is_account = id == ROOT;
            scope = Scope::default();
            if !is_account {
                scope.user = Some(id);
            }
        }
        let mut rows = Vec::new();
        for parameter in PARAMETERS {
            let is_in_scope = is_account || parameter.key != INHERITED_GRANTS;
            if !is_in_scope || pattern.is_some_and(|pattern| !like(pattern, parameter.key)) {
                continue;
            }
            let setting = self.setting(scope, parameter.key).unwrap_or(Setting {
                value: parameter.default,
                level: "",
            });
            let value = if parameter.data_type == "BOOLEAN" {
                setting.value.to_lowercase()
            } else {
                setting.value.to_uppercase()
            };
            rows.push(vec![
                text(parameter.key),
                text(value),
                text(parameter.default),
                text(setting.level),
                text(""),
                text(parameter.data_type),
            ]);
        }
        Ok(Rows::new("key value default level description type", rows))
    }
}
