//! SHOW VIEWS and SHOW DYNAMIC TABLES: the statement that defines each.
//!
//! A view in any database can show a table of any other, so these listings cover the whole account
//! whatever the scope. They are sent only if the read is to follow views at all.

use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId};

use super::Reader;
use super::listing::Listing;
use super::lookup::is_internal;
use crate::connect::Rows;
use crate::definition::{self, Uses};
use crate::kinds::{DATABASE, DYNAMIC_TABLE, MATERIALIZED_VIEW, VIEW};
use crate::{catalog, names};

/// The schema of Snowflake's own views in each database. They show no table's rows.
pub(super) const INFORMATION_SCHEMA: &str = "INFORMATION_SCHEMA";

/// One view, materialized view or dynamic table, as its listing gave it.
pub(super) struct Definition {
    pub kind: KindId,
    pub database: ObjectId,
    pub schema: String,
    pub name: String,
    pub is_secure: bool,
    /// `None` if its text is withheld. The text itself is not kept, since it may hold a secret.
    pub uses: Option<Uses>,
}

/// What the listings gave.
#[derive(Default)]
pub(super) struct Definitions {
    pub all: Vec<Definition>,
    /// A sentence for each statement that failed or was cut, and so may hide a way through a view.
    pub failures: Vec<String>,
}

impl Listing {
    /// Whether it is one of this file's. Any other listing gives views as kinds of table.
    pub(super) fn is_of_definitions(&self) -> bool {
        matches!(self.kind, VIEW | DYNAMIC_TABLE)
    }
}

impl Reader<'_> {
    pub(super) fn follows_views(&self) -> bool {
        self.context.request.needs_dependencies || self.context.rules.has_forbid()
    }

    pub(super) fn definition_listings(&self) -> Vec<Listing> {
        if !self.follows_views() {
            return Vec::new();
        }
        [VIEW, DYNAMIC_TABLE].map(Listing::in_account).into()
    }

    /// Whether a database that no rule is about may lead into one that a rule is about.
    pub(super) fn may_have_views(&self) -> bool {
        !self.definitions.all.is_empty() || !self.definitions.failures.is_empty()
    }

    pub(super) fn has_views_in(&self, database: ObjectId) -> bool {
        let mut definitions = self.definitions.all.iter();
        definitions.any(|definition| definition.database == database)
    }

    /// The databases whose views are the account's own, and not a provider's.
    pub(super) fn own_databases(&self) -> Vec<ObjectId> {
        let mut databases = Vec::new();
        for &id in self.state.children(None) {
            if self.state.object(id).kind == DATABASE && !catalog::is_imported(&self.state, id) {
                databases.push(id);
            }
        }
        databases
    }

    /// Takes in one page of a listing.
    pub(super) fn add_definitions(&mut self, listing: &Listing, rows: &Rows) -> Result<()> {
        let name = rows.required("name")?;
        let database = rows.required("database_name")?;
        let schema = rows.required("schema_name")?;
        let text = rows.required("text")?;
        let is_secure = rows.optional(&["is_secure"]);
        let is_materialized = rows.optional(&["is_materialized"]);
        for row in rows.iter() {
            let mut readings = names::readings(row.get(database));
            // A database that is newer than this read can wait for the next.
            let Some(database) = readings.find_map(|name| catalog::database(&self.state, &name))
            else {
                continue;
            };
            if catalog::is_imported(&self.state, database)
                || row.get(schema) == INFORMATION_SCHEMA
                || is_internal(listing.kind, row.get(name))
            {
                continue;
            }
            let kind = if row.is_true(is_materialized) {
                MATERIALIZED_VIEW
            } else {
                listing.kind
            };
            let uses = match row.get(text) {
                "" => None,
                text => Some(definition::uses(text)),
            };
            self.definitions.all.push(Definition {
                kind,
                database,
                schema: row.get(schema).to_owned(),
                name: row.get(name).to_owned(),
                is_secure: row.is_true(is_secure),
                uses,
            });
        }
        Ok(())
    }
}
