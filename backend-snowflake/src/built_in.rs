//! Which grants no statement can revoke.
//!
//! Snowflake shows no grantor for those. But it also shows none for some that can be revoked, such
//! as the first user's ACCOUNTADMIN, or IMPORTED PRIVILEGES on the database SNOWFLAKE. So only the
//! grants that it is documented to keep count as built in. An apply tries any other, and the
//! read-back decides.

use regrant_core::backend::{
    Entry, Membership, ObjectId, Origin, PrincipalId, PrincipalKind, State, Wanted,
};

use crate::catalog;
use crate::facts::{Facts, Holding};
use crate::kinds::{DATABASE, IMPORTED_PRIVILEGES, WAREHOUSE};
use crate::names::Grantee;

/// The database roles of SNOWFLAKE that PUBLIC always holds.
const ROLES_OF_PUBLIC: [&str; 9] = [
    "SNOWFLAKE.ALERT_VIEWER",
    "SNOWFLAKE.CLASSIFICATION_VIEWER",
    "SNOWFLAKE.CORE_VIEWER",
    "SNOWFLAKE.DATA_PRIVACY_VIEWER",
    "SNOWFLAKE.ML_USER",
    "SNOWFLAKE.MONITORING_VIEWER",
    "SNOWFLAKE.NOTIFICATION_VIEWER",
    "SNOWFLAKE.SNOWFLAKE_TEMPLATE_SNOWGIT_VIEWER",
    "SNOWFLAKE.SPCS_REGISTRY_VIEWER",
];

/// Takes a state in which just the grants with no grantor are marked as the system's, and leaves
/// that mark on those that cannot be revoked by themselves.
pub(crate) fn mark(state: &mut State, facts: &mut Facts) {
    for object in Vec::from_iter(state.objects().map(|(id, _)| id)) {
        if !state
            .entries(object)
            .iter()
            .any(|each| each.is_system_granted)
        {
            continue;
        }
        let mut entries = state.entries(object).to_vec();
        for entry in &mut entries {
            if entry.is_system_granted && !is_fixed_entry(state, object, entry) {
                entry.is_system_granted = false;
                let grantee = entry.grantee;
                facts
                    .without_grantor
                    .insert(Holding::Privileges { object, grantee });
            }
        }
        state.object_mut(object).acl = state.add_acl(entries);
    }

    let mut memberships = std::mem::take(&mut state.memberships);
    for row in &mut memberships {
        let has_no_grantor = row.is_system_granted;
        row.is_system_granted = is_fixed_membership(state, row) || comes_with(state, row).is_some();
        if has_no_grantor && !row.is_system_granted {
            let (role, member) = (row.role, row.member);
            facts.without_grantor.insert(Holding::Role { role, member });
        }
    }
    state.memberships = memberships;
}

/// Whether all that the principal has with no grantor is Snowflake's or a provider's doing. PUBLIC
/// is no such role: what it has in a new account is commonly revoked.
pub(crate) fn is_snowflakes(state: &State, id: PrincipalId) -> bool {
    let principal = state.principal(id);
    match principal.kind {
        PrincipalKind::Role => principal.origin == Origin::BuiltIn && Some(id) != state.everyone,
        PrincipalKind::User => principal.origin == Origin::Reserved,
        kind => kind == PrincipalKind::Consumer,
    }
}

fn is_fixed_entry(state: &State, id: ObjectId, entry: &Entry) -> bool {
    let object = state.object(id);
    if object.owner == Some(entry.grantee) {
        return true;
    }
    if object.kind == DATABASE && catalog::is_imported(state, id) {
        // A customer's own grant of IMPORTED PRIVILEGES to SYSADMIN has no grantor either.
        return state.name(entry.grantee) == "ACCOUNTADMIN";
    }
    let grantee = Grantee::of(state, entry.grantee);
    let is_own_database = object.kind == DATABASE && grantee.database() == Some(object.name());
    is_own_database || is_snowflakes(state, entry.grantee)
}

fn is_fixed_membership(state: &State, row: &Membership) -> bool {
    let role = state.name(row.role);
    let is_system_hierarchy = matches!(
        (state.name(row.member), role),
        ("ACCOUNTADMIN", "SYSADMIN" | "SECURITYADMIN") | ("SECURITYADMIN", "USERADMIN")
    );
    if is_system_hierarchy {
        return true;
    }
    let is_of_public = Some(row.member) == state.everyone && ROLES_OF_PUBLIC.contains(&role);
    let is_in_public = Some(row.role) == state.everyone;
    row.is_system_granted && (is_of_public || is_in_public || is_snowflakes(state, row.member))
}

/// The database whose IMPORTED PRIVILEGES the membership comes with, if the member has those.
/// Snowflake shows a row for each of that database's roles then, which looks like any other.
fn comes_with(state: &State, row: &Membership) -> Option<ObjectId> {
    if state.principal(row.role).origin != Origin::BuiltIn {
        return None;
    }
    let role = Grantee::of(state, row.role);
    let database = catalog::provider_of(state, &role).filter(|_| role.is_database_role())?;
    let imported = state.kind(database).set(&[IMPORTED_PRIVILEGES]);
    let held = catalog::revocable(state, database, row.member).privileges;
    held.overlaps(imported).then_some(database)
}

/// A sentence for each role that a rule takes from someone whose IMPORTED PRIVILEGES give it.
pub(crate) fn roles_kept_by_imports(state: &State, wanted: &Wanted) -> Vec<String> {
    let mut sentences = Vec::new();
    for row in &state.memberships {
        if let Some(database) = comes_with(state, row)
            && !wanted.is_managed(row.member)
            && wanted.removes_member(state, row.role, row.member)
        {
            sentences.push(format!(
                "{} has {} through `imported privileges` on {}, so revoke that",
                state.name(row.member),
                state.name(row.role),
                state.describe(database)
            ));
        }
    }
    sentences.dedup();
    sentences
}

/// Leaves out the memberships that will go with their member's IMPORTED PRIVILEGES. One that the
/// policy states is then granted in its own right first.
pub(crate) fn forget_what_goes_with_imports(state: &mut State, wanted: &Wanted) {
    let mut memberships = std::mem::take(&mut state.memberships);
    memberships.retain(|row| {
        let Some(database) = comes_with(state, row) else {
            return true;
        };
        let imported = state.kind(database).set(&[IMPORTED_PRIVILEGES]);
        let is_of_public =
            Some(row.member) == state.everyone && ROLES_OF_PUBLIC.contains(&state.name(row.role));
        is_of_public || !wanted.takes(database, row.member, imported)
    });
    state.memberships = memberships;
}

/// Snowflake sets each account up with a role for its tutorials. What that has on their database
/// and warehouse is nobody's oversight, and anything more is.
pub(crate) fn expect_learning_environment(state: &State, wanted: &mut Wanted) {
    let Some(role) = state.find_principal("SNOWFLAKE_LEARNING_ROLE") else {
        return;
    };
    for (kind, name) in [
        (DATABASE, "SNOWFLAKE_LEARNING_DB"),
        (WAREHOUSE, "SNOWFLAKE_LEARNING_WH"),
    ] {
        if let Some(container) = state.find(None, kind, name) {
            wanted.expect_access(role, container);
        }
    }
}
