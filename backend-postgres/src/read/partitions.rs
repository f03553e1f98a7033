//! Partitions and row security: which table shows whose rows, and to whom.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, Presence};
use rustc_hash::{FxHashMap, FxHashSet};
use tokio_postgres::Row;

use super::Fetched;
use super::objects::{Builder, PG_CLASS};
use super::text::Text;
use crate::facts::RestrictivePolicy;
use crate::facts::catalogs::POLICIES as POLICY_CATALOG;

/// Each partition with its parent, and each partitioned table that has row security, since it may have none yet.
pub(super) const PARTITIONS: &str = "
    SELECT inhrelid, inhparent, relispartition FROM pg_inherits JOIN pg_class ON oid = inhrelid
    UNION ALL SELECT 0, oid, true FROM pg_class WHERE relkind = 'p' AND relrowsecurity";

/// The last column is the same for two policies that let the same rows through. The conditions are taken as they are
/// stored, since printing one would wait for a lock on its table.
pub(super) const POLICIES: &str = "
    SELECT polrelid, polname::text, polpermissive, polroles,
           regexp_replace(concat_ws(' ', polcmd, polroles, polqual, '/', polwithcheck), ':[a-z_]*(location|_len|_start|_end) -?[0-9]+', '', 'g')
    FROM pg_policy
    WHERE NOT polpermissive OR polrelid IN (SELECT inhrelid FROM pg_inherits UNION ALL SELECT inhparent FROM pg_inherits)";

/// The policies of one table, by what they do.
#[derive(Default)]
struct Conditions {
    permissive: BTreeSet<String>,
    restrictive: BTreeSet<String>,
}

impl Conditions {
    fn show_no_more_than(&self, other: &Self) -> bool {
        self.permissive.is_empty()
            || (self.permissive.is_subset(&other.permissive)
                && self.restrictive.is_superset(&other.restrictive))
    }
}

impl Builder {
    pub fn add_partitions(
        &mut self,
        database: ObjectId,
        partitions: &[Row],
        policies: &[Row],
    ) -> Fetched<()> {
        let secured: FxHashSet<ObjectId> = self.facts.row_secured.iter().copied().collect();
        let mut children = Vec::new();
        for row in partitions {
            // Indexes have partitions too, and are not read.
            let Some(parent) = self.table(row.try_get(1)?) else {
                continue;
            };
            if secured.contains(&parent) {
                self.state.partitions.add_secured(parent);
            }
            if let Some(child) = self.table(row.try_get(0)?) {
                self.state.partitions.add(child, parent);
                children.push((child, parent));
                if secured.contains(&parent) || !row.try_get::<_, bool>(2)? {
                    self.state.partitions.add_showing_less(parent);
                }
            }
        }
        let conditions = self.add_policies(policies, &secured)?;
        let (none, can_compare) = (
            Conditions::default(),
            !self.facts.is_closed(POLICY_CATALOG, Some(database)),
        );
        let of = |table: ObjectId| conditions.get(&table).unwrap_or(&none);
        for (child, parent) in children {
            let mut guarded = self
                .state
                .partitions
                .ancestors(child)
                .into_iter()
                .filter(|above| secured.contains(above));
            if guarded.any(|above| {
                !(can_compare && secured.contains(&child) && of(child).show_no_more_than(of(above)))
            }) {
                self.state.partitions.add_bypass(child);
            }
            let (schema, of_parent) = (
                self.state.object(child).parent,
                self.state.object(parent).parent,
            );
            if schema != of_parent
                && schema.is_some_and(|id| self.state.object(id).presence == Presence::ExactOnly)
            {
                self.state.object_mut(child).presence = Presence::Follower;
            }
        }
        Ok(())
    }

    fn add_policies(
        &mut self,
        rows: &[Row],
        secured: &FxHashSet<ObjectId>,
    ) -> Fetched<FxHashMap<ObjectId, Conditions>> {
        let mut conditions: FxHashMap<ObjectId, Conditions> = FxHashMap::default();
        for row in rows {
            let Some(table) = self
                .table(row.try_get(0)?)
                .filter(|table| secured.contains(table))
            else {
                continue;
            };
            let (of_table, condition) = (
                conditions.entry(table).or_default(),
                row.try_get::<_, Text>(4)?.to_string(),
            );
            if row.try_get(2)? {
                of_table.permissive.insert(condition);
                continue;
            }
            of_table.restrictive.insert(condition);
            let roles = row
                .try_get::<_, Vec<u32>>(3)?
                .into_iter()
                .map(|oid| self.role(oid))
                .collect();
            let name = row.try_get::<_, Text>(1)?.to_string();
            self.facts
                .restrictive_policies
                .push(RestrictivePolicy { name, table, roles });
        }
        Ok(conditions)
    }

    /// The relation of the current database with this oid, if something refers to it.
    pub fn table(&self, oid: u32) -> Option<ObjectId> {
        self.ids.get(&(PG_CLASS, oid)).copied()
    }
}
