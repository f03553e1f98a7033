//! Telling a role from a database role of the same name, where either may have made a grant.
//!
//! Only SHOW GRANTS ON gives a grantor's kind, so it is asked of just those objects.

use regrant_core::Result;
use regrant_core::backend::{ObjectId, PrincipalId};

use super::Reader;
use super::grantors::{Grantor, Held, Origin};
use super::grants::Question;
use crate::connect::Rows;
use crate::kinds;
use crate::names::{self, Grantee};

impl Reader<'_> {
    pub(super) fn namesake_questions(&self) -> Vec<Question> {
        let state = &self.state;
        let question = |(&id, rows): (&ObjectId, &Vec<Held>)| {
            let ambiguous = self.grantors.ambiguous(state, state.object(id).owner, rows);
            (!ambiguous.is_empty()).then(|| {
                let target = format!(
                    "{} {}",
                    kinds::keyword(state.object(id).kind),
                    names::object(state, id)
                );
                Question::OnObject {
                    id,
                    target,
                    ambiguous,
                }
            })
        };
        self.held.iter().filter_map(question).collect()
    }

    pub(super) fn tell_namesakes_apart(
        &mut self,
        object: ObjectId,
        ambiguous: &[Grantor],
        rows: &Rows,
    ) -> Result<()> {
        let origins = self.origins(object, ambiguous, rows)?;
        let held = self.held.entry(object).or_default();
        *held = std::mem::take(held)
            .into_iter()
            .flat_map(|row| row.divide(&origins))
            .collect();
        Ok(())
    }

    fn origins(
        &mut self,
        object: ObjectId,
        ambiguous: &[Grantor],
        rows: &Rows,
    ) -> Result<Vec<Origin>> {
        let (privilege, option) = (rows.column("privilege")?, rows.column("grant_option")?);
        let (grantee, grantee_kind) = (rows.column("grantee_name")?, rows.column("granted_to")?);
        let (grantor, grantor_kind) = (
            rows.column("granted_by")?,
            rows.optional(&["granted_by_role_type"]),
        );
        let origins = rows.iter().filter_map(|row| {
            Some(Origin {
                shown: Some(self.grantors.intern(row.get(grantor)))
                    .filter(|shown| ambiguous.contains(shown))?,
                grantee: self.principal_on(object, row.get(grantee_kind), row.get(grantee))?,
                grantor: self.principal_on(object, row.get(grantor_kind), row.get(grantor))?,
                privilege: self.privilege(object, row.get(privilege)).ok()?,
                with_option: row.is(option),
            })
        });
        Ok(origins.collect())
    }

    /// A database role in a row about `object` is one of that object's database.
    fn principal_on(&self, object: ObjectId, kind: &str, cell: &str) -> Option<PrincipalId> {
        let find = |grantee: Grantee| self.state.find_principal(&grantee.principal());
        match kind {
            "ROLE" => find(self.known(cell, Grantee::Role)),
            "USER" => find(self.known(cell, Grantee::User)),
            "DATABASE_ROLE" | "DATABASE ROLE" => {
                let database = self.state.object(self.state.lineage(object).last()?).name();
                let own = |name| {
                    find(Grantee::DatabaseRole {
                        database: database.to_owned(),
                        name: String::from(name),
                    })
                };
                // Older releases put its database in front.
                names::readings(cell)
                    .find_map(own)
                    .or_else(|| self.state.find_principal(cell))
            }
            _ => None,
        }
    }
}
