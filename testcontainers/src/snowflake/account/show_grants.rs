//! Which rows each form of `SHOW GRANTS` has.

use super::access::Actor;
use super::grant_rows::Row;
use super::inherited::InheritedGrant;
use super::raw_rows::{append, raw_cells};
use super::{Account, FutureGrant, Id, MANAGE_GRANTS, Session, USAGE};
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{DATABASE_ROLE, ICEBERG_TABLE, Kind, ROLE, SHARE, TABLE, USER};
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false};
use crate::snowflake::sql::GrantsQuery;

// The columns of each form of the statement.
const TO_ROLE: &str =
    "created_on privilege granted_on name granted_to grantee_name grant_option granted_by";
const TO_USER: &str = "created_on privilege granted_on name role granted_to grantee_name \
    grant_option granted_by expires_on";
const ON: &str = "created_on privilege granted_on name granted_to grantee_name grant_option \
    granted_by granted_by_role_type";
const OF_ROLE: &str = "created_on role granted_to grantee_name granted_by expires_on";
const OF_DATABASE_ROLE: &str = "created_on role granted_to grantee_name granted_by";
const FUTURE: &str = "created_on privilege grant_on name grant_to grantee_name grant_option";

impl Account {
    /// Runs any form of the statement. A user may always ask about their own grants.
    pub(super) fn show_grants(
        &self,
        session: &Session,
        subject: &GrantsQuery,
        limit: Option<usize>,
    ) -> Result<Rows> {
        let actor = &self.actor(session)?;
        let mut rows = match subject {
            GrantsQuery::CurrentUser => self.grants_to_login(actor, session),
            GrantsQuery::To(name)
                if name.kind == USER && name.parts == [session.user_name.as_str()] =>
            {
                self.grants_to_login(actor, session)
            }
            GrantsQuery::To(name) => {
                let grantee = self.resolve(actor, name)?;
                self.grants_to(grantee, |id| self.is_visible_with_containers(actor, id))
            }
            GrantsQuery::Of(name) if name.kind == SHARE => {
                self.consumers_of(self.resolve(actor, name)?)
            }
            GrantsQuery::Of(name) => self.grants_of(self.resolve(actor, name)?),
            GrantsQuery::On(name) => self.grants_on(self.resolve(actor, name)?),
            GrantsQuery::FutureIn(name) => self.future_grants(&[self.resolve(actor, name)?], None),
            GrantsQuery::FutureTo(name) => {
                let grantee = self.resolve(actor, name)?;
                let mut containers =
                    Vec::from_iter(self[grantee].granting_containers.iter().copied());
                containers.retain(|&id| self.is_visible_with_containers(actor, id));
                self.future_grants(&containers, Some(grantee))
            }
            GrantsQuery::InheritedIn(name) => {
                let grants = &self[self.resolve(actor, name)?].inherited_grants;
                let found: Vec<_> = grants.iter().map(InheritedGrant::row).collect();
                self.render_with_inheritance(TO_ROLE, &found)
            }
            GrantsQuery::CallerTo(name) => {
                let grantee = self.resolve(actor, name)?;
                self.show_caller_grants(actor, |grant| grant.grantee == grantee)
            }
            GrantsQuery::CallerOn(name) => {
                let object = self.resolve(actor, name)?;
                self.show_caller_grants(actor, |grant| grant.object == object)
            }
        };
        if let Some(limit) = limit {
            rows.cells.truncate(limit);
        }
        Ok(rows)
    }

    /// A login that was never created as a user is shown to hold the role that it uses.
    fn grants_to_login(&self, actor: &Actor, session: &Session) -> Rows {
        if let Some(user) = session.user {
            return self.grants_to(user, |_| true);
        }
        let row = self.plain_row(actor.role, USAGE, actor.role);
        let mut rows = self.render(TO_USER, &[row]);
        overwrite(&mut rows, 0, "granted_to", text("USER"));
        overwrite(
            &mut rows,
            0,
            "grantee_name",
            text(session.user_name.clone()),
        );
        rows
    }

    /// What a grantee owns or was granted directly, on the objects that are visible.
    fn grants_to(&self, grantee: Id, is_visible: impl Fn(Id) -> bool) -> Rows {
        let mut found = Vec::new();
        for &id in &self[grantee].held_objects {
            if is_visible(id) {
                self.add_rows_held(grantee, id, &mut found);
            }
        }
        for grant in self.inherited_to(grantee) {
            if is_visible(grant.container) {
                found.push(grant.row());
            }
        }
        let is_user = self[grantee].kind == USER;
        let mut rows =
            self.render_with_inheritance(if is_user { TO_USER } else { TO_ROLE }, &found);
        for (index, row) in found.iter().enumerate() {
            if is_user && row.kind != ROLE {
                overwrite(&mut rows, index, "role", None);
            }
        }
        for raw in &self.raw_grants {
            if self.is_raw_to(raw, grantee) {
                append(&mut rows, raw);
            }
        }
        rows
    }

    /// Adds a row for all that a grantee holds on one object.
    fn add_rows_held<'a>(&'a self, grantee: Id, id: Id, found: &mut Vec<Row<'a>>) {
        if let Some(row) = self.ownership_row(id)
            && row.grantee == grantee
        {
            found.push(row);
        }
        for grant in &self[id].grants {
            if grant.grantee != grantee {
                continue;
            }
            let row = self.grant_row(id, grant);
            found.push(row);
            if self[id].has("FROM SHARE") {
                self.add_imported_rows(row, found);
            }
        }
    }

    /// A role's direct members.
    fn grants_of(&self, role: Id) -> Rows {
        let found: Vec<_> = self[role]
            .grants
            .iter()
            .map(|grant| self.grant_row(role, grant))
            .collect();
        let mut rows = self.render(
            if self[role].kind == ROLE {
                OF_ROLE
            } else {
                OF_DATABASE_ROLE
            },
            &found,
        );
        for raw in self
            .raw_grants
            .iter()
            .filter(|raw| self.is_raw_on(raw, role))
        {
            let raw = raw.clone().column("role", &self[role].full_name);
            rows.cells.push(raw_cells(&rows.columns, &raw));
        }
        rows
    }

    /// An object's owner and grants. In a managed access schema, no row shows the grant option.
    fn grants_on(&self, id: Id) -> Rows {
        let object = &self[id];
        let mut found = Vec::new();
        if let Some(ownership) = self.ownership_row(id) {
            found.push(ownership);
            if object.has("MANAGED ACCESS") {
                found.push(Row {
                    privilege: MANAGE_GRANTS,
                    grantor: None,
                    ..ownership
                });
            }
        }
        for grant in &object.grants {
            found.push(self.grant_row(id, grant));
        }
        for grant in self.inherited_on(id) {
            found.push(Row {
                name: &object.full_name,
                ..grant.row()
            });
        }
        if self.is_in_managed_schema(id) {
            for row in &mut found {
                row.grant_option = false;
            }
        }
        if self.options.legacy_names
            && let Some(kind) = legacy_kind(object.kind)
        {
            for row in &mut found {
                row.kind = kind;
            }
        }
        let mut rows = self.render_with_inheritance(ON, &found);
        for raw in self.raw_grants.iter().filter(|raw| self.is_raw_on(raw, id)) {
            append(&mut rows, &raw.clone().column("name", &object.full_name));
        }
        rows
    }

    /// The future grants in these containers: all of them, or one grantee's.
    fn future_grants(&self, containers: &[Id], grantee: Option<Id>) -> Rows {
        let mut rows = Vec::new();
        for &container in containers {
            for future in &self[container].future_grants {
                if grantee.is_none() || grantee == Some(future.grantee) {
                    rows.push(self.future_cells(container, future));
                }
            }
        }
        Rows::new(FUTURE, rows)
    }

    fn future_cells(&self, container: Id, future: &FutureGrant) -> Vec<Cell> {
        let kind = future.kind.display_name();
        let name = format!("{}.<{kind}>", self[container].full_name);
        vec![
            created_on(),
            text(future.privilege.clone()),
            text(kind),
            text(name),
            text(self[future.grantee].kind.display_name()),
            text(self.grantee_name(future.grantee)),
            true_false(future.grant_option),
        ]
    }
}

/// The more general kind that the legacy form of `SHOW GRANTS ON` prints in place of this one.
fn legacy_kind(kind: &Kind) -> Option<&'static Kind> {
    if kind == ICEBERG_TABLE {
        Some(TABLE)
    } else if kind == DATABASE_ROLE {
        Some(ROLE)
    } else {
        None
    }
}

/// Sets one cell, if the result has such a column.
fn overwrite(rows: &mut Rows, row: usize, column: &str, value: Cell) {
    if let Some(index) = rows.columns.iter().position(|name| name == column) {
        rows.cells[row][index] = value;
    }
}
