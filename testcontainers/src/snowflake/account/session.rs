//! A login's own state, and the statements that change nothing else.

use super::access::Actor;
use super::parameters::{IGNORE_CASE, ROWS_PER_RESULTSET, check_parameters};
use super::{ACCOUNT_LOCATOR, Account, Id, ROOT};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE, ROLE, SCHEMA};
use crate::snowflake::rows::{Cell, Rows, text};
use crate::snowflake::sql::{Expression, Name, Properties, Read, SelectItem};

/// The state of one login.
#[derive(Clone, PartialEq, Eq)]
pub struct Session {
    pub(super) user_name: String,
    /// `None` for a login that no `CREATE USER` made. It may use any role.
    pub(super) user: Option<Id>,
    pub(super) role: Id,
    /// Whether every role of the user is active beside the primary one.
    pub(super) secondary_roles: bool,
    pub(super) database: Option<Id>,
    pub(super) schema: Option<Id>,
    warehouse: Option<Id>,
    /// The parameters that the login or `ALTER SESSION` has set.
    pub(super) parameters: Properties,
}

impl Account {
    /// A session as ACCOUNTADMIN that belongs to no user. It overrides the account's parameters, so
    /// that a test's own statements mean the same whatever the test has set.
    pub fn administrator(&self) -> Session {
        Session {
            user_name: "SIMULATOR".to_owned(),
            user: None,
            role: self.account_admin,
            secondary_roles: false,
            database: None,
            schema: None,
            warehouse: None,
            parameters: Properties::from([
                (IGNORE_CASE.to_owned(), "false".to_owned()),
                (ROWS_PER_RESULTSET.to_owned(), "0".to_owned()),
            ]),
        }
    }

    /// The role of this name, if it exists and the user may use it.
    pub(super) fn usable_role(&self, user: Option<Id>, name: &str) -> Option<Id> {
        self.child(ROOT, ROLE, name, "")
            .filter(|&role| self.may_use(user, role))
    }

    /// Whether the role still exists and is granted to the user, at any depth.
    fn may_use(&self, user: Option<Id>, role: Id) -> bool {
        !self[role].dropped && user.is_none_or(|user| self.inherited_roles(user).contains(&role))
    }

    /// The session's authority for its next statement. It is worked out afresh each time, since a
    /// role can be revoked or dropped while in use.
    pub(super) fn actor(&self, session: &Session) -> Result<Actor> {
        if !self.may_use(session.user, session.role) {
            let message = format!(
                "Role '{}' is no longer available to the user.",
                self[session.role].name
            );
            return Err(SqlError::new("003048", "42501", message));
        }
        let mut active = self.inherited_roles(session.role);
        if session.secondary_roles
            && let Some(user) = session.user
        {
            active.extend(self.inherited_roles(user));
        }
        Ok(Actor {
            role: session.role,
            manages_grants: self.holds(&active, "MANAGE GRANTS", ROOT),
            active,
            database: session.database.filter(|&id| !self[id].dropped),
            schema: session.schema.filter(|&id| !self[id].dropped),
        })
    }

    /// Runs a statement that changes at most the session.
    pub fn read(&self, session: &mut Session, statement: Read) -> Result<Rows> {
        match statement {
            Read::Grants { subject, limit } => return self.show_grants(session, &subject, limit),
            Read::List(listing) => return self.list(&self.actor(session)?, &listing),
            Read::Parameters { like, of } => {
                return self.show_parameters(session, like.as_deref(), of.as_ref());
            }
            Read::Select(items) => return self.select(session, items),
            Read::Use(name) => self.switch_to(session, &name)?,
            Read::UseSecondaryRoles(all) => session.secondary_roles = all,
            Read::SetParameters(parameters) => {
                check_parameters(&parameters)?;
                session.parameters.extend(parameters);
            }
            Read::UnsetParameters(keys) => session.parameters.retain(|key, _| !keys.contains(key)),
            Read::TransactionControl => {}
        }
        Ok(Rows::done())
    }

    /// Runs `USE`.
    fn switch_to(&self, session: &mut Session, name: &Name) -> Result<()> {
        if name.kind == ROLE {
            // No actor is needed here: this is how a login recovers from losing its role.
            let role = self.usable_role(session.user, &name.parts.join("."));
            session.role = role.ok_or_else(SqlError::cannot_perform)?;
            return Ok(());
        }
        let id = self
            .resolve(&self.actor(session)?, name)
            .map_err(|_| SqlError::cannot_perform())?;
        self.make_current(session, id);
        Ok(())
    }

    /// Makes a database, schema or warehouse the current one, as both `USE` and `CREATE` do.
    pub(super) fn make_current(&self, session: &mut Session, id: Id) {
        if self[id].kind == DATABASE {
            session.database = Some(id);
            session.schema = self.child(id, SCHEMA, "PUBLIC", "");
        } else if self[id].kind == SCHEMA {
            session.database = Some(self[id].parent);
            session.schema = Some(id);
        } else if self[id].kind.keyword == "WAREHOUSE" {
            session.warehouse = Some(id);
        }
    }

    fn select(&self, session: &Session, items: Vec<SelectItem>) -> Result<Rows> {
        let mut columns = Vec::new();
        let mut row = Vec::new();
        for item in items {
            row.push(self.evaluate(session, &item.expression)?);
            columns.push(item.label);
        }
        Ok(Rows {
            columns,
            cells: vec![row],
        })
    }

    fn evaluate(&self, session: &Session, expression: &Expression) -> Result<Cell> {
        match expression {
            Expression::Literal(literal) => Ok(text(literal.clone())),
            Expression::Call { function, argument } => {
                self.call(session, function, argument.as_deref())
            }
        }
    }

    /// The value of a context function. None of those that the simulator knows takes an argument.
    fn call(&self, session: &Session, function: &str, argument: Option<&str>) -> Result<Cell> {
        let actor = self.actor(session)?;
        if argument.is_some() {
            return Err(unknown_function(function));
        }
        Ok(match function {
            "CURRENT_USER" => text(session.user_name.clone()),
            "CURRENT_ROLE" => text(self[session.role].name.clone()),
            "CURRENT_ROLE_TYPE" => text("ROLE"),
            "CURRENT_DATABASE" => self.name_or_null(actor.database),
            "CURRENT_SCHEMA" => self.name_or_null(actor.schema),
            "CURRENT_WAREHOUSE" => self.name_or_null(session.warehouse),
            "CURRENT_ACCOUNT" => text(ACCOUNT_LOCATOR),
            "CURRENT_ACCOUNT_NAME" => text("SIMULATOR"),
            "CURRENT_ORGANIZATION_NAME" => text("REGRANT"),
            "CURRENT_REGION" => text("AWS_US_WEST_2"),
            "CURRENT_VERSION" => text("10.0.0"),
            "CURRENT_AVAILABLE_ROLES" => {
                let roles = self.account_role_names(session.user.unwrap_or(session.role));
                text(serde_json::json!(roles).to_string())
            }
            "CURRENT_SECONDARY_ROLES" => self.secondary_roles(session),
            _ => return Err(unknown_function(function)),
        })
    }

    fn name_or_null(&self, id: Option<Id>) -> Cell {
        text(self[id?].name.clone())
    }

    /// The names of the account roles that a grantee is or inherits.
    fn account_role_names(&self, grantee: Id) -> Vec<&str> {
        let mut names = Vec::new();
        for id in self.inherited_roles(grantee) {
            if self[id].kind == ROLE {
                names.push(self[id].name.as_str());
            }
        }
        names
    }

    fn secondary_roles(&self, session: &Session) -> Cell {
        let roles = match session.user {
            Some(user) if session.secondary_roles => self.account_role_names(user),
            _ => Vec::new(),
        };
        let value = if session.secondary_roles { "ALL" } else { "" };
        text(serde_json::json!({ "roles": roles.join(","), "value": value }).to_string())
    }
}

fn unknown_function(function: &str) -> SqlError {
    SqlError::compilation("002140", "42601", format!("Unknown function {function}"))
}
