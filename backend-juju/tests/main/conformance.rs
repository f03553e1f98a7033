//! The conformance suite, on the simulator or on the controller in `REGRANT_TEST_JUJU_CONTROLLER`.

use std::process::Command;

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_juju::Juju;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use regrant_testcontainers::juju;
use serde_json::{Value, json};

use crate::rig::{JUJU, Rig};

/// Gives `level` on the two objects under `key`, which `name` names. They are exclusive, but for
/// those in `ignore`.
fn policy(
    mut target: Value,
    key: &str,
    level: &str,
    user: &str,
    name: impl Fn(Object) -> String,
    objects: &[Object],
) -> String {
    for object in [Object::First, Object::Second] {
        target[key][name(object)] =
            json!({ level: Vec::from_iter(objects.contains(&object).then_some(user)) });
    }
    json!({ "version": 1, "juju": { "test": target } }).to_string()
}

fn word(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

struct Simulated {
    rig: Rig,
    /// `offers` or `models`.
    key: &'static str,
}

impl Simulated {
    fn name(&self, object: Object) -> String {
        format!(
            "admin/{}{}",
            if self.key == "offers" { "db." } else { "" },
            word(object)
        )
    }

    fn object(&self, object: Object) -> juju::Object {
        if self.key == "offers" {
            juju::Object::offer(self.name(object))
        } else {
            juju::Object::model(self.name(object))
        }
    }

    fn level(&self) -> &'static str {
        if self.key == "offers" {
            "consume"
        } else {
            "write"
        }
    }
}

#[async_trait]
impl Fixture for Simulated {
    fn backend(&self) -> &dyn Backend {
        &Juju
    }

    fn environment(&self) -> Environment {
        self.rig.options.environment.clone()
    }

    fn policy(&self, objects: &[Object]) -> String {
        policy(
            json!({ "ignore": "outsider" }),
            self.key,
            self.level(),
            "managed",
            |object| self.name(object),
            objects,
        )
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        Ok(self.rig.sim.set_level(
            &word(principal),
            &self.object(object),
            is_held.then_some(self.level()),
        )?)
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        match self.rig.sim.level(&word(principal), &self.object(object)) {
            Some(level) if level != self.level() => {
                Err(format!("{principal:?} is left at {level}").into())
            }
            level => Ok(level.is_some()),
        }
    }
}

/// Models and users of its own on a real controller, which the `juju` client makes and judges.
struct Live {
    controller: String,
    owner: String,
    prefix: String,
}

fn juju(arguments: &[&str]) -> Result<Vec<u8>> {
    let output = Command::new("juju")
        .args(arguments)
        .output()
        .map_err(|cause| format!("cannot run juju: {cause}"))?;
    match output.status.success() {
        true => Ok(output.stdout),
        false => Err(format!(
            "juju {arguments:?}: {}",
            String::from_utf8_lossy(&output.stderr)
        )
        .into()),
    }
}

impl Live {
    fn name(&self, what: impl std::fmt::Debug) -> String {
        format!("{}-{}", self.prefix, word(what))
    }

    async fn run(controller: &str) -> Result<()> {
        let shown: Value =
            serde_json::from_slice(&juju(&["show-controller", controller, "--format=json"])?)?;
        let owner = shown[controller]["account"]["user"]
            .as_str()
            .ok_or("log in with `juju login` first")?
            .to_owned();
        let live = Self {
            controller: controller.to_owned(),
            owner,
            prefix: format!("regrant-test-{:08x}", fastrand::u32(..)),
        };
        let users = [Principal::Managed, Principal::Outsider].map(|user| live.name(user));
        let models = [Object::First, Object::Second, Object::Outside].map(|model| live.name(model));
        let result: Result<()> = async {
            users
                .iter()
                .try_for_each(|user| juju(&["add-user", "-c", controller, user]).map(drop))?;
            models.iter().try_for_each(|model| {
                juju(&["add-model", "-c", controller, "--no-switch", model]).map(drop)
            })?;
            Ok(conformance::run(&live).await?)
        }
        .await;
        let destroyed = models.map(|model| {
            juju(&[
                "destroy-model",
                "--no-prompt",
                &format!("{controller}:{model}"),
            ])
        });
        let removed = users.map(|user| juju(&["remove-user", "-c", controller, "--yes", &user]));
        result.and(
            destroyed
                .into_iter()
                .chain(removed)
                .try_for_each(|cleaned| cleaned.map(drop)),
        )
    }
}

#[async_trait]
impl Fixture for Live {
    fn backend(&self) -> &dyn Backend {
        &Juju
    }

    fn environment(&self) -> Environment {
        Environment::from_process()
    }

    fn policy(&self, objects: &[Object]) -> String {
        let target =
            json!({ "controller": self.controller, "ignore": self.name(Principal::Outsider) });
        let model = |object| format!("{}/{}", self.owner, self.name(object));
        policy(
            target,
            "models",
            "read",
            &self.name(Principal::Managed),
            model,
            objects,
        )
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let verb = if is_held { "grant" } else { "revoke" };
        juju(&[
            verb,
            "-c",
            &self.controller,
            &self.name(principal),
            "read",
            &self.name(object),
        ])
        .map(drop)
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        let model = self.name(object);
        let shown: Value = serde_json::from_slice(&juju(&[
            "show-model",
            &format!("{}:{model}", self.controller),
            "--format=json",
        ])?)?;
        Ok(shown[model]["users"][self.name(principal)]["access"] == "read")
    }
}

#[tokio::test]
async fn juju_conforms() {
    if let Some(controller) = Environment::from_process().get("REGRANT_TEST_JUJU_CONTROLLER") {
        return Live::run(controller).await.unwrap();
    }
    let seed = "
        users: { managed: {}, outsider: {} }
        models: { admin/first: {}, admin/second: {}, admin/outside: {} }
        offers: { admin/db.first: {}, admin/db.second: {}, admin/db.outside: {} }";
    for version in JUJU {
        for key in ["offers", "models"] {
            let fixture = Simulated {
                rig: Rig::start(version, seed).await,
                key,
            };
            conformance::run(&fixture)
                .await
                .map_err(|failures| format!("{version:?}, {key}: {failures}"))
                .unwrap();
        }
    }
}
