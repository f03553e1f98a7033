//! Random estates and policies on a real server, which judges the result itself.

mod history;
mod judge;
mod wishes;
mod world;

use fastrand::Rng;
use regrant_core::{ErrorKind, Policy};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::{self, PASSWORD, Server};
use tokio_postgres::Client;

use self::judge::{Snapshot, Trial};
use self::world::{ADMIN, DATABASE, Object, every_role, quote};
use crate::rig::{any_hazard, connect, hazards, options_for, rounds, statements};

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
        let roles = every_role().into_iter().chain([ADMIN]).map(quote).collect::<Vec<_>>().join(", ");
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
            story.extend(client.batch_execute(&event).await.is_ok().then(|| format!("BEGIN; {event}; COMMIT")));
        }
        Self { server, client, objects, busy, story, login }
    }

    async fn snapshot(&self) -> Snapshot {
        Snapshot::take(&self.client, &self.objects, self.server.major()).await
    }

    /// Applies a random policy and judges the result. Gives false if it was refused, with nothing changed.
    async fn try_policy(&mut self, rng: &mut Rng) -> Result<bool, String> {
        let wishes = wishes::random(rng, &self.objects, &self.busy, self.server.major());
        self.story.push(format!("-- {}", wishes.policy));
        let options = options_for(&self.server.url(self.login, PASSWORD, DATABASE));
        let policy = Policy::from_json(&wishes.policy, &[&Postgres]).map_err(|error| error.to_string())?;
        let before = self.snapshot().await;
        let plan = policy.plan(&options).await.map_err(|error| error.to_string())?;
        let cascades = hazards(&plan).contains(&"cascade");
        self.story.extend(statements(&plan));
        let applied = plan.apply(&any_hazard()).await;
        let after = self.snapshot().await;
        match applied {
            Err(error) if error.kind() == ErrorKind::Refused && self.login == ADMIN && after == before => {
                return Ok(false);
            }
            Err(error) => return Err(error.to_string()),
            Ok(_) => {}
        }
        let trial = Trial { objects: &self.objects, wishes: &wishes, before: &before, after: &after, cascades };
        let mut faults = trial.faults(&self.client).await;
        let again = policy.plan(&options).await.map_err(|error| error.to_string())?;
        faults.extend(statements(&again).into_iter().map(|statement| format!("second plan: {statement}")));
        if faults.is_empty() && again.is_empty() { Ok(true) } else { Err(faults.join("\n")) }
    }
}

async fn estates_come_to_match_their_policies(login: &'static str) {
    let server = Server::start().unwrap();
    let home = connect(&server.admin_url("postgres")).await;
    let (first, count) = (rounds("REGRANT_TEST_FIRST_SEED", 0), rounds("REGRANT_TEST_ESTATES", 12));
    let (mut applied, mut failed) = (0, Vec::new());
    for seed in first..first + count {
        let mut rng = Rng::with_seed(seed * 2 + u64::from(login == ADMIN));
        let mut estate = Estate::random(&mut rng, &server, &home, login).await;
        match estate.try_policy(&mut rng).await {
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
    println!("{count} estates as {login} on {}: {applied} applied, {} failed", server.major(), failed.len());
    assert!(failed.is_empty(), "these seeds failed: {failed:?}");
    assert!(applied * 2 >= count, "only {applied} of {count} policies were applied");
}

#[tokio::test]
async fn a_superuser_makes_random_estates_match() {
    estates_come_to_match_their_policies(postgres::ADMIN).await;
}

#[tokio::test]
async fn an_admin_makes_random_estates_match_or_is_refused_beforehand() {
    estates_come_to_match_their_policies(ADMIN).await;
}
