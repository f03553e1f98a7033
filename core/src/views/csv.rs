//! The answer to `who` or `access`, for a spreadsheet.

use std::io::{self, Write};

use crate::review::Answer;
use crate::words::printable;

const COLUMNS: [&str; 18] = [
    "target",
    "principal",
    "privilege",
    "object",
    "path",
    "kind",
    "database",
    "login",
    "via",
    "implied_by",
    "set_role",
    "blocked_by",
    "rule",
    "through_objects",
    "columns",
    "statement",
    "row_security",
    "rule_reason",
];

/// What a formula can start with, in plain and in full-width form.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Writes a heading, and a row for each path, object and privilege. No cell can be taken for a
/// formula.
pub fn csv(answer: &Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
    let mut writer = csv::WriterBuilder::new()
        .quote_style(csv::QuoteStyle::Always)
        .from_writer(out);
    writer.write_record(COLUMNS).map_err(to_io_error)?;
    for access in answer.iter() {
        let row: [String; COLUMNS.len()] = [
            access.target,
            access.principal,
            access.privilege.to_owned(),
            access.object,
            access.path.join(" -> "),
            access.kind.to_owned(),
            access.database.unwrap_or_default(),
            access.login.to_string(),
            access.via.to_owned(),
            access.implied_by.unwrap_or_default(),
            access.set_role.unwrap_or_default(),
            access.blocked_by.unwrap_or_default(),
            access.rule.unwrap_or_default(),
            access.through_objects.join(" -> "),
            access.columns.join(", "),
            access.statement.unwrap_or_default(),
            access.row_security.unwrap_or_default(),
            access.rule_reason.unwrap_or_default(),
        ];
        writer
            .write_record(row.map(|text| cell(&text)))
            .map_err(to_io_error)?;
    }
    writer.flush()
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first.
pub(super) fn cell(text: &str) -> String {
    if text.trim_start().starts_with(FORMULA_STARTS) {
        format!("'{}", printable(text))
    } else {
        printable(text).into_owned()
    }
}

/// Keeps the kind of a write error, by which a closed pipe is known.
pub(super) fn to_io_error(error: csv::Error) -> io::Error {
    match error.kind() {
        csv::ErrorKind::Io(inner) => io::Error::new(inner.kind(), error),
        _ => error.into(),
    }
}
