//! The clauses on an object that are about one principal.
//!
//! An offer with 5,000 users has 5,000 clauses, so to go through them for each user would take 25
//! million steps. A list that long is indexed when it is first asked about.

use rustc_hash::FxHashMap;

use super::{Clause, ClausesId, Wanted};
use crate::model::{ObjectId, PrincipalId};

/// To go through this many clauses is quicker than to index them.
const LONGEST_UNINDEXED: usize = 16;

type ByPrincipal<'a> = FxHashMap<PrincipalId, Vec<&'a Clause>>;

pub(crate) struct ClauseIndex<'a> {
    wanted: &'a Wanted,
    long_lists: FxHashMap<ClausesId, ByPrincipal<'a>>,
}

impl<'a> ClauseIndex<'a> {
    pub fn new(wanted: &'a Wanted) -> Self {
        Self {
            wanted,
            long_lists: FxHashMap::default(),
        }
    }

    /// The last rule's come first.
    pub fn about(&mut self, object: ObjectId, who: PrincipalId) -> Vec<&'a Clause> {
        let wanted = self.wanted;
        if wanted.clauses_on(object).nth(LONGEST_UNINDEXED).is_none() {
            let clauses = wanted.clauses_on(object);
            return clauses.filter(|clause| clause.is_about(who)).collect();
        }
        let known = self.long_lists.entry(wanted.list_of(object));
        let by_principal = known.or_insert_with(|| {
            let mut by_principal = ByPrincipal::default();
            for clause in wanted.clauses_on(object) {
                for &id in &clause.principals {
                    by_principal.entry(id).or_default().push(clause);
                }
            }
            by_principal
        });
        by_principal.get(&who).cloned().unwrap_or_default()
    }
}
