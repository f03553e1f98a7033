//! From rows of objects to a state.

use std::collections::BTreeSet;

use regrant_core::Result;
use regrant_core::backend::{
    AclId, Entry, KindId, Object, ObjectId, Place, Presence, PrincipalId, Privileges, State,
    some_of,
};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio_postgres::Row;

use super::catalogs::Closed;
use super::databases::Closure;
use super::query::{Extent, Rows, flag};
use super::text::Text;
use super::{Fetched, ReadContext, StoredPasswords};
use crate::facts::catalogs::OF_DATABASE;
use crate::facts::{DefaultSequence, Facts, RunsAsOwner, SessionDefaults};
use crate::kinds::*;

/// An object's catalog, by that catalog's own oid, and its oid there.
type Address = (u32, u32);

pub(super) const PG_CLASS: u32 = 1259;
const PG_SERVER: u32 = 1417;
const PG_WRAPPER: u32 = 2328;
const PG_NAMESPACE: u32 = 2615;
pub(super) const PG_DATABASE: u32 = 1262;

fn catalog(kind: KindId) -> u32 {
    match kind {
        DATABASE => PG_DATABASE,
        SCHEMA => PG_NAMESPACE,
        TABLE | VIEW | MATERIALIZED_VIEW | SEQUENCE => PG_CLASS,
        FUNCTION | PROCEDURE => 1255,
        TYPE | DOMAIN => 1247,
        LANGUAGE => 2612,
        WRAPPER => PG_WRAPPER,
        SERVER => PG_SERVER,
        _ => 0,
    }
}

pub(super) struct Builder {
    pub state: State,
    pub facts: Facts,
    pub passwords: StoredPasswords,
    pub roles: FxHashMap<u32, PrincipalId>,
    /// Every database, and the objects of the current one that something else refers to.
    pub ids: FxHashMap<Address, ObjectId>,
    /// The databases that the login cannot connect to.
    pub closed: FxHashMap<ObjectId, Closure>,
    /// The catalogs of the configured database that the login may not read.
    pub closed_catalogs: Closed,
    referred: FxHashSet<Address>,
    /// What a later version of the server has, and this release does not know.
    unknown: BTreeSet<String>,
}

impl Builder {
    pub fn new(state: State, facts: Facts) -> Self {
        let (roles, ids, closed, closed_catalogs, referred, unknown) = Default::default();
        Self {
            state,
            facts,
            passwords: StoredPasswords::default(),
            roles,
            ids,
            closed,
            closed_catalogs,
            referred,
            unknown,
        }
    }

    /// How much of each database the run needs.
    pub fn extent(&self, login: ReadContext<'_>) -> Extent {
        Extent::of_rules(
            login.rules,
            self.facts.major,
            self.leaver_oids(),
            login.context.reads_everything,
        )
    }

    /// Ends a whole read.
    pub fn finish(mut self, login: ReadContext<'_>) -> Result<(State, Facts)> {
        self.passwords.check_variables(login, &self.state)?;
        self.passwords.compare(login, &self.state, &mut self.facts);
        if !self.facts.invalid_names.is_empty() {
            let names = some_of(&self.facts.invalid_names, 5);
            let blind_spot = format!(
                "no statement can name what is not valid in the database's encoding: {names}"
            );
            self.state.blind_spots.push(blind_spot);
        }
        Ok((self.state, self.facts))
    }

    pub fn note_if_invalid(&mut self, name: &Text<'_>) {
        if !name.is_valid() {
            self.facts.invalid_names.insert(name.to_string());
        }
    }

    /// The role with this oid. Another database's later snapshot may know one that was not read.
    pub fn role(&mut self, oid: u32) -> PrincipalId {
        *self
            .roles
            .entry(oid)
            .or_insert_with(|| self.state.mention(&format!("(role {oid})")))
    }

    pub fn add_database(&mut self, database: ObjectId, rows: &Rows) -> Fetched<()> {
        self.ids.retain(|&(catalog, _), _| catalog == PG_DATABASE);
        let tie = |row: &Row| Ok((row.try_get(0)?, row.try_get(1)?, row.try_get(2)?));
        let ties: Vec<(Option<u32>, u32, Option<u32>)> =
            rows.ties.iter().map(tie).collect::<Fetched<_>>()?;
        self.referred = ties
            .iter()
            .flat_map(|&(catalog, oid, other)| {
                let others = if catalog == Some(PG_SERVER) {
                    PG_WRAPPER
                } else {
                    PG_CLASS
                };
                [
                    (catalog.unwrap_or(PG_CLASS), oid),
                    (others, other.unwrap_or(0)),
                ]
            })
            .collect();
        for row in &rows.objects {
            if row.try_get::<_, i32>(0)? == i32::from(COLUMN.0) {
                self.referred.insert((PG_CLASS, row.try_get(1)?));
            }
        }
        for row in rows.partitions.iter().chain(&rows.drawn_sequences) {
            self.referred
                .extend([(PG_CLASS, row.try_get(0)?), (PG_CLASS, row.try_get(1)?)]);
        }
        for row in &rows.policies {
            self.referred.insert((PG_CLASS, row.try_get(0)?));
        }
        for row in &rows.deputies {
            self.referred.insert((row.try_get(0)?, row.try_get(1)?));
            self.referred.extend(
                row.try_get::<_, Option<u32>>(2)?
                    .map(|used| (PG_CLASS, used)),
            );
        }
        self.add_closed(&rows.closed, OF_DATABASE, Some(database));
        self.add_objects(Some(database), &rows.objects)?;
        for (catalog, oid, other) in ties {
            let Some(&id) = self.ids.get(&(catalog.unwrap_or(PG_CLASS), oid)) else {
                continue;
            };
            match (catalog, other) {
                (None, locks) => drop(
                    self.facts
                        .extra_locks
                        .insert(id, locks.unwrap_or(0) as usize),
                ),
                (Some(PG_SERVER), Some(wrapper)) => self.facts.wrappers.extend(
                    self.ids
                        .get(&(PG_WRAPPER, wrapper))
                        .map(|&wrapper| (id, wrapper)),
                ),
                (Some(_), Some(table)) => self
                    .state
                    .owner_follows
                    .extend(self.ids.get(&(PG_CLASS, table)).map(|&table| (id, table))),
                (Some(_), None) => self.state.object_mut(id).presence = Presence::ExactOnly,
            }
        }
        self.add_partitions(database, &rows.partitions, &rows.policies)?;
        self.add_deputies(&rows.deputies)?;
        for row in &rows.drawn_sequences {
            let pair = self.table(row.try_get(0)?).zip(self.table(row.try_get(1)?));
            self.facts.default_sequences.extend(
                pair.filter(|&(_, used)| self.state.object(used).kind == SEQUENCE)
                    .map(|(table, sequence)| DefaultSequence { table, sequence }),
            );
        }
        self.state
            .signatures
            .insert(database, rows.signatures.iter().cloned().collect());
        for row in &rows.start {
            let acting = self.state.find_principal(row.try_get(0)?);
            let mut start = SessionDefaults {
                current_role: acting,
                is_read_only: row.try_get(1)?,
                has_event_triggers: row.try_get(2)?,
            };
            if self.state.reader.is_some() {
                // How the reader's sessions start says nothing of those of the login that will apply.
                (start.current_role, start.is_read_only) = (self.facts.current_role, false);
            }
            self.facts.session_defaults.insert(database, start);
            self.facts
                .open_large_objects
                .extend(row.try_get::<_, bool>(3)?.then_some(database));
        }
        self.add_possessions(database, &rows.possessions)?;
        self.add_remnants(database, &rows.remnants)
    }

    fn add_deputies(&mut self, rows: &[Row]) -> Fetched<()> {
        for row in rows {
            let Some(&id) = self.ids.get(&(row.try_get(0)?, row.try_get(1)?)) else {
                continue;
            };
            let Some(used) = row.try_get(2)? else {
                self.facts.runs_as_owner.insert(id, RunsAsOwner::Routine);
                continue;
            };
            let used = self.table(used);
            if let RunsAsOwner::Relation(all) = self
                .facts
                .runs_as_owner
                .entry(id)
                .or_insert(RunsAsOwner::Relation(Vec::new()))
            {
                all.extend(used);
            }
        }
        Ok(())
    }

    pub fn add_objects(&mut self, database: Option<ObjectId>, rows: &[Row]) -> Fetched<()> {
        // Containers come first in the order of kinds. The rest of the order only makes ids the same in every run.
        let order = |row: &Row| {
            Ok((
                row.try_get::<_, i32>(3)? == flag::FUTURE,
                row.try_get::<_, i32>(0)?,
                row.try_get::<_, Vec<u32>>(4)?,
            ))
        };
        let mut groups = rows
            .iter()
            .map(|row| Ok((order(row)?, row)))
            .collect::<Fetched<Vec<_>>>()?;
        groups.sort_by_key(|((is_future, kind, oids), _)| {
            (*is_future, *kind, oids.iter().min().copied())
        });
        self.state
            .reserve(groups.iter().map(|((.., oids), _)| oids.len()).sum());
        for ((_, kind, oids), row) in groups {
            match u16::try_from(kind) {
                Ok(kind) => self.add_group(database, KindId(kind), &oids, row)?,
                Err(_) => drop(
                    self.unknown
                        .insert("defaults for a kind of object".to_owned()),
                ),
            }
        }
        for what in std::mem::take(&mut self.unknown) {
            let sentence = format!("the server has {what} that this release does not know");
            self.state.blind_spots.retain(|other| *other != sentence);
            self.state.blind_spots.push(sentence);
        }
        Ok(())
    }

    fn add_group(
        &mut self,
        database: Option<ObjectId>,
        kind: KindId,
        oids: &[u32],
        row: &Row,
    ) -> Fetched<()> {
        let (parent, flags): (u32, i32) = (row.try_get(1)?, row.try_get(3)?);
        let parent_catalog = if self.state.vocabulary.kind(kind).place == Place::Table {
            PG_CLASS
        } else {
            PG_NAMESPACE
        };
        let parent = match self.ids.get(&(parent_catalog, parent)) {
            _ if parent == 0 => database,
            Some(&parent) => Some(parent),
            // It lies in something that is not read, such as a temporary schema.
            None => return Ok(()),
        };
        let owner = match parent.filter(|_| kind == COLUMN) {
            Some(table) => self.state.object(table).owner,
            None => Some(self.role(row.try_get(2)?)),
        };
        let acl = self.acl(kind, owner, row)?;
        let presence = match flags & !(flag::CLOSED | flag::SHUT) {
            flag::FUTURE => Presence::Future,
            flag::SYSTEM => Presence::System,
            flag::ROW_TYPE | flag::MULTIRANGE => Presence::ExactOnly,
            _ => Presence::Ordinary,
        };
        let (names, signatures): (Vec<Text>, Option<Vec<Text>>) =
            (row.try_get(5)?, row.try_get(6)?);
        let mut signatures = signatures.into_iter().flatten();
        for (&oid, name) in oids.iter().zip(names) {
            self.note_if_invalid(&name);
            let mut object = Object::new(kind, parent, &name);
            (object.owner, object.acl, object.presence) = (owner, acl, presence);
            let id = self.state.add_object(match signatures.next() {
                Some(signature) => object.with_signature(&signature),
                None => object,
            });
            let address = (catalog(kind), oid);
            if presence != Presence::Future
                && (matches!(kind, DATABASE | SCHEMA) || self.referred.contains(&address))
            {
                self.ids.insert(address, id);
            }
            match flags {
                flag::ROW_SECURED => self.facts.row_secured.push(id),
                flag::ROW_TYPE => {
                    let table = self
                        .state
                        .named(parent, &name)
                        .find(|&other| catalog(self.state.object(other).kind) == PG_CLASS);
                    self.state
                        .owner_follows
                        .extend(table.map(|table| (id, table)));
                }
                _ if flags & flag::SHUT != 0 => drop(self.closed.insert(id, Closure::ToAll)),
                _ if flags & flag::CLOSED != 0 || (kind == DATABASE && !name.is_valid()) => {
                    self.closed.insert(id, Closure::ToThisLogin);
                }
                _ => {}
            }
        }
        Ok(())
    }

    fn acl(&mut self, kind: KindId, owner: Option<PrincipalId>, row: &Row) -> Fetched<AclId> {
        let Some(grantees) = row.try_get::<_, Option<Vec<u32>>>(7)? else {
            return Ok(AclId::default());
        };
        let (grantors, privileges, options): (Vec<u32>, Vec<&str>, Vec<bool>) =
            (row.try_get(8)?, row.try_get(9)?, row.try_get(10)?);
        let mut entries = Vec::with_capacity(grantees.len());
        for ((grantee, grantor), (name, is_grantable)) in grantees
            .into_iter()
            .zip(grantors)
            .zip(privileges.into_iter().zip(options))
        {
            let Some(privilege) = self.state.vocabulary.kind(kind).find(name) else {
                self.unknown.insert(format!(
                    "a privilege {name} on {}",
                    self.state.vocabulary.kind(kind).plural
                ));
                continue;
            };
            let mut entry = Entry::new(self.role(grantee), privilege);
            entry.grantor = Some(self.role(grantor)).filter(|&grantor| Some(grantor) != owner);
            entry.grantable = if is_grantable {
                privilege
            } else {
                Privileges::NONE
            };
            entries.push(entry);
        }
        Ok(self.state.add_acl(entries))
    }
}
