//! Mistakes in a policy, gathered so that one run shows them all.

mod excerpt;
mod lineage;
mod masking;

use std::cell::RefCell;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer};
use rustc_hash::FxHashSet;

use self::excerpt::snippet;
pub(crate) use self::excerpt::{MASKED_BYTES, char_boundary, shortened};
pub(crate) use self::lineage::Lineage;
pub(crate) use self::masking::{is_plain_path, mask_secrets, may_be_secret};
use crate::source::{Sources, Span};
use crate::words::printable;

/// Past this many, problems are only counted, since they share a cause.
const MOST_SHOWN: usize = 200;
/// Past this many, a policy is read no further. Aliases can repeat a few mistakes millions of
/// times.
const MOST_REPORTS: usize = 10_000;
/// Past this many, no near name is searched for.
const MOST_SEARCHES: usize = 25;

/// One mistake, at the place where it was made.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) span: Span,
    related: Option<(Span, String)>,
    help: Option<String>,
    /// The target for which it was found, if it lies in a template.
    heir: Option<Arc<Lineage>>,
}

/// A mistake in a policy, as a program can point at it.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Mistake {
    /// The file, as it was named when it was loaded.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The character in that line at which the mistake starts, counted from 1.
    pub column: usize,
    /// What is wrong.
    pub message: String,
    /// The way out, where one is known.
    pub help: Option<String>,
}

impl Problem {
    /// `message` is one lowercase line in the user's terms.
    pub fn new(span: Span, message: impl Into<String>) -> Self {
        Self {
            message: shortened(message.into()),
            span,
            related: None,
            help: None,
            heir: None,
        }
    }

    /// Adds the way out.
    pub fn help(self, help: impl Into<String>) -> Self {
        self.maybe_help(Some(help.into()))
    }

    /// Adds the way out, if there is one.
    pub fn maybe_help(mut self, help: Option<String>) -> Self {
        self.help = help.map(shortened).or(self.help);
        self
    }

    /// Adds the way out, unless a better one was found.
    pub(crate) fn fallback_help(mut self, help: &str) -> Self {
        self.help.get_or_insert_with(|| help.to_owned());
        self
    }

    /// Points at a second place that takes part in the mistake.
    pub fn related(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related = Some((span, label.into()));
        self
    }

    pub(crate) fn locate(&self, sources: &Sources) -> Mistake {
        let file = sources.file(self.span.file);
        let (line, line_start) = file.line_at(self.span.start);
        let start = char_boundary(&file.text, self.span.start as usize);
        Mistake {
            file: file.name.clone(),
            line,
            column: file.text[line_start.min(start)..start].chars().count() + 1,
            message: mask_secrets(&self.message),
            help: self.help.clone(),
        }
    }

    /// The problem as one line, for use as a warning.
    pub(crate) fn line(&self, sources: &Sources) -> String {
        let mut place = sources.locate(self.span);
        if let Some(heir) = &self.heir {
            let name = printable(&heir.target.value);
            place += &format!(
                ", extended by {name} at {}",
                sources.locate(heir.target.span)
            );
        }
        let mut line = format!("{} ({place})", printable(&self.message));
        if let Some(help) = &self.help {
            let help = Vec::from_iter(help.lines().map(str::trim)).join(" ");
            line += &format!("; {}", printable(&help));
        }
        line
    }

    /// The problem with the lines that it points at.
    pub(crate) fn render(&self, sources: &Sources, renderer: &Renderer) -> String {
        let mut group =
            Group::with_title(Level::ERROR.primary_title(mask_secrets(&printable(&self.message))));
        group = group.element(snippet(sources, self.span, AnnotationKind::Primary, None));
        if let Some((span, label)) = &self.related {
            group = group.element(snippet(
                sources,
                *span,
                AnnotationKind::Context,
                Some(printable(label)),
            ));
        }
        if let Some(heir) = &self.heir {
            let label = format!("`{}` extends the template", printable(&heir.target.value));
            let kind = AnnotationKind::Context;
            group = group.element(snippet(sources, heir.target.span, kind, Some(label.into())));
        }
        if let Some(help) = &self.help {
            let help = Vec::from_iter(help.lines().map(printable)).join("\n");
            group = group.element(Level::HELP.message(help));
        }
        renderer.render(&[group])
    }
}

/// The problems of one policy or target.
#[derive(Default)]
pub(crate) struct Gathered {
    pub errors: Vec<Problem>,
    pub unshown: usize,
    pub warnings: Vec<Problem>,
    seen: FxHashSet<(Span, String)>,
    /// How many errors were reported, with each repeat.
    reports: usize,
    has_given_up: bool,
    /// The target that is being read or resolved, if it extends a template.
    lineage: Option<Arc<Lineage>>,
}

/// Where a backend reports every mistake that it finds in its section of a policy.
#[derive(Default)]
pub struct Problems(RefCell<Gathered>);

impl Problems {
    /// Reports a mistake that stops the run. One that an alias or a pattern repeats is kept once.
    pub fn error(&self, mut problem: Problem) {
        let mut gathered = self.0.borrow_mut();
        // What is no longer read seems to be missing.
        if gathered.has_given_up {
            return;
        }
        gathered.reports += 1;
        let key = (problem.span, problem.message.clone());
        if gathered.seen.contains(&key) {
            return;
        }
        // A server may lack each of a million names, and those need only be counted.
        if gathered.unshown < MOST_REPORTS {
            gathered.seen.insert(key);
        }
        if gathered.errors.len() < MOST_SHOWN {
            let lineage = gathered.lineage.clone();
            problem.heir = lineage.filter(|lineage| lineage.has_in_template(problem.span));
            gathered.errors.push(problem);
        } else {
            gathered.unshown += 1;
        }
    }

    /// Says which target the next mistakes are found for.
    pub(crate) fn set_lineage(&self, lineage: Option<Arc<Lineage>>) {
        self.0.borrow_mut().lineage = lineage;
    }

    /// Whether there have been too many mistakes to read the value at `span`. The first such value
    /// is reported.
    pub(crate) fn gives_up(&self, span: Span) -> bool {
        let mut gathered = self.0.borrow_mut();
        if gathered.reports > MOST_REPORTS && !gathered.has_given_up {
            gathered.has_given_up = true;
            if gathered.errors.len() >= MOST_SHOWN {
                gathered.errors.pop();
                gathered.unshown += 1;
            }
            let message = format!(
                "reading stopped here, after more than {MOST_REPORTS} mistakes and their repeats"
            );
            gathered
                .errors
                .push(Problem::new(span, message).help("mend the others, and run it again"));
        }
        gathered.has_given_up
    }

    /// Reports something that will not work as meant, which the plan shows and goes on.
    pub fn warning(&self, problem: Problem) {
        let mut gathered = self.0.borrow_mut();
        if gathered
            .seen
            .insert((problem.span, problem.message.clone()))
        {
            gathered.warnings.push(problem);
        }
    }

    /// Reports the `Err` of a parser of names, whose text is the message.
    pub fn accept<T>(&self, span: Span, parsed: Result<T, String>) -> Option<T> {
        parsed
            .map_err(|message| self.error(Problem::new(span, message)))
            .ok()
    }

    /// Whether a suggestion is still worth a search through what may be a million objects.
    pub(crate) fn wants_suggestions(&self) -> bool {
        let gathered = self.0.borrow();
        gathered.errors.len() + gathered.warnings.len() < MOST_SEARCHES
    }

    /// Whether one more problem is still worth the work of wording it.
    pub(crate) fn has_room(&self) -> bool {
        let gathered = self.0.borrow();
        gathered.errors.len() + gathered.warnings.len() < MOST_SHOWN && !gathered.has_given_up
    }

    /// How many errors and warnings have been reported.
    pub(crate) fn count(&self) -> usize {
        let gathered = self.0.borrow();
        gathered.reports + gathered.warnings.len()
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.0.borrow().errors.is_empty()
    }

    pub(crate) fn take(&self) -> Gathered {
        let mut gathered = self.0.take();
        gathered.errors.sort_by_key(|problem| problem.span);
        gathered.warnings.sort_by_key(|problem| problem.span);
        gathered
    }
}
