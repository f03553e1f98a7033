//! What a policy wants of roles and users, and of the memberships between them.

use super::Wanted;
use crate::model::{Attributes, MemberOptions, Principal, PrincipalId, RoleAndMember, State};
use crate::source::{Span, Spanned};

/// How much authority a policy has over a principal. Each span is the line that gives it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Management {
    /// It is not declared, and gains and loses only what a rule names.
    #[default]
    Unmanaged,
    /// It is declared, so that rules may name it, but someone else creates it.
    External,
    /// `scope.except_roles` leaves it to another team, and rules pass over it.
    OtherTeams,
    /// It is created if it is missing, and loses what no rule gives it.
    Managed(Span),
    /// It is to be dropped.
    Absent {
        span: Span,
        reassign_to: Option<PrincipalId>,
    },
    /// It is the account of someone who has left. It stays, and loses all its access.
    Offboarded(Span),
}

/// What a policy says of one membership.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum WantedMembership {
    Wanted(MemberOptions),
    Revoked,
    Expired,
}

/// Whose membership in a role is decided by the policy's list alone.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct ExclusiveMembers {
    pub of_roles: bool,
    pub of_users: bool,
}

impl ExclusiveMembers {
    /// Whether the list decides about this sort of principal.
    pub fn lists(self, principal: &Principal) -> bool {
        if principal.is_user() {
            self.of_users
        } else {
            self.of_roles
        }
    }
}

impl Wanted {
    /// Wants `principal` to lose its memberships, what it holds on every object of the state, and
    /// then its `login`.
    pub fn offboard(&mut self, principal: PrincipalId, span: Span) {
        self.leavers.push(Spanned {
            value: principal,
            span,
        });
        // Dropping the account does all that and more.
        if !self.is_dropped(principal) {
            self.attributes.remove(&principal);
            self.set_management(principal, Management::Offboarded(span));
        }
    }

    /// Wants `user` to exist with these attributes. It loses nothing by being declared.
    pub fn declare_user(
        &mut self,
        state: &State,
        user: PrincipalId,
        attributes: Attributes,
        span: Span,
    ) {
        self.attributes.insert(user, attributes);
        // One that does not exist has nothing to lose.
        if state.principal(user).exists && !self.is_managed(user) {
            self.set_management(user, Management::External);
            self.declared_users.insert(user, span);
        } else {
            self.set_management(user, Management::Managed(span));
        }
    }

    /// Wants `role` to exist, and to have only the members, and be in only the roles, that
    /// [`Self::add_member`] gives.
    pub fn manage_role(&mut self, role: PrincipalId, span: Span) {
        self.set_management(role, Management::Managed(span));
        let everyone = ExclusiveMembers {
            of_roles: true,
            of_users: true,
        };
        self.exclusive_members.insert(role, everyone);
    }

    /// Wants `member` in `role`, even if another entry for the two has expired.
    pub fn add_member(&mut self, role: PrincipalId, member: PrincipalId, span: Span) {
        let value = WantedMembership::Wanted(MemberOptions::PLAIN);
        let pair = RoleAndMember { role, member };
        self.memberships.insert(pair, Spanned { value, span });
    }

    /// Says that the entry at `span`, which had `member` in `role`, has expired.
    pub fn expire_member(&mut self, role: PrincipalId, member: PrincipalId, span: Span) {
        let value = WantedMembership::Expired;
        let pair = RoleAndMember { role, member };
        let expired = Spanned { value, span };
        self.memberships.entry(pair).or_insert(expired);
    }

    /// Whether `principal` is offboarded.
    pub fn is_offboarded(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Offboarded(_))
    }

    /// The accounts of those who have left, whether they exist or not.
    pub fn leavers(&self) -> impl Iterator<Item = PrincipalId> {
        self.leavers.iter().map(|leaver| leaver.value)
    }

    /// Whether the policy may still give `principal` something, or put someone in it.
    pub fn is_staying(&self, principal: PrincipalId) -> bool {
        matches!(
            self.management(principal),
            Management::Unmanaged | Management::External | Management::Managed(_)
        )
    }

    /// Whether `principal` loses what no rule gives it.
    pub fn is_managed(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Managed(_))
    }

    /// Each managed role with the attributes that the policy states.
    pub fn attributes(&self) -> impl Iterator<Item = (PrincipalId, &Attributes)> {
        self.attributes
            .iter()
            .map(|(&id, attributes)| (id, attributes))
    }

    /// The value that the policy states for one attribute of `principal`.
    pub fn attribute(&self, principal: PrincipalId, key: &str) -> Option<&str> {
        let value = self.attributes.get(&principal)?.get(key)?;
        Some(value)
    }

    /// Whether the policy states that `principal` can log in.
    pub(crate) fn wants_login(&self, principal: PrincipalId) -> bool {
        self.attribute(principal, "login") == Some("true")
    }

    /// Makes `principal` managed, unless the policy has already said what it is.
    pub(crate) fn manage_unless_declared(&mut self, principal: PrincipalId, span: Span) {
        if self.management(principal) == Management::Unmanaged {
            self.set_management(principal, Management::Managed(span));
        }
    }

    /// Whether the policy wants `member` in `role`.
    pub(crate) fn wants_membership(&self, role: PrincipalId, member: PrincipalId) -> bool {
        matches!(
            self.membership(role, member),
            Some(Spanned {
                value: WantedMembership::Wanted(_),
                ..
            })
        )
    }

    /// What the policy says of `member` in `role`, if anything.
    pub(crate) fn membership(
        &self,
        role: PrincipalId,
        member: PrincipalId,
    ) -> Option<&Spanned<WantedMembership>> {
        self.memberships.get(&RoleAndMember { role, member })
    }

    /// Whether the policy ends this membership in so many words, and not just by leaving it out.
    pub fn ends_membership(&self, role: PrincipalId, member: PrincipalId) -> bool {
        self.membership(role, member).is_some() && !self.wants_membership(role, member)
    }

    /// Whether `principal` is `absent`, and so to be dropped.
    pub(crate) fn is_dropped(&self, principal: PrincipalId) -> bool {
        matches!(self.management(principal), Management::Absent { .. })
    }

    pub(crate) fn management(&self, principal: PrincipalId) -> Management {
        self.managements
            .get(&principal)
            .copied()
            .unwrap_or_default()
    }

    pub(crate) fn set_management(&mut self, principal: PrincipalId, management: Management) {
        self.managements.insert(principal, management);
    }
}
