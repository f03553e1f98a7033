//! What a policy wants of one state, and how far its authority reaches.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::model::{
    Attributes, MemberOptions, ObjectId, Principal, PrincipalId, Privileges, State,
};
use crate::options::Removal;
use crate::rules::{Dialect, Unlisted};
use crate::source::{Span, Spanned};

/// How much authority a policy has over a principal.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Management {
    /// Not declared: it gains and loses only what a rule names.
    #[default]
    Unmanaged,
    External,
    /// Another team's.
    OtherTeams,
    Managed(Span),
    Absent {
        span: Span,
        reassign_to: Option<PrincipalId>,
    },
    Offboarded(Span),
}

/// Objects that a rule leaves out, and that its default reaches all the same when one of them is made again.
#[derive(Clone, Debug)]
pub(crate) struct FutureException {
    pub rule: Span,
    pub principals: Vec<PrincipalId>,
    pub futures: Vec<ObjectId>,
    /// The objects or patterns, as a policy writes them.
    pub names: Vec<String>,
}

/// Access under nearly the name that an expired entry has, and that does not exist.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Suspect {
    /// The entry.
    pub span: Span,
    pub holder: PrincipalId,
    pub leftover: Leftover,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Leftover {
    Role(PrincipalId),
    Privileges(ObjectId, Privileges),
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
pub(crate) enum WantedMembership {
    Wanted(MemberOptions),
    Revoked,
    Expired,
}

/// Whose membership in a role is decided by the policy's list alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExclusiveMembers {
    pub of_roles: bool,
    pub of_users: bool,
}

impl ExclusiveMembers {
    /// Whether the list decides about this sort of principal.
    pub fn lists(self, principal: &Principal) -> bool {
        if principal.is_user() {
            self.of_users
        } else {
            self.of_roles
        }
    }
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
#[derive(Clone, Debug, Default)]
pub struct Wanted {
    managements: FxHashMap<PrincipalId, Management>,
    pub(crate) attributes: BTreeMap<PrincipalId, Attributes>,
    /// By role and member.
    pub(crate) memberships: BTreeMap<(PrincipalId, PrincipalId), (WantedMembership, Span)>,
    /// By role and member, when each expired membership ran out.
    pub(crate) expiries: BTreeMap<(PrincipalId, PrincipalId), jiff::Timestamp>,
    /// The roles and members whose admin option has expired.
    pub(crate) expired_admins: BTreeSet<(PrincipalId, PrincipalId)>,
    pub(crate) exclusive_members: FxHashMap<PrincipalId, ExclusiveMembers>,
    pub(crate) owners: FxHashMap<ObjectId, (PrincipalId, Span)>,
    pub(crate) forbidden: Vec<Forbidden>,
    /// The rules and memberships that expire within a month: when, and what in words.
    pub(crate) expiring: Vec<(jiff::Timestamp, String, Span)>,
    pub(crate) future_exceptions: Vec<FutureException>,
    /// The objects that a pattern would have given something on, had it not skipped them.
    pub(crate) skipped: BTreeSet<ObjectId>,
    /// Why a `forbid` rule or a removal cannot be vouched for, with its line.
    pub(crate) unverified: BTreeSet<(Span, String)>,
    pub(crate) suspects: Vec<Suspect>,
    /// The accounts of those who have left, whether they exist or not, each with the person's line.
    pub(crate) leavers: Vec<Spanned<PrincipalId>>,
    /// `None` in a system whose policies do not list roles.
    pub(crate) unlisted: Option<Unlisted>,
    /// Every principal that the policy names anywhere.
    pub(crate) named: FxHashSet<PrincipalId>,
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
    pub fn set_level(
        &mut self,
        object: ObjectId,
        principal: PrincipalId,
        level: Option<usize>,
        span: Span,
    ) {
        let clause = Clause {
            principals: vec![principal],
            privileges: Privileges::NONE,
            effect: Effect::Level(level),
            span,
        };
        self.attach(clause, [object]);
    }

    /// Wants everyone on a ladder brought down to `floor`, or off it, but for those with a level and those in `spared`.
    pub fn make_exclusive(
        &mut self,
        object: ObjectId,
        floor: Option<usize>,
        spared: &[PrincipalId],
        span: Span,
    ) {
        let effect = Effect::Exclusive { floor };
        self.attach(
            Clause {
                principals: spared.to_vec(),
                privileges: Privileges::NONE,
                effect,
                span,
            },
            [object],
        );
    }

    /// Wants `principal` to lose its memberships, what it holds on every object of the state, and then its `login`.
    pub fn offboard(&mut self, principal: PrincipalId, span: Span) {
        self.leavers.push(Spanned {
            value: principal,
            span,
        });
        // Dropping the account does all that and more.
        if !matches!(self.management(principal), Management::Absent { .. }) {
            self.attributes.remove(&principal);
            self.set_management(principal, Management::Offboarded(span));
        }
    }

    /// Whether `principal` is `absent`, and so to be dropped.
    pub(crate) fn is_dropped(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Absent { .. })
    }

    /// Whether `principal` is offboarded.
    pub fn is_offboarded(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Offboarded(_))
    }

    /// The accounts of those who have left, whether they exist or not.
    pub fn leavers(&self) -> impl Iterator<Item = PrincipalId> {
        self.leavers.iter().map(|leaver| leaver.value)
    }

    /// Whether the policy may still give `principal` something, or put someone in it.
    pub fn is_staying(&self, principal: PrincipalId) -> bool {
        matches!(
            self.management(principal),
            Management::Unmanaged | Management::External | Management::Managed(_)
        )
    }

    /// Whether `principal` loses what no rule gives it.
    pub fn is_managed(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Managed(_))
    }

    /// Whether managed roles lose what no rule gives them on `object`.
    pub fn is_in_scope(&self, object: ObjectId) -> bool {
        self.scope.get(object.index()).is_some_and(|&is_in| is_in)
    }

    /// Each managed role with the attributes that the policy states.
    pub fn attributes(&self) -> impl Iterator<Item = (PrincipalId, &Attributes)> {
        self.attributes
            .iter()
            .map(|(&id, attributes)| (id, attributes))
    }

    /// Whether the policy has a `forbid` rule that finds something.
    pub fn forbids(&self) -> bool {
        !self.forbidden.is_empty()
    }

    /// Whether the policy ends this membership in so many words, and not just by leaving it out.
    pub fn ends_membership(&self, role: PrincipalId, member: PrincipalId) -> bool {
        matches!(
            self.memberships.get(&(role, member)),
            Some((WantedMembership::Revoked | WantedMembership::Expired, _))
        )
    }

    /// Whom a rule gives `privileges` on `object`.
    pub fn grantees(
        &self,
        object: ObjectId,
        privileges: Privileges,
    ) -> impl Iterator<Item = PrincipalId> {
        let grants = self
            .clauses(self.list_of(object))
            .filter(|clause| matches!(clause.effect, Effect::Grant { .. }));
        let giving = grants.filter(move |clause| clause.privileges.contains(privileges));
        giving.flat_map(|clause| clause.principals.iter().copied())
    }

    /// Whether the policy wants `member` in `role`.
    pub fn wants_membership(&self, role: PrincipalId, member: PrincipalId) -> bool {
        matches!(
            self.memberships.get(&(role, member)),
            Some((WantedMembership::Wanted(_), _))
        )
    }

    /// Gives up every wish but `removals`. What the rules give is still kept where it is held, so that neither an
    /// expiry nor a leaver's grant option takes it along.
    pub(crate) fn keep_only(&mut self, removals: &[Removal], state: &State) {
        let expires = removals.contains(&Removal::Expired);
        for standing in self
            .managements
            .values_mut()
            .filter(|standing| **standing != Management::OtherTeams)
        {
            *standing = Management::External;
        }
        if !removals.contains(&Removal::Offboarded) {
            self.leavers.clear();
        }
        for leaver in &self.leavers {
            self.managements
                .insert(leaver.value, Management::Offboarded(leaver.span));
        }
        for clause in &mut self.clauses {
            match clause.effect {
                Effect::Grant { with_option } => clause.effect = Effect::Keep { with_option },
                Effect::Keep { .. } => {}
                Effect::Expired { .. } if expires => {}
                _ => (clause.effect, clause.principals) = (Effect::Spare, Vec::new()),
            }
        }
        if !expires {
            self.expired_admins.clear();
            self.suspects.clear();
        }
        self.keep_held_memberships(expires, state);
        self.attributes.clear();
        self.exclusive_members.clear();
        self.owners.clear();
        self.future_exceptions.clear();
        self.skipped.clear();
        self.unlisted = None;
    }

    fn keep_held_memberships(&mut self, expires: bool, state: &State) {
        let mut held: FxHashMap<_, MemberOptions> = FxHashMap::default();
        for row in &state.memberships {
            let options = held.entry((row.role, row.member)).or_default();
            *options = options.union(row.options);
        }
        self.memberships
            .retain(|pair, (tie, _)| match (*tie, held.get(pair)) {
                (WantedMembership::Wanted(stated), Some(&options)) => {
                    let admin =
                        options.admin && (stated.admin || !self.expired_admins.contains(pair));
                    *tie = WantedMembership::Wanted(MemberOptions { admin, ..options });
                    true
                }
                (WantedMembership::Expired, _) => expires,
                _ => false,
            });
    }

    pub(crate) fn management(&self, principal: PrincipalId) -> Management {
        self.managements
            .get(&principal)
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn set_management(&mut self, principal: PrincipalId, standing: Management) {
        self.managements.insert(principal, standing);
    }

    pub(crate) fn attach(&mut self, clause: Clause, objects: impl IntoIterator<Item = ObjectId>) {
        let added = self.clauses.len() as u32;
        self.clauses.push(clause);
        let mut longer: FxHashMap<ClausesId, ClausesId> = FxHashMap::default();
        for object in objects {
            if self.list_of.len() <= object.index() {
                self.list_of
                    .resize(object.index() + 1, ClausesId::default());
            }
            let list = &mut self.list_of[object.index()];
            *list = *longer.entry(*list).or_insert_with(|| {
                self.lists.push((*list, added));
                ClausesId(self.lists.len() as u32)
            });
        }
    }

    pub(crate) fn list_of(&self, object: ObjectId) -> ClausesId {
        self.list_of
            .get(object.index())
            .copied()
            .unwrap_or_default()
    }

    /// The privileges on an object for which `who` has a clause whose effect `is_it`.
    pub(crate) fn reached(
        &self,
        id: ObjectId,
        who: PrincipalId,
        is_it: fn(Effect) -> bool,
    ) -> Privileges {
        let clauses = self
            .clauses(self.list_of(id))
            .filter(|clause| is_it(clause.effect));
        clauses
            .filter(|clause| clause.principals.contains(&who))
            .map(|clause| clause.privileges)
            .collect()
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
    pub(crate) fn clauses(&self, list: ClausesId) -> impl Iterator<Item = &Clause> {
        let link = |list: ClausesId| list.0.checked_sub(1).map(|at| self.lists[at as usize]);
        std::iter::successors(link(list), move |&(shorter, _)| link(shorter))
            .map(|(_, at)| &self.clauses[at as usize])
    }
}
