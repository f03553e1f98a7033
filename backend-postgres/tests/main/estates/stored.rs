//! A plan from a snapshot is the live plan, although the snapshot was taken with another policy.

use fastrand::Rng;
use regrant_core::{Environment, Options, Policy, Snapshots};
use regrant_postgres::Postgres;
use regrant_testcontainers::conformance::compare_plans;
use regrant_testcontainers::postgres::{self, PASSWORD};
use serde_json::{Value, json};

use super::history::pick;
use super::world::{ADMIN, DATABASE, EXTERNAL, MANAGED, OWNERS, UNDECLARED};
use super::{Estate, on_random_estates, wishes};
use crate::rig::options_for;

const POLICIES_PER_ESTATE: usize = 5;

impl Estate<'_> {
    /// A random policy, which may also drop a role, offboard one, forbid something or widen its
    /// scope.
    fn any_policy(&self, rng: &mut Rng) -> Value {
        let mut policy = wishes::random(rng, &self.objects, &self.busy, self.server.major()).policy;
        if rng.u8(..4) == 0 {
            policy["people"] = json!({ pick(rng, &UNDECLARED): { "offboarded": true } });
        }
        let target = &mut policy["postgres"]["app"];
        if rng.u8(..4) == 0 {
            let dropped = json!({ "absent": true, "reassign_to": pick(rng, &OWNERS) });
            target["roles"][pick(rng, &UNDECLARED)] = dropped;
        }
        if rng.u8(..3) == 0 {
            let who = pick(rng, &[&MANAGED[..], &EXTERNAL].concat());
            let tables = pick(rng, &["*.*", "pg_catalog.*"]);
            target["forbid"] = json!([{ "who": who, "privileges": "select", "tables": tables }]);
            if tables != "*.*" {
                target["forbid"][0]["in"] = json!(DATABASE);
            }
        }
        policy
    }

    async fn try_snapshot(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let mut live = options_for(&self.server.url(self.login, PASSWORD, DATABASE));
        let empty = json!({ "version": 1, "postgres": { "app": {} } });
        let taken = Policy::from_json(&empty, &[&Postgres]).unwrap();
        let json = taken.snapshot(&live).await.unwrap().to_json().unwrap();
        let snapshots = Snapshots::parse(&json).unwrap();

        let mut has_planned = false;
        for _ in 0..POLICIES_PER_ESTATE {
            let text = self.any_policy(rng);
            let Ok(policy) = Policy::from_json(&text, &[&Postgres]) else {
                continue;
            };
            self.story.push(format!("-- {text}"));
            let mut offline = Options::new(Environment::default());
            offline.for_logins = Vec::from_iter((rng.u8(..3) == 0).then(|| ADMIN.to_owned()));
            live.for_logins = offline.for_logins.clone();
            let plan = policy.plan(&live).await;
            has_planned |= plan.is_ok();
            compare_plans(&plan, &policy.plan_from(&snapshots, &offline))?;
        }
        Ok(has_planned)
    }
}

#[tokio::test]
async fn a_plan_from_a_superusers_snapshot_is_the_live_plan() {
    on_random_estates(postgres::ADMIN, async |estate, rng| {
        estate.try_snapshot(rng).await
    })
    .await;
}

#[tokio::test]
async fn a_plan_from_an_admins_snapshot_is_the_live_plan() {
    on_random_estates(ADMIN, async |estate, rng| estate.try_snapshot(rng).await).await;
}
