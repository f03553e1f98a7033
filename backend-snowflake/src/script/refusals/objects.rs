//! Whether a privilege can be granted or revoked on an object, or the object given to a new owner.

use regrant_core::backend::{Action, Cause, Change, ObjectId, PrincipalId, Privileges};

use super::{Checker, Refusal, USE_A_STRONGER_ROLE};
use crate::authority::held_roles;
use crate::catalog;
use crate::kinds::{self, DATABASE, IMPORTED_PRIVILEGES};
use crate::names::Grantee;
use crate::steps::GrantOption;

/// The result of one check. Its error is the way out, since the cause is worded alike for all.
type Verdict = Result<(), &'static str>;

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
        self.check_imported_privileges(object, privileges, option)?;
        if self.before.object(object).is_future() {
            self.check_future_grantee(grantee, object)?;
        }
        if change.cause == Cause::Repair {
            self.check_repair_outlasts_plan(object, privileges)?;
        }
        self.check_within_own_database(grantee, object)?;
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
        self.check_stage_write_has_read(principal, object)?;
        self.check_authority(object, privileges)
    }

    fn check_new_owner(&self, owner: PrincipalId, grantee: &Grantee, object: ObjectId) -> Verdict {
        if grantee.is_user() {
            return Err("only a role can own something");
        }
        if !self.before.kind(object).has_owner {
            return Err(
                "Snowflake cannot move an object of this kind; create it again with the \
                        new owner",
            );
        }
        if self.facts.with_future_owner.contains(&object) && self.is_managed_schema(object) {
            return Err(
                "a managed access schema cannot change hands while it has a future grant \
                        of OWNERSHIP; revoke that by hand",
            );
        }
        if let Some(schema) = self.managed_schema_of(object)
            && let Some(schema_owner) = self.after.object(schema).owner
            && !held_roles(self.after, &self.graph_after, [schema_owner]).contains(owner)
        {
            return Err(
                "in a managed access schema, the new owner must be beneath the schema's \
                        owner; make that role a member of it",
            );
        }
        // Without MANAGE GRANTS, an owner can give an object only to a role that it holds.
        if !self.manages_grants && !self.authority_after.is_active(owner) {
            return Err(USE_A_STRONGER_ROLE);
        }
        self.check_within_own_database(grantee, object)?;
        self.check_authority(object, Privileges::NONE)
    }

    /// Whether the login may grant or revoke `privileges`, which are empty for a change of owner.
    fn check_authority(&self, object: ObjectId, privileges: Privileges) -> Verdict {
        let authority = self.authority_before;
        let is_allowed = if self.manages_grants {
            true
        } else if let Some(schema) = self.managed_schema_of(object) {
            authority.owns(schema)
        } else if self.before.object(object).is_future() {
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

    fn check_imported_privileges(
        &self,
        object: ObjectId,
        privileges: Privileges,
        option: GrantOption,
    ) -> Verdict {
        let imported_privileges = self.before.kind(object).set(&[IMPORTED_PRIVILEGES]);
        let is_imported = catalog::is_imported(self.before, object);
        if is_imported && (privileges != imported_privileges || option == GrantOption::With) {
            return Err("a database from a share or an application takes only \
                        `imported privileges`, with no grant option");
        }
        if !is_imported && privileges.overlaps(imported_privileges) {
            return Err("`imported privileges` is for a database from a share; use `usage`");
        }
        Ok(())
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

    fn check_within_own_database(&self, grantee: &Grantee, object: ObjectId) -> Verdict {
        let Some(database) = grantee.database() else {
            return Ok(());
        };
        let outermost = self.before.object(catalog::outermost(self.before, object));
        if outermost.kind != DATABASE || outermost.name() != database {
            return Err(
                "a database role holds nothing outside its own database; use an account \
                        role",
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

    fn is_managed_schema(&self, object: ObjectId) -> bool {
        // Most accounts have none, and then no path need be written.
        let managed = &self.facts.managed_schemas;
        !managed.is_empty() && managed.contains(&self.before.path(object))
    }

    /// The managed access schema that `object` lies in, if it lies in one.
    fn managed_schema_of(&self, object: ObjectId) -> Option<ObjectId> {
        let parent = self.before.object(object).parent?;
        if self.is_managed_schema(parent) {
            Some(parent)
        } else {
            None
        }
    }
}
