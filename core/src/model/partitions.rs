//! Tables that show each other's rows: partitions, and tables that inherit.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};

use super::{ObjectId, Renumbering};
use crate::error::Result;

type Links = FxHashMap<ObjectId, Vec<ObjectId>>;

/// Which tables are partitions of which. A table that inherits from another counts as its
/// partition.
#[derive(Clone, Debug, Default)]
pub struct Partitions {
    children: Links,
    parents: Links,
    bypassing: FxHashSet<ObjectId>,
    showing_less: FxHashSet<ObjectId>,
    secured: FxHashSet<ObjectId>,
}

impl Partitions {
    /// Records that `parent` also shows the rows of `child`.
    pub fn add(&mut self, child: ObjectId, parent: ObjectId) {
        self.children.entry(parent).or_default().push(child);
        self.parents.entry(child).or_default().push(parent);
    }

    /// Records that `child` itself shows rows which the row security of a table above it would
    /// hide.
    pub fn add_bypass(&mut self, child: ObjectId) {
        self.bypassing.insert(child);
    }

    /// Records that a partition of `parent` may show what `parent` does not: rows that row security
    /// hides, or columns of its own.
    pub fn add_showing_less(&mut self, parent: ObjectId) {
        self.showing_less.insert(parent);
    }

    /// Records that `parent` has row security, which a new partition of it will lack.
    pub fn add_secured(&mut self, parent: ObjectId) {
        self.secured.insert(parent);
    }

    /// Whether a new partition of the table would get round its row security.
    pub(crate) fn is_secured(&self, table: ObjectId) -> bool {
        self.secured.contains(&table)
    }

    /// Whether the table shows all that its partitions do, and all that later ones will.
    pub(crate) fn shows_all(&self, table: ObjectId) -> bool {
        !self.showing_less.contains(&table)
    }

    /// The tables above `table` that are no partitions themselves. Only inheritance makes more than
    /// one.
    pub(crate) fn roots(&self, table: ObjectId) -> Vec<ObjectId> {
        let mut roots = self.ancestors(table);
        roots.retain(|&above| !self.is_partition(above));
        roots
    }

    /// The same, for the tables that `ids` keeps and by their new ids.
    pub(super) fn renumbered(&self, ids: &Renumbering) -> Result<Self> {
        let mut new = Self::default();
        for (parent, children) in self.stored().children {
            for child in children {
                if let Some(child) = ids.object(child)?
                    && let Some(parent) = ids.object(parent)?
                {
                    new.add(child, parent);
                }
            }
        }
        for &table in &self.bypassing {
            new.bypassing.extend(ids.object(table)?);
        }
        for &table in &self.showing_less {
            new.showing_less.extend(ids.object(table)?);
        }
        for &table in &self.secured {
            new.secured.extend(ids.object(table)?);
        }
        Ok(new)
    }

    pub(super) fn stored(&self) -> StoredPartitions {
        StoredPartitions {
            children: BTreeMap::from_iter(self.children.clone()),
            bypassing: self.bypassing.iter().copied().collect(),
            showing_less: self.showing_less.iter().copied().collect(),
            secured: self.secured.iter().copied().collect(),
        }
    }

    /// Whether no table has a partition.
    pub(crate) fn is_empty(&self) -> bool {
        self.parents.is_empty()
    }

    /// Whether the table is a partition of another.
    pub(crate) fn is_partition(&self, table: ObjectId) -> bool {
        self.parents.contains_key(&table)
    }

    /// The tables that it is directly a partition of.
    pub(crate) fn parents(&self, table: ObjectId) -> &[ObjectId] {
        match self.parents.get(&table) {
            Some(parents) => parents,
            None => &[],
        }
    }

    /// The tables that are directly its partitions.
    pub(crate) fn children(&self, table: ObjectId) -> &[ObjectId] {
        match self.children.get(&table) {
            Some(children) => children,
            None => &[],
        }
    }

    /// Whether another table is a partition of this one.
    pub(crate) fn has_partitions(&self, table: ObjectId) -> bool {
        self.children.contains_key(&table)
    }

    /// The other tables that show some of the table's rows: its partitions, and whatever it or one
    /// of them is a partition of. A sibling is not among them.
    pub(crate) fn relatives(&self, table: ObjectId) -> Vec<ObjectId> {
        let mut relatives = self.ancestors(table);
        let descendants = self.descendants(table);
        relatives.extend(&descendants);
        let mut seen: FxHashSet<ObjectId> = relatives.iter().copied().chain([table]).collect();
        for descendant in descendants {
            // Only inheritance gives a table a second parent.
            if self.parents(descendant).len() > 1 {
                let mut others = self.ancestors(descendant);
                others.retain(|&other| seen.insert(other));
                relatives.extend(others);
            }
        }
        relatives
    }

    /// Whether access to the table would get round the row security of a table above it.
    pub(crate) fn bypasses_row_security(&self, table: ObjectId) -> bool {
        self.bypassing.contains(&table)
    }

    /// The table's partitions, at any depth.
    pub(crate) fn descendants(&self, table: ObjectId) -> Vec<ObjectId> {
        follow(&self.children, table)
    }

    /// The tables that it is a partition of, at any depth.
    pub fn ancestors(&self, table: ObjectId) -> Vec<ObjectId> {
        follow(&self.parents, table)
    }

    /// Its [ancestors](Self::ancestors) and then the table itself: each name under which a
    /// statement can get at its rows.
    pub fn ancestors_and_self(&self, table: ObjectId) -> Vec<ObjectId> {
        let mut tables = self.ancestors(table);
        tables.push(table);
        tables
    }
}

/// [`Partitions`] as a snapshot's file has them, in a fixed order.
#[derive(Serialize, Deserialize)]
pub(super) struct StoredPartitions {
    children: BTreeMap<ObjectId, Vec<ObjectId>>,
    bypassing: BTreeSet<ObjectId>,
    showing_less: BTreeSet<ObjectId>,
    secured: BTreeSet<ObjectId>,
}

impl StoredPartitions {
    pub fn restore(self) -> Partitions {
        let mut partitions = Partitions::default();
        for (parent, children) in self.children {
            for child in children {
                partitions.add(child, parent);
            }
        }
        partitions.bypassing.extend(self.bypassing);
        partitions.showing_less.extend(self.showing_less);
        partitions.secured.extend(self.secured);
        partitions
    }
}

fn follow(links: &Links, start: ObjectId) -> Vec<ObjectId> {
    let mut found = Vec::new();
    // A table may inherit from several, so two paths can lead to one table.
    let mut seen = FxHashSet::default();
    let mut from = Some(start);
    let mut next = 0;
    while let Some(table) = from {
        for &other in links.get(&table).into_iter().flatten() {
            if seen.insert(other) {
                found.push(other);
            }
        }
        from = found.get(next).copied();
        next += 1;
    }
    found
}
