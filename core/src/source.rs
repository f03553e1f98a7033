//! The text of a policy's files, and positions in it.

use std::ops::Range;
use std::sync::OnceLock;

use crate::words::printable;

/// A file's index notes the current line once in this many bytes. An index of every line would be
/// four times as large as a file of blank lines.
const BLOCK_BYTES: usize = 128;

/// A stretch of one policy file.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    /// The file's index in [`Sources`].
    pub(crate) file: u32,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl Span {
    /// The very beginning of a file, for a problem with the file as a whole.
    pub(crate) fn start_of_file(file: u32) -> Self {
        Self {
            file,
            start: 0,
            end: 0,
        }
    }

    /// The point at which this span starts, so that a message underlines nothing.
    pub fn start_only(self) -> Self {
        Self {
            end: self.start,
            ..self
        }
    }
}

/// A value with the place where the policy states it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Spanned<T> {
    /// What was stated.
    pub value: T,
    /// Where.
    pub span: Span,
}

impl Spanned<&str> {
    /// The same text and span, no longer borrowed from the policy.
    pub(crate) fn owned(&self) -> Spanned<String> {
        Spanned {
            value: self.value.to_owned(),
            span: self.span,
        }
    }
}

#[derive(Clone, Copy)]
struct Line {
    /// Counted from one.
    number: u32,
    /// The offset of its first byte.
    start: u32,
}

/// One file of a policy.
pub(crate) struct File {
    pub name: String,
    pub text: String,
    /// The line in which each block starts. It is built when the first line is asked for.
    block_lines: OnceLock<Vec<Line>>,
}

impl File {
    /// The one-based line that holds `offset`, and the offset at which it starts.
    pub fn line_at(&self, offset: u32) -> (usize, usize) {
        let block_lines = self.block_lines.get_or_init(|| self.index_blocks());
        let offset = self.text.len().min(offset as usize);
        let block = offset / BLOCK_BYTES;
        let line = self.advance(block_lines[block], block * BLOCK_BYTES..offset);
        (line.number as usize, line.start as usize)
    }

    fn index_blocks(&self) -> Vec<Line> {
        let mut lines = Vec::new();
        let mut line = Line {
            number: 1,
            start: 0,
        };
        for start in (0..=self.text.len()).step_by(BLOCK_BYTES) {
            lines.push(line);
            let end = self.text.len().min(start + BLOCK_BYTES);
            line = self.advance(line, start..end);
        }
        lines
    }

    /// The line at the end of `range`, given the one at its start.
    fn advance(&self, mut line: Line, range: Range<usize>) -> Line {
        let bytes = self.text.as_bytes();
        let mut next = range.start;
        for &byte in &bytes[range] {
            next += 1;
            // YAML also ends a line at a carriage return that stands alone.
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

/// Every file of a policy, kept so that a message can quote any line of them.
#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

impl Sources {
    /// Keeps a file, and gives the index by which spans refer to it.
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

    /// Where `span` starts, as in `regrant.yaml:14`.
    pub fn locate(&self, span: Span) -> String {
        let file = self.file(span.file);
        let (line, _) = file.line_at(span.start);
        format!("{}:{line}", printable(&file.name))
    }
}
