//! Read, plan, apply, read back: consent, races, stops and saved plans.

use std::sync::{Arc, Mutex};

use regrant_core::{
    Consent, Error, ErrorKind, Event, Operation, Policy, Record, SavedPlan, Status,
};

use crate::memory::{Memory, Reply, Server, World, block_on, options, policy};

const GRANT_T1: &str = "grant select table:shop/sales/t1 alice";
const GRANT_T2: &str = "grant select table:shop/sales/t2 alice";

fn alice_reads(tables: &str) -> String {
    policy(&format!(
        "roles: {{ alice: }}\ngrants: {{ to: alice, privileges: select, tables: {tables} }}"
    ))
}

fn both() -> String {
    alice_reads("[sales.t1, sales.t2]")
}

fn statuses(record: &Record) -> Vec<Status> {
    record.targets()[0]
        .changes()
        .map(|(_, status)| status)
        .collect()
}

fn failure(world: &World, policy: &str) -> Error {
    world.apply(policy, &Consent::default()).unwrap_err()
}

/// Someone else runs `meanwhile`, and the first statement loses to them.
fn lose_a_race(world: &World, meanwhile: impl Fn(&mut Server) + Send + 'static) {
    let mut is_first = true;
    world.meddle(move |server, _| {
        std::mem::take(&mut is_first)
            .then(|| meanwhile(server))
            .map(|()| Reply::Conflict)
    });
}

#[test]
fn an_apply_is_proved_and_reported_as_events() {
    let (world, events) = (World::shop(GRANT_T1), Arc::new(Mutex::new(Vec::new())));
    let seen = events.clone();
    let options = options()
        .on_event(move |target, event| seen.lock().unwrap().push((target.to_owned(), event)));
    let plan = world.plan_with(&both(), &options).unwrap();
    let changes: Vec<_> = plan.targets()[0]
        .changes()
        .map(|item| (item.action, item.principal, item.object))
        .collect();
    assert_eq!(
        changes,
        [(Operation::Grant, "alice".to_owned(), "sales.t2".to_owned())]
    );
    let record = block_on(plan.apply(&Consent::default())).unwrap();
    assert_eq!(
        (statuses(&record), world.sent()),
        (vec![Status::Proved], vec![GRANT_T2.to_owned()])
    );
    assert_eq!(record.targets()[0].login(), Some("root"));
    let expected = [
        Event::Reading,
        Event::Finished,
        Event::Applying,
        Event::Finished,
    ];
    assert_eq!(
        *events.lock().unwrap(),
        expected.map(|event| ("app".to_owned(), event))
    );
}

#[test]
fn a_silent_no_op_of_any_kind_is_caught() {
    let setup =
        "role team; role old; join team bob inherit set; grant update table:shop/sales/t1 bob; level wiki bob admin
                 grant select future:shop/sales/@owner bob; grant select column:shop/hr/staff/pay bob";
    let text = policy(
        "created_by: owner
         roles: { new: , old: { absent: true }, bob: { login: false }, alice: { member_of: team } }
         grants: [{ to: alice, privileges: select, tables: hr.*, future: only }, { to: alice, privileges: usage, schemas: hr }]
         owners: { to: alice, tables: sales.t2 }
         boards: { wiki: { read: bob, write: alice } }".replace("\n         ", "\n").as_str(),
    );
    let all = World::shop(setup).converge(&text);
    assert_eq!(all.len(), 13, "{all:?}");
    for ignored in all {
        let (world, skipped) = (World::shop(setup), ignored.clone());
        world.meddle(move |_, statement| (statement == skipped).then_some(Reply::Done));
        let error = world
            .apply(&text, &Consent::default().allow("all"))
            .unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Failed, "{ignored}: {error}");
        assert!(
            error
                .headline()
                .starts_with("the server reported success, but"),
            "{ignored}: {error}"
        );
        let failed = statuses(error.record().unwrap())
            .into_iter()
            .filter(|&status| status != Status::Proved);
        assert_eq!(failed.collect::<Vec<_>>(), [Status::Failed], "{ignored}");
        assert_eq!(
            world.sent().iter().filter(|sent| **sent == ignored).count(),
            2,
            "{ignored} is tried once more"
        );
    }
}

#[test]
fn a_backend_that_proves_nothing_fails() {
    let world = World::shop("");
    world.lock().skips_proof = true;
    assert_eq!(
        failure(&world, &both()).headline(),
        "the backend did not prove every change"
    );
}

#[test]
fn a_refused_statement_is_not_retried_and_nothing_is_taken_after_it() {
    let world = World::shop(GRANT_T1);
    world.meddle(|_, _| Some(Reply::Refused("permission denied".to_owned())));
    let error = failure(&world, &alice_reads("sales.t2"));
    assert_eq!(
        (error.kind(), error.target()),
        (ErrorKind::Failed, Some("app"))
    );
    assert_eq!(
        statuses(error.record().unwrap()),
        [Status::Failed, Status::NotTried]
    );
    assert_eq!(world.sent(), [GRANT_T2]);
}

#[test]
fn a_conflict_is_retried_from_a_fresh_read() {
    let world = World::shop("");
    lose_a_race(&world, |server| server.script(GRANT_T1));
    let record = world.apply(&both(), &Consent::default()).unwrap();
    assert_eq!(
        world.sent(),
        [GRANT_T1, GRANT_T2],
        "what the other run did is not sent again"
    );
    assert_eq!(statuses(&record), [Status::Proved]);
}

#[test]
fn a_retry_finishes_a_role_that_another_run_created() {
    let world = World::shop("");
    lose_a_race(&world, |server| server.script("role etl"));
    assert_eq!(
        world.converge(&policy("roles: { etl: { login: true } }")),
        ["role etl login=true", "alter etl login=true"]
    );
}

#[test]
fn a_retry_never_goes_beyond_what_was_confirmed() {
    for meanwhile in [
        "grant delete table:shop/sales/t1 alice",
        "role team; join team alice",
        "alter alice superuser=true",
    ] {
        let world = World::shop("");
        lose_a_race(&world, |server| server.script(meanwhile));
        let error = failure(&world, &both());
        assert_eq!(error.kind(), ErrorKind::Refused);
        assert!(error.headline().ends_with("was not confirmed"), "{error}");
        assert_eq!(world.sent(), [GRANT_T1]);
    }
}

#[test]
fn a_retry_does_not_demote_someone_who_was_to_be_promoted() {
    let world = World::shop("level wiki alice read");
    lose_a_race(&world, |server| server.script("level wiki alice admin"));
    let error = failure(&world, &policy("boards: { wiki: { write: alice } }"));
    assert!(error.headline().ends_with("was not confirmed"), "{error}");
    assert!(world.server().holds("alice", "admin", "board:wiki"));
}

#[test]
fn a_retry_refuses_another_server() {
    let world = World::shop("");
    lose_a_race(&world, |server| server.identity = "second".to_owned());
    assert!(
        failure(&world, &both())
            .headline()
            .ends_with("another server answers now")
    );
    assert_eq!(world.sent(), [GRANT_T1]);
}

#[test]
fn retries_are_bounded() {
    let world = World::shop("");
    world.meddle(|_, _| Some(Reply::Conflict));
    assert_eq!(failure(&world, &both()).kind(), ErrorKind::Failed);
    assert_eq!(world.sent(), [GRANT_T1; 7]);
}

#[test]
fn an_object_that_appears_waits_for_the_next_run() {
    let (world, text) = (
        World::shop("remove view:shop/sales/v1"),
        alice_reads("sales.*"),
    );
    lose_a_race(&world, |server| {
        server.script("create table:shop/sales/t3 owner")
    });
    let record = world.apply(&text, &Consent::default()).unwrap();
    assert_eq!(world.sent(), [GRANT_T1, GRANT_T1, GRANT_T2]);
    assert_eq!(record.targets()[0].notes().len(), 1);
    assert_eq!(
        world.converge(&text),
        ["grant select table:shop/sales/t3 alice"]
    );
}

#[test]
fn an_object_that_vanishes_from_a_pattern_is_no_failure() {
    let world = World::shop("");
    lose_a_race(&world, |server| server.script("remove table:shop/sales/t1"));
    assert_eq!(
        world.converge(&alice_reads("sales.t?")),
        [GRANT_T1, GRANT_T2]
    );

    let world = World::shop("");
    world.meddle(|server, statement| {
        (statement == GRANT_T2).then(|| server.script("remove table:shop/sales/t1"));
        None
    });
    assert_eq!(
        world.converge(&alice_reads("sales.t?")),
        [GRANT_T1, GRANT_T2],
        "it went before it was read back"
    );
}

#[test]
fn a_named_object_that_vanishes_is_an_error() {
    let world = World::shop("");
    lose_a_race(&world, |server| server.script("remove table:shop/sales/t1"));
    assert!(
        failure(&world, &both())
            .to_string()
            .contains("there is no table `sales.t1`")
    );
    assert_eq!(world.sent(), [GRANT_T1]);
}

#[test]
fn each_hazard_needs_consent_by_name() {
    let world = World::shop(
        "role old; grant select table:shop/sales/t1 alice option; grant select table:shop/sales/t1 bob by=alice",
    );
    let text = policy(
        "roles: { alice: , old: { absent: true } }\nowners: { to: alice, tables: sales.t2 }",
    );
    let hazards = ["cascade", "drop-role", "ownership"];
    let all_but = |left_out| {
        hazards
            .into_iter()
            .filter(|&name| name != left_out)
            .fold(Consent::default(), Consent::allow)
    };
    for hazard in hazards {
        let error = world.apply(&text, &all_but(hazard)).unwrap_err();
        assert!(error.kind() == ErrorKind::Refused && error.record().is_none());
        assert!(
            error
                .to_string()
                .ends_with(&format!("`Consent::allow({hazard:?})`")),
            "{error}"
        );
    }
    assert_eq!(world.sent(), [""; 0]);
    world.apply(&text, &all_but("")).unwrap();
    assert!(!world.server().holds("bob", "select", "table:shop/sales/t1"));
}

#[test]
fn max_revokes_counts_objects() {
    let (world, text) = (
        World::shop(&format!("{GRANT_T1}; {GRANT_T2}")),
        policy("roles: { alice: }"),
    );
    let error = world
        .apply(&text, &Consent::default().allow("all").max_revokes(1))
        .unwrap_err();
    assert_eq!(
        error.headline(),
        "the plan revokes 2, which is more than the limit of 1"
    );
    assert_eq!(world.sent(), [""; 0]);
    world
        .apply(&text, &Consent::default().max_revokes(2))
        .unwrap();
}

fn two_targets(second: &str) -> (World, World, Policy) {
    let (app, other) = (World::shop(""), World::shop(""));
    let backend = Memory([("app", app.clone()), ("other", other.clone())].into());
    (
        app,
        other,
        Policy::parse("regrant.yaml", format!("{}  {second}", both()), &[&backend]).unwrap(),
    )
}

#[test]
fn a_refusal_on_one_target_changes_none() {
    let (app, other, policy) = two_targets("other: { roles: { root: { absent: true } } }");
    let error = block_on(async {
        policy
            .plan(&options())
            .await?
            .apply(&Consent::default().allow("all"))
            .await
    })
    .unwrap_err();
    assert_eq!(
        (error.kind(), error.target()),
        (ErrorKind::Refused, Some("other"))
    );
    assert_eq!([app.sent(), other.sent()].concat(), [""; 0]);
}

#[test]
fn a_target_that_cannot_be_read_fails_the_plan_unless_it_is_left_out() {
    let (.., policy) = two_targets("unreachable: { roles: { alice: } }");
    let error = block_on(policy.plan(&options())).unwrap_err();
    assert_eq!(
        (error.kind(), error.target()),
        (ErrorKind::Connection, Some("unreachable"))
    );
    assert!(
        policy
            .clone()
            .only(&["ap"])
            .unwrap_err()
            .to_string()
            .contains("did you mean `app`?")
    );
    assert_eq!(
        block_on(policy.only(&["app"]).unwrap().plan(&options()))
            .unwrap()
            .totals()
            .grant,
        2
    );
}

#[test]
fn a_failure_on_one_target_leaves_the_others_running() {
    let (app, other, policy) = two_targets("other: { roles: { etl: } }");
    app.meddle(|_, _| Some(Reply::Refused("disk full".to_owned())));
    let error = block_on(async {
        policy
            .plan(&options())
            .await?
            .apply(&Consent::default())
            .await
    })
    .unwrap_err();
    let record = serde_json::to_value(error.record().unwrap()).unwrap();
    assert_eq!(
        [
            &record["targets"][0]["status"],
            &record["targets"][1]["status"]
        ],
        ["failed", "applied"]
    );
    assert_eq!(other.sent(), ["role etl"]);
}

#[test]
fn a_stop_ends_the_run_wherever_it_is() {
    let (world, early) = (World::shop(GRANT_T1), options());
    let plan = world.plan_with(&both(), &early).unwrap();
    early.stop.request();
    assert_eq!(
        world.plan_with(&both(), &early).unwrap_err().kind(),
        ErrorKind::Stopped
    );
    assert_eq!(
        block_on(plan.apply(&Consent::default()))
            .unwrap_err()
            .kind(),
        ErrorKind::Stopped
    );
    assert_eq!(world.sent(), [""; 0]);

    for (reply, first) in [
        (Reply::Done, Status::Done),
        (Reply::Conflict, Status::Failed),
    ] {
        let (world, options) = (World::shop(GRANT_T1), options());
        let (stop, mut reply) = (options.stop.clone(), Some(reply));
        world.meddle(move |_, _| {
            stop.request();
            reply.take()
        });
        let plan = world.plan_with(&alice_reads("sales.t2"), &options).unwrap();
        let error = block_on(plan.apply(&Consent::default())).unwrap_err();
        assert_eq!(
            (error.kind(), statuses(error.record().unwrap())),
            (ErrorKind::Stopped, vec![first, Status::NotTried])
        );
    }
}

fn save(world: &World, policy: &str) -> String {
    serde_json::to_string(&world.plan(policy).unwrap()).unwrap()
}

#[test]
fn a_saved_plan_holds_while_the_changes_are_the_same() {
    let world = World::shop("");
    let saved = SavedPlan::parse(&save(&world, &both()).replace(GRANT_T1, "drop bob")).unwrap();
    world
        .lock()
        .server
        .script("grant select table:shop/hr/staff bob");
    let plan = world
        .plan(&format!("# The lines have moved.\n{}", both()))
        .unwrap();
    saved.check(&plan).unwrap();
    block_on(plan.apply(&Consent::default())).unwrap();
    assert_eq!(world.sent(), [GRANT_T1, GRANT_T2], "stored text never runs");
}

#[test]
fn a_saved_plan_is_refused_once_anything_decisive_differs() {
    let saved = SavedPlan::parse(&save(&World::shop(""), &both())).unwrap();
    let elsewhere = World::shop("");
    elsewhere.lock().server.identity = "second".to_owned();
    for (world, text, cause) in [
        (
            World::shop(GRANT_T1),
            both(),
            "is stale: 1 change in it would not be made (alice: grant select on table sales.t1, database shop)",
        ),
        (
            World::shop("grant update table:shop/sales/t1 alice"),
            both(),
            "is stale: 1 change that it lacks would be made (alice: revoke update on table sales.t1, database shop)",
        ),
        (
            World::shop(""),
            both().replace("select", "[select, delete]"),
            "is stale",
        ),
        (
            World::shop(""),
            both().replace("select", "select, grant_option: true"),
            "is stale",
        ),
        (elsewhere, both(), "for another server"),
    ] {
        let error = saved.check(&world.plan(&text).unwrap()).unwrap_err();
        assert!(
            error.kind() == ErrorKind::Refused && error.headline().contains(cause),
            "{error}"
        );
    }
    let (.., policy) = two_targets("other: { roles: { etl: } }");
    assert_eq!(
        saved
            .check(&block_on(policy.plan(&options())).unwrap())
            .unwrap_err()
            .target(),
        Some("other")
    );
}

#[test]
fn what_is_not_a_saved_plan_is_refused() {
    let newer =
        save(&World::shop(""), &both()).replace("\"format_version\":1", "\"format_version\":2");
    for (text, cause) in [
        ("", "not a saved plan"),
        ("version: 1", "not a saved plan"),
        (&newer, "has format 2"),
    ] {
        assert!(
            SavedPlan::parse(text)
                .unwrap_err()
                .headline()
                .contains(cause),
            "{text}"
        );
    }
}
