//! Finding the table in a file: its delimiter, its header and its rows.

use std::io::{Chain, Read};

use csv::{Reader, ReaderBuilder, StringRecord};
use regrant_core::backend::{did_you_mean, some_of};
use regrant_core::{Error, Result};

use super::cells::{fold, trim};
use super::settings::Settings;
use crate::errors::{input_error, quoted};

const DELIMITERS: [u8; 4] = [b',', b';', b'\t', b'|'];
/// How far down the header may be, under a title and notes.
const MOST_ROWS_TO_HEADER: usize = 100;
/// A line that is read after the file's last. The parser lets a quote that is never closed run to
/// the end of its input, and then this does not come out as a row of its own.
const END_LINE: &str = "\n\0end of file\0";

/// Where the columns are.
#[derive(Clone, Copy)]
pub(super) struct Columns {
    pub name: usize,
    pub group: usize,
    pub status: Option<usize>,
    /// How many cells the header has, up to its last that is not blank.
    pub named: usize,
    /// How many it has in all.
    pub width: usize,
}

pub(super) struct Row {
    record: StringRecord,
    /// Where it starts in the text, or the blank lines before it do.
    offset: usize,
    /// Whether it is the last, and has no line break after it.
    pub is_unfinished: bool,
}

impl Row {
    /// Trimmed. One that the row lacks is blank.
    pub fn cell(&self, column: usize) -> &str {
        trim(self.record.get(column).unwrap_or_default())
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.record.iter().map(trim)
    }

    pub fn width(&self) -> usize {
        self.record.len()
    }
}

/// The start of a table.
pub(super) struct Head {
    /// The rows above the header.
    pub title: Vec<Row>,
    pub columns: Columns,
}

pub(super) struct Table<'a> {
    settings: &'a Settings,
    text: &'a str,
    reader: Reader<Chain<&'a [u8], &'static [u8]>>,
    pub delimiter: char,
    /// The folded headers of the names and of the groups.
    needed_headers: [String; 2],
}

impl<'a> Table<'a> {
    /// Reads up to the header. The delimiter is the one under which the header has the columns.
    pub fn open(settings: &'a Settings, text: &'a str) -> Result<(Self, Head)> {
        let mut headers = Vec::new();
        for delimiter in delimiters(text) {
            let mut table = Self::new(settings, text, delimiter);
            let mut title = Vec::new();
            while title.len() < MOST_ROWS_TO_HEADER {
                // Under a wrong delimiter, quotes can seem unclosed.
                let Ok(Some(row)) = table.next_row() else {
                    break;
                };
                if let Some(columns) = table.columns_in(&row)? {
                    return Ok((table, Head { title, columns }));
                }
                if headers.is_empty() && row.cells().filter(|cell| !cell.is_empty()).count() > 1 {
                    headers = row.cells().map(str::to_owned).collect();
                }
                title.push(row);
            }
        }
        Err(no_header(settings, text, &headers))
    }

    fn new(settings: &'a Settings, text: &'a str, delimiter: u8) -> Self {
        let reader = ReaderBuilder::new()
            .delimiter(delimiter)
            .has_headers(false)
            .flexible(true)
            .from_reader(text.as_bytes().chain(END_LINE.as_bytes()));
        Self {
            settings,
            text,
            reader,
            delimiter: char::from(delimiter),
            needed_headers: [fold(&settings.name_column), fold(&settings.group_column)],
        }
    }

    pub fn next_row(&mut self) -> Result<Option<Row>> {
        let offset = self.offset();
        let mut record = StringRecord::new();
        let is_read = self.reader.read_record(&mut record).map_err(|error| {
            input_error(format!(
                "cannot read {}: {error}",
                self.settings.path.display()
            ))
        })?;
        let is_past_text = self.offset() >= self.text.len() + END_LINE.len();
        if !is_read || (is_past_text && record.iter().eq([&END_LINE[1..]])) {
            return Ok(None);
        }
        let row = Row {
            record,
            offset,
            is_unfinished: self.offset() > self.text.len(),
        };
        if is_past_text {
            let error = self.error(&row, "a quote is never closed");
            return Err(error.help("close it; if the file was cut off, export it again"));
        }
        Ok(Some(row))
    }

    fn offset(&self) -> usize {
        usize::try_from(self.reader.position().byte()).unwrap_or(usize::MAX)
    }

    /// The columns, if `row` is a header.
    pub fn columns_in(&self, row: &Row) -> Result<Option<Columns>> {
        let headers: Vec<String> = row.cells().map(fold).collect();
        if !self
            .needed_headers
            .iter()
            .all(|needed| headers.contains(needed))
        {
            return Ok(None);
        }
        let settings = self.settings;
        let status = match &settings.status {
            Some(status) => Some(self.only_column(row, &headers, &status.column)?),
            None => None,
        };
        let last_named = headers.iter().rposition(|header| !header.is_empty());
        Ok(Some(Columns {
            name: self.only_column(row, &headers, &settings.name_column)?,
            group: self.only_column(row, &headers, &settings.group_column)?,
            status,
            named: last_named.map_or(0, |last| last + 1),
            width: headers.len(),
        }))
    }

    fn only_column(&self, row: &Row, headers: &[String], column: &str) -> Result<usize> {
        let folded = fold(column);
        let first = headers.iter().position(|header| *header == folded);
        let last = headers.iter().rposition(|header| *header == folded);
        match first {
            Some(index) if first == last => Ok(index),
            Some(_) => {
                let fault = format!("the header has the column {} twice", quoted(column));
                Err(self.error(row, &fault).help("rename or remove one of them"))
            }
            None => {
                let fault = format!("the header has no column {}", quoted(column));
                Err(self.error(row, &fault).help(list_columns(row.cells())))
            }
        }
    }

    /// "staff.csv:7: ..." The parser's own count knows only one kind of line break.
    pub fn error(&self, row: &Row, fault: &str) -> Error {
        let rest = self.text.get(row.offset..).unwrap_or_default();
        let start = self.text.len() - rest.trim_start_matches(['\r', '\n']).len();
        let before = &self.text[..start];
        let line = 1 + before.matches(['\r', '\n']).count() - before.matches("\r\n").count();
        input_error(format!("{}:{line}: {fault}", self.settings.path.display()))
    }
}

/// Excel takes the delimiter from a first line such as `sep=;`.
fn delimiters(text: &str) -> Vec<u8> {
    let mut delimiters = DELIMITERS.to_vec();
    if let [b's' | b'S', b'e' | b'E', b'p' | b'P', b'=', named, ..] =
        text.trim_start_matches('"').as_bytes()
        && named.is_ascii()
    {
        delimiters.insert(0, *named);
    }
    delimiters
}

fn no_header(settings: &Settings, text: &str, headers: &[String]) -> Error {
    let path = settings.path.display();
    if trim(text).is_empty() {
        return input_error(format!("{path} is empty")).help("export it again");
    }
    let mut error = input_error(format!(
        "{path} has no header with the columns {} and {}",
        quoted(&settings.name_column),
        quoted(&settings.group_column)
    ));
    for column in [&settings.name_column, &settings.group_column] {
        if !headers.iter().any(|header| fold(header) == fold(column))
            && let Some(suggestion) = did_you_mean(column, headers)
        {
            error = error.help(suggestion);
        }
    }
    if headers.is_empty() {
        return error.help("save it as CSV, with commas, semicolons or tabs");
    }
    error.help(list_columns(headers.iter().map(String::as_str)))
}

fn list_columns<'a>(headers: impl Iterator<Item = &'a str>) -> String {
    format!(
        "its columns seem to be {}",
        some_of(headers.map(quoted), 12)
    )
}
