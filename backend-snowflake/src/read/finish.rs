//! Completing the state once every answer is in.

use regrant_core::Result;
use regrant_core::backend::{Coverage, Hidden, Implied, Snapshot, State};

use super::{Applier, Reader, for_login};
use crate::authority::Authority;
use crate::facts::Facts;
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES, SCHEMA};
use crate::{built_in, catalog, self_grants};

impl Reader<'_> {
    pub(super) fn finish(mut self) -> Result<Snapshot<Facts>> {
        self.note_plain_views();
        let mut unfollowed = None;
        if self.leaves_dependencies_out() {
            self.state.dependencies_mut().are_left_out = true;
        } else {
            unfollowed = Some(self.add_dependencies());
        }
        let Self {
            context,
            mut state,
            mut facts,
            grantors,
            ..
        } = self;
        for (object, rows) in self.privilege_rows {
            let entries = grantors.entries(&state, state.object(object).owner, &rows);
            state.object_mut(object).acl = state.add_acl(entries);
        }
        state.memberships = grantors.memberships(&state, &self.membership_rows);
        self.shares.add_consumers(&mut state);
        built_in::mark(&mut state, &mut facts);
        add_access_to_imported_databases(&mut state);
        self_grants::add_managed_schemas(&mut state, &facts);
        note_lack_of_manage_grants(&mut state, &facts);
        self.blind_spots.add_to(&mut state);
        if let Some(unfollowed) = unfollowed {
            unfollowed.add_to(&mut state);
        }

        if let Some(name) = &context.request.for_login
            && context.request.coverage != Coverage::Snapshot
        {
            let applier = Applier {
                name,
                stated_role: context.stated_role,
                options: context.options,
            };
            for_login::replace_login(applier, &mut state, &mut facts)?;
        }
        // A login is a user in a role, and a policy need list neither.
        state.reader = state.find_principal(&facts.primary_role);
        Ok(Snapshot::new(state, facts))
    }
}

/// Adds the access to shared data that no row shows.
fn add_access_to_imported_databases(state: &mut State) {
    let vocabulary = kinds::vocabulary();
    let imported_privileges = vocabulary.kind(DATABASE).set(&[IMPORTED_PRIVILEGES]);
    // The role that imported a database reads it without a grant.
    for database in state.children(None).to_vec() {
        if catalog::is_imported(state, database)
            && let Some(owner) = state.object(database).owner
        {
            catalog::add_system_grant(state, database, owner, imported_privileges);
        }
    }
    // IMPORTED PRIVILEGES on a database opens every schema and relation in it.
    for kind in kinds::all() {
        if kind == SCHEMA || kinds::info(kind).is_relation {
            state.implied.push(Implied::Within {
                outer: DATABASE,
                needed: imported_privileges,
                inner: kind,
                privileges: vocabulary.kind(kind).set(&["usage", "select"]),
            });
        }
    }
}

fn note_lack_of_manage_grants(state: &mut State, facts: &Facts) {
    if Authority::new(state, facts).manages_grants() {
        return;
    }
    let blind_spot = format!(
        "role {} lacks MANAGE GRANTS, so Snowflake hides the roles, objects and grants that it \
         has no part in",
        facts.primary_role
    );
    state.hide(Hidden {
        container: None,
        kinds: Vec::new(),
        blind_spot,
    });
}
