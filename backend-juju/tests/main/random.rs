//! A plan from a snapshot is the live plan, although the snapshot was taken with another policy.

use fastrand::Rng;
use regrant_core::{Environment, Options, Snapshots};
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::juju::Version;
use serde_json::{Value, json};

use crate::import::{SEED, shuffle};
use crate::rig::{Rig, assert_has, parse, text};

const USERS: [&str; 5] = [
    "ann@ex.com",
    "bob@ex.com",
    "cat@ex.com",
    "own@ex.com",
    "everyone@external",
];
const GROUPS: &str = "
groups: { analysts: [bob@ex.com, 'group:interns'], interns: [cat@ex.com], idle: [dan@ex.com] }";

fn any_rule(random: &mut Rng, levels: &[&str], principals: &[&str]) -> Value {
    let mut rule = json!({});
    for level in levels.iter().chain(&["none"]) {
        rule[level] = json!([]);
    }
    for principal in principals {
        if let Some(level) = levels.iter().chain(&["none"]).nth(random.usize(..7)) {
            rule[level].as_array_mut().unwrap().push(json!(principal));
        }
    }
    rule
}

fn any_policy(random: &mut Rng, version: Version) -> String {
    let leaver = (random.u8(..4) == 0).then(|| USERS[random.usize(..3)]);
    let mut principals = USERS.to_vec();
    principals.retain(|&user| Some(user) != leaver);
    if version == Version::Jaas {
        principals.push("jaas-group:analysts");
    }
    let mut target = json!({ "exclusive": random.bool() });
    if random.bool() {
        target["controller_access"] = any_rule(random, &["login", "superuser"], &principals);
    }
    for (key, name, levels) in [
        ("clouds", "aws", &["add-model", "admin"][..]),
        ("models", "own@ex.com/db", &["read", "write", "admin"]),
        ("models", "own@ex.com/web", &["read", "write", "admin"]),
        ("offers", "own@ex.com/db.pg", &["read", "consume", "admin"]),
        ("models", "*/w*", &["read", "write", "admin"]),
        ("offers", "own@ex.com/*.*", &["read", "consume", "admin"]),
    ] {
        if random.bool() {
            target[key][name] = any_rule(random, levels, &principals);
        }
    }
    if random.bool() {
        let who = ["*", USERS[1]][random.usize(..2)];
        target["forbid"] = json!({ "who": who, "level": "write", "models": "*/*" });
    }
    if version == Version::Jaas && random.bool() {
        target["jaas_groups"] = json!({ "interns": random.choose_multiple(USERS, 2) });
    }
    let mut text = String::new();
    for (key, value) in target.as_object().unwrap() {
        text += &format!("{key}: {value}\n");
    }
    match leaver {
        Some(leaver) => text + &format!("---\npeople: {{ {leaver}: {{ offboarded: true }} }}"),
        None => text,
    }
}

async fn snapshot(rig: &Rig, body: &str) -> Snapshots {
    let snapshots = parse(body).unwrap().snapshot(&rig.options).await.unwrap();
    Snapshots::parse(&snapshots.to_json().unwrap()).unwrap()
}

#[tokio::test]
async fn a_plan_from_a_snapshot_is_the_live_plan() {
    let estates = std::env::var("REGRANT_TEST_ESTATES").map_or(3, |count| count.parse().unwrap());
    // A controller tells of an external user who holds nothing else only when it is asked.
    let other_policy = format!("clouds: {{ gce: {{ add-model: {} }} }}", json!(USERS));
    for &version in Version::ALL {
        let groups = if version == Version::Jaas { GROUPS } else { "" };
        let mut rig = Rig::start(version, &format!("{SEED}{groups}")).await;
        let mut planned = 0;
        for seed in 0..estates {
            let mut random = Rng::with_seed(seed);
            shuffle(&rig, version, &mut random);
            rig.options.for_logins.clear();
            let snapshots = snapshot(&rig, &other_policy).await;
            for _ in 0..6 {
                let text = any_policy(&mut random, version);
                let policy = parse(&text).unwrap();
                let mut offline = Options::new(Environment::default());
                offline.for_logins = Vec::from_iter((random.u8(..4) == 0).then(|| USERS[0].into()));
                rig.options.for_logins = offline.for_logins.clone();

                let live = policy.plan(&rig.options).await;
                planned += u64::from(live.is_ok());
                if let Err(fault) = compare_plans(&live, &policy.plan_from(&snapshots, &offline)) {
                    panic!("{version:?}, seed {seed}\n{text}\n{fault}");
                }
            }
        }
        assert!(planned >= estates * 3, "{version:?}: only {planned} plans");
    }
}

#[tokio::test]
async fn whom_the_snapshot_did_not_ask_about_is_never_guessed() {
    let seed = "users: { eve@ex.com: { access: superuser } }\nmodels: { admin/db: {} }";
    let rig = Rig::start(Version::V3_6, seed).await;
    let snapshots = snapshot(&rig, "exclusive: true").await;
    let plan = |body| parse(body).unwrap().plan_from(&snapshots, &rig.options);
    let lack = "the snapshot lacks what the controller says of eve@ex.com";

    let leaver = "exclusive: true\n---\npeople: { eve@ex.com: { offboarded: true } }";
    for body in [
        leaver,
        "controller_access: { login: eve@ex.com }",
        "models: { admin/db: { none: eve@ex.com } }",
    ] {
        assert_has(&plan(body).unwrap_err().to_string(), lack);
    }
    let reader = plan("models: { admin/db: { read: eve@ex.com } }").unwrap();
    assert_has(&text(&reader), lack);

    let asked = snapshot(&rig, leaver).await;
    let policy = parse(leaver).unwrap();
    let live = policy.plan(&rig.options).await;
    assert!(!live.as_ref().unwrap().is_empty());
    compare_plans(&live, &policy.plan_from(&asked, &rig.options)).unwrap();

    let jaas = Rig::start(Version::Jaas, "groups: { empty: [] }").await;
    let policy = parse("controller_access: { superuser: jaas-group:empty }").unwrap();
    let stored = policy.plan_from(&snapshot(&jaas, "exclusive: true").await, &jaas.options);
    assert!(!stored.as_ref().unwrap().is_empty());
    compare_plans(&policy.plan(&jaas.options).await, &stored).unwrap();
}
