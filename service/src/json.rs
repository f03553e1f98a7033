//! JSON that is safe to show on a terminal.

use std::io::{self, Write};

use regrant_core::backend::is_unprintable;

/// Escapes the characters that JSON lets stand raw in a string, but that a terminal obeys: DEL,
/// the C1 controls, and the marks that reorder text.
pub struct Escaper<W> {
    out: W,
}

impl<W: Write> Escaper<W> {
    /// Passes one JSON value on to `out`. The line break after it must go around the escaper.
    pub fn new(out: W) -> Self {
        Self { out }
    }
}

impl<W: Write> Write for Escaper<W> {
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
