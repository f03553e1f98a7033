//! Revokes, and the repairs that the server forces around them.
//!
//! Only its grantor can revoke an entry, and only while it could grant it. A table's revoke also clears its columns.
//! Each repair shares its revoke's transaction, so that nobody sees it.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Entry, ObjectId, PrincipalId, Privileges, State};

use super::Writer;
use super::privileges::{Shape, Verb, as_role};
use crate::kinds::{COLUMN, SCHEMA};
use crate::names;

/// The same privileges, as those of another object's kind.
fn translate(state: &State, privileges: Privileges, from: ObjectId, to: ObjectId) -> Privileges {
    state
        .kind(to)
        .set(&state.kind(from).names(privileges).collect::<Vec<_>>())
}

/// What `role` itself may pass on of `object`. An option on a table holds for its columns.
pub(super) fn options_of(state: &State, role: PrincipalId, object: ObjectId) -> Privileges {
    let on = |id| {
        state
            .entries(id)
            .iter()
            .filter(|entry| entry.grantee == role)
            .map(|entry| entry.grantable)
            .collect::<Privileges>()
    };
    let table = state
        .object(object)
        .parent
        .filter(|_| state.object(object).kind == COLUMN);
    on(object)
        | table.map_or(Privileges::NONE, |table| {
            translate(state, on(table), table, object)
        })
}

/// Who has an option on `privileges` from one of `grantors`, at any depth.
fn passed_on(
    state: &State,
    object: ObjectId,
    privileges: Privileges,
    grantors: &[PrincipalId],
) -> Vec<PrincipalId> {
    let mut holders = Vec::new();
    loop {
        let is_next = |entry: &&Entry| {
            entry.grantable.overlaps(privileges)
                && !holders.contains(&entry.grantee)
                && entry.grantor.is_some_and(|grantor| {
                    grantors.contains(&grantor) || holders.contains(&grantor)
                })
        };
        let Some(entry) = state.entries(object).iter().find(is_next) else {
            return holders;
        };
        holders.push(entry.grantee);
    }
}

/// What the owner has granted in place of lost entries, which the planned state still has under their old grantors.
#[derive(Default)]
pub(super) struct Restored(BTreeMap<ObjectId, Vec<Entry>>);

impl Restored {
    fn entries(&self, object: ObjectId) -> &[Entry] {
        self.0.get(&object).map_or(&[], Vec::as_slice)
    }
}

/// Entries that a revoke takes with it and that are to stay: by object, holder and option.
#[derive(Default)]
struct Losses {
    entries: BTreeMap<(ObjectId, PrincipalId, bool), Privileges>,
    has_dependents: bool,
}

impl Losses {
    fn add(
        &mut self,
        object: ObjectId,
        holder: PrincipalId,
        privileges: Privileges,
        grantable: Privileges,
    ) -> bool {
        let mut is_new = false;
        for (option, lost) in [(false, privileges - grantable), (true, grantable)]
            .into_iter()
            .filter(|(_, lost)| !lost.is_empty())
        {
            let known = self.entries.entry((object, holder, option)).or_default();
            is_new |= !known.contains(lost);
            *known |= lost;
        }
        is_new
    }

    /// Whatever `grantor` passed on of `privileges`, at any depth.
    fn add_dependents(
        &mut self,
        after: &State,
        object: ObjectId,
        grantor: PrincipalId,
        privileges: Privileges,
    ) {
        for entry in after
            .entries(object)
            .iter()
            .filter(|entry| entry.grantor == Some(grantor) && entry.privileges.overlaps(privileges))
        {
            self.has_dependents = true;
            if self.add(
                object,
                entry.grantee,
                entry.privileges & privileges,
                entry.grantable & privileges,
            ) {
                self.add_dependents(after, object, entry.grantee, entry.grantable & privileges);
            }
        }
    }

    /// What `verb` on a table takes from its columns.
    fn add_columns(
        &mut self,
        (after, restored): (&State, &Restored),
        table: ObjectId,
        verb: Verb,
        holders: &[PrincipalId],
        grantor: Option<PrincipalId>,
    ) {
        for column in after
            .columns(table)
            .filter(|&column| !after.entries(column).is_empty())
        {
            let cleared = translate(after, verb.privileges, table, column);
            for entry in (after.entries(column).iter().chain(restored.entries(column)))
                .filter(|entry| holders.contains(&entry.grantee) && entry.grantor == grantor)
            {
                let grantable = entry.grantable & cleared;
                self.add(
                    column,
                    entry.grantee,
                    if verb.option {
                        grantable
                    } else {
                        entry.privileges & cleared
                    },
                    grantable,
                );
                self.add_dependents(after, column, entry.grantee, grantable);
            }
        }
    }
}

impl Writer<'_> {
    pub(super) fn revoke(
        &mut self,
        shape: Shape,
        objects: &[ObjectId],
        roles: &[PrincipalId],
    ) -> Vec<String> {
        let mut losses = Losses::default();
        for &table in objects
            .iter()
            .filter(|&&id| !self.now.object(id).is_future())
        {
            losses.add_columns(
                (self.difference.after, &self.restored),
                table,
                shape.verb,
                roles,
                shape.grantor,
            );
        }
        // A ring of options has no far end to start from.
        let is_in_ring = |&id: &ObjectId, grantor| {
            passed_on(&self.now, id, shape.verb.privileges, roles).contains(&grantor)
        };
        let cuts_ring = shape
            .grantor
            .is_some_and(|grantor| objects.iter().any(|id| is_in_ring(id, grantor)));
        let cascades = losses.has_dependents || cuts_ring;
        let text =
            shape.verb.text(&self.now, objects, roles) + if cascades { " CASCADE" } else { "" };
        let mut texts = match shape.grantor {
            Some(grantor) => self.as_grantor(grantor, shape.verb.privileges, objects, text),
            None => as_role(&self.now, shape.as_owner, vec![text]),
        };
        texts.extend(self.restore(losses));
        texts
    }

    /// Gives back what was lost, now from the owner.
    fn restore(&mut self, losses: Losses) -> Vec<String> {
        let mut together: BTreeMap<_, Vec<ObjectId>> = BTreeMap::new();
        for ((id, holder, option), privileges) in losses.entries {
            let mut entry = Entry::new(holder, privileges);
            entry.grantable = if option { privileges } else { Privileges::NONE };
            self.restored.0.entry(id).or_default().push(entry);
            let object = self.now.object(id);
            let table = if object.kind == COLUMN {
                object.parent
            } else {
                Some(id)
            };
            together
                .entry((table, object.kind, holder, option, privileges))
                .or_default()
                .push(id);
        }
        let grant = |((_, _, holder, option, privileges), mut objects): (_, Vec<ObjectId>)| {
            // A table's columns are read in no fixed order.
            objects.sort_by_key(|&id| self.now.object(id).name());
            self.by_owner(Verb::grant(privileges, option), &objects, holder)
        };
        together.into_iter().flat_map(grant).collect()
    }

    fn by_owner(&mut self, verb: Verb, objects: &[ObjectId], holder: PrincipalId) -> Vec<String> {
        let role = self.act_for_owner(objects[0], None);
        as_role(
            &self.now,
            role,
            vec![verb.text(&self.now, objects, &[holder])],
        )
    }

    /// `text` run by `grantor`, which is lent whatever it lacks for that.
    fn as_grantor(
        &mut self,
        grantor: PrincipalId,
        privileges: Privileges,
        objects: &[ObjectId],
        text: String,
    ) -> Vec<String> {
        let purpose = |writer: &Self| {
            format!(
                "revoke what {} granted on {}",
                writer.now.name(grantor),
                writer.now.describe_fully(objects[0])
            )
        };
        let is_acting = Some(grantor) == self.setup.facts.current_role;
        if !is_acting {
            self.need_to_become(grantor, None, purpose);
        }
        let (mut before, mut after) = (Vec::new(), Vec::new());
        let mut texts = as_role(&self.now, (!is_acting).then_some(grantor), vec![text]);
        // A superuser's revoke is always the owner's.
        let is_superuser = self.now.principal(grantor).is("superuser");
        if is_superuser {
            if is_acting || Some(grantor) == self.now.login {
                let cause = format!(
                    "a superuser cannot revoke what it granted before it became one, so this login cannot {}",
                    purpose(self)
                );
                self.script.refuse(cause, "apply as another superuser");
            } else if self.ordinary_actor().is_some() {
                self.lack_superuser(purpose(self));
            }
            let role = names::role(&self.now, grantor);
            texts = [
                vec![format!("ALTER ROLE {role} NOSUPERUSER")],
                texts,
                vec![format!("ALTER ROLE {role} SUPERUSER")],
            ]
            .concat();
            self.now.principal_mut(grantor).set("superuser", false);
        }
        for schema in self.schemas_named_by(objects) {
            if !self.reach.has(&self.now, grantor, schema, "usage") {
                let usage = self.now.kind(schema).gate;
                before.extend(self.by_owner(Verb::grant(usage, false), &[schema], grantor));
                after.extend(self.by_owner(Verb::revoke(usage, false), &[schema], grantor));
            }
        }
        if is_superuser {
            self.now.principal_mut(grantor).set("superuser", true);
        }
        for (object, lacked) in self.options_lacked(grantor, privileges, objects) {
            before.extend(self.by_owner(Verb::grant(lacked, true), &[object], grantor));
            after.extend(self.take_back(grantor, object, lacked));
        }
        [before, texts, after].concat()
    }

    /// The schemas that the server looks into for these names, a routine's argument types among them.
    pub(super) fn schemas_named_by(&self, objects: &[ObjectId]) -> BTreeSet<ObjectId> {
        let (state, database) = (&self.now, self.now.database_of(objects[0]));
        let arguments = objects
            .iter()
            .filter_map(|&id| state.object(id).signature())
            .flat_map(names::split_list);
        let schemas = arguments
            .filter_map(names::schema_of_type)
            .filter_map(|name| state.find(database, SCHEMA, &name));
        schemas.chain(self.schema_of(objects[0])).collect()
    }

    /// The options that `grantor` has lost since it granted, or has only from a ring that may have been cut by now.
    /// For columns they are lent on the table, since taking them back there leaves the other column grants that it made.
    fn options_lacked(
        &self,
        grantor: PrincipalId,
        privileges: Privileges,
        objects: &[ObjectId],
    ) -> BTreeMap<ObjectId, Privileges> {
        let (state, mut lacked) = (&self.now, BTreeMap::<_, Privileges>::new());
        for &id in objects {
            let is_shaky = |&one: &Privileges| {
                let ring = passed_on(state, id, one, &[grantor]);
                let mut sources = state
                    .entries(id)
                    .iter()
                    .filter(|entry| entry.grantee == grantor && entry.grantable.contains(one));
                ring.contains(&grantor)
                    && sources
                        .all(|entry| entry.grantor.is_some_and(|source| ring.contains(&source)))
            };
            let mut shaky: Privileges = privileges
                .places()
                .map(Privileges::one)
                .filter(is_shaky)
                .collect();
            let holder = state
                .object(id)
                .parent
                .filter(|_| state.object(id).kind == COLUMN)
                .unwrap_or(id);
            if holder != id {
                // An option on the table outlasts any ring on its columns, and must not be taken back as if it were lent.
                shaky -= translate(state, options_of(state, grantor, holder), holder, id);
            }
            let missing = (privileges - options_of(state, grantor, id)) | shaky;
            if !missing.is_empty() {
                *lacked.entry(holder).or_default() |= translate(state, missing, id, holder);
            }
        }
        lacked
    }

    fn take_back(
        &mut self,
        grantor: PrincipalId,
        object: ObjectId,
        lent: Privileges,
    ) -> Vec<String> {
        let entries = self
            .now
            .entries(object)
            .iter()
            .chain(self.restored.entries(object));
        let own = entries.filter(|entry| (entry.grantee, entry.grantor) == (grantor, None));
        let held = own
            .map(|entry| entry.privileges & lent)
            .collect::<Privileges>();
        let (mut texts, mut losses) = (Vec::new(), Losses::default());
        let role = self.act_for_owner_beside(object, None, Some(grantor));
        for verb in [Verb::revoke(held, true), Verb::revoke(lent - held, false)]
            .into_iter()
            .filter(|verb| !verb.privileges.is_empty())
        {
            texts.extend(as_role(
                &self.now,
                role,
                vec![verb.text(&self.now, &[object], &[grantor]) + " CASCADE"],
            ));
            losses.add_columns(
                (self.difference.after, &self.restored),
                object,
                verb,
                &[grantor],
                None,
            );
        }
        losses.add_dependents(self.difference.after, object, grantor, lent);
        texts.extend(self.restore(losses));
        texts
    }
}
