//! What a plan vouches for, and for which login.

use regrant_testcontainers::snowflake::Options;

use crate::account::{Account, incomplete, repeat, show};

const ESTATE: &str = "CREATE DATABASE db; CREATE ROLE deployer; CREATE ROLE reviewer; CREATE ROLE r;
    GRANT MANAGE GRANTS ON ACCOUNT TO ROLE deployer; GRANT MANAGE GRANTS ON ACCOUNT TO ROLE reviewer;
    GRANT CREATE ROLE ON ACCOUNT TO ROLE deployer;
    CREATE USER bot DEFAULT_ROLE = deployer; GRANT ROLE deployer TO USER bot;";

#[tokio::test]
async fn authority_is_judged_for_the_role_or_user_that_will_apply() {
    let mut account = Account::new(ESTATE).await;
    account.role = "reviewer";
    let (creating, locking_out) = (
        "roles: { fresh: }",
        "roles: { deployer: { external: true, users: [] } }",
    );
    assert!(account.plan(creating).await.refusals().is_err());
    account.plan(locking_out).await.refusals().unwrap();

    account.options.for_logins = vec!["deployer".to_owned()];
    account.plan(creating).await.refusals().unwrap();
    assert!(
        show(&account.plan("").await).contains("blind: authority is judged for the role DEPLOYER")
    );
    let refusal = account
        .plan("roles: { deployer: }")
        .await
        .refusals()
        .unwrap_err()
        .to_string();
    assert!(
        refusal.contains("DEPLOYER would lose MANAGE GRANTS"),
        "{refusal}"
    );

    let mut options = account.by_variables();
    for name in ["bot", "user:bot"] {
        options.for_logins = vec![name.to_owned()];
        let plan = async |keys: &str| {
            let text = format!("version: 1\nsnowflake: {{ dw: {{ {keys} }} }}");
            let policy =
                regrant_core::Policy::parse("regrant.yaml", text, &[&regrant_snowflake::Snowflake])
                    .unwrap();
            policy.plan(&options).await.unwrap()
        };
        plan(creating).await.refusals().unwrap();
        let refusal = plan(locking_out).await.refusals().unwrap_err().to_string();
        assert!(
            refusal.contains("user:BOT would lose the role DEPLOYER"),
            "{refusal}"
        );
    }
}

#[tokio::test]
async fn a_login_that_cannot_be_judged_is_an_error() {
    let mut account = Account::new(ESTATE).await;
    for (role, name, expected) in [
        ("reviewer", "deploier", "did you mean `DEPLOYER`"),
        ("reviewer", "bot", "is not seen to hold REVIEWER"),
        ("r", "deployer", "role R cannot see `deployer`"),
    ] {
        (account.role, account.options.for_logins) = (role, vec![name.to_owned()]);
        let error = account.try_plan("").await.unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}

#[tokio::test]
async fn unlisted_roles_keep_a_plan_from_being_in_sync_but_the_role_in_use_does_not() {
    let mut account = Account::new(&format!(
        "{} CREATE DATABASE db; CREATE ROLE deployer; CREATE ROLE r; CREATE ROLE stray; CREATE DATABASE ROLE db.d;
        GRANT MANAGE GRANTS ON ACCOUNT TO ROLE deployer; GRANT ROLE r TO ROLE sysadmin",
        repeat(30, |n| format!("CREATE USER u{n}"))
    ))
    .await;
    account.role = "deployer";
    let policy = "roles: { r: }";
    assert!(
        account.plan(policy).await.is_in_sync(),
        "{}",
        incomplete(&account.plan(policy).await)
    );
    for (sql, expected) in [
        (
            "GRANT USAGE ON SCHEMA db.public TO ROLE stray",
            "STRAY on schema DB.PUBLIC",
        ),
        (
            "GRANT SELECT ON FUTURE TABLES IN DATABASE db TO DATABASE ROLE db.d",
            "DB.D on future tables",
        ),
        (
            "GRANT USAGE ON DATABASE db TO USER u7",
            "user:U7 on database DB",
        ),
        ("GRANT ROLE r TO USER u29", "user:U29 in R"),
    ] {
        account.execute(sql).unwrap();
        let plan = account.plan(policy).await;
        assert!(plan.is_empty() && !plan.is_incomplete(), "{}", show(&plan));
        assert!(
            incomplete(&plan).contains(expected),
            "{}",
            incomplete(&plan)
        );
    }
    assert!(
        account
            .plan("roles: { r: }\nscope: { unlisted: ignore }")
            .await
            .is_in_sync()
    );
}

#[tokio::test]
async fn the_identity_does_not_depend_on_how_the_account_is_addressed() {
    let account = Account::with(Options::default(), "").await;
    let identity = account.plan("").await.targets()[0].identity().to_owned();
    let by = |host: &str, identity: &str| {
        let login = format!(
            "account: Test, user: ci, password_env: SNOWFLAKE_PASSWORD, identity: {identity}"
        );
        format!(
            "version: 1\nsnowflake: {{ dw: {{ url: 'http://{host}:{}/', {login} }} }}",
            account.port
        )
    };
    assert!(
        account
            .plan_of(&by("localhost", &identity))
            .await
            .is_in_sync()
    );
    let other = regrant_core::Policy::parse(
        "regrant.yaml",
        by("localhost", "other"),
        &[&regrant_snowflake::Snowflake],
    );
    let error = other
        .unwrap()
        .plan(&account.by_variables())
        .await
        .unwrap_err();
    assert!(error.to_string().contains("another server"), "{error}");
}

#[tokio::test]
async fn a_role_that_cannot_see_every_grant_is_not_told_that_all_is_in_sync() {
    let mut account = Account::new(
        "CREATE ROLE deployer; CREATE ROLE r; GRANT OWNERSHIP ON ROLE r TO ROLE deployer",
    )
    .await;
    account.role = "deployer";
    let plan = account.plan("roles: { r: }").await;
    assert!(plan.is_empty() && !plan.is_incomplete() && !plan.is_in_sync());
    assert!(
        incomplete(&plan).contains("lacks MANAGE GRANTS"),
        "{}",
        incomplete(&plan)
    );
    assert!(
        account
            .plan("roles: { r: }\nscope: { unlisted: ignore }")
            .await
            .is_in_sync()
    );
}
