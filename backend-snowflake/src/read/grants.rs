//! SHOW GRANTS TO and SHOW FUTURE GRANTS TO: what one role or user holds and owns.

use regrant_core::Result;
use regrant_core::backend::{KindId, ObjectId, Presence, PrincipalId, Privileges};

use super::Reader;
use super::blind_spots::Unsupported;
use super::grantors::{Grantor, MembershipRow, PrivilegeRow};
use crate::catalog;
use crate::connect::{Column, Row, Rows};
use crate::kinds::{
    self, ACCOUNT, DATABASE, DATABASE_ROLE, IMPORTED_PRIVILEGES, ROLE, SCHEMA, TABLE,
};
use crate::names::{Grantee, ShownName};

/// What the rows of an answer are grants on.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum GrantsOn {
    ExistingObjects,
    FutureObjects,
}

struct Columns {
    granted_by: Column,
    privilege: Column,
    granted_on: Column,
    name: Column,
    grant_option: Column,
    is_inherited: Column,
    inherited_from_database: Column,
    inherited_from_schema: Column,
}

/// One row, as Snowflake words it.
struct Grant<'a> {
    privilege: &'a str,
    /// The object's kind.
    granted_on: &'a str,
    name: &'a str,
    with_option: bool,
    /// Empty for what Snowflake itself granted, and for a future grant.
    granted_by: &'a str,
    is_inherited: bool,
    inherited_from_database: &'a str,
    inherited_from_schema: &'a str,
}

impl Columns {
    fn of(rows: &Rows, on: GrantsOn) -> Result<Self> {
        let is_future = on == GrantsOn::FutureObjects;
        Ok(Self {
            granted_by: if is_future {
                Column::ABSENT
            } else {
                rows.required("granted_by")?
            },
            privilege: rows.required("privilege")?,
            granted_on: rows.required(if is_future { "grant_on" } else { "granted_on" })?,
            name: rows.required("name")?,
            grant_option: rows.required("grant_option")?,
            is_inherited: rows.optional(&["is_inherited"]),
            inherited_from_database: rows.optional(&["inherited_from_database"]),
            inherited_from_schema: rows.optional(&["inherited_from_schema"]),
        })
    }

    fn grant<'a>(&self, row: Row<'a>) -> Grant<'a> {
        Grant {
            privilege: row.get(self.privilege),
            granted_on: row.get(self.granted_on),
            name: row.get(self.name),
            with_option: row.is_true(self.grant_option),
            granted_by: row.get(self.granted_by),
            is_inherited: row.is_true(self.is_inherited),
            inherited_from_database: row.get(self.inherited_from_database),
            inherited_from_schema: row.get(self.inherited_from_schema),
        }
    }
}

impl Grant<'_> {
    fn is_ownership(&self) -> bool {
        self.privilege == "OWNERSHIP"
    }

    /// The grant in words: "SELECT on TABLE SALES.MART.*".
    fn describe(&self) -> String {
        let mut text = format!("{} on {} ", self.privilege, self.granted_on);
        for container in [self.inherited_from_database, self.inherited_from_schema] {
            if !container.is_empty() {
                text.push_str(container);
                text.push('.');
            }
        }
        text.push_str(if self.name.is_empty() { "*" } else { self.name });
        text
    }
}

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
            // What Snowflake itself granted is never drift, so not knowing it hides nothing.
            let is_system_granted = on == GrantsOn::ExistingObjects
                && grant.granted_by.is_empty()
                && !grant.is_inherited;
            if !is_system_granted {
                self.note_unsupported_grant(grantee, &grant, reason);
            }
        }
        Ok(())
    }

    /// `kind` is `None` if the table of kinds lacks it.
    fn add_grant(
        &mut self,
        grantee: PrincipalId,
        on: GrantsOn,
        kind: Option<KindId>,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        if grant.is_inherited {
            return Err(Unsupported::Inherited);
        }
        let Some(kind) = kind else {
            self.keep_patterns_off_relation(grant);
            return Err(Unsupported::ObjectKind(grant.granted_on.to_owned()));
        };
        if on == GrantsOn::FutureObjects {
            self.add_future_grant(grantee, kind, grant)
        } else if matches!(kind, ROLE | DATABASE_ROLE) && grant.privilege == "USAGE" {
            self.add_role_grant(grantee, kind, grant)
        } else {
            self.add_object_grant(grantee, kind, grant)
        }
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
        // The account's name comes in several forms, and there is only one account.
        let object = if kind == ACCOUNT {
            self.account
        } else {
            let name = self.parse_name(kind, grant.name)?;
            self.find_or_add_object(kind, &name)?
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
        let privilege = self.privilege(object, privilege)?;
        let grantor = self.grantors.intern(grant.granted_by);
        self.add_privilege_row(object, grantee, grantor, privilege, grant);
        Ok(())
    }

    /// A membership shows as USAGE on the role.
    fn add_role_grant(
        &mut self,
        member: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        let role = match self.parse_name(kind, grant.name)?.parts.as_slice() {
            [name] if kind == ROLE => Grantee::Role(name.text.to_string()),
            // Snowflake prints its own database roles without their database.
            [name] if grant.granted_by.is_empty() => Grantee::DatabaseRole {
                database: "SNOWFLAKE".to_owned(),
                name: name.text.to_string(),
            },
            [database, name] => Grantee::DatabaseRole {
                database: database.text.to_string(),
                name: name.text.to_string(),
            },
            _ => return Err(Unsupported::UnreadableName),
        };
        let role = self.add_principal(&role);
        let grantor = self.grantors.intern(grant.granted_by);
        self.membership_rows.push(MembershipRow {
            role,
            member,
            grantor,
            with_option: grant.with_option,
        });
        Ok(())
    }

    fn add_future_grant(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        let name = ShownName::future(grant.name).ok_or(Unsupported::UnreadableName)?;
        let container_kind = if name.parts.len() == 1 {
            DATABASE
        } else {
            SCHEMA
        };
        let container = self.find_or_add_object(container_kind, &name)?;
        let future = self.state.future(container, kind, None);
        let privilege = if grant.is_ownership() {
            self.facts.with_future_owner.insert(container);
            Err(Unsupported::FutureOwnership)
        } else {
            self.privilege(future, grant.privilege)
        };
        if privilege.is_err() {
            let grantee = self.state.name(grantee).to_owned();
            self.facts
                .unsupported_futures
                .add(self.state.path(container), kind, grantee);
        }
        self.add_privilege_row(future, grantee, Grantor::Nobody, privilege?, grant);
        Ok(())
    }

    fn add_privilege_row(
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
