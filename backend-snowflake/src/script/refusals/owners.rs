//! Whether an object, or the future objects of a container, can be given to a new owner.

use regrant_core::backend::{ObjectId, PrincipalId, Privileges};

use super::{Checker, USE_A_STRONGER_ROLE, Verdict};
use crate::authority::held_roles;
use crate::names::Grantee;
use crate::{catalog, grantable};

impl Checker<'_> {
    pub(super) fn check_new_owner(
        &self,
        owner: PrincipalId,
        grantee: &Grantee,
        object: ObjectId,
    ) -> Verdict {
        let is_own_role = matches!(grantee, Grantee::Role(_) | Grantee::DatabaseRole { .. })
            && catalog::provider_of(self.before, grantee).is_none();
        if !is_own_role {
            return Err("only a role can own something");
        }
        if !self.before.kind(object).has_owner {
            return Err(
                "Snowflake cannot move an object of this kind; create it again with the new owner",
            );
        }
        if self.facts.is_managed_schema(self.before, object) && self.keeps_a_future_owner(object) {
            return Err(
                "a managed access schema cannot change hands while its future objects have an \
                 owner; apply once without `future` on that rule, or revoke that by hand",
            );
        }
        if let Some(schema) = self.managed_schema_of(object)
            && let Some(schema_owner) = self.after.object(schema).owner
            && !held_roles(self.after, &self.graph_after, [schema_owner]).contains(owner)
        {
            return Err(
                "in a managed access schema, the new owner must be beneath the schema's owner; \
                 make that role a member of it",
            );
        }
        // Without MANAGE GRANTS, an owner can give an object only to a role that it holds.
        let is_future = self.before.object(object).is_future_owner();
        if !is_future && !self.manages_grants && !self.authority_after.is_active(owner) {
            return Err(USE_A_STRONGER_ROLE);
        }
        grantable::check_within_own_database(self.before, grantee, object)?;
        self.check_authority(object, Privileges::NONE)
    }

    /// A future owner that the plan replaces or ends is revoked before the schema moves.
    fn keeps_a_future_owner(&self, schema: ObjectId) -> bool {
        self.before.children(Some(schema)).iter().any(|&id| {
            let future = self.before.object(id);
            future.is_future_owner()
                && future.owner.is_some()
                && future.owner == self.after.object(id).owner
        })
    }
}
