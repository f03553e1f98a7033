//! `logins`: a role for each person, whose login and connections end when they drop out.

use regrant_core::{Consent, Policy, Removal};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::PASSWORD;
use tokio_postgres::Client;

use crate::rig::{Rig, assert_says, connect, hazards, incomplete, policy, policy_with, try_apply};

const PAY: &str = "CREATE TABLE pay ();";

fn staff(who: &str) -> String {
    format!(
        "logins: {{ who: [{who}], connection_limit: 5, member_of: payroll }}
roles: {{ payroll: }}
grants: {{ to: payroll, privileges: select, tables: public.pay }}"
    )
}

impl Rig {
    async fn log_in_as(&self, login: &str) -> Client {
        self.sql(&format!("ALTER ROLE {login} PASSWORD '{PASSWORD}'"));
        let client = connect(&self.server.url(login, PASSWORD, "shop")).await;
        client.batch_execute("SET ROLE payroll").await.unwrap();
        client
    }

    fn roles_of(&self, member: &str) -> String {
        self.sql(&format!(
            "SELECT string_agg(roleid::regrole::text, ' ') FROM pg_auth_members
             WHERE member = '{member}'::regrole"
        ))
    }

    /// Those of the short-named roles that can log in.
    fn people_with_logins(&self) -> String {
        self.sql(
            "SELECT coalesce(string_agg(rolname, ' ' ORDER BY rolname), '-') FROM pg_roles
             WHERE rolcanlogin AND length(rolname) = 3",
        )
    }
}

async fn is_connected(client: &Client) -> bool {
    client.batch_execute("TABLE pay").await.is_ok()
}

#[tokio::test]
async fn someone_who_drops_out_loses_login_connections_and_roles_and_can_come_back() {
    let as_superuser = Rig::new(PAY);
    let as_admin = Rig::as_admin(&format!(
        "GRANT pg_signal_backend TO admin; SET ROLE admin; {PAY}"
    ));
    for rig in [as_superuser, as_admin] {
        rig.converge(&staff("ann, bob")).await;
        assert!(rig.plan(&staff("ann, bob")).await.is_in_sync());
        rig.expect("SELECT rolconnlimit = 5 FROM pg_roles WHERE rolname = 'bob'");
        let (ann, bob) = (rig.log_in_as("ann").await, rig.log_in_as("bob").await);

        rig.converge(&staff("ann")).await;
        assert!(rig.plan(&staff("ann")).await.is_in_sync());
        assert!(is_connected(&ann).await && !is_connected(&bob).await);
        assert_eq!(rig.people_with_logins(), "ann");
        assert_eq!(rig.roles_of("bob"), "regrant_logins_former");

        rig.sql("ALTER ROLE bob LOGIN");
        rig.converge(&staff("ann")).await;
        assert_eq!(rig.people_with_logins(), "ann");

        rig.converge(&staff("ann, bob")).await;
        assert_eq!(rig.people_with_logins(), "ann bob");
        assert_eq!(rig.readable("bob"), "pay");
        rig.expect("NOT pg_has_role('bob', 'regrant_logins_former', 'member')");
    }
}

#[tokio::test]
async fn what_the_login_cannot_take_from_one_dropout_leaves_no_other_logged_in() {
    let rig = Rig::as_admin(&format!(
        "GRANT pg_signal_backend TO admin; CREATE TABLE secrets (); SET ROLE admin; {PAY}"
    ));
    rig.converge(&staff("ann, bob, dan, fay")).await;
    rig.sql("GRANT SELECT ON secrets TO dan; ALTER ROLE fay SUPERUSER");
    for _ in 0..2 {
        let record = try_apply(&policy(&staff("ann")), &rig.options()).await;
        let incomplete = record.unwrap().targets()[0].incomplete().join("\n");
        assert_says(&incomplete, &["secrets", "fay"]);
        assert!(!incomplete.contains("scope."), "{incomplete}");
        assert_eq!(rig.people_with_logins(), "ann fay");
    }
}

#[tokio::test]
async fn a_dropout_who_cannot_be_moved_stays_where_they_are_found() {
    let rig = Rig::as_admin(&format!(
        "GRANT pg_signal_backend TO admin; CREATE ROLE regrant_logins_former SUPERUSER;
         SET ROLE admin; {PAY}"
    ));
    let declared = |who| {
        let roles = "payroll: {}, regrant_logins_former: { external: true } }";
        staff(who).replace("payroll: }", roles)
    };
    rig.converge(&declared("ann, bob")).await;
    let record = try_apply(&policy(&declared("ann")), &rig.options()).await;
    assert!(record.unwrap().is_incomplete());
    assert_eq!(rig.people_with_logins(), "ann");
    assert_eq!(rig.roles_of("bob"), "regrant_logins");
}

#[tokio::test]
async fn an_unlisted_member_whose_login_is_spared_is_never_in_sync() {
    let rig = Rig::new(PAY);
    rig.converge(&staff("ann, dan, dba")).await;
    rig.sql("GRANT regrant_logins TO dan WITH ADMIN OPTION");
    let spared = staff("ann") + "\nscope: { except_roles: 'db*', unlisted: ignore }";
    assert_says(incomplete(&rig.plan(&spared).await), &["dan", "dba"]);

    rig.sql("REVOKE regrant_logins FROM dba");
    let declared = spared.replace("payroll: }", "payroll: {}, dan: { external: true } }");
    assert!(rig.plan(&declared).await.is_in_sync());
}

#[tokio::test]
async fn the_roles_of_logins_hide_no_mass_revoke() {
    let rig = Rig::new("");
    let names = Vec::from_iter((10..40).map(|number| format!("u{number}"))).join(", ");
    let with_readers =
        |who: &str| format!("logins: [{names}]\nroles: {{ readers: {{ members: [{who}] }} }}");
    rig.converge(&with_readers(&names)).await;
    let plan = rig.plan(&with_readers("u10")).await;
    assert_eq!(hazards(&plan), ["mass-revoke"]);
}

#[tokio::test]
async fn a_dropout_is_found_again_until_their_connections_have_ended() {
    let rig = Rig::as_admin(&format!("SET ROLE admin; {PAY}"));
    rig.converge(&staff("ann, bob")).await;
    let bob = rig.log_in_as("bob").await;
    for _ in 0..2 {
        let record = try_apply(&policy(&staff("ann")), &rig.options())
            .await
            .unwrap();
        assert_says(
            record.targets()[0].incomplete().join("\n"),
            &["bob", "pg_signal_backend"],
        );
        assert!(is_connected(&bob).await);
        assert_eq!(rig.people_with_logins(), "ann");
    }
    rig.sql("GRANT pg_signal_backend TO admin");
    rig.converge(&staff("ann")).await;
    assert!(!is_connected(&bob).await);
    assert!(rig.plan(&staff("ann")).await.is_in_sync());
}

#[tokio::test]
async fn a_dropout_waits_for_no_grant_and_is_finished_by_the_next_run() {
    let rig = Rig::new(&format!("{PAY} CREATE TABLE teams ()"));
    rig.converge(&staff("ann, bob")).await;
    rig.sql(
        "REVOKE SELECT ON pay FROM payroll; GRANT SELECT ON teams TO bob;
         CREATE FUNCTION deny() RETURNS event_trigger LANGUAGE plpgsql AS $$BEGIN RAISE 'frozen'; END$$;
         CREATE EVENT TRIGGER deny ON ddl_command_start WHEN TAG IN ('GRANT') EXECUTE FUNCTION deny()",
    );
    let failure = try_apply(&policy(&staff("ann")), &rig.options()).await;
    assert_says(failure.unwrap_err(), &["frozen"]);
    assert_eq!(rig.people_with_logins(), "ann");

    rig.sql("DROP EVENT TRIGGER deny");
    rig.converge(&staff("ann")).await;
    assert_eq!(rig.readable("bob"), "-");
}

#[tokio::test]
async fn what_the_policy_says_by_name_wins_and_one_apply_converges() {
    let rig = Rig::new("CREATE ROLE oncall; CREATE ROLE kim LOGIN; CREATE ROLE team ROLE kim");
    let roles = "roles:
  ann: { connection_limit: 50 }
  bob: { login: true }
  oncall: { members: [cat] }";
    rig.converge(&format!(
        "logins: {{ who: [ann, bob, cat], connection_limit: 5 }}\n{roles}"
    ))
    .await;
    rig.expect("SELECT array_agg(rolconnlimit ORDER BY rolname) = '{50,5,5}' FROM pg_roles WHERE rolname IN ('ann', 'bob', 'cat')");

    // A group that was put there by hand only leaves again.
    rig.sql("GRANT regrant_logins, oncall TO team; GRANT pg_monitor TO team");
    rig.converge(&format!("logins: []\n{roles}")).await;
    assert_eq!(rig.people_with_logins(), "bob kim");
    rig.expect(
        "pg_has_role('cat', 'oncall', 'member')
         pg_has_role('team', 'pg_monitor', 'member')
         SELECT count(*) = 0 FROM pg_auth_members WHERE roleid = 'regrant_logins'::regrole",
    );
}

#[tokio::test]
async fn most_logins_ending_at_once_is_a_hazard_also_when_nothing_else_is_done() {
    let rig = Rig::new("");
    let names = Vec::from_iter((10..50).map(|number| format!("u{number}")));
    rig.converge(&format!("logins: [{}]", names.join(", ")))
        .await;
    let cut_short = policy(&format!("logins: [{}]", names[..15].join(", ")));
    let mut only_offboarded = rig.options();
    only_offboarded.only = vec![Removal::Offboarded];
    for options in [rig.options(), only_offboarded.clone()] {
        let plan = cut_short.plan(&options).await.unwrap();
        assert_eq!(hazards(&plan), ["mass-revoke"]);
        plan.apply(&Consent::default()).await.unwrap_err();
    }

    let one_left = policy(&format!(
        "logins: [{}]\nroles: {{ new: }}",
        names[1..].join(", ")
    ));
    try_apply(&one_left, &only_offboarded).await.unwrap();
    assert_eq!(rig.people_with_logins(), names[1..].join(" "));
    rig.expect("to_regrole('new') IS NULL");
}

#[tokio::test]
async fn people_apply_and_the_login_in_use_is_never_ended() {
    let rig = Rig::new("");
    let people = "groups: { staff: [ann, bob, eve] }
people: { bob: { accounts: { app: rob } }, eve: { offboarded: true }, kim: { not_on: app } }";
    let staff = policy_with(people, "logins: [group:staff, kim]\nlogins_role: people");
    try_apply(&staff, &rig.options()).await.unwrap();
    assert_eq!(rig.people_with_logins(), "ann rob");
    let plan = staff.plan(&rig.options()).await.unwrap();
    assert!(plan.is_in_sync(), "{}", incomplete(&plan));

    rig.sql("GRANT people TO CURRENT_USER");
    let outcome = try_apply(&staff, &rig.options()).await;
    assert_says(outcome.unwrap_err(), &["lock"]);
    rig.expect("SELECT rolcanlogin FROM pg_roles WHERE rolname = current_user");
}

#[test]
fn mistakes_in_logins_are_refused_offline() {
    for (keys, cause) in [
        (
            "logins: { who: ann, password_env: P }",
            "one password for all",
        ),
        (
            "logins: { who: ann, login: false }",
            "everyone in `logins` can log in",
        ),
        ("logins: { connection_limit: 5 }", "needs `who`"),
        ("logins: [public]", "`public` is everyone"),
        ("logins_role: people", "means nothing without `logins`"),
        (
            "logins: ann, logins_role: pg_monitor",
            "cannot be the `logins_role`",
        ),
        (
            "logins: dba_ann, scope: { except_roles: 'dba_*' }",
            "another team's role",
        ),
    ] {
        let text = format!("version: 1\npostgres: {{ app: {{ {keys} }} }}");
        assert_says(
            Policy::parse("p", text, &[&Postgres]).unwrap_err(),
            &[cause],
        );
    }
}

#[test]
fn a_template_cannot_set_one_password_on_several_servers() {
    let load = |key: &str, prod: &str| {
        let text = format!(
            "version: 1
templates:
  base:
    url_env: URL_${{target}}
    roles:
      api:
        {key}
postgres:
  dev: {{ extends: base }}
  prod: {{ extends: base, {prod} }}"
        );
        Policy::parse("regrant.yaml", text, &[&Postgres])
    };
    assert_says(
        load("password_env: API_PASSWORD", "").unwrap_err(),
        &[
            "regrant.yaml:7",
            "`dev` and `prod`",
            r#"password_env: "API_PASSWORD_${target}""#,
        ],
    );
    assert_says(
        load("password_file: secrets/api", "").unwrap_err(),
        &[r#"password_file: "secrets/api_${target}""#],
    );
    let pasted = load("password_file: hunter2", "").unwrap_err().to_string();
    assert!(!pasted.contains("hunter2"), "{pasted}");
    load("password_env: API_PASSWORD_${target}", "").unwrap();
    // A target's own `url` and `password_file` replace the template's `_env` keys.
    let own = "url: 'host=prod', roles: { api: { password_file: prod.txt } }";
    load("password_env: API_PASSWORD", own).unwrap();
}

#[test]
fn a_comment_may_speak_of_a_placeholder_where_no_variable_is_defined() {
    let with_comment =
        "version: 1\npostgres: { app: { roles: { r: { comment: 'For ${owner}' } } } }";
    Policy::parse("p", with_comment, &[&Postgres]).unwrap();
    let with_variables = format!("{with_comment}\nvars: {{ onwer: ann }}");
    let error = Policy::parse("p", with_variables, &[&Postgres]).unwrap_err();
    assert_says(error, &["there is no variable `owner`"]);
}
