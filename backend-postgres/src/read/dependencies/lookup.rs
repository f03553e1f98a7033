//! What the names in a routine's text may stand for.
//!
//! Which overload a call means depends on types that only the server works out, so a name stands
//! for them all.

use std::collections::BTreeSet;

use regrant_core::backend::{KindId, Need, ObjectId, State};
use rustc_hash::FxHashMap;

use super::body::{Body, WrittenName};
use crate::kinds::{FUNCTION, PROCEDURE, RELATIONS, SCHEMA};

/// In a search path, the schema that is called like the current role.
const OWN_SCHEMA: &str = "$user";
const ROUTINES: [KindId; 2] = [FUNCTION, PROCEDURE];

/// A routine's text, and where its names are looked up.
pub(super) struct RoutineText {
    pub body: Body,
    /// Without one, its caller chooses.
    pub search_path: Option<Vec<String>>,
}

/// Where a name is looked for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Schemas {
    /// The one that it gives, or else those of the routine's search path. Without that, the
    /// routine's own and those that are on the path by default.
    Likely,
    /// Every other one that a caller could put on the path.
    Others,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct NamedUse {
    pub object: ObjectId,
    pub privilege: &'static str,
    pub need: Need,
    pub certain_columns: Vec<String>,
}

/// The objects of one database that are called as something in a routine's text is.
pub(super) struct Names<'a> {
    database: ObjectId,
    /// For each name that is written without a schema.
    namesakes: FxHashMap<&'a str, Vec<ObjectId>>,
}

/// One routine's search for names.
struct Search<'s> {
    state: &'s State,
    text: &'s RoutineText,
    routine: ObjectId,
    schemas: Schemas,
}

impl<'a> Names<'a> {
    pub fn new(
        state: &State,
        database: ObjectId,
        texts: impl Iterator<Item = &'a RoutineText>,
    ) -> Self {
        let mut namesakes: FxHashMap<&str, Vec<ObjectId>> = FxHashMap::default();
        for text in texts {
            let relations = text.body.relations.iter().map(|mention| &mention.name);
            for written in relations.chain(&text.body.calls) {
                if written.schema.is_none() {
                    namesakes.entry(&written.name).or_default();
                }
            }
        }
        if !namesakes.is_empty() {
            for &schema in state.children(Some(database)) {
                for &id in state.children(Some(schema)) {
                    if let Some(found) = namesakes.get_mut(state.object(id).name()) {
                        found.push(id);
                    }
                }
            }
        }
        Self {
            database,
            namesakes,
        }
    }

    /// What the `text` of `routine` does to the objects in these schemas.
    pub fn uses(
        &self,
        state: &State,
        text: &RoutineText,
        routine: ObjectId,
        schemas: Schemas,
    ) -> BTreeSet<NamedUse> {
        let search = Search {
            state,
            text,
            routine,
            schemas,
        };
        let mut uses = BTreeSet::new();
        for mention in &text.body.relations {
            let privilege = mention.privilege;
            for object in self.find(&search, &mention.name, &RELATIONS) {
                uses.insert(NamedUse {
                    object,
                    privilege,
                    need: mention.need,
                    certain_columns: mention.certain_columns.clone(),
                });
            }
        }
        for name in &text.body.calls {
            let privilege = "execute";
            for object in self.find(&search, name, &ROUTINES) {
                uses.insert(NamedUse {
                    object,
                    privilege,
                    need: Need::Optional,
                    certain_columns: Vec::new(),
                });
            }
        }
        uses
    }

    fn find(&self, search: &Search<'_>, written: &WrittenName, kinds: &[KindId]) -> Vec<ObjectId> {
        let state = search.state;
        let mut found = Vec::new();
        match &written.schema {
            Some(_) if search.schemas == Schemas::Others => {}
            Some(schema) => {
                if let Some(schema) = state.find(Some(self.database), SCHEMA, schema) {
                    found.extend(state.named(Some(schema), &written.name));
                }
            }
            None => {
                found.extend(self.namesakes.get(&*written.name).into_iter().flatten());
                found.retain(|&id| search.includes(state.object(id).parent));
            }
        }
        found.retain(|&id| kinds.contains(&state.object(id).kind) && !state.object(id).is_future());
        found
    }
}

impl Search<'_> {
    fn includes(&self, schema: Option<ObjectId>) -> bool {
        let Some(schema) = schema else {
            return false;
        };
        let state = self.state;
        let name = state.object(schema).name();
        let fixed_path = self.text.search_path.as_ref();
        let Some(path) = fixed_path.filter(|_| !self.text.body.sets_search_path) else {
            let is_likely = Some(schema) == state.object(self.routine).parent
                || matches!(name, "public" | "pg_catalog")
                || fixed_path.is_some_and(|path| path.iter().any(|listed| listed == name));
            return is_likely == (self.schemas == Schemas::Likely);
        };
        let is_listed = |name: &str| path.iter().any(|listed| listed == name);
        let is_on_path = name == "pg_catalog"
            || is_listed(name)
            || (is_listed(OWN_SCHEMA) && state.find_principal(name).is_some());
        is_on_path && self.schemas == Schemas::Likely
    }
}
