//! What Snowflake lets no role grant, whatever its authority and whatever else a plan does.
//!
//! A plan is refused for these, and `why` does not suggest them. Each error is the way out.

use regrant_core::backend::{ObjectId, Privileges, State};

use crate::catalog;
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES, REFERENCE_USAGE};
use crate::names::Grantee;

pub(crate) const ONLY_IMPORTED_PRIVILEGES: &str = "a database from a share or an application takes only `imported privileges`, with no grant \
     option";

pub(crate) fn check(
    state: &State,
    grantee: &Grantee,
    object: ObjectId,
    privileges: Privileges,
) -> Result<(), &'static str> {
    check_imported_privileges(state, object, privileges)?;
    check_sort_of_grantee(state, grantee, object, privileges)?;
    check_within_own_database(state, grantee, object)
}

fn check_imported_privileges(
    state: &State,
    object: ObjectId,
    privileges: Privileges,
) -> Result<(), &'static str> {
    let imported_privileges = state.kind(object).set(&[IMPORTED_PRIVILEGES]);
    let is_imported = catalog::is_imported(state, object);
    if is_imported && privileges != imported_privileges {
        return Err(ONLY_IMPORTED_PRIVILEGES);
    }
    if !is_imported && privileges.overlaps(imported_privileges) {
        return Err("`imported privileges` is for a database from a share; use `usage`");
    }
    Ok(())
}

fn check_sort_of_grantee(
    state: &State,
    grantee: &Grantee,
    object: ObjectId,
    privileges: Privileges,
) -> Result<(), &'static str> {
    let kind = state.kind(object);
    match grantee {
        Grantee::Consumer(_) => Err("another account gets access only through a share"),
        Grantee::Application(_) => Err("an application's access is not managed; grant it by hand"),
        _ if catalog::provider_of(state, grantee).is_some() => {
            Err("only its provider can give such a role anything; grant it to a role of yours")
        }
        Grantee::User(_) if privileges.overlaps(kind.only_for_roles) => {
            Err("a user takes no CREATE privilege; give it to one of the user's roles")
        }
        Grantee::Share(_) if privileges.overlaps(unshareable(state, object)) => Err(
            "a share takes little more than `usage` on a database and its schemas, and `select` on \
             their tables and views",
        ),
        Grantee::Share(_) => Ok(()),
        _ if privileges.overlaps(kind.set(&[REFERENCE_USAGE])) => {
            Err("only a share takes `reference_usage`")
        }
        _ => Ok(()),
    }
}

/// Only Snowflake can tell whether a share takes one of the policy's extra privileges.
fn unshareable(state: &State, object: ObjectId) -> Privileges {
    let id = state.object(object).kind;
    let kind = state.kind(object);
    kind.set(kinds::info(id).privileges) - kind.set(kinds::shareable_privileges(id))
}

pub(crate) fn check_within_own_database(
    state: &State,
    grantee: &Grantee,
    object: ObjectId,
) -> Result<(), &'static str> {
    let Some(database) = grantee.database() else {
        return Ok(());
    };
    let outermost = state.object(catalog::outermost(state, object));
    if outermost.kind != DATABASE || outermost.name() != database {
        return Err("a database role holds nothing outside its own database; use an account role");
    }
    Ok(())
}
