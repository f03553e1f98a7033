//! Those who once had a login from `logins`, and whom it no longer lists.
//!
//! A *dropout* loses their login, and moves from the `logins_role` to a second role, which gives
//! nothing. They join that before they leave the first, so every later run finds them again: one
//! that finishes the job, one for another database of the server, and one after someone has given
//! the login back by hand.

use std::collections::{BTreeMap, BTreeSet};

use rustc_hash::FxHashSet;

use super::Resolver;
use crate::model::{Logins, PrincipalId, RoleAndMember};
use crate::rules::{LoginList, MembershipEntry};
use crate::source::{Span, Spanned};
use crate::wanted::{Management, WantedMembership};
use crate::words::some_of;

/// How many logins a sentence names.
const SHOWN: usize = 5;

/// How someone is in the two roles of `logins`.
#[derive(Clone, Copy, Default)]
struct Marked {
    is_former: bool,
    /// The admin option marks whoever manages a role.
    is_admin: bool,
}

impl Resolver<'_> {
    /// All other memberships must be known by now.
    pub(super) fn resolve_dropouts(&mut self, list: &LoginList) {
        let Some(logins) = &self.wanted.logins else {
            return;
        };
        let (current_role, former_role) = (logins.role, logins.former_role);
        // It is created for the first dropout, so that a first plan has one role less to explain.
        if self.state.principal(former_role).exists {
            self.wanted.manage_unless_declared(former_role, list.span);
        }

        let with_members = self.roles_with_plain_members();
        let mut spared = BTreeSet::new();
        for (member, marked) in self.marked_accounts(former_role) {
            let is_listed = self.wanted.is_in_logins(member)
                || self.wanted.wants_membership(current_role, member);
            if is_listed {
                if marked.is_former && !marked.is_admin {
                    self.leave_unless_wanted(former_role, member, list.span);
                }
                continue;
            }
            if marked.is_admin || self.wanted.management(member) == Management::OtherTeams {
                if self.may_have_dropped_out(member, marked) {
                    spared.insert(self.state.name(member).to_owned());
                }
                continue;
            }
            let is_a_group = !marked.is_former
                && !self.state.principal(member).can_log_in()
                && with_members.contains(&member);
            if !is_a_group && self.loses_login(member) {
                self.drop_out(member, former_role, list);
            }
            for role in [current_role, former_role] {
                self.leave_unless_wanted(role, member, list.span);
            }
        }
        self.report_spared(spared, list);
    }

    fn marked_accounts(&self, former_role: PrincipalId) -> BTreeMap<PrincipalId, Marked> {
        let mut accounts: BTreeMap<PrincipalId, Marked> = BTreeMap::new();
        for row in &self.state.memberships {
            if !row.is_system_granted && self.wanted.marks_logins(row.role) {
                let marked = accounts.entry(row.member).or_default();
                marked.is_former |= row.role == former_role;
                marked.is_admin |= row.options.admin;
            }
        }
        accounts
    }

    fn roles_with_plain_members(&self) -> FxHashSet<PrincipalId> {
        let rows = self.state.memberships.iter();
        let plain = rows.filter(|row| !row.is_system_granted && !row.options.admin);
        plain.map(|row| row.role).collect()
    }

    /// Whether a former member of `logins` has no other claim to its login.
    fn loses_login(&self, id: PrincipalId) -> bool {
        let is_user = self.state.principal(id).is_user();
        if is_user != (self.state.vocabulary.logins == Logins::Users) {
            return false;
        }
        match self.wanted.management(id) {
            // An offboarding does all that and more.
            Management::Offboarded(_) => false,
            Management::External if !is_user => false,
            _ => !self.wanted.wants_login(id),
        }
    }

    fn drop_out(&mut self, account: PrincipalId, former_role: PrincipalId, list: &LoginList) {
        self.wanted.drop_out(self.state, account);
        if self.wanted.is_dropped(account) {
            return;
        }
        self.wanted.manage_unless_declared(former_role, list.span);
        let entry = MembershipEntry::plain(list.former_role.clone(), list.span);
        self.resolve_member_of(account, &entry, None);
        for link in &list.member_of {
            if let Some(role) = self.state.find_principal(&link.other.value) {
                self.leave_unless_wanted(role, account, list.span);
            }
        }
    }

    fn leave_unless_wanted(&mut self, role: PrincipalId, member: PrincipalId, span: Span) {
        let revoked = Spanned {
            value: WantedMembership::Revoked,
            span,
        };
        let ends = RoleAndMember { role, member };
        self.wanted.memberships.entry(ends).or_insert(revoked);
    }

    /// Judges a member whose login must not be ended, since it manages the role or is another
    /// team's. It could still be a leaver's.
    fn may_have_dropped_out(&self, id: PrincipalId, marked: Marked) -> bool {
        let state = &*self.state;
        let is_in_use = [state.login, state.reader].contains(&Some(id));
        let is_other_teams = self.wanted.management(id) == Management::OtherTeams;
        let is_other_teams_admin = is_other_teams && marked.is_admin;
        state.principal(id).can_log_in()
            && self.loses_login(id)
            && !is_in_use
            && !is_other_teams_admin
    }

    fn report_spared(&mut self, logins: BTreeSet<String>, list: &LoginList) {
        if logins.is_empty() {
            return;
        }
        let why = format!(
            "`logins` does not list {}, but ends no login that has the admin option on `{}` or is \
             in `scope.except_roles`; change that for a leaver, and declare anyone else under \
             `roles` or take them out of that role",
            some_of(logins, SHOWN),
            list.role.value
        );
        self.wanted.cannot_verify(list.span, why);
    }
}
