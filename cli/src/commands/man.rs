//! `regrant man`

use std::io::{self, Write};

use clap::{Command, CommandFactory};
use clap_mangen::roff::{Roff, roman};
use regrant_core::Result;

use crate::Cli;
use crate::exit::Exit;
use crate::output::Stream;

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Example:\n  regrant man > ~/.local/share/man/man1/regrant.1")]
pub struct Man {}

impl Man {
    pub fn run(self) -> Result<Exit> {
        Stream::Results.write(write_page)?;
        Ok(Exit::Done)
    }
}

/// Writes one page for all commands, so that there is only one file to install.
///
/// The page is in roff, where `.SH` starts a section and `.PP` a paragraph.
fn write_page(out: &mut dyn Write) -> io::Result<()> {
    let cli = Cli::command().disable_help_subcommand(true);
    let page = clap_mangen::Man::new(cli.clone());
    page.render_title(out)?;
    page.render_name_section(out)?;
    page.render_synopsis_section(out)?;
    page.render_options_section(out)?;
    writeln!(out, ".SH EXAMPLES")?;
    write_examples(&cli, out)?;
    for command in cli.get_subcommands() {
        write_section(command, out)?;
    }
    Ok(())
}

/// Writes the section of one command.
fn write_section(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let name = format!("regrant {}", command.get_name());
    let page = clap_mangen::Man::new(command.clone().bin_name(&name).disable_help_flag(true));
    let mut rendered = Vec::new();
    page.render_description_section(&mut rendered)?;
    page.render_synopsis_section(&mut rendered)?;
    page.render_options_section(&mut rendered)?;

    writeln!(out, ".SH \"{}\"", name.to_uppercase())?;
    // The generator gives each command a whole page. Its sections become paragraphs of this one.
    for line in String::from_utf8_lossy(&rendered).lines() {
        if line.starts_with(".SH") {
            writeln!(out, ".PP")?;
        } else {
            writeln!(out, "{line}")?;
        }
    }
    writeln!(out, ".PP")?;
    write_examples(command, out)
}

/// Writes the text at the end of a command's `--help`.
fn write_examples(command: &Command, out: &mut dyn Write) -> io::Result<()> {
    let examples = match command.get_after_help() {
        Some(text) => text.to_string(),
        None => String::new(),
    };
    // Between `nf` and `fi`, roff keeps the line breaks.
    let mut roff = Roff::new();
    roff.control("nf", []);
    roff.text([roman(examples)]);
    roff.control("fi", []);
    write!(out, "{}", roff.to_roff())
}
