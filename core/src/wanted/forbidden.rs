//! What `forbid` rules rule out.
//!
//! A company with 2,000 tenants may have as many rules, each about `s*.*` except for one schema. So
//! rules with the same names share one list of what those match, and each has only its exceptions
//! to itself.

use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::FxHashSet;

use super::Wanted;
use crate::model::{ObjectId, Origin, PrincipalId, Privileges, State};
use crate::source::Span;

/// Access that nobody in `who` may have, by any path.
#[derive(Clone, Debug)]
pub(crate) struct Forbidden {
    pub span: Span,
    /// Sorted.
    pub who: Vec<PrincipalId>,
    /// Whether the rule says `who: "*"`.
    pub is_about_all: bool,
    pub privileges: Privileges,
    pub objects: ForbiddenObjects,
    pub avoided: Avoided,
}

/// The objects that a rule is about.
#[derive(Clone, Debug, Default)]
pub(crate) struct ForbiddenObjects {
    /// What the rule's names match, whatever its `except` says.
    pub matched: Arc<[ObjectId]>,
    /// Where tables have partitions, those that the names match themselves. `matched` has their
    /// relatives too.
    pub named_tables: Arc<BTreeSet<ObjectId>>,
    /// What `except` leaves out, with all that lies in it.
    pub excepted: Arc<FxHashSet<ObjectId>>,
}

/// What `unless_via` names. A path that leads through one of these is meant to be there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Avoided {
    pub roles: BTreeSet<PrincipalId>,
    pub objects: BTreeSet<ObjectId>,
}

/// A `forbid` rule of a system that fills in [`Wanted`] itself.
#[derive(Clone, Debug)]
pub struct Prohibition {
    /// The rule.
    pub span: Span,
    /// Whom it is about.
    pub who: Vec<PrincipalId>,
    /// Each object, with what they must not have on it.
    pub objects: Vec<(ObjectId, Privileges)>,
    /// The roles through which such access is meant.
    pub unless_via: BTreeSet<PrincipalId>,
}

impl Forbidden {
    /// Whether the rule is about the principal. `owner` is the one that `"*"` spares.
    pub fn is_about(&self, state: &State, id: PrincipalId, owner: Option<PrincipalId>) -> bool {
        if self.avoided.roles.contains(&id) {
            return false;
        }
        if self.who.binary_search(&id).is_ok() {
            return true;
        }
        if !self.is_about_all {
            return false;
        }
        let principal = state.principal(id);
        let is_exempt = principal.is("superuser")
            || principal.origin != Origin::Ordinary
            || Some(id) == owner
            || Some(id) == state.login;
        !is_exempt || Some(id) == state.everyone
    }
}

impl ForbiddenObjects {
    pub fn iter(&self, state: &State) -> impl Iterator<Item = ObjectId> {
        let matched = self.matched.iter().copied();
        matched.filter(|&id| !self.leaves_out(state, id))
    }

    /// Whether the rule is not about one of the `matched` objects after all. Either `except` names
    /// it, or it was matched only as a relative of tables that `except` names.
    pub fn leaves_out(&self, state: &State, id: ObjectId) -> bool {
        if self.excepted.is_empty() {
            return false;
        }
        let table = state.table_or_itself(id);
        if self.is_excepted(state, table) {
            return true;
        }
        if self.named_tables.is_empty() || self.named_tables.contains(&table) {
            return false;
        }
        let relatives = state.partitions.relatives(table);
        !relatives.is_empty() && !relatives.iter().any(|&other| self.names(state, other))
    }

    /// Whether the rule itself names a table that has a partition or a parent.
    pub fn names(&self, state: &State, table: ObjectId) -> bool {
        self.named_tables.contains(&table) && !self.is_excepted(state, table)
    }

    fn is_excepted(&self, state: &State, id: ObjectId) -> bool {
        let mut outward = state.self_and_containers(id);
        outward.any(|outer| self.excepted.contains(&outer))
    }
}

impl Wanted {
    /// Has every plan judged by this rule.
    pub fn forbid(&mut self, mut rule: Prohibition) {
        rule.who.sort_unstable();
        for run in rule.objects.chunk_by(|(_, one), (_, next)| one == next) {
            let (_, privileges) = run[0];
            let mut matched: Arc<[ObjectId]> = run.iter().map(|&(id, _)| id).collect();
            if let Some(known) = self.prohibited_objects.get(&matched) {
                matched = Arc::clone(known);
            }
            self.prohibited_objects.insert(Arc::clone(&matched));
            self.forbidden.push(Forbidden {
                span: rule.span,
                who: rule.who.clone(),
                is_about_all: false,
                privileges,
                objects: ForbiddenObjects {
                    matched,
                    ..ForbiddenObjects::default()
                },
                avoided: Avoided {
                    roles: rule.unless_via.clone(),
                    objects: BTreeSet::new(),
                },
            });
        }
    }

    /// The objects of `state` that `forbid` rules are about, some more than once.
    pub fn forbidden_objects(&self, state: &State) -> impl Iterator<Item = ObjectId> {
        let rules = self.forbidden.iter();
        rules.flat_map(|rule| rule.objects.iter(state))
    }
}
