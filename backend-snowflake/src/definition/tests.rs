use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

/// What a statement reads, with `?` before each name that may be something else.
fn reads(uses: &Uses) -> String {
    let mut names = Vec::new();
    for name in &uses.tables {
        names.push(name.parts.join("."));
    }
    for name in &uses.possible_tables {
        names.push(format!("?{}", name.parts.join(".")));
    }
    names.join(" ")
}

fn uses_of_query(query: &str) -> Uses {
    uses(&format!("CREATE VIEW v AS {query}"))
}

#[test]
fn finds_every_place_where_a_table_stands() {
    #[rustfmt::skip]
    let cases = [
        ("select * from a", "A"),
        ("select * from s.a, d.s.b x, d..c as y", "D.PUBLIC.C D.S.B S.A"),
        (r#"select * from "d.1" . "s""" . /* x */ "a b", "lower""#, "d.1.s\".a b lower"),
        ("select * from a left join b on a.x = b.x and a.y in (1, 2), c cross join d", "A B C D"),
        ("select * from a join b using (x, y) natural join c", "A B C"),
        ("select * from ((a) join (b, c) on true), d", "A B C D"),
        ("select * from a asof join b match_condition (a.t >= b.t) on a.k = b.k, c", "A B C"),
        ("select (select max(x) from a), y from b where exists (select 1 from c, d)", "A B C D"),
        ("select x from a union all (select x from b) minus select x, y from c", "A B C"),
        ("select * from (select x, y from a) s, b group by x, y order by x, y", "A B"),
        ("select x from a qualify f(x) over (order by x, y) = (select 1 from b)", "A B"),
        ("select * from a, lateral (select x from b), lateral flatten(input => a.x), c", "A B C ?FLATTEN"),
        ("select * from a, table(flatten((select x from b))) f, c", "A B C ?TABLE"),
        ("select * from a at (offset => -60) sample (10), b tablesample (1 rows)", "A B"),
        ("select * from a pivot (sum(x) for m in (select m from b)) p (i, j), c", "A B C"),
        ("select * from a match_recognize (order by x, y pattern ({- p -} q{1,2})), b", "A B"),
        ("select x from a start with y = 1 connect by y = prior x, z = prior w", "A"),
        ("select * from a join b on [1, x] = {'k': y, 'l': z}, c", "A B C"),
        ("select * from identifier('d.s.a'), table('\"b\"'), table($$s.c$$)", "D.S.A S.C b ?TABLE"),
        ("select * from table(f(table(a))), table(g(table(select x from b)))", "A B ?TABLE"),
        ("select * from table(f(table(identifier('a'))))", "A ?TABLE"),
        ("select * from semantic_view(s.a metrics m, n)", "S.A"),
        ("select * from values (1, 'x'), (2, 'y') v (i, j), a", "A"),
        ("select * from values (1), (a join b)", "B ?A"),
        ("select 1. from a union select 1e3from b union select t.* from c", "A B C"),
        ("select x, from a", "A"),
        ("select 1 from first, last over", "FIRST LAST"),
        ("select trim(select x from a)", "A"),
    ];
    for (query, expected) in cases {
        let uses = uses_of_query(query);
        assert_eq!(reads(&uses), expected, "{query}");
        assert!(!uses.is_unclear, "{query}");
    }
}

#[test]
fn passes_over_what_only_looks_like_a_table() {
    for query in [
        "select x -- from b\n from a // , c\n /* join d */",
        r"select 'from b', 'it''s \' from c', $$ from 'd $$ from a",
        "select \"from b\" from a b",
        "select b, c.d from a as b where x in (c, d) order by e, f",
        "select extract(year from b), trim(both 'x' from c), substring(d from e) from a",
        "select x is distinct from b, y is not distinct from c, d from a",
        "select nth_value(x, 2) from first over (order by b), c from a",
        "select nth_value(x, 2) from last ignore nulls over (order by b), c from a",
        "select payload:from, payload:x[0].join::text, t.from, b from a",
        "select listagg(x, ',') within group (order by b, c) from a",
    ] {
        assert_eq!(reads(&uses_of_query(query)), "A", "{query}");
    }
}

#[test]
fn a_with_clause_hides_a_table_only_within_its_scope() {
    #[rustfmt::skip]
    let cases = [
        ("with a as (select 1), b (x) as (select * from a) select * from a, b, (select 1 from b)", ""),
        ("with a as (select 1) select * from s.a, \"a\"", "S.A a"),
        ("with a as (select * from a) select * from a", "?A"),
        ("with recursive a as (select 1 from b union all select 1 from a) select * from a", "B ?A"),
        ("with recursive as (select 1 from a) select * from recursive", "A"),
        ("with a as (select * from b), b as (select 1) select * from a", "B"),
        ("select * from (with a as (select 1) select * from a), a", "A"),
        ("with a as (with b as (select 1) select * from b) select * from b", "B"),
        ("with a as (select 1) select * from (with a as (select * from a) select * from a)", "?A"),
        ("with a as (select 1) select * from identifier('a')", "?A"),
    ];
    for (query, expected) in cases {
        assert_eq!(reads(&uses_of_query(query)), expected, "{query}");
    }
}

#[test]
fn a_header_ends_at_its_query() {
    for statement in [
        "/* {\"app\": \"dbt\"} */ create or replace\n view d.s.v\n (\n \"X\" COMMENT $$as it's$$\n)\n \
         copy grants as (\n with source as (select * from tag) select * from source\n);",
        "create secure view v (x with masking policy p) with tag (k = 'as') as (select * from tag)",
        "create dynamic table d target_lag = '1 hour' execute as user u as select * from tag",
        "create dynamic table d backfill from tag as select 1",
    ] {
        let uses = uses(statement);
        assert_eq!(reads(&uses), "TAG", "{statement}");
        assert!(!uses.is_unclear, "{statement}");
    }
}

#[test]
fn what_is_not_understood_counts_with_every_name_in_it() {
    let deep = format!("create view v as {}select 1 from s.a", "(".repeat(100_000));
    for statement in [
        "create view v as select * from table(to_query('select * from s.a'))",
        "create view v as select * from table(f(system$reference('table', 's.a')))",
        "create view v as select s.a from identifier($name)",
        "create view v as select s.a from table($name)",
        "create view v as select s.a from table(?)",
        "create view v as select 'x from s.a",
        "create view v as select x) from s.a",
        "create dynamic table d refresh using (merge into self using s.a on true)",
        "create dynamic table d clone s.a",
        "select x as y from s.a",
        &deep,
    ] {
        let uses = uses(statement);
        assert!(
            uses.is_unclear && reads(&uses).contains("?S.A"),
            "{statement:.80}"
        );
    }
}

#[test]
fn finds_calls_and_stages() {
    let uses = uses_of_query(
        "select s.f(x), identifier('g')(x), {'k': h(x)} from table(d.s.t(1)) where a.x(+) = 1",
    );
    let calls: Vec<String> = uses.calls.iter().map(|name| name.parts.join(".")).collect();
    assert_eq!(calls, ["D.S.T", "G", "H", "IDENTIFIER", "S.F", "TABLE"]);

    for stage in ["@landing/a//b/*.csv", "'@landing/a b'"] {
        let uses = uses_of_query(&format!("select $1 from {stage} (pattern => 'x'), a"));
        assert!(uses.reads_stage && !uses.is_unclear, "{stage}");
        assert_eq!(reads(&uses), "A");
    }
}

#[rustfmt::skip]
const FRAGMENTS: &[&str] = &[
    "select", "from", "join", "with", "recursive", "as", "is", "not", "distinct", "values",
    "lateral", "table", "identifier", "first", "over", "execute", "a", "é", "\"", "'", "\\", "$$",
    "(", ")", "[", "}", ",", ".", ":", "@", "1", "--", "/*", "*/", "\n",
];

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 2000,
        rng_seed: RngSeed::Fixed(0),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn nothing_that_follows_a_table_makes_it_go_unnamed(
        fragments in prop::collection::vec(prop::sample::select(FRAGMENTS), 0..20)
    ) {
        let uses = uses_of_query(&format!("select * from s.pay p {}", fragments.join(" ")));
        prop_assert!(reads(&uses).contains("S.PAY"));
    }
}
