//! Who gained and lost what, and what could not be compared.

use regrant_testcontainers::postgres::{PASSWORD, Server};
use serde_json::{Value, json};

use super::{BARE_POLICY, effects, fixture, list, offline, texts};
use crate::project::Project;

const ESTATE: &str = r#"
    CREATE ROLE owner; CREATE ROLE analysts;
    CREATE ROLE ann LOGIN IN ROLE analysts; CREATE ROLE bob LOGIN IN ROLE analysts;
    CREATE ROLE "=cat" LOGIN; CREATE ROLE gone LOGIN;
    CREATE DATABASE hr; CREATE DATABASE cold;
    CREATE TABLE orders (id int, card text); CREATE TABLE old (); CREATE TABLE salaries (amount int);
    CREATE VIEW v AS SELECT 1 AS amount;
    GRANT SELECT ON orders, old TO analysts; GRANT SELECT ON v TO "=cat";
    \c hr
    CREATE TABLE staff (); GRANT SELECT ON staff TO ann;
    \c cold
    CREATE TABLE ice (); GRANT SELECT ON ice TO ann;
"#;

/// What everyone but the superuser gained and lost.
fn seen(project: &Project, code: i32, files: &str) -> Vec<String> {
    let diff = project.run(code, &format!("diff {files} --exit-code --format json"));
    let lines = effects(&diff.json()["targets"][0]).into_iter();
    lines
        .filter(|line| !line.starts_with("postgres ") && !line.contains(" keeps "))
        .collect()
}

#[test]
fn a_diff_shows_changes_and_never_mistakes_a_blind_spot_for_one() {
    let server = Server::start().unwrap();
    let sql = |script: &str| server.psql("postgres", script).unwrap();
    sql(&format!(
        "CREATE ROLE reader LOGIN PASSWORD '{PASSWORD}'; {ESTATE}"
    ));
    let project = Project::new("version: 1\npostgres: { app: {} }")
        .with("DATABASE_URL", &server.url("reader", PASSWORD, "postgres"));
    project.run(0, "snapshot --out 1.json");
    project
        .run(0, "diff 1.json --exit-code")
        .prints("app (PostgreSQL")
        .prints("nobody gained or lost anything.");

    sql("REVOKE analysts FROM bob; DROP ROLE gone; DROP TABLE old;
         CREATE TABLE new (id int); GRANT INSERT ON new TO analysts;
         GRANT SELECT (id) ON orders TO \"=cat\";
         CREATE OR REPLACE VIEW v AS SELECT amount FROM salaries;
         \\c hr\nGRANT SELECT ON staff TO bob;");
    project.run(0, "snapshot --out 2.json");
    let changes = [
        "=cat gains select on public.orders.id",
        "=cat gains select on public.salaries",
        "ann gains insert on public.new",
        "ann loses select on public.old",
        "bob gains select on public.staff",
        "bob loses select on public.old",
        "bob loses select on public.orders",
        "gone loses login",
    ];
    assert_eq!(seen(&project, 2, "1.json 2.json"), changes);
    assert_eq!(seen(&project, 2, "1.json"), changes);
    let mut undone = changes.map(|it| match it.contains("gains") {
        true => it.replace("gains", "loses"),
        false => it.replace("loses", "gains"),
    });
    undone.sort();
    assert_eq!(seen(&project, 2, "2.json 1.json"), undone);

    project
        .run(0, "diff 1.json 2.json")
        .prints("gains select on table public.staff in database hr")
        .prints("access changed on 1 target.");
    project
        .run(0, "diff 1.json 2.json --format markdown")
        .prints("- gone can no longer log in");
    project
        .run(0, "diff 1.json 2.json --format csv")
        .prints(r#""app","gains","'=cat","select","public.salaries","table","postgres","false","","public.v","""#)
        .prints(r#""app","loses","gone","login","","role","#);

    // The reader can no longer see some things, and nobody else's access changes.
    sql("REVOKE CONNECT ON DATABASE hr FROM PUBLIC; GRANT CONNECT ON DATABASE hr TO ann, bob, \"=cat\";
         ALTER DATABASE cold ALLOW_CONNECTIONS false; REVOKE SELECT ON pg_attribute, pg_rewrite FROM PUBLIC;");
    project.run(0, "snapshot --out 3.json");
    assert_eq!(
        seen(&project, 2, "2.json 3.json"),
        ["reader loses connect on hr"]
    );
    assert_eq!(
        seen(&project, 2, "3.json 2.json"),
        ["reader gains connect on hr"]
    );
    project
        .run(0, "diff 2.json 3.json")
        .prints("incomplete: in the new snapshot, database hr was not read")
        .prints("incomplete: only one of the snapshots shows what these use: view public.v")
        .prints("incomplete: the new snapshot lacks what is in database cold")
        .prints("incomplete: in the new snapshot, this login may not read pg_attribute");
    project
        .run(4, "diff 3.json --exit-code --format csv")
        .says("blind spot in app: database hr was not read");

    sql("REVOKE SELECT ON pg_auth_members FROM PUBLIC");
    project
        .run(4, "diff 3.json --exit-code")
        .prints("app: not compared")
        .prints("no change was seen. Not all could be compared.");
}

#[test]
fn a_target_that_one_side_lacks_or_that_is_another_server_is_named() {
    let old = fixture("snapshot.json");
    let mut new: Value = serde_json::from_str(&old).unwrap();
    new["targets"][1]["name"] = json!("lake");
    new["targets"][2]["state"]["identity"]["text"] = json!("controller 2");
    let project = offline(BARE_POLICY, &old);
    project.write("new.json", &new.to_string());

    let diff = project
        .run(4, "diff access.json new.json --exit-code --format json")
        .json();
    let mut named = Vec::new();
    for target in list(&diff["targets"]) {
        assert!(effects(target).is_empty());
        for why in texts(&target["incomplete"]) {
            named.push(format!("{}: {why:.40}", target["name"].as_str().unwrap()));
        }
    }
    let expected = [
        "lake: only the new snapshot has this target",
        "ops: the snapshots are of different servers: ",
        "dw: only the old snapshot has this target",
    ];
    assert_eq!(named, expected);
    project.run(0, "diff access.json new.json --exit-code --target app");
    project
        .run(1, "diff access.json new.json --target ap")
        .says("neither snapshot has a target `ap`");
}

/// The fixture stands in for the reads of a role that sees only a part of the account.
#[test]
fn what_passes_out_of_a_weak_roles_sight_is_not_lost() {
    let mut old: Value = serde_json::from_str(&fixture("snapshot.json")).unwrap();
    let state = &mut old["targets"][1]["state"];
    state["hidden"] = json!([{ "container": null, "kinds": [], "blind_spot": "it is weak" }]);
    state["blind_spots"] = json!(["it is weak"]);
    let old = old.to_string();
    let project = offline(BARE_POLICY, &old);
    let diff = |code, new: &str| {
        project.write("new.json", new);
        let command = "diff access.json new.json --target dw --exit-code --format json";
        effects(&project.run(code, command).json()["targets"][0])
    };

    // What only one side shows may have been there all along.
    for name in ["\"VIEWER\"", "\"REVENUE\"", "\"user:BOB\""] {
        assert!(old.contains(name));
        assert!(
            diff(4, &old.replace(name, "\"UNSEEN\"")).is_empty(),
            "{name}"
        );
    }
    let swapped = old
        .replace("\"user:ANN\"", "\"?\"")
        .replace("\"user:BOB\"", "\"user:ANN\"");
    let seen = diff(2, &swapped.replace("\"?\"", "\"user:BOB\""));
    assert!(
        seen.contains("user:BOB gains insert on LAKE.MART.REVENUE"),
        "{seen:#?}"
    );
}
