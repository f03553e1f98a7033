//! `regrant report`

use std::mem::ManuallyDrop;
use std::path::PathBuf;

use regrant_core::backend::printable;
use regrant_core::{Result, views};

use crate::exit::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output;
use crate::source::Source;

/// Write an access review as one self-contained page
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant report --out review.html    Who can reach what and why, with findings and drift")]
pub struct Report {
    /// The page to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    source: Source,
}

impl Report {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let policy = global.policy()?;
        let file = OutFile::new(&self.out, &policy)?.sparing(&self.source.from)?;
        let options = global.options()?;
        // The process is about to end, and freeing all that a large server holds takes time.
        let review = ManuallyDrop::new(self.source.review(&policy, &options).await?);
        options.stop.check()?;
        file.write(|out| views::report(&review, out))?;
        output::message(&format!("Wrote {}", printable(&self.out.to_string_lossy())));
        Ok(Exit::Done)
    }
}
