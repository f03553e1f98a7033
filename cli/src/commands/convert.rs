//! `regrant convert`

use std::path::PathBuf;

use regrant_core::backend::read_text;
use regrant_core::{Original, Result, convert};

use crate::Exit;
use crate::backends::ALL;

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
        read_text(if self.path.as_os_str() == "-" {
            "/dev/stdin".as_ref()
        } else {
            &self.path
        })
    }
}

impl Convert {
    pub fn run(self) -> Result<Exit> {
        let policy = match &self.tool {
            Tool::Terraform(input) => convert(Original::Terraform(&input.read()?), ALL),
            Tool::Pulumi(input) => convert(Original::Pulumi(&input.read()?), ALL),
            Tool::Permifrost(input) => convert(
                Original::Spec {
                    tool: "permifrost",
                    text: &input.read()?,
                },
                ALL,
            ),
            Tool::Pgroles(input) => convert(
                Original::Spec {
                    tool: "pgroles",
                    text: &input.read()?,
                },
                ALL,
            ),
            Tool::Id { id } => convert(Original::Id(id), ALL),
        };
        super::import::print(&policy?)
    }
}
