//! Granting and revoking memberships.

use regrant_core::backend::{MemberOptions, Membership, PrincipalId};

use super::Writer;
use crate::names;

impl Writer<'_> {
    pub(super) fn join(
        &mut self,
        at: usize,
        role: PrincipalId,
        member: PrincipalId,
        lacked: MemberOptions,
    ) {
        let (role_name, member_name) = (self.now.name(role), self.now.name(member));
        let purpose = format!("add {member_name} to {role_name}");
        if [role_name, member_name].contains(&"pg_database_owner") {
            self.script.refuse(
                format!("it is not possible to {purpose}"),
                "pg_database_owner stands for each database's owner, and has no memberships",
            );
        }
        let mut grantor = self.need_to_administer(role, purpose);
        let rows = || {
            self.now
                .memberships
                .iter()
                .filter(|row| (row.role, row.member) == (role, member))
        };
        let mut text = format!(
            "GRANT {} TO {}",
            names::role(&self.now, role),
            names::role(&self.now, member)
        );
        if self.setup.facts.major < 16 {
            text += if lacked.admin {
                " WITH ADMIN OPTION"
            } else {
                ""
            };
        } else {
            // A superuser's grant would merge into the row that the role's creator got, and make it an ordinary one.
            let spares_creators_row =
                grantor.is_none() && rows().any(|row| row.is_fixed && row.options.admin);
            grantor = if spares_creators_row {
                Some(member)
            } else {
                grantor
            };
            // An option that is left out gets its default in a new row, so all are spelled, as the grantor's row has them.
            let options = rows()
                .filter(|row| row.grantor == grantor)
                .fold(lacked, |options, row| options.union(row.options));
            let [admin, inherit, set] = [
                options.admin && grantor != Some(member),
                options.inherit,
                options.set,
            ]
            .map(|on| if on { "TRUE" } else { "FALSE" });
            text += &format!(" WITH ADMIN {admin}, INHERIT {inherit}, SET {set}");
            text.extend(
                spares_creators_row
                    .then(|| format!(" GRANTED BY {}", names::role(&self.now, member))),
            );
        }
        self.push_membership(at, [text + ";"]);
    }

    pub(super) fn leave(
        &mut self,
        at: usize,
        role: PrincipalId,
        member: PrincipalId,
        grantor: Option<PrincipalId>,
        only: Option<MemberOptions>,
    ) {
        let purpose = format!(
            "take {} out of {}",
            self.now.name(member),
            self.now.name(role)
        );
        self.need_to_administer(role, purpose.clone());
        match grantor {
            Some(grantor) => {
                self.need_privileges_of(grantor, None, |_| {
                    format!("{purpose}, which that role granted")
                });
            }
            None if self.setup.facts.major >= 16 && self.ordinary_actor().is_some() => {
                self.lack_superuser(format!("{purpose}, which a superuser granted"))
            }
            None => {}
        }
        let by = grantor
            .map(|grantor| format!(" GRANTED BY {}", names::role(&self.now, grantor)))
            .unwrap_or_default();
        let takes_admin = only.is_none_or(|options| options.admin);
        let cascade = if takes_admin && self.cuts_ring(role, member, grantor) {
            " CASCADE"
        } else {
            ""
        };
        let rest = format!(
            "{} FROM {}{by}{cascade};",
            names::role(&self.now, role),
            names::role(&self.now, member)
        );
        match only {
            Some(options) => self.push_membership(
                at,
                options.names("admin").map(|option| {
                    format!("REVOKE {} OPTION FOR {rest}", option.to_ascii_uppercase())
                }),
            ),
            None => self.push_membership(at, [format!("REVOKE {rest}")]),
        }
    }

    /// Whether rows that the plan ends still rest on this one, since a ring of ADMIN options has no far end to start from.
    fn cuts_ring(
        &self,
        role: PrincipalId,
        member: PrincipalId,
        grantor: Option<PrincipalId>,
    ) -> bool {
        let key = |row: &Membership| (row.role, row.member, row.grantor);
        let ends = |row| {
            !self
                .difference
                .after
                .memberships
                .iter()
                .any(|kept| key(kept) == key(row))
        };
        let rows = || self.now.memberships.iter().filter(|row| row.role == role);
        grantor.is_some()
            && rows().any(|row| key(row) == (role, member, grantor) && row.options.admin)
            && rows().any(|row| row.grantor == Some(member) && ends(row))
    }

    /// From version 16 the role stays locked.
    fn push_membership(&mut self, at: usize, texts: impl IntoIterator<Item = String>) {
        self.push(at, texts);
        self.steps
            .last_mut()
            .into_iter()
            .for_each(|step| step.other_locks = usize::from(self.setup.facts.major >= 16));
    }
}
