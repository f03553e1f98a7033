//! A grant as a row of `SHOW GRANTS`, and what fills each column.

use super::{Account, Grant, Grantor, Id, OWNERSHIP};
use crate::snowflake::kinds::{APPLICATION, DATABASE, DATABASE_ROLE, Kind, SCHEMA};
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false};
use crate::snowflake::sql::quote;

pub const INHERITED_COLUMNS: &str =
    "is_inherited inherited_from inherited_from_database inherited_from_schema";

/// A grant as it is shown. Ownership is shown as one too, though it is not stored as one.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub object: Id,
    /// What `granted_on` says, which is not always the object's real kind.
    pub kind: &'static Kind,
    pub name: &'a str,
    pub privilege: &'a str,
    pub grantee: Id,
    pub grantor: Option<Id>,
    pub grant_option: bool,
    pub expires_on: Option<u64>,
    /// For an inherited grant, the container that it was made on.
    pub inherited_from: Option<Id>,
}

type Reader = fn(&Account, &Row<'_>) -> Cell;

/// The function that fills a column, chosen once for all rows.
fn reader(column: &str) -> Reader {
    match column {
        "created_on" => |_, _| created_on(),
        "privilege" => |_, row| text(row.privilege.to_owned()),
        "granted_on" => |_, row| text(row.kind.display_name()),
        "name" => |_, row| text(row.name.to_owned()),
        "role" => |account, row| text(account[row.object].full_name.clone()),
        "granted_to" => |account, row| text(account[row.grantee].kind.display_name()),
        "grantee_name" => |account, row| text(account.grantee_name(row.grantee)),
        "grant_option" => |_, row| true_false(row.grant_option),
        "granted_by" => |account, row| account.name_cell(row.grantor),
        "granted_by_role_type" => |account, row| account.kind_cell(row.grantor),
        "expires_on" => |_, row| text(format!("{}.000", row.expires_on?)),
        "is_inherited" => |_, row| true_false(row.inherited_from.is_some()),
        "inherited_from" => |account, row| text(account[row.inherited_from?].kind.keyword),
        "inherited_from_database" => |account, row| inherited_from(account, row, DATABASE),
        "inherited_from_schema" => |account, row| inherited_from(account, row, SCHEMA),
        _ => |_, _| None,
    }
}

/// The database or the schema of an inherited grant's container, in quotes if it needs them.
fn inherited_from(account: &Account, row: &Row<'_>, kind: &Kind) -> Cell {
    let mut containers = account.self_and_containers(row.inherited_from?);
    let container = containers.find(|&id| account[id].kind == kind)?;
    text(quote(&account[container].name))
}

impl Account {
    pub(super) fn render(&self, columns: &str, rows: &[Row<'_>]) -> Rows {
        let readers: Vec<_> = columns.split_whitespace().map(reader).collect();
        let mut cells = Vec::with_capacity(rows.len());
        for row in rows {
            cells.push(readers.iter().map(|read| read(self, row)).collect());
        }
        Rows::new(columns, cells)
    }

    /// Adds the columns about inheritance, which an account that has never opted in does not show.
    pub(super) fn render_with_inheritance(&self, columns: &str, rows: &[Row<'_>]) -> Rows {
        if self.has_inherited_grants_on() || rows.iter().any(|row| row.inherited_from.is_some()) {
            self.render(&format!("{columns} {INHERITED_COLUMNS}"), rows)
        } else {
            self.render(columns, rows)
        }
    }

    /// A row with no grantor and no grant option.
    pub(super) fn plain_row<'a>(&'a self, object: Id, privilege: &'a str, grantee: Id) -> Row<'a> {
        Row {
            object,
            kind: self[object].kind,
            name: &self[object].full_name,
            privilege,
            grantee,
            grantor: None,
            grant_option: false,
            expires_on: None,
            inherited_from: None,
        }
    }

    pub(super) fn grant_row<'a>(&'a self, object: Id, grant: &'a Grant) -> Row<'a> {
        let mut row = self.plain_row(object, &grant.privilege, grant.grantee);
        row.grantor = grant.grantor.role();
        row.grant_option = grant.grant_option;
        row.expires_on = grant.expires_on;
        if grant.grantor == Grantor::System && row.kind == DATABASE_ROLE {
            // The database roles that PUBLIC cannot lose are shown without their database.
            row.name = &self[object].name;
        }
        if object == self.snowflake && self.options.snowflake_as_application {
            row.kind = APPLICATION;
        }
        row
    }

    /// Ownership as Snowflake shows it: granted by the owner to itself, with the grant option.
    pub(super) fn ownership_row(&self, object: Id) -> Option<Row<'_>> {
        let owner = self[object].owner?;
        Some(Row {
            grantor: Some(owner),
            grant_option: true,
            ..self.plain_row(object, OWNERSHIP, owner)
        })
    }
}
