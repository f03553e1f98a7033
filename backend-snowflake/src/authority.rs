//! What the session's roles allow.

use regrant_core::backend::{ObjectId, PrincipalId, Privileges, State};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::kinds::{ACCOUNT, MANAGE_GRANTS};
use crate::read::Survey;

/// The roles that each principal is a member of.
#[derive(Default)]
pub(crate) struct Hierarchy(FxHashMap<PrincipalId, Vec<PrincipalId>>);

impl Hierarchy {
    pub fn new(state: &State) -> Self {
        let mut hierarchy = Self::default();
        state
            .memberships
            .iter()
            .for_each(|row| hierarchy.join(row.member, row.role));
        hierarchy
    }

    pub fn join(&mut self, member: PrincipalId, role: PrincipalId) {
        self.0.entry(member).or_default().push(role);
    }

    /// The principals given, and every role that they hold.
    pub fn beneath(
        &self,
        principals: impl IntoIterator<Item = PrincipalId>,
    ) -> FxHashSet<PrincipalId> {
        let (mut found, mut pending) = (FxHashSet::default(), Vec::from_iter(principals));
        while let Some(next) = pending.pop() {
            if found.insert(next) {
                pending.extend(self.0.get(&next).into_iter().flatten());
            }
        }
        found
    }
}

pub(crate) struct Authority<'a> {
    state: &'a State,
    active: FxHashSet<PrincipalId>,
}

impl<'a> Authority<'a> {
    pub fn new(state: &'a State, survey: &Survey) -> Self {
        let hierarchy = Hierarchy::new(state);
        // A secondary role is gone from the session as soon as the user loses it.
        let held = hierarchy.beneath(state.login);
        let secondary = survey
            .secondary_roles
            .iter()
            .filter_map(|name| state.find_principal(name));
        let in_use = secondary
            .filter(|role| held.contains(role))
            .chain(state.find_principal(&survey.role));
        Self {
            state,
            active: hierarchy.beneath(in_use.chain(state.everyone)),
        }
    }

    /// Secondary roles do not count for CREATE.
    pub fn to_create(state: &'a State, survey: &Survey) -> Self {
        let in_use = state
            .find_principal(&survey.role)
            .into_iter()
            .chain(state.everyone);
        Self {
            state,
            active: Hierarchy::new(state).beneath(in_use),
        }
    }

    pub fn is_active(&self, role: PrincipalId) -> bool {
        self.active.contains(&role)
    }

    pub fn owns(&self, object: ObjectId) -> bool {
        self.state
            .object(object)
            .owner
            .is_some_and(|owner| self.is_active(owner))
    }

    pub fn holds(&self, privilege: &str, object: ObjectId) -> bool {
        let wanted = self.state.kind(object).set(&[privilege]);
        self.owns(object)
            || self
                .state
                .entries(object)
                .iter()
                .any(|entry| self.is_active(entry.grantee) && entry.privileges.overlaps(wanted))
    }

    /// What it may pass on without being the owner.
    pub fn grantable(&self, object: ObjectId) -> Privileges {
        self.state
            .entries(object)
            .iter()
            .filter(|entry| self.is_active(entry.grantee))
            .map(|entry| entry.grantable)
            .collect()
    }

    pub fn holds_on_account(&self, privilege: &str) -> bool {
        self.state
            .find(None, ACCOUNT, "")
            .is_some_and(|account| self.holds(privilege, account))
    }

    /// Whether it sees, and may change, every grant.
    pub fn manages_grants(&self) -> bool {
        self.holds_on_account(MANAGE_GRANTS)
    }
}
