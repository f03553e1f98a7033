//! Which tables have row security, and with which policies.

use regrant_core::backend::{ObjectId, RowPolicy, RowSecurity};
use tokio_postgres::Row;

use crate::facts::catalogs;
use crate::read::QueryResult;
use crate::read::builder::Builder;
use crate::read::text::Text;

impl Builder {
    /// Adds the rows of `row_security.sql`.
    pub(super) fn add_row_security(&mut self, database: ObjectId, rows: &[Row]) -> QueryResult<()> {
        let are_policies_known = !self.facts.is_closed(catalogs::POLICIES, Some(database));
        for row in rows {
            let Some(table) = self.relation(row.try_get("oid")?) else {
                continue;
            };
            let policy = self.row_policy(table, row)?;
            let security: &mut RowSecurity = self.state.row_security.entry(table).or_default();
            security.is_forced = row.try_get("is_forced")?;
            if are_policies_known {
                security.policies.get_or_insert_default().extend(policy);
            }
        }
        Ok(())
    }

    fn row_policy(&mut self, table: ObjectId, row: &Row) -> QueryResult<Option<RowPolicy>> {
        let Some(name) = row.try_get::<_, Option<Text>>("name")? else {
            return Ok(None);
        };
        let commands: &[&str] = match row.try_get("command")? {
            "r" => &["select"],
            "a" => &["insert"],
            "w" => &["update"],
            "d" => &["delete"],
            _ => &["select", "insert", "update", "delete"],
        };
        Ok(Some(RowPolicy {
            name: name.to_string(),
            roles: self.roles(row.try_get("roles")?),
            privileges: self.state.kind(table).set(commands),
            is_restrictive: !row.try_get::<_, bool>("is_permissive")?,
        }))
    }
}
