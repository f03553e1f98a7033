//! The commands, a file each.

mod apply;
mod plan;
mod validate;

use regrant_core::Result;

use crate::Exit;
use crate::global::Global;

#[derive(clap::Subcommand)]
pub enum Command {
    Validate(validate::Validate),
    Plan(plan::Plan),
    Apply(apply::Apply),
}

impl Command {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        match self {
            Self::Validate(command) => command.run(global),
            Self::Plan(command) => command.run(global).await,
            Self::Apply(command) => command.run(global).await,
        }
    }
}
