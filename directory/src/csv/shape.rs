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
    /// Whether it is blank, a row of sums, or a line such as "Exported on 1 March". A row that
    /// names a wanted group is no remark, since it may be a member's, or head a section of them.
    pub fn is_remark(&self, names_have_spaces: bool) -> bool {
        let filled: Vec<&str> = self.row.cells().filter(|cell| !cell.is_empty()).collect();
        let looks_like_one = match filled[..] {
            [] => true,
            [only] if self.is_sentence(only, names_have_spaces) => true,
            [first, ..] => self.is_total(first),
        };
        looks_like_one
            && !filled
                .iter()
                .any(|cell| self.groups.find_within(cell).is_some())
    }

    /// A person may be called Sum Ting, or log in as `sum`.
    fn is_total(&self, first_cell: &str) -> bool {
        let name = self.row.cell(self.columns.name);
        let is_nobody = if name == first_cell {
            is_label(name)
                || name.to_lowercase().contains("total")
                || is_number(self.row.cell(self.columns.group))
        } else {
            name.is_empty() || is_number(name)
        };
        is_nobody && cells::is_total(first_cell)
    }

    /// Judges a row's only cell, which could be a name, or the start of a row that was cut off.
    fn is_sentence(&self, text: &str, names_have_spaces: bool) -> bool {
        if is_label(text) {
            return true;
        }
        let words = text.split_whitespace().count();
        if self.row.cell(self.columns.name).is_empty() {
            return words > 1 && !self.row.is_unfinished;
        }
        words > 2 && !names_have_spaces
    }

    /// Refuses a member's row above the header, where sorting a sheet with its header leaves some.
    pub fn check_is_title(&self) -> Result<()> {
        let name = self.row.cell(self.columns.name);
        let group = self.row.cell(self.columns.group);
        if name.is_empty() || is_label(name) || self.groups.find_within(group).is_none() {
            return Ok(());
        }
        let error = self
            .table
            .error(self.row, "a row of data stands above the header");
        Err(error.help("move the header to the top"))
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

/// Such as `Source: HR`, `Page 2` or `# note`. No name looks like this.
fn is_label(cell: &str) -> bool {
    if cells::is_failed_formula(cell) {
        return false;
    }
    let has_words_and_digits = cell.contains(' ') && cell.contains(|c: char| c.is_ascii_digit());
    has_words_and_digits || cell.contains(':') || cell.starts_with(['#', '*', '-', '`'])
}

fn is_number(cell: &str) -> bool {
    !cell.is_empty() && cell.chars().all(|c| c.is_ascii_digit())
}
