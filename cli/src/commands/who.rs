//! `regrant who`

use std::mem::ManuallyDrop;

use regrant_core::backend::printable;
use regrant_core::{Answer, Result, Review, views};

use crate::Exit;
use crate::global::Global;
use crate::output::{Stream, json, json_error, message};

/// Show who can do what on an object, and by which path
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant who hr.salaries                  Everyone who can reach one table
  regrant who 'sales.*' --format csv       A whole schema, for a spreadsheet")]
pub struct Who {
    /// An object of any kind or a pattern, as a policy writes it
    object: String,
    #[command(flatten)]
    question: Question,
}

impl Who {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        self.question
            .answer(global, |review| review.who(&self.object))
            .await
    }
}

/// What `who` and `access` share.
#[derive(clap::Args)]
pub struct Question {
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// List every object, and fold nothing
    #[arg(short, long)]
    verbose: bool,
}

#[derive(Clone, Copy, Default, clap::ValueEnum)]
enum Format {
    /// For people
    #[default]
    Text,
    /// For programs
    Json,
    /// For spreadsheets
    Csv,
}

impl Question {
    pub async fn answer(
        &self,
        global: &Global,
        ask: impl FnOnce(&Review) -> Result<Answer<'_>>,
    ) -> Result<Exit> {
        let answered = self.print_answer(global, ask).await;
        if let (Err(error), Format::Json) = (&answered, self.format) {
            json_error(error);
        }
        answered
    }

    async fn print_answer(
        &self,
        global: &Global,
        ask: impl FnOnce(&Review) -> Result<Answer<'_>>,
    ) -> Result<Exit> {
        let (policy, options) = (global.policy()?, global.options()?);
        // The process is about to end, and freeing a large estate takes time.
        let review = ManuallyDrop::new(policy.review(&options).await?);
        options.stop.check()?;
        let answer = ask(&review)?;
        if matches!(self.format, Format::Csv) {
            for (target, spot) in answer.blind_spots() {
                message(&printable(&format!("blind spot in {target}: {spot}")));
            }
        }
        Stream::Results.write(|out| match self.format {
            Format::Text => Stream::Results
                .text()
                .verbose(self.verbose)
                .answer(&answer, out),
            Format::Json => json(&answer, out),
            Format::Csv => views::csv(&answer, out),
        })?;
        Ok(Exit::Done)
    }
}
