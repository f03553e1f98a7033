//! The log of a program that keeps running: a line of JSON for each event, on standard error.

use std::io::{self, Write};

use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::layer::SubscriberExt;

use crate::json::Escaper;

/// Logs our own events of level INFO and up, for the rest of the process.
pub fn start() {
    start_at(Level::INFO);
}

/// As [`start`], with each step of a run too, and how long it took.
pub fn start_with_steps() {
    start_at(Level::TRACE);
}

/// Lets through what our own crates say at `level` and up. Nothing from any other crate passes,
/// because a driver's log can hold a token, or SQL with a password in it.
pub fn own_crates(level: Level) -> Targets {
    Targets::new().with_target("regrant", level)
}

fn start_at(level: Level) {
    // This fails only if a subscriber is set already, and nothing else sets one.
    let _ = tracing::subscriber::set_global_default(subscriber(level, print));
}

fn print(line: &[u8]) {
    // If standard error cannot be written, there is nowhere left to say so.
    let _ = io::stderr().write_all(line);
}

/// A subscriber that calls `print` with each whole line.
pub(crate) fn subscriber(level: Level, print: fn(&[u8])) -> impl Subscriber {
    let shows_steps = level == Level::TRACE;
    let lines = tracing_subscriber::fmt::layer()
        .json()
        .flatten_event(true)
        // The key `target` is for a policy's target, and not for the module that logs.
        .with_target(false)
        .with_current_span(false)
        .with_span_list(shows_steps)
        .with_span_events(if shows_steps {
            FmtSpan::CLOSE
        } else {
            FmtSpan::NONE
        })
        .with_writer(move || WholeLine::new(move |json| print(&escaped(json))));
    tracing_subscriber::registry().with(lines.with_filter(own_crates(level)))
}

fn escaped(json: &[u8]) -> Vec<u8> {
    let mut line = Vec::new();
    // Writing to memory cannot fail.
    let _ = Escaper::new(&mut line).write_all(json);
    line.push(b'\n');
    line
}

/// Collects the text of one event, so that it can be escaped and printed in one piece.
pub struct WholeLine<F: Fn(&[u8])> {
    bytes: Vec<u8>,
    print: F,
}

impl<F: Fn(&[u8])> WholeLine<F> {
    /// When it is dropped, it calls `print` with the line, which then has no final line break.
    pub fn new(print: F) -> Self {
        Self {
            bytes: Vec::new(),
            print,
        }
    }
}

impl<F: Fn(&[u8])> Write for WholeLine<F> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl<F: Fn(&[u8])> Drop for WholeLine<F> {
    fn drop(&mut self) {
        (self.print)(self.bytes.strip_suffix(b"\n").unwrap_or(&self.bytes));
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use std::cell::RefCell;

    use regrant_core::backend::is_unprintable;
    use serde_json::Value;

    use super::*;

    thread_local! {
        static PRINTED: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
    }

    /// The lines that `work` logs, each of which must be JSON that a terminal can show.
    pub fn logged_by(work: impl FnOnce()) -> Vec<Value> {
        let keep = |line: &[u8]| PRINTED.with_borrow_mut(|all| all.extend(line));
        tracing::subscriber::with_default(subscriber(Level::INFO, keep), work);
        let mut lines = Vec::new();
        for line in String::from_utf8(PRINTED.take()).unwrap().lines() {
            assert!(!line.contains(is_unprintable), "{line}");
            lines.push(serde_json::from_str(line).unwrap());
        }
        lines
    }

    #[test]
    fn only_our_own_events_are_logged_and_a_name_stays_whole() {
        let name = "é\n{\"level\":\"ERROR\"}\u{1b}[2J\u{7f}\u{9b}\u{202e}";
        let lines = logged_by(|| {
            let _driver = tracing::info_span!(target: "hyper", "send", token = "s3cret").entered();
            tracing::error!(target: "tokio_postgres::query", "PASSWORD 's3cret'");
            tracing::debug!("a step");
            tracing::info!(target = name, "ran");
        });

        assert_eq!(lines.len(), 1, "{lines:#?}");
        assert_eq!(lines[0]["level"], "INFO");
        assert_eq!(lines[0]["message"], "ran");
        assert_eq!(lines[0]["target"], name);
        assert!(!lines[0].to_string().contains("s3cret"), "{lines:#?}");
    }
}
