//! Whether a watch grows over many runs, with drift and cut connections.

use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use fastrand::Rng;
use regrant_testcontainers::postgres::{ADMIN, PASSWORD};
use regrant_testcontainers::proxy::{Fault, Proxy};
use tokio::time::sleep;
use tokio_postgres::Client;

use super::process::Watch;
use super::{connect, create_tables, policy};
use crate::measure::{Bench, heading};
use crate::postgres;

const RUNS_IN_A_ROUND: usize = 200;
const RUNS_IN_A_ROW: usize = 100;
const RUNS_BETWEEN_DRIFTS: usize = 5;
/// No multiple of the other, so that cuts meet runs with drift and without.
const RUNS_BETWEEN_CUTS: usize = 12;
/// A cut strikes one of this many next requests, which are enough to reach into an apply.
const REACH_OF_A_CUT: usize = 60;
const PATIENCE: Duration = Duration::from_secs(120);

/// The lowest and the highest of some readings. Between runs, a count is at its lowest.
struct Range {
    lowest: usize,
    highest: usize,
}

impl Default for Range {
    fn default() -> Self {
        Self {
            lowest: usize::MAX,
            highest: 0,
        }
    }
}

impl Range {
    fn add(&mut self, reading: usize) {
        self.lowest = self.lowest.min(reading);
        self.highest = self.highest.max(reading);
    }

    fn text(&self) -> String {
        format!("{} to {}", self.lowest, self.highest)
    }
}

/// What the watch held over one row of the table.
#[derive(Default)]
struct Holdings {
    kibibytes: Range,
    files: Range,
    connections: Range,
}

struct Soak {
    watch: Watch,
    proxy: Proxy,
    admin: Client,
    random: Rng,
    drifts: usize,
    cuts: usize,
}

pub async fn run(bench: &Bench) -> Result<()> {
    let runs = RUNS_IN_A_ROUND * usize::from(bench.rounds);
    heading(&format!(
        "watch: {runs} runs on 100 tables, with drift and cut connections"
    ));
    let server = postgres::start()?;
    create_tables(&server, 1)?;
    server.psql("postgres", "CREATE ROLE oncall; CREATE ROLE intern")?;
    bench.write("regrant.yaml", &policy(&[]))?;
    let proxy = Proxy::start(server.port())?;
    let url = format!(
        "postgres://{ADMIN}:{PASSWORD}@127.0.0.1:{}/postgres",
        proxy.port()
    );
    let mut soak = Soak {
        watch: Watch::start(bench, &url, "100ms")?,
        proxy,
        admin: connect(&server).await?,
        random: Rng::with_seed(1),
        drifts: 0,
        cuts: 0,
    };

    print_row("runs", "resident KiB", "open files", "connections");
    for first in (1..=runs).step_by(RUNS_IN_A_ROW) {
        let last = first + RUNS_IN_A_ROW - 1;
        let mut held = Holdings::default();
        for number in first..=last {
            soak.wait_for_run(number, &mut held).await?;
            soak.disturb(number).await?;
        }
        print_row(
            &format!("{first} to {last}"),
            &held.kibibytes.text(),
            &held.files.text(),
            &held.connections.text(),
        );
    }
    soak.finish().await
}

fn print_row(runs: &str, memory: &str, files: &str, connections: &str) {
    println!("  {runs:<14} {memory:>16} {files:>12} {connections:>12}");
}

impl Soak {
    /// Takes readings until the run with this number has ended.
    async fn wait_for_run(&mut self, number: usize, held: &mut Holdings) -> Result<()> {
        const CONNECTIONS: &str = "SELECT count(*) FROM pg_stat_activity \
                                   WHERE backend_type = 'client backend' \
                                   AND pid <> pg_backend_pid()";
        let deadline = Instant::now() + PATIENCE;
        while self.watch.runs() < number {
            ensure!(Instant::now() < deadline, "run {number} never ended");
            sleep(Duration::from_millis(10)).await;
            self.watch.catch_up()?;
            // A process that is still starting would make the first row look small.
            if self.watch.runs() == 0 {
                continue;
            }
            held.kibibytes.add(self.watch.resident_kibibytes()?);
            held.files.add(self.watch.open_files()?);
            let connections: i64 = self.admin.query_one(CONNECTIONS, &[]).await?.try_get(0)?;
            held.connections.add(usize::try_from(connections)?);
        }
        Ok(())
    }

    async fn disturb(&mut self, number: usize) -> Result<()> {
        self.watch.scrape()?;
        if number.is_multiple_of(RUNS_BETWEEN_DRIFTS) {
            let table = self.random.usize(1..=100);
            let drift = format!("GRANT DELETE ON s1.t{table} TO reader; GRANT oncall TO intern");
            // This can collide with an apply of the same rows, and then there is one drift fewer.
            if self.admin.batch_execute(&drift).await.is_ok() {
                self.drifts += 1;
            }
        }
        if number.is_multiple_of(RUNS_BETWEEN_CUTS) {
            let fault = if self.random.bool() {
                Fault::CutBefore
            } else {
                Fault::CutAfter
            };
            let nth = self.random.usize(1..=REACH_OF_A_CUT);
            self.proxy.inject(nth, fault);
            self.cuts += 1;
        }
        Ok(())
    }

    /// Says what the watch went through, and checks that it has mended everything.
    async fn finish(mut self) -> Result<()> {
        const HAS_DRIFT: &str = "
            SELECT pg_has_role('intern', 'oncall', 'MEMBER') OR EXISTS (
                SELECT FROM pg_class WHERE relkind = 'r' AND relnamespace = 's1'::regnamespace
                AND has_table_privilege('reader', oid, 'DELETE'))";
        let cuts = self.cuts - self.proxy.clear_faults();
        // The run that is under way may have missed the last drift, or met the last cut.
        let settled = self.watch.runs() + 3;
        self.wait_for_run(settled, &mut Holdings::default()).await?;
        let has_drift: bool = self.admin.query_one(HAS_DRIFT, &[]).await?.try_get(0)?;
        ensure!(
            !has_drift && self.watch.last_verdict == "in_sync",
            "the watch did not end in sync"
        );

        let mut verdicts = Vec::new();
        for (verdict, count) in &self.watch.verdicts {
            verdicts.push(format!("{count} {verdict}"));
        }
        println!(
            "  {} drifts, {cuts} cuts, {} applies; runs: {}; in sync at the end",
            self.drifts,
            self.watch.applies,
            verdicts.join(", ")
        );
        Ok(())
    }
}
