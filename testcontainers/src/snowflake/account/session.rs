//! A login's own state, and the statements that change nothing else.

use super::access::Actor;
use super::listing::like;
use super::{ACCOUNT_LOCATOR, Account, Id, ROOT};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE, ROLE, SCHEMA, USER};
use crate::snowflake::rows::{Cell, Rows, text, true_false};
use crate::snowflake::sql::{Expression, Name, Properties, Read, SelectItem};

const IGNORE_CASE: &str = "QUOTED_IDENTIFIERS_IGNORE_CASE";

/// The state of one login.
#[derive(Clone, PartialEq, Eq)]
pub struct Session {
    pub(super) user_name: String,
    /// `None` for a login that no `CREATE USER` made. It may use any role.
    pub(super) user: Option<Id>,
    role: Id,
    /// Whether every role of the user is active beside the primary one.
    secondary_roles: bool,
    pub(super) database: Option<Id>,
    pub(super) schema: Option<Id>,
    warehouse: Option<Id>,
    /// Whether quoted identifiers are folded to upper case too.
    pub fold_quoted: bool,
}

impl Session {
    /// Takes the one session parameter that changes what the simulator does, and ignores the rest.
    pub fn set_parameters(&mut self, parameters: &Properties) {
        if let Some(value) = parameters.get(IGNORE_CASE) {
            self.fold_quoted = value.eq_ignore_ascii_case("true");
        }
    }
}

/// A name given at login, which folds to upper case unless it is in quotes.
fn fold(name: &str) -> String {
    if let Some(rest) = name.strip_prefix('"')
        && let Some(quoted) = rest.strip_suffix('"')
    {
        return quoted.replace("\"\"", "\"");
    }
    name.to_uppercase()
}

impl Account {
    /// A session as ACCOUNTADMIN that belongs to no user.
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

    /// Opens a session with the role asked for, or else the user's default role, or else PUBLIC.
    pub fn log_in(&self, login_name: &str, role: Option<&str>) -> Result<Session> {
        let user_name = fold(login_name);
        let user = self.child(ROOT, USER, &user_name, "");
        let mut session = Session {
            user_name,
            user,
            ..self.administrator()
        };
        if let Some(id) = user {
            if self[id].is_true("DISABLED") {
                return Err(SqlError::new("390101", "08004", "User access disabled."));
            }
            session.role = self.default_role(id).unwrap_or(self.public);
            if let Some(roles) = self[id].properties.get("DEFAULT_SECONDARY_ROLES") {
                session.secondary_roles = roles.to_uppercase().contains("ALL");
            }
        }
        if let Some(name) = role {
            let Some(role) = self.usable_role(user, &fold(name)) else {
                let message = format!(
                    "Role '{name}' specified in the connect string does not exist or not \
                     authorized."
                );
                return Err(SqlError::new("390189", "08004", message));
            };
            session.role = role;
        }
        Ok(session)
    }

    fn default_role(&self, user: Id) -> Option<Id> {
        let name = self[user].properties.get("DEFAULT_ROLE")?;
        self.usable_role(Some(user), &fold(name))
    }

    /// The role of this name, if it exists and the user may use it.
    fn usable_role(&self, user: Option<Id>, name: &str) -> Option<Id> {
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
            Read::Parameters { like } => return Ok(parameters(session, like.as_deref())),
            Read::Select(items) => return self.select(session, items),
            Read::Use(name) => self.switch_to(session, &name)?,
            Read::UseSecondaryRoles(all) => session.secondary_roles = all,
            Read::SetParameters(parameters) => session.set_parameters(&parameters),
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

/// A row of `SHOW PARAMETERS`.
struct Parameter {
    key: &'static str,
    value: Cell,
    default: &'static str,
    data_type: &'static str,
}

/// The result of `SHOW PARAMETERS`.
fn parameters(session: &Session, pattern: Option<&str>) -> Rows {
    let all = [
        Parameter {
            key: IGNORE_CASE,
            value: true_false(session.fold_quoted),
            default: "false",
            data_type: "BOOLEAN",
        },
        Parameter {
            key: "TIMESTAMP_TYPE_MAPPING",
            value: text("TIMESTAMP_NTZ"),
            default: "TIMESTAMP_NTZ",
            data_type: "STRING",
        },
    ];
    let mut rows = Vec::new();
    for parameter in all {
        if pattern.is_none_or(|pattern| like(pattern, parameter.key)) {
            rows.push(vec![
                text(parameter.key),
                parameter.value,
                text(parameter.default),
                text(""),
                text(""),
                text(parameter.data_type),
            ]);
        }
    }
    Rows::new("key value default level description type", rows)
}
