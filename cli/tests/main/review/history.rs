//! `diff` sees that someone gets more of a table, although no privilege is new.

use super::ways::{NO_RULES, PAY};
use super::{Estate, section};

/// The lines that a diff has for what `sql` does, with single spaces.
#[track_caller]
fn diff_of(estate: &Estate, code: i32, sql: &str) -> Vec<String> {
    estate.run(0, "snapshot --out old.json");
    estate.sql(sql);
    let mut lines = section(&estate.run(code, "diff old.json --exit-code"), "app");
    lines.retain(|line| !line.starts_with("blind spot"));
    let squeeze = |line: &String| Vec::from_iter(line.split_whitespace()).join(" ");
    lines.iter().map(squeeze).collect()
}

#[test]
fn a_view_that_comes_to_show_other_columns_is_a_change() {
    let estate = Estate::start(PAY, NO_RULES);
    let view = "CREATE OR REPLACE VIEW api.staff AS SELECT";
    estate.sql(&format!(
        "{view} id FROM hr.salaries; GRANT SELECT ON api.staff TO bob"
    ));
    assert_eq!(
        diff_of(&estate, 2, &format!("{view} salary AS id FROM hr.salaries")),
        [
            "bob loses select on table hr.salaries (through view api.staff; only id)",
            "bob gains select on table hr.salaries (through view api.staff; only salary)",
        ]
    );
    assert_eq!(
        diff_of(&estate, 2, &format!("{view} * FROM hr.salaries")),
        ["bob gains select on table hr.salaries (through view api.staff; only id, name)"]
    );
    let answer = estate.run(0, "diff old.json --format json").json();
    assert_eq!(answer["targets"][0]["effects"][0]["part"], "columns");

    // The view took all that there was, and does not take this.
    assert!(diff_of(&estate, 0, "ALTER TABLE hr.salaries ADD bonus int").is_empty());
}

#[test]
fn rows_that_row_security_hid_and_a_grant_option_are_changes() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE TABLE api.notes (id int); ALTER TABLE api.notes ENABLE ROW LEVEL SECURITY;
         GRANT SELECT ON api.notes TO bob",
    );
    let gains = "bob gains select on table api.notes (some rows, by row security)";
    let loses = "bob loses select on table api.notes (some rows, by row security)";
    let option = "bob gains select on table api.notes (the grant option)";
    let steps: [(&str, &[&str]); 10] = [
        (
            "CREATE POLICY few ON api.notes TO payroll USING (id = 1)",
            &[],
        ),
        ("ALTER POLICY few ON api.notes TO bob", &[gains]),
        ("ALTER POLICY few ON api.notes RENAME TO one", &[]),
        ("ALTER POLICY one ON api.notes USING  (  id  =  1  )", &[]),
        (
            "ALTER POLICY one ON api.notes USING (id = 2)",
            &[loses, gains],
        ),
        (
            "CREATE POLICY no ON api.notes AS RESTRICTIVE USING (false)",
            &[loses],
        ),
        ("ALTER ROLE bob BYPASSRLS", &[gains]),
        ("ALTER ROLE bob NOBYPASSRLS", &[loses]),
        ("ALTER TABLE api.notes DISABLE ROW LEVEL SECURITY", &[gains]),
        (
            "GRANT SELECT ON api.notes TO bob WITH GRANT OPTION",
            &[option],
        ),
    ];
    for (sql, expected) in steps {
        let code = if expected.is_empty() { 0 } else { 2 };
        assert_eq!(diff_of(&estate, code, sql), expected, "{sql}");
    }
}

#[test]
fn new_rights_behind_sql_that_cannot_be_followed_leave_a_diff_incomplete() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE FUNCTION api.run(q text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql
           AS 'BEGIN EXECUTE q; END';
         ALTER FUNCTION api.run OWNER TO etl; GRANT EXECUTE ON FUNCTION api.run TO bob;
         CREATE TABLE hr.reviews (id int)",
    );
    assert!(diff_of(&estate, 0, "ALTER TABLE hr.reviews ADD note text").is_empty());
    let lines = diff_of(&estate, 4, "GRANT SELECT ON hr.reviews TO etl");
    assert!(lines[0].starts_with("incomplete"), "{lines:?}");
    assert!(lines[0].ends_with("function api.run(text)"), "{lines:?}");
}
