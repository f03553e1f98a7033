//! What `who` and `access` share: their flags, and how an answer is fetched and printed.

use std::io::{self, Write};
use std::mem::ManuallyDrop;

use regrant_core::{Answer, Result, views};

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};
use crate::source::Source;

/// What the user wants to know.
pub enum Question<'a> {
    /// Who can reach the objects that this name or pattern matches?
    Who(&'a str),
    /// What can this person, user or role reach?
    Access(&'a str),
}

// A doc comment here would replace the description of each command that has these flags.
#[derive(clap::Args)]
pub struct AnswerFlags {
    #[command(flatten)]
    source: Source,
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

impl Question<'_> {
    /// Reads every target, and prints the answer.
    pub async fn run(self, flags: &AnswerFlags, global: &Global) -> Result<Exit> {
        if let Err(error) = self.print_answer(flags, global).await {
            if matches!(flags.format, Format::Json) {
                output::json_error(&error);
            }
            return Err(error);
        }
        Ok(Exit::Done)
    }

    async fn print_answer(self, flags: &AnswerFlags, global: &Global) -> Result<()> {
        let policy = global.policy()?;
        let options = global.options()?;
        // The process is about to end, and freeing all that a large server holds takes time.
        let review = ManuallyDrop::new(flags.source.review(policy, &options, global).await?);
        options.stop.check()?;

        let answer = match self {
            Self::Who(object) => review.who(object)?,
            Self::Access(principal) => review.access(principal)?,
        };
        // CSV has no place for blind spots, and without them the answer would seem complete.
        if matches!(flags.format, Format::Csv) {
            output::blind_spots(answer.blind_spots());
        }
        Stream::Results.write(|out| flags.write_answer(&answer, out))
    }
}

impl AnswerFlags {
    fn write_answer(&self, answer: &Answer<'_>, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Text => {
                let view = Stream::Results.text_view().verbose(self.verbose);
                Stream::Results.wrap(out, |out| view.answer(answer, out))
            }
            Format::Json => output::json(answer, out),
            Format::Csv => views::csv(answer, out),
        }
    }
}
