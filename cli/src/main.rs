//! The `regrant` command: arguments, the terminal, and the list of backends.
//!
//! The libraries do the work, and never print or exit. Each file under `commands` turns one
//! command's arguments into calls to them, prints what they return, and picks the exit code.

mod commands;
mod consent;
mod exit;
mod global;
mod out_file;
mod output;
mod planning;
mod progress;
mod prompt;
mod source;
mod trace;
mod wrap;

use std::process::ExitCode;

use clap::Parser;
use regrant_core::{Error, ErrorKind, Result};

use crate::commands::Command;
use crate::exit::Exit;
use crate::global::Global;

/// Makes access in PostgreSQL, Snowflake and Juju match one YAML policy
#[derive(Parser)]
#[command(name = "regrant", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    global: Global,
}

const AFTER_HELP: &str = "\
Examples:
  regrant plan     Show how the servers differ from regrant.yaml
  regrant apply    Change only that, and prove it

Exit codes: 0 done, 1 failed, 2 changes pending (plan --exit-code), 3 a `forbid` rule is broken,
4 something cannot be vouched for.";

fn main() -> ExitCode {
    let cli = match Cli::try_parse() {
        Ok(cli) => cli,
        Err(usage) => return print_usage(&usage).into(),
    };
    match run(cli) {
        Ok(exit) => exit.into(),
        Err(error) => {
            output::error(&error);
            Exit::Failed.into()
        }
    }
}

/// Prints the help, the version or a mistake in the arguments, which clap all reports as errors.
fn print_usage(usage: &clap::Error) -> Exit {
    let _ = usage.print();
    // For a mistake clap would exit with 2, which a pipeline takes for pending changes.
    if usage.use_stderr() {
        Exit::Failed
    } else {
        Exit::Done
    }
}

fn run(cli: Cli) -> Result<Exit> {
    // A watch has a log of its own, which takes in the trace.
    if cli.global.trace && !matches!(cli.command, Command::Watch(_)) {
        trace::start();
    }
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(|cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}")))?;
    let exit = runtime.block_on(cli.command.run(&cli.global));
    // Dropping the runtime would wait for a DNS look-up that hangs.
    runtime.shutdown_background();
    exit
}
