//! Ctrl-C, SIGTERM and SIGHUP.

use std::{io, process, thread};

use regrant_core::{Error, ErrorKind, Result, Stop};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::Exit;
use crate::output;

/// Makes the first signal request `stop`, and the second end the process.
pub fn forward_to(stop: Stop) -> Result<()> {
    start_listening(stop).map_err(|cause| {
        let message = format!("cannot listen for signals: {cause}");
        Error::new(ErrorKind::Failed, message)
    })
}

/// Signals get a thread of their own, so that they are heard while the main thread computes or
/// waits on a full pipe.
fn start_listening(stop: Stop) -> io::Result<()> {
    let signals = Signals::new([SIGINT, SIGTERM, SIGHUP])?;
    thread::Builder::new().spawn(move || listen(signals, &stop))?;
    Ok(())
}

fn listen(mut signals: Signals, stop: &Stop) {
    signals.forever().next();
    stop.request();
    output::message("\nstopping; a second signal exits at once, with no report");

    for signal in signals.forever() {
        // A terminal that closes sends SIGHUP twice, once by the shell and once by the kernel. That
        // is one request to stop, so SIGHUP never counts as the second signal.
        if signal != SIGHUP {
            break;
        }
    }
    process::exit(Exit::Failed as i32);
}
