//! `regrant man`

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use regrant_core::Result;

use crate::output::Stream;
use crate::{Cli, Exit};

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regrant man > ~/.local/share/man/man1/regrant.1")]
pub struct Man {}

impl Man {
    pub fn run(self) -> Result<Exit> {
        Stream::Results.write(page)?;
        Ok(Exit::Done)
    }
}

/// One page for all commands, so that one file installs it.
fn page(out: &mut dyn Write) -> io::Result<()> {
    let cli = Cli::command().disable_help_subcommand(true);
    let top = clap_mangen::Man::new(cli.clone());
    top.render_title(out)?;
    top.render_name_section(out)?;
    top.render_synopsis_section(out)?;
    top.render_options_section(out)?;
    examples(&cli, ".SH EXAMPLES", out)?;
    for command in cli.get_subcommands() {
        let name = format!("regrant {}", command.get_name());
        let man = clap_mangen::Man::new(command.clone().bin_name(&name).disable_help_flag(true));
        let mut sections = Vec::new();
        man.render_description_section(&mut sections)?;
        man.render_synopsis_section(&mut sections)?;
        man.render_options_section(&mut sections)?;
        writeln!(out, ".SH \"{}\"", name.to_uppercase())?;
        for line in String::from_utf8_lossy(&sections).lines() {
            writeln!(
                out,
                "{}",
                if line.starts_with(".SH") { ".PP" } else { line }
            )?;
        }
        examples(command, ".PP", out)?;
    }
    Ok(())
}

/// The end of a command's `--help`, with its lines kept.
fn examples(command: &Command, start: &str, out: &mut dyn Write) -> io::Result<()> {
    let text = command
        .get_after_help()
        .map(ToString::to_string)
        .unwrap_or_default();
    let mut roff = clap_mangen::roff::Roff::new();
    roff.control("nf", [])
        .text([clap_mangen::roff::roman(text)])
        .control("fi", []);
    write!(out, "{start}\n{}", roff.to_roff())
}
