//! What calling a routine sets off.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, Rights, State};
use rustc_hash::FxHashMap;
use tokio_postgres::Row;

use super::body::Body;
use super::lookup::{NamedUse, Names, RoutineText, Schemas};
use super::recorder::{Bearing, Recorder, Source};
use super::tokens::{Token, tokens};
use super::tree::Tree;
use crate::read::QueryResult;
use crate::read::text::Text;

/// A row of `routines.sql`.
pub(super) struct Routine {
    pub oid: u32,
    is_definer: bool,
    is_compiled: bool,
    pub is_volatile: bool,
    /// Empty unless it has an SQL-standard body.
    pub tree: Tree,
    /// Empty if it has one.
    text: RoutineText,
    /// The functions that an aggregate is made of.
    pub parts: Vec<u32>,
}

impl Routine {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        let is_definer = row.try_get("is_definer")?;
        let language = row.try_get("language")?;
        let is_compiled = matches!(language, "c" | "internal");
        let source: Text = row.try_get("source")?;
        let mut body = match language {
            "sql" | "plpgsql" => Body::of_sql(&source),
            _ => Body::of_other_language(&source),
        };
        body.is_dynamic &= is_definer || !is_compiled;

        let parsed_body: Option<Text> = row.try_get("parsed_body")?;
        let search_path: Option<Text> = row.try_get("search_path")?;
        let parts: Option<Vec<u32>> = row.try_get("parts")?;
        Ok(Self {
            oid: row.try_get("oid")?,
            is_definer,
            is_compiled,
            is_volatile: row.try_get("is_volatile")?,
            tree: Tree::parse(parsed_body.as_deref().unwrap_or_default()),
            text: RoutineText {
                body,
                search_path: search_path.as_deref().map(schemas_of_path),
            },
            parts: parts.unwrap_or_default(),
        })
    }

    fn source(&self, state: &State, object: ObjectId) -> Source {
        Source {
            object,
            upon: state.kind(object).all,
            rights: if self.is_definer {
                Rights::Definer
            } else {
                Rights::Caller
            },
        }
    }
}

/// A setting that was given as one string, such as `'hr, public'`, may hold a whole list.
fn schemas_of_path(setting: &str) -> Vec<String> {
    let mut schemas = Vec::new();
    for token in tokens(setting) {
        if let Token::Word(name) | Token::QuotedName(name) = token {
            schemas.push(name);
        }
    }
    schemas
}

impl Recorder<'_> {
    pub fn add_routines(&mut self, routines: &[Routine]) {
        let names = Names::new(
            self.state(),
            self.database,
            routines.iter().map(|each| &each.text),
        );
        let mut by_object = FxHashMap::default();
        for routine in routines {
            if let Some(object) = self.routine(routine.oid) {
                self.add_routine(routine, object);
                let uses = names.uses(self.state(), &routine.text, object, Schemas::Likely);
                self.add_named(routine, object, uses);
                by_object.insert(object, routine);
            }
        }

        // A caller can make a name stand for something in any schema. That matters only where the
        // routine runs with other rights than the caller's, and on a server with a schema for each
        // tenant it would be too much to record for all.
        let mut used_by: FxHashMap<ObjectId, Vec<ObjectId>> = FxHashMap::default();
        let mut pending = Vec::new();
        for dependency in self.added() {
            let used = used_by.entry(dependency.dependent).or_default();
            used.push(dependency.object);
            if dependency.rights == Rights::Stored {
                pending.push(dependency.object);
            }
        }
        for routine in routines.iter().filter(|routine| routine.is_definer) {
            pending.extend(self.routine(routine.oid));
        }
        while let Some(object) = pending.pop() {
            pending.extend(used_by.remove(&object).unwrap_or_default());
            if let Some(routine) = by_object.remove(&object) {
                let elsewhere = names.uses(self.state(), &routine.text, object, Schemas::Others);
                pending.extend(elsewhere.iter().map(|used| used.object));
                self.add_named(routine, object, elsewhere);
            }
        }
    }

    fn add_routine(&mut self, routine: &Routine, object: ObjectId) {
        let source = routine.source(self.state(), object);
        self.add_relations(source, &routine.tree.relations, Bearing::Required);
        let checked = self.calls_that_stay(&routine.tree);
        self.add_calls(source, &routine.tree.routines, &checked);
        let aggregate = Source {
            rights: Rights::Unchecked,
            ..source
        };
        self.add_calls(aggregate, &routine.parts, &[]);

        let is_opaque = routine.text.body.is_dynamic || self.is_opaque(&routine.tree);
        let dependencies = self.builder.state.dependencies_mut();
        if is_opaque {
            dependencies.opaque.insert(object, source.rights);
        }
        if routine.is_definer && !routine.is_compiled && routine.text.search_path.is_none() {
            dependencies.with_callers_search_path.insert(object);
        }
    }

    fn add_named(&mut self, routine: &Routine, object: ObjectId, uses: BTreeSet<NamedUse>) {
        let source = routine.source(self.state(), object);
        for used in uses {
            let mut dependency = source.uses(self.state(), used.object, used.privilege);
            dependency.is_by_name = true;
            dependency.certain_columns = Some(used.certain_columns);
            dependency.need = used.need;
            self.add(dependency);
        }
    }
}
