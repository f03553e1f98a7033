//! Telling a role from a database role of the same name, where either may have made a grant.
//!
//! If the role LEAD and the database role SALES.LEAD can both pass SELECT on a table on, "granted
//! by LEAD" may mean either. Only SHOW GRANTS ON gives a grantor's kind, so it is asked of just
//! those objects.

use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId, Privileges};

use super::Reader;
use super::grantors::{Grantor, PrivilegeRow};
use super::queries::Query;
use crate::connect::{Column, Row, Rows};
use crate::names::{self, Grantee};
use crate::{catalog, kinds};

struct Columns {
    privilege: Column,
    grant_option: Column,
    grantee_name: Column,
    granted_to: Column,
    granted_by: Column,
    granted_by_role_type: Column,
}

impl Columns {
    fn of(rows: &Rows) -> Result<Self> {
        Ok(Self {
            privilege: rows.required("privilege")?,
            grant_option: rows.required("grant_option")?,
            grantee_name: rows.required("grantee_name")?,
            granted_to: rows.required("granted_to")?,
            granted_by: rows.required("granted_by")?,
            granted_by_role_type: rows.optional(&["granted_by_role_type"]),
        })
    }
}

/// The grant of one privilege, with who really made it.
struct ExactGrant {
    grantee: PrincipalId,
    privilege: Privileges,
    with_option: bool,
    /// The bare name that the grantee's own grants show.
    shown_grantor: Grantor,
    grantor: PrincipalId,
}

impl Reader<'_> {
    /// A query for each object that has a grant whose grantor is ambiguous.
    pub(super) fn namesake_queries(&self) -> Vec<Query> {
        let mut queries = Vec::new();
        for (&object, rows) in &self.privilege_rows {
            let ambiguous =
                self.grantors
                    .ambiguous(&self.state, self.state.object(object).owner, rows);
            if !ambiguous.is_empty() {
                let keyword = kinds::keyword(self.state.object(object).kind);
                let securable = format!("{keyword} {}", names::object(&self.state, object));
                queries.push(Query::OnObject {
                    object,
                    securable,
                    ambiguous,
                });
            }
        }
        queries
    }

    /// Takes in the answer to one of those queries.
    pub(super) fn tell_namesakes_apart(
        &mut self,
        object: ObjectId,
        ambiguous: &[Grantor],
        rows: &Rows,
    ) -> Result<()> {
        let columns = Columns::of(rows)?;
        let mut exact_grants = Vec::new();
        for row in rows.iter() {
            if let Some(grant) = self.exact_grant(object, &columns, row)
                && ambiguous.contains(&grant.shown_grantor)
            {
                exact_grants.push(grant);
            }
        }
        let privilege_rows = self.privilege_rows.entry(object).or_default();
        for row in std::mem::take(privilege_rows) {
            privilege_rows.extend(split_by_grantor(row, &exact_grants));
        }
        Ok(())
    }

    fn exact_grant(
        &mut self,
        object: ObjectId,
        columns: &Columns,
        row: Row<'_>,
    ) -> Option<ExactGrant> {
        let granted_by = row.get(columns.granted_by);
        Some(ExactGrant {
            shown_grantor: self.grantors.intern(granted_by),
            grantee: self.find_principal_on(
                object,
                row.get(columns.granted_to),
                row.get(columns.grantee_name),
            )?,
            grantor: self.find_principal_on(
                object,
                row.get(columns.granted_by_role_type),
                granted_by,
            )?,
            privilege: self.privilege(object, row.get(columns.privilege)).ok()?,
            with_option: row.is_true(columns.grant_option),
        })
    }

    /// The principal of `kind` that a cell names in a row about `object`.
    fn find_principal_on(&self, object: ObjectId, kind: &str, cell: &str) -> Option<PrincipalId> {
        match kind {
            "ROLE" => self.role_in_cell(cell).find_in(&self.state),
            "USER" => self.user_in_cell(cell).find_in(&self.state),
            "DATABASE_ROLE" | "DATABASE ROLE" => self.find_database_role_on(object, cell),
            _ => None,
        }
    }

    /// A database role in a row about `object` is one of that object's database.
    fn find_database_role_on(&self, object: ObjectId, cell: &str) -> Option<PrincipalId> {
        let database = self
            .state
            .object(catalog::outermost(&self.state, object))
            .name();
        for name in names::readings(cell) {
            let role = Grantee::DatabaseRole {
                database: database.to_owned(),
                name: name.into_owned(),
            };
            if let Some(id) = role.find_in(&self.state) {
                return Some(id);
            }
        }
        // Older releases put its database in front.
        self.state.find_principal(cell)
    }
}

/// Replaces `row` with its exact grants, if those account for all of it.
fn split_by_grantor(row: PrivilegeRow, exact_grants: &[ExactGrant]) -> Vec<PrivilegeRow> {
    let mut exact_rows = Vec::new();
    let mut accounted_for = Privileges::NONE;
    for grant in exact_grants {
        if grant.grantee == row.grantee && grant.shown_grantor == row.grantor {
            accounted_for |= grant.privilege;
            exact_rows.push(PrivilegeRow {
                grantee: row.grantee,
                grantor: Grantor::Identified(grant.grantor),
                privileges: grant.privilege,
                grantable: if grant.with_option {
                    grant.privilege
                } else {
                    Privileges::NONE
                },
            });
        }
    }
    if accounted_for == row.privileges {
        exact_rows
    } else {
        vec![row]
    }
}
