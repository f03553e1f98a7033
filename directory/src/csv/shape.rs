//! Telling a damaged row from a whole one, and a row of data from a remark.

use regrant_core::Result;

use super::cells::{self, LIST_SEPARATORS};
use super::groups::Groups;
use super::table::{Columns, Row, Table};
use crate::errors::quoted;

const EXPORT_AGAIN: &str = "if the file was cut off, export it again";

/// A row, with what is needed to judge it.
pub(super) struct Shape<'a> {
    pub table: &'a Table<'a>,
    pub columns: Columns,
    pub groups: &'a Groups<'a>,
    pub row: &'a Row,
}

impl Shape<'_> {
    /// Whether it is a row of sums, or a line such as "Exported on 1 March". One that names a wanted
    /// group is neither, since it may be a member's or head a section of them.
    pub fn is_remark(&self, names_have_spaces: bool) -> bool {
        let filled: Vec<&str> = self.row.cells().filter(|cell| !cell.is_empty()).collect();
        let Some(first) = filled.first() else {
            return true;
        };
        let name = self.row.cell(self.columns.name);
        // A person may be called Sum, so such a word counts only with a space, a colon or a number.
        let is_total = cells::is_total(first)
            && (name != *first
                || first.to_lowercase().contains("total")
                || is_label(first)
                || has_number(&filled));
        let is_sentence = filled.len() == 1
            && is_label(first)
            && (name.is_empty() || !names_have_spaces)
            // It could be the first cell of a row that was cut off.
            && !(self.row.is_unfinished && self.columns.name > 0 && !has_date_or_colon(first));
        (is_total || is_sentence)
            && !filled
                .iter()
                .any(|cell| self.groups.find_within(cell).is_some())
    }

    pub fn check(&self) -> Result<()> {
        self.check_quotes()?;
        self.check_width()?;
        self.check_end()
    }

    /// A stray quote runs to the next one, and makes one cell of the rows in between.
    fn check_quotes(&self) -> Result<()> {
        for cell in self.row.cells() {
            if cell.contains(['\n', '\r'])
                && cell.matches(self.table.delimiter).count() + 1 >= self.columns.named
                && cell
                    .split(LIST_SEPARATORS)
                    .any(|piece| self.groups.find(piece.trim_matches('"')).is_some())
            {
                let error = self
                    .table
                    .error(self.row, "a quoted cell seems to hold other rows");
                return Err(error.help("close the quote that opens on this line"));
            }
        }
        Ok(())
    }

    fn check_width(&self) -> Result<()> {
        let Columns {
            name,
            group,
            status,
            named,
            width,
        } = self.columns;
        let cells = self.row.width();
        let is_long = self.row.cells().skip(width).any(|cell| !cell.is_empty());
        // Some programs leave out the blank cells at a row's end.
        let is_short = cells < named
            && (self.row.is_unfinished || cells <= name.max(group).max(status.unwrap_or(0)));
        let has_slipped = cells != width
            && self.groups.find_within(self.row.cell(group)).is_none()
            && self
                .row
                .cells()
                .any(|cell| self.groups.find(cell).is_some());
        if !is_long && !is_short && !has_slipped {
            return Ok(());
        }
        let noun = if cells == 1 { "cell" } else { "cells" };
        let fault = format!("the row has {cells} {noun}, but the header has {width}");
        let help = if cells > width {
            format!(
                "put quotes around a cell that holds {:?}",
                self.table.delimiter
            )
        } else {
            format!("complete or remove the row; {EXPORT_AGAIN}")
        };
        Err(self.table.error(self.row, &fault).help(help))
    }

    /// A file need not end in a line break, so a cut in the last cell shows only in its value.
    fn check_end(&self) -> Result<()> {
        let group = self.row.cell(self.columns.group);
        if self.row.is_unfinished
            && self.columns.group + 1 == self.row.width()
            && let Some(longer) = self.groups.find_longer(group)
        {
            let fault = format!(
                "the file ends in what may be the start of {}",
                quoted(longer)
            );
            let help = format!("{EXPORT_AGAIN}; if not, end it with a line break");
            return Err(self.table.error(self.row, &fault).help(help));
        }
        Ok(())
    }
}

/// No login looks like this.
fn is_label(cell: &str) -> bool {
    cell.contains([' ', ':']) || cell.starts_with(['#', '*', '-', '='])
}

fn has_number(cells: &[&str]) -> bool {
    cells.iter().any(|cell| cell.parse::<f64>().is_ok())
}

fn has_date_or_colon(cell: &str) -> bool {
    cell.contains(|c: char| c.is_ascii_digit() || c == ':')
}
