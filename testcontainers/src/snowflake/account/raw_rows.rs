//! Where the raw rows that a test has added are shown.

use super::{Account, Id};
use crate::snowflake::RawGrant;
use crate::snowflake::kinds::Level;
use crate::snowflake::rows::{Cell, Rows, created_on, text, true_false};

impl Account {
    pub(super) fn is_raw_to(&self, raw: &RawGrant, grantee: Id) -> bool {
        let grantee = &self[grantee];
        let Some(name) = raw.get("grantee_name") else {
            return false;
        };
        (name == grantee.name || name == grantee.full_name)
            && raw.get("granted_to") == Some(&grantee.kind.display_name())
    }

    /// Whether a raw grant names the object, or is inherited from its database or schema.
    pub(super) fn is_raw_on(&self, raw: &RawGrant, id: Id) -> bool {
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
}

pub fn raw_cells(columns: &[String], raw: &RawGrant) -> Vec<Cell> {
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
pub fn append(rows: &mut Rows, raw: &RawGrant) {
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
