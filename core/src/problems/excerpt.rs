//! The line of a policy that a problem points at, fit to be shown.

use std::borrow::Cow;
use std::ops::Range;

use annotate_snippets::{Annotation, AnnotationKind, Snippet};

use super::masking::{mask_secrets, mask_secrets_below};
use crate::source::{Sources, Span};
use crate::words::printable;

/// How much of a very long line, such as minified JSON, is shown on each side of a problem.
const CONTEXT_BYTES: usize = 300;

/// How much on each side is searched for secrets. A secret is known by what stands around it, so
/// more is read than is shown.
pub(crate) const MASKED_BYTES: usize = 16 << 10;

/// A part of one line, with its secrets masked.
struct Excerpt {
    line: usize,
    text: String,
    underlined: Range<usize>,
}

impl Excerpt {
    /// A whole file may be one line, so only so much around the start of `span` is looked at.
    fn at(sources: &Sources, span: Span) -> Self {
        let file = sources.file(span.file);
        let span_start = span.start as usize;
        let (line, line_start) = file.line_at(span.start);
        let read_from =
            char_boundary(&file.text, span_start.saturating_sub(MASKED_BYTES)).max(line_start);
        let read = &file.text[read_from..char_boundary(&file.text, span_start + MASKED_BYTES)];
        let before = char_boundary(&file.text, read_from.saturating_sub(CONTEXT_BYTES));
        let above = file.text[before..read_from].trim_end();
        let text = mask_secrets_below(
            above.rsplit(['\r', '\n']).next().unwrap_or_default(),
            read.split(['\r', '\n']).next().unwrap_or_default(),
        );

        let start = char_boundary(&text, span_start - read_from);
        let end = (span.end as usize).saturating_sub(read_from);
        let end = char_boundary(&text, end.clamp(start, start + CONTEXT_BYTES));
        let shown_from = char_boundary(&text, start.saturating_sub(CONTEXT_BYTES));
        let shown_to = char_boundary(&text, end + CONTEXT_BYTES);
        Self {
            line,
            text: text[shown_from..shown_to].to_owned(),
            underlined: start - shown_from..end - shown_from,
        }
    }
}

pub(super) fn snippet<'a>(
    sources: &'a Sources,
    span: Span,
    kind: AnnotationKind,
    label: Option<Cow<'a, str>>,
) -> Snippet<'a, Annotation<'a>> {
    let Excerpt {
        line,
        text,
        underlined,
    } = Excerpt::at(sources, span);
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
    Vec::from_iter(text.split('\t').map(printable)).join("\t")
}

/// A message that quotes a huge value is cut, after its secrets are masked.
pub(crate) fn shortened(text: String) -> String {
    if text.len() <= MASKED_BYTES {
        return text;
    }
    let masked = mask_secrets(&text[..char_boundary(&text, MASKED_BYTES)]);
    format!("{}...", &masked[..char_boundary(&masked, CONTEXT_BYTES)])
}

/// The last offset up to `offset` at which `text` can be cut.
pub(crate) fn char_boundary(text: &str, offset: usize) -> usize {
    let mut boundary = offset.min(text.len());
    while !text.is_char_boundary(boundary) {
        boundary -= 1;
    }
    boundary
}
