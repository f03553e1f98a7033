//! The rows of a SHOW, read by the names of their columns, since Snowflake adds and reorders them.

use regrant_core::{Error, ErrorKind, Result};
use snowflake_connector_rs::decode::{PlanBuildResult, RowDecodeResult};
use snowflake_connector_rs::{FromRow, ResultTable, RowPlanContext, RowRef};

/// One statement's whole result. A null reads as empty text.
#[derive(Default)]
pub(crate) struct Rows {
    columns: Vec<String>,
    /// Every cell, end to end, and where each ends: a listing can have a million.
    text: String,
    ends: Vec<usize>,
}

/// A column of some [`Rows`]. One that they lack is empty in every row.
#[derive(Clone, Copy)]
pub(crate) struct Column(Option<usize>);

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    rows: &'a Rows,
    first_cell: usize,
}

/// A row's cells, undecoded: the driver refuses types that it does not know.
struct Raw {
    text: String,
    lengths: Vec<usize>,
}

impl FromRow for Raw {
    type Plan = ();

    fn build_plan(_: RowPlanContext<'_>) -> PlanBuildResult<()> {
        Ok(())
    }

    fn from_row_with_plan(row: RowRef<'_>, (): &()) -> RowDecodeResult<Self> {
        let cells = (0..row.schema().len()).map(|at| {
            row.cell_at(at)
                .ok()
                .and_then(|cell| cell.raw())
                .unwrap_or_default()
        });
        let mut raw = Self {
            text: String::with_capacity(256),
            lengths: Vec::with_capacity(cells.len()),
        };
        for cell in cells {
            raw.text.push_str(cell);
            raw.lengths.push(cell.len());
        }
        Ok(raw)
    }
}

impl Rows {
    pub(super) fn from_table(table: &ResultTable) -> snowflake_connector_rs::Result<Self> {
        let columns = table
            .schema()
            .columns()
            .iter()
            .map(|column| column.name().to_ascii_lowercase())
            .collect();
        let mut rows = Self {
            columns,
            ..Self::default()
        };
        for raw in table.rows::<Raw>()? {
            let (raw, mut end) = (raw?, rows.text.len());
            rows.text.push_str(&raw.text);
            rows.ends.extend(raw.lengths.iter().map(|length| {
                end += length;
                end
            }));
        }
        Ok(rows)
    }

    pub fn columns(&self) -> impl Iterator<Item = (&str, Column)> {
        self.columns
            .iter()
            .enumerate()
            .map(|(at, name)| (name.as_str(), Column(Some(at))))
    }

    pub fn len(&self) -> usize {
        self.ends.len().checked_div(self.columns.len()).unwrap_or(0)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        (0..self.len()).map(|at| Row {
            rows: self,
            first_cell: at * self.columns.len(),
        })
    }

    /// A column that may be absent, under the first of `names` that is there.
    pub fn optional(&self, names: &[&str]) -> Column {
        Column(
            names
                .iter()
                .find_map(|name| self.columns.iter().position(|column| column == name)),
        )
    }

    /// A column without which the rows would be misread.
    pub fn column(&self, name: &str) -> Result<Column> {
        match self.optional(&[name]) {
            Column(None) if self.len() > 0 => {
                let message = format!(
                    "Snowflake's answer has no column `{name}`, only {}",
                    self.columns.join(", ")
                );
                Err(Error::new(ErrorKind::Connection, message)
                    .help("its output may have changed; try a newer regrant"))
            }
            column => Ok(column),
        }
    }
}

impl<'a> Row<'a> {
    pub fn get(self, column: Column) -> &'a str {
        let Some(cell) = column.0.map(|at| self.first_cell + at) else {
            return "";
        };
        let start = cell
            .checked_sub(1)
            .map_or(0, |before| self.rows.ends[before]);
        &self.rows.text[start..self.rows.ends[cell]]
    }

    /// Flags are `true` in some listings and `Y` in others.
    pub fn is(self, column: Column) -> bool {
        ["true", "y", "1"]
            .iter()
            .any(|yes| self.get(column).eq_ignore_ascii_case(yes))
    }
}
