//! Which part of a routine's text is sure to run.
//!
//! A routine whose one query joins two tables shows neither if its owner may read only one. To rely
//! on that, the query must be sure to run, so this says no wherever it is in doubt.

use std::ops::Range;

use super::tokens::Token;

/// In a body with one of these words, a query may never run, or a table's name may stand for
/// something else.
const BRANCHING_WORDS: [&str; 8] = [
    "if",
    "case",
    "coalesce",
    "loop",
    "exception",
    "exit",
    "with",
    "cursor",
];

/// Before a SELECT, one of these words starts another sort of statement, or an expression that may
/// not need the query.
const OTHER_STATEMENTS: [&str; 14] = [
    "insert", "update", "delete", "merge", "create", "declare", "open", "prepare", "explain",
    "assert", "values", "perform", "and", "or",
];

/// Whether the body has anything that could keep a statement from running, or from failing.
pub(super) fn may_branch(tokens: &[Token]) -> bool {
    tokens
        .iter()
        .any(|token| BRANCHING_WORDS.contains(&token.keyword()))
}

/// The tokens from the statement's first SELECT to the parenthesis that closes it, or to the end.
/// A SELECT within another sort of statement is left out, since the planner may drop it.
pub(super) fn first_query(statement: &[Token]) -> Range<usize> {
    let Some(start) = statement
        .iter()
        .position(|token| token.keyword() == "select")
    else {
        return 0..0;
    };
    let mut leading = statement[..start].iter();
    if !leading.all(may_lead_up_to_query) {
        return 0..0;
    }
    let mut depth = 0;
    for (index, token) in statement.iter().enumerate().skip(start) {
        match token {
            Token::Symbol('(') => depth += 1,
            Token::Symbol(')') if depth == 0 => return start..index,
            Token::Symbol(')') => depth -= 1,
            _ => {}
        }
    }
    start..statement.len()
}

/// Whether the token may stand before a query that always runs, as in `RETURN (`, `total := (` or
/// `RAISE '%', (`.
fn may_lead_up_to_query(token: &Token) -> bool {
    match token {
        Token::Word(word) => !OTHER_STATEMENTS.contains(&word.as_str()),
        Token::Symbol(symbol) => matches!(symbol, '(' | ':' | '=' | ','),
        Token::QuotedName(_) | Token::Text(_) => true,
    }
}

/// The columns that are written as `alias.column` in the SELECT in whose FROM a table stands. Its
/// name has the tokens from `start` up to `end`.
pub(super) fn columns_by_alias(statement: &[Token], start: usize, end: usize) -> Vec<String> {
    let mut after_name = statement[end..]
        .iter()
        .skip_while(|token| token.keyword() == "as");
    let Some(alias) = after_name.next().and_then(Token::name) else {
        return Vec::new();
    };
    // A list of new names for the columns would make them mean others.
    if after_name.next() == Some(&Token::Symbol('(')) {
        return Vec::new();
    }
    let before = &statement[..start];
    let Some(select) = before.iter().rposition(|token| token.keyword() == "select") else {
        return Vec::new();
    };
    // A subquery in between has closed a bracket that it did not open, and has aliases of its own.
    let count = |symbol| {
        before[select..]
            .iter()
            .filter(|&token| *token == Token::Symbol(symbol))
            .count()
    };
    if count('(') != count(')') {
        return Vec::new();
    }

    let mut columns = Vec::new();
    for three in before[select..].windows(3) {
        if three[0].name() == Some(alias)
            && three[1] == Token::Symbol('.')
            && let Some(column) = three[2].name()
        {
            columns.push(column.to_owned());
        }
    }
    columns
}
