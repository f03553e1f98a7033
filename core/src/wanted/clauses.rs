//! What a policy wants on objects.
//!
//! Each object has a list of clauses. Objects that the same rules reach share one list, so that the
//! diff judges it once for all of them. A list is stored as a shorter list and one more clause. Say
//! clause A is attached to three tables, and then B to one of those and to a fourth:
//!
//! ```text
//! list 0: empty              every other object
//! list 1: list 0, then A     orders, refunds
//! list 2: list 1, then B     cards
//! list 3: list 0, then B     staff
//! ```

use rustc_hash::FxHashMap;

use super::Wanted;
use crate::model::{ObjectId, PrincipalId, Privileges};
use crate::source::Span;

/// What one rule asks for some principals, on each object that the clause is attached to.
#[derive(Clone, Debug)]
pub(crate) struct Clause {
    /// Sorted, once the clause is attached.
    pub principals: Vec<PrincipalId>,
    pub privileges: Privileges,
    pub effect: Effect,
    pub span: Span,
}

impl Clause {
    /// Whether `who` is among its principals.
    pub fn is_about(&self, who: PrincipalId) -> bool {
        self.principals.binary_search(&who).is_ok()
    }

    /// A ladder's level is in the effect, so such a clause has no privileges.
    fn on_ladder(principal: PrincipalId, effect: Effect, span: Span) -> Self {
        Self {
            principals: vec![principal],
            privileges: Privileges::NONE,
            effect,
            span,
        }
    }
}

/// What a clause asks for its principals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    /// The privileges are given.
    Grant { with_option: bool },
    /// They are neither given nor taken.
    Keep { with_option: bool },
    /// They are taken, as a `revoke` says.
    Revoke { option_only: bool },
    /// They are taken from anyone, unless another clause gives or keeps them. A table's `revoke`
    /// does this to its columns.
    Withdraw { option_only: bool },
    /// Like `Withdraw`, for what a rule gave until it expired.
    Expired { with_option: bool },
    /// Nothing is asked, but a pattern would take them if it did not pass over the object.
    Spare,
    /// On a ladder, the principals are at exactly this level, or off it.
    Level(Option<usize>),
    /// On a ladder, their level has expired, and they may keep this one at most.
    LevelExpired { fallback: Option<usize> },
    /// Everyone but the clause's principals and those with a `Level` is brought down to the floor.
    Exclusive { floor: Option<usize> },
}

impl Effect {
    pub fn grants(self) -> bool {
        matches!(self, Self::Grant { .. })
    }

    /// Whether it lets the principal have the privileges: it grants them, or keeps them.
    pub fn allows(self) -> bool {
        matches!(self, Self::Grant { .. } | Self::Keep { .. })
    }

    /// Whether it is a `revoke` of more than the grant option.
    pub fn revokes_wholly(self) -> bool {
        self == Self::Revoke { option_only: false }
    }
}

/// A list of clauses. The default is the empty list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ClausesId(u32);

/// A list that is not empty.
#[derive(Clone, Copy, Debug)]
struct List {
    /// The index of its last clause.
    last: u32,
    rest: ClausesId,
}

/// Every clause, and which objects have which.
#[derive(Clone, Debug, Default)]
pub(super) struct ClauseLists {
    pub clauses: Vec<Clause>,
    /// The empty list is not stored, so the list with the id 1 comes first.
    lists: Vec<List>,
    by_object: Vec<ClausesId>,
}

impl ClauseLists {
    fn get(&self, id: ClausesId) -> Option<List> {
        let index = id.0.checked_sub(1)?;
        Some(self.lists[index as usize])
    }

    fn attach(&mut self, mut clause: Clause, objects: impl IntoIterator<Item = ObjectId>) {
        clause.principals.sort_unstable();
        let last = self.clauses.len() as u32;
        self.clauses.push(clause);
        // Objects that shared a list before share the longer one.
        let mut longer: FxHashMap<ClausesId, ClausesId> = FxHashMap::default();
        for object in objects {
            let index = object.index();
            if self.by_object.len() <= index {
                self.by_object.resize(index + 1, ClausesId::default());
            }
            let rest = self.by_object[index];
            self.by_object[index] = *longer.entry(rest).or_insert_with(|| {
                self.lists.push(List { last, rest });
                ClausesId(self.lists.len() as u32)
            });
        }
    }
}

impl Wanted {
    /// Wants `principal` at exactly `level` on a ladder, or off it.
    pub fn set_level(
        &mut self,
        object: ObjectId,
        principal: PrincipalId,
        level: Option<usize>,
        span: Span,
    ) {
        let clause = Clause::on_ladder(principal, Effect::Level(level), span);
        self.attach(clause, [object]);
    }

    /// Says that `principal`'s level on a ladder has expired, so that it comes down to `fallback`.
    /// This never raises it: that takes [`Self::set_level`] too.
    pub fn expire_level(
        &mut self,
        object: ObjectId,
        principal: PrincipalId,
        fallback: Option<usize>,
        span: Span,
    ) {
        let clause = Clause::on_ladder(principal, Effect::LevelExpired { fallback }, span);
        self.attach(clause, [object]);
    }

    /// Wants everyone on a ladder brought down to `floor`, or off it, but for those with a level
    /// and those in `spared`.
    pub fn make_exclusive(
        &mut self,
        object: ObjectId,
        floor: Option<usize>,
        spared: &[PrincipalId],
        span: Span,
    ) {
        let clause = Clause {
            principals: spared.to_vec(),
            privileges: Privileges::NONE,
            effect: Effect::Exclusive { floor },
            span,
        };
        self.attach(clause, [object]);
    }

    /// Whom a rule gives `privileges` on `object`.
    pub fn grantees(
        &self,
        object: ObjectId,
        privileges: Privileges,
    ) -> impl Iterator<Item = PrincipalId> {
        let giving = self
            .clauses_on(object)
            .filter(move |clause| clause.effect.grants() && clause.privileges.contains(privileges));
        giving.flat_map(|clause| clause.principals.iter().copied())
    }

    /// Adds the clause to the list of each of `objects`.
    pub(crate) fn attach(&mut self, clause: Clause, objects: impl IntoIterator<Item = ObjectId>) {
        self.lists.attach(clause, objects);
    }

    pub(crate) fn list_of(&self, object: ObjectId) -> ClausesId {
        let list = self.lists.by_object.get(object.index());
        list.copied().unwrap_or_default()
    }

    /// The clauses on an object, the last rule's first.
    pub(crate) fn clauses_on(&self, object: ObjectId) -> impl Iterator<Item = &Clause> {
        self.clauses(self.list_of(object))
    }

    /// Whether any rule grants something on the object.
    pub(crate) fn grants_on(&self, object: ObjectId) -> bool {
        self.clauses_on(object).any(|clause| clause.effect.grants())
    }

    /// The clauses of a list, the last rule's first.
    pub(crate) fn clauses(&self, mut id: ClausesId) -> impl Iterator<Item = &Clause> {
        std::iter::from_fn(move || {
            let list = self.lists.get(id)?;
            id = list.rest;
            Some(&self.lists.clauses[list.last as usize])
        })
    }

    /// The privileges on an object for which `who` has a clause whose effect `counts`.
    pub(crate) fn reached(
        &self,
        object: ObjectId,
        who: PrincipalId,
        counts: fn(Effect) -> bool,
    ) -> Privileges {
        let mut privileges = Privileges::NONE;
        for clause in self.clauses_on(object) {
            if counts(clause.effect) && clause.is_about(who) {
                privileges |= clause.privileges;
            }
        }
        privileges
    }
}
