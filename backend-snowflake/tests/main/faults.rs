use std::time::Duration;

use futures_util::{StreamExt, stream};
use regrant_core::{Consent, ErrorKind, Event, Item, Record, Result, Status};
use regrant_testcontainers::proxy::{self, Proxy};
use regrant_testcontainers::snowflake::{Fault, Options, Trigger};

use crate::account::{Access, Account, repeat};

/// Ann's access moves from one role to another, the table to a new owner, and the old role goes.
pub const ESTATE: &str =
    "CREATE DATABASE db; CREATE TABLE db.public.t (a INT); CREATE ROLE old; CREATE ROLE etl; CREATE USER ann;
    GRANT OWNERSHIP ON TABLE db.public.t TO ROLE etl; GRANT ROLE old TO USER ann;
    GRANT USAGE ON DATABASE db TO ROLE old; GRANT SELECT, DELETE ON TABLE db.public.t TO ROLE old;";
pub const POLICY: &str = "
    roles: { old: { absent: true }, new: { users: ann }, etl: }
    grants:
      - { to: new, profile: read, schemas: db.public, future: true }
      - { to: etl, privileges: insert, tables: db.public.t }
    owners: [{ to: sysadmin, tables: db.public.t }]";
const KEPT: &[Access] = &[
    ("USER ann", "SELECT", "TABLE", "db.public.t"),
    ("USER ann", "USAGE", "DATABASE", "db"),
    ("etl", "INSERT", "TABLE", "db.public.t"),
];

/// An account, the policy that is applied to it, and the access that is there before and after.
#[derive(Clone, Copy)]
struct Story {
    estate: &'static str,
    policy: &'static str,
    kept: &'static [Access],
}

const ROLES_MOVE: Story = Story {
    estate: ESTATE,
    policy: POLICY,
    kept: KEPT,
};

/// A role moves to an inherited grant, and a share to a database role. A service user is made, new
/// tables get another owner, and an application role and IMPORTED PRIVILEGES change hands.
const SORTS_OF_GRANT_MOVE: Story = Story {
    estate: "ALTER ACCOUNT SET FEATURE_RBAC_INHERITED_GRANTS = 'ENABLED';
        CREATE DATABASE db; CREATE TABLE db.public.t (a INT); CREATE ROLE old; CREATE ROLE etl;
        GRANT SELECT ON TABLE db.public.t TO ROLE etl; GRANT INHERITED INSERT ON ALL TABLES IN ACCOUNT TO ROLE etl;
        GRANT OWNERSHIP ON FUTURE TABLES IN SCHEMA db.public TO ROLE old;
        GRANT APPLICATION ROLE snowflake.events_viewer TO ROLE old; GRANT ROLE old TO ROLE etl;
        GRANT IMPORTED PRIVILEGES ON DATABASE snowflake TO ROLE old;
        CREATE SHARE partner; GRANT USAGE ON DATABASE db TO SHARE partner;
        GRANT USAGE ON SCHEMA db.public TO SHARE partner; GRANT SELECT ON TABLE db.public.t TO SHARE partner",
    policy: "
        users: { dbt: { type: service, default_role: etl } }
        shares: { partner: , later: }
        roles:
          old:
          etl: { users: dbt, member_of: 'app:snowflake.events_viewer' }
          db.shared: { members: 'share:partner' }
        grants:
          - { to: etl, privileges: [select, insert], tables: 'db.*.*', inherited: true }
          - { to: [db.shared, 'share:later'], profile: read, schemas: db.public }
          - { to: 'share:partner', privileges: usage, databases: db }
        owners: [{ to: etl, tables: 'db.public.*', future: only }]",
    kept: &[
        ("etl", "SELECT", "TABLE", "db.public.t"),
        ("etl", "INSERT", "TABLE", "db.public.t"),
        ("etl", "USAGE", "APPLICATION ROLE", "snowflake.events_viewer"),
        ("share:partner", "SELECT", "TABLE", "db.public.t"),
    ],
};

fn changes(result: &Result<Record>) -> Vec<(Item, Status)> {
    let record = result.as_ref().map_or_else(|error| error.record(), Some);
    record
        .into_iter()
        .flat_map(|record| record.targets()[0].changes())
        .collect()
}

/// Applies under whatever faults are set, and checks what must hold after any of them.
async fn survive(
    story: Story,
    account: &Account,
    what: &str,
    mend: impl FnOnce(),
) -> Result<Record> {
    let gaps = account.watch(story.kept);
    let result = account.try_apply(story.policy).await;
    mend();
    let pending: Vec<Item> = account.plan(story.policy).await.targets()[0]
        .changes()
        .collect();
    let is_success = result.as_ref().is_ok_and(|record| !record.is_incomplete());
    assert!(
        !is_success || pending.is_empty(),
        "{what}: success was reported with {pending:?} left"
    );
    let recorded = changes(&result);
    for (item, status) in &recorded {
        let is_last_word = recorded
            .iter()
            .rfind(|(other, _)| other == item)
            .is_some_and(|(_, last)| last == status);
        match status {
            Status::Proved => assert!(!pending.contains(item), "{what}: {item:?} is claimed"),
            Status::NotTried | Status::Failed if is_last_word => {
                assert!(pending.contains(item), "{what}: {item:?} is denied")
            }
            _ => {}
        }
    }
    account.converge(story.policy).await;
    assert_eq!(*gaps.lock().unwrap(), [""; 0], "{what}");
    result
}

async fn statements_of_a_clean_run(story: Story) -> usize {
    let account = Account::new(story.estate).await;
    account.try_apply(story.policy).await.unwrap();
    account.statements().len()
}

#[tokio::test(flavor = "multi_thread")]
async fn after_any_fault_nothing_kept_was_missing_and_the_next_run_converges() {
    strike_at_random(ROLES_MOVE).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn after_any_fault_the_other_sorts_of_grant_fare_as_well() {
    strike_at_random(SORTS_OF_GRANT_MOVE).await;
}

async fn strike_at_random(story: Story) {
    use Fault::{
        CutAfter, CutBefore, Deny, ExpireSession, SucceedWithoutEffect, TooManyRequests,
        Unavailable,
    };
    let statements = statements_of_a_clean_run(story).await;
    let cases = std::env::var("REGRANT_TEST_FAULTS").map_or(42, |count| count.parse().unwrap());
    let case = |seed: u64| {
        tokio::spawn(async move {
            let (mut random, account) = (
                fastrand::Rng::with_seed(seed),
                Account::new(story.estate).await,
            );
            let fault = [
                CutAfter,
                CutBefore,
                TooManyRequests,
                Unavailable,
                ExpireSession,
                Deny,
                SucceedWithoutEffect,
            ][seed as usize % 7];
            let is_lasting = random.u8(..5) == 0;
            // Reads outnumber writes by far, so half of the cases aim at the writes.
            let trigger = match random.bool() || fault == SucceedWithoutEffect {
                true if random.bool() => {
                    Trigger::statement_containing("GRANT ", random.usize(1..=8))
                }
                true => Trigger::statement_containing("REVOKE ", random.usize(1..=2)),
                false => Trigger::statement(random.usize(1..=statements)),
            };
            let what = format!("seed {seed}: {fault:?}, {trigger:?}, lasting: {is_lasting}");
            account.inject(
                trigger.times(if is_lasting { usize::MAX } else { 1 }),
                fault,
            );
            let result = survive(story, &account, &what, || _ = account.clear_faults()).await;
            assert!(
                result.is_ok() || is_lasting || fault == Deny,
                "{what}: {result:?}"
            );
            result.is_ok()
        })
    };
    let outcomes: Vec<bool> = stream::iter(0..cases)
        .map(case)
        .buffer_unordered(24)
        .map(|outcome| outcome.unwrap())
        .collect()
        .await;
    let finished = outcomes.iter().filter(|&&is_ok| is_ok).count();
    println!(
        "{cases} faults: {finished} runs finished, and {} failed cleanly",
        outcomes.len() - finished
    );
    assert!(0 < finished && finished < outcomes.len());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_connection_cut_at_any_request_is_outlasted() {
    let case = |nth: usize| {
        tokio::spawn(async move {
            let mut account = Account::new(ESTATE).await;
            let proxy = Proxy::start(account.port).unwrap();
            account.port = proxy.port();
            let gaps = account.watch(KEPT);
            proxy.inject(
                nth,
                if nth.is_multiple_of(2) {
                    proxy::Fault::CutAfter
                } else {
                    proxy::Fault::CutBefore
                },
            );
            account.try_apply(POLICY).await.unwrap();
            assert_eq!(
                (proxy.clear_faults(), gaps.lock().unwrap().len()),
                (0, 0),
                "request {nth}"
            );
        })
    };
    // A long run, with `REGRANT_TEST_FAULTS` set, cuts at each request in turn.
    let stride = if std::env::var("REGRANT_TEST_FAULTS").is_ok() {
        1
    } else {
        5
    };
    let requests = (1..=statements_of_a_clean_run(ROLES_MOVE).await + 1).step_by(stride);
    println!("cutting at {} requests", requests.clone().count());
    stream::iter(requests)
        .map(case)
        .buffer_unordered(8)
        .for_each(async |outcome| outcome.unwrap())
        .await;
}

#[tokio::test]
async fn chunks_polling_expiry_and_a_throttled_login_change_nothing() {
    let account = Account::with(
        Options::default()
            .chunk_rows(7)
            .poll_every(40)
            .token_lifetime(45),
        ESTATE,
    )
    .await;
    account.inject(Trigger::login(1).times(2), Fault::TooManyRequests);
    account.inject(Trigger::poll(1), Fault::Unavailable);
    account.inject(Trigger::chunk(1), Fault::CutBefore);
    survive(ROLES_MOVE, &account, "awkward", || {
        assert_eq!(account.clear_faults(), 0)
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn a_service_that_restarts_during_the_writes_is_outlasted() {
    let account = Account::new(ESTATE).await;
    account.inject(
        Trigger::statement_containing("GRANT OWNERSHIP", 1),
        Fault::CutAfter,
    );
    account.inject(
        Trigger::statement_containing("GRANT OWNERSHIP", 2),
        Fault::Unavailable,
    );
    account.inject(
        Trigger::statement_containing("GRANT OWNERSHIP", 3),
        Fault::ExpireSession,
    );
    account.inject(Trigger::login(2).times(2), Fault::CutBefore);
    survive(ROLES_MOVE, &account, "restart", || {
        assert_eq!(account.clear_faults(), 0)
    })
    .await
    .unwrap();
}

#[tokio::test]
async fn a_grant_without_effect_stops_the_revokes_that_rely_on_it() {
    let account = Account::new(ESTATE).await;
    account.inject(
        Trigger::statement_containing("GRANT ROLE", 1).times(usize::MAX),
        Fault::SucceedWithoutEffect,
    );
    let error = account.try_apply(POLICY).await.unwrap_err();
    assert!(
        error
            .to_string()
            .contains("user:ANN is not a member of NEW"),
        "{error}"
    );
    assert!(
        account
            .writes()
            .iter()
            .all(|sql| !sql.starts_with("REVOKE") && !sql.contains("OWNERSHIP"))
    );
}

#[tokio::test]
async fn a_failure_says_what_was_done_failed_and_not_tried() {
    let account = Account::new(ESTATE).await;
    account.inject(
        Trigger::statement_containing("GRANT INSERT", 1),
        Fault::Deny,
    );
    let error = survive(ROLES_MOVE, &account, "denied", || {})
        .await
        .unwrap_err();
    let statements = error.record().unwrap().targets()[0]
        .statements()
        .map(|(sql, status)| format!("{status:?}: {sql}\n"));
    insta::assert_snapshot!(format!("{error}\n{}", statements.collect::<String>()));
}

#[tokio::test]
async fn an_object_that_vanishes_during_the_run_does_not_fail_it() {
    let account = Account::new(&format!("{ESTATE} CREATE TABLE db.public.scratch (a INT)")).await;
    let plan = account.plan(POLICY).await;
    account.execute("DROP TABLE db.public.scratch").unwrap();
    plan.apply(&Consent::default().allow("all")).await.unwrap();
    assert!(account.plan(POLICY).await.is_empty());
}

#[tokio::test]
async fn two_applies_at_once_both_end_well() {
    let account = Account::new(ESTATE).await;
    let (gaps, consent) = (account.watch(KEPT), Consent::default().allow("all"));
    let (first, second) = (account.plan(POLICY).await, account.plan(POLICY).await);
    tokio::try_join!(first.apply(&consent), second.apply(&consent)).unwrap();
    assert!(account.plan(POLICY).await.is_empty() && gaps.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_stop_sends_nothing_more_and_records_exactly_what_was_sent() {
    let mut account = Account::new(&repeat(100, |n| format!("CREATE WAREHOUSE w{n}"))).await;
    let (policy, calm) = (
        "grants: [{ to: public, privileges: usage, warehouses: '*' }]",
        account.options.clone(),
    );
    account.options.stop = Default::default();
    let stop = account.options.stop.clone();
    account.options = account.options.clone().on_event(move |_, event| {
        if matches!(event, Event::Progress { .. }) {
            stop.request();
        }
    });
    let error = account.try_apply(policy).await.unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Stopped);
    let (sent, record) = (account.writes(), &error.record().unwrap().targets()[0]);
    assert!((1..100).contains(&sent.len()));
    for (sql, status) in record.statements() {
        assert_eq!(
            status,
            if sent.iter().any(|sent| sent == sql) {
                Status::Done
            } else {
                Status::NotTried
            }
        );
    }
    account.options = calm;
    assert_eq!(
        account.converge(policy).await.matches("GRANT").count(),
        100 - sent.len()
    );
}

#[tokio::test]
async fn a_login_or_a_statement_that_gets_no_answer_ends_at_the_timeout() {
    let mut account = Account::new(ESTATE).await;
    account.options.timeout = Duration::from_secs(2);
    account.inject(
        Trigger::statement_containing("SHOW ROLES", 1),
        Fault::InProgress { polls: usize::MAX },
    );
    let of_statement = account.try_plan(POLICY).await.unwrap_err();
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    account.port = silent.local_addr().unwrap().port();
    let of_login = account.try_plan(POLICY).await.unwrap_err();
    for error in [of_statement, of_login] {
        assert!(
            error
                .to_string()
                .contains("no answer came in 2s, which is what `Options::timeout` allows"),
            "{error}"
        );
    }
}
