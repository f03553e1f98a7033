//! Giving the facts the ids of a state that has lost some objects. It also checks every id.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId, Renumbering};

use super::{DependencyKind, Facts, Leaver, ReassignNeeds, RunsAsOwner};

impl Facts {
    /// Leaves out what is about an object that `ids` does not keep. Roles keep their ids.
    pub fn renumber(&mut self, ids: &Renumbering) -> Result<()> {
        // Each field is named, so that a new one cannot be forgotten here.
        let Self {
            major: _,
            replica: _,
            lock_budget: _,
            current_role,
            is_superuser: _,
            is_read_only: _,
            logs_in_by_password: _,
            session_defaults,
            hashing: _,
            compares_passwords: _,
            differing_passwords,
            missing_passwords: _,
            parameter_contexts: _,
            owner_of_parameters,
            has_database_settings: _,
            has_other_settings,
            setting_spellings,
            leavers,
            sessions_of_dropped_roles: _,
            row_secured,
            restrictive_policies,
            policy_roles,
            extra_locks,
            wrappers,
            runs_as_owner,
            default_sequences,
            open_large_objects,
            closed_catalogs,
            invalid_names: _,
            inventory,
        } = self;
        check_roles(ids, current_role.iter())?;
        check_roles(ids, owner_of_parameters.iter())?;
        check_roles(ids, differing_passwords.keys())?;
        check_roles(ids, has_other_settings.iter())?;
        check_roles(ids, setting_spellings.iter().map(|each| &each.role))?;
        check_roles(ids, leavers.keys())?;
        for defaults in session_defaults.values() {
            check_roles(ids, defaults.current_role.iter())?;
        }

        renumber_keys(ids, session_defaults)?;
        renumber_keys(ids, extra_locks)?;
        renumber_keys(ids, runs_as_owner)?;
        renumber_set(ids, row_secured)?;
        renumber_all(ids, open_large_objects)?;
        if let Some(inventory) = inventory {
            renumber_keys(ids, &mut inventory.databases)?;
        }
        for leaver in leavers.values_mut() {
            leaver.renumber(ids)?;
        }
        for object in runs_as_owner.values_mut() {
            if let RunsAsOwner::Relation(used) = object {
                renumber_all(ids, used)?;
            }
        }
        for mut policy in take(restrictive_policies) {
            check_roles(ids, &policy.roles)?;
            if renumber(ids, &mut policy.table)? {
                restrictive_policies.push(policy);
            }
        }
        for mut named in take(policy_roles) {
            ids.principal(named.role)?;
            if renumber(ids, &mut named.database)? {
                policy_roles.push(named);
            }
        }
        for (mut server, mut wrapper) in take(wrappers) {
            if renumber(ids, &mut server)? && renumber(ids, &mut wrapper)? {
                wrappers.insert(server, wrapper);
            }
        }
        for mut used in take(default_sequences) {
            if renumber(ids, &mut used.table)? && renumber(ids, &mut used.sequence)? {
                default_sequences.push(used);
            }
        }
        for databases in closed_catalogs.values_mut() {
            for database in take(databases) {
                databases.extend(match database {
                    Some(database) => ids.object(database)?.map(Some),
                    None => Some(None),
                });
            }
        }
        Ok(())
    }
}

impl Leaver {
    fn renumber(&mut self, ids: &Renumbering) -> Result<()> {
        renumber_set(ids, &mut self.databases)?;
        renumber_set(ids, &mut self.owns_in)?;
        renumber_set(ids, &mut self.initial_privileges_in)?;
        for mut dependency in take(&mut self.dependencies) {
            let is_kept = match &mut dependency.kind {
                DependencyKind::Policy(policy) => {
                    check_roles(ids, &policy.roles)?;
                    true
                }
                DependencyKind::UserMapping { .. } => true,
                DependencyKind::RowTypeGrant(row_type) => renumber(ids, row_type)?,
            };
            if is_kept && renumber(ids, &mut dependency.database)? {
                self.dependencies.push(dependency);
            }
        }
        for mut owned in take(&mut self.owned_objects) {
            let is_kept = match &mut owned.needs {
                ReassignNeeds::HeirCreatesIn(container)
                | ReassignNeeds::LoginCreatesIn(container) => renumber(ids, container)?,
                ReassignNeeds::Superuser => true,
            };
            if is_kept {
                self.owned_objects.push(owned);
            }
        }
        Ok(())
    }
}

fn check_roles<'a>(
    ids: &Renumbering,
    roles: impl IntoIterator<Item = &'a PrincipalId>,
) -> Result<()> {
    for &role in roles {
        ids.principal(role)?;
    }
    Ok(())
}

/// Returns whether the object is kept.
fn renumber(ids: &Renumbering, id: &mut ObjectId) -> Result<bool> {
    let Some(new) = ids.object(*id)? else {
        return Ok(false);
    };
    *id = new;
    Ok(true)
}

fn renumber_all(ids: &Renumbering, objects: &mut Vec<ObjectId>) -> Result<()> {
    for id in take(objects) {
        objects.extend(ids.object(id)?);
    }
    Ok(())
}

fn renumber_set(ids: &Renumbering, objects: &mut BTreeSet<ObjectId>) -> Result<()> {
    for id in take(objects) {
        objects.extend(ids.object(id)?);
    }
    Ok(())
}

fn renumber_keys<T>(ids: &Renumbering, by_object: &mut BTreeMap<ObjectId, T>) -> Result<()> {
    for (id, value) in take(by_object) {
        if let Some(id) = ids.object(id)? {
            by_object.insert(id, value);
        }
    }
    Ok(())
}
