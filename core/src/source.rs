//! The text of a policy's files, and places in it.

use std::ops::Range;
use std::sync::OnceLock;

use crate::words::printable;

/// The line is noted once in this many bytes. A note for each line would be four times as large as a file of blank ones.
const BLOCK_BYTES: usize = 128;

/// A stretch of one policy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

/// A value with the place where the policy states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    /// What was stated.
    pub value: T,
    /// Where.
    pub span: Span,
}

#[derive(Clone, Copy)]
struct Line {
    number: u32,
    start: u32,
}

pub(crate) struct File {
    pub name: String,
    pub text: String,
    /// The line in which each block starts.
    block_lines: OnceLock<Vec<Line>>,
}

impl File {
    /// The one-based line that holds `offset`, and the offset at which it starts.
    pub fn line_at(&self, offset: u32) -> (usize, usize) {
        let block_lines = self.block_lines.get_or_init(|| {
            let mut lines = Vec::new();
            let mut line = Line {
                number: 1,
                start: 0,
            };
            for start in (0..=self.text.len()).step_by(BLOCK_BYTES) {
                lines.push(line);
                line = self.advance(line, start..self.text.len().min(start + BLOCK_BYTES));
            }
            lines
        });
        let offset = self.text.len().min(offset as usize);
        let block = offset / BLOCK_BYTES;
        let line = self.advance(block_lines[block], block * BLOCK_BYTES..offset);
        (line.number as usize, line.start as usize)
    }

    /// The line at the end of `stretch`, given the one at its start.
    fn advance(&self, mut line: Line, stretch: Range<usize>) -> Line {
        let bytes = self.text.as_bytes();
        let mut next = stretch.start;
        for &byte in &bytes[stretch] {
            next += 1;
            if byte == b'\n' || (byte == b'\r' && bytes.get(next) != Some(&b'\n')) {
                line = Line {
                    number: line.number + 1,
                    start: next as u32,
                };
            }
        }
        line
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> u32 {
        self.files.push(File {
            name,
            text,
            block_lines: OnceLock::new(),
        });
        self.files.len() as u32 - 1
    }

    pub fn file(&self, file: u32) -> &File {
        &self.files[file as usize]
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.files.iter().map(|file| file.name.as_str())
    }

    /// `regrant.yaml:14`
    pub fn locate(&self, span: Span) -> String {
        let file = self.file(span.file);
        format!("{}:{}", printable(&file.name), file.line_at(span.start).0)
    }
}
