//! `regrant report`

use std::mem::ManuallyDrop;
use std::path::{Path, PathBuf};

use regrant_core::backend::printable;
use regrant_core::{Diff, Error, ErrorKind, Options, Policy, Result, Review, Snapshots, views};
use regrant_service::backends;

use crate::exit::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output;
use crate::source::{Source, with_people};

/// Write an access review as one self-contained page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant report --out review.html                       Who can reach what and why, with findings
  regrant report --out review.html --since march.json    Also who gained and lost what since then")]
pub struct Report {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    /// Also show who gained and lost what since this snapshot
    #[arg(long, value_name = "SNAPSHOT")]
    since: Option<PathBuf>,
    #[command(flatten)]
    source: Source,
}

/// What the page is written from.
struct Content {
    review: Review,
    changes: Option<Diff>,
}

impl Report {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let policy = global.policy()?;
        let file = OutFile::new(&self.out, &policy)?
            .sparing(&self.source.from)?
            .sparing(&self.since)?;
        let options = global.options()?;
        let content = match &self.since {
            Some(old) => self.compare(old, policy, &options, global).await?,
            None => Content {
                review: self.source.review(policy, &options, global).await?,
                changes: None,
            },
        };
        // The process is about to end, and freeing all that a large server holds takes time.
        let content = ManuallyDrop::new(content);
        options.stop.check()?;
        file.write(|out| match &content.changes {
            Some(changes) => views::report_with_changes(&content.review, changes, out),
            None => views::report(&content.review, out),
        })?;
        output::message(&format!("Wrote {}", printable(&self.out.to_string_lossy())));
        Ok(Exit::Done)
    }

    /// The review and the changes come from one read, so that the page cannot contradict itself.
    async fn compare(
        &self,
        old_path: &Path,
        policy: Policy,
        options: &Options,
        global: &Global,
    ) -> Result<Content> {
        let mut old = Snapshots::load(old_path)?;
        let stored = self.source.load()?;
        let policy = with_people(policy, stored.as_ref(), options, global).await?;
        let mut new = match stored {
            Some(new) => new,
            None => policy.snapshot(options).await?,
        };
        // The page would show every gain as a loss.
        if old.taken_at() > new.taken_at() {
            let message = format!(
                "{} was taken after what it is to be compared with",
                old_path.display()
            );
            return Err(Error::new(ErrorKind::Input, message)
                .help("--since takes the earlier snapshot, and --from the later one"));
        }
        let review = policy.review_from(&new, options)?;
        if !global.targets.is_empty() {
            old = old.only(&global.targets);
            new = new.only(&global.targets);
        }
        Ok(Content {
            review,
            changes: Some(old.diff(&new, backends::ALL)?),
        })
    }
}
