//! From the names that definitions use to the objects that they read.
//!
//! In the view `SALES.MART.TOTALS`, a name means the same whoever runs it:
//!
//! | Written      | Means               |
//! |--------------|---------------------|
//! | `orders`     | `SALES.MART.ORDERS` |
//! | `raw.orders` | `SALES.RAW.ORDERS`  |
//! | `hr..pay`    | `HR.PUBLIC.PAY`     |
//!
//! An unqualified function is also looked for in `SALES.PUBLIC`.

use std::collections::BTreeSet;

use regrant_core::backend::{Dependency, KindId, ObjectId, Rights, State};

use super::Reader;
use super::unfollowed::{Reason, Unfollowed};
use super::views::{Definition, INFORMATION_SCHEMA};
use crate::catalog;
use crate::definition::{Name, Uses};
use crate::kinds::{
    self, DATABASE, DYNAMIC_TABLE, FUNCTION, MATERIALIZED_VIEW, SCHEMA, TABLE, VIEW,
};

impl Reader<'_> {
    /// Records what each view reads, and returns what cannot be followed. Every grant must have
    /// been read, since most tables are known only from their owners' grants.
    pub(super) fn add_dependencies(&mut self) -> Unfollowed {
        let definitions = std::mem::take(&mut self.definitions);
        let mut unfollowed = Unfollowed::new(definitions.failures);
        // One view may read another that no grant has shown, so all are added first.
        let mut views = Vec::new();
        for definition in &definitions.all {
            views.push(self.add_view(definition));
        }
        for (&view, definition) in views.iter().zip(&definitions.all) {
            match &definition.uses {
                Some(uses) => add_reads(&mut self.state, view, uses, &mut unfollowed),
                None if definition.is_secure => unfollowed.add(Reason::Secure, view),
                None if definition.kind == DYNAMIC_TABLE => unfollowed.add(Reason::NoMonitor, view),
                None => unfollowed.add(Reason::NotListed, view),
            }
        }

        let listed = BTreeSet::from_iter(views);
        for (id, object) in self.state.objects() {
            let reason = if has_definition(object.kind) && !listed.contains(&id) {
                Reason::NotListed
            } else if kinds::reads_for_its_users(object.kind) {
                Reason::Kind
            } else {
                continue;
            };
            if !object.is_stand_in() && !is_not_the_accounts(&self.state, id) {
                unfollowed.add(reason, id);
            }
        }
        unfollowed
    }

    /// Whether this read did not follow views, and one that did could find more.
    pub(super) fn leaves_dependencies_out(&self) -> bool {
        if self.follows_views() {
            return false;
        }
        for (id, object) in self.state.objects() {
            if has_definition(object.kind)
                && !object.is_stand_in()
                && !is_not_the_accounts(&self.state, id)
            {
                return true;
            }
        }
        !self.unread_database_roles().is_empty()
    }

    fn add_view(&mut self, definition: &Definition) -> ObjectId {
        let database = Some(definition.database);
        let schema = self.find_or_add_child(database, SCHEMA, &definition.schema, None);
        self.find_or_add_child(Some(schema), definition.kind, &definition.name, None)
    }
}

fn has_definition(kind: KindId) -> bool {
    matches!(kind, VIEW | MATERIALIZED_VIEW | DYNAMIC_TABLE)
}

/// Whether the object is Snowflake's own, or comes from a share or an application.
fn is_not_the_accounts(state: &State, id: ObjectId) -> bool {
    let parent = state.object(id).parent;
    catalog::is_imported(state, id)
        || parent.is_some_and(|schema| state.object(schema).name() == INFORMATION_SCHEMA)
}

fn add_reads(state: &mut State, view: ObjectId, uses: &Uses, unfollowed: &mut Unfollowed) {
    let resolver = Resolver { state, view };
    let mut tables = BTreeSet::new();
    for name in &uses.tables {
        if let Some(table) = resolver.find(name, TABLE) {
            tables.insert(table);
        } else if !resolver.is_built_in(name) {
            unfollowed.add_unresolved(view, name);
        }
    }
    for name in &uses.possible_tables {
        tables.extend(resolver.find(name, TABLE));
    }
    if uses
        .calls
        .iter()
        .any(|name| resolver.is_users_function(name))
    {
        unfollowed.add(Reason::Function, view);
    }
    if uses.reads_stage {
        unfollowed.add(Reason::Stage, view);
    }
    if uses.is_unclear {
        unfollowed.add(Reason::Unclear, view);
    }

    // A view stops working if its owner loses a table. It still counts, since a grant that was not
    // read, such as an inherited one, may be what keeps it working.
    let rights = if state.object(view).kind == VIEW {
        Rights::Unchecked
    } else {
        Rights::Stored
    };
    let upon = state.kind(view).set(&["select"]);
    tables.remove(&view);
    for table in tables {
        let select = state.kind(table).set(&["select"]);
        let dependency = Dependency::new(view, upon, table, select, rights);
        state.dependencies_mut().all.push(dependency);
    }
}

/// Finds what the names in one view mean.
struct Resolver<'a> {
    state: &'a State,
    view: ObjectId,
}

impl Resolver<'_> {
    /// The object of that name in the namespace of `kind`.
    fn find(&self, name: &Name, kind: KindId) -> Option<ObjectId> {
        let own_schema = self.state.object(self.view).parent;
        let own_database = self.state.database_of(self.view);
        let (own_name, containers) = name.parts.split_last()?;
        let schema = match containers {
            [] => own_schema?,
            [schema] => self.child(own_database, SCHEMA, schema)?,
            [database, schema] => {
                let database = self.child(None, DATABASE, database)?;
                self.child(Some(database), SCHEMA, schema)?
            }
            _ => return None,
        };
        self.child(Some(schema), kind, own_name)
    }

    /// A view that was made under QUOTED_IDENTIFIERS_IGNORE_CASE means `T` by `"t"`.
    fn child(&self, parent: Option<ObjectId>, kind: KindId, name: &str) -> Option<ObjectId> {
        for spelling in [name, &name.to_uppercase()] {
            for id in self.state.named(parent, spelling) {
                if kinds::namespace(self.state.object(id).kind) == kind {
                    return Some(id);
                }
            }
        }
        None
    }

    fn is_built_in(&self, name: &Name) -> bool {
        match name.parts.as_slice() {
            [name] => name == "DUAL",
            [.., schema, _] if schema == INFORMATION_SCHEMA => true,
            [database, _, _] => database == "SNOWFLAKE",
            _ => false,
        }
    }

    fn is_users_function(&self, name: &Name) -> bool {
        let Some(bare) = name.bare() else {
            return !self.is_built_in(name);
        };
        let in_public = Name {
            parts: vec!["PUBLIC".to_owned(), bare.to_owned()],
        };
        self.find(name, FUNCTION).is_some() || self.find(&in_public, FUNCTION).is_some()
    }
}
