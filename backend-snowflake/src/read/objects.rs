//! Listings, turned into objects and principals.

use regrant_core::Result;
use regrant_core::backend::{
    KindId, Object, ObjectId, Origin, Place, Presence, PrincipalId, State,
};

use super::Reader;
use super::listing::{Listed, Listing, ROW_CAP};
use crate::connect::{Column, Row, Rows};
use crate::kinds::{
    self, DATABASE, DATABASE_ROLE, DYNAMIC_TABLE, EXTERNAL_STAGE, ICEBERG_TABLE, INTERNAL_STAGE,
    MATERIALIZED_VIEW, ROLE, SCHEMA, STAGE, TABLE, USER, VIEW,
};
use crate::names::{self, Grantee};
use crate::section::SYSTEM_ROLES;

/// The columns that any listing may have.
struct Columns {
    name: Column,
    database: Column,
    schema: Column,
    owner: Column,
    owner_type: Column,
    sort: Column,
    is_dynamic: Column,
    is_iceberg: Column,
    arguments: Column,
    options: Column,
    comment: Column,
    disabled: Column,
    default_role: Column,
}

impl Columns {
    fn of(rows: &Rows) -> Result<Self> {
        Ok(Self {
            name: rows.column("name")?,
            database: rows.optional(&["database_name", "catalog_name"]),
            schema: rows.optional(&["schema_name"]),
            owner: rows.optional(&["owner"]),
            owner_type: rows.optional(&["owner_role_type"]),
            sort: rows.optional(&["kind", "type"]),
            is_dynamic: rows.optional(&["is_dynamic"]),
            is_iceberg: rows.optional(&["is_iceberg"]),
            arguments: rows.optional(&["arguments"]),
            options: rows.optional(&["options"]),
            comment: rows.optional(&["comment"]),
            disabled: rows.optional(&["disabled"]),
            default_role: rows.optional(&["default_role"]),
        })
    }

    /// As near as a listing says. A relation's grants give its exact kind later.
    fn kind(&self, family: KindId, row: Row<'_>) -> KindId {
        match (family, row.get(self.sort)) {
            (TABLE, "VIEW") => VIEW,
            (TABLE, _) if row.is(self.is_dynamic) => DYNAMIC_TABLE,
            (TABLE, _) if row.is(self.is_iceberg) => ICEBERG_TABLE,
            (STAGE, sort) if sort.starts_with("INTERNAL") => INTERNAL_STAGE,
            (STAGE, sort) if sort.starts_with("EXTERNAL") => EXTERNAL_STAGE,
            _ => family,
        }
    }
}

/// Whether Snowflake made the object for a feature of its own, and shows it without letting anyone name it.
pub(super) fn is_phantom(kind: KindId, name: &str) -> bool {
    (matches!(kind, VIEW | MATERIALIZED_VIEW) && name.ends_with("IDX_MV_"))
        || (name.starts_with("_CORTEX_SEARCH_")
            && kinds::vocabulary().kind(kind).place == Place::Schema)
        || (name.starts_with("SNOWSERVICE-") && kinds::keyword(kind) == "INTEGRATION")
}

/// Whether the object is, or is in, a database that comes from a share or an application.
pub(crate) fn is_imported(state: &State, id: ObjectId) -> bool {
    state
        .lineage(id)
        .last()
        .map(|top| state.object(top))
        .is_some_and(|top| top.kind == DATABASE && top.presence == Presence::ExactOnly)
}

impl Reader<'_> {
    /// Takes in one listing, and returns the narrower ones that make up for its being cut.
    pub(super) fn absorb_listing(
        &mut self,
        listing: &Listing,
        listed: Listed,
    ) -> Result<Vec<Listing>> {
        let is_essential = || match listing.kind {
            DATABASE | ROLE | SCHEMA => true,
            DATABASE_ROLE => listing
                .within
                .iter()
                .any(|database| self.databases_of_named_roles().contains(database)),
            _ => false,
        };
        match listed {
            Listed::Whole(pages) => pages
                .iter()
                .try_for_each(|rows| self.add_rows(listing, rows))?,
            Listed::Cut(_) if listing.within.len() < listing.depth() => {
                return Ok(self.narrow(listing));
            }
            Listed::Cut(rows) => {
                self.add_rows(listing, &rows)?;
                let sql = listing.sql();
                self.blind
                    .note(format!("{sql} stops at {ROW_CAP} rows, so the rest are known only from the grants on them"));
            }
            Listed::Refused(failure)
                if is_essential() && (listing.within.is_empty() || !failure.is_missing()) =>
            {
                return Err(failure.while_reading(&listing.sql()));
            }
            // Whether a share's or an application's roles can be listed is up to its provider.
            Listed::Refused(_)
                if self
                    .container(&listing.within)
                    .is_some_and(|id| is_imported(&self.state, id)) => {}
            // Other objects are also known from the grants on them, but a user's own grants are read only by name.
            Listed::Refused(failure) if listing.kind == USER => self.blind.hide(
                None,
                format!(
                    "{} failed, so some users may not be read: {failure}",
                    listing.sql()
                ),
            ),
            Listed::Refused(failure) => self.blind.note(format!(
                "{} failed, so patterns may miss some: {failure}",
                listing.sql()
            )),
        }
        Ok(Vec::new())
    }

    fn narrow(&self, listing: &Listing) -> Vec<Listing> {
        let name = |id: ObjectId| self.state.object(id).name();
        match self.container(&listing.within) {
            None => self
                .judged_databases()
                .into_iter()
                .map(|id| Listing::new(listing.kind, &[name(id)]))
                .collect(),
            Some(database) => {
                let is_ordinary_schema = |object: &Object| {
                    object.kind == SCHEMA && object.presence == Presence::Ordinary
                };
                let schemas = self
                    .state
                    .children(Some(database))
                    .iter()
                    .filter(|&&id| is_ordinary_schema(self.state.object(id)));
                schemas
                    .map(|&schema| Listing::new(listing.kind, &[name(database), name(schema)]))
                    .collect()
            }
        }
    }

    fn container(&self, parts: &[String]) -> Option<ObjectId> {
        let database = self.state.find(None, DATABASE, parts.first()?)?;
        parts.get(1).map_or(Some(database), |schema| {
            self.state.find(Some(database), SCHEMA, schema)
        })
    }

    fn add_rows(&mut self, listing: &Listing, rows: &Rows) -> Result<()> {
        let (columns, depth) = (Columns::of(rows)?, listing.depth());
        for row in rows.iter() {
            let mut parent = None;
            for (level, (kind, column)) in [(DATABASE, columns.database), (SCHEMA, columns.schema)]
                .into_iter()
                .enumerate()
                .take(depth)
            {
                let cell = listing
                    .within
                    .get(level)
                    .map_or(row.get(column), String::as_str);
                let find = |outer| {
                    names::readings(cell).find_map(|name| self.state.find(outer, kind, &name))
                };
                parent = if level == 0 {
                    find(None)
                } else {
                    parent.and_then(|outer| find(Some(outer)))
                };
            }
            // A built-in routine has no container, and a container that is newer than this read can wait for the next.
            if depth == 0 || parent.is_some() {
                self.add_row(columns.kind(listing.kind, row), parent, &columns, row);
            }
        }
        Ok(())
    }

    fn add_row(&mut self, kind: KindId, parent: Option<ObjectId>, columns: &Columns, row: Row<'_>) {
        let name = row.get(columns.name);
        if is_phantom(kind, name) {
            return;
        }
        let signature = names::listed_signature(name, row.get(columns.arguments));
        if self.state.vocabulary.kind(kind).has_signature && signature.is_none() {
            return self.blind.note(format!(
                "the arguments in `{}` cannot be read",
                row.get(columns.arguments)
            ));
        }
        let id = self.child(parent, kind, name, signature.as_deref());
        if matches!(row.get(columns.owner_type), "" | "ROLE") && !row.get(columns.owner).is_empty()
        {
            let owner = self.known(row.get(columns.owner), Grantee::Role);
            self.state.object_mut(id).owner = Some(self.mention(&owner));
        }
        let grantee = match (kind, row.get(columns.sort), parent) {
            (DATABASE, "IMPORTED DATABASE" | "APPLICATION", _) => {
                return self.state.object_mut(id).presence = Presence::ExactOnly;
            }
            (DATABASE, "PERSONAL DATABASE" | "APPLICATION PACKAGE", _) => {
                return self.state.object_mut(id).presence = Presence::System;
            }
            (SCHEMA, ..) if row.get(columns.options).contains("MANAGED ACCESS") => {
                self.survey.managed_schemas.insert(self.state.path(id));
                return;
            }
            (ROLE, ..) => Grantee::Role(name.to_owned()),
            (USER, ..) => Grantee::User(name.to_owned()),
            (DATABASE_ROLE, _, Some(database)) => Grantee::DatabaseRole {
                database: self.state.object(database).name().to_owned(),
                name: name.to_owned(),
            },
            _ => return,
        };
        if !row.get(columns.default_role).is_empty() {
            let role = Grantee::Role(row.get(columns.default_role).to_owned());
            self.survey
                .default_roles
                .insert(grantee.principal(), role.principal());
        }
        let principal = self.add_principal(&grantee);
        self.listed.insert(principal, grantee);
        let principal = self.state.principal_mut(principal);
        if kind == USER {
            principal.set("login", !row.is(columns.disabled));
        } else if !row.get(columns.comment).is_empty() {
            principal.set("comment", row.get(columns.comment));
        }
    }

    /// The role or user that a cell names, whether or not it quotes the name.
    pub(super) fn known(&self, cell: &str, grantee: fn(String) -> Grantee) -> Grantee {
        let mut readings = names::readings(cell).map(|name| grantee(name.into_owned()));
        readings
            .find(|grantee| self.state.find_principal(&grantee.principal()).is_some())
            .unwrap_or_else(|| grantee(cell.to_owned()))
    }

    fn mention(&mut self, grantee: &Grantee) -> PrincipalId {
        self.state.mention(&grantee.principal())
    }

    pub(super) fn add_principal(&mut self, grantee: &Grantee) -> PrincipalId {
        let origin = match grantee {
            Grantee::Role(name) if SYSTEM_ROLES.contains(&name.as_str()) => Origin::BuiltIn,
            Grantee::User(name) if name == "SNOWFLAKE" => Origin::Reserved,
            // The roles of a database out of scope are not for `scope.roles` to claim.
            Grantee::DatabaseRole { database, .. } => {
                match self.state.find(None, DATABASE, database) {
                    Some(id) if self.is_in_scope(id) => Origin::Ordinary,
                    Some(id) if self.state.object(id).presence == Presence::Ordinary => {
                        Origin::Reserved
                    }
                    _ => Origin::BuiltIn,
                }
            }
            _ => Origin::Ordinary,
        };
        let id = self.state.add_principal(&grantee.principal());
        let principal = self.state.principal_mut(id);
        (principal.origin, principal.is_user) = (origin, matches!(grantee, Grantee::User(_)));
        if principal.is_user && !principal.attributes.contains_key("login") {
            principal.set("login", true);
        }
        id
    }

    pub(super) fn find_child(
        &self,
        parent: Option<ObjectId>,
        kind: KindId,
        name: &str,
        signature: Option<&str>,
    ) -> Option<ObjectId> {
        self.state.named(parent, name).find(|&id| {
            let object = self.state.object(id);
            kinds::family(object.kind) == kinds::family(kind) && object.signature() == signature
        })
    }

    /// The object of that name, which is added if it is new.
    pub(super) fn child(
        &mut self,
        parent: Option<ObjectId>,
        kind: KindId,
        name: &str,
        signature: Option<&str>,
    ) -> ObjectId {
        self.find_child(parent, kind, name, signature)
            .unwrap_or_else(|| {
                let mut object = Object::new(kind, parent, name);
                let is_imported = parent.is_some_and(|parent| is_imported(&self.state, parent));
                if kind == SCHEMA && (name == "INFORMATION_SCHEMA" || is_imported) {
                    object.presence = Presence::System;
                } else if (kind == ROLE && SYSTEM_ROLES.contains(&name))
                    || (is_imported && self.state.vocabulary.kind(kind).place == Place::Database)
                {
                    object.presence = Presence::ExactOnly;
                }
                self.state.add_object(match signature {
                    Some(signature) => object.with_signature(signature),
                    None => object,
                })
            })
    }
}
