//! The SQL text of each step.

use std::collections::BTreeSet;

use regrant_core::backend::{Batch, KindId, ObjectId, PrincipalId, State, Statement};
use secrecy::SecretString;

use super::steps::{
    Command, GrantRole, MembershipClause, PolicyName, PrivilegeCommand, PrivilegeTarget,
    RevokeRole, RoleOption, Setting, Steps, Transaction, Verb,
};
use crate::kinds::{COLUMN, MATERIALIZED_VIEW, SCHEMA, SERVER, VIEW, keyword};
use crate::names::{self, connect_command, identifier, literal};
use crate::read::SETUP;

/// The steps as psql would run them, starting in the configured database.
pub(super) fn batches(state: &State, steps: &Steps) -> Vec<Batch> {
    let mut batches = Vec::new();
    let mut connected = state.default_database;
    for transaction in &steps.transactions {
        let mut statements = Vec::with_capacity(transaction.steps.len());
        let mut comments = BTreeSet::new();
        for step in &transaction.steps {
            if let Command::SetPassword { password, .. } = &step.command {
                comments.extend(password.source.script_comment());
            }
            let changes = step.changes.iter().copied();
            statements.push(Statement::new(step.command.sql(state), changes));
        }
        let database = state.object(transaction.database).name();
        let mut batch = Batch::new(format!("database {database}"), statements);
        batch.database = Some(database.to_owned());
        if connected != Some(transaction.database) {
            batch.opening.push(connect_command(database));
            connected = Some(transaction.database);
        }
        for comment in comments {
            batch.opening.push(format!("-- {comment}"));
        }
        batch.opening.extend(transaction.opening_sql(state));
        batch.closing.push("COMMIT;".to_owned());
        batches.push(batch);
    }
    batches
}

/// What is really sent for a [`Command::SetPassword`]. `value` is the password or its verifier.
pub(crate) fn set_password_sql(state: &State, role: PrincipalId, value: &str) -> SecretString {
    let role = names::role(state, role);
    format!("ALTER ROLE {role} PASSWORD {};", literal(value)).into()
}

impl Transaction {
    /// The lines that come before the first step: BEGIN and the settings.
    pub fn opening_sql(&self, state: &State) -> Vec<String> {
        let mut lines = vec!["BEGIN ISOLATION LEVEL READ COMMITTED;".to_owned()];
        for setting in &self.settings {
            lines.push(setting.sql(state));
        }
        lines
    }
}

impl Setting {
    fn sql(self, state: &State) -> String {
        match self {
            Self::CatalogReading => format!("{SETUP};"),
            Self::QuietWithLockTimeout(timeout) => {
                // Zero would mean no limit, and the server takes no more than 32 bits.
                let milliseconds = timeout.as_millis().clamp(1, i32::MAX as u128);
                format!(
                    "SET LOCAL client_min_messages = warning; \
                     SET LOCAL lock_timeout = '{milliseconds}ms';"
                )
            }
            Self::NoSelfGrant => "SET LOCAL createrole_self_grant = '';".to_owned(),
            Self::DefaultSearchPath => "SET LOCAL search_path TO DEFAULT;".to_owned(),
            Self::Role(role) => Command::SetRole(role).sql(state),
        }
    }
}

impl Command {
    /// The statement with its semicolon. It never holds a secret: a password is shown as a
    /// variable of psql.
    pub fn sql(&self, state: &State) -> String {
        self.without_semicolon(state) + ";"
    }

    fn without_semicolon(&self, state: &State) -> String {
        match self {
            Self::CreateRole { role, options } => create_role(state, *role, options),
            Self::AlterRole { role, option } => alter_role(state, *role, &option.sql()),
            Self::SetParameter {
                role,
                database,
                name,
                values,
            } => {
                let values: Vec<String> = values.iter().map(|value| literal(value)).collect();
                let action = format!("SET {} = {}", identifier(name), values.join(", "));
                alter_role(state, *role, &in_database(database.as_deref(), action))
            }
            Self::ResetParameter {
                role,
                database,
                name,
            } => {
                let action = format!("RESET {}", identifier(name));
                alter_role(state, *role, &in_database(database.as_deref(), action))
            }
            Self::SetPassword { role, password } => {
                let variable = password.source.script_variable();
                alter_role(state, *role, &format!("PASSWORD :'{variable}'"))
            }
            Self::CommentOnRole { role, comment } => {
                let role = names::role(state, *role);
                format!("COMMENT ON ROLE {role} IS {}", literal(comment))
            }
            Self::DropRoles(roles) => format!("DROP ROLE {}", names::roles(state, roles)),
            Self::GrantRole(grant) => grant.sql(state),
            Self::RevokeRole(revoke) => revoke.sql(state),
            Self::Privileges(command) => command.sql(state),
            Self::AlterOwner { object, owner } => alter_owner(state, *object, *owner),
            Self::ReassignOwned(reassignment) => {
                let from = names::role(state, reassignment.from);
                let to = names::role(state, reassignment.to);
                format!("REASSIGN OWNED BY {from} TO {to}")
            }
            Self::DropUserMapping { role, server } => {
                let role = identifier(state.name(*role));
                format!("DROP USER MAPPING FOR {role} SERVER {}", identifier(server))
            }
            Self::AlterPolicy { policy, roles } => {
                let roles = names::roles(state, roles);
                format!("ALTER POLICY {} TO {roles}", policy.sql())
            }
            Self::DropPolicy(policy) => format!("DROP POLICY {}", policy.sql()),
            Self::SetRole(role) => format!("SET LOCAL ROLE {}", identifier(state.name(*role))),
            Self::ResetRole => "RESET ROLE".to_owned(),
            Self::TerminateSessions(login) => format!(
                "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = {}",
                literal(state.name(*login))
            ),
        }
    }
}

fn create_role(state: &State, role: PrincipalId, options: &[RoleOption]) -> String {
    let mut sql = format!("CREATE ROLE {}", identifier(state.name(role)));
    for option in options {
        sql.push(' ');
        sql += &option.sql();
    }
    sql
}

fn alter_role(state: &State, role: PrincipalId, action: &str) -> String {
    format!("ALTER ROLE {} {action}", names::role(state, role))
}

fn in_database(database: Option<&str>, action: String) -> String {
    match database {
        Some(database) => format!("IN DATABASE {} {action}", identifier(database)),
        None => action,
    }
}

fn alter_owner(state: &State, object: ObjectId, owner: PrincipalId) -> String {
    // ALTER has other words than GRANT for these kinds.
    let kind = match state.object(object).kind {
        VIEW => "VIEW",
        MATERIALIZED_VIEW => "MATERIALIZED VIEW",
        SERVER => "SERVER",
        other => keyword(other),
    };
    let object = names::object(state, object);
    let owner = names::role(state, owner);
    format!("ALTER {kind} {object} OWNER TO {owner}")
}

impl RoleOption {
    fn sql(&self) -> String {
        match self {
            Self::Flag { name, is_on } => {
                let prefix = if *is_on { "" } else { "NO" };
                format!("{prefix}{}", name.to_ascii_uppercase())
            }
            Self::ConnectionLimit(limit) => format!("CONNECTION LIMIT {limit}"),
            Self::ValidUntil(time) => format!("VALID UNTIL {}", literal(time)),
        }
    }
}

impl GrantRole {
    fn sql(&self, state: &State) -> String {
        let role = names::role(state, self.role);
        let member = names::role(state, self.member);
        let options = match self.options {
            MembershipClause::None => String::new(),
            MembershipClause::AdminOption => " WITH ADMIN OPTION".to_owned(),
            MembershipClause::Each(options) => format!(
                " WITH ADMIN {}, INHERIT {}, SET {}",
                boolean(options.admin),
                boolean(options.inherit),
                boolean(options.set)
            ),
        };
        let grantor = granted_by(state, self.granted_by);
        format!("GRANT {role} TO {member}{options}{grantor}")
    }
}

impl RevokeRole {
    fn sql(&self, state: &State) -> String {
        let option = match self.only_option {
            Some(option) => format!("{} OPTION FOR ", option.to_ascii_uppercase()),
            None => String::new(),
        };
        let role = names::role(state, self.role);
        let member = names::role(state, self.member);
        let grantor = granted_by(state, self.granted_by);
        let cascade = if self.cascades { " CASCADE" } else { "" };
        format!("REVOKE {option}{role} FROM {member}{grantor}{cascade}")
    }
}

fn boolean(value: bool) -> &'static str {
    if value { "TRUE" } else { "FALSE" }
}

fn granted_by(state: &State, grantor: Option<PrincipalId>) -> String {
    match grantor {
        Some(grantor) => format!(" GRANTED BY {}", names::role(state, grantor)),
        None => String::new(),
    }
}

impl PrivilegeCommand {
    fn sql(&self, state: &State) -> String {
        match &self.target {
            PrivilegeTarget::Objects(objects) => self.on_objects(state, objects),
            PrivilegeTarget::AllInSchema { kind, schema } => {
                let schema = names::object(state, *schema);
                let target = format!("ALL {}S IN SCHEMA {schema}", keyword(*kind));
                self.on_target(state, *kind, "", &target)
            }
        }
    }

    fn on_objects(&self, state: &State, objects: &[ObjectId]) -> String {
        let first = state.object(objects[0]);
        match first.parent {
            Some(container) if first.is_future() => {
                let mut sql = "ALTER DEFAULT PRIVILEGES".to_owned();
                if let Some(creator) = first.owner {
                    sql += &format!(" FOR ROLE {}", names::role(state, creator));
                }
                if state.object(container).kind == SCHEMA {
                    sql += &format!(" IN SCHEMA {}", names::object(state, container));
                }
                let target = format!("{}S", keyword(first.kind));
                format!("{sql} {}", self.on_target(state, first.kind, "", &target))
            }
            Some(table) if first.kind == COLUMN => {
                let columns = format!(" ({})", names::objects(state, objects.iter().copied()));
                let target = format!("TABLE {}", names::object(state, table));
                self.on_target(state, COLUMN, &columns, &target)
            }
            _ => {
                let list = names::objects(state, objects.iter().copied());
                let target = format!("{} {list}", keyword(first.kind));
                self.on_target(state, first.kind, "", &target)
            }
        }
    }

    /// The GRANT or REVOKE itself. `columns` follows each privilege, as in `SELECT ("a", "b")`.
    fn on_target(&self, state: &State, kind: KindId, columns: &str, target: &str) -> String {
        let mut privileges = Vec::new();
        for name in state.vocabulary.kind(kind).names(self.operation.privileges) {
            privileges.push(name.to_ascii_uppercase() + columns);
        }
        let privileges = privileges.join(", ");
        let grantees = names::roles(state, &self.grantees);
        let cascade = if self.cascades { " CASCADE" } else { "" };
        match self.operation.verb {
            Verb::Grant => format!("GRANT {privileges} ON {target} TO {grantees}"),
            Verb::GrantWithOption => {
                format!("GRANT {privileges} ON {target} TO {grantees} WITH GRANT OPTION")
            }
            Verb::Revoke => format!("REVOKE {privileges} ON {target} FROM {grantees}{cascade}"),
            Verb::RevokeOption => {
                format!("REVOKE GRANT OPTION FOR {privileges} ON {target} FROM {grantees}{cascade}")
            }
        }
    }
}

impl PolicyName {
    /// The policy as each statement about it names it: `"name" ON "schema"."table"`.
    pub(super) fn sql(&self) -> String {
        let name = identifier(&self.name);
        let schema = identifier(&self.schema);
        let table = identifier(&self.table);
        format!("{name} ON {schema}.{table}")
    }
}
