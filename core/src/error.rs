//! The one error type.

use std::fmt;
use std::sync::Arc;

use annotate_snippets::Renderer;
use serde::Serialize;

use crate::plan::FORMAT_VERSION;
use crate::problems::{Gathered, Problem, mask_secrets};
use crate::run::Record;
use crate::source::Sources;
use crate::words::{count, printable};

/// A result whose error is [`Error`].
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What sort of thing went wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The policy, or another input, is wrong.
    Input,
    /// A system could not be reached, logged in to or read.
    Connection,
    /// The plan must not run: it lacks authority or consent, or would lock its own login out.
    Refused,
    /// The system changed under the run. Apply reads again and retries a bounded number of times.
    Conflict,
    /// A statement failed, or reading back showed that it did not take effect.
    Failed,
    /// The run was asked to stop.
    Stopped,
}

/// A failure, worded for the person who has to mend it. It never holds a secret.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    target: Option<String>,
    message: String,
    advice: Vec<String>,
    problems: Option<(Vec<Problem>, Arc<Sources>)>,
    others: Vec<Error>,
    record: Option<Arc<Record>>,
}

/// An item of a document's `errors`.
#[derive(Serialize)]
pub(crate) struct ErrorEntry {
    pub target: Option<String>,
    pub message: String,
    pub help: Vec<String>,
}

impl Error {
    /// `message` is one lowercase line that names the cause.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let (message, advice) = (message.into(), Vec::new());
        Self(Box::new(Details {
            kind,
            target: None,
            message,
            advice,
            problems: None,
            others: Vec::new(),
            record: None,
        }))
    }

    /// Adds a line that says the way out.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.advice.push(help.into());
        self
    }

    /// Joins errors that were found in one run. The first decides the kind.
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut errors = errors.into_iter();
        errors.next().map_or(Ok(()), |mut first| {
            first.0.others.extend(errors);
            Err(first)
        })
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The target that the error is about, if it is about one.
    pub fn target(&self) -> Option<&str> {
        self.0.target.as_deref()
    }

    /// The text that `Display` gives, with ANSI colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled(), "\x1b[1;91merror\x1b[0m")
    }

    /// What was done before an apply failed. `None` if nothing was tried.
    pub fn record(&self) -> Option<&Record> {
        self.0.record.as_deref()
    }

    /// The first line, without the target and the advice.
    pub fn headline(&self) -> &str {
        &self.0.message
    }

    /// The JSON document of a command that failed before it had a result: `errors`, and no target.
    pub fn document(&self) -> serde_json::Value {
        serde_json::json!({ "format_version": FORMAT_VERSION, "errors": self.entries(), "targets": [] })
    }

    /// The errors that [`Error::all`] joined, each on its own.
    pub(crate) fn parts(mut self) -> Vec<Self> {
        let others = std::mem::take(&mut self.0.others);
        [self]
            .into_iter()
            .chain(others.into_iter().flat_map(Self::parts))
            .collect()
    }

    /// One for each cause, and for each mistake in the policy.
    pub(crate) fn entries(&self) -> Vec<ErrorEntry> {
        let target = self.0.target.clone();
        let mut entries = Vec::new();
        for mistake in self.mistakes() {
            entries.push(ErrorEntry {
                target: target.clone(),
                message: mask_secrets(&mistake),
                help: Vec::new(),
            });
        }
        if entries.is_empty() {
            entries.push(ErrorEntry {
                target,
                message: self.0.message.clone(),
                help: self.0.advice.clone(),
            });
        }
        entries.extend(self.0.others.iter().flat_map(Self::entries));
        entries
    }

    /// The mistakes in the policy, a line each.
    pub(crate) fn mistakes(&self) -> Vec<String> {
        let problems = self.0.problems.iter();
        problems
            .flat_map(|(problems, sources)| problems.iter().map(|problem| problem.line(sources)))
            .collect()
    }

    pub(crate) fn with_record(mut self, record: Record) -> Self {
        self.0.record = Some(Arc::new(record));
        self
    }

    /// A conflict that trying again did not resolve.
    pub(crate) fn into_failure(mut self) -> Self {
        self.0.kind = ErrorKind::Failed;
        self
    }

    pub(crate) fn in_target(mut self, target: &str) -> Self {
        self.0.target.get_or_insert_with(|| target.to_owned());
        self.0.others = self
            .0
            .others
            .into_iter()
            .map(|other| other.in_target(target))
            .collect();
        self
    }

    pub(crate) fn from_problems(gathered: Gathered, sources: &Arc<Sources>) -> Self {
        let shown = gathered.errors.len();
        let cut = if gathered.unshown > 0 {
            format!("; the first {shown} are shown")
        } else {
            String::new()
        };
        let summary = format!(
            "the policy has {}{cut}",
            count(shown + gathered.unshown, "error")
        );
        let mut error = Self::new(ErrorKind::Input, summary);
        error.0.problems = Some((gathered.errors, sources.clone()));
        error
    }

    fn render(&self, renderer: &Renderer, heading: &str) -> String {
        let mut lines = Vec::new();
        if let Some((problems, sources)) = &self.0.problems {
            lines.extend(
                problems
                    .iter()
                    .map(|problem| problem.render(sources, renderer) + "\n"),
            );
        }
        let target = self
            .target()
            .map(|name| format!("target {}: ", printable(name)))
            .unwrap_or_default();
        lines.push(format!("{heading}: {target}{}", printable(&self.0.message)));
        lines.extend(
            self.0
                .advice
                .iter()
                .map(|help| format!("  help: {}", printable(help))),
        );
        lines.extend(
            self.0
                .others
                .iter()
                .map(|other| other.render(renderer, heading)),
        );
        lines.join("\n")
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.render(&Renderer::plain(), "error"))
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{:?}: {self}", self.kind())
    }
}

impl std::error::Error for Error {}
