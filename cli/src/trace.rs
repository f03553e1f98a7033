//! `--trace`: the libraries' `tracing` spans and events, on standard error.

use regrant_core::backend::printable;
use regrant_service::logs::{self, WholeLine};
use tracing::{Level, Subscriber};
use tracing_subscriber::Layer;
use tracing_subscriber::fmt::format::FmtSpan;
use tracing_subscriber::fmt::time::Uptime;
use tracing_subscriber::layer::SubscriberExt;

use crate::output;

/// Turns tracing on for the rest of the process.
pub fn start() {
    // This fails only if a subscriber is set already, and nothing else sets one.
    let _ = tracing::subscriber::set_global_default(subscriber(output::message));
}

/// A subscriber that calls `print` with a line for each event, and for each span as it ends.
fn subscriber(print: fn(&str)) -> impl Subscriber {
    // A field can hold a name from a policy or a server. Control characters are therefore escaped,
    // line breaks included, so that a name can neither forge a line nor steer the terminal.
    let print_escaped = move |line: &[u8]| print(&printable(&String::from_utf8_lossy(line)));
    let lines = tracing_subscriber::fmt::layer()
        .with_timer(Uptime::default())
        .with_level(false)
        .with_target(false)
        .with_ansi(false)
        .with_span_events(FmtSpan::CLOSE)
        .with_writer(move || WholeLine::new(print_escaped));
    tracing_subscriber::registry().with(lines.with_filter(logs::own_crates(Level::TRACE)))
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use regrant_core::backend::is_unprintable;

    use super::*;

    thread_local! {
        static PRINTED: RefCell<Vec<String>> = const { RefCell::new(Vec::new()) };
    }

    fn keep(line: &str) {
        PRINTED.with_borrow_mut(|lines| lines.push(line.to_owned()));
    }

    #[test]
    fn only_our_own_lines_are_printed_and_none_has_a_control_character() {
        let name = "a\nb\u{1b}[2J\u{9b}\u{202e}";
        tracing::subscriber::with_default(subscriber(keep), || {
            let _own = tracing::debug_span!(target: "regrant_core", "read", %name).entered();
            let _driver = tracing::info_span!(target: "hyper", "send", token = "s3cret").entered();
            tracing::error!(target: "tokio_postgres::query", "PASSWORD 's3cret'");
            tracing::trace!(target: "regrant_snowflake::connect", %name, "running");
        });

        let lines = PRINTED.take();
        assert_eq!(lines.len(), 2, "{lines:#?}");
        assert!(lines[0].contains("running name=a\\nb"), "{lines:#?}");
        assert!(lines[1].contains("read{name=a\\nb"), "{lines:#?}");
        assert!(lines[1].contains("time.busy="), "{lines:#?}");
        for line in lines {
            assert!(!line.contains("s3cret"), "{line}");
            assert!(!line.contains(is_unprintable), "{line}");
        }
    }
}
