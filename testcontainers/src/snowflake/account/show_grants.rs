//! `SHOW GRANTS` and `SHOW FUTURE GRANTS`.

use super::access::Actor;
use super::{Account, FutureGrant, Grant, Id, OWNERSHIP, Session, USAGE};
use crate::snowflake::RawGrant;
use crate::snowflake::error::Result;
use crate::snowflake::kinds::{
    DATABASE, DATABASE_ROLE, ICEBERG_TABLE, Kind, Level, ROLE, SCHEMA, TABLE, USER,
};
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

/// A grant as it is shown. Ownership is shown as one too, though it is not stored as one.
#[derive(Clone, Copy)]
struct Row<'a> {
    object: Id,
    privilege: &'a str,
    grantee: Id,
    grantor: Option<Id>,
    grant_option: bool,
}

impl<'a> Row<'a> {
    fn new(object: Id, grant: &'a Grant) -> Self {
        Self {
            object,
            privilege: &grant.privilege,
            grantee: grant.grantee,
            grantor: grant.grantor,
            grant_option: grant.grant_option,
        }
    }
}

type Reader = fn(&Account, &Row<'_>) -> Cell;

/// The function that fills a column, chosen once for all rows.
fn reader(column: &str) -> Reader {
    match column {
        "created_on" => |_, _| created_on(),
        "privilege" => |_, row| text(row.privilege.to_owned()),
        "granted_on" => |account, row| text(account[row.object].kind.display_name()),
        "name" => object_name,
        "role" => |account, row| text(account[row.object].full_name.clone()),
        "granted_to" => |account, row| text(account[row.grantee].kind.display_name()),
        "grantee_name" => |account, row| text(account.grantee_name(row.grantee)),
        "grant_option" => |_, row| true_false(row.grant_option),
        "granted_by" => |account, row| account.name_cell(row.grantor),
        "granted_by_role_type" => |account, row| account.kind_cell(row.grantor),
        _ => |_, _| None,
    }
}

/// Snowflake's own database roles, such as CORE_VIEWER, are shown without their database.
fn object_name(account: &Account, row: &Row<'_>) -> Cell {
    let object = &account[row.object];
    if object.kind == DATABASE_ROLE && row.grantor.is_none() {
        text(object.name.clone())
    } else {
        text(object.full_name.clone())
    }
}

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
            GrantsQuery::Of(name) => self.grants_of(self.resolve(actor, name)?),
            GrantsQuery::On(name) => self.grants_on(self.resolve(actor, name)?),
            GrantsQuery::FutureIn(name) => self.future_grants(&[self.resolve(actor, name)?], None),
            GrantsQuery::FutureTo(name) => {
                let grantee = self.resolve(actor, name)?;
                let mut containers =
                    Vec::from_iter(self[grantee].future_containers.iter().copied());
                containers.retain(|&id| self.is_visible_with_containers(actor, id));
                self.future_grants(&containers, Some(grantee))
            }
        };
        if let Some(limit) = limit {
            rows.cells.truncate(limit);
        }
        Ok(rows)
    }

    fn render(&self, columns: &str, rows: &[Row<'_>]) -> Rows {
        let readers: Vec<_> = columns.split(' ').map(reader).collect();
        let mut cells = Vec::with_capacity(rows.len());
        for row in rows {
            cells.push(readers.iter().map(|read| read(self, row)).collect());
        }
        Rows::new(columns, cells)
    }

    /// Ownership as Snowflake shows it: granted by the owner to itself, with the grant option.
    fn ownership_row(&self, object: Id) -> Option<Row<'_>> {
        let owner = self[object].owner?;
        Some(Row {
            object,
            privilege: OWNERSHIP,
            grantee: owner,
            grantor: Some(owner),
            grant_option: true,
        })
    }

    /// A login that was never created as a user is shown to hold the role that it uses.
    fn grants_to_login(&self, actor: &Actor, session: &Session) -> Rows {
        if let Some(user) = session.user {
            return self.grants_to(user, |_| true);
        }
        let row = Row {
            object: actor.role,
            privilege: USAGE,
            grantee: actor.role,
            grantor: None,
            grant_option: false,
        };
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
        let is_user = self[grantee].kind == USER;
        let mut rows = self.render(if is_user { TO_USER } else { TO_ROLE }, &found);
        for (index, row) in found.iter().enumerate() {
            if is_user && self[row.object].kind != ROLE {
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
            let row = Row::new(id, grant);
            found.push(row);
            // IMPORTED PRIVILEGES fans out into a row for each object of the share.
            if self[id].kind == DATABASE && self[id].has("FROM SHARE") {
                self.add_shared_rows(row, SCHEMA, USAGE, found);
                self.add_shared_rows(row, TABLE, "SELECT", found);
            }
        }
    }

    /// Repeats a row on an imported database for each of its objects of one kind.
    fn add_shared_rows<'a>(
        &self,
        on_database: Row<'a>,
        kind: &Kind,
        privilege: &'a str,
        found: &mut Vec<Row<'a>>,
    ) {
        for object in self.descendants(on_database.object, kind.level, kind.namespace) {
            if !self.is_information_schema(object) {
                found.push(Row {
                    object,
                    privilege,
                    ..on_database
                });
            }
        }
    }

    /// A role's direct members.
    fn grants_of(&self, role: Id) -> Rows {
        let found: Vec<_> = self[role]
            .grants
            .iter()
            .map(|grant| Row::new(role, grant))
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
                    privilege: "MANAGE GRANTS",
                    grantor: None,
                    ..ownership
                });
            }
        }
        for grant in &object.grants {
            found.push(Row::new(id, grant));
        }
        if self.is_in_managed_schema(id) {
            for row in &mut found {
                row.grant_option = false;
            }
        }
        let mut rows = self.render(ON, &found);
        if self.legacy_names
            && let Some(kind) = legacy_kind(object.kind)
        {
            for index in 0..rows.len() {
                overwrite(&mut rows, index, "granted_on", text(kind.keyword));
            }
        }
        for raw in self.raw_grants.iter().filter(|raw| self.is_raw_on(raw, id)) {
            append(&mut rows, &raw.clone().column("name", &object.full_name));
        }
        rows
    }

    fn is_raw_to(&self, raw: &RawGrant, grantee: Id) -> bool {
        let grantee = &self[grantee];
        let Some(name) = raw.get("grantee_name") else {
            return false;
        };
        (name == grantee.name || name == grantee.full_name)
            && raw.get("granted_to") == Some(&grantee.kind.display_name())
    }

    /// Whether a raw grant names the object, or is inherited from its database or schema.
    fn is_raw_on(&self, raw: &RawGrant, id: Id) -> bool {
        let object = &self[id];
        if raw.get("granted_on") != Some(&object.kind.display_name()) {
            return false;
        }
        if raw.get("name") == Some(&object.full_name) {
            return true;
        }
        if object.kind.level != Level::Schema {
            return false;
        }
        let schema = &self[object.parent];
        let from_schema = raw.get("inherited_from_schema").unwrap_or_default();
        raw.get("inherited_from_database") == Some(&self[schema.parent].name)
            && (from_schema.is_empty() || from_schema == schema.name)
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

fn raw_cells(columns: &[String], raw: &RawGrant) -> Vec<Cell> {
    let mut cells = Vec::new();
    for column in columns {
        cells.push(match raw.get(column) {
            Some(value) => text(value.to_owned()),
            None => blank(column),
        });
    }
    cells
}

/// The cell of a row that has no value of its own for this column.
fn blank(column: &str) -> Cell {
    match column {
        "created_on" => created_on(),
        "is_inherited" => true_false(false),
        _ => None,
    }
}

/// Adds a raw grant to a result, along with any of its columns that the result lacks.
fn append(rows: &mut Rows, raw: &RawGrant) {
    for column in raw.columns() {
        if !rows.columns.iter().any(|known| known == column) {
            rows.columns.push(column.to_owned());
            for row in &mut rows.cells {
                row.push(blank(column));
            }
        }
    }
    rows.cells.push(raw_cells(&rows.columns, raw));
}
