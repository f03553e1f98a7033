//! The conformance suite, on the simulator or on the controller in `REGRANT_TEST_JUJU_CONTROLLER`.

use std::process::Command;

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_juju::Juju;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use regrant_testcontainers::juju::{self, Version};
use serde_json::{Value, json};

use crate::rig::Rig;

fn document(target: Value) -> String {
    json!({ "version": 1, "juju": { "test": target } }).to_string()
}

fn word(name: impl std::fmt::Debug) -> String {
    format!("{name:?}").to_lowercase()
}

/// How a policy gives the right that the suite moves about.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Way {
    Offers,
    Models,
    /// A pattern for each object, which matches just that one.
    ModelPatterns,
    /// Every entry stays in the policy, and those that are not wanted have expired.
    ExpiringOffers,
    BackingControllers,
    JaasGroups,
    JaasRoles,
}

struct Simulated {
    rig: Rig,
    way: Way,
}

fn user(principal: Principal) -> String {
    format!("{}@ex.com", word(principal))
}

impl Simulated {
    fn name(&self, object: Object) -> String {
        let name = word(object);
        match self.way {
            Way::Offers | Way::ExpiringOffers => format!("own@ex.com/db.{name}"),
            Way::Models | Way::ModelPatterns => format!("own@ex.com/{name}"),
            Way::BackingControllers | Way::JaasGroups | Way::JaasRoles => name,
        }
    }

    fn object(&self, object: Object) -> juju::Object {
        let name = self.name(object);
        match self.way {
            Way::Offers | Way::ExpiringOffers => juju::Object::offer(name),
            Way::Models | Way::ModelPatterns => juju::Object::model(name),
            Way::BackingControllers => juju::Object::backing_controller(name),
            Way::JaasGroups => juju::Object::group(name),
            Way::JaasRoles => juju::Object::role(name),
        }
    }

    fn level(&self) -> &'static str {
        match self.way {
            Way::Offers | Way::ExpiringOffers => "consume",
            Way::Models | Way::ModelPatterns => "write",
            Way::BackingControllers => "add-model",
            Way::JaasGroups | Way::JaasRoles => "member",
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
        let mut target = json!({ "ignore": user(Principal::Outsider) });
        for object in [Object::First, Object::Second] {
            let is_given = objects.contains(&object);
            let managed = user(Principal::Managed);
            let list = json!(Vec::from_iter(is_given.then_some(&managed)));
            let name = self.name(object);
            let level = self.level();
            match self.way {
                Way::Offers => target["offers"][name][level] = list,
                Way::Models => target["models"][name][level] = list,
                Way::ModelPatterns => {
                    target["models"][format!("*/{}*", word(object))][level] = list
                }
                Way::ExpiringOffers => {
                    let expires = if is_given { "2999-01-01" } else { "2020-01-01" };
                    let entry = json!({ "user": managed, "expires": expires });
                    target["offers"][name] = json!({ level: entry, "exclusive": false });
                }
                Way::BackingControllers => target["backing_controllers"][name][level] = list,
                Way::JaasGroups => target["jaas_groups"][name] = list,
                Way::JaasRoles => target["jaas_roles"][name] = list,
            }
        }
        document(target)
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let level = is_held.then_some(self.level());
        Ok(self
            .rig
            .sim
            .set_level(&user(principal), &self.object(object), level)?)
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        match self.rig.sim.level(&user(principal), &self.object(object)) {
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
        let mut target =
            json!({ "controller": self.controller, "ignore": self.name(Principal::Outsider) });
        for object in [Object::First, Object::Second] {
            let model = format!("{}/{}", self.owner, self.name(object));
            let readers = objects
                .contains(&object)
                .then(|| self.name(Principal::Managed));
            target["models"][model]["read"] = json!(Vec::from_iter(readers));
        }
        document(target)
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
models: { own@ex.com/first: {}, own@ex.com/second: {}, own@ex.com/outside: {} }
offers: { own@ex.com/db.first: {}, own@ex.com/db.second: {}, own@ex.com/db.outside: {} }";
    let jaas_seed = "
controllers: { first: {}, second: {}, outside: {} }
groups: { first: [], second: [], outside: [] }
roles: { first: [], second: [], outside: [] }";
    for &version in Version::ALL {
        let mut ways = vec![
            Way::Offers,
            Way::Models,
            Way::ModelPatterns,
            Way::ExpiringOffers,
        ];
        let mut seed = seed.to_owned();
        if version == Version::Jaas {
            ways.extend([Way::BackingControllers, Way::JaasGroups, Way::JaasRoles]);
            seed += jaas_seed;
        }
        for way in ways {
            let rig = Rig::start(version, &seed).await;
            if let Err(failures) = conformance::run(&Simulated { rig, way }).await {
                panic!("{version:?}, {way:?}: {failures}");
            }
        }
    }
}
