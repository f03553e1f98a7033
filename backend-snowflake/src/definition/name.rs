//! A dotted name in a query.

use super::tokens::{self, Token};

/// A name of one or more parts. An unquoted part is in upper case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Name {
    pub parts: Vec<String>,
}

impl Name {
    /// Takes the name that `tokens` start with, if they start with one.
    pub(super) fn take(tokens: &mut &[Token]) -> Option<Self> {
        let mut parts = vec![part(tokens.first()?)?];
        *tokens = &tokens[1..];
        while let [Token::Symbol('.'), after_dot @ ..] = *tokens {
            let omits_schema = after_dot.first() == Some(&Token::Symbol('.'));
            let rest = &after_dot[usize::from(omits_schema)..];
            let Some(next) = rest.first().and_then(part) else {
                break;
            };
            // In `db..table`, the schema is always PUBLIC.
            if omits_schema {
                parts.push("PUBLIC".to_owned());
            }
            parts.push(next);
            *tokens = &rest[1..];
        }
        Some(Self { parts })
    }

    /// The name that the brackets of `IDENTIFIER('db.s.t')` or `TABLE('db.s.t')` hold as a string.
    pub(super) fn in_string(arguments: &[Token]) -> Option<Self> {
        let [Token::Text(text)] = arguments else {
            return None;
        };
        Self::whole(&tokens::split(text).tokens)
    }

    /// The name, if `tokens` are one and nothing else.
    pub(super) fn whole(mut tokens: &[Token]) -> Option<Self> {
        let name = Self::take(&mut tokens)?;
        if tokens.is_empty() { Some(name) } else { None }
    }

    /// Its only part, if it is not qualified.
    pub fn bare(&self) -> Option<&str> {
        match self.parts.as_slice() {
            [name] => Some(name),
            _ => None,
        }
    }
}

pub(super) fn part(token: &Token) -> Option<String> {
    match token {
        Token::Word(text) | Token::Quoted(text) => Some(text.clone()),
        _ => None,
    }
}
