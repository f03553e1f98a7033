//! Ctrl-C, SIGTERM and SIGHUP.

use regrant_core::{Error, ErrorKind, Result, Stop};
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{Exit, output};

/// Makes the first signal request `stop`, and the second end the process. They get a thread of their own, so that they
/// are heard while the main one computes or waits on a full pipe.
pub fn forward_to(stop: Stop) -> Result<()> {
    let cannot = |cause| {
        Error::new(
            ErrorKind::Failed,
            format!("cannot listen for signals: {cause}"),
        )
    };
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(cannot)?;
    let listen = move || {
        signals.forever().next();
        stop.request();
        output::message("\nstopping; a second signal exits at once, with no report");
        // A terminal that closes sends SIGHUP twice: once by the shell, and once by the kernel.
        signals.forever().find(|&signal| signal != SIGHUP);
        std::process::exit(Exit::Failed as i32)
    };
    std::thread::Builder::new()
        .spawn(listen)
        .map(drop)
        .map_err(cannot)
}
