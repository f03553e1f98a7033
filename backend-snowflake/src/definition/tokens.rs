//! Splitting SQL into tokens, with what stands in brackets as one token.

/// Brackets that lie deeper than this are not followed, so that no text can exhaust the stack.
const DEEPEST: usize = 200;

#[derive(Debug, PartialEq, Eq)]
pub(super) enum Token {
    /// A keyword or an unquoted identifier, in upper case.
    Word(String),
    /// An identifier in double quotes, without them.
    Quoted(String),
    /// A string, with its escapes resolved.
    Text(String),
    Number,
    /// A path in a stage, such as `@landing/2030/`.
    Stage,
    Symbol(char),
    /// What stands between `(` and `)`, `[` and `]`, or `{` and `}`.
    Brackets(Vec<Token>),
}

impl Token {
    pub fn is_word(&self, word: &str) -> bool {
        matches!(self, Self::Word(own) if own == word)
    }
}

pub(super) struct Tokens {
    pub tokens: Vec<Token>,
    /// Whether every bracket, quote and comment ends, and none lies too deep.
    pub is_well_formed: bool,
}

pub(super) fn split(sql: &str) -> Tokens {
    let mut lexer = Lexer {
        rest: sql,
        is_well_formed: true,
    };
    let tokens = lexer.tokens(0);
    Tokens {
        tokens,
        is_well_formed: lexer.is_well_formed,
    }
}

struct Lexer<'a> {
    rest: &'a str,
    is_well_formed: bool,
}

impl<'a> Lexer<'a> {
    /// Reads past the bracket that closes this depth, or to the end.
    fn tokens(&mut self, depth: usize) -> Vec<Token> {
        let mut tokens = Vec::new();
        loop {
            self.skip_blank();
            let Some(first) = self.rest.chars().next() else {
                self.is_well_formed &= depth == 0;
                return tokens;
            };
            if let Some(token) = self.long_token(first) {
                tokens.push(token);
                continue;
            }
            self.next_character();
            match first {
                '(' | '[' | '{' if depth < DEEPEST => {
                    tokens.push(Token::Brackets(self.tokens(depth + 1)));
                }
                ')' | ']' | '}' if depth > 0 => return tokens,
                '(' | '[' | '{' | ')' | ']' | '}' => self.is_well_formed = false,
                symbol => tokens.push(Token::Symbol(symbol)),
            }
        }
    }

    /// Skips white space and comments. Snowflake's comments do not nest.
    fn skip_blank(&mut self) {
        loop {
            self.rest = self.rest.trim_start();
            if self.eat("--") || self.eat("//") {
                self.take_while(|next| next != '\n' && next != '\r');
            } else if self.eat("/*") {
                self.take_until("*/");
            } else {
                return;
            }
        }
    }

    /// Reads the token that starts with `first`, unless that is a bracket or a symbol.
    fn long_token(&mut self, first: char) -> Option<Token> {
        if self.eat("\"") {
            Some(Token::Quoted(self.delimited('"')))
        } else if self.eat("'") {
            Some(Token::Text(self.delimited('\'')))
        } else if self.eat("$$") {
            Some(Token::Text(self.take_until("$$").to_owned()))
        } else if self.eat("@") {
            // A path may hold `//` and `/*`, which start no comment there.
            self.take_while(|next| !next.is_whitespace() && !"(),;'\"".contains(next));
            Some(Token::Stage)
        } else if first.is_ascii_digit() {
            // The dot of `1. FROM t` belongs to the number, and does not make FROM part of a name.
            self.take_while(|next| next.is_ascii_digit() || next == '.');
            self.skip_exponent();
            Some(Token::Number)
        } else if is_in_word(first) {
            Some(Token::Word(self.take_while(is_in_word).to_uppercase()))
        } else {
            None
        }
    }

    fn skip_exponent(&mut self) {
        if let Some(exponent) = self.rest.strip_prefix(['e', 'E'])
            && exponent.starts_with(|next: char| next.is_ascii_digit())
        {
            self.rest = exponent;
            self.take_while(|next| next.is_ascii_digit());
        }
    }

    /// Reads past the closing quote. A doubled quote stands for itself, and a backslash escapes
    /// only in a string.
    fn delimited(&mut self, quote: char) -> String {
        let mut text = String::new();
        while let Some(next) = self.next_character() {
            if next == '\\' && quote == '\'' {
                match self.next_character() {
                    Some('n' | 'r' | 't') => text.push(' '),
                    escaped => text.extend(escaped),
                }
            } else if next != quote {
                text.push(next);
            } else if self.rest.starts_with(quote) {
                text.extend(self.next_character());
            } else {
                return text;
            }
        }
        self.is_well_formed = false;
        text
    }

    fn next_character(&mut self) -> Option<char> {
        let next = self.rest.chars().next()?;
        self.rest = &self.rest[next.len_utf8()..];
        Some(next)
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
    fn take_until(&mut self, terminator: &str) -> &'a str {
        let Some((taken, rest)) = self.rest.split_once(terminator) else {
            self.is_well_formed = false;
            return std::mem::take(&mut self.rest);
        };
        self.rest = rest;
        taken
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}
