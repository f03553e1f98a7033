//! `regrant render`

use regrant_core::Result;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::Stream;

/// Print the policy with its includes, templates and variables worked out
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant render                                  The whole policy, as one file that loads
  regrant render --target prod --var region=eu    What one target comes to")]
pub struct Render {}

impl Render {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let text = global.loader().render(&global.file, &global.targets)?;
        Stream::Results.write(|out| out.write_all(text.as_bytes()))?;
        Ok(Exit::Done)
    }
}
