//! Standard output, for results, and standard error, for all else.

use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
use regrant_core::backend::is_unprintable;
use regrant_core::views::Text;
use regrant_core::{Error, ErrorKind, Result};
use serde::Serialize;

#[derive(Clone, Copy)]
pub enum Stream {
    Results,
    Messages,
}

impl Stream {
    /// The text view, coloured if this stream is a terminal that wants colours.
    pub fn text(self) -> Text {
        Text::default().coloured(self.is_coloured())
    }

    /// Writes through a buffer. A reader that has gone, as `head` does, has what it wanted, so that is no error.
    pub fn write(self, content: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        let (name, stream): (_, Box<dyn Write>) = match self {
            Self::Results => ("output", Box::new(io::stdout().lock())),
            Self::Messages => ("error", Box::new(io::stderr())),
        };
        let mut out = BufWriter::with_capacity(1 << 16, stream);
        match content(&mut out).and_then(|()| out.flush()) {
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => Err(Error::new(
                ErrorKind::Failed,
                format!("cannot write to standard {name}: {cause}"),
            )),
            _ => Ok(()),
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

pub fn json(value: &impl Serialize, out: &mut dyn Write) -> io::Result<()> {
    serde_json::to_writer_pretty(Escaping(&mut *out), value)?;
    writeln!(out)
}

/// JSON allows DEL, the C1 controls and the marks that reorder text to stand raw in a string. A terminal obeys them.
struct Escaping<'a>(&'a mut dyn Write);

impl Write for Escaping<'_> {
    /// The serializer never cuts a character in two.
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if bytes.iter().all(|&byte| byte < 0x7f) {
            return self.0.write(bytes);
        }
        for character in String::from_utf8_lossy(bytes).chars() {
            if is_unprintable(character) {
                write!(self.0, "\\u{:04x}", u32::from(character))?;
            } else {
                write!(self.0, "{character}")?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// Prints the JSON document of a command that has failed, so that a program finds the cause where it looks for results.
pub fn json_error(error: &Error) {
    // The error itself is still to be shown, and matters more than one in writing this.
    let _ = Stream::Results.write(|out| json(&error.document(), out));
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn message(line: &str) {
    let _ = Stream::Messages.write(|out| writeln!(out, "{line}"));
}

pub fn error(error: &Error) {
    message(&if Stream::Messages.is_coloured() {
        error.styled()
    } else {
        error.to_string()
    });
}
