//! Snapshots. [`take`] reads all that any policy could need, and [`reopen`] cuts that down to what
//! a live read would find for the policy at hand.
//!
//! Cutting down matters, since a plan speaks of all that was read. And an apply reads only what its
//! policy needs, and refuses a saved plan that has other changes than it finds.

mod signatures;
pub(super) mod take;

use std::collections::BTreeSet;
use std::mem;

use regrant_core::backend::{
    Coverage, Hidden, ObjectId, Presence, ReadRequest, Renumbering, Rules, Snapshot, State,
    damaged_snapshot,
};
use regrant_core::{Error, ErrorKind, Options, Result};
use rustc_hash::{FxHashMap, FxHashSet};

use super::scope::{self, Chooser};
use super::{for_login, leavers, parameters};
use crate::facts::{Demand, Facts, Inventory, SYSTEM_SCHEMAS};
use crate::kinds::{COLUMN, DATABASE, LARGE_OBJECT, PARAMETER, TYPE};
use crate::role_settings::SettingKey;

/// What a live read would find for `rules` and `request`. Nothing here talks to a server.
pub(crate) fn reopen(
    rules: &Rules,
    stored: Snapshot<Facts>,
    request: &ReadRequest,
    options: &Options,
) -> Result<Snapshot<Facts>> {
    let (state, mut facts) = stored.into_parts();
    facts.renumber(&Renumbering::unchanged(&state))?;
    let Some(inventory) = facts.inventory.take() else {
        return Err(damaged_snapshot("it does not say what was read"));
    };

    let mut stored_leavers = mem::take(&mut facts.leavers);
    for id in leavers::named_in(rules, &state) {
        let leaver = stored_leavers.remove(&id).unwrap_or_default();
        facts.leavers.entry(id).or_insert(leaver);
    }

    let mut opening = Opening {
        rules,
        demand: Demand::of(rules),
        inventory: &inventory,
        is_for_plan: request.coverage == Coverage::Policy,
        state,
        facts,
    };
    opening.check_settings()?;
    let databases = opening.choose_databases(options)?;
    for &database in &databases {
        opening.check_contents(database)?;
    }
    let mut facts = opening.facts;
    let mut state = opening.state;

    let parameters = parameters::Named::in_rules(rules);
    parameters.keep_in(&mut facts);
    let mut wanted = WantedObjects {
        databases: databases.into_iter().collect(),
        demand: opening.demand,
        row_types: rules.names_of(TYPE).flatten().collect(),
        with_all_columns: FxHashSet::default(),
    };
    wanted.add_tables_of_views(&state);
    facts.inventory = Some(inventory);
    let ids = state.keep_objects(|state, id| wanted.includes(state, id))?;
    facts.renumber(&ids)?;
    parameters.add_objects(&mut state, &facts);
    if let Some(name) = &request.for_login {
        for_login::switch(name, &mut state, &mut facts)?;
    }
    Ok(Snapshot::new(state, facts))
}

struct Opening<'a> {
    rules: &'a Rules,
    demand: Demand,
    inventory: &'a Inventory,
    /// A plan fails on what the snapshot lacks. A review names that as a blind spot, since whoever
    /// asks about last year cannot take the snapshot again.
    is_for_plan: bool,
    state: State,
    facts: Facts,
}

impl Opening<'_> {
    /// The databases that a live read would read. What was noted of the others is forgotten.
    fn choose_databases(&mut self, options: &Options) -> Result<Vec<ObjectId>> {
        let records = &self.inventory.databases;
        let state = &mut self.state;
        let of_server = self.inventory.blind_spots_of_server;
        let later = state
            .blind_spots
            .split_off(of_server.min(state.blind_spots.len()));
        let mut closed = FxHashMap::default();
        for (&id, record) in records {
            if state.object(id).kind != DATABASE || record.presence == Presence::Future {
                return Err(damaged_snapshot("it takes something else for a database"));
            }
            state.object_mut(id).presence = record.presence;
            closed.extend(record.closed_to.map(|closed_to| (id, closed_to)));
            if record.contents.is_none() {
                state.hidden.retain(|hidden| hidden.container != Some(id));
            }
        }

        let chooser = Chooser {
            rules: self.rules,
            options,
            closed: &closed,
            needs_named_databases: self.is_for_plan,
        };
        let chosen = chooser.databases_to_read(state, &self.facts)?;

        let mut forgotten = BTreeSet::new();
        for (id, record) in records {
            if !chosen.contains(id) && record.contents.is_some() {
                state.hidden.retain(|hidden| hidden.container != Some(*id));
            }
            forgotten.extend(&record.blind_spots);
        }
        for record in chosen.iter().filter_map(|id| records.get(id)) {
            if record.contents.is_some() {
                forgotten.retain(|&blind_spot| !record.blind_spots.contains(blind_spot));
            }
        }
        let kept = later.into_iter().filter(|each| !forgotten.contains(each));
        state.blind_spots.extend(kept);
        Ok(chosen)
    }

    /// A snapshot that did not read the settings for one database looks as if there were none.
    fn check_settings(&self) -> Result<()> {
        if self.facts.has_database_settings || !self.is_for_plan {
            return Ok(());
        }
        for (role, attributes) in self.rules.attributes() {
            let mut settings = attributes.keys().filter_map(|key| SettingKey::parse(key));
            if settings.any(|setting| setting.database.is_some()) {
                let message = format!(
                    "the snapshot lacks the settings for one database only, and {role} has \
                     `settings_in`"
                );
                return Err(Error::new(ErrorKind::Input, message)
                    .help("take a new snapshot, or plan without one"));
            }
        }
        Ok(())
    }

    /// Checks that the snapshot has what the policy needs of a database, and spells its signatures.
    fn check_contents(&mut self, database: ObjectId) -> Result<()> {
        let name = self.state.object(database).name().to_owned();
        let record = self.inventory.databases.get(&database);
        let Some(contents) = record.and_then(|record| record.contents.as_ref()) else {
            let why = record.and_then(|record| record.blind_spots.first());
            let lack = match why {
                Some(why) => format!("when the snapshot was taken, {why}"),
                None => format!("the snapshot lacks database {name}"),
            };
            self.state.object_mut(database).presence = Presence::Unreadable;
            self.state.hidden.push(Hidden {
                container: Some(database),
                kinds: Vec::new(),
                blind_spot: lack.clone(),
            });
            return self.report(lack);
        };

        // A database that is read only for a leaver's sake is judged by no rule.
        if !scope::is_judged(self.rules, &self.state, database) {
            return Ok(());
        }
        if let Some(what) = self.demand.unmet(&self.inventory.demand, contents) {
            self.report(format!(
                "of database {name}, the snapshot has only those {what} on which something was \
                 granted"
            ))?;
        }
        let search_path = &contents.search_path;
        for written in signatures::spell_all(self.rules, &mut self.state, database, search_path) {
            self.report(format!(
                "only the server can tell which argument types `({written})` means"
            ))?;
        }
        Ok(())
    }

    fn report(&mut self, lack: String) -> Result<()> {
        if self.is_for_plan {
            return Err(Error::new(ErrorKind::Input, lack)
                .help("this policy needs that; take a snapshot with it, or plan without one"));
        }
        self.state.blind_spots.push(lack);
        Ok(())
    }
}

/// Which of a snapshot's objects a live read would have.
struct WantedObjects<'a> {
    databases: FxHashSet<ObjectId>,
    demand: Demand,
    row_types: FxHashSet<&'a str>,
    with_all_columns: FxHashSet<ObjectId>,
}

impl WantedObjects<'_> {
    /// The read of dependencies adds all columns of a table that a view uses, if the view uses only
    /// some or the read has any of them.
    fn add_tables_of_views(&mut self, state: &State) {
        let mut tables = FxHashSet::default();
        for dependency in &state.dependencies.all {
            let table = dependency.object;
            let mut columns = state.columns(table);
            if !dependency.is_by_name
                && !tables.contains(&table)
                && (dependency.columns.is_some() || columns.any(|id| self.includes(state, id)))
            {
                tables.insert(table);
            }
        }
        self.with_all_columns = tables;
    }

    fn includes(&self, state: &State, id: ObjectId) -> bool {
        let object = state.object(id);
        let Some(parent_id) = object.parent else {
            // Those that the policy names are added again.
            return !(object.kind == PARAMETER && object.is_on_demand);
        };
        let parent = state.object(parent_id);
        if parent.kind == DATABASE && !self.databases.contains(&parent_id) {
            return false;
        }
        if !object.is_on_demand {
            return true;
        }
        let is_in_unnamed_system_schema = SYSTEM_SCHEMAS.contains(&parent.name())
            && !self.demand.system_schemas.contains(parent.name());
        match object.kind {
            COLUMN => {
                self.with_all_columns.contains(&parent_id)
                    || self.demand.columns.contains(object.name())
                    || self.demand.tables_with_columns.contains(parent.name())
            }
            LARGE_OBJECT => self.demand.large_objects,
            _ if is_in_unnamed_system_schema => false,
            TYPE if state.owner_follows.contains_key(&id) => self.row_types.contains(object.name()),
            _ => true,
        }
    }
}
