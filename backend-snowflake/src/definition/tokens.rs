//! Splitting SQL into tokens, with what stands in brackets as one token.

use unscanny::Scanner;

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
        text: Scanner::new(sql),
        is_well_formed: true,
    };
    let tokens = lexer.tokens(0);
    Tokens {
        tokens,
        is_well_formed: lexer.is_well_formed,
    }
}

struct Lexer<'a> {
    text: Scanner<'a>,
    is_well_formed: bool,
}

impl<'a> Lexer<'a> {
    /// Reads past the bracket that closes this depth, or to the end.
    fn tokens(&mut self, depth: usize) -> Vec<Token> {
        let mut tokens = Vec::new();
        loop {
            self.skip_blank();
            let Some(first) = self.text.peek() else {
                self.is_well_formed &= depth == 0;
                return tokens;
            };
            if let Some(token) = self.long_token(first) {
                tokens.push(token);
                continue;
            }
            self.text.eat();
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
            self.text.eat_whitespace();
            if self.text.eat_if("--") || self.text.eat_if("//") {
                self.text.eat_until(['\n', '\r']);
            } else if self.text.eat_if("/*") {
                self.closed_by("*/");
            } else {
                return;
            }
        }
    }

    /// Reads the token that starts with `first`, unless that is a bracket or a symbol.
    fn long_token(&mut self, first: char) -> Option<Token> {
        if self.text.eat_if("\"") {
            Some(Token::Quoted(self.delimited('"')))
        } else if self.text.eat_if("'") {
            Some(Token::Text(self.delimited('\'')))
        } else if self.text.eat_if("$$") {
            Some(Token::Text(self.closed_by("$$").to_owned()))
        } else if self.text.eat_if("@") {
            // A path may hold `//` and `/*`, which start no comment there.
            self.text
                .eat_while(|next: char| !next.is_whitespace() && !"(),;'\"".contains(next));
            Some(Token::Stage)
        } else if first.is_ascii_digit() {
            // The dot of `1. FROM t` belongs to the number, and does not make FROM part of a name.
            self.text
                .eat_while(|next: char| next.is_ascii_digit() || next == '.');
            self.skip_exponent();
            Some(Token::Number)
        } else if is_in_word(first) {
            Some(Token::Word(self.text.eat_while(is_in_word).to_uppercase()))
        } else {
            None
        }
    }

    fn skip_exponent(&mut self) {
        let mut ahead = self.text;
        if ahead.eat_if(['e', 'E']) && !ahead.eat_while(char::is_ascii_digit).is_empty() {
            self.text = ahead;
        }
    }

    /// Reads past the closing quote. A doubled quote stands for itself, and a backslash escapes
    /// only in a string.
    fn delimited(&mut self, quote: char) -> String {
        let mut text = String::new();
        while let Some(next) = self.text.eat() {
            if next == '\\' && quote == '\'' {
                match self.text.eat() {
                    Some('n' | 'r' | 't') => text.push(' '),
                    escaped => text.extend(escaped),
                }
            } else if next != quote {
                text.push(next);
            } else if self.text.eat_if(quote) {
                text.push(quote);
            } else {
                return text;
            }
        }
        self.is_well_formed = false;
        text
    }

    /// Reads past `terminator`, and returns what came before it.
    fn closed_by(&mut self, terminator: &str) -> &'a str {
        let inside = self.text.eat_until(terminator);
        self.is_well_formed &= self.text.eat_if(terminator);
        inside
    }
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || character == '_' || character == '$'
}
