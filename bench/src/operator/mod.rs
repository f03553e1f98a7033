//! `regrant-operator` with a fleet of policies, on a real API server, while one server is down.

mod estate;

use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use regrant_testcontainers::kubernetes::Cluster;
use regrant_testcontainers::postgres::Server;
use serde_json::{Value, json};
use tokio::time::sleep;
use tokio_postgres::NoTls;

use self::estate::{Estate, SERVERS, TABLES_IN_A_DATABASE};
use crate::measure::{Bench, Sample, heading, memory_kibibytes};
use crate::watch::connect;

const PATIENCE: Duration = Duration::from_secs(10 * 60);

pub async fn run(bench: &Bench) -> Result<()> {
    let cluster = Cluster::start()?;
    let definitions = Command::new(bench.operator()).arg("crd").output();
    let definitions = definitions.context("cannot run regrant-operator")?.stdout;
    cluster.apply(&String::from_utf8(definitions)?)?;
    cluster.kubectl(&["wait", "--for=condition=Established", "crds", "--all"])?;
    let estate = Estate::start()?;
    cluster.apply(&estate.resources().to_string())?;

    heading(&format!(
        "operator: {} policies of {TABLES_IN_A_DATABASE} tables on {SERVERS} servers, of which one never answers",
        estate.policies.len()
    ));
    let first = Operator::start(&bench.operator(), &cluster)?;
    let settled = first.settle(&cluster, &estate).await?;
    let mut delays = Vec::new();
    for server in 0..usize::from(bench.rounds).min(estate.servers.len()) {
        let policy = format!("server{server}-db0");
        delays.push(follow_request(&cluster, &policy, &estate.servers[server]).await?);
    }
    drop(first);

    // The first was killed, so its Lease would have to run out.
    cluster.kubectl(&["delete", "leases", "--all"])?;
    let second = Operator::start(&bench.operator(), &cluster)?;
    let restarted = second.settle(&cluster, &estate).await?;
    drop(second);

    let baseline = plan_one_by_one(bench, &estate)?;
    baseline.print(
        "regrant plan, one after another",
        baseline,
        "in sync, without the one that is down",
    );
    settled.print("first start, which grants all", baseline);
    restarted.print("restart, with all in sync", baseline);
    let longest = delays.iter().copied().fold(0.0, f64::max);
    println!(
        "  of {} requests, the slowest lost its membership and connection {longest:.3} s after its time",
        delays.len()
    );
    Ok(())
}

/// What it took until every policy had its status.
struct Settled {
    seconds: f64,
    peak_mebibytes: usize,
}

impl Settled {
    fn print(&self, label: &str, baseline: Sample) {
        let sample = Sample {
            seconds: self.seconds,
            usage: None,
        };
        let note = format!("{} MiB at the peak", self.peak_mebibytes);
        sample.print(label, baseline, &note);
    }
}

/// It is killed when this is dropped.
struct Operator {
    child: Child,
    started: Instant,
    /// How many runs it has logged as in sync.
    runs_in_sync: Arc<AtomicUsize>,
}

impl Operator {
    fn start(program: &Path, cluster: &Cluster) -> Result<Self> {
        let started = Instant::now();
        let mut child = Command::new(program)
            .arg("run")
            .env_clear()
            .env("KUBECONFIG", cluster.kubeconfig())
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let log = child.stderr.take().context("the operator has no log")?;
        let runs_in_sync = Arc::new(AtomicUsize::new(0));
        let count = runs_in_sync.clone();
        thread::spawn(move || {
            for line in BufReader::new(log).lines().map_while(Result::ok) {
                if line.contains(r#""verdict":"in_sync""#) {
                    count.fetch_add(1, Ordering::Relaxed);
                }
            }
        });
        Ok(Self {
            child,
            started,
            runs_in_sync,
        })
    }

    /// Waits until each policy's status says `InSync`, or `Unreachable` if its server is down.
    async fn settle(&self, cluster: &Cluster, estate: &Estate) -> Result<Settled> {
        const REASONS: &str = "--output=jsonpath={.items[*].status.conditions[0].reason}";
        let reachable = estate.policies.iter().filter(|it| it.is_reachable).count();
        loop {
            sleep(Duration::from_millis(250)).await;
            let peak = memory_kibibytes(&self.child, "VmHWM:")?;
            let runs_in_sync = self.runs_in_sync.load(Ordering::Relaxed);
            ensure!(self.started.elapsed() < PATIENCE, "it does not settle");
            // Until then, a status may be an earlier operator's, and kubectl would take up a core.
            if runs_in_sync < reachable {
                continue;
            }
            let reasons = cluster.kubectl(&["get", "accesspolicies", REASONS])?;
            let unreachable = reasons.matches("Unreachable").count();
            if reasons.matches("InSync").count() == reachable
                && unreachable == estate.policies.len() - reachable
            {
                return Ok(Settled {
                    seconds: self.started.elapsed().as_secs_f64(),
                    peak_mebibytes: peak.div_ceil(1024),
                });
            }
        }
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// Gives how many seconds after a request's time both its membership and its connection were gone.
async fn follow_request(cluster: &Cluster, policy: &str, server: &Server) -> Result<f64> {
    const HAS_ACCESS: &str = "SELECT pg_has_role('bob', 'db0_oncall', 'MEMBER')
                                  OR EXISTS (SELECT FROM pg_stat_activity WHERE usename = 'bob')";
    let request = json!({
        "apiVersion": "regrant.dev/v1alpha1",
        "kind": "AccessRequest",
        "metadata": { "name": policy },
        "spec": {
            "policy": policy,
            "target": "app",
            "person": "bob",
            "role": "db0_oncall",
            "duration": "8s",
            "reason": "A benchmark",
        },
    });
    cluster.apply(&request.to_string())?;
    let name = format!("accessrequest/{policy}");
    let active = cluster.kubectl(&["wait", "--for=condition=Ready", "--output=json", &name])?;
    let active: Value = serde_json::from_str(&active)?;
    let expires = active["status"]["expiresAt"].as_str();
    let expires: Timestamp = expires.context("the request has no end")?.parse()?;

    let (bob, connection) =
        tokio_postgres::connect(&server.url("bob", "bench", "db0"), NoTls).await?;
    tokio::spawn(connection);
    bob.batch_execute("SET ROLE db0_oncall").await?;
    let admin = connect(server).await?;
    while admin.query_one(HAS_ACCESS, &[]).await?.try_get(0)? {
        ensure!(
            Timestamp::now() < expires + PATIENCE,
            "bob never lost access"
        );
        sleep(Duration::from_millis(5)).await;
    }
    let delay = Timestamp::now().duration_since(expires).as_secs_f64();
    ensure!(delay >= 0.0, "bob lost access early");
    Ok(delay)
}

/// What the same fleet takes without the operator.
fn plan_one_by_one(bench: &Bench, estate: &Estate) -> Result<Sample> {
    let mut seconds = 0.0;
    for policy in estate.policies.iter().filter(|policy| policy.is_reachable) {
        bench.write("regrant.yaml", &policy.text)?;
        let variables = [("DATABASE_URL", &policy.url)];
        seconds += bench.regrant("plan --exit-code", &variables)?.seconds;
    }
    Ok(Sample {
        seconds,
        usage: None,
    })
}
