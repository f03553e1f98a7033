//! The text of a policy's files, and places in it.

use std::sync::OnceLock;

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

pub(crate) struct File {
    pub name: String,
    pub text: String,
    line_starts: OnceLock<Vec<u32>>,
}

impl File {
    /// The one-based line that holds `offset`, and the offset at which it starts.
    pub fn line_at(&self, offset: u32) -> (usize, usize) {
        let starts = self.line_starts.get_or_init(|| {
            let bytes = self.text.as_bytes();
            let ends_line = |at: usize| bytes[at] == b'\n' || (bytes[at] == b'\r' && bytes.get(at + 1) != Some(&b'\n'));
            [0].into_iter().chain((0..bytes.len()).filter(|&at| ends_line(at)).map(|at| at as u32 + 1)).collect()
        });
        let line = starts.partition_point(|&start| start <= offset);
        (line, starts[line - 1] as usize)
    }
}

#[derive(Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

impl Sources {
    pub fn add(&mut self, name: String, text: String) -> u32 {
        self.files.push(File { name, text, line_starts: OnceLock::new() });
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
        format!("{}:{}", file.name, file.line_at(span.start).0)
    }
}
