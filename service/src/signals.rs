//! Ctrl-C, SIGTERM and SIGHUP.

use std::{io, process, thread};

use regrant_core::{Error, ErrorKind, Result, Stop};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

/// The exit code of a program that has failed.
const FAILED: i32 = 1;

/// Makes the first signal request `stop` and call `announce`, and the second end the process.
pub fn forward_to(stop: Stop, announce: fn()) -> Result<()> {
    start_listening(stop, announce).map_err(|cause| {
        let message = format!("cannot listen for signals: {cause}");
        Error::new(ErrorKind::Failed, message)
    })
}

/// Signals get a thread of their own, so that they are heard while the main thread computes or
/// waits on a full pipe.
fn start_listening(stop: Stop, announce: fn()) -> io::Result<()> {
    let signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::Builder::new().spawn(move || listen(signals, &stop, announce))?;
    Ok(())
}

fn listen(mut signals: Signals, stop: &Stop, announce: fn()) {
    signals.forever().next();
    stop.request();
    announce();

    for signal in signals.forever() {
        // A terminal that closes sends SIGHUP twice, once by the shell and once by the kernel. That
        // is one request to stop, so SIGHUP never counts as the second signal.
        if signal != SIGHUP {
            break;
        }
    }
    process::exit(FAILED);
}
