//! The roles that a login can act as, and the grants that it can make as each.

use tokio_postgres::Client;

use super::estate::{ROLES, SUPERUSER, quote};
use super::pipeline::pipeline;

/// Whoever is in this role can run any program as the server, which the tests take as read.
pub const PROGRAM_ROLE: &str = "pg_execute_server_program";

/// The schemas that the current role may use, and what it might be able to grant. The server has
/// the last word when each grant is tried.
///
/// A grant to PUBLIC serves the login and every owner of a view or routine at once.
const POWERS: &str = "
    SELECT 'schema', nspname::text FROM pg_namespace
    WHERE oid >= 16384 AND has_schema_privilege(oid, 'usage')
    UNION ALL
    SELECT 'object', format('GRANT USAGE ON SCHEMA %I TO PUBLIC', nspname) FROM pg_namespace
    WHERE oid >= 16384 AND pg_has_role(nspowner, 'usage')
    UNION ALL
    SELECT 'object', format('GRANT ALL ON %s.%I TO PUBLIC', relnamespace::regnamespace, relname)
    FROM pg_class
    WHERE oid >= 16384 AND relkind IN ('r', 'p', 'v', 'm') AND pg_has_role(relowner, 'usage')
    UNION ALL
    SELECT 'object',
        format('GRANT ALL ON ROUTINE %s.%I TO PUBLIC', pronamespace::regnamespace, proname)
    FROM pg_proc WHERE oid >= 16384 AND pg_has_role(proowner, 'usage')
    UNION ALL
    SELECT 'role', rolname FROM pg_roles
    WHERE pg_has_role(oid, 'member with admin option')
        OR rolname = 'pg_execute_server_program'
            AND (SELECT rolcreaterole FROM pg_roles WHERE rolname = current_user)";

/// The login, or a role that it can set.
pub struct Actor {
    pub name: &'static str,
    /// The schemas that it may use.
    pub schemas: Vec<String>,
    object_grants: Vec<String>,
    grantable_roles: Vec<String>,
}

pub async fn actors(client: &Client) -> Vec<Actor> {
    let mut names = ROLES.to_vec();
    names.extend([SUPERUSER, "pg_read_all_data", "pg_write_all_data"]);
    let ask = |name: &&str| format!("SET ROLE {}; {POWERS}", quote(name));
    let scripts = Vec::from_iter(names.iter().map(ask));

    let mut actors = Vec::new();
    for (name, reply) in names.into_iter().zip(pipeline(client, &scripts).await) {
        let Ok(rows) = reply else { continue };
        let mut actor = Actor {
            name,
            schemas: Vec::new(),
            object_grants: Vec::new(),
            grantable_roles: Vec::new(),
        };
        for row in rows {
            match row[0].as_str() {
                "role" => actor.grantable_roles.push(row[1].clone()),
                "schema" => actor.schemas.push(row[1].clone()),
                _ => actor.object_grants.push(row[1].clone()),
            }
        }
        actors.push(actor);
    }
    assert!(!actors.is_empty(), "a login can always set its own role");
    actors
}

/// Tries each grant that is not among `granted`, and gives those that the server took.
pub async fn grant_more(
    client: &Client,
    major: u32,
    login: &str,
    actors: &[Actor],
    granted: &[String],
) -> Vec<String> {
    let options = match major {
        16.. => " WITH INHERIT TRUE, SET TRUE",
        _ => "",
    };
    // The login comes first, since a grant to another role could make its own a cycle.
    let mut members = vec![login];
    members.extend(ROLES.into_iter().filter(|&role| role != login));

    let mut grants = Vec::new();
    for actor in actors {
        let set_role = format!("SET ROLE {}", quote(actor.name));
        for grant in &actor.object_grants {
            grants.push(format!("{set_role}; {grant}"));
        }
        for member in &members {
            for role in &actor.grantable_roles {
                let (role, member) = (quote(role), quote(member));
                grants.push(format!("{set_role}; GRANT {role} TO {member}{options}"));
            }
        }
    }
    grants.retain(|grant| !granted.contains(grant));

    // Moving the savepoint keeps a grant for all that follows.
    let keep = |grant| format!("{grant}; RESET ROLE; SAVEPOINT start");
    let scripts = Vec::from_iter(grants.iter().map(keep));
    let mut taken = Vec::new();
    for (grant, reply) in grants.into_iter().zip(pipeline(client, &scripts).await) {
        if reply.is_ok() {
            taken.push(grant);
        }
    }
    taken
}
