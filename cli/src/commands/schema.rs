//! `regrant schema`

use regrant_core::{Policy, Result};

use crate::output::{Stream, json};
use crate::{Exit, backends};

/// Print the policy's JSON Schema, for editors
#[derive(clap::Args)]
#[command(after_help = "\
Example:
  regrant schema > regrant.schema.json

Then start the policy with: # yaml-language-server: $schema=regrant.schema.json")]
pub struct Schema {}

impl Schema {
    pub fn run(self) -> Result<Exit> {
        Stream::Results.write(|out| json(&Policy::schema(backends::ALL), out))?;
        Ok(Exit::Done)
    }
}
