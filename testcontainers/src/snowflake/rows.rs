//! A statement's result.

use std::borrow::Cow;
use std::time::{SystemTime, UNIX_EPOCH};

/// Text or null. Most cells are constants, which are borrowed rather than copied for each row.
pub(super) type Cell = Option<Cow<'static, str>>;

/// The rows of one statement. As on the wire, every cell is text or null.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rows {
    pub(super) columns: Vec<String>,
    pub(super) cells: Vec<Vec<Cell>>,
}

impl Rows {
    /// The names of the columns, in order.
    pub fn columns(&self) -> &[String] {
        &self.columns
    }

    /// The number of rows.
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether there are no rows.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// One cell: `None` if it is null, or if there is no such row or column.
    pub fn get(&self, row: usize, column: &str) -> Option<&str> {
        let index = self.columns.iter().position(|name| name == column)?;
        self.cells.get(row)?.get(index)?.as_deref()
    }

    /// One column from top to bottom, with an empty string wherever [`get`](Self::get) gives
    /// `None`.
    pub fn column(&self, column: &str) -> Vec<&str> {
        (0..self.len())
            .map(|row| self.get(row, column).unwrap_or_default())
            .collect()
    }

    /// `columns` are separated by white space.
    pub(super) fn new(columns: &str, cells: Vec<Vec<Cell>>) -> Self {
        Self {
            columns: columns.split_whitespace().map(str::to_owned).collect(),
            cells,
        }
    }

    /// The one-cell result of a statement that returns no data.
    pub(super) fn status(message: impl Into<Cow<'static, str>>) -> Self {
        Self::new("status", vec![vec![text(message)]])
    }

    pub(super) fn done() -> Self {
        Self::status("Statement executed successfully.")
    }

    pub(super) fn affected(objects: usize) -> Self {
        Self::status(format!(
            "Statement executed successfully. {objects} objects affected."
        ))
    }
}

pub(super) fn text(value: impl Into<Cow<'static, str>>) -> Cell {
    Some(value.into())
}

pub(super) fn yes_no(value: bool) -> Cell {
    text(if value { "Y" } else { "N" })
}

pub(super) fn true_false(value: bool) -> Cell {
    text(if value { "true" } else { "false" })
}

/// One instant for everything, so that output can be compared with a snapshot.
pub(super) fn created_on() -> Cell {
    text("1700000000.123")
}

/// Seconds since 1970. Only what expires goes by the real clock.
pub(super) fn now() -> u64 {
    SystemTime::now()
        .duration_since(UNIX_EPOCH)
        .unwrap_or_default()
        .as_secs()
}
