//! What a policy wants of one state, and how far its authority reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::model::{Attributes, MemberOptions, ObjectId, Presence, PrincipalId, Privileges, State};
use crate::rules::Dialect;
use crate::source::Span;

/// How much authority a policy has over a principal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Standing {
    /// Not declared: it gains and loses only what a rule names.
    #[default]
    Unmanaged,
    External,
    /// Another team's.
    Untouchable,
    Managed(Span),
    Absent {
        span: Span,
        reassign_to: Option<PrincipalId>,
    },
    Offboarded(Span),
}

/// What a clause asks for its principals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Grant {
        with_option: bool,
    },
    /// Neither given nor taken.
    Keep {
        with_option: bool,
    },
    Revoke {
        option_only: bool,
    },
    /// Taken from anyone, unless another clause gives or keeps it. A table's `revoke` does this to its columns.
    Withdraw {
        option_only: bool,
    },
    /// Like `Withdraw`, for what a rule used to give.
    Expired {
        with_option: bool,
    },
    /// Nothing is asked, but a pattern would take it if it did not pass over the object.
    Spare,
    Level(Option<usize>),
    /// Everyone but the clause's principals and those with a `Level` is brought down to the floor.
    Exclusive {
        floor: Option<usize>,
    },
}

#[derive(Clone, Debug)]
pub(crate) struct Clause {
    pub principals: Vec<PrincipalId>,
    pub privileges: Privileges,
    pub effect: Effect,
    pub span: Span,
}

/// A list of clauses. Objects that the same rules reach share one, so that it is judged once for all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct ClausesId(u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Tie {
    Wanted(MemberOptions),
    Revoked,
    Expired,
}

/// Whose membership in a role is decided by the policy's list alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Roster {
    pub of_roles: bool,
    pub of_users: bool,
}

/// Access that nobody in `who` may have, by any path.
#[derive(Clone, Debug)]
pub(crate) struct Forbidden {
    pub span: Span,
    pub who: Vec<PrincipalId>,
    pub objects: Vec<(ObjectId, Privileges)>,
}

/// What a policy wants of one [`State`](crate::backend::State). [`Rules::resolve`](crate::backend::Rules::resolve)
/// makes it for systems with roles and grants; a system with ladders fills it in itself.
#[derive(Debug, Default)]
pub struct Wanted {
    standings: FxHashMap<PrincipalId, Standing>,
    pub(crate) attributes: BTreeMap<PrincipalId, Attributes>,
    /// By role and member.
    pub(crate) ties: BTreeMap<(PrincipalId, PrincipalId), (Tie, Span)>,
    /// The roles and members whose admin option has expired.
    pub(crate) expired_admins: BTreeSet<(PrincipalId, PrincipalId)>,
    pub(crate) rosters: FxHashMap<PrincipalId, Roster>,
    pub(crate) owners: FxHashMap<ObjectId, (PrincipalId, Span)>,
    pub(crate) forbidden: Vec<Forbidden>,
    /// The rules and memberships that expire within a month: when, and what in words.
    pub(crate) expiring: Vec<(jiff::Timestamp, String, Span)>,
    /// How the names in a question are spelled. Without it they are literal.
    pub(crate) dialect: Option<Arc<dyn Dialect>>,
    /// By object: whether managed roles lose there what no clause gives.
    pub(crate) scope: Vec<bool>,
    clauses: Vec<Clause>,
    /// Each list but the empty one, as a shorter list and one more clause.
    lists: Vec<(ClausesId, u32)>,
    list_of: Vec<ClausesId>,
}

impl Wanted {
    /// Wants `principal` at exactly `level` on a ladder, or off it.
    pub fn set_level(&mut self, object: ObjectId, principal: PrincipalId, level: Option<usize>, span: Span) {
        let clause =
            Clause { principals: vec![principal], privileges: Privileges::NONE, effect: Effect::Level(level), span };
        self.attach(clause, [object]);
    }

    /// Wants everyone on a ladder brought down to `floor`, or off it, but for those with a level and those in `spared`.
    pub fn make_exclusive(&mut self, object: ObjectId, floor: Option<usize>, spared: &[PrincipalId], span: Span) {
        let effect = Effect::Exclusive { floor };
        self.attach(Clause { principals: spared.to_vec(), privileges: Privileges::NONE, effect, span }, [object]);
    }

    /// Wants `principal` to lose its memberships, what it holds on every object of the state, and then its `login`.
    pub fn offboard(&mut self, principal: PrincipalId, span: Span) {
        self.stand(principal, Standing::Offboarded(span));
    }

    /// Whether `principal` is offboarded.
    pub fn is_offboarded(&self, principal: PrincipalId) -> bool {
        matches!(self.standing(principal), Standing::Offboarded(_))
    }

    /// Whether `principal` loses what no rule gives it.
    pub fn is_managed(&self, principal: PrincipalId) -> bool {
        matches!(self.standing(principal), Standing::Managed(_))
    }

    /// Whether managed roles lose what no rule gives them on `object`.
    pub fn is_in_scope(&self, object: ObjectId) -> bool {
        self.scope.get(object.at()).is_some_and(|&is_in| is_in)
    }

    /// Each managed role with the attributes that the policy states.
    pub fn attributes(&self) -> impl Iterator<Item = (PrincipalId, &Attributes)> {
        self.attributes.iter().map(|(&id, attributes)| (id, attributes))
    }

    /// The schemas of a database that are out of scope, other than the system's own.
    pub(crate) fn schemas_left_out(&self, state: &State, database: ObjectId) -> impl Iterator<Item = ObjectId> {
        state.children(Some(database)).iter().copied().filter(|&id| {
            let object = state.object(id);
            Some(object.kind) == state.vocabulary.schema
                && object.presence == Presence::Ordinary
                && !self.is_in_scope(id)
        })
    }

    pub(crate) fn standing(&self, principal: PrincipalId) -> Standing {
        self.standings.get(&principal).copied().unwrap_or_default()
    }

    pub(crate) fn stand(&mut self, principal: PrincipalId, standing: Standing) {
        self.standings.insert(principal, standing);
    }

    pub(crate) fn attach(&mut self, clause: Clause, objects: impl IntoIterator<Item = ObjectId>) {
        let added = self.clauses.len() as u32;
        self.clauses.push(clause);
        let mut longer: FxHashMap<ClausesId, ClausesId> = FxHashMap::default();
        for object in objects {
            if self.list_of.len() <= object.at() {
                self.list_of.resize(object.at() + 1, ClausesId::default());
            }
            let list = &mut self.list_of[object.at()];
            *list = *longer.entry(*list).or_insert_with(|| {
                self.lists.push((*list, added));
                ClausesId(self.lists.len() as u32)
            });
        }
    }

    pub(crate) fn list_of(&self, object: ObjectId) -> ClausesId {
        self.list_of.get(object.at()).copied().unwrap_or_default()
    }

    /// The privileges on an object for which `who` has a clause whose effect `is_it`.
    pub(crate) fn reached(&self, id: ObjectId, who: PrincipalId, is_it: fn(Effect) -> bool) -> Privileges {
        let clauses = self.clauses(self.list_of(id)).filter(|clause| is_it(clause.effect));
        clauses.filter(|clause| clause.principals.contains(&who)).map(|clause| clause.privileges).collect()
    }

    /// The clauses of a list, the last rule's first.
    pub(crate) fn clauses(&self, list: ClausesId) -> impl Iterator<Item = &Clause> {
        let link = |list: ClausesId| list.0.checked_sub(1).map(|at| self.lists[at as usize]);
        std::iter::successors(link(list), move |&(shorter, _)| link(shorter)).map(|(_, at)| &self.clauses[at as usize])
    }
}
