//! A routine's text, cut into names, strings and punctuation as the server's scanner does.

use unscanny::Scanner;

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
    let mut lexer = Lexer {
        text: Scanner::new(text),
    };
    while let Some(first) = lexer.text.peek() {
        tokens.extend(lexer.token(first));
    }
    tokens
}

struct Lexer<'a> {
    text: Scanner<'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Backslash {
    Escapes,
    IsPlain,
}

impl<'a> Lexer<'a> {
    /// Takes at least `first`, which is the next character.
    fn token(&mut self, first: char) -> Option<Token> {
        if self.text.at("--") {
            self.text.eat_until(['\n', '\r']);
        } else if self.text.at("/*") {
            self.skip_comment();
        } else if self.text.eat_if("e'") || self.text.eat_if("E'") {
            return Some(Token::Text(self.quoted('\'', Backslash::Escapes)));
        } else if self.text.eat_if("'") {
            return Some(Token::Text(self.quoted('\'', Backslash::IsPlain)));
        } else if self.text.eat_if("u&\"") || self.text.eat_if("U&\"") {
            let name = unescape_unicode(&self.quoted('"', Backslash::IsPlain));
            return Some(Token::QuotedName(truncated(name)));
        } else if self.text.eat_if("\"") {
            let name = self.quoted('"', Backslash::IsPlain);
            return Some(Token::QuotedName(truncated(name)));
        } else if let Some(text) = self.dollar_quoted() {
            return Some(Token::Text(text.to_owned()));
        } else if first.is_ascii_digit() {
            self.text.eat_while(char::is_ascii_digit);
        } else if starts_name(first) {
            let word = self
                .text
                .eat_while(|character: char| continues_name(character) || character == '$');
            return Some(Token::Word(truncated(word.to_ascii_lowercase())));
        } else {
            self.text.eat();
            if !first.is_ascii_whitespace() {
                return Some(Token::Symbol(first));
            }
        }
        None
    }

    /// Block comments nest.
    fn skip_comment(&mut self) {
        let mut depth = 0;
        loop {
            if self.text.eat_if("/*") {
                depth += 1;
            } else if self.text.eat_if("*/") {
                depth -= 1;
            } else if self.text.eat().is_none() {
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
        while let Some(character) = self.text.eat() {
            if character == '\\' && backslash == Backslash::Escapes {
                match self.text.eat() {
                    Some('n' | 'r' | 't') => text.push('\n'),
                    other => text.extend(other),
                }
            } else if character != quote {
                text.push(character);
            } else if self.text.eat_if(quote) {
                text.push(quote);
            } else if quote != '\'' || !self.skip_to_continuation() {
                break;
            }
        }
        text
    }

    /// A string goes on, with the same escapes, if another starts on a later line.
    fn skip_to_continuation(&mut self) -> bool {
        let mut ahead = self.text;
        ahead.eat_whitespace();
        while ahead.eat_if("--") {
            ahead.eat_until(['\n', '\r']);
            ahead.eat_whitespace();
        }
        let goes_on = ahead.from(self.text.cursor()).contains(['\n', '\r']) && ahead.eat_if('\'');
        if goes_on {
            self.text = ahead;
        }
        goes_on
    }

    /// The text of `$tag$...$tag$`, if that is what comes next. `$1` is not.
    fn dollar_quoted(&mut self) -> Option<&'a str> {
        let mut ahead = self.text;
        if !ahead.eat_if('$') || ahead.at(char::is_ascii_digit) {
            return None;
        }
        ahead.eat_while(continues_name);
        if !ahead.eat_if('$') {
            return None;
        }
        let delimiter = ahead.from(self.text.cursor());
        let inside = ahead.eat_until(delimiter);
        ahead.eat_if(delimiter);
        self.text = ahead;
        Some(inside)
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
