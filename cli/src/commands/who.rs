//! `regrant who`

use regrant_core::Result;

use super::question::{AnswerFlags, Question};
use crate::exit::Exit;
use crate::global::Global;

/// Show who can do what on an object, or who can become a role, and by which path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant who hr.salaries                  Everyone who can reach one table
  regrant who payroll                      The members of a role, and who can become it
  regrant who 'sales.*' --format csv       A whole schema, for a spreadsheet")]
pub struct Who {
    /// An object of any kind, a pattern or a role, as a policy writes it
    object: String,
    #[command(flatten)]
    flags: AnswerFlags,
}

impl Who {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        Question::Who(&self.object).run(&self.flags, global).await
    }
}
