//! Reads keywords and names from a statement's tokens.

use super::Name;
use super::lexer::Token;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{DATABASE_ROLE, KINDS, Kind, ROLE, USER};

const MAX_IDENTIFIER_CHARS: usize = 255;

/// Sorted, for binary search.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ALL", "ALTER", "AND", "ANY", "AS", "BETWEEN", "BY", "CHECK", "COLUMN", "CONNECT", "CREATE", "CURRENT", "DELETE",
    "DISTINCT", "DROP", "ELSE", "EXISTS", "FOR", "FROM", "GRANT", "GROUP", "HAVING", "IN", "INSERT", "INTERSECT",
    "INTO", "IS", "LIKE", "NOT", "NULL", "OF", "ON", "OR", "ORDER", "REVOKE", "ROW", "ROWS", "SELECT", "SET", "START",
    "TABLE", "THEN", "TO", "UNION", "UNIQUE", "UPDATE", "VALUES", "WHERE", "WITH",
];

/// Prints one part of a name, in quotes only if it needs them.
pub fn quote(name: &str) -> String {
    let is_plain = name.starts_with(|c: char| c.is_ascii_uppercase() || c == '_')
        && name
            .bytes()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_' | b'$'))
        && RESERVED.binary_search(&name).is_err();
    if is_plain {
        name.to_owned()
    } else {
        format!("\"{}\"", name.replace('"', "\"\""))
    }
}

pub struct Cursor<'a> {
    pub(super) rest: &'a [Token],
    fold_quoted: bool,
}

impl<'a> Cursor<'a> {
    pub fn new(tokens: &'a [Token], fold_quoted: bool) -> Self {
        Self {
            rest: tokens,
            fold_quoted,
        }
    }

    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn unexpected(&self) -> SqlError {
        SqlError::syntax(
            self.rest
                .first()
                .map_or_else(|| "<EOF>".to_owned(), Token::spelling),
        )
    }

    pub(super) fn advance(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first()
    }

    /// Whether these space-separated keywords come next.
    pub(super) fn at(&self, phrase: &str) -> bool {
        let mut tokens = self.rest.iter();
        phrase
            .split(' ')
            .all(|keyword| matches!(tokens.next(), Some(Token::Word(word)) if word == keyword))
    }

    pub(super) fn eat(&mut self, phrase: &str) -> bool {
        let found = self.at(phrase);
        if found {
            self.rest = &self.rest[phrase.split(' ').count()..];
        }
        found
    }

    pub(super) fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    pub(super) fn expect(&mut self, phrase: &str) -> Result<()> {
        if self.eat(phrase) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    pub(super) fn at_symbol(&self, symbol: char) -> bool {
        self.rest.first() == Some(&Token::Symbol(symbol))
    }

    pub(super) fn eat_symbol(&mut self, symbol: char) -> bool {
        self.at_symbol(symbol) && self.advance().is_some()
    }

    pub(super) fn expect_symbol(&mut self, symbol: char) -> Result<()> {
        if self.eat_symbol(symbol) {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    fn take<T>(&mut self, read: impl FnOnce(&Token) -> Option<T>) -> Result<T> {
        let value = self
            .rest
            .first()
            .and_then(read)
            .ok_or_else(|| self.unexpected())?;
        self.advance();
        Ok(value)
    }

    pub(super) fn word(&mut self) -> Result<String> {
        self.take(|token| matches!(token, Token::Word(_)).then(|| token.spelling()))
    }

    pub(super) fn text(&mut self) -> Result<String> {
        self.take(|token| matches!(token, Token::Text(_)).then(|| token.spelling()))
    }

    pub(super) fn number(&mut self) -> Result<usize> {
        self.take(|token| {
            if let Token::Number(digits) = token {
                digits.parse().ok()
            } else {
                None
            }
        })
    }

    pub(super) fn literal(&mut self) -> Option<String> {
        self.take(|token| {
            matches!(token, Token::Text(_) | Token::Number(_)).then(|| token.spelling())
        })
        .ok()
    }

    pub(super) fn identifier(&mut self) -> Result<String> {
        let fold_quoted = self.fold_quoted;
        self.take(|token| {
            let name = match token {
                Token::Word(word) if RESERVED.binary_search(&word.as_str()).is_err() => {
                    word.clone()
                }
                Token::Quoted(name) if fold_quoted => name.to_uppercase(),
                Token::Quoted(name) => name.clone(),
                _ => return None,
            };
            (1..=MAX_IDENTIFIER_CHARS)
                .contains(&name.chars().count())
                .then_some(name)
        })
    }

    pub(super) fn separated<T>(
        &mut self,
        mut item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        let mut items = vec![item(self)?];
        while self.eat_symbol(',') {
            items.push(item(self)?);
        }
        Ok(items)
    }

    /// A comma-separated list in brackets, which may be empty.
    pub(super) fn bracketed<T>(
        &mut self,
        item: impl FnMut(&mut Self) -> Result<T>,
    ) -> Result<Vec<T>> {
        self.expect_symbol('(')?;
        let items = if self.at_symbol(')') {
            Vec::new()
        } else {
            self.separated(item)?
        };
        self.expect_symbol(')')?;
        Ok(items)
    }

    /// Skips to the comma or closing bracket that ends a list item.
    pub(super) fn skip_item(&mut self) {
        let mut depth = 0_usize;
        while depth > 0 || !(self.at_symbol(',') || self.at_symbol(')')) {
            match self.advance() {
                Some(Token::Symbol('(' | '[' | '{')) => depth += 1,
                Some(Token::Symbol(')' | ']' | '}')) => depth = depth.saturating_sub(1),
                Some(_) => {}
                None => break,
            }
        }
    }

    fn longest_kind(&mut self, spelling: fn(&Kind) -> &'static str) -> Result<&'static Kind> {
        let matching = KINDS.iter().filter(|kind| self.at(spelling(kind)));
        let kind = matching
            .max_by_key(|kind| spelling(kind).len())
            .ok_or_else(|| self.unexpected())?;
        self.eat(spelling(kind));
        Ok(kind)
    }

    pub(super) fn kind(&mut self) -> Result<&'static Kind> {
        self.longest_kind(|kind| kind.keyword)
    }

    pub(super) fn plural(&mut self) -> Result<&'static Kind> {
        self.longest_kind(|kind| kind.plural)
    }

    pub(super) fn name_of(&mut self, kind: &'static Kind) -> Result<Name> {
        let mut parts = vec![self.identifier()?];
        while self.eat_symbol('.') {
            parts.push(self.identifier()?);
        }
        Ok(Name {
            kind,
            parts,
            types: None,
        })
    }

    /// The name of something that exists, which for a routine includes its argument types.
    pub(super) fn reference_to(&mut self, kind: &'static Kind) -> Result<Name> {
        let mut name = self.name_of(kind)?;
        if kind.is_routine() {
            if !self.at_symbol('(') {
                let routine = name.parts.pop().unwrap_or_default();
                let message = format!("Argument types of function '{routine}' must be specified.");
                return Err(SqlError::new("090208", "42601", message));
            }
            name.types = Some(self.bracketed(Self::data_type)?.join(", "));
        }
        Ok(name)
    }

    /// `ACCOUNT`, or a kind and a name.
    pub fn object(&mut self) -> Result<Name> {
        if self.eat("ACCOUNT") {
            return Ok(Name::account());
        }
        let kind = self.kind()?;
        self.reference_to(kind)
    }

    pub fn grantee(&mut self) -> Result<Name> {
        let kind = [DATABASE_ROLE, USER, ROLE]
            .into_iter()
            .find(|kind| self.eat(kind.keyword));
        self.name_of(kind.unwrap_or(ROLE))
    }
}
