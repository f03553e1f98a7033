//! `regrant schema`

use regrant_core::Result;

use crate::exit::Exit;
use crate::global::Global;
use crate::output::{self, Stream};

/// Print the policy's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  regrant schema > regrant.schema.json

Then start the policy with: # yaml-language-server: $schema=regrant.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self, global: &Global) -> Result<Exit> {
        let schema = global.loader().schema();
        Stream::Results.write(|out| output::json(&schema, out))?;
        Ok(Exit::Done)
    }
}
