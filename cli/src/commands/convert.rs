//! `regrant convert`

use std::path::{Path, PathBuf};

use regrant_core::backend::read_text;
use regrant_core::{Drafted, Original, Result};
use regrant_service::backends;

use super::import::print_policy;
use crate::exit::Exit;

/// Print a policy from another tool's state or spec, offline
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  terraform state pull | regrant convert terraform - > regrant.yaml
  regrant convert pgroles pgroles.yaml > regrant.yaml
  regrant convert id 'ANALYST|false|false|USAGE|OnAccountObject|WAREHOUSE|ADHOC'")]
pub struct Convert {
    #[command(subcommand)]
    tool: Tool,
}

#[derive(clap::Subcommand)]
enum Tool {
    /// A Terraform or OpenTofu state, or the output of `terraform show -json`
    Terraform(Input),
    /// The output of `pulumi stack export`
    Pulumi(Input),
    /// A Permifrost spec
    Permifrost(Input),
    /// A pgroles manifest
    Pgroles(Input),
    /// The import ID of one Terraform resource
    Id {
        /// The ID, quoted for the shell
        id: String,
    },
}

#[derive(clap::Args)]
struct Input {
    /// The file, or - for standard input
    #[arg(value_name = "FILE")]
    path: PathBuf,
}

impl Input {
    fn read(&self) -> Result<String> {
        if self.path.as_os_str() == "-" {
            read_text(Path::new("/dev/stdin"))
        } else {
            read_text(&self.path)
        }
    }
}

impl Convert {
    pub fn run(self) -> Result<Exit> {
        let policy = match &self.tool {
            Tool::Terraform(input) => convert(Original::Terraform(&input.read()?))?,
            Tool::Pulumi(input) => convert(Original::Pulumi(&input.read()?))?,
            Tool::Permifrost(input) => convert_spec("permifrost", &input.read()?)?,
            Tool::Pgroles(input) => convert_spec("pgroles", &input.read()?)?,
            Tool::Id { id } => convert(Original::Id(id))?,
        };
        print_policy(&policy)?;
        Ok(Exit::Done)
    }
}

/// Converts the file of a tool that serves a single system, and that only its backend can read.
fn convert_spec(tool: &str, text: &str) -> Result<Drafted> {
    convert(Original::Spec { tool, text })
}

fn convert(original: Original<'_>) -> Result<Drafted> {
    regrant_core::convert(original, backends::ALL)
}
