//! A way that fails for some other reason names nobody, but only if nothing gets out first.

use super::Estate;
use super::ways::{NO_RULES, PAY, paths};

/// `api.vault` is closed to everyone, and `api.peek()` fails for whoever may not read it.
const VAULT: &str = "
    INSERT INTO hr.salaries (name, salary) VALUES ('planted', 1);
    CREATE TABLE api.vault (x text);
    CREATE FUNCTION api.peek() RETURNS text LANGUAGE plpgsql
      AS 'BEGIN RETURN (SELECT max(x) FROM api.vault); END'";

fn estate(sql: &str) -> Estate {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(VAULT);
    estate.sql(sql);
    estate
}

/// Holds both the server and `who` to whether bob gets the planted name by `statement`.
#[track_caller]
fn assert_bob_reads(estate: &Estate, statement: &str, expected: bool) {
    let script = format!("SET SESSION AUTHORIZATION bob; {statement}");
    let answer = format!("{:?}", estate.server.psql("postgres", &script));
    assert_eq!(answer.contains("planted"), expected, "{answer}");
    let named = paths(estate, "bob", "hr.salaries");
    assert_eq!(!named.is_empty(), expected, "{named:?}");
}

#[test]
fn a_filter_shows_a_row_before_a_function_in_the_view_fails() {
    let estate = estate(
        "CREATE VIEW api.names AS SELECT name, api.peek() FROM hr.salaries;
         GRANT SELECT ON api.names TO bob",
    );
    let filter = "SELECT FROM api.names WHERE name::int = 0";
    assert_bob_reads(&estate, filter, false);

    estate.sql("GRANT EXECUTE ON FUNCTION api.peek TO bob");
    assert_bob_reads(&estate, filter, true);
}

#[test]
fn a_function_in_a_branch_that_is_not_taken_stops_nobody() {
    let estate = estate(
        "CREATE VIEW api.locked AS SELECT x FROM api.peek() x;
         CREATE VIEW api.either AS
           SELECT 1 AS branch, name FROM hr.salaries UNION ALL SELECT 2, x FROM api.locked;
         GRANT SELECT ON api.either TO bob",
    );
    assert_bob_reads(&estate, "SELECT * FROM api.either WHERE branch = 1", true);
}

#[test]
fn a_broken_view_still_sets_off_its_rule_and_its_insert_trigger() {
    let estate = estate(
        "CREATE VIEW api.broken AS TABLE api.vault; ALTER VIEW api.broken OWNER TO etl;
         CREATE FUNCTION api.tell() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
           AS $$BEGIN RAISE '%', (SELECT max(name) FROM hr.salaries); END$$;
         CREATE TRIGGER tell INSTEAD OF INSERT OR DELETE ON api.broken
           FOR EACH ROW EXECUTE FUNCTION api.tell();
         INSERT INTO api.vault VALUES ('x'); GRANT DELETE ON api.broken TO bob",
    );
    assert_bob_reads(&estate, "DELETE FROM api.broken", false);

    let insert = "INSERT INTO api.broken VALUES ('x')";
    estate.sql("GRANT INSERT ON api.broken TO bob");
    assert_bob_reads(&estate, insert, true);

    estate.sql(
        "DROP TRIGGER tell ON api.broken;
         CREATE RULE tell AS ON INSERT TO api.broken DO INSTEAD SELECT name FROM hr.salaries",
    );
    assert_bob_reads(&estate, insert, true);
}

#[test]
fn a_routine_needs_each_column_that_it_names_and_they_may_come_from_several_roles() {
    let estate = estate(
        "CREATE ROLE clerk; CREATE ROLE desk; GRANT USAGE ON SCHEMA hr TO clerk;
         CREATE FUNCTION api.line() RETURNS text SECURITY DEFINER SET search_path = hr LANGUAGE sql
           AS 'SELECT s.name || s.salary FROM salaries s';
         ALTER FUNCTION api.line OWNER TO clerk; GRANT EXECUTE ON FUNCTION api.line TO bob;
         GRANT SELECT (name) ON hr.salaries TO clerk; GRANT SELECT (salary) ON hr.salaries TO desk",
    );
    assert_bob_reads(&estate, "SELECT api.line()", false);

    estate.sql("GRANT desk TO clerk");
    assert_bob_reads(&estate, "SELECT api.line()", true);
}
