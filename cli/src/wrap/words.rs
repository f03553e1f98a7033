//! Where a line may be broken.
//!
//! That is at any space, except within what someone would copy as a whole:
//!
//! | Kept whole                 | Example                                       |
//! |----------------------------|-----------------------------------------------|
//! | a quoted name              | `hr."Pay 2024"`                               |
//! | a routine's arguments      | `api.refresh(integer, text)`                  |
//! | code                       | whatever stands between backticks             |
//! | a rule                     | `{ to: etl, privileges: [select] }`           |
//! | a statement or a command   | `GRANT etl TO ann;`, `juju grant ann admin m` |
//!
//! What is opened and never closed runs to the end of the line, which is the harmless way to err.

use textwrap::core::Word;

/// How the statements begin that messages ask people to run.
const STATEMENTS: &[&str] = &[
    "ALTER ",
    "COPY ",
    "CREATE POLICY ",
    "CREATE TASK ",
    "GRANT ",
    "PREPARE ",
    "REVOKE ",
    "juju grant",
    "juju jaas ",
];

/// Something that has been opened, and is kept whole.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Open {
    /// Up to the same character again. Nothing else means anything within it.
    Quote(char),
    /// Up to this character.
    Bracket(char),
    /// Up to a semicolon, or the end of the brackets that it stands in.
    Statement,
}

/// The words of a line with no indent, each with the spaces that follow it.
pub fn split(line: &str) -> Vec<Word<'_>> {
    let mut words = Vec::new();
    let mut open = Vec::new();
    let mut start = 0;
    let mut may_break = false;
    let mut is_in_colour_code = false;
    let mut previous = ' ';
    for (position, character) in line.char_indices() {
        if may_break && character != ' ' {
            words.push(Word::from(&line[start..position]));
            start = position;
            may_break = false;
        }
        if is_in_colour_code || character == '\x1b' {
            is_in_colour_code = character != 'm';
            continue;
        }
        if character == ' ' {
            // A rule stays with the dash that makes it an item of a list.
            let is_before_rule = previous == '-' && line[position..].starts_with(" {");
            may_break = open.is_empty() && !is_before_rule;
        } else if open.is_empty() && starts_statement(&line[position..]) {
            open.push(Open::Statement);
        } else {
            open_or_close(&mut open, previous, character);
        }
        previous = character;
    }
    words.push(Word::from(&line[start..]));
    words
}

fn starts_statement(text: &str) -> bool {
    STATEMENTS.iter().any(|start| text.starts_with(start))
}

fn open_or_close(open: &mut Vec<Open>, previous: char, character: char) {
    match (open.last(), character) {
        (Some(&(Open::Quote(end) | Open::Bracket(end))), _) if character == end => {
            open.pop();
        }
        (Some(Open::Quote(_)), _) => {}
        (Some(Open::Statement), ';' | ')') => {
            open.pop();
        }
        (_, '"' | '`') => open.push(Open::Quote(character)),
        (_, '{') => open.push(Open::Bracket('}')),
        // In prose, these two are an apostrophe and the start of a remark.
        (Some(_), '\'') => open.push(Open::Quote('\'')),
        (within, '(') if within.is_some() || previous != ' ' => open.push(Open::Bracket(')')),
        _ => {}
    }
}
