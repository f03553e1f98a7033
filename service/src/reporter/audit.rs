//! Audit records, on standard output.

use std::io::{self, BufWriter, Write};

use regrant_core::Record;
use serde::Serialize;

use crate::json::Escaper;

#[derive(Serialize)]
struct Line<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    policy: Option<&'a str>,
    #[serde(flatten)]
    record: &'a Record,
}

/// Writes `record` as one line. Even a closed pipe is an error, since nobody has the record then.
pub(super) fn write(policy: Option<&str>, record: &Record) -> io::Result<()> {
    let line = Line { policy, record };
    let written = write_line(&line);
    if let Err(cause) = &written {
        // The apply has run, so this is the last chance to say what it did.
        tracing::error!(
            policy,
            error = %cause,
            record = serde_json::to_string(&line).ok(),
            "cannot write an audit record to standard output"
        );
    }
    written
}

fn write_line(line: &Line<'_>) -> io::Result<()> {
    // The lock keeps the records of two threads apart.
    let mut out = BufWriter::with_capacity(64 * 1024, io::stdout().lock());
    serde_json::to_writer(Escaper::new(&mut out), line)?;
    writeln!(out)?;
    out.flush()
}
