//! Granting and revoking memberships.

use regrant_core::backend::{MemberOptions, Membership, PrincipalId};

use super::Writer;
use super::purpose::Purpose;
use crate::script::group::StepGroup;
use crate::script::steps::{Command, GrantRole, MembershipClause, RevokeRole};

impl Writer<'_> {
    /// Adds `member` to `role`, or gives an existing membership the `new_options`.
    pub(super) fn grant_role(
        &mut self,
        index: usize,
        role: PrincipalId,
        member: PrincipalId,
        new_options: MemberOptions,
    ) {
        let purpose = Purpose::AddMember { role, member };
        if [self.state.name(role), self.state.name(member)].contains(&"pg_database_owner") {
            self.script.refuse(
                format!("it is not possible to {}", purpose.describe(&self.state)),
                "pg_database_owner stands for each database's owner, and has no memberships",
            );
        }
        let mut grantor = self.require_right_to_grant(role, purpose);
        let mut grant = GrantRole {
            role,
            member,
            options: MembershipClause::None,
            granted_by: None,
        };
        if self.input.has_membership_options() {
            let rows = self.access.rows(&self.state, role, member);
            // A superuser's grant would merge into the row that the role's creator got, and make
            // that an ordinary row. So the member is named as the grantor of a second row.
            if grantor.is_none() && rows.iter().any(is_creators_row) {
                grantor = Some(member);
                grant.granted_by = grantor;
            }
            // An option that is left out gets its default in a new row. So all three are spelled,
            // with those that the grantor's row already has.
            let mut options = new_options;
            for row in &rows {
                if row.grantor == grantor {
                    options = options.union(row.options);
                }
            }
            // The server lets no role give the ADMIN option to itself.
            options.admin &= grantor != Some(member);
            grant.options = MembershipClause::Each(options);
        } else if new_options.admin {
            grant.options = MembershipClause::AdminOption;
        }
        self.push_membership_commands(index, vec![Command::GrantRole(grant)]);
    }

    /// Removes the membership that `grantor` gave, or with `only`, just those options of it.
    pub(super) fn revoke_role(
        &mut self,
        index: usize,
        role: PrincipalId,
        member: PrincipalId,
        grantor: Option<PrincipalId>,
        only: Option<MemberOptions>,
    ) {
        self.require_right_to_grant(role, Purpose::RemoveMember { role, member });
        if let Some(grantor) = grantor {
            self.require_privileges_of(grantor, None, Purpose::UndoRolesGrant { role, member });
        } else if self.input.has_membership_options() && self.input.ordinary_actor().is_some() {
            self.missing_rights
                .add_superuser(Purpose::UndoSuperusersGrant { role, member });
        }
        let takes_admin = only.is_none_or(|options| options.admin);
        let revoke = RevokeRole {
            role,
            member,
            only_option: None,
            granted_by: grantor,
            cascades: takes_admin && self.cuts_admin_cycle(role, member, grantor),
        };
        let mut commands = Vec::new();
        if let Some(options) = only {
            for option in options.names("admin") {
                let only_option = Some(option);
                commands.push(Command::RevokeRole(RevokeRole {
                    only_option,
                    ..revoke
                }));
            }
        } else {
            commands.push(Command::RevokeRole(revoke));
        }
        self.push_membership_commands(index, commands);
    }

    /// Whether rows that the plan ends later still rest on this row's ADMIN option.
    ///
    /// A plan revokes a chain of grants from its far end, so this happens only in a cycle, which
    /// has no far end: `a` gave `b` the option, and `b` gave it to `a`.
    fn cuts_admin_cycle(
        &mut self,
        role: PrincipalId,
        member: PrincipalId,
        grantor: Option<PrincipalId>,
    ) -> bool {
        let own_rows = self.access.rows(&self.state, role, member);
        let is_admin_row = |row: &Membership| row.grantor == grantor && row.options.admin;
        if grantor.is_none() || !own_rows.iter().any(is_admin_row) {
            return false;
        }
        let rows_after = &self.input.difference.after.memberships;
        for row in &self.state.memberships {
            if row.role == role
                && row.grantor == Some(member)
                && !rows_after
                    .iter()
                    .any(|kept| is_row(kept, role, row.member, row.grantor))
            {
                return true;
            }
        }
        false
    }

    fn push_membership_commands(&mut self, index: usize, commands: Vec<Command>) {
        let mut group = StepGroup::new(commands, &[index]);
        // From version 16 the role stays locked until COMMIT.
        if self.input.has_membership_options() {
            group.other_locks = 1;
        }
        self.groups.push(group);
    }
}

fn is_row(
    row: &Membership,
    role: PrincipalId,
    member: PrincipalId,
    grantor: Option<PrincipalId>,
) -> bool {
    row.role == role && row.member == member && row.grantor == grantor
}

/// Whether it is the row that the server gives to whoever creates a role.
fn is_creators_row(row: &Membership) -> bool {
    row.is_system_granted && row.options.admin
}
