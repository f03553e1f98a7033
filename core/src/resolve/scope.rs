//! Which objects a target has authority over.

use super::Resolver;
use super::left_out::LeftOut;
use crate::model::{ObjectId, Presence};
use crate::rules::{Name, NamePart};
use crate::words::nearest;

impl Resolver<'_> {
    /// Marks the objects in scope, and reports the names under `scope` that find nothing.
    pub fn resolve_scope(&mut self) {
        let scope = &self.rules.scope;
        let databases = self.all_databases();
        for name in &scope.except {
            let found = self.anything_named(name, &databases);
            if found.is_empty() {
                self.check_unmatched_exception(name, &databases);
            }
            self.scope_exceptions.extend(found);
        }
        self.wanted.scope = self.mark_objects();

        // A typo in these would leave everything unjudged, and look like "in sync".
        for name in scope.databases.iter().flatten() {
            if name.is_exact()
                && !databases
                    .iter()
                    .any(|&id| self.is_called(id, &name.parts[0]))
            {
                self.problems
                    .error(self.no_such("database", name, &databases, None));
            }
        }
        for name in scope.schemas.iter().flatten() {
            if name.is_exact() {
                self.check_scope_schema(name, &databases);
            }
        }
    }

    /// By object, whether it is in scope.
    fn mark_objects(&self) -> Vec<bool> {
        let mut in_scope = vec![true; self.state.objects().len()];
        for id in self.with_partitions(self.scope_exceptions.clone()) {
            in_scope[id.index()] = false;
        }
        // Whoever inserts into a table needs its sequences, so they are left out with it.
        for (follower, leader) in &self.state.owner_follows {
            if !in_scope[leader.index()] {
                in_scope[follower.index()] = false;
            }
        }
        // Each object comes after its parent.
        for (id, object) in self.state.objects() {
            let is_parent_in_scope = object.parent.is_none_or(|parent| in_scope[parent.index()]);
            if !is_parent_in_scope || !self.is_covered(id) {
                in_scope[id.index()] = false;
            }
        }
        in_scope
    }

    /// Whether the scope takes the object in, provided that it takes in its parent.
    fn is_covered(&self, id: ObjectId) -> bool {
        let scope = &self.rules.scope;
        let object = self.state.object(id);
        let is_system = match object.presence {
            Presence::Future | Presence::FutureOwner | Presence::Inherited => return true,
            Presence::Follower => return false,
            presence => presence == Presence::System,
        };
        if self.state.is_database(id) {
            let is_default = match self.state.default_database {
                Some(default) => default == id,
                None => !is_system,
            };
            return scope.covers_database(object.name(), is_default, is_system);
        }
        if self.state.is_schema(id)
            && let Some(parent) = object.parent
        {
            let database = self.state.object(parent).name();
            return scope.covers_schema(database, object.name(), is_system);
        }
        true
    }

    /// Reports an exact name in `scope.schemas` that no database has.
    fn check_scope_schema(&self, name: &Name, databases: &[ObjectId]) {
        let Some(last @ NamePart::Exact(written)) = name.parts.last() else {
            return;
        };
        let mut schemas = self.all_schemas(databases);
        if schemas.iter().any(|&id| self.is_called(id, last)) {
            return;
        }
        // A schema may be still to come. Beside an unjudged one of nearly that name, it is more
        // likely a typo.
        schemas.retain(|&id| self.is_wholly_out_of_scope(id));
        let problem = self.no_such("schema", name, &schemas, None);
        let unjudged = schemas.iter().map(|&id| self.state.object(id).name());
        if nearest(written, unjudged).is_empty() {
            self.problems.warning(problem);
        } else {
            self.problems.error(problem);
        }
    }

    /// Reports a name in `scope.except` that has found nothing, if it should have. A typo there
    /// would strip the very objects that it was to protect.
    fn check_unmatched_exception(&self, name: &Name, databases: &[ObjectId]) {
        let Some(first) = name.parts.first() else {
            return;
        };
        let mut all = databases.iter().copied();
        let database = all.find(|&id| self.is_called(id, first));
        // The name leaves out a database, which is not looked for where names omit theirs.
        if name.parts.len() == 1 && database.is_some() && database != self.state.default_database {
            return;
        }
        let Some(missing) = self.missing_start(name, databases) else {
            return;
        };

        let help = if database.is_none() || !self.names_omit_database() {
            "correct or remove it; for what may be missing, write a pattern such as `legacy*`"
        } else if missing.parts.len() == 1 {
            "the connected database is left out only by `scope.databases`"
        } else {
            "a name leaves its database out, and holds in every database in scope"
        };
        let problem = self
            .no_such_exception(&missing, databases)
            .fallback_help(help);
        // The object may well be in a database that could not be read.
        for &id in databases {
            if self.state.object(id).presence == Presence::Unreadable {
                self.problems.warning(problem);
                return;
            }
        }
        self.problems.error(problem);
    }

    /// Marks the stand-ins in scope, among them those that the rules have added to the state.
    pub fn resolve_scope_of_stand_ins(&mut self) {
        self.wanted.scope.resize(self.state.objects().len(), false);
        for (id, object) in self.state.objects() {
            if !object.is_stand_in() {
                continue;
            }
            let reaches_scope = object
                .parent
                .is_none_or(|container| !self.is_wholly_out_of_scope(container));
            let is_in_scope = reaches_scope && self.stays_within_scope(id);
            self.wanted.scope[id.index()] = is_in_scope;
            if reaches_scope && !is_in_scope {
                self.wanted.partly_in_scope.push(id);
            }
        }
    }

    /// A database's default reaches every schema. So a policy that has only some of the schemas
    /// changes it only where a rule says so.
    ///
    /// What `scope.except` leaves out can be given a default of its own. That would not do for an
    /// owner or for an inherited grant, so those are in scope only if all that they reach is.
    fn stays_within_scope(&self, id: ObjectId) -> bool {
        let object = self.state.object(id);
        if object.is_future() {
            let is_database_wide = object.parent.is_some_and(|id| self.state.is_database(id))
                && (self.state.is_in_schema(id) || self.state.is_schema(id));
            return self.rules.scope.schemas.is_none() || !is_database_wide;
        }
        match self.left_out_of_scope(object.kind, object.parent) {
            LeftOut::Nothing => true,
            LeftOut::Containers => false,
            LeftOut::Object(_) => object.is_future_owner(),
        }
    }
}
