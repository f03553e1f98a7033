//! Keeping a name in a directory from taking over a role that is no person's.
//!
//! Whoever can edit a directory is not always trusted with the databases, and names collide by
//! chance too. If a new entry were called `payroll`, `logins` would let someone log in as that role,
//! and a group would hand its access to all of the role's members.

use std::cell::LazyCell;

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::roles::RoleInstance;
use crate::model::{Origin, Principal, PrincipalId, State};
use crate::problems::Problem;
use crate::rules::RuleKind;
use crate::source::Spanned;
use crate::wanted::{WantedLogins, WantedMembership};

const HELP: &str = "under `people`, give the person another account with `accounts`, or none with \
                    `not_on`; if it is theirs, name it under `accounts`";

impl Resolver<'_> {
    /// Checks each account that a directory named. All memberships must be known by now.
    pub fn check_takeovers(&self, instances: &[RoleInstance<'_>]) {
        let with_members = LazyCell::new(|| self.roles_with_members());
        let mut checked = FxHashSet::default();
        if let Some(logins) = &self.wanted.logins {
            let accounts = self.logins_from_directories(logins);
            if !accounts.is_empty() {
                self.check_logins(&accounts, instances, &with_members);
            }
            checked.extend(&logins.accounts);
        }
        for member in &self.members_from_directories {
            if !checked.insert(member.value) {
                continue;
            }
            let principal = self.state.principal(member.value);
            if let Some(why) = self.why_no_person(principal) {
                self.report_takeover(member, why);
            } else if !principal.can_log_in()
                && !self.wanted.wants_login(member.value)
                && with_members.contains(&member.value)
            {
                self.report_takeover(member, "has members, and cannot log in");
            }
        }
    }

    fn logins_from_directories(&self, logins: &WantedLogins) -> Vec<Spanned<PrincipalId>> {
        let mut accounts = Vec::new();
        let listed = self.rules.login_accounts();
        for account in listed.filter(|account| account.is_from_directory) {
            if let Some(id) = self.state.find_principal(&account.principal.value)
                && logins.accounts.contains(&id)
            {
                let span = account.principal.span;
                accounts.push(Spanned { value: id, span });
            }
        }
        accounts
    }

    fn check_logins(
        &self,
        accounts: &[Spanned<PrincipalId>],
        instances: &[RoleInstance<'_>],
        with_members: &FxHashSet<PrincipalId>,
    ) {
        let state = &*self.state;
        let jobs = self.jobs_in_policy(instances);
        let holders = LazyCell::new(|| holders(state));
        let by_lowercase = LazyCell::new(|| logins_by_lowercase(state));
        let rows = state.memberships.iter();
        let rows = rows.filter(|row| self.wanted.marks_logins(row.role) && !row.is_system_granted);
        let already_ours = FxHashSet::from_iter(rows.map(|row| row.member));

        for account in accounts {
            let id = account.value;
            let principal = state.principal(id);
            let is_role_without_login = !principal.is_user() && !principal.can_log_in();
            if let Some(job) = jobs.get(&id) {
                self.report_takeover(account, job);
            } else if already_ours.contains(&id) {
                continue;
            } else if let Some(why) = self.why_no_person(principal) {
                self.report_takeover(account, why);
            } else if principal.is("superuser") && self.wanted.attribute(id, "superuser").is_none()
            {
                self.report_takeover(account, "is a superuser");
            } else if is_role_without_login && with_members.contains(&id) {
                self.report_takeover(account, "has members, and cannot log in");
            } else if is_role_without_login && principal.exists && holders.contains(&id) {
                self.report_takeover(account, "owns or holds something, and cannot log in");
            } else if !principal.exists
                && let Some(&other) = by_lowercase.get(&principal.name.to_lowercase())
            {
                self.report_other_case(account, other);
            }
        }
    }

    /// Why the system itself says that `principal` is no person's.
    fn why_no_person(&self, principal: &Principal) -> Option<&'static str> {
        if principal.origin != Origin::Ordinary {
            Some("comes with the system")
        } else if self.rules.dialect.is_service(principal) {
            Some("is a service's")
        } else {
            None
        }
    }

    /// The principals that the policy has another use for, with that use in words.
    fn jobs_in_policy(
        &self,
        instances: &[RoleInstance<'_>],
    ) -> FxHashMap<PrincipalId, &'static str> {
        let mut jobs = FxHashMap::default();
        for rule in &self.rules.rules {
            if matches!(rule.verb, RuleKind::Grant | RuleKind::Own) {
                let grantees = rule.who.iter();
                let grantees = grantees.filter_map(|name| self.state.find_principal(&name.value));
                let roles = grantees.filter(|&id| !self.state.principal(id).is_user());
                jobs.extend(roles.map(|id| (id, "has rules of its own")));
            }
        }
        for RoleInstance { role, id, .. } in instances {
            if role
                .attributes
                .get("login")
                .is_some_and(|login| login == "true")
            {
                jobs.insert(*id, "is declared with a login that would outlast theirs");
            } else if role.containers.is_some() || role.lists_roles {
                jobs.insert(*id, "is declared as a role for others");
            }
        }
        jobs
    }

    /// Now, or once the plan has run. Those who only manage a role do not count.
    fn roles_with_members(&self) -> FxHashSet<PrincipalId> {
        let mut roles = FxHashSet::default();
        for row in &self.state.memberships {
            let is_login_in_use = Some(row.member) == self.state.login;
            if !row.is_system_granted && !is_login_in_use {
                roles.insert(row.role);
            }
        }
        for (ends, membership) in &self.wanted.memberships {
            if matches!(membership.value, WantedMembership::Wanted(_)) {
                roles.insert(ends.role);
            }
        }
        roles
    }

    fn report_takeover(&self, account: &Spanned<PrincipalId>, why: &str) {
        let name = self.state.name(account.value);
        let message =
            format!("a directory has someone whose account would be `{name}`, which {why}");
        self.problems
            .error(Problem::new(account.span, message).help(HELP));
    }

    /// A spreadsheet's `Ann` would end the login `ann`, and make another.
    fn report_other_case(&self, account: &Spanned<PrincipalId>, other: PrincipalId) {
        let message = format!(
            "a directory has someone whose account would be `{}`, beside the login `{}`",
            self.state.name(account.value),
            self.state.name(other)
        );
        let help =
            "correct the name there, or give the target `account_names: { lowercase: true }`";
        self.problems
            .error(Problem::new(account.span, message).help(help));
    }
}

/// All who own an object, or have a grant on one.
fn holders(state: &State) -> FxHashSet<PrincipalId> {
    let mut holders = FxHashSet::default();
    let mut seen = FxHashSet::default();
    for (id, object) in state.objects() {
        holders.extend(object.owner);
        if seen.insert(object.acl) {
            holders.extend(state.entries(id).iter().map(|entry| entry.grantee));
        }
    }
    holders
}

fn logins_by_lowercase(state: &State) -> FxHashMap<String, PrincipalId> {
    let logins = state.principals().filter(|(_, each)| each.can_log_in());
    logins
        .map(|(id, login)| (login.name.to_lowercase(), id))
        .collect()
}
