//! Who is in a role, at any depth.

use rustc_hash::{FxHashMap, FxHashSet};

use super::{Membership, PrincipalId};

/// The members that have each role's privileges, or can switch to it.
pub struct Members(FxHashMap<PrincipalId, Vec<PrincipalId>>);

impl Members {
    /// Indexes the rows.
    pub fn of(rows: impl IntoIterator<Item = Membership>) -> Self {
        let mut members: FxHashMap<PrincipalId, Vec<PrincipalId>> = FxHashMap::default();
        // The row that a role's creator gets lets it neither inherit nor switch.
        for row in rows
            .into_iter()
            .filter(|row| row.options.inherit || row.options.set)
        {
            members.entry(row.role).or_default().push(row.member);
        }
        Self(members)
    }

    /// `role` itself, its members, and theirs.
    pub fn within(&self, role: PrincipalId) -> FxHashSet<PrincipalId> {
        let mut found = FxHashSet::from_iter([role]);
        let mut waiting = vec![role];
        while let Some(outer) = waiting.pop() {
            for &member in self.0.get(&outer).into_iter().flatten() {
                if found.insert(member) {
                    waiting.push(member);
                }
            }
        }
        found
    }
}
