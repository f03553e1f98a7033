//! `regrant completions`

use clap::CommandFactory;
use clap_complete::Shell;
use regrant_core::Result;

use crate::Cli;
use crate::exit::Exit;
use crate::output::Stream;

/// Print a shell's completion script
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  regrant completions bash > ~/.local/share/bash-completion/completions/regrant")]
pub struct Completions {
    /// The shell
    shell: Shell,
}

impl Completions {
    pub fn run(self) -> Result<Exit> {
        // The generator panics if a write fails, as to a closed pipe, so it writes to memory first.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut Cli::command(), "regrant", &mut script);
        Stream::Results.write(|out| out.write_all(&script))?;
        Ok(Exit::Done)
    }
}
