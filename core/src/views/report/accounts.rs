//! Finding the routes of one target's accounts, once for all that are alike.
//!
//! A path leaves out whose it is, so those who are alike share theirs. The exception is a
//! self-grant, whose statement names its principal.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;

use super::people::Accounts;
use crate::access::{Alike, EffectiveAccess, TracedRoute};
use crate::diff::TargetDiff;
use crate::model::PrincipalId;

pub(super) struct ListedAccounts<'a> {
    accounts: &'a Accounts,
    alike: Alike,
}

/// People who have the same routes to one object.
pub(super) struct Sharing<'r> {
    pub people: Vec<usize>,
    /// Never empty.
    pub routes: Vec<&'r TracedRoute>,
}

impl<'a> ListedAccounts<'a> {
    pub fn new(diff: &TargetDiff, access: &EffectiveAccess<'_>, accounts: &'a Accounts) -> Self {
        // A path shows the reason of a membership, which is not that of the role's other members.
        let mut with_reason = FxHashSet::default();
        for (ends, membership) in &diff.wanted.memberships {
            if diff.provenance.reason(membership.span).is_some() {
                with_reason.insert(ends.member);
            }
        }
        Self {
            accounts,
            alike: Alike::apart_from(with_reason, &[access], |id| accounts.contains_key(&id)),
        }
    }

    /// The routes of the first of each class, and the self-grants of the others. `search` finds the
    /// routes of those whom it is asked about.
    pub fn trace(
        &self,
        mut search: impl FnMut(&dyn Fn(PrincipalId) -> bool) -> Vec<TracedRoute>,
    ) -> Vec<TracedRoute> {
        let mut routes = search(&|id| self.alike.is_first(id));
        let mut others: FxHashSet<PrincipalId> = FxHashSet::default();
        for traced in routes.iter().filter(|traced| is_personal(traced)) {
            others.extend(&self.alike.class_of(traced.route.actor.principal)[1..]);
        }
        if !others.is_empty() {
            let theirs = search(&|id| others.contains(&id));
            routes.extend(theirs.into_iter().filter(is_personal));
        }
        routes
    }

    /// Who has which of the `routes` that [`Self::trace`] has found to one object.
    pub fn share_out<'r>(&self, routes: impl Iterator<Item = &'r TracedRoute>) -> Vec<Sharing<'r>> {
        let mut by_account: BTreeMap<PrincipalId, Vec<&TracedRoute>> = BTreeMap::new();
        for traced in routes {
            let account = traced.route.actor.principal;
            by_account.entry(account).or_default().push(traced);
        }

        let mut sharings = Vec::new();
        while let Some((first, mut routes)) = by_account.pop_first() {
            let class = self.alike.class_of(first);
            let is_shared = !routes.iter().any(|traced| is_personal(traced));
            if is_shared || class.len() == 1 {
                let people = class.iter().map(|id| self.accounts[id]).collect();
                sharings.push(Sharing { people, routes });
                continue;
            }
            sharings.push(self.sole(first, routes.clone()));
            routes.retain(|traced| !is_personal(traced));
            for &other in &class[1..] {
                let mut own = routes.clone();
                own.extend(by_account.remove(&other).unwrap_or_default());
                if !own.is_empty() {
                    sharings.push(self.sole(other, own));
                }
            }
        }
        // So the page is the same whatever ids the read gave.
        sharings.sort_by_cached_key(|sharing| sharing.people.iter().min().copied());
        sharings
    }

    fn sole<'r>(&self, account: PrincipalId, routes: Vec<&'r TracedRoute>) -> Sharing<'r> {
        let people = vec![self.accounts[&account]];
        Sharing { people, routes }
    }
}

fn is_personal(traced: &TracedRoute) -> bool {
    traced.route.is_self_granted()
}
