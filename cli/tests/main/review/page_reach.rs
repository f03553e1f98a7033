//! The report on the ways to data that no grant on it shows.

use std::collections::BTreeSet;

use serde_json::json;

use super::page::browse;
use super::{Estate, list};

const POLICY: &str = "version: 1\npostgres: { app: { scope: { unlisted: ignore } } }";

/// Each login has one way to `hr.salaries`, and is named for it.
const WAYS: &str = "
    CREATE ROLE keeper; CREATE ROLE payroll; CREATE ROLE analysts;
    CREATE ROLE held LOGIN IN ROLE payroll; CREATE ROLE switched LOGIN NOINHERIT IN ROLE payroll;
    CREATE ROLE viewer LOGIN IN ROLE analysts; CREATE ROLE caller LOGIN; CREATE ROLE parted LOGIN;
    CREATE ROLE blocked LOGIN; CREATE ROLE taker LOGIN; CREATE ROLE streamer LOGIN REPLICATION;
    CREATE SCHEMA hr AUTHORIZATION keeper;
    GRANT USAGE ON SCHEMA hr TO payroll, analysts, caller, parted;
    SET ROLE keeper;
    CREATE TABLE hr.salaries (id int, amount int) PARTITION BY LIST (id);
    CREATE TABLE hr.first PARTITION OF hr.salaries FOR VALUES IN (1);
    CREATE VIEW hr.pay AS SELECT amount FROM hr.salaries;
    CREATE VIEW hr.bands AS SELECT amount FROM hr.pay;
    CREATE FUNCTION hr.total() RETURNS bigint SECURITY DEFINER LANGUAGE sql
        AS 'SELECT sum(amount) FROM hr.salaries';
    REVOKE ALL ON FUNCTION hr.total FROM PUBLIC;
    GRANT SELECT, UPDATE ON hr.salaries TO payroll, blocked;
    GRANT SELECT ON hr.bands TO analysts;
    GRANT EXECUTE ON FUNCTION hr.total TO caller;
    GRANT SELECT ON hr.first TO parted;
    RESET ROLE;
    SELECT CASE WHEN current_setting('server_version_num')::int >= 160000
        THEN 'GRANT payroll TO taker WITH ADMIN TRUE, INHERIT FALSE, SET FALSE'
        ELSE 'ALTER ROLE taker CREATEROLE' END \\gexec";

#[test]
fn the_matrix_shows_each_path_that_who_does_and_tells_the_ways_apart() {
    let estate = Estate::start(WAYS, POLICY);
    let seen = browse(
        &estate,
        r##"const seen = { paths: [], ways: {} };
        document.getElementById("empty").click();
        type("objects", "hr.");
        for (const { name } of JSON.parse(document.getElementById("data").text).people) {
            type("people", name);
            for (const cell of all("#matrix tbody button")) {
                const object = cell.closest("tr").firstChild.lastChild.textContent;
                if (object === "hr.salaries") seen.ways[name] = cell.firstChild.className;
                cell.click();
                for (const figure of all("dialog[open] figure")) {
                    const boxes = (kind) => [...figure.querySelectorAll(`${kind} code`)].map(words);
                    const privileges = words(figure.querySelector("b"));
                    const path = boxes(":is(.person, .role)");
                    seen.paths.push({ object, privileges, path, through: boxes(".through") });
                }
                document.getElementById("dialog").close();
            }
        }
        type("people", "");
        type("way", "view");
        seen.behind_views = objects();
        type("people", "viewer");
        all("#matrix tbody button")[0].click();
        seen.as_text = all("dialog[open] .path li").map(words);
        report(seen);"##,
    );

    // The page says `all` where `who` has an item for each privilege, so that is compared by path.
    let mut shown = BTreeSet::new();
    let mut with_all = BTreeSet::new();
    for path in list(&seen["paths"]) {
        let key = json!([path["path"], path["through"], path["object"]]).to_string();
        for privilege in path["privileges"].as_str().unwrap().split(", ") {
            if privilege == "all" {
                with_all.insert(key.clone());
            }
            shown.insert(format!("{key} {privilege}"));
        }
    }
    let mut answered = BTreeSet::new();
    for access in list(&estate.run(0, "who hr.* --format json").json()["access"]) {
        if access["login"] == true {
            let through = access.get("through_objects").cloned().unwrap_or(json!([]));
            let key = json!([access["path"], through, access["object"]]).to_string();
            let privilege = access["privilege"].as_str().unwrap();
            let privilege = if with_all.contains(&key) {
                "all"
            } else {
                privilege
            };
            answered.insert(format!("{key} {privilege}"));
        }
    }
    assert_eq!(shown, answered);

    let ways = json!({
        "blocked": "blocked", "caller": "routine", "held": "held", "parted": "partition",
        "postgres": "held", "streamer": "self-grant", "switched": "switched", "taker": "self-grant",
        "viewer": "view",
    });
    assert_eq!(seen["ways"], ways);
    assert_eq!(
        seen["behind_views"],
        json!(["hr.first", "hr.pay", "hr.salaries"])
    );
    let as_text = json!([
        "who viewer",
        "role analysts",
        "select on view hr.bands",
        "view hr.pay",
        "table hr.salaries",
        "table hr.first (amount)",
    ]);
    assert_eq!(seen["as_text"], as_text);
}

#[test]
fn findings_name_the_ways_to_superuser_and_round_row_security() {
    let estate = Estate::start(WAYS, POLICY);
    estate.sql(
        r"CREATE ROLE root SUPERUSER; CREATE ROLE dba IN ROLE root; CREATE ROLE dana LOGIN IN ROLE dba;
          CREATE ROLE loader LOGIN IN ROLE pg_read_server_files;
          CREATE ROLE dumper BYPASSRLS; CREATE ROLE backup LOGIN BYPASSRLS; GRANT dumper TO caller;
          ALTER TABLE hr.salaries ENABLE ROW LEVEL SECURITY;
          CREATE FUNCTION fixed() RETURNS int SECURITY DEFINER SET search_path = pg_catalog, pg_temp
              LANGUAGE sql AS 'SELECT 1';
          SELECT format('CREATE FUNCTION f%s() RETURNS int SECURITY DEFINER LANGUAGE sql AS $$SELECT 1$$', n)
          FROM generate_series(100, 399) n \gexec",
    );
    let has_createrole = estate.sql("SELECT rolcreaterole FROM pg_roles WHERE rolname = 'taker'");
    let by_self_grant = if has_createrole.trim() == "t" {
        "taker by the attribute createrole, which gives every privilege and role"
    } else {
        estate.sql("GRANT dba TO taker WITH ADMIN TRUE, INHERIT FALSE, SET FALSE");
        "taker by granting oneself the role dba, and then SET ROLE to the superuser root"
    };
    let seen = browse(
        &estate,
        r##"report({ ...findings(), unexplained: all(".findings > details").filter((finding) => finding.querySelectorAll("dd:not(:empty)").length !== 2).length });"##,
    );
    let expected = json!({
        "Superusers": ["postgres can log in", "root cannot log in"],
        "Ways to superuser": [
            "dana by SET ROLE to the superuser root, through dba",
            by_self_grant,
            "streamer by the attribute replication, which gives select on everything",
            "loader by the role pg_read_server_files, which gives select on everything",
        ],
        "Logins with BYPASSRLS": [
            "caller by SET ROLE to the role dumper with the attribute bypassrls",
            "backup by the attribute bypassrls",
        ],
        "Ways round row security": [
            "hr.first bypasses the row security of hr.salaries usable by parted",
            "hr.total() -> hr.salaries bypasses row security: keeper owns the table \
             usable by caller",
            "hr.bands -> hr.salaries bypasses row security: keeper owns the table \
             usable by viewer",
            "hr.pay -> hr.salaries bypasses row security: keeper owns the table \
             granted to no login",
        ],
        "Definer routines with no fixed search_path": [
            "public.f100(), public.f101(), public.f102() and 297 more [300] runs as the superuser \
             postgres usable by public",
            "hr.total() runs as keeper usable by caller",
        ],
    });
    for (title, items) in expected.as_object().unwrap() {
        assert_eq!(&seen[title], items, "{seen:#}");
    }
    assert_eq!(seen["unexplained"], 0);
}

#[test]
fn logins_that_are_alike_share_their_paths_but_each_has_its_own_self_grant() {
    let estate = Estate::start(
        "CREATE ROLE keeper; CREATE ROLE ann LOGIN IN ROLE keeper; CREATE ROLE bob LOGIN IN ROLE keeper;
         CREATE ROLE eve LOGIN; CREATE SCHEMA hr AUTHORIZATION keeper; SET ROLE keeper;
         CREATE TABLE hr.pay (); REVOKE SELECT ON hr.pay FROM keeper;
         CREATE FUNCTION hr.one() RETURNS int LANGUAGE sql AS 'SELECT 1'",
        POLICY,
    );
    let seen = browse(
        &estate,
        r##"const seen = {};
        for (const [name, object] of [["ann", "pay"], ["bob", "pay"], ["bob", "one"], ["eve", "one"], ["public", "one"]]) {
            type("objects", `hr.${object}`);
            type("people", name);
            all("#matrix tbody button")[0]?.click();
            seen[`${name} ${object}`] = all("dialog[open] figure").map(words).join(" | ");
            document.getElementById("dialog").close();
        }
        report(seen);"##,
    );
    let shown = |cell: &str| seen[cell].as_str().unwrap();
    for name in ["ann", "bob"] {
        let paths = shown(&format!("{name} pay"));
        assert!(
            paths.contains("insert") && paths.contains(&format!(r#"TO "{name}""#)),
            "{paths}"
        );
    }
    // What everyone holds is shown for those who can use it, and as blocked only for everyone.
    assert!(shown("bob one").contains("role public"), "{seen}");
    assert!(shown("public one").contains("blocked"), "{seen}");
    assert_eq!(shown("eve one"), "");
}
