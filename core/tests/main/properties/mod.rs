//! The promises, on random servers and policies. The seed is fixed; `PROPTEST_CASES` asks for more
//! cases.

mod case;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use regrant_core::Consent;

use self::case::{Case, Rule, Standing};
use crate::memory::{LEVELS, Server, World, block_on, statements};

/// One apply that has succeeded.
struct Run {
    case: Case,
    world: World,
    before: Server,
    after: Server,
    hazards: BTreeSet<&'static str>,
}

/// What a random policy can get wrong against a random server.
const MISTAKES: [&str; 3] = [
    "cannot form a cycle",
    "another team's role",
    "a revoke on one column cannot narrow",
];

fn for_each_apply(seed: u64, check: impl Fn(&Run) -> TestCaseResult) {
    let cases = std::env::var("PROPTEST_CASES").map_or(600, |cases| cases.parse().unwrap());
    let config = Config {
        cases,
        rng_seed: RngSeed::Fixed(seed),
        failure_persistence: None,
        max_global_rejects: cases,
        ..Config::default()
    };
    let seen = RefCell::new(BTreeMap::<&str, u32>::new());
    let result = TestRunner::new(config).run(&case::case(), |case| {
        let (before, policy) = (case.server(), case.policy());
        let world = World::of(before.clone());
        let plan = match world.plan(&policy).map_err(|error| error.to_string()) {
            Err(error) if MISTAKES.iter().any(|mistake| error.contains(mistake)) => {
                return Err(TestCaseError::reject(error));
            }
            other => other.map_err(TestCaseError::fail)?,
        };
        prop_assert_eq!(&world.server(), &before, "planning changed the server");
        let hazards: BTreeSet<_> = plan.targets()[0]
            .hazards()
            .iter()
            .map(|hazard| hazard.name)
            .collect();
        let shown: Vec<String> = statements(&plan).into_iter().map(str::to_owned).collect();
        for word in plan.targets()[0]
            .changes()
            .map(|item| item.reason)
            .chain(hazards.iter().copied())
        {
            *seen.borrow_mut().entry(word).or_default() += 1;
        }
        let explain =
            |cause: String| TestCaseError::fail(format!("{cause}\n{policy}\n{}", shown.join("\n")));
        block_on(plan.apply(&Consent::default().allow("all")))
            .map_err(|error| explain(error.to_string()))?;
        prop_assert_eq!(
            &world.sent(),
            &shown,
            "other statements ran than the plan showed"
        );
        check(&Run {
            case,
            after: world.server(),
            world,
            before,
            hazards,
        })
        .map_err(|error| explain(error.to_string()))
    });
    result.unwrap_or_else(|error| panic!("{error}"));
    for word in [
        "cascade",
        "repair",
        "expired",
        "offboarded",
        "absent",
        "not_in_policy",
        "ownership",
        "drop-role",
    ] {
        assert!(
            seen.borrow().get(word).is_some_and(|&times| times >= 10),
            "too few cases of `{word}`: {seen:?}"
        );
    }
}

/// Whether the rule is about this right. With `option_too`, it is about the option on its privilege
/// as well.
fn covers(rule: &Rule, (holder, right, object): (&str, &str, &str), option_too: bool) -> bool {
    let is_it =
        right == rule.privilege || option_too && right.strip_suffix('*') == Some(rule.privilege);
    rule.who == holder && is_it && rule.selection.1.contains(&object)
}

impl Run {
    fn is_in_scope(&self, object: &str) -> bool {
        let is_beyond_s = object.contains(":shop/x") || object == "future:shop/@owner";
        object.contains(":shop") && !(self.case.is_narrow && is_beyond_s)
    }

    /// Everything that the policy gives.
    fn wanted(&self) -> BTreeSet<(String, String, String)> {
        let (case, mut wanted) = (&self.case, BTreeSet::new());
        let mut add = |holder: &str, right: &str, object: &str| {
            if case.standing(holder) != Standing::Offboarded {
                wanted.insert((holder.to_owned(), right.to_owned(), object.to_owned()));
            }
        };
        for rule in case.grants.iter().filter(|rule| !rule.is_expired) {
            for object in rule.selection.1 {
                add(rule.who, rule.privilege, object);
                if rule.option {
                    add(rule.who, &format!("{}*", rule.privilege), object);
                }
            }
        }
        for ((role, member), options) in &case.ties {
            options
                .iter()
                .chain(&["member"])
                .for_each(|right| add(member, right, &format!("role:{role}")));
        }
        for (user, level) in &case.levels {
            level
                .iter()
                .flat_map(|&level| &LEVELS[..=level])
                .for_each(|right| add(user, right, "board:wiki"));
        }
        case.owner.iter().for_each(|(owner, selection)| {
            selection
                .1
                .iter()
                .for_each(|object| add(owner, "own", object))
        });
        wanted
    }

    /// Whether the policy has the authority to take this away, and must unless it also gives it.
    fn is_judged(&self, holder: &str, right: &str, object: &str) -> bool {
        let (case, fact) = (&self.case, (holder, right, object));
        let standing = case.standing(holder);
        match object.split_once(':').unwrap() {
            _ if standing == Standing::Absent => true,
            _ if standing == Standing::Offboarded => right != "own",
            ("board", _) => case.is_exclusive || case.levels.contains_key(holder),
            ("server", _) => case.is_managed(holder) && right == "superuser",
            ("role", role) => match case.standing(role) {
                Standing::Spared => false,
                Standing::Absent | Standing::Listing => standing != Standing::Spared,
                _ => {
                    let is_turned_off = case.ties.contains_key(&(role, holder))
                        && matches!(right, "inherit" | "set");
                    case.is_managed(holder) || is_turned_off
                }
            },
            _ => {
                let table = if object.starts_with("column:") {
                    "table:shop/s/t1"
                } else {
                    object
                };
                let revokes = |rule: &Rule| {
                    (right.ends_with('*') || !rule.option)
                        && (covers(rule, fact, true) || covers(rule, (holder, right, table), true))
                };
                // An option goes with its privilege, and otherwise only if the rule gave it.
                let is_renewed = || {
                    case.grants
                        .iter()
                        .any(|rule| !rule.is_expired && covers(rule, fact, true))
                };
                let has_expired = |rule: &Rule| {
                    rule.is_expired && covers(rule, fact, rule.option || !is_renewed())
                };
                right != "own"
                    && (case.is_managed(holder) && self.is_in_scope(object)
                        || case.revokes.iter().any(revokes)
                        || case.grants.iter().any(has_expired))
            }
        }
    }

    fn owns(server: &Server, holder: &str, object: &str) -> bool {
        server
            .things
            .get(object)
            .is_some_and(|thing| thing.owner == holder)
    }
}

#[test]
fn apply_brings_the_server_to_the_policy() {
    for_each_apply(1, |run| {
        let (held, wanted) = (run.after.holdings(), run.wanted());
        for (holder, right, object) in wanted.difference(&held) {
            let is_inherent = Run::owns(&run.after, holder, object)
                && (right.ends_with('*') || !run.after.lists_owners);
            prop_assert!(is_inherent, "{holder} lacks {right} on {object}");
        }
        for (holder, right, object) in held.difference(&wanted) {
            let is_drift =
                run.is_judged(holder, right, object) && !Run::owns(&run.after, holder, object);
            prop_assert!(!is_drift, "{holder} still has {right} on {object}");
        }
        for (role, standing) in &run.case.standings {
            let exists = *standing != Standing::Absent
                && (run.case.is_managed(role) || run.before.roles.contains_key(*role));
            prop_assert_eq!(run.after.roles.contains_key(*role), exists);
        }
        Ok(())
    });
}

#[test]
fn a_second_plan_is_empty() {
    for_each_apply(2, |run| {
        let plan = run.world.plan(&run.case.policy()).unwrap();
        prop_assert!(plan.is_empty(), "{:?} is left", statements(&plan));
        Ok(())
    });
}

#[test]
fn a_run_that_dies_half_way_is_finished_by_the_next() {
    for_each_apply(3, |run| {
        let history = &run.world.lock().history;
        let Some((last, half_way)) = history.get(history.len() / 2) else {
            return Ok(());
        };
        let resumed = World::of(half_way.clone());
        resumed.converge(&run.case.policy());
        prop_assert_eq!(
            resumed.server().holdings(),
            run.after.holdings(),
            "after {}",
            last
        );
        Ok(())
    });
}

#[test]
fn no_prefix_of_a_plan_lacks_access_that_is_held_before_and_after() {
    for_each_apply(4, |run| {
        let mut kept = &run.before.access() & &run.after.access();
        // An offboarding waits for no grant, not even one to everyone that would give the leaver
        // the same again.
        kept.retain(|(role, ..)| run.case.standing(role) != Standing::Offboarded);
        for (statement, server) in run
            .world
            .lock()
            .history
            .iter()
            .filter(|_| !run.hazards.contains("gap"))
        {
            let missing = &kept - &server.access();
            prop_assert!(
                missing.is_empty(),
                "after `{statement}`, {missing:?} is missing"
            );
        }
        Ok(())
    });
}

#[test]
fn every_statement_changes_something() {
    for_each_apply(5, |run| {
        let mut previous = run.before.clone();
        for (statement, server) in &run.world.lock().history {
            prop_assert!(*server != previous, "`{statement}` did nothing");
            previous = server.clone();
        }
        Ok(())
    });
}

#[test]
fn nothing_outside_authority_changes_short_of_cascade() {
    for_each_apply(6, |run| {
        let (before, after, wanted) = (run.before.holdings(), run.after.holdings(), run.wanted());
        let changes_hands = |holder: &str, object: &str| {
            Run::owns(&run.before, holder, object) != Run::owns(&run.after, holder, object)
        };
        for fact @ (holder, right, object) in after.difference(&before) {
            prop_assert!(
                wanted.contains(fact) || changes_hands(holder, object),
                "{holder} gained {right} on {object}"
            );
        }
        for (holder, right, object) in before.difference(&after) {
            let was_passed_on = match object.strip_prefix("role:") {
                Some(role) => run.before.members[role]
                    .keys()
                    .any(|edge| edge.0 == *holder && edge.1.is_some()),
                None => run
                    .before
                    .things
                    .get(object)
                    .and_then(|thing| thing.grants.get(right.trim_end_matches('*')))
                    .is_some_and(|edges| {
                        edges
                            .keys()
                            .any(|edge| edge.0 == *holder && edge.1.is_some())
                    }),
            };
            let is_allowed = run.is_judged(holder, right, object)
                || changes_hands(holder, object)
                || (right.ends_with('*') || !run.after.lists_owners)
                    && Run::owns(&run.after, holder, object)
                || was_passed_on && run.hazards.contains("cascade");
            prop_assert!(is_allowed, "{holder} lost {right} on {object}");
        }
        Ok(())
    });
}
