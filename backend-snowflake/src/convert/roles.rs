//! Declares roles, users and memberships in the draft.

use regrant_core::backend::{Dialect, Draft, DraftMemberships, can_name};

use super::Converted;
use crate::names::{Grantee, USER_PREFIX};
use crate::section::Spelling;

/// The grantee's name as a policy writes it.
pub(super) fn principal_name(grantee: &Grantee) -> Converted<String> {
    let name = grantee.principal();
    if can_name(&Spelling::default(), &name) {
        Ok(name)
    } else {
        Err(format!("a policy cannot name `{name}`"))
    }
}

/// Declares a role as the policy's own, unless it is Snowflake's.
pub(super) fn declare_managed(role: &str, draft: &mut Draft) {
    if !Spelling::default().is_external(role) {
        draft.role(role).is_managed = true;
    }
}

/// States a membership at the member's end, where it takes nothing from the role's other members.
pub(super) fn add_membership(member: &str, role: &str, draft: &mut Draft) {
    // Everyone is in PUBLIC without a grant.
    if role != "PUBLIC" {
        draft
            .role(member)
            .member_of
            .entry(role.to_owned())
            .or_default();
    }
}

/// Moves the users of each managed role into its `users`, so that deleting a user there takes the
/// role away. A user keeps an entry of its own only for the external roles that it has.
pub(super) fn list_users_under_roles(draft: &mut Draft) {
    let principals: Vec<String> = draft.roles.keys().cloned().collect();
    for principal in principals {
        let Some(user) = principal.strip_prefix(USER_PREFIX) else {
            continue;
        };
        let entry = draft.roles.remove(&principal).unwrap_or_default();
        let mut external_roles = DraftMemberships::new();
        for (role_name, options) in entry.member_of {
            if let Some(role) = draft.roles.get_mut(&role_name)
                && role.is_managed
            {
                role.users
                    .get_or_insert_default()
                    .insert(user.to_owned(), options);
            } else {
                external_roles.insert(role_name, options);
            }
        }
        if !external_roles.is_empty() {
            draft.role(&principal).member_of = external_roles;
        }
    }
}
