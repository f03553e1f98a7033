//! Estates of awkward shapes. Each job runs at a usual size and at ten times that, and what counts
//! is how regrant's own CPU time grows. The first run is thus the baseline of the second.

mod juju;
mod postgres;
mod snowflake;

use std::any::Any;

use anyhow::{Context, Result};
use clap::builder::PossibleValuesParser;
use serde_json::Value;

use crate::measure::{Bench, Usage, Variable, heading};

const TIMES_LARGER: usize = 10;

// A shape holds if each job stays within these.
const MOST_GROWTH: f64 = 20.0;
const MOST_MEBIBYTES: u64 = 300;
const MOST_REPORT_BYTES: u64 = 20_000_000;
/// A shorter time is mostly noise, and counts as this.
const LEAST_SECONDS: f64 = 0.05;

/// A sort of estate, which comes in any size.
struct Shape {
    name: &'static str,
    usual_size: usize,
    /// What the size counts, and what is awkward about it.
    about: &'static str,
    design: Design,
}

/// Makes an estate of the given size.
#[derive(Clone, Copy)]
enum Design {
    Postgres(fn(usize) -> postgres::Estate),
    Snowflake(fn(usize) -> snowflake::Estate),
    Juju(fn(usize) -> juju::Estate),
}

/// An estate on a running server, to which the policy has yet to be applied.
struct Site {
    backend: &'static str,
    policy: Value,
    variables: Vec<Variable>,
    /// Something that the policy gives, for the questions.
    principal: &'static str,
    privilege: &'static str,
    object: &'static str,
    /// The server ends when this is dropped.
    _server: Box<dyn Any>,
}

struct Job {
    name: &'static str,
    usage: Usage,
}

fn all() -> impl Iterator<Item = &'static Shape> {
    [postgres::SHAPES, snowflake::SHAPES, juju::SHAPES]
        .into_iter()
        .flatten()
}

pub fn names() -> PossibleValuesParser {
    PossibleValuesParser::new(all().map(|shape| shape.name))
}

/// Measures the `chosen` shapes, or else all.
pub async fn run(bench: &Bench, chosen: &[String]) -> Result<()> {
    for shape in all() {
        if chosen.is_empty() || chosen.iter().any(|name| name == shape.name) {
            compare_sizes(bench, shape).await?;
        }
    }
    Ok(())
}

async fn compare_sizes(bench: &Bench, shape: &Shape) -> Result<()> {
    let large_size = shape.usual_size * TIMES_LARGER;
    heading(&format!(
        "{}: {} and {large_size} {}",
        shape.name, shape.usual_size, shape.about
    ));
    let usual = measure(bench, &shape.design.start(shape.usual_size).await?)?;
    let large = measure(bench, &shape.design.start(large_size).await?)?;

    let report_bytes = bench.size_of("review.html")?;
    let mut holds = report_bytes <= MOST_REPORT_BYTES;
    for (usual, Job { name, usage }) in usual.iter().zip(large) {
        let growth = usage.cpu_seconds / usual.usage.cpu_seconds.max(LEAST_SECONDS);
        holds &= growth <= MOST_GROWTH && usage.mebibytes <= MOST_MEBIBYTES;
        println!(
            "  {name:<16} {:>6.2} s to {:>6.2} s {growth:>6.1}x {:>5} MiB",
            usual.usage.cpu_seconds, usage.cpu_seconds, usage.mebibytes
        );
    }
    let verdict = if holds { "holds" } else { "DOES NOT HOLD" };
    println!(
        "  the report has {:.1} MB; the shape {verdict}",
        report_bytes as f64 / 1e6
    );
    Ok(())
}

impl Design {
    async fn start(self, size: usize) -> Result<Site> {
        match self {
            Self::Postgres(design) => design(size).start(),
            Self::Snowflake(design) => design(size).start().await,
            Self::Juju(design) => design(size).start().await,
        }
    }
}

/// Runs each job once. The apply changes the estate, so their order matters.
fn measure(bench: &Bench, site: &Site) -> Result<Vec<Job>> {
    let Site {
        backend,
        principal,
        privilege,
        object,
        ..
    } = site;
    bench.write("regrant.yaml", &format!("{:#}", site.policy))?;
    bench.regrant("snapshot --out before.json", &site.variables)?;
    let commands = [
        ("first plan", "plan"),
        ("apply", "apply --yes --allow all"),
        ("no-change plan", "plan"),
        ("import", &format!("import {backend}")),
        ("who", &format!("who {object}")),
        ("access", &format!("access {principal}")),
        (
            "why",
            &format!("why {principal} {privilege} {object} --exit-code"),
        ),
        ("snapshot", "snapshot --out after.json"),
        ("diff", "diff before.json after.json"),
        ("report", "report --out review.html"),
    ];
    let mut jobs = Vec::new();
    for (name, arguments) in commands {
        let sample = bench.regrant(arguments, &site.variables).context(name)?;
        let usage = sample.usage.context("the stopwatch gave no usage")?;
        jobs.push(Job { name, usage });
    }
    Ok(jobs)
}

/// `prefix0`, `prefix1` and so on.
fn numbered(prefix: &str, count: usize) -> Vec<String> {
    (0..count)
        .map(|number| format!("{prefix}{number}"))
        .collect()
}
