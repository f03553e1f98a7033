//! Standard output, for results, and standard error, for all else.

use std::collections::BTreeMap;
use std::io::{self, BufWriter, IsTerminal, Write};

use anstream::adapter::strip_str;
use anstream::{AutoStream, ColorChoice};
use console::Term;
use regrant_core::backend::printable;
use regrant_core::views::Text;
use regrant_core::{Error, ErrorKind, Result};
use regrant_service::json;
use serde::Serialize;

use crate::wrap::Wrapper;

/// On a narrower terminal, indents would leave no room for words.
const NARROWEST: usize = 20;

/// One of the process's two output streams.
#[derive(Clone, Copy)]
pub enum Stream {
    /// Standard output.
    Results,
    /// Standard error.
    Messages,
}

impl Stream {
    /// The text view, coloured if this stream is a terminal that wants colours.
    pub fn text_view(self) -> Text {
        Text::default()
            .name_verbose("-v")
            .coloured(self.is_coloured())
    }

    /// Passes the text that `content` writes on to `out`, which leads to this stream. On a
    /// terminal, it is fitted to the width.
    pub fn wrap(
        self,
        out: &mut dyn Write,
        content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(width) = self.width() else {
            return content(out);
        };
        let mut wrapper = Wrapper::new(out, width);
        content(&mut wrapper)?;
        wrapper.flush()
    }

    /// Sends the text that `content` writes to this stream, fitted to a terminal's width.
    pub fn write_text(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        self.write(|out| self.wrap(out, content))
    }

    /// Sends what `content` writes to this stream, as it is.
    pub fn write(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let written = match self {
            Self::Results => write_buffered(io::stdout().lock(), content),
            Self::Messages => write_buffered(io::stderr(), content),
        };
        match written {
            Ok(()) => Ok(()),
            // A reader that has closed the pipe, as `head` does, has all that it wanted.
            Err(cause) if cause.kind() == io::ErrorKind::BrokenPipe => Ok(()),
            Err(cause) => {
                let message = format!("cannot write to {}: {cause}", self.name());
                Err(Error::new(ErrorKind::Failed, message))
            }
        }
    }

    fn name(self) -> &'static str {
        match self {
            Self::Results => "standard output",
            Self::Messages => "standard error",
        }
    }

    /// `None` if lines are to be left as they are, as a log or another program needs them.
    fn width(self) -> Option<usize> {
        let terminal = match self {
            Self::Results if io::stdout().is_terminal() => Term::stdout(),
            Self::Messages if io::stderr().is_terminal() => Term::stderr(),
            _ => return None,
        };
        let width = match std::env::var("COLUMNS").unwrap_or_default().parse() {
            Ok(columns) => columns,
            Err(_) => {
                let (_rows, columns) = terminal.size_checked()?;
                usize::from(columns)
            }
        };
        if width < NARROWEST {
            return None;
        }
        Some(width)
    }

    fn is_coloured(self) -> bool {
        let choice = match self {
            Self::Results => AutoStream::choice(&io::stdout()),
            Self::Messages => AutoStream::choice(&io::stderr()),
        };
        choice != ColorChoice::Never
    }
}

/// Sends what `content` writes to `destination` in large pieces, and flushes it.
pub fn write_buffered(
    destination: impl Write,
    content: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let mut out = BufWriter::with_capacity(64 * 1024, destination);
    content(&mut out)?;
    out.flush()
}

/// Writes `value` as an indented JSON document that is safe to show on a terminal.
pub fn json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(json::Escaper::new(&mut *out), value)?;
    writeln!(out)
}

/// Prints the JSON document of a command that has failed, so that a program finds the cause where
/// it looks for results.
pub fn json_error(error: &Error) {
    // If this write fails, `error` is still shown on standard error, and it matters more.
    let _ = Stream::Results.write(|out| json(&error.document(), out));
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn message(line: &str) {
    let _ = Stream::Messages.write_text(|out| writeln!(out, "{line}"));
}

/// Names each blind spot once on standard error, with its targets. An item of `all` is a target and
/// one of its blind spots.
pub fn blind_spots<'a>(all: impl IntoIterator<Item = (&'a str, &'a str)>) {
    let mut targets_by_spot: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for (target, spot) in all {
        targets_by_spot.entry(spot).or_default().push(target);
    }
    for (spot, targets) in targets_by_spot {
        let line = format!("blind spot in {}: {spot}", targets.join(", "));
        message(&printable(&line));
    }
}

/// Shows the error that ends a command, on standard error.
pub fn error(error: &Error) {
    let styled = match Stream::Messages.width() {
        Some(width) => error.styled_for_width(width),
        None => error.styled(),
    };
    if Stream::Messages.is_coloured() {
        message(&styled);
    } else {
        message(&strip_str(&styled).to_string());
    }
}
