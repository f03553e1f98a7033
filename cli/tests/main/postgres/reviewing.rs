//! A pull request's plan, by a login that can only connect.

use regrant_testcontainers::postgres::PASSWORD;

use super::{POLICY, Shop};
use crate::project::Project;

impl Shop {
    fn as_login(&self, login: &str) -> Project {
        Project::new(&self.read("regrant.yaml")).with(
            "DATABASE_URL",
            &self.server.url(login, PASSWORD, "postgres"),
        )
    }
}

#[test]
fn a_plan_is_judged_for_the_login_that_will_apply_it() {
    let shop = Shop::start();
    shop.sql(&format!(
        "CREATE ROLE ci LOGIN PASSWORD '{PASSWORD}'; CREATE ROLE admin LOGIN CREATEROLE PASSWORD '{PASSWORD}';
         ALTER TABLE t1 OWNER TO admin; ALTER TABLE t2 OWNER TO admin; ALTER TABLE t3 OWNER TO admin;
         GRANT CONNECT ON DATABASE postgres TO ci; SET ROLE admin; CREATE ROLE web LOGIN"
    ));
    shop.write(
        "regrant.yaml",
        &POLICY.replace("reporting:", "reporting:\n      web: { password_env: WEB }"),
    );
    let (ci, admin) = (
        shop.as_login("ci"),
        shop.as_login("admin").with("WEB", "made-up"),
    );
    ci.run(1, "plan").says("ci lacks");
    ci.run(1, "plan --for-login web").says("web lacks");
    ci.run(1, "plan --for-login admn")
        .says("did you mean `admin`?");
    ci.run(1, "plan --for-login ap=admin").says("no target");
    ci.run(
        2,
        "plan --for-login app=admin --rotate-password web --exit-code --out plan.json",
    )
    .prints("variable WEB");
    admin.write("plan.json", &ci.read("plan.json"));
    admin
        .run(0, "apply plan.json --yes --rotate-password web")
        .prints("1 that this login cannot read");
    assert_eq!(shop.readable(), "t1");
    ci.run(0, "plan --for-login admin --exit-code")
        .prints("in sync");
}

#[test]
fn a_failure_or_a_refusal_is_in_the_document() {
    let shop = Shop::start();
    assert_eq!(
        shop.run(0, "plan --format json").json()["errors"],
        serde_json::json!([])
    );
    shop.sql(&format!("CREATE ROLE ci LOGIN PASSWORD '{PASSWORD}'"));
    let unreachable = Project::new(POLICY).with("DATABASE_URL", &shop.server.admin_url("missing"));
    let (refused, malformed) = (
        shop.as_login("ci"),
        Project::new("version: 1\npostgress: {}"),
    );
    shop.write("regrant.yaml", &POLICY.replace("t1", "renamed"));
    for (project, cause) in [
        (&*shop, "renamed"),
        (&refused, "ci lacks"),
        (&unreachable, "missing"),
        (&malformed, "postgress"),
    ] {
        for command in ["plan", "apply --yes"] {
            let document = project.run(1, &format!("{command} --format json")).json();
            assert!(
                document["errors"][0]["message"]
                    .as_str()
                    .unwrap()
                    .contains(cause),
                "{document}"
            );
        }
        project.run(1, "plan --format markdown").prints(cause);
    }
    assert!(unreachable.run(1, "who public.t1 --format json").json()["errors"][0].is_object());
}

#[test]
fn unlisted_roles_fail_only_a_check_for_drift() {
    let shop = Shop::start();
    shop.sql("CREATE ROLE olga; GRANT SELECT ON t2 TO olga");
    shop.run(2, "plan --exit-code");
    shop.run(0, "apply --yes");
    for format in ["text", "markdown", "script", "json"] {
        shop.run(0, &format!("plan --format {format}"));
        let printed = shop
            .run(4, &format!("plan --exit-code --format {format}"))
            .prints("olga on table public.t2");
        assert!(!printed.stdout.contains("in sync"), "{}", printed.stdout);
    }
}

#[test]
fn json_holds_no_raw_control_character() {
    let shop = Shop::start();
    shop.sql(r#"CREATE TABLE U&"a\009B\007F\202Eé" (); GRANT SELECT ON ALL TABLES IN SCHEMA public TO reporting"#);
    let printed = shop
        .run(0, "plan --format json --out plan.json")
        .prints(r"a\u009b\u007f\u202eé");
    assert!(!printed.stdout.contains(['\u{9b}', '\u{7f}', '\u{202e}']));
    shop.run(0, "apply plan.json --yes");
}
