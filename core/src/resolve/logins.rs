//! `logins`: an account for each of a list of people.
//!
//! regrant keeps no state, and someone who has left a directory is named nowhere. So each account
//! is made a member of one role, the `logins_role`, by which [`super::dropouts`] finds it again.

use rustc_hash::{FxHashMap, FxHashSet};

use super::Resolver;
use super::roles::RoleInstance;
use crate::model::{PrincipalId, PrincipalKind};
use crate::problems::Problem;
use crate::provenance::Member;
use crate::rules::{LoginList, MembershipEntry, Role, RoleKind};
use crate::source::Spanned;
use crate::wanted::{Management, WantedLogins};

impl Resolver<'_> {
    /// Wants the accounts to exist. What `roles` says of one wins over what `logins` says of all.
    pub fn declare_logins(&mut self, list: &LoginList, instances: &[RoleInstance<'_>]) {
        let (Some(role), Some(former_role)) = (
            self.role_for_logins(&list.role),
            self.role_for_logins(&list.former_role),
        ) else {
            return;
        };
        self.wanted.manage_unless_declared(role, list.role.span);
        let mut declared: FxHashMap<PrincipalId, Vec<&Role>> = FxHashMap::default();
        for instance in instances {
            declared.entry(instance.id).or_default().push(instance.role);
        }

        let mut accounts = FxHashSet::default();
        for account in list.accounts.iter() {
            let Some(id) = self.principal_named(&account.principal, None) else {
                continue;
            };
            let declared = declared.get(&id).map(Vec::as_slice).unwrap_or_default();
            if self.may_get_login(id, account, declared) {
                self.declare_login(id, list, declared);
                accounts.insert(id);
            }
        }
        self.wanted.logins = Some(WantedLogins {
            span: list.span,
            role,
            former_role,
            accounts,
            dropouts: Default::default(),
        });
    }

    /// One of the two roles that `logins` keeps its accounts in, unless the policy takes it away.
    fn role_for_logins(&mut self, name: &Spanned<String>) -> Option<PrincipalId> {
        let role = self.principal_named(name, None)?;
        match self.wanted.management(role) {
            Management::Unmanaged | Management::Managed(_) | Management::External => Some(role),
            Management::OtherTeams | Management::Absent { .. } | Management::Offboarded(_) => {
                let message = format!(
                    "`logins` needs the role `{}`, which the policy takes away",
                    name.value
                );
                let problem = Problem::new(name.span, message);
                self.problems
                    .error(problem.help("name another with `logins_role`"));
                None
            }
        }
    }

    /// Reports an account that the policy also calls someone else's, or wants dropped.
    fn may_get_login(&self, id: PrincipalId, account: &Member, declared: &[&Role]) -> bool {
        let principal = self.state.principal(id);
        let what = match self.wanted.management(id) {
            Management::Offboarded(_) | Management::OtherTeams => return false,
            Management::Absent { .. } => "absent",
            Management::External if !principal.is_user() => "external",
            _ => return true,
        };
        let message = format!("`{}` is in `logins`, and is also `{what}`", principal.name);
        let help = "remove one of the two, or leave the person out with `not_on` under `people`";
        let mut problem = Problem::new(account.principal.span, message).help(help);
        if let Some(role) = declared.first() {
            problem = problem.related(role.name.span, "declared here");
        }
        self.problems.error(problem);
        false
    }

    fn declare_login(&mut self, id: PrincipalId, list: &LoginList, declared: &[&Role]) {
        let mut attributes = list.attributes.clone();
        let mut span = list.span;
        for role in declared {
            if matches!(role.kind, RoleKind::Managed | RoleKind::User) {
                attributes.extend(role.attributes.clone());
                span = role.name.span;
            }
        }
        if self.state.principal(id).kind == PrincipalKind::User {
            return self.wanted.declare_user(self.state, id, attributes, span);
        }
        if let Err(why) = self.rules.dialect.check_managed(self.state.name(id)) {
            self.problems.error(Problem::new(span, why));
        }
        self.wanted.attributes.insert(id, attributes);
        self.wanted.set_management(id, Management::Managed(span));
    }

    /// Puts each account in the `logins_role` and in the list's `member_of`, and then finds the
    /// dropouts. All other memberships must be known by now.
    pub fn resolve_logins(&mut self, list: &LoginList) {
        let Some(logins) = &self.wanted.logins else {
            return;
        };
        let mut accounts = Vec::from_iter(logins.accounts.iter().copied());
        accounts.sort_unstable();
        let own = MembershipEntry::plain(list.role.clone(), list.span);
        for link in std::iter::once(&own).chain(&list.member_of) {
            for &account in &accounts {
                self.resolve_member_of(account, link, None);
            }
        }
        // Those of a directory that could not be read would all seem to have left.
        if !list.accounts.is_partial {
            self.resolve_dropouts(list);
        }
    }
}
