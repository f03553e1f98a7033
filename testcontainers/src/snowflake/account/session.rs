//! A login's own state, and the statements that change nothing else.

use super::access::Actor;
use super::listing::like;
use super::{ACCOUNT_LOCATOR, Account, Id, ROOT};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE, ROLE, SCHEMA, USER};
use crate::snowflake::rows::{Cell, Rows, text, true_false};
use crate::snowflake::sql::{Expression, Name, Properties, Read};

const IGNORE_CASE: &str = "QUOTED_IDENTIFIERS_IGNORE_CASE";

#[derive(Clone, PartialEq, Eq)]
pub struct Session {
    pub(super) user_name: String,
    /// `None` for a login that no `CREATE USER` made. It may use any role.
    pub(super) user: Option<Id>,
    role: Id,
    secondary_roles: bool,
    pub(super) database: Option<Id>,
    pub(super) schema: Option<Id>,
    warehouse: Option<Id>,
    pub fold_quoted: bool,
}

impl Session {
    pub fn set_parameters(&mut self, parameters: &Properties) {
        if let Some(value) = parameters.get(IGNORE_CASE) {
            self.fold_quoted = value.eq_ignore_ascii_case("true");
        }
    }
}

/// A name given at login, which folds unless it is in quotes.
fn fold(name: &str) -> String {
    let quoted = name
        .strip_prefix('"')
        .and_then(|name| name.strip_suffix('"'));
    quoted.map_or_else(|| name.to_uppercase(), |name| name.replace("\"\"", "\""))
}

impl Account {
    pub fn administrator(&self) -> Session {
        Session {
            user_name: "SIMULATOR".to_owned(),
            user: None,
            role: self
                .child(ROOT, ROLE, "ACCOUNTADMIN", "")
                .unwrap_or(self.public),
            secondary_roles: false,
            database: None,
            schema: None,
            warehouse: None,
            fold_quoted: false,
        }
    }

    pub fn log_in(&self, login_name: &str, role: Option<&str>) -> Result<Session> {
        let user_name = fold(login_name);
        let user = self.child(ROOT, USER, &user_name, "");
        let mut session = Session {
            user_name,
            user,
            ..self.administrator()
        };
        let usable = |name: &str| {
            self.child(ROOT, ROLE, &fold(name), "")
                .filter(|&role| self.may_use(user, role))
        };
        if let Some(user) = user {
            if self[user].is_true("DISABLED") {
                return Err(SqlError::new("390101", "08004", "User access disabled."));
            }
            let default_role = self[user]
                .properties
                .get("DEFAULT_ROLE")
                .and_then(|name| usable(name));
            session.role = default_role.unwrap_or(self.public);
            let secondary = self[user].properties.get("DEFAULT_SECONDARY_ROLES");
            session.secondary_roles =
                secondary.is_some_and(|roles| roles.to_uppercase().contains("ALL"));
        }
        if let Some(name) = role {
            let message = format!(
                "Role '{name}' specified in the connect string does not exist or not authorized."
            );
            session.role = usable(name).ok_or_else(|| SqlError::new("390189", "08004", message))?;
        }
        Ok(session)
    }

    fn may_use(&self, user: Option<Id>, role: Id) -> bool {
        !self[role].dropped && user.is_none_or(|user| self.inherited(user).contains(&role))
    }

    pub(super) fn actor(&self, session: &Session) -> Result<Actor> {
        if !self.may_use(session.user, session.role) {
            let message = format!(
                "Role '{}' is no longer available to the user.",
                self[session.role].name
            );
            return Err(SqlError::new("003048", "42501", message));
        }
        let mut active = self.inherited(session.role);
        if let Some(user) = session.user.filter(|_| session.secondary_roles) {
            active.extend(self.inherited(user));
        }
        Ok(Actor {
            role: session.role,
            manages_grants: self.holds(&active, "MANAGE GRANTS", ROOT),
            active,
            database: session.database.filter(|&id| !self[id].dropped),
            schema: session.schema.filter(|&id| !self[id].dropped),
        })
    }

    pub fn read(&self, session: &mut Session, statement: Read) -> Result<Rows> {
        match statement {
            Read::Grants { subject, limit } => return self.show_grants(session, &subject, limit),
            Read::List(listing) => return self.list(&self.actor(session)?, &listing),
            Read::Parameters { like } => return Ok(parameters(session, like.as_deref())),
            Read::Select(items) => {
                let row = items
                    .iter()
                    .map(|(item, _)| self.evaluate(session, item))
                    .collect::<Result<_>>()?;
                return Ok(Rows {
                    columns: items.into_iter().map(|(_, label)| label).collect(),
                    cells: vec![row],
                });
            }
            Read::Use(name) => self.switch_to(session, &name)?,
            Read::UseSecondaryRoles(all) => session.secondary_roles = all,
            Read::SetParameters(parameters) => session.set_parameters(&parameters),
            Read::TransactionControl => {}
        }
        Ok(Rows::done())
    }

    fn switch_to(&self, session: &mut Session, name: &Name) -> Result<()> {
        if name.kind == ROLE {
            // No actor is needed here: this is how a login recovers from losing its role.
            let role = self.child(ROOT, ROLE, &name.parts.join("."), "");
            session.role = role
                .filter(|&role| self.may_use(session.user, role))
                .ok_or_else(SqlError::cannot_perform)?;
            return Ok(());
        }
        let id = self
            .resolve(&self.actor(session)?, name)
            .map_err(|_| SqlError::cannot_perform())?;
        self.make_current(session, id);
        Ok(())
    }

    pub(super) fn make_current(&self, session: &mut Session, id: Id) {
        if self[id].kind == DATABASE {
            (session.database, session.schema) = (Some(id), self.child(id, SCHEMA, "PUBLIC", ""));
        } else if self[id].kind == SCHEMA {
            (session.database, session.schema) = (Some(self[id].parent), Some(id));
        } else if self[id].kind.keyword == "WAREHOUSE" {
            session.warehouse = Some(id);
        }
    }

    fn evaluate(&self, session: &Session, expression: &Expression) -> Result<Cell> {
        let (function, argument) = match expression {
            Expression::Literal(literal) => return Ok(text(literal.clone())),
            Expression::Call(function, argument) => (function.as_str(), argument.as_deref()),
        };
        let actor = self.actor(session)?;
        let name = |id: Option<Id>| id.and_then(|id| text(self[id].name.clone()));
        let roles_of = |grantee: Id| -> Vec<&str> {
            let roles = self
                .inherited(grantee)
                .into_iter()
                .filter(|&id| self[id].kind == ROLE);
            roles.map(|id| self[id].name.as_str()).collect()
        };
        Ok(match (function, argument) {
            ("CURRENT_USER", None) => text(session.user_name.clone()),
            ("CURRENT_ROLE", None) => name(Some(session.role)),
            ("CURRENT_ROLE_TYPE", None) => text("ROLE"),
            ("CURRENT_DATABASE", None) => name(actor.database),
            ("CURRENT_SCHEMA", None) => name(actor.schema),
            ("CURRENT_WAREHOUSE", None) => name(session.warehouse),
            ("CURRENT_ACCOUNT", None) => text(ACCOUNT_LOCATOR),
            ("CURRENT_ACCOUNT_NAME", None) => text("SIMULATOR"),
            ("CURRENT_ORGANIZATION_NAME", None) => text("REGRANT"),
            ("CURRENT_REGION", None) => text("AWS_US_WEST_2"),
            ("CURRENT_VERSION", None) => text("10.0.0"),
            ("CURRENT_AVAILABLE_ROLES", None) => {
                text(serde_json::json!(roles_of(session.user.unwrap_or(session.role))).to_string())
            }
            ("CURRENT_SECONDARY_ROLES", None) => {
                let roles = session
                    .user
                    .filter(|_| session.secondary_roles)
                    .map(roles_of)
                    .unwrap_or_default();
                let value = if session.secondary_roles { "ALL" } else { "" };
                text(serde_json::json!({ "roles": roles.join(","), "value": value }).to_string())
            }
            _ => {
                return Err(SqlError::compilation(
                    "002140",
                    "42601",
                    format!("Unknown function {function}"),
                ));
            }
        })
    }
}

fn parameters(session: &Session, pattern: Option<&str>) -> Rows {
    let all = [
        (
            IGNORE_CASE,
            true_false(session.fold_quoted),
            "false",
            "BOOLEAN",
        ),
        (
            "TIMESTAMP_TYPE_MAPPING",
            text("TIMESTAMP_NTZ"),
            "TIMESTAMP_NTZ",
            "STRING",
        ),
    ];
    let cells = all
        .into_iter()
        .filter(|(key, ..)| pattern.is_none_or(|pattern| like(pattern, key)))
        .map(|(key, value, default, kind)| {
            vec![
                text(key),
                value,
                text(default),
                text(""),
                text(""),
                text(kind),
            ]
        });
    Rows::new("key value default level description type", cells.collect())
}
