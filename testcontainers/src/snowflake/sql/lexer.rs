//! Splits text into statements and tokens.

use crate::snowflake::error::{Result, SqlError};

/// The smallest part of a statement.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A keyword or unquoted identifier, in upper case.
    Word(String),
    /// An identifier in double quotes, without them.
    Quoted(String),
    /// A string literal, with its escapes resolved.
    Text(String),
    Number(String),
    Symbol(char),
}

impl Token {
    pub fn spelling(&self) -> String {
        match self {
            Self::Word(text) | Self::Quoted(text) | Self::Text(text) | Self::Number(text) => {
                text.clone()
            }
            Self::Symbol(symbol) => symbol.to_string(),
        }
    }
}

/// One statement, not yet parsed.
pub struct LexedStatement<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
}

/// Splits text at its semicolons, leaving out comments and empty statements.
pub fn split(sql: &str) -> Result<Vec<LexedStatement<'_>>> {
    let mut statements = Vec::new();
    let mut lexer = Lexer { rest: sql };
    while !lexer.rest.is_empty() {
        let statement = lexer.statement()?;
        if !statement.tokens.is_empty() {
            statements.push(statement);
        }
    }
    Ok(statements)
}

fn unterminated() -> SqlError {
    SqlError::syntax("<EOF>")
}

/// The text that is still to be read.
struct Lexer<'a> {
    rest: &'a str,
}

impl<'a> Lexer<'a> {
    /// Reads past the next semicolon, or to the end. The statement's text runs from its first token
    /// to its last.
    fn statement(&mut self) -> Result<LexedStatement<'a>> {
        self.skip_blank()?;
        let start = self.rest;
        let mut tokens = Vec::new();
        let mut length = 0;
        while let Some(token) = self.token()? {
            if token == Token::Symbol(';') {
                break;
            }
            tokens.push(token);
            length = start.len() - self.rest.len();
            self.skip_blank()?;
        }
        Ok(LexedStatement {
            text: &start[..length],
            tokens,
        })
    }

    /// Skips white space and comments.
    fn skip_blank(&mut self) -> Result<()> {
        loop {
            self.rest = self.rest.trim_start();
            if self.eat("--") || self.eat("//") {
                self.take_while(|c| c != '\n');
            } else if self.eat("/*") {
                self.take_until("*/")?;
            } else {
                return Ok(());
            }
        }
    }

    fn token(&mut self) -> Result<Option<Token>> {
        let Some(first) = self.rest.chars().next() else {
            return Ok(None);
        };
        let token = if self.eat("\"") {
            Token::Quoted(self.delimited('"')?)
        } else if self.eat("'") {
            Token::Text(self.delimited('\'')?)
        } else if self.eat("$$") {
            Token::Text(self.take_until("$$")?.to_owned())
        } else if first.is_ascii_digit() {
            Token::Number(self.take_while(|c| c.is_ascii_digit()).to_owned())
        } else if first.is_ascii_alphabetic() || first == '_' {
            let word = self.take_while(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
            Token::Word(word.to_ascii_uppercase())
        } else {
            Token::Symbol(self.next_char()?)
        };
        Ok(Some(token))
    }

    /// Reads past the closing delimiter. A doubled delimiter stands for itself, and a backslash
    /// escapes only in a string literal.
    fn delimited(&mut self, delimiter: char) -> Result<String> {
        let mut text = String::new();
        loop {
            match self.next_char()? {
                '\\' if delimiter == '\'' => text.push(match self.next_char()? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                }),
                other if other != delimiter => text.push(other),
                _ if self.rest.starts_with(delimiter) => text.push(self.next_char()?),
                _ => return Ok(text),
            }
        }
    }

    fn next_char(&mut self) -> Result<char> {
        let next = self.rest.chars().next().ok_or_else(unterminated)?;
        self.rest = &self.rest[next.len_utf8()..];
        Ok(next)
    }

    fn eat(&mut self, prefix: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(prefix) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn take_while(&mut self, matches: fn(char) -> bool) -> &'a str {
        let rest = self.rest.trim_start_matches(matches);
        let taken = &self.rest[..self.rest.len() - rest.len()];
        self.rest = rest;
        taken
    }

    /// Reads past `terminator`, and returns what came before it.
    fn take_until(&mut self, terminator: &str) -> Result<&'a str> {
        let (taken, rest) = self.rest.split_once(terminator).ok_or_else(unterminated)?;
        self.rest = rest;
        Ok(taken)
    }
}
