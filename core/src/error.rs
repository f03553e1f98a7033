//! The one error type.

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use annotate_snippets::Renderer;
use serde::Serialize;

use crate::json::FORMAT_VERSION;
use crate::problems::{Gathered, Mistake, Problem, mask_secrets};
use crate::source::Sources;
use crate::words::{count, printable};

const STYLED_HEADING: &str = "\x1b[1;91merror\x1b[0m";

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
///
/// `Display` gives the whole text. A program can take it apart instead:
///
/// ```
/// use regrant_core::{ErrorKind, Policy};
///
/// let error = Policy::parse("regrant.yaml", "version: 2", &[]).unwrap_err();
/// assert_eq!(error.kind(), ErrorKind::Input);
///
/// let mistake = &error.mistakes()[0];
/// assert_eq!((mistake.file.as_str(), mistake.line), ("regrant.yaml", 1));
/// assert_eq!(mistake.help.as_deref(), Some("write `version: 1`, or upgrade regrant"));
/// ```
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    target: Option<String>,
    message: String,
    advice: Vec<String>,
    cause: Option<Arc<dyn std::error::Error + Send + Sync>>,
    in_policy: Option<InPolicy>,
    /// The errors that were found in the same run.
    others: Vec<Error>,
    /// What [`Error::record`] gives. Its type is erased, since a record is made of errors and
    /// plans, which are built on this module.
    record: Option<Arc<dyn Any + Send + Sync>>,
}

/// The mistakes in a policy, with the text that they point into.
#[derive(Clone)]
struct InPolicy {
    problems: Vec<Problem>,
    sources: Arc<Sources>,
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
        Self(Box::new(Details {
            kind,
            target: None,
            message: message.into(),
            advice: Vec::new(),
            cause: None,
            in_policy: None,
            others: Vec::new(),
            record: None,
        }))
    }

    /// Adds a line that says the way out.
    pub fn help(mut self, help: impl Into<String>) -> Self {
        self.0.advice.push(help.into());
        self
    }

    /// Keeps the error beneath this one, such as a driver's, for
    /// [`source`](std::error::Error::source). Programs print those, so it must hold no secret.
    pub fn caused_by(mut self, cause: impl std::error::Error + Send + Sync + 'static) -> Self {
        self.0.cause = Some(Arc::new(cause));
        self
    }

    /// Joins errors that were found in one run. The first decides the kind.
    pub fn all(errors: impl IntoIterator<Item = Error>) -> Result<()> {
        let mut errors = errors.into_iter();
        let Some(mut first) = errors.next() else {
            return Ok(());
        };
        first.0.others.extend(errors);
        Err(first)
    }

    /// The errors that [`Error::all`] joined, each on its own. Any other error is its only part.
    pub fn parts(&self) -> Vec<Self> {
        let mut first = self.clone();
        first.0.others.clear();
        let mut parts = vec![first];
        for other in &self.0.others {
            parts.extend(other.parts());
        }
        parts
    }

    /// What sort of thing went wrong.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The target that the error is about, if it is about one.
    pub fn target(&self) -> Option<&str> {
        self.0.target.as_deref()
    }

    /// The first line, without the target and the advice.
    pub fn headline(&self) -> &str {
        &self.0.message
    }

    /// The ways out, a line each.
    pub fn advice(&self) -> &[String] {
        &self.0.advice
    }

    /// Each mistake in the policy that any part of this error is about, with its file and line.
    pub fn mistakes(&self) -> Vec<Mistake> {
        let mut mistakes = Vec::new();
        if let Some(policy) = &self.0.in_policy {
            for problem in &policy.problems {
                mistakes.push(problem.locate(&policy.sources));
            }
        }
        for other in &self.0.others {
            mistakes.extend(other.mistakes());
        }
        mistakes
    }

    /// The text that `Display` gives, with ANSI colours.
    pub fn styled(&self) -> String {
        self.render(&Renderer::styled(), STYLED_HEADING)
    }

    /// As [`Error::styled`], with each excerpt of the policy cut to fit in `columns`.
    pub fn styled_for_width(&self, columns: usize) -> String {
        self.render(&Renderer::styled().term_width(columns), STYLED_HEADING)
    }

    /// Each cause, and each mistake in the policy, on one line with its advice. It quotes no line
    /// of the policy, and so suits a log or a status.
    pub fn lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        for ErrorEntry { message, help, .. } in self.entries() {
            lines.push([vec![message], help].concat().join("; "));
        }
        lines
    }

    /// All of [`Error::lines`] as one, for a message that has no room for more.
    pub fn one_line(&self) -> String {
        self.lines().join("; ")
    }

    /// The JSON document of a command that failed before it had a result: `errors`, and no target.
    pub fn document(&self) -> serde_json::Value {
        serde_json::json!({
            "format_version": FORMAT_VERSION,
            "errors": self.entries(),
            "targets": [],
        })
    }

    /// One entry for each cause, and for each mistake in the policy.
    pub(crate) fn entries(&self) -> Vec<ErrorEntry> {
        let mut entries = Vec::new();
        for line in self.mistake_lines() {
            entries.push(ErrorEntry {
                target: self.0.target.clone(),
                message: mask_secrets(&line),
                help: Vec::new(),
            });
        }
        if entries.is_empty() {
            entries.push(ErrorEntry {
                target: self.0.target.clone(),
                message: self.0.message.clone(),
                help: self.0.advice.clone(),
            });
        }
        entries.extend(self.0.others.iter().flat_map(Self::entries));
        entries
    }

    /// The mistakes in the policy, a line each.
    pub(crate) fn mistake_lines(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if let Some(policy) = &self.0.in_policy {
            for problem in &policy.problems {
                lines.push(problem.line(&policy.sources));
            }
        }
        lines
    }

    pub(crate) fn with_record(mut self, record: impl Any + Send + Sync) -> Self {
        self.0.record = Some(Arc::new(record));
        self
    }

    pub(crate) fn attached_record<T: Any>(&self) -> Option<&T> {
        self.0.record.as_deref()?.downcast_ref()
    }

    /// A conflict that trying again did not resolve.
    pub(crate) fn into_failure(mut self) -> Self {
        self.0.kind = ErrorKind::Failed;
        self
    }

    /// Says which target each part is about, unless that is known.
    pub(crate) fn in_target(mut self, target: &str) -> Self {
        if self.0.target.is_none() {
            self.0.target = Some(target.to_owned());
        }
        for other in std::mem::take(&mut self.0.others) {
            self.0.others.push(other.in_target(target));
        }
        self
    }

    /// Says which directory each part is about.
    pub(crate) fn in_directory(mut self, directory: &str) -> Self {
        self.0.message = format!("directory {directory}: {}", self.0.message);
        for other in std::mem::take(&mut self.0.others) {
            self.0.others.push(other.in_directory(directory));
        }
        self
    }

    pub(crate) fn from_problems(gathered: Gathered, sources: &Arc<Sources>) -> Self {
        let shown = gathered.errors.len();
        let mut summary = format!(
            "the policy has {}",
            count(shown + gathered.unshown, "error")
        );
        if gathered.unshown > 0 {
            summary += &format!("; the first {shown} are shown");
        }
        let mut error = Self::new(ErrorKind::Input, summary);
        error.0.in_policy = Some(InPolicy {
            problems: gathered.errors,
            sources: sources.clone(),
        });
        error
    }

    fn render(&self, renderer: &Renderer, heading: &str) -> String {
        let mut lines = Vec::new();
        if let Some(policy) = &self.0.in_policy {
            for problem in &policy.problems {
                lines.push(problem.render(&policy.sources, renderer) + "\n");
            }
        }
        let message = printable(&self.0.message);
        lines.push(match self.target() {
            Some(target) => format!("{heading}: target {}: {message}", printable(target)),
            None => format!("{heading}: {message}"),
        });
        for help in &self.0.advice {
            lines.push(format!("  help: {}", printable(help)));
        }
        for other in &self.0.others {
            lines.push(other.render(renderer, heading));
        }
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

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.0.cause.as_deref()?)
    }
}
