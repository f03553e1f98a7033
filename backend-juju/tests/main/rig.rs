//! A simulator, and policies that point at it.

use regrant_core::{
    Consent, Environment, Error, Options, Plan, Policy, Record, Status, import, views,
};
use regrant_juju::Juju;
use regrant_testcontainers::juju::{
    self, ADMIN, CLIENT_ID, Call, Object, PASSWORD, Simulator, Version,
};

pub const JUJU: [Version; 3] = [Version::V2_9, Version::V3_6, Version::V4_0];

pub struct Rig {
    pub sim: Simulator,
    pub options: Options,
}

/// A policy whose one target has the keys in `body`. What follows a line `---` stands at the top
/// level.
pub fn document(body: &str) -> String {
    let (target, top) = body.split_once("\n---\n").unwrap_or((body, ""));
    let target: String = target
        .trim_start_matches('\n')
        .lines()
        .map(|line| format!("    {line}\n"))
        .collect();
    format!("version: 1\njuju:\n  ops:\n{target}{top}\n")
}

pub fn parse(body: &str) -> Result<Policy, Error> {
    Policy::parse("regrant.yaml", document(body), &[&Juju])
}

pub fn any_hazard() -> Consent {
    Consent::default().allow("all")
}

pub fn pg() -> Object {
    Object::offer("admin/db.pg")
}

pub fn db() -> Object {
    Object::model("admin/db")
}

impl Rig {
    pub async fn start(version: Version, seed: &str) -> Self {
        Self::start_with(version, juju::Options::default().seed(seed)).await
    }

    pub async fn start_with(version: Version, options: juju::Options) -> Self {
        let sim = Simulator::start(options.version(version)).await.unwrap();
        let server = Environment::default()
            .with("JUJU_CONTROLLER_ADDRESSES", sim.address().to_string())
            .with("JUJU_CA_CERT", sim.ca_pem());
        let environment = match version {
            Version::Jaas => server
                .with("JUJU_CLIENT_ID", CLIENT_ID)
                .with("JUJU_CLIENT_SECRET", PASSWORD),
            _ => server
                .with("JUJU_USERNAME", ADMIN)
                .with("JUJU_PASSWORD", PASSWORD),
        };
        Self {
            sim,
            options: Options::new(environment),
        }
    }

    pub fn with(mut self, variable: &str, value: &str) -> Self {
        self.options.environment = self.options.environment.with(variable, value);
        self
    }

    pub async fn try_plan(&self, body: &str) -> Result<Plan, Error> {
        parse(body)?.plan(&self.options).await
    }

    pub async fn plan(&self, body: &str) -> Plan {
        self.try_plan(body).await.unwrap()
    }

    pub async fn try_apply(&self, body: &str, consent: &Consent) -> Result<Record, Error> {
        self.try_plan(body).await?.apply(consent).await
    }

    /// Applies with every hazard allowed, and demands proof of each change and an empty second
    /// plan.
    pub async fn converge(&self, body: &str) -> Record {
        let record = self.try_apply(body, &any_hazard()).await.unwrap();
        assert!(
            record.targets()[0]
                .changes()
                .all(|(_, status)| status == Status::Proved)
        );
        let second = self.plan(body).await;
        assert!(second.is_empty(), "{}", text(&second));
        record
    }

    /// The text of an import of everyone.
    pub async fn import(&self) -> String {
        self.import_policy(&[]).await.0
    }

    /// An import of these users, or of all, as text and as a policy. It must be in sync.
    pub async fn import_policy(&self, roles: &[String]) -> (String, Policy) {
        let drafted = import(&Juju, None, roles, &self.options).await.unwrap();
        let policy = Policy::parse("regrant.yaml", drafted.text(), &[&Juju]).unwrap();
        let plan = policy.plan(&self.options).await.unwrap();
        assert!(plan.is_in_sync(), "{}", text(&plan));
        (drafted.text().to_owned(), policy)
    }

    pub fn count_calls(&self, method: &str) -> usize {
        let calls = self.sim.calls();
        calls.iter().filter(|call| call.method == method).count()
    }

    /// The text of an apply's error, which must have changed nothing.
    pub async fn refusal(&self, body: &str) -> String {
        self.sim.reset_calls();
        let error = self.try_apply(body, &any_hazard()).await.unwrap_err();
        assert_eq!(self.writes(), []);
        error.to_string()
    }

    pub fn writes(&self) -> Vec<Call> {
        let is_write = |call: &Call| {
            ["Modify", "Add", "Remove", "Disable", "Enable", "Set"]
                .iter()
                .any(|verb| call.method.starts_with(verb))
        };
        self.sim.calls().into_iter().filter(is_write).collect()
    }

    /// The writes, an item a line.
    pub fn transcript(&self) -> String {
        let lines = |call: &Call| {
            let (key, items) = call.params.as_object().unwrap().iter().next().unwrap();
            let items: String = items
                .as_array()
                .unwrap()
                .iter()
                .map(|item| format!("  {item}\n"))
                .collect();
            format!(
                "{}({}).{} {key}\n{items}",
                call.facade, call.version, call.method
            )
        };
        self.writes().iter().map(lines).collect()
    }
}

/// The rig with these variables and no others.
pub fn only(rig: Rig, variables: &[(&str, &str)]) -> Rig {
    let mut rig = Rig {
        options: Options::new(Environment::default()),
        ..rig
    };
    for (variable, value) in variables {
        rig = rig.with(variable, value);
    }
    rig
}

/// A policy that lists no object, and has `person` leave.
pub fn offboarding(person: &str) -> String {
    format!("exclusive: true\n---\npeople: {{ {person}: {{ offboarded: true }} }}")
}

pub fn text(plan: &Plan) -> String {
    let mut out = Vec::new();
    views::Text::default().plan(plan, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn script(plan: &Plan) -> String {
    let mut out = Vec::new();
    views::script(plan, &mut out).unwrap();
    String::from_utf8(out).unwrap()
}

pub fn incomplete(plan: &Plan) -> Vec<&str> {
    plan.targets()[0].incomplete().collect()
}

pub fn commands(plan: &Plan) -> Vec<&str> {
    plan.targets()[0].statements().collect()
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "expected `{part}` in:\n{text}");
}

/// The names of a plan's hazards.
pub fn hazards(plan: &Plan) -> Vec<&str> {
    let hazards = plan.targets()[0].hazards().iter();
    hazards.map(|hazard| hazard.name).collect()
}
