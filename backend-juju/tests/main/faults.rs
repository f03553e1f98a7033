//! A fault at each request in turn. Kept access is never missing, the record is true, and a second
//! run converges.

use std::time::Duration;

use futures_util::{StreamExt, stream};
use regrant_core::{Error, ErrorKind, Event, Operation, Record, Status};
use regrant_testcontainers::juju::{Fault, Object, PASSWORD, Version};

use crate::rig::{Rig, any_hazard, text};

const USERS: [&str; 4] = ["ann@ex.com", "bob@ex.com", "cat@ex.com", "dan@ex.com"];
const LADDERS: [(&str, &str, &[&str]); 3] = [
    ("clouds", "aws", &["none", "add-model", "admin"]),
    (
        "models",
        "own@ex.com/web",
        &["none", "read", "write", "admin"],
    ),
    (
        "offers",
        "own@ex.com/db.pg",
        &["none", "read", "consume", "admin"],
    ),
];

fn object(key: &str, name: &str) -> Object {
    match key {
        "clouds" => Object::cloud(name),
        "models" => Object::model(name),
        "offers" => Object::offer(name),
        _ => Object::Controller,
    }
}

/// Random levels before and after, and someone who has left.
struct Scenario {
    version: Version,
    seed: String,
    policy: String,
    moves: Vec<(&'static str, Object, &'static str, &'static str)>,
    /// The consumers who are to keep `consume`.
    kept: Vec<&'static str>,
}

impl Scenario {
    fn new(number: u64) -> Self {
        let version = Version::ALL[number as usize % Version::ALL.len()];
        let mut random = fastrand::Rng::with_seed(number);
        let leaver = if version == Version::Jaas {
            "mal@ex.com"
        } else {
            "mal"
        };
        let mut seed = format!("users: {{ {leaver}: {{ access: superuser }} }}\n");
        let (mut policy, mut moves, mut kept) = (
            String::new(),
            vec![(leaver, Object::Controller, "superuser", "none")],
            Vec::new(),
        );
        for (key, name, levels) in LADDERS {
            let pairs = USERS.map(|user| {
                (
                    user,
                    random.usize(..levels.len()),
                    random.usize(..levels.len()),
                )
            });
            let held: String = pairs
                .iter()
                .map(|&(user, from, _)| format!(", {user}: {}", levels[from]))
                .collect();
            let consumers = pairs
                .iter()
                .filter(|(_, from, _)| key == "offers" && *from >= 2);
            kept.extend(
                consumers
                    .clone()
                    .filter(|(.., to)| *to >= 2)
                    .map(|(user, ..)| *user),
            );
            let relations = if key == "offers" {
                format!(
                    ", relations: {:?}",
                    consumers.map(|(user, ..)| user).collect::<Vec<_>>()
                )
            } else {
                String::new()
            };
            seed += &format!(
                "{key}: {{ {name}: {{ users: {{ {leaver}: admin{held} }}{relations} }} }}\n"
            );
            let list = |level| {
                format!(
                    "{}: {:?}",
                    levels[level],
                    pairs
                        .iter()
                        .filter(|(.., to)| *to == level)
                        .map(|(user, ..)| user)
                        .collect::<Vec<_>>()
                )
            };
            policy += &format!(
                "{key}: {{ {name}: {{ {} }} }}\n",
                (1..levels.len()).map(list).collect::<Vec<_>>().join(", ")
            );
            moves.extend(
                pairs.map(|(user, from, to)| (user, object(key, name), levels[from], levels[to])),
            );
            moves.push((leaver, object(key, name), "admin", "none"));
        }
        Self {
            version,
            seed,
            policy: format!("{policy}---\npeople: {{ {leaver}: {{ offboarded: true }} }}"),
            moves,
            kept,
        }
    }

    /// Whether each request of an undisturbed apply is a write.
    async fn requests(&self) -> Vec<bool> {
        let rig = Rig::start(self.version, &self.seed).await;
        rig.try_apply(&self.policy, &any_hazard()).await.unwrap();
        let writes = rig.writes();
        rig.sim
            .calls()
            .iter()
            .map(|call| writes.contains(call))
            .collect()
    }

    /// Whether the first run got through.
    async fn survive(&self, nth: usize, fault: Fault, times: usize) -> bool {
        let case = format!(
            "{:?}, {times} x {fault:?} from request {nth}\n{}{}",
            self.version, self.seed, self.policy
        );
        let mut rig = Rig::start(self.version, &self.seed).await;
        if fault == Fault::NeverAnswer {
            rig = rig.with("JUJU_CONNECTION_TIMEOUT", "2");
        }
        (nth..nth + times).for_each(|nth| rig.sim.inject(nth, fault));
        let result = rig.try_apply(&self.policy, &any_hazard()).await;
        self.check_record(&rig, &result, &case);
        rig.sim.clear_faults();
        let rig = rig.with("JUJU_CONNECTION_TIMEOUT", "");
        match result {
            Ok(_) => assert!(rig.plan(&self.policy).await.is_empty(), "{case}"),
            Err(_) => drop(rig.converge(&self.policy).await),
        }
        for (user, object, from, to) in &self.moves {
            let mut expected = vec![*from, *to];
            expected.dedup();
            let history: Vec<_> = rig
                .sim
                .history(user, object)
                .into_iter()
                .map(|level| level.unwrap_or("none"))
                .collect();
            assert_eq!(history, expected, "{user} on {object}: {case}");
        }
        assert!(
            rig.sim
                .suspended_relations()
                .iter()
                .all(|relation| !self.kept.contains(&relation.user.as_str())),
            "{case}"
        );
        result.is_ok()
    }

    fn check_record(&self, rig: &Rig, result: &Result<Record, Error>, case: &str) {
        let Some(record) = result.as_ref().map_or_else(Error::record, Some) else {
            return assert_eq!(rig.sim.changed(), [], "{case}");
        };
        let changes: Vec<_> = record.targets()[0].changes().collect();
        for (item, status) in &changes {
            let has_happened = match item.action {
                Operation::AlterRole => rig.sim.is_disabled(&item.principal),
                _ => {
                    rig.sim.level(
                        &item.principal,
                        &object(&format!("{}s", item.kind), &item.object),
                    ) == item.to.as_deref()
                }
            };
            let was_tried_before = changes.iter().filter(|(other, _)| other == item).count() > 1;
            match status {
                Status::Proved | Status::Done => assert!(has_happened, "{item:?}: {case}"),
                Status::NotTried | Status::Failed => {
                    assert!(!has_happened || was_tried_before, "{item:?}: {case}")
                }
                _ => {}
            }
        }
        for (user, _) in rig.sim.changed() {
            assert!(
                changes.iter().any(|(item, _)| item.principal == user),
                "{user} is not in the record: {case}"
            );
        }
    }
}

fn scenarios() -> impl Iterator<Item = Scenario> {
    seeds("REGRANT_TEST_ESTATES", 4).map(Scenario::new)
}

fn seeds(variable: &str, usual: u64) -> std::ops::Range<u64> {
    0..std::env::var(variable).map_or(usual, |count| count.parse().unwrap())
}

/// Strikes at each request that `pick` takes, by its number and whether it writes. Returns how many
/// first runs got through, and of how many.
async fn sweep(fault: Fault, times: usize, pick: impl Fn(usize, bool) -> bool) -> (usize, usize) {
    let mut outcomes = Vec::new();
    for scenario in scenarios() {
        let places = (1..)
            .zip(scenario.requests().await)
            .filter(|&(nth, is_write)| pick(nth, is_write));
        let runs = places.map(|(nth, _)| scenario.survive(nth, fault, times));
        outcomes.extend(
            stream::iter(runs)
                .buffer_unordered(16)
                .collect::<Vec<_>>()
                .await,
        );
    }
    let counts = (
        outcomes.iter().filter(|&&got_through| got_through).count(),
        outcomes.len(),
    );
    println!(
        "{times} x {fault:?}: {} of {} first runs got through",
        counts.0, counts.1
    );
    counts
}

#[tokio::test]
async fn after_any_fault_nothing_kept_was_missing_and_the_next_run_converges() {
    use Fault::{CutAfter, CutBefore, Delay, NeverAnswer, SucceedWithoutEffect};
    let case = async |seed: u64| {
        let (mut random, scenario) = (fastrand::Rng::with_seed(!seed), Scenario::new(seed));
        // Several cuts in a row are a controller that restarts, and 200 are one that stays away.
        let (fault, times) = [
            (CutBefore, 1),
            (CutAfter, 1),
            (CutAfter, 3),
            (CutAfter, 200),
            (Delay(Duration::from_millis(30)), 1),
            (NeverAnswer, 1),
            (SucceedWithoutEffect, 1),
        ][seed as usize % 7];
        // Reads outnumber writes by far, so half of the cases aim at the writes.
        let only_writes = random.bool() || fault == SucceedWithoutEffect;
        let places = (1..)
            .zip(scenario.requests().await)
            .filter(|&(_, is_write)| is_write || !only_writes);
        let nth = random
            .choice(places.map(|(nth, _)| nth).collect::<Vec<_>>())
            .unwrap();
        let got_through = scenario.survive(nth, fault, times).await;
        // On 4.0, a cloud revoke without effect looks like what `everyone@external` gives, which no
        // retry would mend.
        let may_give_up = fault == SucceedWithoutEffect && scenario.version == Version::V4_0;
        assert!(
            got_through == (times < 200) || may_give_up,
            "seed {seed}: {times} x {fault:?} from request {nth}"
        );
        got_through
    };
    let outcomes: Vec<bool> = stream::iter(seeds("REGRANT_TEST_FAULTS", 28))
        .map(case)
        .buffer_unordered(8)
        .collect()
        .await;
    let finished = outcomes.iter().filter(|&&got_through| got_through).count();
    println!(
        "{} faults: {finished} runs finished, and {} failed cleanly",
        outcomes.len(),
        outcomes.len() - finished
    );
}

#[tokio::test]
async fn one_cut_is_ridden_out() {
    let (through, all) = sweep(Fault::CutAfter, 1, |_, _| true).await;
    assert_eq!(through, all);
    // For a read it is all one whether the cut comes before it or after.
    let (through, all) = sweep(Fault::CutBefore, 1, |_, is_write| is_write).await;
    assert_eq!(through, all);
}

#[tokio::test]
async fn an_outage_leaves_a_true_record() {
    let (through, _) = sweep(Fault::CutAfter, 200, |nth, is_write| {
        is_write || nth % 16 == 0
    })
    .await;
    assert_eq!(through, 0);
}

#[tokio::test]
async fn late_and_missing_answers_are_ridden_out() {
    let (through, all) = sweep(Fault::Delay(Duration::from_millis(30)), 1, |nth, _| {
        nth % 16 == 3
    })
    .await;
    assert_eq!(through, all);
    let (through, all) = sweep(Fault::NeverAnswer, 1, |nth, is_write| {
        nth <= 2 || (is_write && nth % 2 == 0)
    })
    .await;
    assert_eq!(through, all);
}

#[tokio::test]
async fn a_stop_ends_the_run_after_the_call_in_flight_is_proved() {
    for scenario in scenarios() {
        let mut rig = Rig::start(scenario.version, &scenario.seed).await;
        let (plain, stop) = (rig.options.environment.clone(), rig.options.stop.clone());
        rig.options = rig.options.on_event(move |_, event| {
            if matches!(event, Event::Progress { .. }) {
                stop.request();
            }
        });
        let result = rig.try_apply(&scenario.policy, &any_hazard()).await;
        scenario.check_record(&rig, &result, "a stop");
        assert_eq!(
            (result.unwrap_err().kind(), rig.writes().len()),
            (ErrorKind::Stopped, 1)
        );
        rig.options = regrant_core::Options::new(plain);
        rig.converge(&scenario.policy).await;
    }
}

#[tokio::test]
async fn two_applies_at_once_both_end_well() {
    for scenario in scenarios() {
        let rig = Rig::start(scenario.version, &scenario.seed).await;
        let (one, other, consent) = (
            rig.plan(&scenario.policy).await,
            rig.plan(&scenario.policy).await,
            any_hazard(),
        );
        tokio::try_join!(one.apply(&consent), other.apply(&consent)).unwrap();
        assert!(rig.plan(&scenario.policy).await.is_empty());
        assert!(
            scenario
                .moves
                .iter()
                .all(|(user, object, ..)| rig.sim.history(user, object).len() <= 2)
        );
    }
}

#[tokio::test]
async fn the_timeout_bounds_each_answer() {
    let mut rig = Rig::start(Version::V3_6, "").await;
    rig.options.timeout = Duration::from_millis(1500);
    (1..=5).for_each(|nth| rig.sim.inject_on("ListModels", nth, Fault::NeverAnswer));
    let error = rig
        .try_plan("exclusive: true")
        .await
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("no answer to ListModels in 1.5 s"),
        "{error}"
    );
}

/// An apply that creates, enables, joins, leaves and expires, under patterns and a `forbid` rule.
struct Reorganisation {
    version: Version,
    seed: &'static str,
    policy: &'static str,
}

impl Reorganisation {
    fn on(version: Version) -> Self {
        if version == Version::Jaas {
            return Self {
                version,
                seed: "
groups: { old: [ann@ex.com] }
controllers: { prod-1: { users: { bob@ex.com: admin } } }
offers: { own@ex.com/db.pg: { users: { 'group:old': consume, bob@ex.com: admin }, relations: [ann@ex.com, bob@ex.com] } }",
                policy: "
jaas_groups: { old: [], new: [ann@ex.com] }
jaas_roles: { readers: [jaas-group:new] }
backing_controllers: { 'prod-*': { add-model: bob@ex.com } }
offers: { '*/*.*': { consume: [jaas-role:readers, group:team], admin: { user: bob@ex.com, expires: 2020-01-01 } } }
forbid: { who: bob@ex.com, level: admin, offers: '*/*.*' }
---
groups: { team: [bob@ex.com] }",
            };
        }
        Self {
            version,
            seed: "
users: { old: { disabled: true } }
offers: { own@ex.com/db.pg: { users: { bob@ex.com: admin }, relations: [bob@ex.com] } }",
            policy: "
users: { old: , new: { password_env: JUJU_PASSWORD } }
models: { '*/*': { write: [old, new] } }
offers: { '*/db.*': { consume: group:team, admin: { user: bob@ex.com, expires: 2020-01-01 } } }
forbid: { who: bob@ex.com, level: admin, offers: '*/*.*' }
---
groups: { team: [bob@ex.com] }",
        }
    }

    async fn survive(&self, nth: usize, fault: Fault, times: usize) {
        let case = format!("{:?}, {times} x {fault:?} from request {nth}", self.version);
        let rig = Rig::start(self.version, self.seed).await;
        (nth..nth + times).for_each(|nth| rig.sim.inject(nth, fault));
        let first = rig.try_apply(self.policy, &any_hazard()).await;
        rig.sim.clear_faults();
        if let Err(error) = first {
            assert!(times > 1 || fault != Fault::CutAfter, "{case}: {error}");
            let second = rig.try_apply(self.policy, &any_hazard()).await;
            assert!(second.is_ok(), "{case}: {second:?}");
        }
        let plan = rig.plan(self.policy).await;
        assert!(
            plan.is_in_sync() && !plan.has_violations(),
            "{case}\n{}",
            text(&plan)
        );
        assert_eq!(rig.sim.suspended_relations(), [], "{case}");
        let history = rig
            .sim
            .history("bob@ex.com", &Object::offer("own@ex.com/db.pg"));
        assert_eq!(history, [Some("admin"), Some("consume")], "{case}");
        assert!(
            self.version == Version::Jaas || rig.sim.has_password("new", PASSWORD),
            "{case}"
        );
    }
}

#[tokio::test]
async fn a_fault_at_any_write_to_users_groups_or_patterns_leaves_no_gap() {
    let failure = Fault::Fail {
        code: "",
        message: "boom",
    };
    for &version in Version::ALL {
        let scenario = Reorganisation::on(version);
        let rig = Rig::start(version, scenario.seed).await;
        rig.try_apply(scenario.policy, &any_hazard()).await.unwrap();
        let writes = rig.writes();
        assert!(writes.len() >= 4, "{}", rig.transcript());

        let mut runs = Vec::new();
        for (nth, _) in (1..)
            .zip(rig.sim.calls())
            .filter(|(_, call)| writes.contains(call))
        {
            for fault in [
                Fault::CutBefore,
                Fault::CutAfter,
                Fault::SucceedWithoutEffect,
                failure,
            ] {
                runs.push(scenario.survive(nth, fault, 1));
            }
            runs.push(scenario.survive(nth, Fault::CutAfter, 200));
        }
        stream::iter(runs)
            .buffer_unordered(16)
            .collect::<()>()
            .await;
    }
}

#[tokio::test]
async fn many_grants_are_read_back_together_and_before_any_revoke() {
    let seed = "offers: { own@ex.com/db.pg: { users: { old@ex.com: consume } } }";
    let policy = |users: usize| {
        let users = Vec::from_iter((0..users).map(|number| format!("u{number}@ex.com")));
        format!(
            "offers: {{ own@ex.com/db.pg: {{ consume: [{}] }} }}",
            users.join(", ")
        )
    };
    let offer = Object::offer("own@ex.com/db.pg");
    let mut reads = Vec::new();
    for users in [1, 450] {
        let rig = Rig::start(Version::V4_0, seed).await;
        rig.try_apply(&policy(users), &any_hazard()).await.unwrap();
        reads.push(rig.sim.calls().len() - rig.writes().len());
    }
    assert_eq!(reads[0], reads[1]);

    let rig = Rig::start(Version::V4_0, seed).await;
    rig.sim
        .inject_on("ModifyOfferAccess", 2, Fault::SucceedWithoutEffect);
    rig.try_apply(&policy(450), &any_hazard()).await.unwrap();
    let transcript = rig.transcript();
    let mut items = transcript.lines().filter(|line| line.contains("@ex.com"));
    let revoke = items.position(|line| line.contains("old@ex.com"));
    assert_eq!(revoke, Some(450 + 100), "the lost call is sent again first");
    assert_eq!(rig.sim.level("old@ex.com", &offer), None);
}
