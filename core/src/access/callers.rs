//! For whom a view or a routine works, given the checks that the server makes below it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::gates::{Check, SharedPrincipals};
use super::reach::EffectiveAccess;
use crate::model::{Dependency, Need, ObjectId, PrincipalId, Privileges, Rights, SelfGrant};

/// Views that are nested deeper than this are taken to work, which can only name too many.
const DEEPEST_CHECK: usize = 100;

/// The roles for which something works when they are the caller.
#[derive(Clone)]
pub(super) enum Callers {
    All,
    Only(SharedPrincipals),
}

impl Callers {
    pub fn nobody() -> Self {
        Self::Only(Rc::default())
    }

    pub fn contains(&self, role: PrincipalId) -> bool {
        match self {
            Self::All => true,
            Self::Only(roles) => roles.contains(&role),
        }
    }

    pub fn is_nobody(&self) -> bool {
        matches!(self, Self::Only(roles) if roles.is_empty())
    }

    /// Whether every one of `other` is among these.
    pub fn covers(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::All, _) => true,
            (Self::Only(_), Self::All) => false,
            (Self::Only(own), Self::Only(other)) => {
                Rc::ptr_eq(own, other) || own.is_superset(other)
            }
        }
    }

    /// Those who are in both.
    pub fn and(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self.covers(other) => other.clone(),
            (Self::Only(own), Self::Only(other)) => Self::Only(Rc::new(&**own & &**other)),
            _ => self.clone(),
        }
    }

    /// Those who are in either.
    pub fn or(&self, other: &Self) -> Self {
        match (self, other) {
            _ if self.covers(other) => self.clone(),
            (Self::Only(own), Self::Only(other)) => Self::Only(Rc::new(&**own | &**other)),
            _ => Self::All,
        }
    }
}

/// What makes a check pass that would fail.
#[derive(Clone)]
pub(super) struct Repair {
    pub check: Check,
    /// Who is checked. `None` stands for the caller.
    pub grantee: Option<PrincipalId>,
    /// The last of these is to go to that role.
    pub grants: Vec<SelfGrant>,
}

impl Repair {
    fn is_same_as(&self, other: &Self) -> bool {
        self.grantee == other.grantee
            && self.grants == other.grants
            && self.check.passing == other.check.passing
    }
}

/// The outcome of some checks.
#[derive(Clone)]
pub(super) struct Verdict {
    pub callers: Callers,
    pub repairs: Vec<Repair>,
}

impl Verdict {
    pub const ALL: Self = Self {
        callers: Callers::All,
        repairs: Vec::new(),
    };

    fn nobody() -> Self {
        Self {
            callers: Callers::nobody(),
            repairs: Vec::new(),
        }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.callers = self.callers.and(&other.callers);
        for repair in other.repairs {
            if !self.repairs.iter().any(|known| known.is_same_as(&repair)) {
                self.repairs.push(repair);
            }
        }
        self
    }

    /// The same once `role` has become the caller, so that the first caller no longer matters.
    fn for_caller(mut self, role: Option<PrincipalId>) -> Self {
        if role.is_some_and(|role| !self.callers.contains(role)) {
            return Self::nobody();
        }
        for repair in &mut self.repairs {
            repair.grantee = repair.grantee.or(role);
        }
        self.callers = Callers::All;
        self
    }
}

#[derive(PartialEq, Eq, Hash)]
struct Usage {
    object: ObjectId,
    privileges: Privileges,
}

/// Makes the checks that the server would.
pub(super) struct Checker<'c, 'a> {
    access: &'c EffectiveAccess<'a>,
    /// A principal who is taken to make each check pass that it can.
    repairer: Option<PrincipalId>,
    working: FxHashMap<Usage, Verdict>,
    /// The checks that have failed, or that fail for some callers.
    pub failing: Vec<Check>,
}

impl<'c, 'a> Checker<'c, 'a> {
    pub fn new(access: &'c EffectiveAccess<'a>, repairer: Option<PrincipalId>) -> Self {
        Self {
            access,
            repairer,
            working: FxHashMap::default(),
            failing: Vec::new(),
        }
    }

    /// For whom a dependency does its part, where `below` says for whom its object works.
    pub fn through(&mut self, dependency: &Dependency, below: Verdict) -> Verdict {
        let owner = self.access.state.object(dependency.dependent).owner;
        match dependency.rights {
            Rights::Stored => Verdict::ALL,
            Rights::Unchecked => below,
            Rights::Cascade => match self.access.state.object(dependency.object).owner {
                Some(role) if below.callers.contains(role) => below.for_caller(Some(role)),
                _ => below,
            },
            Rights::Caller => below.and(self.check(dependency, None)),
            Rights::Owner => below.and(self.check(dependency, owner).for_caller(owner)),
            Rights::Definer => below.and(self.check(dependency, owner)).for_caller(owner),
        }
    }

    /// For whom using the object gets past all the checks that come before its first row.
    pub fn works(&mut self, object: ObjectId, privileges: Privileges) -> Verdict {
        let mut verdict = self.has_what_it_requires(object, privileges, 0);
        for &dependency in self.access.uses().made_by(object) {
            if dependency.need == Need::ForItsRows && dependency.upon.contains(privileges) {
                verdict = verdict.and(self.through(dependency, Verdict::ALL));
            }
        }
        verdict
    }

    fn has_what_it_requires(
        &mut self,
        object: ObjectId,
        privileges: Privileges,
        depth: usize,
    ) -> Verdict {
        let dependencies = self.access.uses().made_by(object);
        if dependencies.is_empty() || depth > DEEPEST_CHECK {
            return Verdict::ALL;
        }
        if let Some(known) = self.working.get(&Usage { object, privileges }) {
            return known.clone();
        }
        // Views can be made to refer to each other, and this ends the circle.
        let usage = Usage { object, privileges };
        self.working.insert(usage, Verdict::ALL);

        let mut verdict = Verdict::ALL;
        for &dependency in dependencies {
            if dependency.need == Need::Required && dependency.upon.contains(privileges) {
                let below =
                    self.has_what_it_requires(dependency.object, dependency.privileges, depth + 1);
                verdict = verdict.and(self.through(dependency, below));
            }
        }
        let usage = Usage { object, privileges };
        self.working.insert(usage, verdict.clone());
        verdict
    }

    /// Who may do what the dependency does. `checked` is the one role that matters, if known.
    fn check(&mut self, dependency: &Dependency, checked: Option<PrincipalId>) -> Verdict {
        let mut verdict = Verdict::ALL;
        for check in self.access.checks_of(dependency) {
            if checked.is_some_and(|role| check.passing.contains(&role)) {
                continue;
            }
            if let Some(repairer) = self.repairer
                && let Some(grants) = self.access.grants_to_pass(&check, repairer, repairer)
            {
                verdict.repairs.push(Repair {
                    check,
                    grantee: checked,
                    grants,
                });
            } else {
                let passing = Callers::Only(Rc::clone(&check.passing));
                verdict.callers = verdict.callers.and(&passing);
                self.failing.push(check);
            }
        }
        verdict
    }
}
