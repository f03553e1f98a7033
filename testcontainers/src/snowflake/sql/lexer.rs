//! Splits text into statements and tokens.

use crate::snowflake::error::{Result, SqlError};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Token {
    /// A keyword or unquoted identifier, in upper case.
    Word(String),
    Quoted(String),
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
pub struct Source<'a> {
    pub text: &'a str,
    pub tokens: Vec<Token>,
}

pub fn split(sql: &str) -> Result<Vec<Source<'_>>> {
    let mut statements = Vec::new();
    let mut rest = sql;
    while !rest.is_empty() {
        let start = skip_blank(rest)?;
        let (mut tokens, mut length) = (Vec::new(), 0);
        rest = start;
        while let Some((token, after)) = next_token(rest)? {
            rest = skip_blank(after)?;
            if token == Token::Symbol(';') {
                break;
            }
            tokens.push(token);
            length = start.len() - after.len();
        }
        if !tokens.is_empty() {
            statements.push(Source {
                text: &start[..length],
                tokens,
            });
        }
    }
    Ok(statements)
}

fn unterminated() -> SqlError {
    SqlError::syntax("<EOF>")
}

fn skip_blank(mut sql: &str) -> Result<&str> {
    loop {
        sql = sql.trim_start();
        if sql.starts_with("--") || sql.starts_with("//") {
            sql = sql.split_once('\n').map_or("", |(_, rest)| rest);
        } else if let Some(comment) = sql.strip_prefix("/*") {
            sql = comment.split_once("*/").ok_or_else(unterminated)?.1;
        } else {
            return Ok(sql);
        }
    }
}

fn next_token(sql: &str) -> Result<Option<(Token, &str)>> {
    let Some(first) = sql.chars().next() else {
        return Ok(None);
    };
    let after_first = &sql[first.len_utf8()..];
    let run =
        |belongs: fn(char) -> bool| sql.split_at(sql.find(|c| !belongs(c)).unwrap_or(sql.len()));
    Ok(Some(match first {
        '"' => delimited(after_first, '"').map(|(text, rest)| (Token::Quoted(text), rest))?,
        '\'' => delimited(after_first, '\'').map(|(text, rest)| (Token::Text(text), rest))?,
        '$' if after_first.starts_with('$') => {
            let (body, rest) = sql[2..].split_once("$$").ok_or_else(unterminated)?;
            (Token::Text(body.to_owned()), rest)
        }
        '0'..='9' => {
            let (digits, rest) = run(|c| c.is_ascii_digit());
            (Token::Number(digits.to_owned()), rest)
        }
        'a'..='z' | 'A'..='Z' | '_' => {
            let (word, rest) = run(|c| c.is_ascii_alphanumeric() || c == '_' || c == '$');
            (Token::Word(word.to_ascii_uppercase()), rest)
        }
        symbol => (Token::Symbol(symbol), after_first),
    }))
}

fn delimited(sql: &str, delimiter: char) -> Result<(String, &str)> {
    let mut text = String::new();
    let mut chars = sql.chars();
    loop {
        match chars.next().ok_or_else(unterminated)? {
            '\\' if delimiter == '\'' => {
                text.push(match chars.next().ok_or_else(unterminated)? {
                    'n' => '\n',
                    'r' => '\r',
                    't' => '\t',
                    other => other,
                })
            }
            c if c != delimiter => text.push(c),
            _ if chars.as_str().starts_with(delimiter) => text.extend(chars.next()),
            _ => return Ok((text, chars.as_str())),
        }
    }
}
