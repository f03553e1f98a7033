//! The `regrant` command: arguments, the terminal, and the list of backends.

mod backends;
mod commands;
mod global;
mod out_file;
mod output;
mod planning;
mod progress;
mod prompt;
mod signals;

use std::process::ExitCode;

use clap::Parser;
use regrant_core::{Error, ErrorKind, Result};

use crate::commands::Command;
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

/// How a command ends. The numbers are a contract.
#[derive(Clone, Copy)]
enum Exit {
    Done = 0,
    Failed = 1,
    Pending = 2,
    Forbidden = 3,
    Incomplete = 4,
}

fn main() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => run(cli).unwrap_or_else(|error| {
            output::error(&error);
            Exit::Failed
        }),
        Err(usage) => {
            let _ = usage.print();
            // clap would exit with 2, which a pipeline takes for pending changes.
            if usage.use_stderr() {
                Exit::Failed
            } else {
                Exit::Done
            }
        }
    };
    ExitCode::from(exit as u8)
}

fn run(cli: Cli) -> Result<Exit> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build();
    let runtime =
        runtime.map_err(|cause| Error::new(ErrorKind::Failed, format!("cannot start: {cause}")))?;
    let exit = runtime.block_on(cli.command.run(&cli.global));
    // Dropping the runtime would wait for a name look-up that hangs.
    runtime.shutdown_background();
    exit
}
