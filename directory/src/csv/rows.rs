//! Reading people from the rows of a table.

use regrant_core::{Error, Result};

use super::cells::{self, fold};
use super::groups::Groups;
use super::settings::{BlankGroup, Settings};
use super::shape::Shape;
use super::table::{Columns, Row, Table};
use crate::errors::{about_groups, input_error, quoted};
use crate::nesting::MOST_ENTRIES;

/// The people of each of `names` in `text`.
pub(super) fn members(settings: &Settings, text: &str, names: &[&str]) -> Result<Vec<Vec<String>>> {
    let about_all = |error| about_groups(names, error);
    let (table, head) = Table::open(settings, text).map_err(about_all)?;
    let mut reader = Reader {
        settings,
        names,
        table,
        columns: head.columns,
        groups: Groups::new(names),
        group_above: String::new(),
        names_have_spaces: false,
        has_data: false,
    };
    for row in &head.title {
        reader.shape(row).check_is_title().map_err(about_all)?;
    }
    let file = settings.path.display().to_string();
    let mut rows = 0;
    while let Some(row) = reader.table.next_row().map_err(about_all)? {
        rows += 1;
        if rows > MOST_ENTRIES {
            let message = format!("{file} has more than the limit of {MOST_ENTRIES} rows");
            return Err(about_all(input_error(message)));
        }
        reader.read(&row)?;
    }
    if !reader.has_data {
        let message = format!("{file} has no row with a name and a group");
        return Err(about_all(input_error(message).help("export it again")));
    }
    reader.groups.finish(&file)
}

struct Reader<'a> {
    settings: &'a Settings,
    /// Those of the wanted groups.
    names: &'a [&'a str],
    table: Table<'a>,
    columns: Columns,
    groups: Groups<'a>,
    /// The last group cell that was not blank.
    group_above: String,
    names_have_spaces: bool,
    has_data: bool,
}

impl Reader<'_> {
    fn read(&mut self, row: &Row) -> Result<()> {
        let about_all = |error| about_groups(self.names, error);
        // Exports repeat the header on each page, and joined files may order their columns anew.
        if let Some(columns) = self.table.columns_in(row).map_err(about_all)? {
            self.columns = columns;
            return Ok(());
        }
        let name = row.cell(self.columns.name);
        if self.shape(row).is_remark(self.names_have_spaces) {
            // A group called Total Rewards may look like a sum, and be merged with the cells below.
            let group = row.cell(self.columns.group);
            if !name.is_empty() && !group.is_empty() {
                group.clone_into(&mut self.group_above);
            }
            return Ok(());
        }
        self.shape(row).check().map_err(about_all)?;

        let cell = self.group_cell(row)?;
        self.has_data |= !name.is_empty() && !cell.is_empty();
        self.names_have_spaces |= name.contains(' ');
        for group in self.groups_in(&cell) {
            match self.groups.find(group) {
                Some(wanted) => {
                    let person = self.person(row);
                    let person = person.map_err(|error| about_groups(&[wanted], error))?;
                    self.groups.add(group, person.as_deref());
                }
                None => {
                    self.check_is_another_group(row, group)?;
                    self.groups.add(group, None);
                }
            }
        }
        Ok(())
    }

    fn shape<'r>(&'r self, row: &'r Row) -> Shape<'r> {
        Shape {
            table: &self.table,
            columns: self.columns,
            groups: &self.groups,
            row,
        }
    }

    /// The row's group cell, or the one above that it is merged with.
    fn group_cell(&mut self, row: &Row) -> Result<String> {
        let cell = row.cell(self.columns.group);
        if !cell.is_empty() {
            cell.clone_into(&mut self.group_above);
            return Ok(cell.to_owned());
        }
        let name = row.cell(self.columns.name);
        if name.is_empty() || self.settings.blank_group == Some(BlankGroup::NoGroup) {
            return Ok(String::new());
        }
        if self.settings.blank_group == Some(BlankGroup::SameAsAbove) {
            return Ok(self.group_above.clone());
        }
        for group in self.groups_in(&self.group_above) {
            if let Some(wanted) = self.groups.find(group)
                && !self.has_left(row)
            {
                let fault = format!("{} has no group, below a row of this one", quoted(name));
                return Err(self.error_in(wanted, row, &fault).help(
                    "fill it in, or set `blank_group` to `above` for merged cells, or to `none`",
                ));
            }
        }
        Ok(String::new())
    }

    fn groups_in<'c>(&self, cell: &'c str) -> Vec<&'c str> {
        let mut groups = match &self.settings.group_separator {
            Some(separator) => cell.split(separator).map(cells::trim).collect(),
            None => vec![cell],
        };
        groups.retain(|group| !group.is_empty());
        groups
    }

    /// Refuses a group that is not wanted as it stands, but may have been meant for one that is.
    fn check_is_another_group(&self, row: &Row, group: &str) -> Result<()> {
        if self.has_left(row) {
            return Ok(());
        }
        let shown = quoted(group);
        if cells::is_failed_formula(group) || group.contains('\u{fffd}') {
            let error = self
                .table
                .error(row, &format!("the group {shown} is a damaged value"));
            return Err(about_groups(self.names, error.help("correct the cell")));
        }
        if let Some(wanted) = self.groups.find_lookalike(group) {
            let fault = format!("{shown} is nearly its name");
            return Err(self
                .error_in(wanted, row, &fault)
                .help("spell the two alike"));
        }
        if self.settings.group_separator.is_none()
            && let Some(wanted) = self.groups.find_within(group)
        {
            let fault = format!("{shown} may be several groups");
            return Err(self.error_in(wanted, row, &fault).help(
                "set `group_separator` to what parts them, or to any other sign if it is one name",
            ));
        }
        Ok(())
    }

    /// The name in the row of a wanted group, unless that person has left.
    fn person(&self, row: &Row) -> Result<Option<String>> {
        if self.has_left(row) {
            return Ok(None);
        }
        let cell = row.cell(self.columns.name);
        if cell.is_empty() {
            let error = self.table.error(row, "the row has a group but no name");
            return Err(error.help("fill in the name, or remove the row"));
        }
        let name = cells::name(cell).map_err(|fault| {
            let fault = format!("the name {} {fault}", quoted(cell));
            let help = "correct the cell, and have the spreadsheet keep the column as text";
            self.table.error(row, &fault).help(help)
        })?;
        if let (Some(status), Some(column)) = (&self.settings.status, self.columns.status)
            && !status.active.contains(&fold(row.cell(column)))
        {
            let value = quoted(row.cell(column));
            let fault = format!("{} has the unknown status {value}", quoted(&name));
            let help = "add it to `active_values` or `inactive_values`; a blank one is `(blank)`";
            return Err(self.table.error(row, &fault).help(help));
        }
        Ok(Some(name))
    }

    fn has_left(&self, row: &Row) -> bool {
        match (&self.settings.status, self.columns.status) {
            (Some(status), Some(column)) => status.inactive.contains(&fold(row.cell(column))),
            _ => false,
        }
    }

    fn error_in(&self, group: &str, row: &Row, fault: &str) -> Error {
        about_groups(&[group], self.table.error(row, fault))
    }
}
