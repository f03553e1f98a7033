//! `who`, `access` and a plan's effects follow views, routines, partitions and self-grants.

use serde_json::json;

use super::{Estate, list, section};

/// `etl` may read and write the table, and owns the view `hr.pay` of two of its columns.
pub(super) const PAY: &str = "
    CREATE ROLE etl; CREATE ROLE payroll; CREATE ROLE analysts;
    CREATE ROLE alice LOGIN IN ROLE analysts; CREATE ROLE bob LOGIN;
    CREATE SCHEMA hr; GRANT USAGE ON SCHEMA hr TO etl, payroll, analysts;
    CREATE SCHEMA api; GRANT USAGE ON SCHEMA api TO PUBLIC;
    ALTER DEFAULT PRIVILEGES REVOKE EXECUTE ON FUNCTIONS FROM PUBLIC;
    CREATE TABLE hr.salaries (id serial, name text, salary int);
    GRANT SELECT, INSERT, UPDATE ON hr.salaries TO etl; GRANT SELECT ON hr.salaries TO payroll;
    CREATE VIEW hr.pay AS SELECT id, salary FROM hr.salaries; ALTER VIEW hr.pay OWNER TO etl;";

pub(super) const NO_RULES: &str =
    "version: 1\npostgres:\n  app:\n    scope: { unlisted: ignore }\n";

/// The lines of `who` that are about one principal.
pub(super) fn paths(estate: &Estate, principal: &str, object: &str) -> Vec<String> {
    let mut lines = section(&estate.ask(0, "who", object), "app");
    lines.retain(|line| line.split([' ', ':']).next() == Some(principal));
    lines
}

#[test]
fn a_view_leads_to_the_columns_that_it_shows_while_its_owner_may_read_them() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "GRANT SELECT ON hr.pay TO analysts;
         CREATE VIEW api.ids AS SELECT id FROM hr.pay; GRANT SELECT ON api.ids TO bob",
    );
    assert_eq!(
        paths(&estate, "alice", "hr.salaries"),
        ["alice -> analysts: select on view hr.pay -> hr.salaries (id, salary)"]
    );
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        ["bob: select on view api.ids -> hr.pay -> hr.salaries (id)"]
    );
    assert_eq!(paths(&estate, "alice", "hr.salaries.salary").len(), 1);
    assert!(paths(&estate, "alice", "hr.salaries.name").is_empty());
    assert!(paths(&estate, "bob", "hr.salaries.salary").is_empty());

    let answer = estate.run(0, "who hr.salaries --format json").json();
    let mut items = list(&answer["access"]).iter();
    let bobs = items.find(|item| item["principal"] == "bob").unwrap();
    assert_eq!(bobs["through_objects"], json!(["api.ids", "hr.pay"]));
    assert_eq!(
        [&bobs["object"], &bobs["privilege"]],
        ["hr.salaries", "select"]
    );

    // The server records only `id` as used here.
    estate.sql(
        "CREATE VIEW api.dump AS SELECT id, to_jsonb(s) AS whole FROM hr.salaries s;
         GRANT SELECT (whole) ON api.dump TO bob",
    );
    assert_eq!(
        paths(&estate, "bob", "hr.salaries.name"),
        ["bob: select on column api.dump.whole -> hr.salaries.name"]
    );

    estate.sql(
        "CREATE MATERIALIZED VIEW api.kept AS TABLE hr.pay; GRANT SELECT ON api.kept TO analysts;
         REVOKE SELECT ON hr.salaries FROM etl",
    );
    assert_eq!(
        paths(&estate, "alice", "hr.salaries"),
        [
            "alice -> analysts: select on materialized view api.kept -> hr.pay -> hr.salaries (id, salary)"
        ]
    );
}

#[test]
fn a_write_counts_where_a_view_a_rule_or_a_trigger_passes_it_on() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE VIEW api.levels AS SELECT DISTINCT salary FROM hr.salaries;
         GRANT UPDATE, DELETE, TRUNCATE ON hr.pay, api.levels TO analysts;
         CREATE TABLE api.inbox (x int); GRANT INSERT, UPDATE ON api.inbox TO bob;
         CREATE RULE peek AS ON INSERT TO api.inbox DO ALSO SELECT name FROM hr.salaries;
         CREATE FUNCTION api.wipe() RETURNS trigger SECURITY DEFINER LANGUAGE plpgsql
           AS 'BEGIN DELETE FROM hr.salaries; RETURN NULL; END';
         CREATE TRIGGER wipe AFTER UPDATE ON api.inbox EXECUTE FUNCTION api.wipe()",
    );
    // The view's owner may not delete, and a DISTINCT view passes nothing on.
    assert_eq!(
        paths(&estate, "alice", "hr.salaries"),
        ["alice -> analysts: update on view hr.pay -> hr.salaries (id, salary)"]
    );
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        [
            "bob: insert on table api.inbox -> hr.salaries (name)",
            "bob: update on table api.inbox -> api.wipe() -> delete on hr.salaries",
        ]
    );
}

#[test]
fn a_routine_leads_on_with_the_rights_that_it_runs_with() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE FUNCTION hr.top() RETURNS int LANGUAGE plpgsql
           AS 'BEGIN RETURN (SELECT max(salary) FROM salaries); END';
         CREATE FUNCTION api.report() RETURNS int SECURITY DEFINER SET search_path = hr
           LANGUAGE sql AS 'SELECT top()';
         CREATE FUNCTION api.run(q text) RETURNS void SECURITY DEFINER LANGUAGE plpgsql
           AS 'BEGIN EXECUTE q; END';
         GRANT EXECUTE ON FUNCTION hr.top TO analysts; GRANT EXECUTE ON FUNCTION api.report TO bob",
    );
    assert!(paths(&estate, "alice", "hr.salaries").is_empty());
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        ["bob: execute on function api.report() -> hr.top() -> hr.salaries"]
    );
    estate
        .run(0, "who hr.salaries")
        .prints("blind spot: these run SQL that cannot be followed")
        .prints("rights: function api.run(text)\n");

    estate.sql("ALTER FUNCTION api.report OWNER TO analysts");
    assert!(paths(&estate, "bob", "hr.salaries").is_empty());
}

#[test]
fn partitions_and_row_security_show_in_a_path() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE TABLE api.orders (year int) PARTITION BY LIST (year);
         CREATE TABLE api.old PARTITION OF api.orders FOR VALUES IN (1);
         CREATE TABLE api.new PARTITION OF api.orders FOR VALUES IN (2);
         ALTER TABLE api.orders ENABLE ROW LEVEL SECURITY;
         CREATE POLICY recent ON api.orders FOR SELECT TO analysts USING (year = 2);
         GRANT SELECT ON api.orders TO analysts, payroll; GRANT SELECT ON api.old TO bob;
         CREATE VIEW api.all_orders AS TABLE api.orders; GRANT SELECT ON api.all_orders TO analysts",
    );
    assert_eq!(
        paths(&estate, "alice", "api.orders"),
        [
            "alice -> analysts: select on table api.orders (limited by the row policy recent)",
            "alice -> analysts: select on view api.all_orders -> api.orders \
             (bypasses row security: postgres is a superuser)",
        ]
    );
    assert_eq!(
        paths(&estate, "payroll", "api.new"),
        ["payroll: select on table api.orders -> api.new (row security lets no row through)"]
    );
    assert_eq!(
        paths(&estate, "bob", "api.orders"),
        ["bob: select on table api.old -> api.orders (bypasses the row security of api.orders)"]
    );
    assert!(paths(&estate, "bob", "api.new").is_empty());
}

#[test]
fn a_self_grant_comes_with_a_statement_that_works() {
    let estate = Estate::start(PAY, NO_RULES);
    let mut setups = vec![
        "ALTER TABLE hr.salaries OWNER TO bob; REVOKE ALL ON hr.salaries FROM bob;
         GRANT USAGE ON SCHEMA hr TO bob",
        "GRANT SELECT ON hr.salaries TO bob; ALTER SCHEMA hr OWNER TO bob;
         REVOKE ALL ON SCHEMA hr FROM bob",
    ];
    if estate.server.major() >= 16 {
        setups.push("GRANT payroll TO bob WITH ADMIN TRUE, INHERIT FALSE, SET FALSE");
        setups.push(
            "CREATE ROLE desk; GRANT desk TO bob WITH INHERIT FALSE; CREATE ROLE lead;
             GRANT lead TO desk WITH ADMIN TRUE, INHERIT FALSE, SET FALSE;
             GRANT payroll TO lead WITH ADMIN TRUE, INHERIT FALSE, SET FALSE",
        );
    } else {
        setups.push("ALTER ROLE bob CREATEROLE; GRANT USAGE ON SCHEMA hr TO bob; ALTER TABLE hr.salaries OWNER TO etl");
    }
    let as_bob = |script: &str| {
        let script =
            format!("SET SESSION AUTHORIZATION bob; {script}; SELECT count(*) FROM hr.salaries");
        estate.server.psql("postgres", &script)
    };
    for setup in setups {
        estate.sql(setup);
        assert!(as_bob("RESET ROLE").is_err(), "{setup}");
        let answer = estate.run(0, "who hr.salaries --format json").json();
        let mut items = list(&answer["access"]).iter();
        let item = items
            .find(|item| {
                item["principal"] == "bob"
                    && item["privilege"] == "select"
                    && item["via"] == "self_grant"
            })
            .unwrap_or_else(|| panic!("{setup}: {answer:#}"));
        assert_eq!(
            as_bob(item["statement"].as_str().unwrap()).unwrap(),
            "0",
            "{setup}"
        );
        estate.sql(
            "REASSIGN OWNED BY bob TO postgres; DROP OWNED BY bob; DROP ROLE bob; CREATE ROLE bob LOGIN",
        );
    }
}

#[test]
fn a_generated_column_a_file_function_and_a_new_search_path_lead_on_too() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "ALTER TABLE hr.salaries ADD yearly int GENERATED ALWAYS AS (salary * 12) STORED;
         GRANT SELECT (yearly) ON hr.salaries TO alice",
    );
    assert_eq!(
        paths(&estate, "alice", "hr.salaries.salary"),
        ["alice: select on column hr.salaries.yearly -> hr.salaries.salary"]
    );
    assert!(paths(&estate, "alice", "hr.salaries.name").is_empty());
    assert_eq!(paths(&estate, "alice", "hr.salaries").len(), 1);

    estate.sql(
        "CREATE FUNCTION api.top() RETURNS int SECURITY DEFINER SET search_path = api LANGUAGE plpgsql
           AS 'BEGIN SET LOCAL search_path = hr; RETURN (SELECT max(salary) FROM salaries); END';
         GRANT EXECUTE ON FUNCTION api.top TO bob;
         CREATE ROLE rewind; GRANT EXECUTE ON FUNCTION pg_read_binary_file(text) TO rewind;
         CREATE MATERIALIZED VIEW api.dump AS SELECT query_to_xml('SELECT 1', true, true, '')::text;
         CREATE TABLE api.more (extra int) INHERITS (hr.salaries);
         CREATE ROLE side; GRANT SELECT (extra) ON api.more TO side",
    );
    assert_eq!(paths(&estate, "bob", "hr.salaries").len(), 1);
    assert!(paths(&estate, "rewind", "hr.salaries")[0].contains("by pg_read_binary_file"));
    assert!(paths(&estate, "side", "hr.salaries").is_empty());
    estate
        .run(0, "who hr.salaries")
        .prints("rights: materialized view api.dump");
}

#[test]
fn a_role_has_members_and_a_principal_has_attributes() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "GRANT payroll TO analysts WITH ADMIN OPTION; ALTER ROLE analysts BYPASSRLS;
         ALTER ROLE bob REPLICATION; GRANT SELECT (id, name, salary) ON hr.salaries TO alice;
         ALTER TABLE hr.salaries ADD grade int; GRANT SELECT (grade) ON hr.salaries TO alice",
    );
    assert_eq!(
        section(&estate.run(0, "who payroll"), "app"),
        [
            "alice -> analysts -> payroll: member of role payroll",
            "alice -> analysts: admin on role payroll",
            "analysts -> payroll: member of role payroll",
            "analysts: admin on role payroll",
            "postgres: member of role payroll (as superuser)",
        ]
    );
    estate
        .run(0, "access alice")
        .prints("alice -> analysts: the attribute bypassrls (only after SET ROLE analysts)")
        .prints("alice -> analysts: admin on role payroll")
        .prints("alice: select on columns grade, id, name, salary of hr.salaries");
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        ["bob: select on table hr.salaries (by replication; self-grant: pg_basebackup)"]
    );
    estate.sql("CREATE SCHEMA payroll");
    let schema = estate
        .run(0, "who payroll")
        .prints("ask about `role:payroll`");
    assert!(!schema.stdout.contains("member of"));
    estate
        .run(0, "who role:payroll")
        .prints("member of role payroll");
    estate.run(1, "who payrol").says("did you mean `payroll`?");
}

#[test]
fn a_plan_tells_what_a_view_opens_and_what_it_leaves_open() {
    let policy = |grants: &str| {
        format!(
            "{NO_RULES}    roles: {{ analysts: {{}} }}\n    grants:\n      - {{ to: analysts, privileges: usage, schemas: hr }}\n{grants}"
        )
    };
    let on_view = "      - { to: analysts, privileges: select, tables: hr.pay }\n";
    let estate = Estate::start(PAY, &policy(on_view));
    assert_eq!(
        section(&estate.run(0, "plan"), "Effect on logins"),
        [
            "alice gains select on view hr.pay",
            "alice gains select on table hr.salaries (through view hr.pay; only id, salary)",
        ]
    );
    estate.run(0, "apply --yes");

    estate.sql("GRANT SELECT ON hr.salaries TO analysts");
    assert_eq!(
        section(&estate.run(0, "plan --out plan.json"), "Effect on logins"),
        [
            "alice loses select on table hr.salaries",
            "alice keeps select on table hr.salaries (through analysts and view hr.pay; only id, salary)",
        ]
    );
    estate.run(0, "apply plan.json --yes");

    // She could read the table before, but not this column.
    estate.sql("CREATE VIEW api.names AS SELECT name FROM hr.salaries");
    let on_both = on_view.replace("hr.pay", "[hr.pay, api.names]");
    estate.write("regrant.yaml", &policy(&on_both));
    let plan = estate.run(0, "plan --format json").json();
    let effect = &plan["targets"][0]["effects"][1];
    assert_eq!(effect["objects"], json!(["hr.salaries"]));
    assert_eq!(effect["through_objects"], json!(["api.names"]));
}

#[test]
fn each_column_of_a_view_tells_of_those_that_choose_its_rows() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql("CREATE TABLE hr.teams (id int, name text)");
    for (rest, tells_of_salary) in [
        ("", false),
        ("WHERE s.id > 5 ORDER BY s.name", false),
        ("JOIN hr.teams t ON t.id = s.id", false),
        ("WHERE salary > 5000", true),
        ("ORDER BY salary DESC LIMIT 1", true),
        ("ORDER BY -salary LIMIT 1", true),
        ("JOIN hr.teams t ON t.id = s.salary", true),
        (
            "WHERE EXISTS (SELECT FROM hr.teams t WHERE t.id < s.salary)",
            true,
        ),
        ("WHERE s.id IN (SELECT salary FROM hr.salaries)", true),
        ("WHERE s::text > ''", true),
    ] {
        estate.sql(&format!(
            "CREATE OR REPLACE VIEW api.rich AS SELECT s.name, salary FROM hr.salaries s {rest};
             GRANT SELECT (name) ON api.rich TO bob"
        ));
        let found = paths(&estate, "bob", "hr.salaries.salary");
        assert_eq!(!found.is_empty(), tells_of_salary, "{rest}: {found:?}");
    }
}

#[test]
fn a_foreign_key_passes_a_write_on_and_runs_triggers_as_its_tables_owner() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE TABLE api.teams (id int PRIMARY KEY); GRANT DELETE, UPDATE ON api.teams TO bob;
         CREATE TABLE hr.seats (team int REFERENCES api.teams, note text)",
    );
    assert!(paths(&estate, "bob", "hr.seats").is_empty());

    estate.sql(
        "ALTER TABLE hr.seats DROP CONSTRAINT seats_team_fkey,
           ADD FOREIGN KEY (team) REFERENCES api.teams ON DELETE CASCADE ON UPDATE SET NULL;
         CREATE FUNCTION api.tell() RETURNS trigger LANGUAGE plpgsql
           AS $$BEGIN RAISE '%', (SELECT max(name) FROM hr.salaries); END$$;
         CREATE TRIGGER tell BEFORE DELETE ON hr.seats FOR EACH ROW EXECUTE FUNCTION api.tell();
         CREATE FUNCTION api.wipe() RETURNS void SECURITY DEFINER LANGUAGE sql
           AS 'TRUNCATE api.teams CASCADE';
         GRANT EXECUTE ON FUNCTION api.wipe TO alice;
         INSERT INTO api.teams VALUES (1); INSERT INTO hr.seats VALUES (1);
         INSERT INTO hr.salaries (name) VALUES ('planted')",
    );
    assert_eq!(
        paths(&estate, "bob", "hr.seats"),
        ["bob: update, delete on table api.teams -> hr.seats"]
    );
    assert_eq!(
        paths(&estate, "alice", "hr.seats"),
        ["alice: execute on function api.wipe() -> api.teams -> truncate on hr.seats"]
    );
    let script = "SET SESSION AUTHORIZATION bob; DELETE FROM api.teams";
    assert!(format!("{:?}", estate.server.psql("postgres", script)).contains("planted"));
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        ["bob: delete on table api.teams -> hr.seats -> api.tell() -> hr.salaries"]
    );
}

#[test]
fn a_do_block_is_searched_and_a_view_of_the_statistics_is_a_blind_spot() {
    let estate = Estate::start(PAY, NO_RULES);
    estate.sql(
        "CREATE FUNCTION api.nested() RETURNS void SECURITY DEFINER LANGUAGE plpgsql
           AS $$BEGIN DO 'BEGIN PERFORM salary FROM hr.salaries; END'; END$$;
         GRANT EXECUTE ON FUNCTION api.nested TO bob;
         CREATE VIEW api.samples AS SELECT stavalues1::text FROM pg_statistic",
    );
    assert_eq!(
        paths(&estate, "bob", "hr.salaries"),
        ["bob: execute on function api.nested() -> hr.salaries"]
    );
    estate
        .run(0, "who hr.salaries")
        .prints("rights: function api.nested(), view api.samples\n");
}
