//! Dotted names and patterns, such as `sales."Order Lines"`, `tenant_*.*` and `api.ping(text)`.

use compact_str::CompactString;
use wildmatch::WildMatch;

use super::Dialect;
use crate::model::Vocabulary;
use crate::source::Span;

/// One part of a dotted name, already folded.
#[derive(Clone, Debug)]
pub(crate) enum NamePart {
    Exact(CompactString),
    /// `*` alone.
    Any,
    Pattern(Box<WildMatch>),
}

impl NamePart {
    /// A part that was not in quotes, so that `*` and `?` match.
    pub fn unquoted(text: &str) -> Self {
        if text == "*" {
            Self::Any
        } else if text.contains(['*', '?']) {
            Self::Pattern(Box::new(WildMatch::new(text)))
        } else {
            Self::Exact(text.into())
        }
    }

    /// The name, unless the part is a pattern.
    pub fn exact(&self) -> Option<&str> {
        match self {
            Self::Exact(text) => Some(text),
            _ => None,
        }
    }

    pub fn matches(&self, name: &str) -> bool {
        match self {
            Self::Exact(text) => text == name,
            Self::Any => true,
            Self::Pattern(pattern) => pattern.matches(name),
        }
    }

    /// Whether it matches a database or a schema. A pattern passes over the system's own, such as
    /// `pg_catalog`, which only an exact name finds.
    pub(super) fn matches_container(&self, name: &str, is_system: bool) -> bool {
        self.matches(name) && (!is_system || self.exact().is_some())
    }

    /// A principal whose name needs quotes is spelled with them, as `"dba-ann"`. A pattern such as
    /// `dba-*` must find it all the same.
    pub fn matches_principal(&self, dialect: &dyn Dialect, principal: &str) -> bool {
        self.matches(principal)
            || (self.exact().is_none() && self.matches(&dialect.unquoted(principal)))
    }

    /// The part as a policy writes it.
    pub fn spell(&self, vocabulary: &Vocabulary) -> String {
        match self {
            Self::Exact(text) => vocabulary.spell(text).into_owned(),
            Self::Any => "*".to_owned(),
            Self::Pattern(pattern) => pattern.to_string(),
        }
    }
}

/// What follows a routine's name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Arguments {
    Unstated,
    /// `(*)`
    Any,
    /// The types between the parentheses.
    Exact(Box<str>),
}

/// The name of an object, or a pattern for several. The system itself has a name of no parts.
#[derive(Clone, Debug)]
pub(crate) struct Name {
    /// From the outermost container inward.
    pub parts: Box<[NamePart]>,
    pub arguments: Arguments,
    pub span: Span,
}

impl Name {
    /// An `Err` is the message for the user.
    pub fn parse(text: &str, span: Span, vocabulary: &Vocabulary) -> Result<Self, String> {
        let mut parser = NameParser {
            text,
            rest: text.trim(),
            vocabulary,
        };
        let mut parts = Vec::with_capacity(2);
        loop {
            let part = parser.part()?;
            if part.exact() == Some("") {
                return Err(format!("`{text}` has an empty part"));
            }
            parts.push(part);
            parser.skip_spaces();
            if !parser.skip('.') {
                break;
            }
            parser.skip_spaces();
        }
        Ok(Self {
            parts: parts.into(),
            arguments: parser.arguments()?,
            span,
        })
    }

    /// Whether no part is a pattern.
    pub fn is_exact(&self) -> bool {
        self.parts.iter().all(|part| part.exact().is_some())
    }

    /// The last part, unless it is a pattern.
    pub(super) fn last_exact(&self) -> Option<&str> {
        self.parts.last()?.exact()
    }

    /// Whether the last part is `*` alone, so that the name is about all that a container holds.
    pub fn ends_in_any(&self) -> bool {
        matches!(self.parts.last(), Some(NamePart::Any))
    }

    /// The name as a policy writes it.
    pub fn spell(&self, vocabulary: &Vocabulary) -> String {
        let parts: Vec<String> = self
            .parts
            .iter()
            .map(|part| part.spell(vocabulary))
            .collect();
        let dotted = parts.join(".");
        match &self.arguments {
            Arguments::Unstated => dotted,
            Arguments::Any => format!("{dotted}(*)"),
            Arguments::Exact(arguments) => format!("{dotted}({arguments})"),
        }
    }
}

struct NameParser<'a> {
    /// The whole name, for messages.
    text: &'a str,
    rest: &'a str,
    vocabulary: &'a Vocabulary,
}

impl NameParser<'_> {
    /// Passes over `character` if it comes next, and says whether it did.
    fn skip(&mut self, character: char) -> bool {
        let Some(rest) = self.rest.strip_prefix(character) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn skip_spaces(&mut self) {
        self.rest = self.rest.trim_start();
    }

    fn part(&mut self) -> Result<NamePart, String> {
        if self.skip('"') {
            return self.quoted_part();
        }
        let end = self
            .rest
            .find(['.', '(', ')', '"', ','])
            .unwrap_or(self.rest.len());
        let folded = self.vocabulary.fold(self.rest[..end].trim_end());
        self.rest = &self.rest[end..];
        Ok(NamePart::unquoted(&folded))
    }

    /// The part that ends at the closing quote. Within it, `""` is one quote.
    fn quoted_part(&mut self) -> Result<NamePart, String> {
        let mut part = CompactString::default();
        while let Some(quote) = self.rest.find('"') {
            part.push_str(&self.rest[..quote]);
            self.rest = &self.rest[quote + 1..];
            if !self.skip('"') {
                return Ok(NamePart::Exact(part));
            }
            part.push('"');
        }
        Err(format!(
            "`{}` has a double quote that is not closed",
            self.text
        ))
    }

    /// What is left after the last part.
    fn arguments(self) -> Result<Arguments, String> {
        let Self { text, rest, .. } = self;
        if rest.is_empty() {
            return Ok(Arguments::Unstated);
        }
        if let Some(opened) = rest.strip_prefix('(')
            && let Some(within) = opened.strip_suffix(')')
        {
            return match within.trim() {
                "*" => Ok(Arguments::Any),
                types => Ok(Arguments::Exact(types.into())),
            };
        }
        if rest.starts_with(',') {
            return Err(format!(
                "`{text}` is one name with a comma in it; for several, write `[a, b]`"
            ));
        }
        Err(format!(
            "`{text}` has a stray `{rest}`; a part with such characters goes in double quotes"
        ))
    }
}
