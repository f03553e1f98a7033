//! Reads keywords and names from a statement's tokens.

use super::Name;
use super::lexer::Token;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{
    APPLICATION, APPLICATION_ROLE, DATABASE_ROLE, KINDS, Kind, ROLE, SHARE, USER,
};

const MAX_IDENTIFIER_CHARS: usize = 255;

/// The words that are names only in quotes. They are sorted, for binary search.
#[rustfmt::skip]
const RESERVED: &[&str] = &[
    "ALL", "ALTER", "AND", "ANY", "AS", "BETWEEN", "BY", "CHECK", "COLUMN", "CONNECT", "CREATE",
    "CURRENT", "DELETE", "DISTINCT", "DROP", "ELSE", "EXISTS", "FOR", "FROM", "GRANT", "GROUP",
    "HAVING", "IN", "INSERT", "INTERSECT", "INTO", "IS", "LIKE", "NOT", "NULL", "OF", "ON", "OR",
    "ORDER", "REVOKE", "ROW", "ROWS", "SELECT", "SET", "START", "TABLE", "THEN", "TO", "UNION",
    "UNIQUE", "UPDATE", "VALUES", "WHERE", "WITH",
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

/// The tokens that are still to be parsed.
///
/// An `at` method looks ahead, an `eat` method consumes what it finds and says whether it did, and
/// an `expect` method fails if it finds anything else.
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

    /// Fails if any token is left.
    pub fn finish(&self) -> Result<()> {
        if self.rest.is_empty() {
            Ok(())
        } else {
            Err(self.unexpected())
        }
    }

    /// A syntax error at the next token.
    pub(super) fn unexpected(&self) -> SqlError {
        match self.rest.first() {
            Some(token) => SqlError::syntax(token.spelling()),
            None => SqlError::syntax("<EOF>"),
        }
    }

    pub(super) fn advance(&mut self) -> Option<&'a Token> {
        self.rest.split_off_first()
    }

    /// Whether these space-separated keywords come next.
    pub(super) fn at(&self, phrase: &str) -> bool {
        // Every kind's keyword is tried on most statements, so a miss has to be cheap.
        if !matches!(self.rest.first(), Some(Token::Word(word)) if phrase.starts_with(word)) {
            return false;
        }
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

    /// Consumes the first of these phrases that comes next, and returns it.
    pub(super) fn eat_any(&mut self, phrases: &[&'static str]) -> Option<&'static str> {
        phrases.iter().copied().find(|phrase| self.eat(phrase))
    }

    pub(super) fn expect_any(&mut self, phrases: &[&'static str]) -> Result<&'static str> {
        self.eat_any(phrases).ok_or_else(|| self.unexpected())
    }

    /// Consumes the keyword of the first of these kinds that comes next, and returns the kind.
    pub(super) fn eat_kind(&mut self, kinds: &[&'static Kind]) -> Option<&'static Kind> {
        kinds.iter().copied().find(|kind| self.eat(kind.keyword))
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

    /// Consumes the next token, which was read as `value`.
    fn accept<T>(&mut self, value: T) -> T {
        self.advance();
        value
    }

    pub(super) fn word(&mut self) -> Result<String> {
        match self.rest.first() {
            Some(Token::Word(word)) => Ok(self.accept(word.clone())),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn text(&mut self) -> Result<String> {
        match self.rest.first() {
            Some(Token::Text(text)) => Ok(self.accept(text.clone())),
            _ => Err(self.unexpected()),
        }
    }

    pub(super) fn number(&mut self) -> Result<usize> {
        if let Some(Token::Number(digits)) = self.rest.first()
            && let Ok(number) = digits.parse()
        {
            return Ok(self.accept(number));
        }
        Err(self.unexpected())
    }

    /// A string or a number, if one comes next.
    pub(super) fn literal(&mut self) -> Option<String> {
        match self.rest.first()? {
            Token::Text(value) | Token::Number(value) => Some(self.accept(value.clone())),
            _ => None,
        }
    }

    /// One part of a name, in the letter case in which it is stored.
    pub(super) fn identifier(&mut self) -> Result<String> {
        let name = match self.rest.first() {
            Some(Token::Word(word)) if RESERVED.binary_search(&word.as_str()).is_err() => {
                word.clone()
            }
            Some(Token::Quoted(name)) if self.fold_quoted => name.to_uppercase(),
            Some(Token::Quoted(name)) => name.clone(),
            _ => return Err(self.unexpected()),
        };
        if name.is_empty() || name.chars().count() > MAX_IDENTIFIER_CHARS {
            return Err(self.unexpected());
        }
        Ok(self.accept(name))
    }

    /// One or more items, separated by commas.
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

    /// The kind with the longest spelling that comes next, so that `DATABASE ROLE` wins over
    /// `DATABASE`.
    fn longest_kind(&mut self, spelling: fn(&Kind) -> &'static str) -> Result<&'static Kind> {
        let matching = KINDS.iter().filter(|kind| self.at(spelling(kind)));
        let kind = matching
            .max_by_key(|kind| spelling(kind).len())
            .ok_or_else(|| self.unexpected())?;
        self.eat(spelling(kind));
        Ok(kind)
    }

    pub fn kind(&mut self) -> Result<&'static Kind> {
        self.longest_kind(|kind| kind.keyword)
    }

    pub(super) fn plural(&mut self) -> Result<&'static Kind> {
        self.longest_kind(|kind| kind.plural)
    }

    /// A dotted name, without argument types.
    pub fn name_of(&mut self, kind: &'static Kind) -> Result<Name> {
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

    /// A grantee, which is a role unless a keyword says otherwise.
    pub fn grantee(&mut self) -> Result<Name> {
        let kind = self.eat_kind(&[
            DATABASE_ROLE,
            USER,
            ROLE,
            SHARE,
            APPLICATION_ROLE,
            APPLICATION,
        ]);
        self.name_of(kind.unwrap_or(ROLE))
    }
}
