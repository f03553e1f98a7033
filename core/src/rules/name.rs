//! Dotted names and patterns.

use compact_str::CompactString;
use wildmatch::WildMatch;

use super::Dialect;
use crate::model::Vocabulary;
use crate::source::Span;

/// One part of a dotted name, already folded.
#[derive(Clone, Debug)]
pub(crate) enum Part {
    Exact(CompactString),
    /// `*` alone.
    Any,
    Pattern(Box<WildMatch>),
}

impl Part {
    /// A part that was not in quotes, so that `*` and `?` match.
    pub fn unquoted(text: &str) -> Self {
        match text {
            "*" => Self::Any,
            _ if text.contains(['*', '?']) => Self::Pattern(Box::new(WildMatch::new(text))),
            _ => Self::Exact(text.into()),
        }
    }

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

    /// A name that needs quotes is spelled with them, and a pattern such as `dba-*` must find it all the same.
    pub fn matches_principal(&self, dialect: &dyn Dialect, principal: &str) -> bool {
        self.matches(principal)
            || (self.exact().is_none() && self.matches(&dialect.unquoted(principal)))
    }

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
    Exact(Box<str>),
}

#[derive(Clone, Debug)]
pub(crate) struct Name {
    pub parts: Box<[Part]>,
    pub arguments: Arguments,
    pub span: Span,
}

impl Name {
    pub fn parse(text: &str, span: Span, vocabulary: &Vocabulary) -> Result<Self, String> {
        let mut parts = Vec::with_capacity(2);
        let mut rest = text.trim();
        loop {
            let (part, after) = match rest.strip_prefix('"') {
                Some(quoted) => quoted_part(quoted)
                    .ok_or_else(|| format!("`{text}` has a double quote that is not closed"))?,
                None => {
                    let (part, after) =
                        rest.split_at(rest.find(['.', '(', ')', '"', ',']).unwrap_or(rest.len()));
                    (Part::unquoted(&vocabulary.fold(part.trim_end())), after)
                }
            };
            if part.exact() == Some("") {
                return Err(format!("`{text}` has an empty part"));
            }
            parts.push(part);
            rest = after.trim_start();
            match rest.strip_prefix('.') {
                Some(next) => rest = next.trim_start(),
                None => break,
            }
        }
        let arguments = match rest
            .strip_prefix('(')
            .and_then(|rest| rest.strip_suffix(')'))
            .map(str::trim)
        {
            Some("*") => Arguments::Any,
            Some(arguments) => Arguments::Exact(arguments.into()),
            None if rest.is_empty() => Arguments::Unstated,
            None if rest.starts_with(',') => {
                return Err(format!(
                    "`{text}` is one name with a comma in it; for several, write `[a, b]`"
                ));
            }
            None => {
                return Err(format!(
                    "`{text}` has a stray `{rest}`; a part with such characters goes in double quotes"
                ));
            }
        };
        Ok(Self {
            parts: parts.into(),
            arguments,
            span,
        })
    }

    pub fn is_exact(&self) -> bool {
        self.parts.iter().all(|part| part.exact().is_some())
    }

    pub fn spell(&self, vocabulary: &Vocabulary) -> String {
        let parts = self
            .parts
            .iter()
            .map(|part| part.spell(vocabulary))
            .collect::<Vec<_>>()
            .join(".");
        match &self.arguments {
            Arguments::Unstated => parts,
            Arguments::Any => format!("{parts}(*)"),
            Arguments::Exact(arguments) => format!("{parts}({arguments})"),
        }
    }
}

/// The part that ends at the closing quote, in which `""` is one quote, and what follows it.
fn quoted_part(mut rest: &str) -> Option<(Part, &str)> {
    let mut part = CompactString::default();
    loop {
        let (text, after) = rest.split_once('"')?;
        part.push_str(text);
        match after.strip_prefix('"') {
            Some(more) => {
                part.push('"');
                rest = more;
            }
            None => return Some((Part::Exact(part), after)),
        }
    }
}

/// How many more parentheses `text` opens than it closes, outside double quotes.
pub(crate) fn open_parentheses(text: &str) -> isize {
    let outside_quotes = text.split('"').step_by(2).flat_map(str::chars);
    outside_quotes
        .map(|c| isize::from(c == '(') - isize::from(c == ')'))
        .sum()
}
