//! Whether a privilege can be granted or revoked on an object.

use regrant_core::backend::{Action, Cause, Change, ObjectId, PrincipalId, Privileges};

use super::{Checker, Refusal, USE_A_STRONGER_ROLE, Verdict};
use crate::kinds::{self, ACCOUNT, MANAGE_GRANTS};
use crate::names::Grantee;
use crate::steps::GrantOption;
use crate::{catalog, grantable};

impl Checker<'_> {
    pub(super) fn check_object_change(
        &self,
        change: &Change,
        grantee: &Grantee,
        object: ObjectId,
    ) -> Result<(), Refusal> {
        let verdict = match change.action {
            Action::Grant {
                privileges,
                with_option,
                ..
            } => self.check_grant(change, grantee, object, privileges, with_option.into()),
            Action::Revoke { privileges, .. } => {
                self.check_revoke(change.principal, grantee, object, privileges)
            }
            Action::Disown => self.check_authority(object, Privileges::NONE),
            _ => self.check_new_owner(change.principal, grantee, object),
        };
        verdict.map_err(|help| Refusal {
            cause: self.cannot(change, object),
            help,
        })
    }

    /// The cause of a refusal: "ANALYST cannot get select on table SALES.MART.ORDERS".
    fn cannot(&self, change: &Change, object: ObjectId) -> String {
        let what = match change.action {
            Action::Grant { privileges, .. } => format!("get {}", self.list(object, privileges)),
            Action::Revoke { privileges, .. } => format!("lose {}", self.list(object, privileges)),
            Action::Disown => "lose ownership".to_owned(),
            _ => "get ownership".to_owned(),
        };
        format!(
            "{} cannot {what} on {}",
            self.before.name(change.principal),
            self.before.describe(object)
        )
    }

    fn list(&self, object: ObjectId, privileges: Privileges) -> String {
        let names: Vec<&str> = self.before.kind(object).names(privileges).collect();
        names.join(", ")
    }

    fn check_grant(
        &self,
        change: &Change,
        grantee: &Grantee,
        object: ObjectId,
        privileges: Privileges,
        option: GrantOption,
    ) -> Verdict {
        grantable::check(self.before, grantee, object, privileges)?;
        if option == GrantOption::With && catalog::is_imported(self.before, object) {
            return Err(grantable::ONLY_IMPORTED_PRIVILEGES);
        }
        if grantee.is_share() {
            self.check_grant_to_share(change.principal, object, privileges, option)?;
        }
        if self.before.object(object).is_inherited() && self.facts.lacks_inherited_grants {
            return Err(
                "the account has not opted in to inherited grants; as ACCOUNTADMIN, run \
                 ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED'",
            );
        }
        if self.before.object(object).is_future() {
            self.check_future_grantee(grantee, object)?;
        }
        if change.cause == Cause::Repair {
            self.check_repair_outlasts_plan(object, privileges)?;
        }
        if grantee.is_database_role() && self.before.object(object).is_stand_in() {
            self.check_role_is_not_shared(change.principal)?;
        }
        self.check_stage_write_has_read(change.principal, object)?;
        self.check_authority(object, privileges)
    }

    fn check_revoke(
        &self,
        principal: PrincipalId,
        grantee: &Grantee,
        object: ObjectId,
        privileges: Privileges,
    ) -> Verdict {
        if grantee.is_database_role() && !self.may_use_database_of(object) {
            return Err(
                "Snowflake ignores a revoke from a database role without USAGE on its \
                 database; grant that to the role in use",
            );
        }
        if grantee.is_share() {
            self.check_revoke_from_share(principal, object, privileges)?;
        }
        self.check_stage_write_has_read(principal, object)?;
        self.check_authority(object, privileges)
    }

    /// Whether the login may grant or revoke `privileges`, which are empty for a change of owner.
    pub(super) fn check_authority(&self, object: ObjectId, privileges: Privileges) -> Verdict {
        let authority = self.authority_before;
        if self.before.object(object).kind == ACCOUNT {
            return self.check_authority_on_account(object, privileges);
        }
        let is_allowed = if self.manages_grants || authority.manages_grants_around(object) {
            true
        } else if self.before.object(object).is_inherited() {
            false
        } else if let Some(schema) = self.managed_schema_of(object) {
            authority.owns(schema)
        } else if self.before.object(object).is_stand_in() {
            false
        } else {
            authority.owns(object)
                || (!privileges.is_empty() && authority.grantable(object).contains(privileges))
        };
        if is_allowed {
            Ok(())
        } else {
            Err(USE_A_STRONGER_ROLE)
        }
    }

    /// MANAGE GRANTS does not reach the account's own privileges. Snowflake refuses such a GRANT,
    /// and takes such a REVOKE without doing anything.
    fn check_authority_on_account(&self, account: ObjectId, privileges: Privileges) -> Verdict {
        let authority = self.authority_before;
        let mut grantable = authority.grantable(account);
        if authority.has_role("SECURITYADMIN") {
            grantable |= self.before.kind(account).set(&[MANAGE_GRANTS]);
        }
        if authority.has_role("ACCOUNTADMIN") || grantable.contains(privileges) {
            return Ok(());
        }
        Err(
            "even with MANAGE GRANTS, a role can grant or revoke a privilege on the account only \
             if it holds that with the grant option; give it that, or apply as ACCOUNTADMIN",
        )
    }

    fn check_future_grantee(&self, grantee: &Grantee, future: ObjectId) -> Verdict {
        if grantee.is_user() {
            return Err("a user takes no future grants; give them to a role");
        }
        if grantee.is_database_role() && !self.may_use_database_of(future) {
            return Err(
                "future grants to a database role need USAGE on its database; grant that \
                 to the role in use",
            );
        }
        Ok(())
    }

    /// A repair grants again what a CASCADE is about to take. If the login grants it under the very
    /// option that goes, Snowflake records the same grantor, and the new row goes with the old.
    fn check_repair_outlasts_plan(&self, object: ObjectId, privileges: Privileges) -> Verdict {
        let lost_options =
            self.authority_before.grantable(object) - self.authority_after.grantable(object);
        if !self.authority_before.owns(object) && lost_options.overlaps(privileges) {
            return Err(
                "it rests on a grant option that the role in use is losing; apply with \
                 the owner's role, or with one that lacks that option",
            );
        }
        Ok(())
    }

    fn check_stage_write_has_read(&self, principal: PrincipalId, object: ObjectId) -> Verdict {
        if !kinds::is_stage(self.after.object(object).kind) {
            return Ok(());
        }
        let kind = self.after.kind(object);
        let held = catalog::revocable(self.after, object, principal).privileges;
        if held.overlaps(kind.set(&["write"])) && !held.overlaps(kind.set(&["read"])) {
            return Err("WRITE on a stage needs READ; give both or neither");
        }
        Ok(())
    }

    /// Whether the login has USAGE on the object's database, before the plan or through it.
    fn may_use_database_of(&self, object: ObjectId) -> bool {
        let database = catalog::outermost(self.before, object);
        self.authority_before.holds("usage", database)
            || self.authority_after.holds("usage", database)
    }

    /// The managed access schema that `object` lies in, if it lies in one.
    pub(super) fn managed_schema_of(&self, object: ObjectId) -> Option<ObjectId> {
        let parent = self.before.object(object).parent?;
        if self.facts.is_managed_schema(self.before, parent) {
            Some(parent)
        } else {
            None
        }
    }
}
