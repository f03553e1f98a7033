//! Who can give themselves access that no grant shows, and the statement that each would take.
//!
//! | Who                                  | Can take                                 |
//! |--------------------------------------|------------------------------------------|
//! | a holder of MANAGE GRANTS            | any role, and any privilege on an object |
//! | the same on a database or a schema   | any privilege on what lies in it         |
//! | the owner of a role                  | that role                                |
//! | the owner of a user                  | that user's login, by giving it a key    |
//! | the owner of a managed access schema | any privilege on what lies in it         |

use std::sync::Arc;

use regrant_core::backend::{
    Granted, Implied, ObjectId, Power, PowerSource, PowerTakes, PrincipalId, Privileges, RoleGraph,
    SelfGrant, State, Vocabulary,
};

use crate::authority::held_roles;
use crate::catalog;
use crate::facts::Facts;
use crate::kinds::{
    ACCOUNT, DATABASE, ExtraPrivileges, IMPORTED_PRIVILEGES, MANAGE_GRANTS, SCHEMA,
};
use crate::names::{self, Grantee};
use crate::steps::{GrantOption, PrivilegeList, Securable, Statement};

/// A statement for more privileges than this says ALL. A schema has over fifty.
const MOST_SPELLED_OUT: usize = 3;

/// The vocabulary of a state. It cannot be built in [`kinds`](crate::kinds), since statements are
/// written in terms of the kinds.
pub(crate) fn vocabulary(extra: &ExtraPrivileges) -> Arc<Vocabulary> {
    let mut vocabulary = Arc::unwrap_or_clone(extra.vocabulary());
    for kind in [ACCOUNT, DATABASE, SCHEMA] {
        vocabulary.powers.push(Power {
            name: MANAGE_GRANTS,
            source: PowerSource::PrivilegeOn(kind),
            takes: match kind {
                ACCOUNT => PowerTakes::Everything,
                _ => PowerTakes::AllPrivileges,
            },
        });
    }
    vocabulary.admins_of = Some(catalog::controllers);
    vocabulary.write_self_grant = Some(write);
    Arc::new(vocabulary)
}

/// Records that the owner of each managed access schema decides on the grants in it.
pub(crate) fn add_managed_schemas(state: &mut State, facts: &Facts) {
    if facts.managed_schemas.is_empty() {
        return;
    }
    let mut implied = Vec::new();
    for (id, object) in state.objects() {
        if object.kind == SCHEMA && facts.is_managed_schema(state, id) {
            implied.push(Implied::OwnerGrantsWithin(id));
        }
    }
    state.implied.extend(implied);
}

fn write(state: &State, grant: SelfGrant) -> String {
    match grant.granted {
        Granted::Role(user) if state.principal(user).is_user() => take_over(state, grant, user),
        Granted::Role(role) => grant_role(state, Grantee::of(state, role), grant.grantee),
        // MANAGE GRANTS cannot give a privilege on the account, but it can give the role that can.
        Granted::Privileges(object, _) if state.object(object).kind == ACCOUNT => {
            let role = Grantee::Role("ACCOUNTADMIN".to_owned());
            grant_role(state, role, grant.grantee)
        }
        Granted::Privileges(object, _) if catalog::is_imported(state, object) => {
            let database = catalog::outermost(state, object);
            let privileges = state.kind(database).set(&[IMPORTED_PRIVILEGES]);
            grant_privileges(state, database, privileges, grant.grantee)
        }
        Granted::Privileges(object, privileges) => {
            grant_privileges(state, object, privileges, grant.grantee)
        }
        // Every role is inherited, so none is ever switched to.
        Granted::Lookup(_) => String::new(),
    }
}

/// A user cannot be granted. Whoever controls it gives it a key, or else runs a task as that user.
fn take_over(state: &State, grant: SelfGrant, user: PrincipalId) -> String {
    let held = held_roles(state, &RoleGraph::of(state), [grant.grantee]);
    let key_setters = catalog::key_setters(state, user);
    let user = Grantee::of(state, user);
    if key_setters.into_iter().any(|role| held.contains(role)) {
        format!("ALTER {user} SET RSA_PUBLIC_KEY_2 = '...'")
    } else {
        format!("CREATE TASK ... EXECUTE AS {user} AS ...")
    }
}

fn grant_role(state: &State, role: Grantee, member: PrincipalId) -> String {
    // Roles cannot form a cycle, so a role takes one that is above it by way of a user.
    if let Some(id) = role.find_in(state)
        && held_roles(state, &RoleGraph::of(state), [id]).contains(member)
    {
        return format!("GRANT {role} TO USER ...");
    }
    let statement = Statement::GrantRole {
        role,
        to: Grantee::of(state, member),
        option: GrantOption::Without,
    };
    statement.to_string()
}

fn grant_privileges(
    state: &State,
    object: ObjectId,
    privileges: Privileges,
    grantee: PrincipalId,
) -> String {
    let kind = state.object(object).kind;
    let privilege_names: Vec<&str> = state.kind(object).names(privileges).collect();
    let list = if privilege_names.len() > MOST_SPELLED_OUT {
        "ALL".to_owned()
    } else {
        PrivilegeList::new(state, object, privileges).to_string()
    };
    let on = Securable::Object {
        kind,
        name: names::object(state, object),
    };
    let to = Grantee::of(state, grantee);
    // A user takes no CREATE privilege, and so has to pick one of its roles.
    if to.is_user() && privileges.overlaps(state.kind(object).only_for_roles) {
        return format!("GRANT {list} ON {on} TO ROLE ...");
    }
    format!("GRANT {list} ON {on} TO {to}")
}
