//! Cut and delayed connections, and a restarted server.

use std::cell::Cell;
use std::collections::BTreeSet;
use std::time::Duration;

use fastrand::Rng;
use futures_util::future::join;
use regrant_core::{Error, Operation, Record, Status};
use regrant_testcontainers::postgres::{ADMIN, PASSWORD};
use regrant_testcontainers::proxy::{Fault, Proxy};
use tokio_postgres::Client;

use crate::concurrency::{holding, patient, until_blocked};
use crate::rig::{Rig, connect, options_for, policy, rounds, try_apply};

const DATABASES: [&str; 2] = ["shop", "other"];
const SETUP: &str = "CREATE ROLE app; CREATE ROLE old; CREATE ROLE new;
    CREATE TABLE kept (); CREATE TABLE lost (); CREATE TABLE gained (); CREATE DATABASE other TEMPLATE shop;";

/// `app` reads `kept` through `old` at first, and is to read it through `new`.
const BEFORE: &str =
    "REVOKE ALL ON kept, lost, gained FROM app, old, new; GRANT SELECT ON kept, lost TO old;
    REVOKE new FROM app; GRANT old TO app";
const AFTER: &str = "roles: { app: { member_of: new }, old: {}, new: {} }
grants: { to: new, privileges: select, tables: [public.kept, public.gained] }";

/// Who holds which table or role, from one snapshot.
const HOLDINGS: &str = "
    SELECT grantee::regrole::text, 'public.' || relname FROM pg_class, aclexplode(relacl) WHERE relnamespace = 'public'::regnamespace
    UNION SELECT member::regrole::text, roleid::regrole::text FROM pg_auth_members";

async fn holdings(client: &Client) -> BTreeSet<(String, String)> {
    client
        .query_typed(HOLDINGS, &[])
        .await
        .unwrap()
        .iter()
        .map(|row| (row.get(0), row.get(1)))
        .collect()
}

async fn assert_kept(clients: &[Client]) {
    for client in clients {
        let held = holdings(client).await;
        let holds = |who: &str, what: &str| held.contains(&(who.to_owned(), what.to_owned()));
        assert!(
            ["old", "new"]
                .iter()
                .any(|role| holds("app", role) && holds(role, "public.kept")),
            "a gap: {held:?}"
        );
    }
}

/// What the record calls done has happened, and what it calls undone has not.
async fn assert_truthful(result: &Result<Record, Error>, clients: &[Client]) {
    let record = result.as_ref().map_or_else(Error::record, Some);
    let changes: Vec<_> = record
        .iter()
        .flat_map(|record| record.targets()[0].changes())
        .collect();
    for (item, status) in &changes {
        let database = DATABASES
            .iter()
            .position(|&name| item.database.as_deref() == Some(name))
            .unwrap_or(0);
        let is_held = holdings(&clients[database])
            .await
            .contains(&(item.principal.clone(), item.object.clone()));
        let has_happened =
            is_held == matches!(item.action, Operation::Grant | Operation::AddMember);
        match status {
            // A run that ends well has learnt what became of everything.
            Status::Unknown if result.is_ok() => {
                assert!(
                    changes.contains(&(item.clone(), Status::Proved)),
                    "{item:?} was never proved"
                )
            }
            Status::Unknown => {}
            _ => assert_eq!(
                has_happened,
                matches!(status, Status::Done | Status::Proved),
                "{status:?}: {item:?}"
            ),
        }
    }
}

#[tokio::test]
async fn after_any_fault_nothing_kept_was_missing_and_the_next_run_converges() {
    let rig = Rig::new(SETUP);
    let sessions = [
        rig.session().await,
        connect(&rig.server.admin_url(DATABASES[1])).await,
    ];
    let proxy = Proxy::start(rig.server.port()).unwrap();
    let url = format!(
        "postgres://{ADMIN}:{PASSWORD}@127.0.0.1:{}/shop?sslmode=disable",
        proxy.port()
    );
    let (mut struck, mut survived, mut rng) = (0, 0, Rng::with_seed(8));
    let wanted = rounds("REGRANT_TEST_FAULTS", 1);
    // Each pass spoils every request in turn, of an apply on two databases and then of one on a
    // single database.
    for count in [2, 1].into_iter().cycle() {
        let clients = &sessions[..count];
        let policy = policy(&format!(
            "scope: {{ databases: {:?} }}\n{AFTER}",
            &DATABASES[..count]
        ));
        for nth in 1.. {
            for client in clients {
                client.batch_execute(BEFORE).await.unwrap();
            }
            let fault = rng.choice([
                Fault::CutBefore,
                Fault::CutAfter,
                Fault::CutAfter,
                Fault::Delay(Duration::from_millis(30)),
            ]);
            // The network either mends at once, or stays down so that no retry can help.
            let outage = if rng.bool() { 0 } else { 50 };
            proxy.inject(nth, fault.unwrap());
            (1..=outage).for_each(|later| proxy.inject(nth + later, Fault::CutBefore));
            let is_over = Cell::new(false);
            let apply = async {
                let result = try_apply(&policy, &options_for(&url)).await;
                is_over.set(true);
                result
            };
            let watch = async {
                while !is_over.get() {
                    assert_kept(clients).await;
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
            };
            let (result, ()) = join(apply, watch).await;
            if proxy.clear_faults() > outage {
                result.unwrap();
                break;
            }
            assert_kept(clients).await;
            assert_truthful(&result, clients).await;
            if result.is_err() {
                try_apply(&policy, &rig.options()).await.unwrap();
            }
            assert!(
                policy.plan(&rig.options()).await.unwrap().is_empty(),
                "request {nth}"
            );
            (struck, survived) = (struck + 1, survived + u64::from(result.is_ok()));
        }
        if count == 1 && struck >= wanted {
            break;
        }
    }
    println!(
        "{struck} faults; {survived} runs ended well by themselves, and the rest on the next run"
    );
    assert!(0 < survived && survived < struck);
}

#[tokio::test]
async fn a_restart_between_two_databases_leaves_no_gap() {
    let rig = Rig::new(&format!("{SETUP} {BEFORE};\n\\c other\n{BEFORE}"));
    let policy = policy(&format!("scope: {{ databases: {DATABASES:?} }}\n{AFTER}"));
    let _blocker = holding(&rig, "GRANT TRIGGER ON gained TO PUBLIC").await;
    let restart = async {
        until_blocked(&rig, 1).await;
        rig.server.restart().unwrap();
    };
    let (result, ()) = join(try_apply(&policy, &patient(&rig)), restart).await;
    let clients = [
        rig.session().await,
        connect(&rig.server.admin_url(DATABASES[1])).await,
    ];
    assert_kept(&clients).await;
    assert_truthful(&result, &clients).await;
    try_apply(&policy, &rig.options()).await.unwrap();
    assert!(policy.plan(&rig.options()).await.unwrap().is_empty());
}
