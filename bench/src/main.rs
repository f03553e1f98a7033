//! Times the `regrant` binary on each backend, beside a baseline from the same run.
//! `docs/performance.md` has the method.

#![expect(clippy::print_stdout, reason = "the figures are this program's result")]

mod juju;
mod measure;
mod migrations;
mod operator;
mod postgres;
mod shapes;
mod snowflake;
mod watch;

use std::path::PathBuf;

use anyhow::Result;
use clap::{Parser, ValueEnum};

use crate::measure::Bench;

/// Times regrant on throw-away backends
#[derive(Parser)]
#[command(name = "./scripts/bench")]
struct Arguments {
    /// The systems to measure
    #[arg(default_values = [
        "postgres", "views", "people", "migrations", "snowflake", "juju", "shapes", "expiries", "soak",
    ])]
    systems: Vec<System>,
    /// How many runs each median is taken from
    #[arg(long, value_name = "N", default_value_t = 5)]
    #[arg(value_parser = clap::value_parser!(u8).range(1..))]
    rounds: u8,
    /// The binary to measure [default: the one beside this program]
    #[arg(long, value_name = "FILE")]
    regrant: Option<PathBuf>,
    /// The sizes of PostgreSQL's estate, in schemas of 100 tables
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_values = ["100", "1000"])]
    schemas: Vec<usize>,
    /// How many people the directories have
    #[arg(long, value_name = "N,...", value_delimiter = ',', default_values = ["1000", "10000"])]
    people: Vec<usize>,
    /// The shapes to measure [default: all]
    #[arg(long, value_name = "NAME,...", value_delimiter = ',', value_parser = shapes::names())]
    shapes: Vec<String>,
    /// The pgroles binary, to compare with it on PostgreSQL
    #[arg(long, value_name = "FILE")]
    pgroles: Option<PathBuf>,
    /// A Python in which Permifrost is installed, to compare with it on Snowflake
    #[arg(long, value_name = "PYTHON")]
    permifrost: Option<PathBuf>,
}

#[derive(Clone, Copy, ValueEnum)]
enum System {
    Postgres,
    /// PostgreSQL, with 10,000 tables under 10,000 views
    Views,
    /// PostgreSQL, with people from a staff list, from LDAP and from SCIM
    People,
    /// PostgreSQL, with migrations in a loop beside the applies
    Migrations,
    /// `regrant watch`: how late an expiry takes effect, over 10 of them in each round
    Expiries,
    /// `regrant watch`: its memory, files and connections, over 200 runs in each round; needs Linux
    Soak,
    /// The operator, with 200 policies on 20 servers; needs Linux and Kubernetes, so is not a default
    Operator,
    Snowflake,
    Juju,
    /// Estates of awkward shapes on each system, at a usual size and at ten times that
    Shapes,
}

#[tokio::main]
async fn main() -> Result<()> {
    if let Some(outcome) = measure::act_as_stopwatch() {
        return outcome;
    }
    let arguments = Arguments::parse();
    let bench = Bench::new(arguments.regrant.as_deref(), arguments.rounds)?;
    for system in arguments.systems {
        match system {
            System::Postgres => {
                postgres::run(&bench, &arguments.schemas, arguments.pgroles.as_deref())?
            }
            System::Views => postgres::views::run(&bench)?,
            System::People => postgres::people::run(&bench, &arguments.people)?,
            System::Migrations => migrations::run(&bench).await?,
            System::Expiries => watch::expiries::run(&bench).await?,
            System::Soak => watch::soak::run(&bench).await?,
            System::Operator => operator::run(&bench).await?,
            System::Snowflake => snowflake::run(&bench, arguments.permifrost.as_deref()).await?,
            System::Juju => juju::run(&bench).await?,
            System::Shapes => shapes::run(&bench, &arguments.shapes).await?,
        }
    }
    Ok(())
}
