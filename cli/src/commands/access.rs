//! `regrant access`

use regrant_core::Result;

use super::question::{AnswerFlags, Question};
use crate::exit::Exit;
use crate::global::Global;

/// Show all that a person, a user or a role can do, and by which path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant access alice                     Every account of one person
  regrant access reporting --target app    One role on one server")]
pub struct Access {
    /// One of the policy's people, or a role or a user as a policy writes it
    principal: String,
    #[command(flatten)]
    flags: AnswerFlags,
}

impl Access {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        Question::Access(&self.principal)
            .run(&self.flags, global)
            .await
    }
}
