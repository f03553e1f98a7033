//! The names that the definition of a view or a dynamic table uses.
//!
//! Snowflake has checked the statement already, and its grammar grows with each release. So this is
//! no parser, which would give up at each new clause. It looks only for the places where a table
//! can stand, and passes over the rest. Take this view:
//!
//! ```sql
//! CREATE VIEW pay AS
//! WITH staff AS (SELECT * FROM hr.people)
//! SELECT band(s.amount), EXTRACT(year FROM hired) FROM staff, salaries s
//! ```
//!
//! It reads `HR.PEOPLE` and `SALARIES`, and calls `BAND` and `EXTRACT`. `STAFF` comes from the WITH
//! clause, and `HIRED` follows a FROM that belongs to no query.
//!
//! Where something is not understood, every name in the text counts as one that may be read.

mod name;
mod query;
#[cfg(test)]
mod tests;
mod tokens;

use std::collections::BTreeSet;

pub(crate) use self::name::Name;
use self::tokens::Token;

/// What a definition uses, by the names that it writes.
#[derive(Debug, Default)]
pub(crate) struct Uses {
    /// What it reads.
    pub tables: BTreeSet<Name>,
    /// What it reads if there is such a table, since the name may also be something else.
    pub possible_tables: BTreeSet<Name>,
    /// Every name before a bracket. Most are built-in functions or keywords.
    pub calls: BTreeSet<Name>,
    /// Whether it reads the files in a stage.
    pub reads_stage: bool,
    /// Whether it may read something that it does not name, or is not SQL as regrant knows it.
    pub is_unclear: bool,
}

/// Reads a CREATE statement, as the `text` column of a listing gives it.
pub(crate) fn uses(text: &str) -> Uses {
    let lexed = tokens::split(text);
    let mut uses = Uses {
        is_unclear: !lexed.is_well_formed,
        ..Uses::default()
    };
    match skip_header(&lexed.tokens, &mut uses) {
        Some(query) => query::scan(query, &mut uses),
        None => uses.is_unclear = true,
    }
    if uses.is_unclear {
        add_every_name(&lexed.tokens, Strings::Searched, &mut uses);
    }
    uses
}

/// The query after `CREATE .. AS`. A dynamic table's header can name a table too, from which its
/// first rows were copied.
fn skip_header<'a>(statement: &'a [Token], uses: &mut Uses) -> Option<&'a [Token]> {
    let mut rest = statement;
    if !rest.split_off_first()?.is_word("CREATE") {
        return None;
    }
    loop {
        let token = rest.split_off_first()?;
        if token.is_word("AS") {
            return Some(rest);
        } else if *token == Token::Symbol('.') {
            // The next part of a name is no keyword.
            rest.split_off_first();
        } else if token.is_word("FROM") {
            uses.tables.insert(Name::take(&mut rest)?);
        } else if token.is_word("EXECUTE") && rest.get(1)?.is_word("USER") {
            // The AS of EXECUTE AS USER starts no query.
            rest = &rest[2..];
        }
    }
}

/// Whether names are looked for inside strings too.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strings {
    Searched,
    Skipped,
}

fn add_every_name(mut rest: &[Token], strings: Strings, uses: &mut Uses) {
    while !rest.is_empty() {
        if let Some(name) = Name::take(&mut rest) {
            uses.possible_tables.insert(name);
            continue;
        }
        match rest.split_off_first() {
            Some(Token::Brackets(inner)) => add_every_name(inner, strings, uses),
            Some(Token::Text(text)) if strings == Strings::Searched => {
                add_every_name(&tokens::split(text).tokens, Strings::Skipped, uses);
            }
            _ => {}
        }
    }
}
