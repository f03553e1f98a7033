//! The commands, a file each.
//!
//! clap turns the doc comments on a command's struct and fields into its `--help`, so those are
//! written for users.

mod access;
mod apply;
mod completions;
mod convert;
mod diff;
mod import;
mod man;
mod plan;
mod question;
mod render;
mod report;
mod schema;
mod snapshot;
mod validate;
mod watch;
mod who;
mod why;

use regrant_core::Result;

use crate::exit::Exit;
use crate::global::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Validate),
    Render(render::Render),
    Plan(plan::Plan),
    Apply(apply::Apply),
    Watch(watch::Watch),
    Import(import::Import),
    Convert(convert::Convert),
    Who(who::Who),
    Access(access::Access),
    Why(why::Why),
    Report(report::Report),
    Snapshot(snapshot::Snapshot),
    Diff(diff::Diff),
    Schema(schema::Schema),
    Completions(completions::Completions),
    Man(man::Man),
}

impl Command {
    /// Runs the command. The caller prints an error, and exits with 1 for it.
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Validate(command) => command.run(global),
            Self::Render(command) => command.run(global),
            Self::Plan(command) => command.run(global).await,
            Self::Apply(command) => command.run(global).await,
            Self::Watch(command) => command.run(global).await,
            Self::Import(command) => command.run(global).await,
            Self::Convert(command) => command.run(),
            Self::Who(command) => command.run(global).await,
            Self::Access(command) => command.run(global).await,
            Self::Why(command) => command.run(global).await,
            Self::Report(command) => command.run(global).await,
            Self::Snapshot(command) => command.run(global).await,
            Self::Diff(command) => command.run(global).await,
            Self::Schema(command) => command.run(global),
            Self::Completions(command) => command.run(),
            Self::Man(command) => command.run(),
        }
    }
}
