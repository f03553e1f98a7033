//! From changes to steps, and from steps to the text that a plan shows.

use regrant_core::backend::{
    Action, Batch, Change, Difference, Privileges, Rendered, Script, State, Statement,
};

use super::server::{Command, Grant, Step};

pub(super) fn render(difference: &Difference<'_>) -> Rendered<Vec<Step>> {
    let state = difference.before;
    let mut script = Script::new("--");
    let mut statements = Vec::new();
    let mut steps = Vec::new();

    // The core has put the changes in an order that leaves no gap, so that order is kept.
    for (index, change) in difference.changes.iter().enumerate() {
        let role = state.name(change.principal);
        let Some(commands) = commands(state, change) else {
            script.refuse(
                format!("MiniSQL cannot make a change for {role}"),
                "it has no grant options; remove `grant_option`",
            );
            continue;
        };
        if let Action::Join {
            after_leave: true, ..
        } = change.action
        {
            script.hazard(
                "gap",
                format!("a membership of {role} has to wait for another to end"),
            );
        }
        for command in commands {
            let step = Step {
                role: role.to_owned(),
                command,
            };
            statements.push(Statement::new(sql(&step), [index]));
            steps.push(step);
        }
    }
    script.batches.push(Batch::new("access", statements));
    Rendered { script, steps }
}

/// `None` for a change that the server has no statement for.
fn commands(state: &State, change: &Change) -> Option<Vec<Command>> {
    let command = match change.action {
        Action::Create(ref attributes) => Command::Create {
            login: is_true(attributes.get("login")),
        },
        // `login` is the only attribute.
        Action::Alter { ref to, .. } => Command::SetLogin(is_true(to.as_ref())),
        Action::Drop { .. } => Command::Drop,
        Action::Join { role, options, .. } => Command::Join {
            role: state.name(role).to_owned(),
            admin: options.admin,
        },
        Action::Leave {
            role,
            only: Some(_),
            ..
        } => Command::Join {
            role: state.name(role).to_owned(),
            admin: false,
        },
        Action::Leave { role, .. } => Command::Leave {
            role: state.name(role).to_owned(),
        },
        Action::Grant {
            privileges,
            with_option: false,
            ..
        } => {
            return Some(
                grants(state, change, privileges)
                    .into_iter()
                    .map(Command::Grant)
                    .collect(),
            );
        }
        Action::Revoke {
            privileges,
            option_only: false,
            ..
        } => {
            return Some(
                grants(state, change, privileges)
                    .into_iter()
                    .map(Command::Revoke)
                    .collect(),
            );
        }
        _ => return None,
    };
    Some(vec![command])
}

fn is_true(attribute: Option<&String>) -> bool {
    attribute.map(String::as_str) == Some("true")
}

/// One for each object and privilege.
fn grants(state: &State, change: &Change, privileges: Privileges) -> Vec<Grant> {
    let mut grants = Vec::new();
    for &id in &change.objects {
        let mut database = state.object(id).name();
        let mut table = None;
        if let Some(parent) = state.object(id).parent {
            table = Some(database.to_owned());
            database = state.object(parent).name();
        }
        for privilege in state.kind(id).names(privileges) {
            grants.push(Grant {
                privilege: privilege.to_owned(),
                database: database.to_owned(),
                table: table.clone(),
            });
        }
    }
    grants
}

fn sql(step: &Step) -> String {
    let name = quote(&step.role);
    match &step.command {
        Command::Create { login: true } => format!("CREATE USER {name};"),
        Command::Create { login: false } => format!("CREATE ROLE {name};"),
        Command::Drop => format!("DROP ROLE {name};"),
        Command::SetLogin(true) => format!("ALTER USER {name} ACCOUNT UNLOCK;"),
        Command::SetLogin(false) => format!("ALTER USER {name} ACCOUNT LOCK;"),
        Command::Join { role, admin: true } => {
            format!("GRANT {} TO {name} WITH ADMIN OPTION;", quote(role))
        }
        Command::Join { role, admin: false } => format!("GRANT {} TO {name};", quote(role)),
        Command::Leave { role } => format!("REVOKE {} FROM {name};", quote(role)),
        Command::Grant(grant) => format!("GRANT {} TO {name};", privilege_on_object(grant)),
        Command::Revoke(grant) => format!("REVOKE {} FROM {name};", privilege_on_object(grant)),
    }
}

fn privilege_on_object(grant: &Grant) -> String {
    let table = match &grant.table {
        Some(table) => quote(table),
        None => "*".to_owned(),
    };
    format!(
        "{} ON {}.{table}",
        grant.privilege.to_uppercase(),
        quote(&grant.database)
    )
}

/// The one place where names are quoted.
fn quote(name: &str) -> String {
    format!("`{}`", name.replace('`', "``"))
}
