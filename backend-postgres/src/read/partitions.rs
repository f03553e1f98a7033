//! Partitions and row security: which table shows whose rows, and to whom.
//!
//! A query obeys only the row security of the table that it names. Say `orders` has a policy
//! `USING (tenant = current_user)`, and its partition `orders_2024` has none. SELECT on the
//! partition then shows rows that SELECT on `orders` hides: the partition *bypasses* the policy. It
//! would not if it had row security too, with the same policy or a stricter set of them.

use std::collections::BTreeSet;

use regrant_core::backend::{ObjectId, Presence};
use rustc_hash::FxHashMap;
use tokio_postgres::Row;

use super::QueryResult;
use super::builder::Builder;
use super::text::Text;
use crate::facts::{RestrictivePolicy, catalogs};

/// A partition or an inheriting table, with its parent.
struct Inheritance {
    child: ObjectId,
    parent: ObjectId,
}

/// The fingerprints of one table's policies. A row shows if any permissive policy and all the
/// restrictive ones let it through.
#[derive(Default)]
struct TablePolicies {
    permissive: BTreeSet<String>,
    restrictive: BTreeSet<String>,
}

impl TablePolicies {
    const NONE: &Self = &Self {
        permissive: BTreeSet::new(),
        restrictive: BTreeSet::new(),
    };

    fn show_no_more_than(&self, other: &Self) -> bool {
        self.permissive.is_empty()
            || (self.permissive.is_subset(&other.permissive)
                && self.restrictive.is_superset(&other.restrictive))
    }
}

/// The row security of one database.
struct RowSecurity<'a> {
    /// The tables that have it enabled.
    secured: &'a BTreeSet<ObjectId>,
    policies: FxHashMap<ObjectId, TablePolicies>,
    /// False if the login may not read the policies.
    are_policies_known: bool,
}

impl RowSecurity<'_> {
    /// Whether `child` may show rows that its ancestor hides.
    fn is_bypassed(&self, ancestor: ObjectId, child: ObjectId) -> bool {
        if !self.secured.contains(&ancestor) {
            return false;
        }
        let is_as_strict = self.are_policies_known
            && self.secured.contains(&child)
            && self
                .policies_of(child)
                .show_no_more_than(self.policies_of(ancestor));
        !is_as_strict
    }

    fn policies_of(&self, table: ObjectId) -> &TablePolicies {
        self.policies.get(&table).unwrap_or(TablePolicies::NONE)
    }
}

impl Builder {
    /// Adds the rows of `partitions.sql` and `row_policies.sql`.
    pub fn add_partitions(
        &mut self,
        database: ObjectId,
        partitions: &[Row],
        policies: &[Row],
    ) -> QueryResult<()> {
        let inheritances = self.add_inheritances(partitions)?;
        let row_security = RowSecurity {
            policies: self.add_row_policies(policies)?,
            secured: &self.facts.row_secured,
            are_policies_known: !self.facts.is_closed(catalogs::POLICIES, Some(database)),
        };
        for Inheritance { child, parent } in inheritances {
            let mut ancestors = self.state.partitions.ancestors(child).into_iter();
            if ancestors.any(|ancestor| row_security.is_bypassed(ancestor, child)) {
                self.state.partitions.add_bypass(child);
            }
            if self.is_kept_by_an_extension(child, parent) {
                self.state.object_mut(child).presence = Presence::Follower;
            }
        }
        Ok(())
    }

    /// Whether `child` lies apart from its parent in an extension's schema, as the chunks of a
    /// TimescaleDB table do.
    fn is_kept_by_an_extension(&self, child: ObjectId, parent: ObjectId) -> bool {
        let Some(schema) = self.state.object(child).parent else {
            return false;
        };
        self.state.object(parent).parent != Some(schema)
            && self.state.object(schema).presence == Presence::ExactOnly
    }

    fn add_inheritances(&mut self, rows: &[Row]) -> QueryResult<Vec<Inheritance>> {
        let mut inheritances = Vec::new();
        for row in rows {
            // Indexes have partitions too, and are not read.
            let Some(parent) = self.relation(row.try_get("parent")?) else {
                continue;
            };
            let is_secured = self.facts.row_secured.contains(&parent);
            if is_secured {
                self.state.partitions.add_secured(parent);
            }
            let Some(child) = self.relation(row.try_get("child")?) else {
                continue;
            };
            self.state.partitions.add(child, parent);
            inheritances.push(Inheritance { child, parent });

            // A table that merely inherits may have columns that its parent lacks.
            let is_partition: bool = row.try_get("is_partition")?;
            if is_secured || !is_partition {
                self.state.partitions.add_showing_less(parent);
            }
        }
        Ok(inheritances)
    }

    /// Notes the restrictive policies in the facts, and gives the policies of each table. Those of
    /// a table without row security have no effect, and are left out.
    fn add_row_policies(
        &mut self,
        rows: &[Row],
    ) -> QueryResult<FxHashMap<ObjectId, TablePolicies>> {
        let mut by_table: FxHashMap<ObjectId, TablePolicies> = FxHashMap::default();
        for row in rows {
            let Some(table) = self.relation(row.try_get("table_oid")?) else {
                continue;
            };
            if !self.facts.row_secured.contains(&table) {
                continue;
            }
            let policies = by_table.entry(table).or_default();
            let fingerprint = Text::string_from(row, "fingerprint")?;
            if row.try_get("is_permissive")? {
                policies.permissive.insert(fingerprint);
            } else {
                policies.restrictive.insert(fingerprint);
                let roles = self.roles(row.try_get("roles")?);
                let name = Text::string_from(row, "name")?;
                self.facts
                    .restrictive_policies
                    .push(RestrictivePolicy { name, table, roles });
            }
        }
        Ok(by_table)
    }
}
