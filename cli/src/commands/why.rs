//! `regrant why`

use std::mem::ManuallyDrop;

use regrant_core::Result;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};
use crate::source::Source;

/// Explain a "permission denied": say what is missing, and which rule would give it
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant why alice select hr.salaries               Yes with the path, or no with what to add
  regrant why api execute api.refresh --exit-code    For a script")]
pub struct Why {
    /// One of the policy's people, or a role or a user as a policy writes it
    principal: String,
    /// One privilege or level, such as `select`
    privilege: String,
    /// An object of any kind or a pattern, as a policy writes it
    object: String,
    #[command(flatten)]
    source: Source,
    /// What to print
    #[arg(long, value_enum, default_value_t)]
    format: Format,
    /// Exit with 2 if the answer is no
    #[arg(long)]
    exit_code: bool,
    /// List every path and note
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
}

impl Why {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let result = self.explain(global).await;
        if let Err(error) = &result
            && matches!(self.format, Format::Json)
        {
            output::json_error(error);
        }
        result
    }

    async fn explain(&self, global: &Global) -> Result<Exit> {
        let policy = global.policy()?;
        let options = global.options()?;
        // The process is about to end, and freeing all that a large server holds takes time.
        let review = ManuallyDrop::new(self.source.review(policy, &options, global).await?);
        options.stop.check()?;

        let explanation = review.why(&self.principal, &self.privilege, &self.object)?;
        Stream::Results.write(|out| match self.format {
            Format::Text => {
                let view = Stream::Results.text_view().verbose(self.verbose);
                Stream::Results.wrap(out, |out| view.explanation(&explanation, out))
            }
            Format::Json => output::json(&explanation, out),
        })?;
        if self.exit_code && !explanation.is_allowed() {
            return Ok(Exit::Pending);
        }
        Ok(Exit::Done)
    }
}
