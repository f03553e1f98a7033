//! Mistakes in a policy, gathered so that one run shows them all.

use std::borrow::Cow;
use std::cell::RefCell;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Group, Level, Renderer, Snippet};
use rustc_hash::FxHashSet;

use crate::source::{Sources, Span};
use crate::words::printable;

/// Past this many, problems are only counted, since they share a cause.
const MOST_SHOWN: usize = 200;
/// Past this many, a policy is read no further. Aliases can repeat a few mistakes millions of times.
const MOST_REPORTS: usize = 10_000;
const MOST_SEARCHES: usize = 25;
/// How much of a very long line, such as minified JSON, is shown on each side of a problem.
const CONTEXT_BYTES: usize = 300;
/// How much on each side is searched for secrets.
pub(crate) const MASKED_BYTES: usize = 16 << 10;

/// One mistake, at the place where it was made.
#[derive(Clone, Debug)]
pub struct Problem {
    pub(crate) message: String,
    pub(crate) span: Span,
    related: Option<(Span, String)>,
    help: Option<String>,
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
        let in_one_line = |help: &String| help.lines().map(str::trim).collect::<Vec<_>>().join(" ");
        let help = self
            .help
            .as_ref()
            .map(|help| format!("; {}", in_one_line(help)))
            .unwrap_or_default();
        format!(
            "{} ({}){}",
            printable(&self.message),
            sources.locate(self.span),
            printable(&help)
        )
    }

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
        let help = self
            .help
            .iter()
            .map(|help| help.lines().map(printable).collect::<Vec<_>>().join("\n"));
        renderer.render(&[group.elements(help.map(|help| Level::HELP.message(help)))])
    }
}

/// A message that quotes a huge value is cut, after its secrets are masked.
pub(crate) fn shortened(text: String) -> String {
    if text.len() <= MASKED_BYTES {
        return text;
    }
    let masked = mask_secrets(&text[..char_boundary(&text, MASKED_BYTES)]);
    format!("{}...", &masked[..char_boundary(&masked, CONTEXT_BYTES)])
}

/// The last place up to `offset` at which `text` can be cut.
pub(crate) fn char_boundary(text: &str, offset: usize) -> usize {
    (0..=offset.min(text.len()))
        .rev()
        .find(|&at| text.is_char_boundary(at))
        .unwrap_or(0)
}

fn snippet<'a>(
    sources: &'a Sources,
    span: Span,
    kind: AnnotationKind,
    label: Option<Cow<'a, str>>,
) -> Snippet<'a, Annotation<'a>> {
    let (line, text, underlined) = excerpt(sources, span);
    // Escapes are longer than what they stand for, so the underline is measured again.
    let mut shown = printable_source(&text[..underlined.start]);
    let start = shown.len();
    shown += &printable_source(&text[underlined.clone()]);
    let end = shown.len();
    shown += &printable_source(&text[underlined.end..]);
    let path = printable(&sources.file(span.file).name);
    Snippet::source(shown)
        .path(path)
        .line_start(line)
        .annotation(kind.span(start..end).label(label))
}

/// A tab is ordinary in a source line, and the renderer turns it into spaces.
fn printable_source(text: &str) -> String {
    text.split('\t')
        .map(printable)
        .collect::<Vec<_>>()
        .join("\t")
}

/// The number and text of the line where `span` starts, and the part of that text to underline.
fn excerpt(sources: &Sources, span: Span) -> (usize, String, Range<usize>) {
    let file = sources.file(span.file);
    let (line, line_start) = file.line_at(span.start);
    // A whole file may be one line. A secret is known by what stands around it, so more is read than is shown.
    let within = |at: usize| char_boundary(&file.text, at);
    let line_start = within((span.start as usize).saturating_sub(MASKED_BYTES)).max(line_start);
    let around = &file.text[line_start..within(span.start as usize + MASKED_BYTES)];
    let text = mask_secrets(around.split(['\r', '\n']).next().unwrap_or_default());
    let boundary = |at: usize| char_boundary(&text, at);
    let start = boundary(span.start as usize - line_start);
    let end = boundary(
        (span.end as usize)
            .saturating_sub(line_start)
            .clamp(start, start + CONTEXT_BYTES),
    );
    let from = boundary(start.saturating_sub(CONTEXT_BYTES));
    (
        line,
        text[from..boundary(end + CONTEXT_BYTES)].to_owned(),
        start - from..end - from,
    )
}

/// A policy should hold no secret, but the line that wrongly does is the very one that an error quotes.
/// Masking keeps the length in bytes, so that underlines stay in place.
pub(crate) fn mask_secrets(line: &str) -> String {
    let lower = line.to_ascii_lowercase();
    let mut is_hidden = vec![false; line.len()];
    let mut word_start = 0;
    for word in lower.split_inclusive(char::is_whitespace) {
        // What is hidden after a word's first `://` covers any later URL in it.
        if let Some((scheme, url)) = word.split_once("://")
            && let (Some(colon), Some(host)) = (url.find(':'), url.rfind('@'))
            && colon < host
        {
            let url_start = word_start + scheme.len() + "://".len();
            is_hidden[url_start + colon + 1..url_start + host].fill(true);
        }
        word_start += word.len();
    }
    for word in [
        "password",
        "passwd",
        "passphrase",
        "secret",
        "token",
        "private_key",
    ] {
        for (at, _) in lower.match_indices(word) {
            let rest = &lower[at + word.len()..];
            let after_key = rest
                .strip_prefix("_env")
                .unwrap_or(rest)
                .trim_start_matches(['"', '\'', ' ']);
            let is_secret =
                |value: &&str| !rest.starts_with("_env") || !starts_with_variable(value);
            if let Some(value) = after_key.strip_prefix([':', '=']).filter(is_secret) {
                is_hidden[lower.len() - value.trim_start().len()..].fill(true);
                break;
            }
        }
    }
    let mut masked = String::with_capacity(line.len());
    for (at, character) in line.char_indices() {
        if is_hidden[at] {
            masked.extend(std::iter::repeat_n('*', character.len_utf8()));
        } else {
            masked.push(character);
        }
    }
    masked
}

/// Whether the value at the start of `text` can be the name of an environment variable.
fn starts_with_variable(text: &str) -> bool {
    let value = text
        .split([',', '}'])
        .next()
        .and_then(|value| value.split(" #").next())
        .unwrap_or_default();
    value
        .trim()
        .trim_matches(['"', '\''])
        .chars()
        .all(|c| c.is_ascii_alphanumeric() || c == '_')
}

#[derive(Default)]
pub(crate) struct Gathered {
    pub errors: Vec<Problem>,
    pub unshown: usize,
    pub warnings: Vec<Problem>,
    seen: FxHashSet<(Span, String)>,
    /// How many errors were reported, with each repeat.
    reports: usize,
    has_given_up: bool,
}

/// Where a backend reports every mistake that it finds in its section of a policy.
#[derive(Default)]
pub struct Problems(RefCell<Gathered>);

impl Problems {
    /// Reports a mistake that stops the run. One that an alias or a pattern repeats is kept once.
    pub fn error(&self, problem: Problem) {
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
            gathered.errors.push(problem);
        } else {
            gathered.unshown += 1;
        }
    }

    /// Whether there have been too many mistakes to read the value at `span`. The first such value is reported.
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
