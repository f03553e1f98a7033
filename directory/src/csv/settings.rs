//! The keys of a CSV directory.

use std::path::{Path, PathBuf};

use regrant_core::backend::{Fields, Key, Problem};

use super::cells::fold;
use crate::keys;

const CSV: Key = Key::text("csv", "A CSV file with one row for each person and group.");
const NAME_COLUMN: Key = Key::text("name_column", "The header of the column of people's names.");
const GROUP_COLUMN: Key = Key::text("group_column", "The header of the column of groups.");
const GROUP_SEPARATOR: Key = Key::text(
    "group_separator",
    "What stands between several groups in one cell, such as \";\".",
);
const BLANK_GROUP: Key = Key::text(
    "blank_group",
    "What a blank group cell means: `none` for no group, or `above` for merged cells.",
);
const ACTIVE_COLUMN: Key = Key::text(
    "active_column",
    "The header of a column that says who has left.",
);
const ACTIVE_VALUES: Key = Key::texts(
    "active_values",
    "The values in `active_column` of people who keep their access.",
);
const INACTIVE_VALUES: Key = Key::texts(
    "inactive_values",
    "The values in `active_column` of people who are left out. Any third value is an error.",
);

pub(crate) const KEYS: &[Key] = &[
    CSV,
    NAME_COLUMN,
    GROUP_COLUMN,
    GROUP_SEPARATOR,
    BLANK_GROUP,
    ACTIVE_COLUMN,
    ACTIVE_VALUES,
    INACTIVE_VALUES,
];

pub(super) struct Settings {
    /// As the policy has it, which does not depend on the working directory.
    pub written_path: String,
    pub path: PathBuf,
    pub name_column: String,
    pub group_column: String,
    pub group_separator: Option<String>,
    pub blank_group: Option<BlankGroup>,
    pub status: Option<Status>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BlankGroup {
    NoGroup,
    /// A spreadsheet saves a merged cell's value in its first row only.
    SameAsAbove,
}

/// The column that says who has left. Its values are folded.
pub(super) struct Status {
    pub column: String,
    pub active: Vec<String>,
    pub inactive: Vec<String>,
}

impl Settings {
    pub fn read(fields: &mut Fields<'_>, folder: &Path) -> Option<Self> {
        let path = keys::required_text(fields, CSV);
        let name_column = keys::required_text(fields, NAME_COLUMN);
        let group_column = keys::required_text(fields, GROUP_COLUMN);
        let group_separator = fields.text(GROUP_SEPARATOR);
        let blank_group = read_blank_group(fields);
        let status = read_status(fields);
        let (path, name_column, group_column) = (path?, name_column?, group_column?);
        if fold(name_column.value) == fold(group_column.value) {
            let message = "`name_column` and `group_column` are the same column";
            fields
                .problems()
                .error(Problem::new(group_column.span, message));
        }
        Some(Self {
            written_path: path.value.to_owned(),
            path: folder.join(path.value),
            name_column: name_column.value.to_owned(),
            group_column: group_column.value.to_owned(),
            group_separator: group_separator.map(|text| text.value.to_owned()),
            blank_group,
            status,
        })
    }
}

fn read_blank_group(fields: &mut Fields<'_>) -> Option<BlankGroup> {
    let word = fields.text(BLANK_GROUP)?;
    match word.value {
        "none" => Some(BlankGroup::NoGroup),
        "above" => Some(BlankGroup::SameAsAbove),
        _ => {
            let problem = Problem::new(word.span, "`blank_group` is `none` or `above`");
            fields.problems().error(problem);
            None
        }
    }
}

/// A policy cannot hold a blank value, so it writes `(blank)` as a spreadsheet's filter does.
fn status_value(written: &str) -> String {
    match fold(written) {
        folded if folded == "(blank)" => String::new(),
        folded => folded,
    }
}

fn read_status(fields: &mut Fields<'_>) -> Option<Status> {
    keys::check_goes_with(fields, ACTIVE_COLUMN, &[ACTIVE_VALUES]);
    keys::check_goes_with(fields, ACTIVE_VALUES, &[ACTIVE_COLUMN]);
    keys::check_goes_with(fields, INACTIVE_VALUES, &[ACTIVE_COLUMN]);
    let mut active = Vec::new();
    for value in fields.texts(ACTIVE_VALUES).unwrap_or_default() {
        active.push(status_value(value.value));
    }
    let mut inactive = Vec::new();
    for value in fields.texts(INACTIVE_VALUES).unwrap_or_default() {
        if active.contains(&status_value(value.value)) {
            let message = format!("`{}` is in `active_values` too", value.value);
            fields.problems().error(Problem::new(value.span, message));
        }
        inactive.push(status_value(value.value));
    }
    Some(Status {
        column: fields.text(ACTIVE_COLUMN)?.value.to_owned(),
        active,
        inactive,
    })
}
