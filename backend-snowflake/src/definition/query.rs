//! Finding the places in a query where a table stands.

use super::Uses;
use super::name::{self, Name};
use super::tokens::Token;

/// The functions that take FROM among their arguments, as in `EXTRACT(year FROM hired)`.
#[rustfmt::skip]
const FUNCTIONS_WITH_FROM: &[&str] = &[
    "DATE_PART", "EXTRACT", "OVERLAY", "POSITION", "SUBSTR", "SUBSTRING", "TRIM",
];

/// The functions that read a table or run a query which they are given as a value.
#[rustfmt::skip]
const INDIRECT_FUNCTIONS: &[&str] = &[
    "RESULT_SCAN", "SYSTEM$QUERY_REFERENCE", "SYSTEM$REFERENCE", "TO_QUERY",
];

/// The words after which a comma no longer joins tables. Each is reserved, and so is no alias.
#[rustfmt::skip]
const AFTER_TABLES: &[&str] = &[
    "CONNECT", "GROUP", "HAVING", "ORDER", "QUALIFY", "SELECT", "WHERE",
];

/// The part of a query that is being read, within one pair of brackets.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Clause {
    /// Any in which no table stands.
    Other,
    /// The arguments of one of the [`FUNCTIONS_WITH_FROM`].
    ArgumentsWithFrom,
    /// After FROM, JOIN, or a comma between tables.
    BeforeTable,
    /// The rest of a FROM clause: aliases, conditions and the like.
    AfterTable,
    /// `FROM VALUES (1), (2)`, in which brackets after a comma may hold a row or a join.
    Values,
    /// Within such brackets, where any name may be a table.
    RowOrJoin,
}

impl Clause {
    fn is_at_table(self) -> bool {
        matches!(self, Self::BeforeTable | Self::RowOrJoin)
    }

    /// The clause once the place for a table, if this is one, has been passed.
    fn after_table(self) -> Self {
        match self {
            Self::BeforeTable => Self::AfterTable,
            _ => self,
        }
    }
}

/// A name that a WITH clause gives to a query.
struct CommonTable {
    name: String,
    /// Within its own query, the name may mean a real table or be a recursion.
    is_being_defined: bool,
}

struct Scanner<'a> {
    uses: &'a mut Uses,
    /// Those that are in scope, from the outermost in.
    common_tables: Vec<CommonTable>,
}

pub(super) fn scan(query: &[Token], uses: &mut Uses) {
    let mut scanner = Scanner {
        uses,
        common_tables: Vec::new(),
    };
    scanner.scan(query, Clause::Other);
}

impl Scanner<'_> {
    /// Reads the whole query, or what one pair of brackets holds.
    fn scan(&mut self, mut rest: &[Token], mut clause: Clause) {
        let outer_tables = self.common_tables.len();
        while !rest.is_empty() {
            clause = self.step(&mut rest, clause);
        }
        self.common_tables.truncate(outer_tables);
    }

    /// Takes at least one token, and returns the clause that follows.
    fn step(&mut self, rest: &mut &[Token], clause: Clause) -> Clause {
        if let Some(next) = self.keyword(rest, clause) {
            return next;
        }
        if let Some(name) = Name::take(rest) {
            if clause.is_at_table() {
                self.table(name, rest, clause);
                return clause.after_table();
            }
            self.call(name, rest);
            return clause;
        }
        match (rest.split_off_first(), clause) {
            (Some(Token::Brackets(inner)), _) if clause.is_at_table() => self.scan(inner, clause),
            (Some(Token::Brackets(inner)), Clause::Values) => self.scan(inner, Clause::RowOrJoin),
            (Some(Token::Brackets(inner)), _) => self.scan(inner, Clause::Other),
            (Some(Token::Symbol(',')), Clause::Values)
                if matches!(rest.first(), Some(Token::Brackets(_))) => {}
            (Some(Token::Symbol(',')), Clause::AfterTable | Clause::Values) => {
                return Clause::BeforeTable;
            }
            // What follows is a field, as in `payload:from`, however much it looks like a keyword.
            (Some(Token::Symbol(':' | '.')), _) => {
                if let Some(name) = Name::take(rest) {
                    self.call(name, rest);
                }
            }
            (Some(Token::Stage), _) => self.uses.reads_stage = true,
            (Some(Token::Text(path)), Clause::BeforeTable) => {
                self.uses.reads_stage |= path.starts_with('@');
                self.uses.is_unclear |= !path.starts_with('@');
            }
            _ => {}
        }
        clause.after_table()
    }

    /// Takes a keyword that bears on where tables stand, if one comes next.
    fn keyword(&mut self, rest: &mut &[Token], clause: Clause) -> Option<Clause> {
        let [Token::Word(word), after @ ..] = *rest else {
            return None;
        };
        let next = match word.as_str() {
            "IS" => {
                *rest = without_distinct_from(after);
                return Some(clause);
            }
            "WITH" => {
                *rest = after;
                let has_tables = self.with_clause(rest);
                return Some(if has_tables { Clause::Other } else { clause });
            }
            "FROM" if clause == Clause::ArgumentsWithFrom || is_of_nth_value(after) => clause,
            "FROM" | "JOIN" => Clause::BeforeTable,
            "LATERAL" if clause.is_at_table() => clause,
            "VALUES" if clause.is_at_table() => Clause::Values,
            word if AFTER_TABLES.contains(&word) => Clause::Other,
            _ => return None,
        };
        *rest = after;
        Some(next)
    }

    /// Takes the queries that follow WITH, and returns whether there is one. START WITH has none.
    fn with_clause(&mut self, rest: &mut &[Token]) -> bool {
        let mut has_tables = false;
        let mut next = *rest;
        while let Some(name) = take_common_table_name(&mut next)
            && let Some(Token::Brackets(query)) = next.split_off_first()
        {
            let index = self.common_tables.len();
            self.common_tables.push(CommonTable {
                name,
                is_being_defined: true,
            });
            self.scan(query, Clause::Other);
            self.common_tables[index].is_being_defined = false;
            has_tables = true;
            *rest = next;
            if next.first() == Some(&Token::Symbol(',')) {
                next = &next[1..];
            }
        }
        has_tables
    }

    /// Takes in a name that stands where a table can. `rest` is what follows it.
    fn table(&mut self, name: Name, rest: &mut &[Token], clause: Clause) {
        let Some(Token::Brackets(arguments)) = rest.first() else {
            if clause == Clause::RowOrJoin {
                self.uses.possible_tables.insert(name);
            } else {
                self.add_table(name);
            }
            return;
        };
        match name.bare() {
            Some("IDENTIFIER") => match Name::in_string(arguments) {
                Some(name) => self.add_table_named_by_string(name),
                None => self.uses.is_unclear = true,
            },
            Some("SEMANTIC_VIEW") => match Name::take(&mut arguments.as_slice()) {
                Some(name) => self.add_table(name),
                None => self.uses.is_unclear = true,
            },
            _ => {
                self.uses.possible_tables.insert(name.clone());
            }
        }
        self.call(name, rest);
    }

    /// Takes the brackets after a name, if it has any.
    fn call(&mut self, name: Name, rest: &mut &[Token]) {
        let [Token::Brackets(arguments), after @ ..] = *rest else {
            return;
        };
        *rest = after;
        let mut clause = Clause::Other;
        match name.bare() {
            Some("TABLE") => self.table_arguments(arguments),
            Some("IDENTIFIER") if matches!(after.first(), Some(Token::Brackets(_))) => {
                match Name::in_string(arguments) {
                    Some(function) => self.uses.calls.extend([function]),
                    None => self.uses.is_unclear = true,
                }
            }
            Some(function) if FUNCTIONS_WITH_FROM.contains(&function) => {
                clause = Clause::ArgumentsWithFrom;
            }
            Some(function) if INDIRECT_FUNCTIONS.contains(&function) => self.uses.is_unclear = true,
            _ => {}
        }
        self.scan(arguments, clause);
        // `t.id(+)` marks an outer join.
        if arguments.as_slice() != [Token::Symbol('+')] {
            self.uses.calls.insert(name);
        }
    }

    /// `TABLE(..)` holds a name, a name in a string, a call or a query.
    fn table_arguments(&mut self, arguments: &[Token]) {
        if let Some(name) = Name::in_string(arguments) {
            self.add_table_named_by_string(name);
            return;
        }
        let mut rest = arguments;
        let Some(name) = Name::take(&mut rest) else {
            self.uses.is_unclear |= !matches!(arguments, [Token::Brackets(_)]);
            return;
        };
        match rest {
            [] => self.add_table(name),
            [Token::Brackets(_)] if name.bare() == Some("IDENTIFIER") => {
                self.table(name, &mut rest, Clause::BeforeTable);
            }
            _ => {}
        }
    }

    fn add_table(&mut self, name: Name) {
        if name.parts[0].starts_with('$') {
            // A session variable, or the result of an earlier statement.
            self.uses.is_unclear = true;
            self.uses.possible_tables.insert(name);
            return;
        }
        match self.common_table(&name) {
            None => self.uses.tables.extend([name]),
            Some(common) if common.is_being_defined => self.uses.possible_tables.extend([name]),
            Some(_) => {}
        }
    }

    /// Whether a WITH clause hides a table from a name in a string is not documented.
    fn add_table_named_by_string(&mut self, name: Name) {
        if self.common_table(&name).is_some() {
            self.uses.possible_tables.insert(name);
        } else {
            self.add_table(name);
        }
    }

    fn common_table(&self, name: &Name) -> Option<&CommonTable> {
        let bare = name.bare()?;
        self.common_tables.iter().rfind(|table| table.name == bare)
    }
}

/// Takes `[RECURSIVE] name [(columns)] AS`.
fn take_common_table_name(rest: &mut &[Token]) -> Option<String> {
    if let [first, Token::Word(_) | Token::Quoted(_), ..] = *rest
        && first.is_word("RECURSIVE")
        && !rest[1].is_word("AS")
    {
        *rest = &rest[1..];
    }
    let name = name::part(rest.split_off_first()?)?;
    if let Some(Token::Brackets(_)) = rest.first() {
        *rest = &rest[1..];
    }
    if rest.split_off_first()?.is_word("AS") {
        Some(name)
    } else {
        None
    }
}

/// What follows IS, without the `[NOT] DISTINCT FROM` that it may start with.
fn without_distinct_from(after_is: &[Token]) -> &[Token] {
    let mut rest = after_is;
    if rest.first().is_some_and(|token| token.is_word("NOT")) {
        rest = &rest[1..];
    }
    match rest {
        [first, second, rest @ ..] if first.is_word("DISTINCT") && second.is_word("FROM") => rest,
        _ => after_is,
    }
}

/// Whether these tokens follow the FROM of `NTH_VALUE(..) FROM FIRST [IGNORE NULLS] OVER (..)`.
fn is_of_nth_value(after_from: &[Token]) -> bool {
    let [end, second, third, ..] = after_from else {
        return false;
    };
    let has_window = second.is_word("OVER") && matches!(third, Token::Brackets(_));
    (end.is_word("FIRST") || end.is_word("LAST")) && (has_window || third.is_word("NULLS"))
}
