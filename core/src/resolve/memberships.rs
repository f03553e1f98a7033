//! Which memberships are wanted, and which are to end.
//!
//! A membership can be stated at both its ends, and more than once. It is wanted if any statement
//! has not expired, and then with the options of all that have not.

use super::Resolver;
use super::missing::IfMissing;
use super::principals::Intent;
use super::roles::RoleInstance;
use crate::model::{Feature, MemberOptions, ObjectId, PrincipalId, RoleAndMember};
use crate::problems::Problem;
use crate::rules::{MembershipEntry, Rule};
use crate::source::Spanned;
use crate::wanted::{Expiring, Management, WantedMembership};

/// One entry of a role's `member_of` or `members`.
struct StatedMembership<'a> {
    role: PrincipalId,
    member: PrincipalId,
    /// Whichever of the two the entry names. The other is the role that has the entry.
    named: PrincipalId,
    link: &'a MembershipEntry,
}

impl Resolver<'_> {
    /// Records what a role says under `member_of` and `members`.
    pub fn resolve_memberships(&mut self, instance: &RoleInstance<'_>) {
        let declared = instance.role;
        let exclusive = self
            .wanted
            .exclusive_members
            .entry(instance.id)
            .or_default();
        exclusive.of_roles |= declared.lists_roles;
        exclusive.of_users |= declared.lists_users;

        for link in &declared.member_of {
            self.resolve_member_of(instance.id, link, instance.container);
        }
        for link in &declared.members {
            let container = instance.container.filter(|_| !link.is_from_directory);
            if let Some(named) = self.principal_named(&link.other, container) {
                self.resolve_membership(&StatedMembership {
                    role: instance.id,
                    member: named,
                    named,
                    link,
                });
            }
        }
    }

    /// Records one entry of a `member_of`, in which a placeholder stands for `container`.
    pub fn resolve_member_of(
        &mut self,
        member: PrincipalId,
        link: &MembershipEntry,
        container: Option<ObjectId>,
    ) {
        if let Some(named) = self.principal_named(&link.other, container) {
            self.resolve_membership(&StatedMembership {
                role: named,
                member,
                named,
                link,
            });
        }
    }

    fn resolve_membership(&mut self, stated: &StatedMembership<'_>) {
        let &StatedMembership {
            role,
            member,
            named,
            link,
        } = stated;
        let span = link.other.span;
        if self.wanted.management(named) == Management::OtherTeams {
            return;
        }
        if let Some(when) = link.expires {
            let what = self.describe_membership(role, member);
            let expiring = Expiring {
                when,
                what,
                span: link.entry,
            };
            self.wanted.announce(expiring, self.now, self.problems);
        }
        if self.has_expired(link.expires) {
            self.expire_membership(stated);
            return;
        }
        if self.wanted.is_offboarded(named) || !self.check_other_end(named, link) {
            return;
        }
        if role == member || self.is_everyone_keyword(role) || self.is_everyone_keyword(member) {
            let what = self.describe_membership(role, member);
            self.problems
                .error(Problem::new(span, format!("{what} is not possible")));
            return;
        }

        let options = self.member_options(member, link);
        let pair = RoleAndMember { role, member };
        match self.wanted.memberships.get_mut(&pair) {
            Some(Spanned {
                value: WantedMembership::Wanted(earlier),
                ..
            }) => *earlier = earlier.union(options),
            _ => {
                let wanted = Spanned {
                    value: WantedMembership::Wanted(options),
                    span: link.entry,
                };
                self.wanted.memberships.insert(pair, wanted);
            }
        }
    }

    /// Returns whether the principal that an entry names will exist. If not, that is reported.
    fn check_other_end(&mut self, named: PrincipalId, link: &MembershipEntry) -> bool {
        let span = link.other.span;
        if !link.is_from_directory {
            return self.check_will_exist(named, span, IfMissing::Error);
        }
        if self.exists_or_is_managed(named) {
            self.members_from_directories
                .push(Spanned { value: named, span });
            return self.check_will_exist(named, span, IfMissing::Error);
        }
        // To pass over them would also pass over a wrong `account_names`, which finds nobody.
        let name = self.state.name(named);
        let mut help = "list the group under `logins`; or say what accounts are called here with \
                        `account_names`; or, under `people`, give this person `accounts` or `not_on`"
            .to_owned();
        if self.problems.wants_suggestions()
            && let Some(suggestion) = self.suggest_principal(name)
        {
            help = format!("{suggestion} Otherwise, {help}");
        }
        let message = format!("someone in this group has no account `{name}` on this server");
        self.problems.error(Problem::new(span, message).help(help));
        false
    }

    fn expire_membership(&mut self, stated: &StatedMembership<'_>) {
        let link = stated.link;
        let pair = RoleAndMember {
            role: stated.role,
            member: stated.member,
        };
        self.wanted
            .expire_member(stated.role, stated.member, link.entry);
        if link.admin {
            self.wanted.expired_admins.insert(pair);
        }
        if let Some(expires) = link.expires {
            let latest = self.wanted.expiries.entry(pair).or_insert(expires);
            *latest = expires.max(*latest);
        }
        self.check_expired_membership(stated.role, stated.member, link.other.span);
    }

    /// The options that an entry asks for. Unless it says otherwise, a membership inherits if its
    /// member will once the plan has run.
    fn member_options(&self, member: PrincipalId, link: &MembershipEntry) -> MemberOptions {
        let mut inherits = self.state.principal(member).inherits();
        if let Some(attributes) = self.wanted.attributes.get(&member)
            && let Some(value) = attributes.get("inherit")
        {
            inherits = value == "true";
        }
        let options = MemberOptions {
            admin: link.admin,
            inherit: link.inherit.unwrap_or(inherits),
            set: link.set.unwrap_or(true),
        };
        if options.inherit != inherits || !options.set {
            self.check_feature(Feature::MembershipOptions, link.other.span);
        }
        options
    }

    /// Records the memberships that a `revoke` with `member_of` ends.
    pub fn revoke_memberships(&mut self, rule: &Rule, if_missing: IfMissing) {
        for role in &rule.member_of {
            let Some(role) = self.existing_principal(role, None, if_missing) else {
                continue;
            };
            for member in &rule.who {
                let Some(member) = self.grantee(member, None, Intent::Take, if_missing) else {
                    continue;
                };
                // An expiry stays one, since it also ends connections.
                let revoked = Spanned {
                    value: WantedMembership::Revoked,
                    span: rule.span,
                };
                let recorded = self
                    .wanted
                    .memberships
                    .entry(RoleAndMember { role, member })
                    .or_insert(revoked);
                if let Spanned {
                    value: WantedMembership::Wanted(_),
                    span: wanted_at,
                } = *recorded
                {
                    let what = self.describe_membership(role, member);
                    let message = format!("{what} is both wanted and revoked");
                    let problem = Problem::new(rule.span, message)
                        .related(wanted_at, "wanted here")
                        .help("remove one of the two");
                    self.problems.error(problem);
                }
            }
        }
    }

    fn describe_membership(&self, role: PrincipalId, member: PrincipalId) -> String {
        format!(
            "the membership of {} in {}",
            self.state.name(member),
            self.state.name(role)
        )
    }
}
