//! Which templates a target is made of, so that a mistake in one can point at the target too.

use crate::source::{Span, Spanned};

/// A target, and the templates that it extends.
#[derive(Debug)]
pub(crate) struct Lineage {
    /// Its name.
    pub target: Spanned<String>,
    /// The whole text of each template.
    pub templates: Vec<Span>,
}

impl Lineage {
    /// Whether `span` lies in one of the templates.
    pub fn has_in_template(&self, span: Span) -> bool {
        self.templates.iter().any(|template| {
            template.file == span.file && (template.start..template.end).contains(&span.start)
        })
    }
}
