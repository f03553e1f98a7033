//! The rows of a SHOW. They are read by the names of their columns, since Snowflake adds columns
//! and reorders them.

use regrant_core::{Error, ErrorKind, Result};
use snowflake_connector_rs::decode::{PlanBuildResult, RowDecodeResult};
use snowflake_connector_rs::{FromRow, ResultTable, RowPlanContext, RowRef};

/// One statement's whole result. A null reads as empty text.
#[derive(Default)]
pub(crate) struct Rows {
    /// In lower case.
    column_names: Vec<String>,
    /// Every cell, end to end. A listing can have a million, which is too many for a string each.
    text: String,
    /// Where each cell ends in `text`.
    cell_ends: Vec<usize>,
}

/// A column of some [`Rows`]. One that they lack is empty in every row.
#[derive(Clone, Copy)]
pub(crate) struct Column(Option<usize>);

impl Column {
    pub const ABSENT: Self = Self(None);
}

#[derive(Clone, Copy)]
pub(crate) struct Row<'a> {
    rows: &'a Rows,
    first_cell: usize,
}

impl Rows {
    pub(super) fn from_table(table: &ResultTable) -> snowflake_connector_rs::Result<Self> {
        let mut rows = Self::default();
        for column in table.schema().columns() {
            rows.column_names.push(column.name().to_ascii_lowercase());
        }
        for row in table.rows::<RawRow>()? {
            let row = row?;
            let start = rows.text.len();
            rows.text.push_str(&row.text);
            for end in row.cell_ends {
                rows.cell_ends.push(start + end);
            }
        }
        Ok(rows)
    }

    /// How many rows there are.
    pub fn len(&self) -> usize {
        self.cell_ends
            .len()
            .checked_div(self.column_names.len())
            .unwrap_or(0)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = Row<'_>> {
        (0..self.len()).map(|index| Row {
            rows: self,
            first_cell: index * self.column_names.len(),
        })
    }

    /// The names of the columns that are not in `known` and have a value in some row.
    pub fn filled_columns_besides(&self, known: &[&str]) -> Vec<&str> {
        let mut names = Vec::new();
        for (index, name) in self.column_names.iter().enumerate() {
            let column = Column(Some(index));
            if !known.contains(&name.as_str()) && self.iter().any(|row| !row.get(column).is_empty())
            {
                names.push(name.as_str());
            }
        }
        names
    }

    /// A column that may be absent, under the first of `names` that is there.
    pub fn optional(&self, names: &[&str]) -> Column {
        for name in names {
            if let Some(index) = self.column_names.iter().position(|column| column == name) {
                return Column(Some(index));
            }
        }
        Column::ABSENT
    }

    /// A column without which the rows would be misread.
    pub fn required(&self, name: &str) -> Result<Column> {
        let column = self.optional(&[name]);
        if column.0.is_none() && self.len() > 0 {
            let present = self.column_names.join(", ");
            let message = format!("Snowflake's answer has no column `{name}`, only {present}");
            return Err(Error::new(ErrorKind::Connection, message)
                .help("its output may have changed; try a newer regrant"));
        }
        Ok(column)
    }
}

impl<'a> Row<'a> {
    pub fn get(self, column: Column) -> &'a str {
        let Column(Some(index)) = column else {
            return "";
        };
        let cell = self.first_cell + index;
        let start = if cell == 0 {
            0
        } else {
            self.rows.cell_ends[cell - 1]
        };
        &self.rows.text[start..self.rows.cell_ends[cell]]
    }

    /// Reads a flag, which is `true` in some listings and `Y` in others.
    pub fn is_true(self, column: Column) -> bool {
        let cell = self.get(column);
        cell.eq_ignore_ascii_case("true") || cell.eq_ignore_ascii_case("y") || cell == "1"
    }
}

/// A row's cells, not decoded, since the driver refuses types that it does not know.
struct RawRow {
    text: String,
    cell_ends: Vec<usize>,
}

impl FromRow for RawRow {
    type Plan = ();

    fn build_plan(_: RowPlanContext<'_>) -> PlanBuildResult<()> {
        Ok(())
    }

    fn from_row_with_plan(row: RowRef<'_>, (): &()) -> RowDecodeResult<Self> {
        let width = row.schema().len();
        let mut text = String::with_capacity(256);
        let mut cell_ends = Vec::with_capacity(width);
        for index in 0..width {
            if let Ok(cell) = row.cell_at(index) {
                text.push_str(cell.raw().unwrap_or_default());
            }
            cell_ends.push(text.len());
        }
        Ok(Self { text, cell_ends })
    }
}
