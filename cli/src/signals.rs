//! Ctrl-C and SIGTERM.

use regrant_core::{Error, ErrorKind, Result, Stop};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::{Exit, output};

/// Makes the first signal request `stop`, and the second end the process. They get a thread of their own, so that they
/// are heard while the main one computes or waits on a full pipe.
pub fn forward_to(stop: Stop) -> Result<()> {
    let cannot = |cause| Error::new(ErrorKind::Failed, format!("cannot listen for signals: {cause}"));
    let mut signals = Signals::new([SIGINT, SIGTERM]).map_err(cannot)?;
    let listen = move || {
        let mut signals = signals.forever();
        signals.next();
        output::message("\nstopping; a second signal exits at once, with no report");
        stop.request();
        signals.next();
        std::process::exit(Exit::Failed as i32)
    };
    std::thread::Builder::new().spawn(listen).map(drop).map_err(cannot)
}
