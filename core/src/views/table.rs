//! The rows of a plan in aligned columns.
//!
//! ```text
//! + analysts  select  on 212 tables in sales  regrant.yaml:14
//! - bob       member of analysts              not in the policy
//! ```
//!
//! A row with no object, like the second, has that column's room for its words too.

use std::io::{self, Write};

use unicode_width::UnicodeWidthStr;

use super::plan_rows::Row;
use super::{DIM, GREEN, RED, Text, YELLOW};
use crate::plan::Sign;

// A longer cell pushes the rest of its own row aside, and widens no other.
const WIDEST_PRINCIPAL: usize = 32;
const WIDEST_WHAT: usize = 40;
const WIDEST_OBJECT: usize = 64;

/// The least room between two cells.
const GAP: usize = 2;

/// Where each column ends, counted from the start of the first.
struct ColumnEnds {
    principal: usize,
    what: usize,
    object: usize,
}

impl ColumnEnds {
    fn of(rows: &[Row]) -> Self {
        let mut principal = 0;
        let mut what = 0;
        let mut object = 0;
        let mut what_alone = 0;
        for row in rows {
            widen(&mut principal, &row.principal, WIDEST_PRINCIPAL);
            if row.object.is_empty() {
                let width = row.what.width().min(WIDEST_WHAT + WIDEST_OBJECT);
                what_alone = what_alone.max(width);
            } else {
                widen(&mut what, &row.what, WIDEST_WHAT);
                widen(&mut object, &row.object, WIDEST_OBJECT);
            }
        }
        Self {
            principal,
            what: principal + GAP + what,
            object: principal + GAP + what_alone.max(what + GAP + object),
        }
    }
}

/// Makes a column wide enough for `cell`, unless that is wider than `widest`.
pub(super) fn widen(column: &mut usize, cell: &str, widest: usize) {
    let width = cell.width();
    if width <= widest && width > *column {
        *column = width;
    }
}

impl Text {
    pub(super) fn table(self, rows: &[Row], indent: &str, out: &mut dyn Write) -> io::Result<()> {
        let ends = ColumnEnds::of(rows);
        let dim = self.style(DIM);
        for row in rows {
            let colour = self.style(match row.sign {
                Sign::Gives => GREEN,
                Sign::Takes => RED,
                Sign::Alters => YELLOW,
            });
            write!(out, "{indent}{colour}{} ", row.sign.symbol())?;
            let mut position = write_cell(&row.principal, 0, ends.principal, out)?;
            if row.object.is_empty() {
                write!(out, "{}", row.what)?;
                position += row.what.width();
            } else {
                position = write_cell(&row.what, position, ends.what, out)?;
            }
            write!(out, "{colour:#}")?;
            write_cell(&row.object, position, ends.object, out)?;
            writeln!(out, "{dim}{}{dim:#}", row.reason)?;
        }
        Ok(())
    }
}

/// Writes a cell at `position` and pads it to a gap past `end`. Returns the position after that.
fn write_cell(cell: &str, position: usize, end: usize, out: &mut dyn Write) -> io::Result<usize> {
    let position = position + cell.width();
    let padding = end.saturating_sub(position) + GAP;
    write!(out, "{cell}{:padding$}", "")?;
    Ok(position + padding)
}
