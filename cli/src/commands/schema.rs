//! `regrant schema`

use regrant_core::{Policy, Result};

use crate::backends;
use crate::exit::Exit;
use crate::output::{self, Stream};

/// Print the policy's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  regrant schema > regrant.schema.json

Then start the policy with: # yaml-language-server: $schema=regrant.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self) -> Result<Exit> {
        let schema = Policy::schema(backends::ALL);
        Stream::Results.write(|out| output::json(&schema, out))?;
        Ok(Exit::Done)
    }
}
