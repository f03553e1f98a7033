//! Standard output, for results, and standard error, for all else.

use std::io::{self, BufWriter, Write};

use anstream::{AutoStream, ColorChoice};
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
            Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
                Err(Error::new(ErrorKind::Failed, format!("cannot write to standard {name}: {cause}")))
            }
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
    serde_json::to_writer_pretty(&mut *out, value)?;
    writeln!(out)
}

/// Writes a line to standard error. If that fails, there is nowhere left to say so.
pub fn message(line: &str) {
    let _ = Stream::Messages.write(|out| writeln!(out, "{line}"));
}

pub fn error(error: &Error) {
    message(&if Stream::Messages.is_coloured() { error.styled() } else { error.to_string() });
}
