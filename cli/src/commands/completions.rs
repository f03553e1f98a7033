//! `regrant completions`

use clap::CommandFactory;
use clap_complete::Shell;
use regrant_core::Result;

use crate::output::Stream;
use crate::{Cli, Exit};

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(
    after_help = "Example:\n  regrant completions bash > ~/.local/share/bash-completion/completions/regrant"
)]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        // The generator panics if a write fails, which one to memory cannot.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "regrant", &mut script);
        Stream::Results.write(|out| out.write_all(&script))?;
        Ok(Exit::Done)
    }
}
