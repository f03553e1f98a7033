//! JAAS's groups and roles, and who is to be in them.

use std::collections::{BTreeMap, BTreeSet};
use std::slice;

use regrant_core::backend::{NearNames, PrincipalId, Problem, Span, some_of};

use super::{Resolver, mistakes};
use crate::MAX_EXAMPLES;
use crate::flavour::Flavour;
use crate::names;
use crate::section::{Holder, MemberList};

impl Resolver<'_> {
    /// Terraform and JAAS's own commands take a group's UUID for its name. Here it would pass for a
    /// group that is gone, and the real one would be overlooked.
    pub fn refuse_uuids(&mut self) {
        let policy = self.policy;
        for holder in policy.holders().into_iter().chain(&policy.ignored) {
            self.refuse_uuid(&holder.principal, holder.span, slice::from_ref(holder));
        }
        for list in &policy.member_lists {
            self.refuse_uuid(&list.group, list.span, &list.members);
        }
    }

    /// A run that only ends expired access goes on in spite of the error, and so must not vouch for
    /// the `entries` that depend on the name.
    fn refuse_uuid(&mut self, name: &str, span: Span, entries: &[Holder]) {
        if !names::is_group_like_uuid(name) || !self.facts.is_missing(name) {
            return;
        }
        self.problems.error(mistakes::uuid_for_name(name, span));
        if entries.iter().any(|entry| entry.has_expired(self.now)) {
            let why = format!("an expiry cannot be verified, since {name} is not a name");
            self.wanted.cannot_verify(span, why);
        }
    }

    pub fn resolve_member_lists(&mut self) {
        let lists = &self.policy.member_lists;
        if let Some(first) = lists.first()
            && self.facts.flavour != Flavour::Jaas
        {
            let problem = mistakes::needs_jaas(&first.group, first.span);
            return self
                .problems
                .error(problem.help("use the policy's own `groups` instead"));
        }

        // One list may name a group that another creates.
        let mut listed = BTreeMap::new();
        for list in lists {
            let group = self.principal(&list.group);
            self.wanted.manage_role(group, list.span);
            self.arriving.insert(list.group.clone());
            listed.insert(group, list.span);
        }
        self.keep_unstated_memberships(&listed);
        for list in lists {
            self.resolve_members(list);
        }
    }

    /// A list says who is in its group, and not which other groups that one is in. And as on an
    /// object, the login in use and those under `ignore` are left alone unless they are named.
    fn keep_unstated_memberships(&mut self, listed: &BTreeMap<PrincipalId, Span>) {
        let mut left_alone = self.ignored.clone();
        left_alone.insert(self.facts.login.name.clone());
        for row in &self.baseline.memberships {
            let member = self.baseline.name(row.member);
            let span = match listed.get(&row.role) {
                None => listed.get(&row.member),
                Some(span) if left_alone.contains(member) => {
                    let is_named = self.list_names(self.baseline.name(row.role), member);
                    (!is_named && !self.wanted.is_offboarded(row.member)).then_some(span)
                }
                Some(_) => None,
            };
            if let Some(&span) = span {
                self.wanted.add_member(row.role, row.member, span);
            }
        }
    }

    /// Whether the list for `group` has an entry for `member`, expired or not.
    fn list_names(&self, group: &str, member: &str) -> bool {
        let mut lists = self.policy.member_lists.iter();
        let Some(list) = lists.find(|list| list.group == group) else {
            return false;
        };
        let mut holders = list.members.iter();
        holders.any(|holder| self.facts.flavour.fold(&holder.principal) == member)
    }

    fn resolve_members(&mut self, list: &MemberList) {
        let group = self.principal(&list.group);
        let mut expired = Vec::new();
        for holder in &list.members {
            let member = self.principal(&holder.principal);
            if member == group {
                let message = format!("{} cannot be a member of itself", list.group);
                self.problems.error(Problem::new(holder.span, message));
            } else if holder.has_expired(self.now) {
                self.wanted.expire_member(group, member, holder.span);
                expired.push(holder);
            } else if !self.wanted.is_offboarded(member) && self.check_exists(holder) {
                self.wanted.add_member(group, member, holder.span);
                self.announce(holder, || {
                    format!("the membership of {} in {}", holder.principal, list.group)
                });
            }
        }
        if !self.is_full_run && !expired.is_empty() {
            self.check_expired_members(list, &expired);
        }
    }

    /// A misspelt group or address would pass for a membership that has ended. A full run shows the
    /// slip, by creating the group or by removing the member who is then not listed.
    fn check_expired_members(&mut self, list: &MemberList, expired: &[&Holder]) {
        if self.facts.is_missing(&list.group)
            && let Some(suggestion) = mistakes::suggest_principal(self.facts, &list.group)
        {
            let why = format!(
                "an expiry is for {}, which does not exist; {suggestion}",
                list.group
            );
            self.wanted.cannot_verify(list.span, why);
        }

        let fold = |holder: &Holder| self.facts.flavour.fold(&holder.principal);
        let listed = BTreeSet::from_iter(list.members.iter().map(fold));
        let members = self.facts.groups.get(&list.group).into_iter().flatten();
        let unlisted = members.filter(|&member| !listed.contains(member));
        let unlisted = NearNames::from_iter(unlisted.map(String::as_str));
        for holder in expired {
            let name = fold(holder);
            let similar = unlisted.of(&name);
            if similar.is_empty() || !self.facts.is_unknown_external_user(&name) {
                continue;
            }
            let why = format!(
                "an expired entry names {name}, who is unknown here, while {} is in {}; correct the \
                 name",
                some_of(similar, MAX_EXAMPLES),
                list.group
            );
            self.wanted.cannot_verify(holder.span, why);
        }
    }
}
