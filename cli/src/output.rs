//! Standard output, for results, and standard error, for all else.

use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
use regrant_core::backend::is_unprintable;
use regrant_core::views::Text;
use regrant_core::{Error, ErrorKind, Result};
use serde::Serialize;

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

    /// Sends what `content` writes to this stream.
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
    serde_json::to_writer_pretty(JsonEscaper { out: &mut *out }, value)?;
    writeln!(out)
}

/// Escapes the characters that JSON lets stand raw in a string, but that a terminal obeys: DEL,
/// the C1 controls, and the marks that reorder text.
struct JsonEscaper<'a> {
    out: &'a mut dyn Write,
}

impl Write for JsonEscaper<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        const DEL: u8 = 0x7f;
        if bytes.iter().all(|&byte| byte < DEL) {
            return self.out.write(bytes);
        }
        // The serializer never splits a character between two writes, so nothing is lost here.
        for character in String::from_utf8_lossy(bytes).chars() {
            if is_unprintable(character) {
                write!(self.out, "\\u{:04x}", u32::from(character))?;
            } else {
                write!(self.out, "{character}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.out.flush()
    }
}

/// Prints the JSON document of a command that has failed, so that a program finds the cause where
/// it looks for results.
pub fn json_error(error: &Error) {
    // If this write fails, `error` is still shown on standard error, and it matters more.
    let _ = Stream::Results.write(|out| json(&error.document(), out));
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn message(line: &str) {
    let _ = Stream::Messages.write(|out| writeln!(out, "{line}"));
}

/// Shows the error that ends a command, on standard error.
pub fn error(error: &Error) {
    if Stream::Messages.is_coloured() {
        message(&error.styled());
    } else {
        message(&error.to_string());
    }
}
