//! Juju, on each simulated version. The baseline is a plan of one offer, which is all logging in
//! and waiting.

use std::time::Duration;

use anyhow::{Result, ensure};
use regrant_testcontainers::juju::{ADMIN, CLIENT_ID, Options, PASSWORD, Simulator, Version};

use crate::measure::{Bench, Sample, Variable, heading};

const LATENCY: Duration = Duration::from_millis(20);
const MODELS: usize = 100;
const OFFERS: usize = 1000;

/// The users of each offer in a policy that matches the seed.
const UNCHANGED: &str = "{ consume: ann@example.com, admin: bob@example.com }";
const DEMOTED: &str = "{ consume: ann@example.com, read: bob@example.com }";

/// An `offers` key in which each offer has the same body. Seeds and policies both have one.
fn offers(count: usize, body: &str) -> String {
    let mut offers = Vec::new();
    for number in 0..count {
        offers.push(format!(
            "own@example.com/m{}.o{number}: {body}",
            number % MODELS
        ));
    }
    format!("offers: {{ {} }}", offers.join(", "))
}

/// What leads regrant to the simulator, and logs it in.
pub fn variables(simulator: &Simulator, version: Version) -> Vec<Variable> {
    let mut variables = vec![
        ("JUJU_CONTROLLER_ADDRESSES", simulator.address().to_string()),
        ("JUJU_CA_CERT", simulator.ca_pem().to_owned()),
    ];
    if version == Version::Jaas {
        variables.push(("JUJU_CLIENT_ID", CLIENT_ID.to_owned()));
        variables.push(("JUJU_CLIENT_SECRET", PASSWORD.to_owned()));
    } else {
        variables.push(("JUJU_USERNAME", ADMIN.to_owned()));
        variables.push(("JUJU_PASSWORD", PASSWORD.to_owned()));
    }
    variables
}

/// A simulated controller, and regrant's runs against it.
struct Controller<'a> {
    bench: &'a Bench,
    version: Version,
    simulator: Simulator,
}

impl Controller<'_> {
    /// Runs regrant on a policy with these `offers`, and checks that it logs in once.
    fn regrant(&self, arguments: &str, offers: &str) -> Result<Sample> {
        let policy = format!("version: 1\njuju:\n  ops:\n    {offers}\n");
        self.bench.write("regrant.yaml", &policy)?;

        let variables = variables(&self.simulator, self.version);
        self.simulator.reset_calls();
        let sample = self.bench.regrant(arguments, &variables)?;
        let logins = self.simulator.logins();
        ensure!(logins == 1, "regrant logged in {logins} times");
        Ok(sample)
    }

    /// What the last run sent.
    fn traffic(&self) -> String {
        format!("{} requests, 1 login", self.simulator.calls().len())
    }
}

pub async fn run(bench: &Bench) -> Result<()> {
    for &version in Version::ALL {
        heading(&format!(
            "Juju {version}: {OFFERS} offers in {MODELS} models, {LATENCY:?} a request"
        ));
        let seed = offers(
            OFFERS,
            "{ users: { ann@example.com: consume, bob@example.com: admin } }",
        );
        let options = Options::default()
            .version(version)
            .latency(LATENCY)
            .seed(seed);
        let controller = Controller {
            bench,
            version,
            simulator: Simulator::start(options).await?,
        };

        let plan =
            |offers: String| bench.median(|| controller.regrant("plan --exit-code", &offers));
        let baseline = plan(offers(1, UNCHANGED))?;
        baseline.print(
            "no-change plan of one offer",
            baseline,
            &controller.traffic(),
        );
        let listed = plan(offers(OFFERS, UNCHANGED))?;
        listed.print("no-change plan, listed", baseline, &controller.traffic());
        let by_pattern = plan(format!("offers: {{ 'own@example.com/*.*': {UNCHANGED} }}"))?;
        by_pattern.print(
            "no-change plan, one pattern",
            baseline,
            &controller.traffic(),
        );
        let apply = controller.regrant("apply --yes", &offers(OFFERS, DEMOTED))?;
        apply.print(
            "apply of a demotion on each offer",
            baseline,
            &controller.traffic(),
        );
    }
    Ok(())
}
