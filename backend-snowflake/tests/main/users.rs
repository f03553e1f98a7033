//! Declared users, with their properties and keys.

use std::fs;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use insta::assert_snapshot;
use regrant_core::Consent;

use crate::account::{Account, BOB_LEAVES, incomplete, show};
use crate::key_pairs::openssl;

/// A new public key, as the base64 that Snowflake takes.
pub fn public_key() -> String {
    let folder = tempfile::tempdir().unwrap();
    // A policy that is written quotes a key only if it has a `+`, and snapshots show those quotes.
    loop {
        let key = key_in(folder.path(), 2048);
        if key.contains('+') {
            return key;
        }
    }
}

/// Leaves the private key in `key.pem`.
fn key_in(folder: &Path, bits: usize) -> String {
    openssl(folder, &format!("genrsa -out key.pem {bits}"));
    STANDARD.encode(openssl(folder, "rsa -in key.pem -pubout -outform DER"))
}

fn property(account: &Account, name: &str) -> String {
    let rows = account.execute("DESCRIBE USER dbt").unwrap();
    let index = rows.column("property").iter().position(|it| *it == name);
    rows.column("value")[index.unwrap()].to_owned()
}

fn declaring(properties: &str) -> String {
    format!("users: {{ dbt: {{ {properties} }} }}")
}

#[tokio::test]
async fn a_user_is_created_and_only_what_is_stated_is_kept_so() {
    let account = Account::with_sales("").await;
    let key = public_key();
    let policy = declaring(&format!(
        "type: service, default_role: analyst, default_warehouse: '\"etl\"', \
         default_secondary_roles: none, comment: \"it's dbt\", rsa_public_key: '{key}'"
    )) + "\nroles: { analyst: { users: dbt } }";
    let created = account.converge(&policy).await;
    assert_eq!(property(&account, "RSA_PUBLIC_KEY"), key);

    account
        .execute(
            "ALTER USER dbt SET TYPE = LEGACY_SERVICE DEFAULT_ROLE = sysadmin DISABLED = TRUE
                DEFAULT_SECONDARY_ROLES = ('ALL');
            ALTER USER dbt UNSET RSA_PUBLIC_KEY",
        )
        .unwrap();
    let mended = account.converge(&policy).await;
    assert_eq!(property(&account, "DISABLED"), "true");

    let unset = declaring("default_role: none, default_warehouse: none, disabled: false");
    let unset = account.converge(&unset).await;
    assert_snapshot!([created, mended, unset].join("\n\n").replace(&key, "KEY"));
}

#[tokio::test]
async fn a_user_that_leaves_the_policy_is_never_dropped() {
    let account = Account::with_sales("").await;
    account.converge("users: { dbt: }").await;
    assert!(account.plan("scope: { users: '*' }").await.is_empty());
    assert_eq!(property(&account, "NAME"), "DBT");
}

#[tokio::test]
async fn a_key_is_rotated_with_one_always_in_place() {
    let (old, new) = (public_key(), public_key());
    let account = Account::with_sales(&format!("CREATE USER dbt RSA_PUBLIC_KEY = '{old}'")).await;
    let policy = declaring(&format!("rsa_public_key: none, rsa_public_key_2: '{new}'"));
    account.try_apply(&policy).await.unwrap();
    assert_eq!(
        account.writes(),
        [
            format!(r#"ALTER USER "DBT" SET RSA_PUBLIC_KEY_2 = '{new}';"#),
            r#"ALTER USER "DBT" UNSET RSA_PUBLIC_KEY;"#.to_owned()
        ]
    );
}

#[tokio::test]
async fn a_user_moves_to_a_key_and_another_role_without_a_gap() {
    let key = public_key();
    let account = Account::with_sales(
        "CREATE USER dbt DEFAULT_ROLE = analyst; GRANT ROLE analyst TO USER dbt; CREATE ROLE etl",
    )
    .await;
    let policy = declaring(&format!(
        "type: service, default_role: etl, rsa_public_key: '{key}'"
    )) + "\nroles: { analyst: { users: [] }, etl: { users: dbt } }";
    account.try_apply(&policy).await.unwrap();
    assert_eq!(
        account.writes(),
        [
            &format!(r#"ALTER USER "DBT" SET RSA_PUBLIC_KEY = '{key}';"#),
            r#"GRANT ROLE "ETL" TO USER "DBT";"#,
            r#"ALTER USER "DBT" SET DEFAULT_ROLE = "ETL";"#,
            r#"REVOKE ROLE "ANALYST" FROM USER "DBT";"#,
            r#"ALTER USER "DBT" SET TYPE = SERVICE;"#,
        ]
    );
}

#[tokio::test]
async fn a_key_ends_before_its_user_changes_hands() {
    let sql = format!("CREATE USER dbt RSA_PUBLIC_KEY = '{}'", public_key());
    let account = Account::with_sales(&sql).await;
    let policy = declaring("rsa_public_key: none")
        + "\nroles: { analyst: }\nowners: { to: analyst, users: dbt }";
    account.try_apply(&policy).await.unwrap();
    assert_eq!(
        account.writes(),
        [
            r#"ALTER USER "DBT" UNSET RSA_PUBLIC_KEY;"#,
            r#"GRANT OWNERSHIP ON USER "DBT" TO ROLE "ANALYST" COPY CURRENT GRANTS;"#
        ]
    );
}

#[tokio::test]
async fn other_ways_to_log_in_are_named() {
    let (stated, other) = (public_key(), public_key());
    let account = Account::with_sales(&format!(
        "CREATE USER dbt RSA_PUBLIC_KEY = '{stated}' RSA_PUBLIC_KEY_2 = '{other}'"
    ))
    .await;
    let policy = declaring(&format!("rsa_public_key: '{stated}'"));
    let shown = show(&account.plan(&policy).await);
    assert!(shown.contains("also has an `rsa_public_key_2`"), "{shown}");
    assert!(!shown.contains("named key pairs"), "{shown}");

    let named = format!(
        "ALTER USER dbt ADD KEY PAIR spare PUBLIC_KEY = '{}'",
        public_key()
    );
    account.execute(&named).unwrap();
    let shown = show(&account.plan(&policy).await);
    assert!(shown.contains("also has named key pairs"), "{shown}");
}

#[tokio::test]
async fn keys_that_only_the_owner_can_read_are_not_taken_to_match() {
    let key = public_key();
    let mut account =
        Account::with_sales(&format!("CREATE USER dbt RSA_PUBLIC_KEY = '{key}'")).await;
    account.role = "securityadmin";
    let plan = account
        .plan(&declaring(&format!("rsa_public_key: '{key}'")))
        .await;
    assert!(plan.is_incomplete(), "{}", show(&plan));
    assert!(incomplete(&plan).contains("the keys of user:DBT cannot be compared"));
}

#[tokio::test]
async fn a_key_for_an_administrator_needs_consent() {
    let account = Account::with_sales("CREATE USER dbt; GRANT ROLE accountadmin TO USER dbt").await;
    let policy = declaring(&format!("rsa_public_key: '{}'", public_key()));
    let refusal = account.plan(&policy).await.check(&Consent::default());
    assert!(refusal.unwrap_err().to_string().contains("superuser"));
}

#[tokio::test]
async fn a_leaver_is_neither_created_nor_enabled() {
    let mut account = Account::with_sales("").await;
    account.people = BOB_LEAVES;
    account
        .converge("users: { bob: { disabled: false } }")
        .await;
    let bob = account.execute("SHOW USERS LIKE 'bob'").unwrap();
    assert_eq!(bob.column("disabled"), ["true"]);

    account.execute("DROP USER bob").unwrap();
    assert!(account.plan("users: { bob: }").await.is_empty());
}

#[tokio::test]
async fn a_role_that_the_policy_does_not_give_a_declared_user_is_not_in_sync() {
    let account = Account::with_sales("CREATE USER dbt; GRANT ROLE sysadmin TO USER dbt").await;
    let plan = account.plan("users: { dbt: }").await;
    assert!(
        plan.is_empty() && incomplete(&plan).contains("user:DBT in SYSADMIN"),
        "{}",
        incomplete(&plan)
    );
    account
        .converge("users: { dbt: }\nscope: { users: dbt }")
        .await;
    assert!(!account.has(("USER dbt", "USAGE", "ROLE", "sysadmin")));
}

#[tokio::test]
async fn a_key_file_may_be_pem_or_bare_but_never_private_or_short() {
    let account = Account::with_sales("").await;
    let folder = tempfile::tempdir().unwrap();
    let short = key_in(folder.path(), 1024);
    let key = key_in(folder.path(), 2048);
    let pem = String::from_utf8(openssl(folder.path(), "rsa -in key.pem -pubout")).unwrap();
    let private = fs::read_to_string(folder.path().join("key.pem")).unwrap();
    let with_file = |text: &str| {
        let path = folder.path().join("dbt.pub");
        fs::write(&path, text).unwrap();
        declaring(&format!("rsa_public_key_file: '{}'", path.display()))
    };

    account.converge(&with_file(&pem)).await;
    for text in [key, pem.replace('\n', "\r\n"), format!("\u{feff}{pem}\n\n")] {
        assert!(account.plan(&with_file(&text)).await.is_in_sync());
    }
    for (text, cause) in [
        (&private, "is a private key"),
        (&short, "fewer than 2048 bits"),
        (&pem.repeat(2), "more than one key"),
        (&String::new(), "not an RSA public key"),
    ] {
        let refusal = account.refusal(&with_file(text)).await;
        assert!(refusal.contains(cause), "{refusal}");
    }
    let pasted = declaring(&format!("rsa_public_key: '{}'", private.replace('\n', " ")));
    let refusal = account.refusal(&pasted).await;
    assert!(refusal.contains("is a private key"), "{refusal}");
    assert!(
        private
            .lines()
            .skip(1)
            .take(20)
            .all(|line| !refusal.contains(&line[..16]))
    );
}

#[tokio::test]
async fn the_login_in_use_is_never_locked_out() {
    let (old, new) = (public_key(), public_key());
    let mut account = Account::with_sales(&format!(
        "CREATE USER dbt RSA_PUBLIC_KEY = '{old}'; GRANT ROLE accountadmin TO USER dbt"
    ))
    .await;
    account.user = "dbt";
    for properties in [
        "disabled: true".to_owned(),
        "type: service".to_owned(),
        format!("rsa_public_key: '{new}'"),
    ] {
        let refusal = account.refusal(&declaring(&properties)).await;
        assert!(refusal.contains("lock its own login out"), "{refusal}");
    }
}

#[tokio::test]
async fn of_two_keys_the_login_can_lose_only_the_one_that_it_does_not_use() {
    let folder = tempfile::tempdir().unwrap();
    let (in_use, other) = (key_in(folder.path(), 2048), public_key());
    let mut account = Account::with_sales(&format!(
        "CREATE USER dbt RSA_PUBLIC_KEY = '{other}' RSA_PUBLIC_KEY_2 = '{in_use}';
        GRANT ROLE accountadmin TO USER dbt"
    ))
    .await;
    account.user = "dbt";
    let path = folder.path().join("key.pem");
    account.credential = format!("private_key_file: '{}'", path.display());

    let refusal = account.refusal(&declaring("rsa_public_key_2: none")).await;
    assert!(
        refusal.contains("the key that it logs in with"),
        "{refusal}"
    );
    account
        .converge(&declaring("rsa_public_key: none, type: service"))
        .await;
}

#[tokio::test]
async fn an_import_declares_service_users_and_restores_them() {
    let key = public_key();
    let account = Account::with_sales(&format!(
        "CREATE USER dbt TYPE = SERVICE DEFAULT_ROLE = analyst RSA_PUBLIC_KEY = '{key}';
        GRANT ROLE analyst TO USER dbt; GRANT USAGE ON DATABASE sales TO USER dbt;
        CREATE DATABASE user$alice"
    ))
    .await;
    let text = account.import().await;
    assert_snapshot!(text.replace(&key, "KEY"));
    account.execute("DROP USER dbt").unwrap();
    account.restore(&text).await;
    assert_eq!(property(&account, "RSA_PUBLIC_KEY"), key);
}
