//! Random estates and policies on a real server, which judges the result itself.

mod growth;
mod history;
mod judge;
mod stored;
mod wishes;
mod world;

use fastrand::Rng;
use regrant_core::{ErrorKind, Policy};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::{self, PASSWORD, Server};
use serde_json::{Value, json};
use tokio_postgres::Client;

use self::judge::{Snapshot, Trial};
use self::world::{ADMIN, DATABASE, Object, every_role, quote};
use crate::rig::{any_hazard, connect, hazards, options_for, rounds, statements, try_apply};

struct Estate<'a> {
    server: &'a Server,
    client: Client,
    objects: Vec<Object>,
    busy: Vec<usize>,
    /// The SQL that made it.
    story: Vec<String>,
    login: &'static str,
}

impl<'a> Estate<'a> {
    async fn random(rng: &mut Rng, server: &'a Server, home: &Client, login: &'static str) -> Self {
        let roles = every_role()
            .into_iter()
            .chain([ADMIN])
            .map(quote)
            .collect::<Vec<_>>()
            .join(", ");
        for statement in [
            format!("DROP DATABASE IF EXISTS {DATABASE} (FORCE)"),
            format!("DROP ROLE IF EXISTS {roles}"),
            format!("CREATE ROLE {ADMIN} LOGIN CREATEROLE CREATEDB PASSWORD '{PASSWORD}'"),
            format!("CREATE DATABASE {DATABASE}"),
        ] {
            home.batch_execute(&statement).await.unwrap();
        }
        let (client, objects) = (connect(&server.admin_url(DATABASE)).await, world::objects());
        let busy = history::busy_objects(rng, &objects);
        let mut story = history::foundation(rng, &objects, login == ADMIN);
        client.batch_execute(&story.join(";")).await.unwrap();
        for event in history::events(rng, &objects, &busy, login == ADMIN, server.major()) {
            story.extend(
                client
                    .batch_execute(&event)
                    .await
                    .is_ok()
                    .then(|| format!("BEGIN; {event}; COMMIT")),
            );
        }
        Self {
            server,
            client,
            objects,
            busy,
            story,
            login,
        }
    }

    async fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.client, &self.objects, self.server.major()).await
    }

    /// Applies `policy` and demands an empty second plan. Gives whether it cascaded, unless an
    /// admin was refused and all is as `before`.
    async fn converge(
        &mut self,
        policy: &Value,
        before: &Snapshot,
    ) -> Result<Option<bool>, String> {
        self.story.push(format!("-- {policy}"));
        let options = options_for(&self.server.url(self.login, PASSWORD, DATABASE));
        let policy = Policy::from_json(policy, &[&Postgres]).map_err(|error| error.to_string())?;
        let plan = policy
            .plan(&options)
            .await
            .map_err(|error| error.to_string())?;
        let cascades = hazards(&plan).contains(&"cascade");
        self.story.extend(statements(&plan));
        if let Err(error) = plan.apply(&any_hazard()).await {
            let is_fair = error.kind() == ErrorKind::Refused
                && self.login == ADMIN
                && self.snapshot().await == *before;
            return if is_fair {
                Ok(None)
            } else {
                Err(error.to_string())
            };
        }
        let again = policy
            .plan(&options)
            .await
            .map_err(|error| error.to_string())?;
        if again.is_empty() {
            Ok(Some(cascades))
        } else {
            Err(format!("second plan: {:#?}", statements(&again)))
        }
    }

    /// Applies a random policy and judges the result. Gives false if it was refused.
    async fn try_policy(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let (wishes, before) = (
            wishes::random(rng, &self.objects, &self.busy, self.server.major()),
            self.snapshot().await,
        );
        let cascades = match self.converge(&wishes.policy, &before).await {
            Ok(Some(cascades)) => cascades,
            Ok(None) => return Ok(false),
            Err(error)
                if error.contains("cannot narrow")
                    && !wishes.outweighing.is_disjoint(&before.rights()) =>
            {
                return Ok(false);
            }
            Err(error) => return Err(error),
        };
        let after = self.snapshot().await;
        let trial = Trial {
            objects: &self.objects,
            wishes: &wishes,
            before: &before,
            after: &after,
            cascades,
        };
        let faults = trial.faults(&self.client).await;
        if faults.is_empty() {
            Ok(true)
        } else {
            Err(faults.join("\n"))
        }
    }

    /// Drops one or two roles. Everyone else keeps all but what was passed on.
    async fn try_drop(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let mut roles: Vec<_> = every_role()
            .into_iter()
            .filter(|&role| role != world::NEW)
            .collect();
        rng.shuffle(&mut roles);
        let (heir, dropped) = (roles[0], &roles[1..rng.usize(2..4)]);
        let mut declared = json!({ heir: { "external": true } });
        dropped
            .iter()
            .for_each(|role| declared[role] = json!({ "absent": true, "reassign_to": heir }));
        let before = self.snapshot().await;
        let policy = json!({ "version": 1, "postgres": { "app": { "roles": declared } } });
        let Some(cascades) = self.converge(&policy, &before).await? else {
            return Ok(false);
        };
        let faults = self
            .snapshot()
            .await
            .after_dropping(&before, dropped, heir, cascades);
        if faults.is_empty() {
            Ok(true)
        } else {
            Err(faults.join("\n"))
        }
    }

    /// Imports the estate, lets a random policy upset it, and demands that the import puts it back.
    async fn try_import(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let (policy, original) = (self.import().await?, self.snapshot().await);
        self.try_policy(rng).await?;
        try_apply(&policy, &options_for(&self.server.admin_url(DATABASE)))
            .await
            .map_err(|error| error.to_string())?;
        let unrestored = self.snapshot().await.differences(&original, &self.objects);
        if unrestored.is_empty() {
            Ok(true)
        } else {
            Err(unrestored.join("\n"))
        }
    }

    /// Imports the estate, and demands that it is in sync.
    async fn import(&mut self) -> Result<Policy, String> {
        let options = options_for(&self.server.admin_url(DATABASE));
        let imported = regrant_core::import(&Postgres, None, &[], &options)
            .await
            .map_err(|error| error.to_string())?;
        self.story.push(format!("/* {} */", imported.text()));
        let policy = Policy::parse("regrant.yaml", imported.text(), &[&Postgres])
            .map_err(|error| error.to_string())?;
        let plan = policy
            .plan(&options)
            .await
            .map_err(|error| error.to_string())?;
        if !plan.is_in_sync() {
            let incomplete = Vec::from_iter(plan.targets()[0].incomplete());
            return Err(format!(
                "the import's plan is {:#?} {incomplete:#?}",
                statements(&plan)
            ));
        }
        Ok(policy)
    }
}

async fn on_random_estates(
    login: &'static str,
    trial: impl AsyncFn(&mut Estate<'_>, &mut Rng) -> Result<bool, String>,
) {
    let server = Server::start().unwrap();
    let home = connect(&server.admin_url("postgres")).await;
    let (first, count) = (
        rounds("REGRANT_TEST_FIRST_SEED", 0),
        rounds("REGRANT_TEST_ESTATES", 8),
    );
    let (mut applied, mut failed) = (0, Vec::new());
    for seed in first..first + count {
        let mut rng = Rng::with_seed(seed * 2 + u64::from(login == ADMIN));
        let mut estate = Estate::random(&mut rng, &server, &home, login).await;
        match trial(&mut estate, &mut rng).await {
            Ok(is_applied) => applied += u64::from(is_applied),
            Err(fault) => {
                println!(
                    "== seed {seed} as {login}\n{}\n== fault of seed {seed}:\n{fault}\n",
                    estate.story.join(";\n")
                );
                failed.push(seed);
            }
        }
    }
    println!(
        "{count} estates as {login} on {}: {applied} applied, {} failed",
        server.major(),
        failed.len()
    );
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(
        applied * 4 >= count,
        "only {applied} of {count} policies were applied"
    );
}

#[tokio::test]
async fn a_superuser_makes_random_estates_match() {
    on_random_estates(postgres::ADMIN, async |estate, rng| {
        estate.try_policy(rng).await
    })
    .await;
}

#[tokio::test]
async fn an_admin_makes_random_estates_match_or_is_refused_beforehand() {
    on_random_estates(ADMIN, async |estate, rng| estate.try_policy(rng).await).await;
}

#[tokio::test]
async fn an_import_has_an_empty_plan_and_restores_its_estate() {
    on_random_estates(postgres::ADMIN, async |estate, rng| {
        estate.try_import(rng).await
    })
    .await;
}

#[tokio::test]
async fn an_import_gives_nobody_more_on_later_tables_and_partitions() {
    on_random_estates(postgres::ADMIN, async |estate, rng| {
        estate.try_growth(rng).await
    })
    .await;
}

#[tokio::test]
async fn any_role_can_be_dropped() {
    on_random_estates(postgres::ADMIN, async |estate, rng| {
        estate.try_drop(rng).await
    })
    .await;
}

#[tokio::test]
async fn an_admin_drops_roles_or_is_refused_beforehand() {
    on_random_estates(ADMIN, async |estate, rng| estate.try_drop(rng).await).await;
}
