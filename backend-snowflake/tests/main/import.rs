//! Importing an account.

use std::collections::BTreeSet;

use fastrand::Rng;
use regrant_core::Consent;
use regrant_testcontainers::snowflake::{Options, RawGrant};

use crate::account::{Account, repeat, show};

const ROLES: [&str; 5] = [
    "ROLE a",
    "ROLE b",
    "ROLE \"Odd.one\"",
    "ROLE s_reader",
    "DATABASE ROLE db.d",
];
const SYSTEM_ROLES: [&str; 3] = ["ROLE sysadmin", "ROLE useradmin", "ROLE securityadmin"];
const USERS: [&str; 2] = ["USER ann", "USER \"bo@example.com\""];
/// Privileges, and what they can be on.
const THINGS: [(&[&str], &[&str]); 8] = [
    (&["USAGE", "MONITOR", "CREATE SCHEMA"], &["DATABASE db"]),
    (
        &["USAGE", "CREATE TABLE"],
        &[
            "SCHEMA db.s",
            "SCHEMA db.\"t.2\"",
            "FUTURE SCHEMAS IN DATABASE db",
        ],
    ),
    (
        &["SELECT", "INSERT"],
        &[
            "TABLE db.s.t1",
            "TABLE db.s.t2",
            "TABLE db.s.\"t*\"",
            "TABLE db.\"t.2\".t1",
        ],
    ),
    (
        &["SELECT", "ALL"],
        &[
            "ALL TABLES IN SCHEMA db.s",
            "FUTURE TABLES IN SCHEMA db.s",
            "FUTURE TABLES IN DATABASE db",
        ],
    ),
    (&["SELECT"], &["VIEW db.s.v", "FUTURE VIEWS IN SCHEMA db.s"]),
    (
        &["USAGE"],
        &[
            "PROCEDURE db.s.p(int)",
            "PROCEDURE db.s.p(text)",
            "STAGE db.s.outside",
            "WAREHOUSE wh",
        ],
    ),
    (
        &["READ"],
        &["STAGE db.s.files", "FUTURE STAGES IN SCHEMA db.s"],
    ),
    (&["CREATE DATABASE", "EXECUTE TASK"], &["ACCOUNT"]),
];
const ESTATE: &str = r#"CREATE DATABASE db; CREATE SCHEMA db.s; CREATE SCHEMA db."t.2"; CREATE WAREHOUSE wh;
    CREATE TABLE db.s.t1 (a INT); CREATE TABLE db.s.t2 (a INT); CREATE TABLE db.s."t*" (a INT);
    CREATE TABLE db."t.2".t1 (a INT); CREATE VIEW db.s.v AS SELECT 1;
    CREATE PROCEDURE db.s.p(x INT) RETURNS INT AS 'x'; CREATE PROCEDURE db.s.p(x TEXT) RETURNS INT AS 'x';
    CREATE STAGE db.s.files; CREATE STAGE db.s.outside URL = 's3://bucket';
    CREATE ROLE a; CREATE ROLE b; CREATE ROLE "Odd.one"; CREATE ROLE s_reader; CREATE DATABASE ROLE db.d;
    CREATE USER ann; CREATE USER "bo@example.com";"#;

/// Grants, revokes and new owners. What the simulator refuses is left out.
fn shuffle(account: &Account, random: &mut Rng) {
    for _ in 0..50 {
        let (role, (privileges, objects)) = (
            random.choice(ROLES).unwrap(),
            random.choice(THINGS).unwrap(),
        );
        let (privilege, object) = (
            random.choice(privileges).unwrap(),
            random.choice(objects).unwrap(),
        );
        let member = random
            .choice([&ROLES[..], &SYSTEM_ROLES[..2], &USERS].concat())
            .unwrap();
        let (system_role, user) = (
            random.choice(SYSTEM_ROLES).unwrap(),
            random.choice(USERS).unwrap(),
        );
        let sql = match random.u8(..26) {
            // Without USAGE on the database, the login could no longer revoke from its roles.
            0 if !object.starts_with("FUTURE") && !object.starts_with("DATABASE") => {
                format!("GRANT OWNERSHIP ON {object} TO {role} COPY CURRENT GRANTS")
            }
            0..3 => format!("GRANT {role} TO {member}"),
            3..5 => format!("REVOKE {role} FROM {member}"),
            5..9 => format!("REVOKE {privilege} ON {object} FROM {role}"),
            9..11 => format!("GRANT {privilege} ON {object} TO {role} WITH GRANT OPTION"),
            11..15 => format!("GRANT {privilege} ON {object} TO {member}"),
            15 => format!("GRANT {system_role} TO {user}"),
            16 => format!("REVOKE {system_role} FROM {user}"),
            _ => format!("GRANT {privilege} ON {object} TO {role}"),
        };
        account.execute(&sql).ok();
    }
}

/// What the simulator shows of each role and user, but for grantors, and for an owner's own
/// privileges, which change nothing.
fn access(account: &Account) -> BTreeSet<String> {
    let mut lines = BTreeSet::new();
    let roles = ROLES.into_iter().chain(SYSTEM_ROLES);
    let of_roles = roles
        .flat_map(|role| ["GRANTS TO", "FUTURE GRANTS TO", "GRANTS OF"].map(|show| (show, role)));
    for (show, role) in of_roles.chain(USERS.map(|user| ("GRANTS TO", user))) {
        let rows = account.execute(&format!("SHOW {show} {role}")).unwrap();
        let cell = |row, column| rows.get(row, column).unwrap_or_default();
        let owned: Vec<_> = (0..rows.len())
            .filter(|&row| cell(row, "privilege") == "OWNERSHIP")
            .map(|row| cell(row, "name"))
            .collect();
        for row in (0..rows.len()).filter(|&row| {
            cell(row, "privilege") == "OWNERSHIP" || !owned.contains(&cell(row, "name"))
        }) {
            let line = format!(
                "{show} {role}: {:?}",
                ["privilege", "name", "grantee_name"].map(|column| cell(row, column))
            );
            lines.extend(
                (cell(row, "grant_option") == "true").then(|| format!("{line} with the option")),
            );
            lines.insert(line);
        }
    }
    lines
}

#[tokio::test]
async fn an_import_of_any_estate_restores_it_after_any_damage() {
    for seed in crate::random::seeds().step_by(2) {
        let mut random = Rng::with_seed(seed);
        let account = Account::with(Options::default().legacy_names(random.bool()), ESTATE).await;
        shuffle(&account, &mut random);
        let (original, text) = (access(&account), account.import().await);
        shuffle(&account, &mut random);
        assert_ne!(access(&account), original);
        let plan = account.plan_of(&text).await;
        let shown = show(&plan);
        plan.apply(&Consent::default().allow("all"))
            .await
            .map_err(|error| format!("seed {seed}: {error}\n{text}\n{shown}"))
            .unwrap();
        let restored = access(&account);
        assert!(
            restored == original,
            "seed {seed}: {:#?}\n{text}\n{shown}",
            restored.symmetric_difference(&original)
        );
    }
}

#[tokio::test]
async fn a_shape_that_repeats_is_written_once() {
    let tenants = repeat(4, |n| {
        format!(
            "CREATE SCHEMA db.tenant_{n}; CREATE TABLE db.tenant_{n}.a (a INT); CREATE TABLE db.tenant_{n}.b (a INT);
             CREATE ROLE tenant_{n}_reader; GRANT USAGE ON DATABASE db TO ROLE tenant_{n}_reader;
             GRANT USAGE ON SCHEMA db.tenant_{n} TO ROLE tenant_{n}_reader; GRANT ROLE tenant_{n}_reader TO ROLE support;
             GRANT SELECT ON ALL TABLES IN SCHEMA db.tenant_{n} TO ROLE tenant_{n}_reader;
             GRANT SELECT ON FUTURE TABLES IN SCHEMA db.tenant_{n} TO ROLE tenant_{n}_reader;
             GRANT SELECT ON FUTURE VIEWS IN SCHEMA db.tenant_{n} TO ROLE tenant_{n}_reader"
        )
    });
    let sql = format!(
        "CREATE DATABASE db; CREATE ROLE support; CREATE USER ann; GRANT ROLE support TO USER ann; {tenants}"
    );
    let account = Account::new(&sql).await;
    account.add_raw_grant(RawGrant::new(
        "USAGE",
        "HOLOGRAM",
        "DB.TENANT_0.NOTES",
        "ROLE",
        "SUPPORT",
    ));
    insta::assert_snapshot!("whole", account.import().await);
    insta::assert_snapshot!("chosen", account.import_of(&["supp*".to_owned()]).await);
}

#[tokio::test]
async fn what_public_gains_after_an_import_is_taken_again() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT SELECT ON TABLE db.s.t1 TO ROLE public"
    ))
    .await;
    let text = account.import().await;
    account
        .execute("GRANT SELECT ON TABLE db.s.t2 TO ROLE public; GRANT ROLE a TO ROLE public")
        .unwrap();
    account
        .execute("GRANT INSERT ON FUTURE TABLES IN SCHEMA db.s TO ROLE public")
        .unwrap();
    let plan = account.plan_of(&text).await;
    assert_eq!(plan.totals().revoke, 3, "{}", show(&plan));
    plan.apply(&Consent::default()).await.unwrap();
    assert!(
        account.has(("PUBLIC", "SELECT", "TABLE", "db.s.t1"))
            && !account.has(("PUBLIC", "SELECT", "TABLE", "db.s.t2"))
    );
}

#[tokio::test]
async fn a_new_table_keeps_the_owner_that_a_future_grant_gives_it() {
    let account = Account::new(&format!(
        "{ESTATE} GRANT OWNERSHIP ON FUTURE TABLES IN DATABASE db TO ROLE a"
    ))
    .await;
    let text = account.import().await;
    account.execute("CREATE TABLE db.s.new (a INT)").unwrap();
    assert!(account.plan_of(&text).await.is_empty(), "{text}");
}

#[tokio::test]
async fn an_old_style_name_with_two_readings_is_imported() {
    let sql = r#"CREATE PROCEDURE db.s."p(x):y"(x TEXT) RETURNS INT AS 'x'; GRANT USAGE ON PROCEDURE db.s."p(x):y"(TEXT) TO ROLE a"#;
    let account = Account::with(
        Options::default().legacy_names(true),
        &format!("{ESTATE} {sql}"),
    )
    .await;
    assert!(account.import().await.contains("p(x):y"));
}

#[tokio::test]
async fn a_user_whose_roles_cannot_be_stated_keeps_them_and_the_others_are_still_judged() {
    let sql = r#"CREATE ROLE "{schema}"; GRANT ROLE "{schema}" TO USER ann"#;
    let account = Account::new(&format!("{ESTATE} {sql}")).await;
    let text = account.import().await;
    assert!(text.contains("user:ANN is not managed"), "{text}");
    account
        .execute(r#"GRANT USAGE ON WAREHOUSE wh TO USER "bo@example.com""#)
        .unwrap();
    assert_eq!(
        show(&account.plan_of(&text).await),
        r#"REVOKE USAGE ON WAREHOUSE "WH" FROM USER "bo@example.com";
blind: procedures are not followed to the tables that they read: procedure DB.S.P(NUMBER), procedure DB.S.P(VARCHAR)"#
    );
}

#[tokio::test]
async fn a_pattern_adopts_a_role_whose_name_needs_quotes() {
    let account = Account::new(ESTATE).await;
    let text = account.import_of(&[r#""Odd"*"#.to_owned()]).await;
    assert!(
        text.contains(r#"'"Odd.one"':"#) && text.contains("scope: { unlisted: ignore }"),
        "{text}"
    );
}

#[tokio::test]
async fn an_import_by_a_role_of_one_s_own_is_in_sync() {
    for power in ["", "GRANT MANAGE GRANTS ON ACCOUNT TO ROLE deployer"] {
        let mut account = Account::new(&format!(
            "{ESTATE} CREATE ROLE deployer; GRANT ROLE a TO ROLE deployer; GRANT ROLE b TO USER ann;
            GRANT USAGE ON DATABASE db TO ROLE a; GRANT USAGE ON WAREHOUSE wh TO ROLE public; {power}"
        ))
        .await;
        account.role = "deployer";
        assert!(account.import().await.contains("DEPLOYER"));
    }
}

#[tokio::test]
async fn users_with_the_same_roles_are_written_once() {
    let users = repeat(12, |n| {
        let user = format!("USER \"p{n:02}@example.com\"");
        let team = ["sales", "hr"][n % 2];
        format!("CREATE {user}; GRANT ROLE staff TO {user}; GRANT ROLE {team} TO {user}")
    });
    let account = Account::new(&format!(
        "CREATE ROLE staff; CREATE ROLE sales; CREATE ROLE hr; GRANT ROLE staff TO ROLE hr; {users}"
    ))
    .await;
    let whole = account.import().await;
    let chosen = account.import_of(&["s*".to_owned()]).await;
    assert!(
        whole.contains("users: [group:snowflake-hr, group:snowflake-sales]"),
        "{whole}"
    );
    assert!(
        chosen.contains("users: [group:snowflake-sales]"),
        "{chosen}"
    );
    for text in [&whole, &chosen] {
        // A user is also an object, whose owner is stated by name.
        let roles = text.split("    owners:").next().unwrap();
        for n in 0..12 {
            assert_eq!(roles.matches(&format!("p{n:02}@")).count(), 1, "{text}");
        }
    }
    let damage = "GRANT ROLE hr TO USER \"p00@example.com\"";
    account.execute(damage).unwrap();
    let plan = account.plan_of(&whole).await;
    let statements = Vec::from_iter(plan.targets()[0].statements());
    assert_eq!(
        statements,
        [r#"REVOKE ROLE "HR" FROM USER "p00@example.com";"#]
    );
}
