//! The hazard `shadow-future`: a schema's future grants hide its database's.
//!
//! Any future grant on a kind in a schema, to anyone and even of OWNERSHIP, makes that schema
//! ignore the database's future grants on that kind. Say ANALYST has SELECT on future tables in the
//! database SALES, and a plan gives LOADER INSERT on future tables in SALES.RAW. From then on
//! ANALYST gets nothing on new tables in SALES.RAW, though no statement names ANALYST. Revoking
//! LOADER's grant later gives ANALYST those tables again, just as silently.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{
    Difference, KindId, ObjectId, Presence, PrincipalId, Privileges, Script, State, Wanted, some_of,
};

use super::MOST_EXAMPLES;
use crate::catalog;
use crate::facts::Facts;

pub(super) fn find(difference: &Difference<'_>, facts: &Facts, script: &mut Script) {
    let mut finder = ShadowFinder {
        before: difference.before,
        after: difference.after,
        wanted: difference.wanted,
        facts,
        findings: BTreeMap::new(),
    };
    for (id, _) in difference.after.objects() {
        if let Some(overlap) = Overlap::of(difference.after, id) {
            finder.find_bypassed(&overlap);
            finder.find_affected(&overlap);
        }
    }
    for (key, affected) in finder.findings {
        report(key, &affected, script);
    }
}

/// What a plan does to the hiding of a database's future grant in a schema.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Hiding {
    Begins,
    Ends,
    Continues,
    /// A database's grant that was hidden is repeated in the schema, and so begins to work there.
    Bypassed,
}

/// A kind whose future objects are known both in a schema and in its database.
struct Overlap {
    kind: KindId,
    schema: ObjectId,
    database: ObjectId,
    schema_future: ObjectId,
    database_future: ObjectId,
}

impl Overlap {
    /// The overlap in which `id` stands for the schema's future objects, if there is one.
    fn of(state: &State, id: ObjectId) -> Option<Self> {
        let object = state.object(id);
        if !object.is_future() {
            return None;
        }
        let schema = object.parent?;
        let database = state.database_of(schema)?;
        let database_future = state.find_future(database, object.kind, None)?;
        Some(Self {
            kind: object.kind,
            schema,
            database,
            schema_future: id,
            database_future,
        })
    }
}

/// What one message is about.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct FindingKey {
    hiding: Hiding,
    /// The database's future objects, in words.
    database_future: String,
}

#[derive(Default)]
struct Affected {
    schemas: BTreeSet<String>,
    roles: BTreeSet<String>,
}

struct ShadowFinder<'a> {
    before: &'a State,
    after: &'a State,
    wanted: &'a Wanted,
    facts: &'a Facts,
    findings: BTreeMap<FindingKey, Affected>,
}

impl ShadowFinder<'_> {
    /// When a database's grant ends, the core repeats it in the schemas that the policy leaves out.
    /// If only a grant in a blind spot hid it in one of those, that gives access that nobody had.
    fn find_bypassed(&mut self, overlap: &Overlap) {
        let had_entries = !self.before.entries(overlap.schema_future).is_empty();
        if had_entries || !self.hides(self.before, overlap) {
            return;
        }
        for entry in self.after.entries(overlap.schema_future) {
            let mut stated = self
                .wanted
                .grantees(overlap.schema_future, Privileges::NONE);
            if !stated.any(|grantee| grantee == entry.grantee) {
                self.add(Hiding::Bypassed, overlap, self.after.name(entry.grantee));
            }
        }
    }

    /// Finds the grantees of the database's grant who miss it while the schema hides it.
    fn find_affected(&mut self, overlap: &Overlap) {
        let Some(hiding) = self.hiding(overlap) else {
            return;
        };
        let while_hidden = if hiding == Hiding::Ends {
            self.before
        } else {
            self.after
        };
        for entry in self.after.entries(overlap.database_future) {
            let in_schema = catalog::revocable(while_hidden, overlap.schema_future, entry.grantee);
            if in_schema.privileges.contains(entry.privileges) {
                continue;
            }
            // What the policy itself moves to the database is no surprise.
            let is_stated = self.wanted.is_managed(entry.grantee)
                && self.wanted.is_in_scope(overlap.database_future);
            if hiding == Hiding::Ends && is_stated {
                continue;
            }
            // Hiding that continues is new to a role whose own grant in the schema goes.
            let is_new = hiding == Hiding::Continues
                && self
                    .lost_in_schema(overlap, entry.grantee)
                    .overlaps(entry.privileges);
            let hiding = if is_new { Hiding::Begins } else { hiding };
            self.add(hiding, overlap, self.after.name(entry.grantee));
        }
        self.find_affected_owner(hiding, overlap);
        if hiding != Hiding::Continues
            && self.has_unsupported_grant(self.after, overlap.database, overlap.kind)
        {
            self.add(hiding, overlap, "the grantees in a blind spot");
        }
    }

    /// The same for the database's future owner, unless the schema has one of its own.
    fn find_affected_owner(&mut self, hiding: Hiding, overlap: &Overlap) {
        let future_owner = |state: &State, container| {
            let id = state.find_stand_in(Some(container), overlap.kind, Presence::FutureOwner)?;
            Some((id, state.object(id).owner?))
        };
        let Some((id, owner)) = future_owner(self.after, overlap.database) else {
            return;
        };
        if self.facts.is_managed_schema(self.after, overlap.schema)
            || future_owner(self.after, overlap.schema).is_some()
            || (hiding == Hiding::Ends && self.wanted.sets_owner(id))
        {
            return;
        }
        self.add(hiding, overlap, self.after.name(owner));
    }

    /// What the plan does to the hiding, if there is any worth a message.
    fn hiding(&self, overlap: &Overlap) -> Option<Hiding> {
        let hid = self.hides(self.before, overlap);
        let will_hide = self.hides(self.after, overlap);
        if !hid && will_hide {
            Some(Hiding::Begins)
        } else if hid && !will_hide {
            Some(Hiding::Ends)
        } else if hid && self.wanted.is_in_scope(overlap.schema_future) {
            Some(Hiding::Continues)
        } else {
            None
        }
    }

    /// Whether the schema has any future grant on the kind.
    fn hides(&self, state: &State, overlap: &Overlap) -> bool {
        state.has_own_defaults(overlap.schema, overlap.kind)
            || self.has_unsupported_grant(state, overlap.schema, overlap.kind)
    }

    /// A future grant that a policy has no words for is never revoked, but it goes with a role
    /// that is dropped.
    fn has_unsupported_grant(&self, state: &State, container: ObjectId, kind: KindId) -> bool {
        let grantees = self
            .facts
            .unsupported_futures
            .grantees(&state.path(container), kind);
        grantees
            .iter()
            .any(|name| catalog::existing_principal(state, name).is_some())
    }

    fn lost_in_schema(&self, overlap: &Overlap, grantee: PrincipalId) -> Privileges {
        let had = catalog::revocable(self.before, overlap.schema_future, grantee);
        let keeps = catalog::revocable(self.after, overlap.schema_future, grantee);
        had.privileges - keeps.privileges
    }

    fn add(&mut self, hiding: Hiding, overlap: &Overlap, role: &str) {
        let key = FindingKey {
            hiding,
            database_future: self.after.describe(overlap.database_future),
        };
        let affected = self.findings.entry(key).or_default();
        affected.schemas.insert(self.after.path(overlap.schema));
        if !affected.roles.contains(role) {
            affected.roles.insert(role.to_owned());
        }
    }
}

fn report(key: FindingKey, affected: &Affected, script: &mut Script) {
    let future = key.database_future;
    let schemas = some_of(&affected.schemas, MOST_EXAMPLES);
    let roles = some_of(&affected.roles, MOST_EXAMPLES);
    let message = match key.hiding {
        Hiding::Begins => format!(
            "a future grant in {schemas} stops the grants on {future} from reaching {roles} there"
        ),
        Hiding::Ends => format!(
            "with no future grant left in {schemas}, the grants on {future} begin to reach \
             {roles} there"
        ),
        Hiding::Continues => format!(
            "the grants on {future} do not reach {roles} in {schemas}, where the schema's own \
             future grants hide them; repeat the rule for each such schema"
        ),
        Hiding::Bypassed => format!(
            "the grants on {future} are kept for {roles} in {schemas}, where they were hidden \
             until now"
        ),
    };
    // The plan changes nothing about hiding that continues, so that needs no consent.
    if key.hiding == Hiding::Continues {
        script.warnings.push(message);
        return;
    }
    let mut about = vec![future];
    about.extend(affected.schemas.iter().cloned());
    about.extend(affected.roles.iter().cloned());
    script.hazard_about("shadow-future", about, message);
}
