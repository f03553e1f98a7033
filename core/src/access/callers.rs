//! For whom a view or a routine works, given the checks that the server makes below it.

use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::gates::SharedPrincipals;
use super::holding::translate;
use super::reach::EffectiveAccess;
use crate::model::{Dependency, ObjectId, PrincipalId, Privileges, Rights};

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

/// A role that an admin has to grant so that a check passes.
#[derive(Clone, Copy)]
pub(super) struct Loan {
    pub role: PrincipalId,
    /// Who needs it. `None` stands for the caller.
    pub borrower: Option<PrincipalId>,
}

/// The outcome of some checks.
#[derive(Clone)]
pub(super) struct Verdict {
    pub callers: Callers,
    pub loans: Vec<Loan>,
}

impl Verdict {
    pub const ALL: Self = Self {
        callers: Callers::All,
        loans: Vec::new(),
    };

    fn nobody() -> Self {
        Self {
            callers: Callers::nobody(),
            loans: Vec::new(),
        }
    }

    pub fn and(mut self, other: Self) -> Self {
        self.callers = self.callers.and(&other.callers);
        for loan in other.loans {
            let mut known = self.loans.iter();
            if !known.any(|old| old.role == loan.role && old.borrower == loan.borrower) {
                self.loans.push(loan);
            }
        }
        self
    }

    /// The same once `role` has become the caller, so that the first caller no longer matters.
    fn for_caller(mut self, role: Option<PrincipalId>) -> Self {
        if role.is_some_and(|role| !self.callers.contains(role)) {
            return Self::nobody();
        }
        for loan in &mut self.loans {
            loan.borrower = loan.borrower.or(role);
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
    /// Roles that anyone can be given, since the principal in question is their admin.
    lendable: &'c [PrincipalId],
    working: FxHashMap<Usage, Verdict>,
    /// The roles that pass a check which someone else fails. Only an admin of one of them can make
    /// more things work.
    pub worth_lending: Vec<Callers>,
}

impl<'c, 'a> Checker<'c, 'a> {
    pub fn new(access: &'c EffectiveAccess<'a>, lendable: &'c [PrincipalId]) -> Self {
        Self {
            access,
            lendable,
            working: FxHashMap::default(),
            worth_lending: Vec::new(),
        }
    }

    /// For whom a dependency does its part, where `below` says for whom its object works.
    pub fn through(&mut self, dependency: &Dependency, below: Verdict) -> Verdict {
        let owner = self.access.state.object(dependency.dependent).owner;
        match dependency.rights {
            Rights::Stored => Verdict::ALL,
            Rights::Unchecked => below,
            Rights::Caller => below.and(self.check(dependency, None)),
            Rights::Owner => below.and(self.check(dependency, owner).for_caller(owner)),
            Rights::Definer => below.and(self.check(dependency, owner)).for_caller(owner),
        }
    }

    /// For whom using the object gets past all the checks that it cannot do without.
    pub fn works(&mut self, object: ObjectId, privileges: Privileges) -> Verdict {
        self.works_at_depth(object, privileges, 0)
    }

    fn works_at_depth(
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
            if dependency.is_required && dependency.upon.contains(privileges) {
                let below =
                    self.works_at_depth(dependency.object, dependency.privileges, depth + 1);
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
        for passing in self.access.checks_of(dependency) {
            if checked.is_some_and(|role| passing.contains(role)) {
                continue;
            }
            match self.lendable.iter().find(|&&role| passing.contains(role)) {
                Some(&role) => verdict.loans.push(Loan {
                    role,
                    borrower: checked,
                }),
                None => verdict.callers = verdict.callers.and(&passing),
            }
            self.worth_lending.push(passing);
        }
        verdict
    }
}

impl EffectiveAccess<'_> {
    /// For each check that the server makes of a dependency, the roles that pass it.
    pub(super) fn checks_of(&self, dependency: &Dependency) -> Vec<Callers> {
        let mut checks = Vec::new();
        if dependency.is_by_name {
            for gate in self.gates_before(dependency.object) {
                if !gate.is_entered_at_login {
                    checks.push(Callers::Only(gate.admitted));
                }
            }
        }
        for index in dependency.privileges.indexes() {
            checks.extend(self.checks_of_privilege(dependency, Privileges::one(index)));
        }
        checks
    }

    /// One check on the object, or one for each column where columns have grants of their own.
    pub(super) fn checks_of_privilege(
        &self,
        dependency: &Dependency,
        privilege: Privileges,
    ) -> Vec<Callers> {
        let state = self.state;
        let table = dependency.object;
        let on_table = Callers::Only(self.holders(table, privilege));
        if state.columns(table).all(|id| state.entries(id).is_empty()) {
            return vec![on_table];
        }

        let mut on_columns = Vec::new();
        let mut on_any = on_table.clone();
        let used = dependency.columns.as_deref();
        for column in state.columns(table) {
            let name = state.object(column).name();
            if used.is_some_and(|used| !used.is_empty() && !used.iter().any(|each| each == name)) {
                continue;
            }
            let holders = self.holders(column, translate(state, privilege, table, column));
            on_columns.push(on_table.or(&Callers::Only(Rc::clone(&holders))));
            on_any = on_any.or(&Callers::Only(holders));
        }
        // `count(*)` takes any one column. So may a write, or a routine whose text does not tell.
        if !dependency.is_required || used == Some(&[]) || on_columns.is_empty() {
            return vec![on_any];
        }
        on_columns
    }
}
