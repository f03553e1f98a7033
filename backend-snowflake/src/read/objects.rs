//! The rows of listings, turned into objects and principals.

use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId, Presence};

use super::Reader;
use super::listing::Listing;
use super::lookup::is_internal;
use crate::connect::{Column, Row, Rows};
use crate::kinds::{
    self, DATABASE, DATABASE_ROLE, DYNAMIC_TABLE, EXTERNAL_STAGE, ICEBERG_TABLE, INTERNAL_STAGE,
    ROLE, SCHEMA, STAGE, TABLE, USER, VIEW,
};
use crate::names::{self, Grantee};
use crate::users::COMMENT;

/// The columns that any listing may have.
struct Columns {
    name: Column,
    database: Column,
    schema: Column,
    owner: Column,
    owner_type: Column,
    /// What sort of database, relation or stage it is.
    subtype: Column,
    is_dynamic: Column,
    is_iceberg: Column,
    arguments: Column,
    options: Column,
    comment: Column,
}

impl Columns {
    fn of(rows: &Rows) -> Result<Self> {
        Ok(Self {
            name: rows.required("name")?,
            database: rows.optional(&["database_name", "catalog_name"]),
            schema: rows.optional(&["schema_name"]),
            owner: rows.optional(&["owner"]),
            owner_type: rows.optional(&["owner_role_type"]),
            subtype: rows.optional(&["kind", "type"]),
            is_dynamic: rows.optional(&["is_dynamic"]),
            is_iceberg: rows.optional(&["is_iceberg"]),
            arguments: rows.optional(&["arguments"]),
            options: rows.optional(&["options"]),
            comment: rows.optional(&["comment"]),
        })
    }

    /// The row's kind, as nearly as a listing says. A relation's grants give its exact kind later.
    fn kind(&self, namespace: KindId, row: Row<'_>) -> KindId {
        let subtype = row.get(self.subtype);
        match namespace {
            TABLE if subtype == "VIEW" => VIEW,
            TABLE if row.is_true(self.is_dynamic) => DYNAMIC_TABLE,
            TABLE if row.is_true(self.is_iceberg) => ICEBERG_TABLE,
            STAGE if subtype.starts_with("INTERNAL") => INTERNAL_STAGE,
            STAGE if subtype.starts_with("EXTERNAL") => EXTERNAL_STAGE,
            _ => namespace,
        }
    }
}

impl Reader<'_> {
    /// Takes in one page of a listing.
    pub(super) fn add_objects(&mut self, listing: &Listing, rows: &Rows) -> Result<()> {
        let columns = Columns::of(rows)?;
        let needs_parent = !kinds::containers(listing.kind).is_empty();
        for row in rows.iter() {
            let parent = self.find_parent(listing, &columns, row);
            // A built-in routine has no container. An object whose container is newer than this
            // read can wait for the next.
            if needs_parent && parent.is_none() {
                continue;
            }
            self.add_object(columns.kind(listing.kind, row), parent, &columns, row);
        }
        if listing.kind == USER {
            self.add_properties_of_users(rows)?;
        }
        Ok(())
    }

    /// The container of a row's object. The listing gives the outer levels, and the row the rest.
    fn find_parent(&self, listing: &Listing, columns: &Columns, row: Row<'_>) -> Option<ObjectId> {
        let mut parent = None;
        for (level, &kind) in kinds::containers(listing.kind).iter().enumerate() {
            let cell = match listing.path.get(level) {
                Some(name) => name,
                None if kind == DATABASE => row.get(columns.database),
                None => row.get(columns.schema),
            };
            let container =
                names::readings(cell).find_map(|name| self.state.find(parent, kind, &name))?;
            parent = Some(container);
        }
        parent
    }

    fn add_object(
        &mut self,
        kind: KindId,
        parent: Option<ObjectId>,
        columns: &Columns,
        row: Row<'_>,
    ) {
        let name = row.get(columns.name);
        if is_internal(kind, name) {
            return;
        }
        let arguments = row.get(columns.arguments);
        let signature = names::listed_signature(name, arguments);
        if kinds::is_routine(kind) && signature.is_none() {
            self.blind_spots
                .note(format!("the arguments in `{arguments}` cannot be read"));
            return;
        }
        let id = self.find_or_add_child(parent, kind, name, signature.as_deref());

        // A listing gives only an owner's bare name, which is enough for an account role alone.
        let owner = row.get(columns.owner);
        if !owner.is_empty() && matches!(row.get(columns.owner_type), "" | "ROLE") {
            let owner = self.role_in_cell(owner).principal();
            self.state.object_mut(id).owner = Some(self.state.intern(&owner));
        }

        match kind {
            DATABASE => self.set_database_presence(id, row.get(columns.subtype)),
            SCHEMA if row.get(columns.options).contains("MANAGED ACCESS") => {
                self.facts.managed_schemas.insert(self.state.path(id));
            }
            ROLE => self.add_listed_principal(Grantee::Role(name.to_owned()), columns, row),
            USER => self.add_listed_principal(Grantee::User(name.to_owned()), columns, row),
            DATABASE_ROLE => {
                if let Some(database) = parent {
                    let database = self.state.object(database).name().to_owned();
                    let role = Grantee::DatabaseRole {
                        database,
                        name: name.to_owned(),
                    };
                    self.add_listed_principal(role, columns, row);
                }
            }
            _ => {}
        }
    }

    fn set_database_presence(&mut self, database: ObjectId, subtype: &str) {
        if subtype == "APPLICATION" {
            self.applications.push(database);
        }
        let presence = match subtype {
            "IMPORTED DATABASE" | "APPLICATION" => Presence::ExactOnly,
            "PERSONAL DATABASE" | "APPLICATION PACKAGE" => Presence::System,
            _ => return,
        };
        self.state.object_mut(database).presence = presence;
    }

    fn add_listed_principal(&mut self, grantee: Grantee, columns: &Columns, row: Row<'_>) {
        let id = self.add_principal(&grantee);
        let comment = row.get(columns.comment);
        if !comment.is_empty() {
            self.state.principal_mut(id).set(COMMENT, comment);
        }
        self.listed.insert(id, grantee);
    }
}
