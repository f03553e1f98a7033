//! Whom the matrix is about: the policy's people, every other login, and everyone.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashMap;
use serde::Serialize;

use crate::access::lookup;
use crate::diff::TargetDiff;
use crate::graph::Edge;
use crate::model::PrincipalId;
use crate::people::People;
use crate::plan::TargetPlan;
use crate::words::printable;

/// Someone who has an account on one or more targets.
#[derive(Serialize)]
pub(super) struct Person {
    name: String,
    /// The roles that their accounts are directly in.
    roles: BTreeSet<String>,
    /// Whether the policy knows them as a person, and not just the server as a login.
    is_named: bool,
    is_everyone: bool,
}

/// The principals of one target that belong to a [`Person`], with that person's index.
pub(super) type Accounts = FxHashMap<PrincipalId, usize>;

pub(super) struct ListedPeople {
    pub people: Vec<Person>,
    /// One for each plan.
    pub accounts: Vec<Accounts>,
}

/// People are listed in this order, and accounts on several targets are one person's if they agree
/// in it.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Identity<'a> {
    /// One of the policy's people.
    Person(&'a str),
    OtherLogin(&'a str),
    Everyone(&'a str),
}

struct Account {
    target: usize,
    principal: PrincipalId,
}

impl ListedPeople {
    pub fn new(policy_people: &People, plans: &[TargetPlan]) -> Self {
        let mut by_identity: BTreeMap<Identity<'_>, Vec<Account>> = BTreeMap::new();
        for (target, plan) in plans.iter().enumerate() {
            for (principal, identity) in identities(policy_people, &plan.diff) {
                let account = Account { target, principal };
                by_identity.entry(identity).or_default().push(account);
            }
        }

        let mut people = Vec::new();
        let mut accounts = vec![Accounts::default(); plans.len()];
        for (identity, own_accounts) in by_identity {
            for account in own_accounts {
                accounts[account.target].insert(account.principal, people.len());
            }
            let (Identity::Person(name) | Identity::OtherLogin(name) | Identity::Everyone(name)) =
                identity;
            people.push(Person {
                name: printable(name).into_owned(),
                roles: BTreeSet::new(),
                is_named: matches!(identity, Identity::Person(_)),
                is_everyone: matches!(identity, Identity::Everyone(_)),
            });
        }

        for (plan, accounts) in plans.iter().zip(&accounts) {
            let state = plan.before();
            for row in &state.memberships {
                if let Some(&person) = accounts.get(&row.member)
                    && Edge::InheritOrSet.allows(row.options)
                {
                    let role = printable(state.name(row.role)).into_owned();
                    people[person].roles.insert(role);
                }
            }
        }
        Self { people, accounts }
    }
}

fn identities<'a>(
    people: &'a People,
    diff: &'a TargetDiff,
) -> FxHashMap<PrincipalId, Identity<'a>> {
    let state = &diff.before;
    let mut identities = FxHashMap::default();
    for (id, principal) in state.principals() {
        if principal.can_log_in() {
            identities.insert(id, Identity::OtherLogin(state.name(id)));
        }
    }
    for person in people.names() {
        if let Some(account) = lookup::account(diff, people, person) {
            identities.insert(account, Identity::Person(person));
        }
    }
    if let Some(everyone) = state.everyone {
        identities.insert(everyone, Identity::Everyone(state.name(everyone)));
    }
    identities
}
