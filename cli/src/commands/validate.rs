//! `regrant validate`

use regrant_core::Result;
use regrant_core::backend::{count, printable, some_of};

use crate::exit::Exit;
use crate::global::Global;
use crate::output::Stream;

/// Check the policy offline, and show every error at its line
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regrant validate -f access/regrant.yaml")]
pub struct Validate {}

impl Validate {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let policy = global.policy()?;
        let number = count(policy.targets().count(), "target");
        let names = some_of(policy.targets(), 10);
        let line = format!("{} is valid: {number} ({names})", global.file.display());
        Stream::Results.write_text(|out| writeln!(out, "{}", printable(&line)))?;
        Ok(Exit::Done)
    }
}
