//! Juju, on each simulated version. The baseline is a plan of one offer, which is all logging in and waiting.

use std::time::Duration;

use anyhow::{Result, ensure};
use regrant_testcontainers::juju::{ADMIN, CLIENT_ID, Options, PASSWORD, Simulator, Version};

use crate::measure::{Bench, Sample, heading};

const LATENCY: Duration = Duration::from_millis(20);
const MODELS: usize = 100;
const OFFERS: usize = 1000;

/// Seeds and policies both list offers under this key.
fn offers(count: usize, body: &str) -> String {
    let offer = |number| format!("own@example.com/m{}.o{number}: {body}", number % MODELS);
    format!(
        "offers: {{ {} }}",
        (0..count).map(offer).collect::<Vec<_>>().join(", ")
    )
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
        let controller = Simulator::start(
            Options::default()
                .version(version)
                .latency(LATENCY)
                .seed(seed),
        )
        .await?;
        let address = controller.address().to_string();
        let login = match version {
            Version::Jaas => [
                ("JUJU_CLIENT_ID", CLIENT_ID),
                ("JUJU_CLIENT_SECRET", PASSWORD),
            ],
            _ => [("JUJU_USERNAME", ADMIN), ("JUJU_PASSWORD", PASSWORD)],
        };
        let variables = [
            [
                ("JUJU_CONTROLLER_ADDRESSES", &*address),
                ("JUJU_CA_CERT", controller.ca_pem()),
            ],
            login,
        ];
        let regrant = |arguments: &str, count: usize, body: &str| -> Result<Sample> {
            bench.write(
                "regrant.yaml",
                &format!("version: 1\njuju:\n  ops:\n    {}\n", offers(count, body)),
            )?;
            controller.reset_calls();
            let sample = bench.regrant(arguments, variables.as_flattened())?;
            ensure!(
                controller.logins() == 1,
                "regrant logged in {} times",
                controller.logins()
            );
            Ok(sample)
        };
        let requests = || format!("{} requests, 1 login", controller.calls().len());

        let unchanged = "{ consume: ann@example.com, admin: bob@example.com }";
        let baseline = bench.median(|| regrant("plan --exit-code", 1, unchanged))?;
        baseline.print("no-change plan of one offer", baseline, &requests());
        let plan = bench.median(|| regrant("plan --exit-code", OFFERS, unchanged))?;
        plan.print("no-change plan", baseline, &requests());
        let apply = regrant(
            "apply --yes",
            OFFERS,
            "{ consume: ann@example.com, read: bob@example.com }",
        )?;
        apply.print("apply of a demotion on each offer", baseline, &requests());
    }
    Ok(())
}
