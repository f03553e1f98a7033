//! Which tables have row security, with which policies, and what their conditions use.

use regrant_core::backend::{Rights, RowPolicy, RowSecurity};
use tokio_postgres::Row;

use super::recorder::{Recorder, Source};
use super::tree::Tree;
use crate::facts::catalogs;
use crate::read::QueryResult;
use crate::read::text::Text;

/// A row of `row_security.sql`: a table that has it, and one of its policies if there is any.
pub(super) struct Secured {
    pub oid: u32,
    is_forced: bool,
    pub policy: Option<Policy>,
}

pub(super) struct Policy {
    name: String,
    privileges: &'static [&'static str],
    is_permissive: bool,
    roles: Vec<u32>,
    fingerprint: String,
    pub conditions: Tree,
}

impl Secured {
    pub fn from_row(row: &Row) -> QueryResult<Self> {
        let name: Option<Text> = row.try_get("name")?;
        Ok(Self {
            oid: row.try_get("oid")?,
            is_forced: row.try_get("is_forced")?,
            policy: name.map(|name| Policy::from_row(&name, row)).transpose()?,
        })
    }
}

impl Policy {
    fn from_row(name: &str, row: &Row) -> QueryResult<Self> {
        Ok(Self {
            name: name.to_owned(),
            privileges: match row.try_get("command")? {
                "r" => &["select"],
                "a" => &["insert"],
                "w" => &["update"],
                "d" => &["delete"],
                _ => &["select", "insert", "update", "delete"],
            },
            is_permissive: row.try_get("is_permissive")?,
            roles: row.try_get("roles")?,
            fingerprint: row.try_get("fingerprint")?,
            conditions: Tree::parse(&row.try_get::<_, Text>("conditions")?),
        })
    }
}

impl Recorder<'_> {
    pub fn add_row_security(&mut self, rows: &[Secured]) {
        let facts = &self.builder.facts;
        let are_policies_known = !facts.is_closed(catalogs::POLICIES, Some(self.database));
        for row in rows {
            let Some(table) = self.builder.relation(row.oid) else {
                continue;
            };
            let mut known = None;
            if let Some(policy) = &row.policy {
                let privileges = self.state().kind(table).set(policy.privileges);
                known = Some(RowPolicy {
                    name: policy.name.clone(),
                    roles: self.builder.roles(policy.roles.clone()),
                    privileges,
                    is_restrictive: !policy.is_permissive,
                    fingerprint: policy.fingerprint.clone(),
                });
                let source = Source {
                    object: table,
                    upon: privileges,
                    rights: Rights::Caller,
                };
                self.add_checks_of_condition(source, &policy.conditions);
            }
            let all = &mut self.builder.state.row_security;
            let security: &mut RowSecurity = all.entry(table).or_default();
            security.is_forced = row.is_forced;
            if are_policies_known {
                security.policies.get_or_insert_default().extend(known);
            }
        }
    }

    /// A condition runs with its user's rights, so it shows nothing new, but it can be denied.
    fn add_checks_of_condition(&mut self, source: Source, conditions: &Tree) {
        let state = self.state();
        let mut checks = Vec::new();
        for used in &conditions.relations {
            let table = self.builder.relation(used.oid);
            checks.extend(table.map(|id| source.uses(state, id, used.privilege)));
        }
        for &oid in &conditions.routines {
            checks.extend(
                self.routine(oid)
                    .map(|id| source.uses(state, id, "execute")),
            );
        }
        for mut check in checks {
            check.is_only_checked = true;
            check.certain_columns = Some(Vec::new());
            self.add(check);
        }
    }
}
