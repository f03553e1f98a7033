//! What leads to all data whatever is granted, and the statements by which a role helps itself.

use regrant_core::backend::{
    Feature, Granted, ObjectId, Power, PowerSource, PowerTakes, PrincipalId, Privileges, SelfGrant,
    State, Vocabulary,
};

use crate::{kinds, names};

/// From this version on, CREATEROLE gives no right over roles that someone else created.
const NARROW_CREATEROLE_SINCE: u32 = 16;

/// From this version on, a login cannot grant its own role without ADMIN on it.
const NO_SELF_ADMIN_SINCE: u32 = 15;

const CREATEROLE: &str = "createrole";
const REPLICATION: &str = "replication";
const READ_FILES: &str = "pg_read_server_files";
const WRITE_FILES: &str = "pg_write_server_files";
const RUN_PROGRAMS: &str = "pg_execute_server_program";

/// They read any file in the data directory, with no need for a server-file role.
const FILE_FUNCTIONS: [&str; 3] = ["pg_read_binary_file", "pg_read_file", "lo_import"];
/// It holds a sample of every column's values.
const STATISTICS: &str = "pg_statistic";

/// The vocabulary of one major version, with its powers.
pub(crate) fn vocabulary(major: u32) -> Vocabulary {
    let mut vocabulary = kinds::vocabulary(major);
    vocabulary.powers = powers(major);
    vocabulary.logins_administer_themselves = major < NO_SELF_ADMIN_SINCE;
    vocabulary.write_self_grant = Some(write_self_grant);
    vocabulary
}

fn powers(major: u32) -> Vec<Power> {
    let power = |name, source, takes| Power {
        name,
        source,
        takes,
    };
    let mut powers = Vec::new();
    // It can join any role but a superuser, and so one that runs programs as the server.
    if major < NARROW_CREATEROLE_SINCE {
        powers.push(power(
            CREATEROLE,
            PowerSource::Attribute,
            PowerTakes::Everything,
        ));
    }
    powers.extend([
        power(RUN_PROGRAMS, PowerSource::Role, PowerTakes::Everything),
        power(WRITE_FILES, PowerSource::Role, PowerTakes::Everything),
        power(
            READ_FILES,
            PowerSource::Role,
            PowerTakes::Privilege("select"),
        ),
        power(
            REPLICATION,
            PowerSource::Attribute,
            PowerTakes::Privilege("select"),
        ),
    ]);
    for name in FILE_FUNCTIONS.into_iter().chain([STATISTICS]) {
        powers.push(power(
            name,
            PowerSource::BuiltInObject,
            PowerTakes::Privilege("select"),
        ));
    }
    powers
}

/// The statement that a self-grant would take. Where a power works outside SQL, it is the first
/// step, with dots for the rest.
fn write_self_grant(state: &State, grant: SelfGrant) -> String {
    let grantee = names::role(state, grant.grantee);
    let statement = match (grant.power, grant.granted) {
        (_, Granted::Lookup(_)) => {
            let looking = names::role(state, grant.as_role.unwrap_or(grant.grantee));
            return format!("SET ROLE {looking}; PREPARE p AS ...; SET ROLE {grantee}; EXECUTE p");
        }
        (Some(REPLICATION), _) => "pg_basebackup".to_owned(),
        (Some(READ_FILES), _) => "COPY ... FROM 'a file of the server'".to_owned(),
        (Some(WRITE_FILES), _) => "COPY ... TO 'postgresql.auto.conf'".to_owned(),
        (Some(RUN_PROGRAMS), _) => "COPY ... FROM PROGRAM 'psql'".to_owned(),
        (Some(STATISTICS), _) => format!("TABLE {STATISTICS}"),
        (Some(name), _) if FILE_FUNCTIONS.contains(&name) => format!("SELECT {name}(...)"),
        (Some(_), granted) => match role_to_join(state, granted) {
            Some(role) => format!("GRANT {} TO {grantee}", names::role(state, role)),
            None => format!("GRANT {RUN_PROGRAMS} TO {grantee}"),
        },
        (None, Granted::Role(role)) => {
            let mut lacks = state.vocabulary.lacks.iter();
            let has_options = !lacks.any(|(feature, _)| *feature == Feature::MembershipOptions);
            let options = if has_options {
                " WITH INHERIT TRUE"
            } else {
                ""
            };
            format!("GRANT {} TO {grantee}{options}", names::role(state, role))
        }
        (None, Granted::Privileges(id, privileges)) => {
            format!(
                "GRANT {} TO {grantee}",
                privileges_on(state, id, privileges)
            )
        }
    };
    match grant.as_role {
        Some(role) => format!(
            "SET ROLE {}; {statement}; RESET ROLE",
            names::role(state, role)
        ),
        None => statement,
    }
}

/// The role that CREATEROLE would join: the wanted one or the object's owner, unless that is a
/// superuser or stands for one.
fn role_to_join(state: &State, granted: Granted) -> Option<PrincipalId> {
    let role = match granted {
        Granted::Role(role) => role,
        Granted::Privileges(id, _) | Granted::Lookup(id) => state.object(id).owner?,
    };
    let can_be_joined =
        !state.principal(role).is("superuser") && state.name(role) != "pg_database_owner";
    can_be_joined.then_some(role)
}

/// `SELECT, UPDATE ON TABLE "hr"."salaries"`
fn privileges_on(state: &State, id: ObjectId, privileges: Privileges) -> String {
    let names: Vec<&str> = state.kind(id).names(privileges).collect();
    let keyword = kinds::keyword(state.object(id).kind);
    let privileges = names.join(", ").to_ascii_uppercase();
    format!("{privileges} ON {keyword} {}", names::object(state, id))
}
