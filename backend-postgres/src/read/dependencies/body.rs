//! The names that a routine's text uses, where the server keeps no parse tree of it.
//!
//! It is no parser, since a body may be in any language and need not even be valid. It goes by the
//! words around each name, and where it is in doubt it names too much:
//!
//! ```sql
//! INSERT INTO audit SELECT id, status FROM orders o, hr.staff WHERE api.is_open(o.id);
//! ```
//!
//! This inserts into `audit`, reads `orders` and `hr.staff`, and calls `api.is_open`. `status` is
//! not taken for a table, even if there is one of that name, since no table can stand there.

use std::ops::Range;

use regrant_core::backend::Need;

use super::certainty::{columns_by_alias, first_query, may_branch};
use super::tokens::{Token, tokens};

/// Strings within strings are read down to this depth.
const DEEPEST_STRING: usize = 3;

/// A body with one of these words can get at tables that its text does not name. The functions
/// among them take a query, a table's name or a file's as a string, and the statistics hold samples
/// of every table.
const DYNAMIC_WORDS: [&str; 11] = [
    "execute",
    "grant",
    "ts_stat",
    "ts_rewrite",
    "crosstab",
    "connectby",
    "pg_read_file",
    "pg_read_binary_file",
    "lo_import",
    "pg_stats",
    "pg_statistic",
];
const DYNAMIC_PREFIXES: [&str; 6] = [
    "query_to_xml",
    "table_to_xml",
    "schema_to_xml",
    "database_to_xml",
    "cursor_to_xml",
    "dblink",
];

/// After one of these, a comma no longer parts the items of FROM.
const ENDS_OF_FROM: [&str; 16] = [
    "select",
    "where",
    "group",
    "having",
    "window",
    "order",
    "limit",
    "union",
    "intersect",
    "except",
    "set",
    "returning",
    "into",
    "loop",
    "values",
    "perform",
];

/// A name as a body writes it. One with three parts has lost its first.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct WrittenName {
    pub schema: Option<String>,
    pub name: String,
}

/// A name that may be a relation's, with one thing that the body does to it.
#[derive(Debug, PartialEq, Eq)]
pub(super) struct Mention {
    pub name: WrittenName,
    pub privilege: &'static str,
    pub need: Need,
    /// Some of the columns that it takes. There may be more.
    pub certain_columns: Vec<String>,
}

/// What a body may use.
#[derive(Debug, Default)]
pub(super) struct Body {
    pub relations: Vec<Mention>,
    pub calls: Vec<WrittenName>,
    /// Whether it may use more, by SQL that it builds as it runs.
    pub is_dynamic: bool,
    /// Whether it may change where names are looked up.
    pub sets_search_path: bool,
}

/// A parenthesis that is open.
struct Bracket {
    /// Whether the commas around it part the items of FROM.
    is_within_from: bool,
    /// Whether it holds part of an expression, which the planner may drop.
    is_expression: bool,
}

impl Body {
    /// Reads SQL or PL/pgSQL.
    pub fn of_sql(text: &str) -> Self {
        let mut body = Self::default();
        body.read(text, 0);
        body
    }

    /// Reads another language, whose SQL is all in strings.
    pub fn of_other_language(text: &str) -> Self {
        let mut body = Self {
            is_dynamic: true,
            ..Self::default()
        };
        body.read(text, 0);
        body.read(&text.replace(['"', '\'', '`'], " "), 0);
        body
    }

    fn read(&mut self, text: &str, depth: usize) {
        let tokens = tokens(text);
        self.is_dynamic |= tokens.iter().any(|token| is_dynamic(token.keyword()));
        self.is_dynamic |= tokens.windows(2).any(starts_code);
        self.sets_search_path |= tokens.iter().any(is_search_path);
        // A later statement may come after the routine has given something away.
        let mut is_sure_to_run = !self.is_dynamic && !may_branch(&tokens);
        for statement in tokens.split(|token| *token == Token::Symbol(';')) {
            let certain = if is_sure_to_run {
                first_query(statement)
            } else {
                0..0
            };
            self.read_statement(statement, certain);
            is_sure_to_run = false;
        }
        if !self.is_dynamic || depth == DEEPEST_STRING {
            return;
        }
        for token in &tokens {
            if let Token::Text(inner) = token {
                self.read(inner, depth + 1);
            }
        }
    }

    /// The tokens in `certain` belong to a query that always runs.
    fn read_statement(&mut self, statement: &[Token], certain: Range<usize>) {
        let mut brackets: Vec<Bracket> = Vec::new();
        let mut is_in_from = false;
        let mut is_table_next = false;
        let mut index = 0;
        while let Some(token) = statement.get(index) {
            let parts = dotted_name(&statement[index..]);
            let end = index + (2 * parts.len()).saturating_sub(1).max(1);
            if !parts.is_empty() && !is_type_of(&statement[end..]) {
                if is_table_next || parts.len() > 1 {
                    let privileges = privileges(statement, index, is_table_next);
                    let is_read = is_table_next && privileges == ["select"];
                    // Only a schema's name rules out a temporary table of the same name.
                    let is_certain = is_read
                        && parts.len() == 2
                        && certain.contains(&index)
                        && !brackets.iter().any(|bracket| bracket.is_expression);
                    let need = if is_certain {
                        Need::Required
                    } else {
                        Need::Optional
                    };
                    let mut columns = Vec::new();
                    if is_read {
                        columns = columns_by_alias(statement, index, end);
                    }
                    self.add_relation(&parts, &privileges, need, &columns);
                }
                if statement.get(end) == Some(&Token::Symbol('(')) {
                    self.calls.push(last_two(&parts));
                }
            }

            let keyword = if parts.len() == 1 {
                token.keyword()
            } else {
                ""
            };
            is_table_next = match token {
                Token::Symbol('(') => {
                    brackets.push(Bracket {
                        is_within_from: is_in_from,
                        is_expression: !is_table_next && certain.contains(&index),
                    });
                    is_in_from = is_table_next;
                    is_table_next
                }
                Token::Symbol(')') => {
                    is_in_from = brackets.pop().is_some_and(|bracket| bracket.is_within_from);
                    false
                }
                Token::Symbol(',') => is_in_from,
                _ => match keyword {
                    "from" | "join" | "using" | "truncate" => {
                        is_in_from = true;
                        true
                    }
                    "into" => matches!(word_before(statement, index), "insert" | "merge"),
                    "update" | "table" | "only" | "copy" => true,
                    _ => false,
                },
            };
            is_in_from &= !ENDS_OF_FROM.contains(&keyword);
            index = end;
        }
    }

    fn add_relation(
        &mut self,
        parts: &[&str],
        privileges: &[&'static str],
        need: Need,
        certain_columns: &[String],
    ) {
        for &privilege in privileges {
            // In `hr.staff.name`, the table is the first two parts.
            for length in parts.len().min(2)..=parts.len() {
                let name = last_two(&parts[..length]);
                self.relations.push(Mention {
                    name,
                    privilege,
                    need,
                    certain_columns: certain_columns.to_vec(),
                });
            }
        }
    }
}

pub(super) fn is_dynamic(word: &str) -> bool {
    DYNAMIC_WORDS.contains(&word) || DYNAMIC_PREFIXES.iter().any(|start| word.starts_with(start))
}

/// Whether a DO block starts here, or the body of a routine that is being created.
fn starts_code(pair: &[Token]) -> bool {
    match pair {
        [first, Token::Text(_)] => matches!(first.keyword(), "do" | "as"),
        [first, second] => first.keyword() == "do" && second.keyword() == "language",
        _ => false,
    }
}

fn is_search_path(token: &Token) -> bool {
    match token {
        Token::Text(name) | Token::QuotedName(name) => name.eq_ignore_ascii_case("search_path"),
        _ => matches!(token.keyword(), "search_path" | "schema"),
    }
}

/// The parts of the name that `tokens` start with, if they do.
fn dotted_name(tokens: &[Token]) -> Vec<&str> {
    let mut parts = Vec::new();
    for pair in tokens.chunks(2) {
        let Some(name) = pair[0].name() else {
            break;
        };
        parts.push(name);
        if pair.get(1) != Some(&Token::Symbol('.')) {
            break;
        }
    }
    parts
}

fn last_two(parts: &[&str]) -> WrittenName {
    let mut from_the_end = parts.iter().rev().map(|&part| part.to_owned());
    WrittenName {
        name: from_the_end.next().unwrap_or_default(),
        schema: from_the_end.next(),
    }
}

/// Whether a name that is followed by `tokens` only lends its type, as in `hr.staff%ROWTYPE`.
fn is_type_of(tokens: &[Token]) -> bool {
    matches!(tokens, [Token::Symbol('%'), word, ..] if matches!(word.keyword(), "type" | "rowtype"))
}

fn word_before(statement: &[Token], index: usize) -> &str {
    match index.checked_sub(1) {
        Some(before) => statement[before].keyword(),
        None => "",
    }
}

/// What the statement does to the relation whose name starts at `index`. A write also counts as
/// reading where the statement returns rows.
fn privileges(statement: &[Token], mut index: usize, is_table_next: bool) -> Vec<&'static str> {
    let has = |word: &str| statement.iter().any(|token| token.keyword() == word);
    if !is_table_next {
        return vec!["select"];
    }
    if index > 0
        && statement[index - 1] == Token::Symbol('(')
        && word_before(statement, index - 1) == "only"
    {
        index -= 1;
    }
    if word_before(statement, index) == "only" {
        index -= 1;
    }
    let verb = word_before(statement, index.saturating_sub(1));
    let mut privileges = match word_before(statement, index) {
        "into" if verb == "merge" => vec!["insert", "update", "delete"],
        "into" if has("conflict") && has("update") => vec!["insert", "update"],
        "into" => vec!["insert"],
        "update" => vec!["update"],
        "from" if verb == "delete" => vec!["delete"],
        "copy" if has("from") => vec!["insert"],
        _ if has("truncate") => vec!["truncate"],
        _ => return vec!["select"],
    };
    if has("returning") {
        privileges.push("select");
    }
    privileges
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What the body does to the tables `t` and `s.t`.
    fn uses(text: &str) -> String {
        let mut found = Vec::new();
        for Mention {
            name, privilege, ..
        } in Body::of_sql(text).relations
        {
            if name.name == "t" && name.schema.as_deref().is_none_or(|schema| schema == "s") {
                found.push(privilege);
            }
        }
        found.dedup();
        found.join(" ")
    }

    #[test]
    fn a_table_is_found_wherever_a_query_can_name_it() {
        for text in [
            "SELECT * FROM t",
            "select * from S . T",
            r#"SELECT * FROM "s"."t""#,
            r#"SELECT * FROM U&"\0074""#,
            "SELECT * FROM shop.s.t",
            "SELECT 1 FROM a, t",
            "SELECT 1 FROM a JOIN b ON f(a.x, b.x), t",
            "SELECT 1 FROM (SELECT 1, 2) a, t",
            "SELECT 1 FROM (t JOIN a USING (x))",
            "SELECT 1 FROM ONLY (t)",
            "SELECT x INTO v FROM t",
            "RETURN QUERY TABLE t",
            "DELETE FROM a USING t",
            "UPDATE a SET x = 1 FROM b, t",
            "SELECT '--', $q$ /* $q$, E'\\'' FROM/**/t",
            "PERFORM E'a' -- goes on\n 'it\\'s'; SELECT 1 FROM t",
            "DO $x$ BEGIN PERFORM FROM t; END $x$",
            "DO LANGUAGE plpgsql 'BEGIN PERFORM FROM t; END'",
            "SELECT $1 FROM t WHERE x = $2",
            "EXECUTE 'SELECT * FROM t WHERE x = ''a'''",
        ] {
            assert_eq!(uses(text), "select", "{text}");
        }
    }

    #[test]
    fn a_column_a_comment_a_message_or_a_type_is_no_table() {
        for text in [
            "SELECT a, t FROM b ORDER BY a, t",
            "SELECT f(a, t) INTO t FROM b",
            "SELECT 1 -- FROM t",
            "SELECT /* /* */ FROM t */ 1",
            "RAISE NOTICE 'nothing from t'",
            "DECLARE r s.t%ROWTYPE; x s.t.x%TYPE",
            r#"SELECT * FROM "T""#,
            "SELECT * FROM other.t",
        ] {
            assert_eq!(uses(text), "", "{text}");
        }
    }

    #[test]
    fn a_write_is_told_from_a_read() {
        assert_eq!(uses("INSERT INTO t (x) VALUES (1)"), "insert");
        assert_eq!(uses("UPDATE ONLY s.t SET x = 1"), "update");
        assert_eq!(uses("UPDATE ONLY (t) SET x = 1"), "update");
        assert_eq!(uses("DELETE FROM ONLY (t)"), "delete");
        assert_eq!(uses("DELETE FROM t RETURNING *"), "delete select");
        assert_eq!(uses("TRUNCATE a, t"), "truncate");
        let upsert = "INSERT INTO t VALUES (1) ON CONFLICT (x) DO UPDATE SET x = 2";
        assert_eq!(uses(upsert), "insert update");
    }

    #[test]
    fn only_the_from_of_a_query_that_always_runs_is_certain() {
        let is_certain = |text| {
            Body::of_sql(text)
                .relations
                .iter()
                .any(|used| used.need == Need::Required)
        };
        assert!(is_certain("SELECT 1 FROM s.t"));
        assert!(is_certain("BEGIN RETURN (SELECT 1 FROM a, s.t); END"));
        let body = Body::of_sql(
            "SELECT * FROM (SELECT max(a.x), b.y FROM s.t a, b UNION SELECT a.z FROM a) q",
        );
        let mut mentions = body.relations.iter();
        let table = mentions.find(|used| used.name.name == "t").unwrap();
        assert_eq!(table.certain_columns, ["x"]);
        for text in [
            "BEGIN RAISE NOTICE '%', f(); SELECT 1 FROM s.t; END",
            "SELECT 1 FROM t",
            "SELECT (SELECT 1 FROM s.t)",
            "SELECT s.t FROM a",
            "BEGIN IF x THEN RETURN 1; END IF; SELECT 1 FROM s.t; END",
            "BEGIN RETURN 1; SELECT 1 FROM s.t; END",
            "BEGIN SELECT 1 FROM s.t; EXCEPTION WHEN OTHERS THEN NULL; END",
            "UPDATE a SET x = 1 WHERE false AND EXISTS (SELECT FROM s.t)",
        ] {
            assert!(!is_certain(text), "{text}");
        }
    }

    #[test]
    fn sql_that_is_built_at_run_time_is_noticed() {
        assert!(Body::of_sql("BEGIN EXECUTE format('TABLE %I', $1); END").is_dynamic);
        assert!(Body::of_sql("SELECT query_to_xml($1, true, true, '')").is_dynamic);
        assert!(!Body::of_sql("SELECT 'execute' FROM t").is_dynamic);
    }

    #[test]
    fn text_that_breaks_off_is_read_to_its_end() {
        for text in [
            "FROM t, '",
            "FROM t, \"",
            "FROM t /*",
            "FROM t, $a$",
            "FROM t.",
            "FROM t))$",
        ] {
            assert_eq!(uses(text), "select", "{text}");
        }
    }
}
