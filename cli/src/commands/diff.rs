//! `regrant diff`

use std::io::{self, Write};
use std::mem::ManuallyDrop;
use std::path::PathBuf;

use regrant_core::{Error, ErrorKind, Result, Snapshots, views};
use regrant_service::backends;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};

/// Show who gained and lost what between two snapshots, or since one
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant diff march.json june.json          What changed in a quarter
  regrant diff approved.json --exit-code     Whether anything has changed since")]
pub struct Diff {
    /// The earlier snapshot
    old: PathBuf,
    /// The later one; without it, the policy's targets are read now
    new: Option<PathBuf>,
    /// Exit with 2 if anyone gained or lost something, and with 4 if not all could be compared
    #[arg(long)]
    exit_code: bool,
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
    /// For a comment on a pull request or an issue
    Markdown,
    /// For spreadsheets
    Csv,
}

impl Diff {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let diff = match self.compare(global).await {
            // The process is about to end, and freeing all that a large server holds takes time.
            Ok(diff) => ManuallyDrop::new(diff),
            Err(error) => {
                self.print_error_document(&error);
                return Err(error);
            }
        };
        if diff.old_taken_at() > diff.new_taken_at() {
            output::message(
                "warning: the first snapshot is the later one, so gains show as losses",
            );
        }
        Stream::Results.write(|out| self.write_diff(&diff, out))?;
        Ok(if self.exit_code && diff.has_changes() {
            Exit::Pending
        } else if self.exit_code && diff.is_incomplete() {
            Exit::Incomplete
        } else {
            Exit::Done
        })
    }

    async fn compare(&self, global: &Global) -> Result<regrant_core::Diff> {
        let mut old = Snapshots::load(&self.old)?;
        let mut new = match &self.new {
            Some(path) => Snapshots::load(path)?,
            None => global.policy()?.snapshot(&global.options()?).await?,
        };
        if !global.targets.is_empty() {
            for name in &global.targets {
                if !old.targets().chain(new.targets()).any(|each| each == name) {
                    let message = format!("neither snapshot has a target `{name}`");
                    let known = Vec::from_iter(new.targets()).join(", ");
                    return Err(Error::new(ErrorKind::Input, message)
                        .help(format!("the new one has {known}")));
                }
            }
            old = old.only(&global.targets);
            new = new.only(&global.targets);
        }
        old.diff(&new, backends::ALL)
    }

    fn write_diff(&self, diff: &regrant_core::Diff, out: &mut dyn Write) -> io::Result<()> {
        match self.format {
            Format::Text => {
                let view = Stream::Results.text_view().verbose(self.verbose);
                Stream::Results.wrap(out, |out| view.diff(diff, out))
            }
            Format::Json => output::json(diff, out),
            Format::Markdown => views::diff_markdown(diff, out),
            Format::Csv => {
                // CSV has no place for blind spots, and without them the diff would seem complete.
                let mut blind_spots = Vec::new();
                for target in diff.targets() {
                    for spot in target.incomplete().iter().chain(target.blind_spots()) {
                        blind_spots.push((target.name(), spot.as_str()));
                    }
                }
                output::blind_spots(blind_spots);
                views::diff_csv(diff, out)
            }
        }
    }

    /// Puts the cause of a failure on standard output too, where nobody sees standard error.
    fn print_error_document(&self, error: &Error) {
        match self.format {
            Format::Json => output::json_error(error),
            Format::Markdown => {
                let _ = Stream::Results.write(|out| views::diff_markdown_error(error, out));
            }
            Format::Text | Format::Csv => {}
        }
    }
}
