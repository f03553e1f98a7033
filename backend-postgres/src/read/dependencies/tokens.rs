//! A routine's text, cut into names, strings and punctuation as the server's scanner does.

/// A piece of SQL or PL/pgSQL. Comments, numbers and white space are left out.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A keyword or a name without quotes, in lower case.
    Word(String),
    QuotedName(String),
    /// A string constant, without its quotes.
    Text(String),
    Symbol(char),
}

impl Token {
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Word(name) | Self::QuotedName(name) => Some(name),
            Self::Text(_) | Self::Symbol(_) => None,
        }
    }

    /// The word, if it could be a keyword. Otherwise it is empty.
    pub fn keyword(&self) -> &str {
        match self {
            Self::Word(word) => word,
            _ => "",
        }
    }
}

/// The server cuts a longer name to this many bytes, and then looks it up.
const MAX_NAME_BYTES: usize = 63;

/// What is never closed runs to the end of the text.
pub(super) fn tokens(text: &str) -> Vec<Token> {
    let mut tokens = Vec::new();
    let mut scanner = Scanner { rest: text };
    while let Some(first) = scanner.rest.chars().next() {
        tokens.extend(scanner.token(first));
    }
    tokens
}

struct Scanner<'a> {
    rest: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    Escapes,
    IsPlain,
}

impl<'a> Scanner<'a> {
    /// Takes at least `first`, which is the next character.
    fn token(&mut self, first: char) -> Option<Token> {
        if self.rest.starts_with("--") {
            self.take_while(|character| !matches!(character, '\n' | '\r'));
        } else if self.rest.starts_with("/*") {
            self.skip_comment();
        } else if self.skip("e'") || self.skip("E'") {
            return Some(Token::Text(self.quoted('\'', Backslash::Escapes)));
        } else if self.skip("'") {
            return Some(Token::Text(self.quoted('\'', Backslash::IsPlain)));
        } else if self.skip("u&\"") || self.skip("U&\"") {
            let name = unescape_unicode(&self.quoted('"', Backslash::IsPlain));
            return Some(Token::QuotedName(truncated(name)));
        } else if self.skip("\"") {
            let name = self.quoted('"', Backslash::IsPlain);
            return Some(Token::QuotedName(truncated(name)));
        } else if let Some(text) = self.dollar_quoted() {
            return Some(Token::Text(text.to_owned()));
        } else if first.is_ascii_digit() {
            self.take_while(|character| character.is_ascii_digit());
        } else if starts_name(first) {
            let word = self.take_while(|character| continues_name(character) || character == '$');
            return Some(Token::Word(truncated(word.to_ascii_lowercase())));
        } else {
            self.rest = &self.rest[first.len_utf8()..];
            if !first.is_ascii_whitespace() {
                return Some(Token::Symbol(first));
            }
        }
        None
    }

    fn skip(&mut self, start: &str) -> bool {
        let Some(rest) = self.rest.strip_prefix(start) else {
            return false;
        };
        self.rest = rest;
        true
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        let end = self.rest.find(|character| !belongs(character));
        let (taken, rest) = self.rest.split_at(end.unwrap_or(self.rest.len()));
        self.rest = rest;
        taken
    }

    fn next(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
    }

    /// Block comments nest.
    fn skip_comment(&mut self) {
        let mut depth = 0;
        loop {
            if self.skip("/*") {
                depth += 1;
            } else if self.skip("*/") {
                depth -= 1;
            } else if self.next().is_none() {
                return;
            }
            if depth == 0 {
                return;
            }
        }
    }

    /// The text up to the closing `quote`, which stands for itself where it is doubled.
    fn quoted(&mut self, quote: char, backslash: Backslash) -> String {
        let mut text = String::new();
        while let Some(character) = self.next() {
            if character == '\\' && backslash == Backslash::Escapes {
                match self.next() {
                    Some('n' | 'r' | 't') => text.push('\n'),
                    other => text.extend(other),
                }
            } else if character != quote {
                text.push(character);
            } else if self.rest.starts_with(quote) {
                text.extend(self.next());
            } else {
                break;
            }
        }
        text
    }

    /// The text of `$tag$...$tag$`, if that is what comes next. `$1` is not.
    fn dollar_quoted(&mut self) -> Option<&'a str> {
        let after_dollar = self.rest.strip_prefix('$')?;
        let tag_length = after_dollar.find(|character| !continues_name(character))?;
        let starts_with_digit = after_dollar.starts_with(|first: char| first.is_ascii_digit());
        if starts_with_digit || !after_dollar[tag_length..].starts_with('$') {
            return None;
        }
        let (delimiter, body) = self.rest.split_at(tag_length + 2);
        let (text, rest) = body.split_once(delimiter).unwrap_or((body, ""));
        self.rest = rest;
        Some(text)
    }
}

fn starts_name(character: char) -> bool {
    character.is_ascii_alphabetic() || character == '_' || !character.is_ascii()
}

fn continues_name(character: char) -> bool {
    starts_name(character) || character.is_ascii_digit()
}

fn truncated(mut name: String) -> String {
    while name.len() > MAX_NAME_BYTES {
        name.pop();
    }
    name
}

/// Replaces `\0061` and `\+000061` with the characters that they stand for.
fn unescape_unicode(written: &str) -> String {
    let mut name = String::new();
    let mut rest = written;
    while let Some((before, after)) = rest.split_once('\\') {
        name += before;
        let (digits, length) = match after.strip_prefix('+') {
            Some(long) => (long.get(..6), 7),
            None => (after.get(..4), 4),
        };
        let code = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
        if let Some(character) = code.and_then(char::from_u32) {
            name.push(character);
            rest = &after[length..];
        } else {
            name.push('\\');
            rest = after.strip_prefix('\\').unwrap_or(after);
        }
    }
    name + rest
}
