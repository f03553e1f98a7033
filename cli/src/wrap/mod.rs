//! Fitting text to the width of a terminal, a line at a time, so that no view has to know of it.
//!
//! A line that is too long first gives up the padding that aligns its columns. If that is not
//! enough it is broken, between columns where it can be. It goes on under its second column, or
//! else a little further in than it began:
//!
//! ```text
//!   + analysts  select  on 212 tables in sales  regrant.yaml:14
//!   warning: the role analysts has no usage on the schema sales
//!
//!   + analysts  select  on 212 tables in sales
//!               regrant.yaml:14
//!   warning: the role analysts has no usage on
//!       the schema sales
//! ```
//!
//! A word that fits on no line is left to the terminal, which shows it on several but copies it as
//! one.

#[cfg(test)]
mod tests;
mod words;

use std::io::{self, Write};

use anstream::adapter::strip_str;
use textwrap::core::{Word, display_width};
use textwrap::wrap_algorithms::wrap_first_fit;

/// How much further in a line goes on than it began. Items of a list are two further in.
const HANG: usize = 4;
/// The least room between two columns.
const GAP: &str = "  ";

/// Passes on each whole line that is written to it, fitted to a width.
pub struct Wrapper<'a> {
    out: &'a mut dyn Write,
    width: usize,
    /// What has been written since the last end of line.
    pending: Vec<u8>,
}

impl<'a> Wrapper<'a> {
    pub fn new(out: &'a mut dyn Write, width: usize) -> Self {
        Self {
            out,
            width,
            pending: Vec::new(),
        }
    }

    fn write_pending(&mut self) -> io::Result<()> {
        let fitted = fit(&String::from_utf8_lossy(&self.pending), self.width);
        self.pending.clear();
        self.out.write_all(fitted.as_bytes())
    }
}

impl Write for Wrapper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in bytes.split_inclusive(|&byte| byte == b'\n') {
            if let Some(end_of_line) = piece.strip_suffix(b"\n") {
                self.pending.extend_from_slice(end_of_line);
                self.write_pending()?;
                self.out.write_all(b"\n")?;
            } else {
                self.pending.extend_from_slice(piece);
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.write_pending()?;
        self.out.flush()
    }
}

/// One line as one or more, with no end of line after the last.
fn fit(line: &str, width: usize) -> String {
    if display_width(line) <= width || is_excerpt(line) {
        return line.to_owned();
    }
    let text = line.trim_start_matches(' ');
    let indent = line.len() - text.len();
    let words = words::split(text);
    let cells = Vec::from_iter(words.split_inclusive(|word| word.whitespace.len() >= GAP.len()));
    let second_column = indent + width_of(cells[0]);
    let hang = if cells.len() > 1 && second_column <= width / 3 {
        second_column
    } else {
        indent + HANG
    };
    let first_room = width.saturating_sub(indent);
    let later_room = width.saturating_sub(hang);

    // The second column keeps its place, since it is the one that the eye runs down.
    let mut texts = Vec::new();
    for (index, cell) in cells.into_iter().enumerate() {
        let mut cell = cell.to_vec();
        if index > 0
            && let Some(last) = cell.last_mut()
            && last.whitespace.len() > GAP.len()
        {
            last.whitespace = GAP;
        }
        if index > 1 && width_of(&cell) <= later_room {
            texts.push(join(&cell));
        } else {
            texts.extend(cell.chunks(1).map(join));
        }
    }

    let pieces = Vec::from_iter(texts.iter().map(|text| Word::from(text)));
    let mut lines = Vec::new();
    for pieces in wrap_first_fit(&pieces, &[first_room as f64, later_room as f64]) {
        let margin = if lines.is_empty() { indent } else { hang };
        lines.push(" ".repeat(margin) + join(pieces).trim_end_matches(' '));
    }
    lines.join("\n")
}

/// Whether the line is from an excerpt of a policy, where marks must stay under what they point at.
fn is_excerpt(line: &str) -> bool {
    let plain = strip_str(line).to_string();
    let is_margin = |character: char| character == ' ' || character.is_ascii_digit();
    plain.trim_start_matches(is_margin).starts_with('|')
}

/// With the spaces after the last word.
fn width_of(words: &[Word<'_>]) -> usize {
    let mut width = 0;
    for word in words {
        width += word.width + word.whitespace.len();
    }
    width
}

fn join(words: &[Word<'_>]) -> String {
    let mut text = String::new();
    for word in words {
        text += word.word;
        text += word.whitespace;
    }
    text
}
