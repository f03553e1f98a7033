//! SHOW GRANTS TO and SHOW FUTURE GRANTS TO: what one role, user or share holds and owns.

use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId, Presence, PrincipalId, Privileges};

use super::Reader;
use super::blind_spots::Unsupported;
use super::grant_row::{Columns, Grant, GrantsOn};
use super::grantors::{Grantor, MembershipRow, PrivilegeRow};
use crate::connect::Rows;
use crate::kinds::{self, ACCOUNT, DATABASE, IMPORTED_PRIVILEGES, SHARE, TABLE};
use crate::names::{self, Grantee, ShownName};
use crate::{built_in, catalog};

impl Reader<'_> {
    /// Takes in what `grantee` holds. A row that a policy has no words for becomes a blind spot.
    pub(super) fn add_grants(
        &mut self,
        grantee: PrincipalId,
        on: GrantsOn,
        rows: &Rows,
    ) -> Result<()> {
        let columns = Columns::of(rows, on)?;
        // Rows of one kind come together, so the kind is looked up only when it changes.
        let mut shown_kind = "";
        let mut kind = None;
        for row in rows.iter() {
            let grant = columns.grant(row);
            if grant.granted_on != shown_kind {
                shown_kind = grant.granted_on;
                kind = kinds::from_shown(shown_kind);
            }
            let Err(reason) = self.add_grant(grantee, on, kind, &grant) else {
                continue;
            };
            if on == GrantsOn::FutureObjects || !self.is_built_in(grantee, &grant) {
                self.note_unsupported_grant(grantee, &grant, reason);
            }
        }
        Ok(())
    }

    /// Takes in what a provider gives one of its roles, as far as that is a way to data.
    pub(super) fn add_providers_grants(&mut self, role: PrincipalId, rows: &Rows) -> Result<()> {
        let columns = Columns::of(rows, GrantsOn::ExistingObjects)?;
        for row in rows.iter() {
            let mut grant = columns.grant(row);
            grant.granted_by = "";
            if let Some(Ok(held)) = self.granted_role(&grant) {
                self.add_membership_row(role, &held, &grant);
            } else if let Some(kind) = kinds::from_shown(grant.granted_on)
                && kinds::info(kind).is_relation
                && let Ok(name) = self.parse_name(kind, grant.name)
                && let Ok(object) = self.find_or_add_object(kind, &name)
                && let Ok(privilege) = self.privilege(object, grant.privilege)
            {
                self.add_privilege_row(object, role, Grantor::Blank, privilege, &grant);
            }
        }
        Ok(())
    }

    /// Whether the row is one that Snowflake gave a system role. That is never drift, so it hides
    /// nothing if a policy has no words for it.
    fn is_built_in(&self, grantee: PrincipalId, grant: &Grant<'_>) -> bool {
        grant.granted_by.is_empty()
            && !grant.is_inherited
            && built_in::is_snowflakes(&self.state, grantee)
    }

    /// `kind` is `None` if the table of kinds lacks it.
    fn add_grant(
        &mut self,
        grantee: PrincipalId,
        on: GrantsOn,
        kind: Option<KindId>,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        if on == GrantsOn::ExistingObjects && !grant.is_inherited {
            if let Some(role) = self.granted_role(grant) {
                self.add_membership_row(grantee, &role?, grant);
                return Ok(());
            }
            if grant.granted_on == "APPLICATION" && self.is_about_application_itself(grant) {
                return self.add_object_grant(grantee, DATABASE, grant);
            }
        }
        let Some(kind) = kind else {
            if self.comes_with_its_database(grantee, grant) {
                return Ok(());
            }
            self.keep_patterns_off_relation(grant);
            return Err(Unsupported::ObjectKind(grant.granted_on.to_owned()));
        };
        if on == GrantsOn::FutureObjects {
            self.add_future_grant(grantee, kind, grant)
        } else if grant.is_inherited {
            self.add_inherited_grant(grantee, kind, grant)
        } else {
            match self.add_object_grant(grantee, kind, grant) {
                Err(_) if self.comes_with_its_database(grantee, grant) => Ok(()),
                added => added,
            }
        }
    }

    /// SHOW DATABASES lists an application as a database. A row may call it either, for its owner
    /// and for IMPORTED PRIVILEGES on SNOWFLAKE.
    fn is_about_application_itself(&self, grant: &Grant<'_>) -> bool {
        grant.is_ownership() || (grant.name == "SNOWFLAKE" && grant.privilege == "USAGE")
    }

    /// Whether the row is about something in an imported database, or in the grantee's personal
    /// one. Such a row comes with that database, and cannot be revoked by itself.
    fn comes_with_its_database(&self, grantee: PrincipalId, grant: &Grant<'_>) -> bool {
        let Some(name) = names::first_of_several_parts(grant.name) else {
            return false;
        };
        let is_imported = catalog::database(&self.state, &name)
            .is_some_and(|database| catalog::is_imported(&self.state, database));
        is_imported || self.is_personal_database_of(grantee, &name)
    }

    fn is_personal_database_of(&self, user: PrincipalId, database: &str) -> bool {
        database
            .strip_prefix("USER$")
            .is_some_and(|name| Grantee::User(name.to_owned()).find_in(&self.state) == Some(user))
    }

    fn note_unsupported_grant(
        &mut self,
        grantee: PrincipalId,
        grant: &Grant<'_>,
        reason: Unsupported,
    ) {
        let name = self.state.name(grantee);
        // No statement takes ownership from a user or names an internal object, so nobody could
        // revoke those by hand either.
        let is_revocable = !grant.is_ownership() && reason != Unsupported::InternalObject;
        if self.state.principal(grantee).is_user() && is_revocable {
            let grants = self.facts.unsupported_user_grants.entry(name.to_owned());
            grants.or_default().push(grant.describe());
        }
        self.blind_spots
            .count_grant(reason, || format!("{} to {name}", grant.describe()));
    }

    /// SHOW OBJECTS calls any relation a table or a view. If a grant shows that one is really of an
    /// unfamiliar kind, a pattern over tables or views must not reach it.
    fn keep_patterns_off_relation(&mut self, grant: &Grant<'_>) {
        let is_relation = grant.granted_on.ends_with("TABLE") || grant.granted_on.ends_with("VIEW");
        if is_relation
            && let Some(name) = ShownName::plain(grant.name)
            && let Some(id) = self.find_in_schema(TABLE, &name)
        {
            self.state.object_mut(id).presence = Presence::ExactOnly;
        }
    }

    fn add_object_grant(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        let object = match kind {
            // The account's name comes in several forms, and there is only one account.
            ACCOUNT => self.account,
            SHARE => self.find_or_add_child(None, SHARE, &self.share_in_cell(grant.name), None),
            _ => {
                let name = self.parse_name(kind, grant.name)?;
                if name.parts.len() > 1
                    && self.is_personal_database_of(grantee, &name.parts[0].text)
                {
                    return Ok(());
                }
                self.find_or_add_object(kind, &name)?
            }
        };
        if grant.is_ownership() {
            self.state.object_mut(object).owner = Some(grantee);
            return Ok(());
        }
        let mut privilege = grant.privilege;
        if catalog::is_imported(&self.state, object) {
            // IMPORTED PRIVILEGES shows as USAGE on the database. It also shows as a row for each
            // shared object, and those cannot be revoked singly.
            if kind != DATABASE || privilege != "USAGE" {
                return Ok(());
            }
            privilege = IMPORTED_PRIVILEGES;
        }
        let privilege = if self.is_built_in(grantee, grant) {
            self.privilege(object, privilege)?
        } else {
            self.learn_privilege(object, privilege)?
        };
        let grantor = self.grantors.intern(grant.granted_by);
        self.add_privilege_row(object, grantee, grantor, privilege, grant);
        Ok(())
    }

    /// The role that the row gives, if it is about a membership, which shows as USAGE on the role.
    fn granted_role(&self, grant: &Grant<'_>) -> Option<Result<Grantee, Unsupported>> {
        if grant.privilege != "USAGE" || !grant.granted_on.ends_with("ROLE") {
            return None;
        }
        let mut parts = Vec::new();
        if let Some(name) = ShownName::plain(grant.name) {
            if name.is_of_instance() {
                return Some(Err(Unsupported::ClassInstance));
            }
            parts.extend(name.parts.into_iter().map(|part| part.text.into_owned()));
        }
        let role = match (
            grant.granted_on.replace('_', " ").as_str(),
            parts.as_slice(),
        ) {
            ("ROLE", [name]) => Grantee::Role(name.clone()),
            // Snowflake prints some of its own database roles without their database.
            ("DATABASE ROLE", [name]) if grant.granted_by.is_empty() => Grantee::DatabaseRole {
                database: "SNOWFLAKE".to_owned(),
                name: name.clone(),
            },
            ("ROLE" | "DATABASE ROLE", [database, name]) => Grantee::DatabaseRole {
                database: database.clone(),
                name: name.clone(),
            },
            ("APPLICATION ROLE", [application, name]) => Grantee::ApplicationRole {
                application: application.clone(),
                name: name.clone(),
            },
            ("ROLE" | "DATABASE ROLE" | "APPLICATION ROLE", _) => {
                return Some(Err(Unsupported::UnreadableName));
            }
            _ => return None,
        };
        Some(Ok(role))
    }

    fn add_membership_row(&mut self, member: PrincipalId, role: &Grantee, grant: &Grant<'_>) {
        let role = self.add_principal(role);
        let grantor = self.grantors.intern(grant.granted_by);
        self.membership_rows.push(MembershipRow {
            role,
            member,
            grantor,
            with_option: grant.with_option,
        });
    }

    pub(super) fn add_privilege_row(
        &mut self,
        object: ObjectId,
        grantee: PrincipalId,
        grantor: Grantor,
        privileges: Privileges,
        grant: &Grant<'_>,
    ) {
        let grantable = if grant.with_option {
            privileges
        } else {
            Privileges::NONE
        };
        let row = PrivilegeRow {
            grantee,
            grantor,
            privileges,
            grantable,
        };
        row.add_to(self.privilege_rows.entry(object).or_default());
    }
}
