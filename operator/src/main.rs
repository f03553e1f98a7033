//! `regrant-operator`: regrant's reconcile loop, driven by Kubernetes resources.
//!
//! [`run`] wins the [`lease`], and [`dispatch`] then starts a [`worker`] for each `AccessPolicy`.
//! A worker hands its policy, Secrets and requests to a [`regrant_core::watch::Watch`], and writes
//! what that reports back to the [`resources`].

mod api;
mod context;
mod dispatch;
mod lease;
mod orphans;
mod resources;
mod run;
mod worker;

use std::io::{self, Write};
use std::process::ExitCode;

use clap::Parser;
use regrant_core::{Error, ErrorKind, Result};

/// Keeps access in PostgreSQL, Snowflake and Juju in line with AccessPolicy resources
#[derive(Parser)]
#[command(name = "regrant-operator", version)]
enum Command {
    /// Print the CustomResourceDefinitions, for `kubectl apply --server-side -f -`
    Crd,
    /// Run in a cluster, or on the one that KUBECONFIG names
    Run(run::Arguments),
}

fn main() -> ExitCode {
    let command = Command::parse();
    regrant_service::logs::start();
    let outcome = match command {
        Command::Crd => print_definitions(),
        Command::Run(arguments) => run::run(&arguments),
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    for line in error.lines() {
        tracing::error!("{line}");
    }
    ExitCode::FAILURE
}

fn print_definitions() -> Result<()> {
    let yaml = resources::definitions()?;
    io::stdout().write_all(yaml.as_bytes()).map_err(|cause| {
        let message = format!("cannot write to standard output: {cause}");
        Error::new(ErrorKind::Failed, message)
    })
}
