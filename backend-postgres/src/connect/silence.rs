//! Noticing that a server has stopped answering.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regrant_core::{Error, ErrorKind};

/// The limit is counted off in parts. If this process is itself held up, that costs one part, and the server is not
/// blamed for it.
const PARTS: u32 = 20;

/// The server said nothing for this long.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Silence(Duration);

impl Silence {
    /// It is no conflict, since each further try would take as long again.
    pub(crate) fn error(self, doing: &str) -> Error {
        Error::new(
            ErrorKind::Connection,
            format!("the server gave no answer in {:?} at {doing}", self.0),
        )
        .help("check the server and the network, or raise --timeout")
    }
}

/// Runs `work`, which may ask any number of questions, until it has gone without an answer for `limit`.
/// It must wait for nothing but the server, because whatever wakes it counts as an answer.
pub(super) async fn unless_silent<T>(
    limit: Duration,
    work: impl Future<Output = T>,
) -> Result<T, Silence> {
    let was_woken = AtomicBool::new(false);
    let mut work = pin!(work);
    // Unlike `select` and `join`, this polls its future only when that very future was woken.
    let mut running = FuturesUnordered::new();
    running.push(poll_fn(|context| {
        was_woken.store(true, Relaxed);
        work.as_mut().poll(context)
    }));
    let mut silent_parts = 0;
    while silent_parts < PARTS {
        if let Ok(Some(result)) = tokio::time::timeout(limit / PARTS, running.next()).await {
            return Ok(result);
        }
        if was_woken.swap(false, Relaxed) {
            silent_parts = 0;
        } else {
            silent_parts += 1;
        }
    }
    Err(Silence(limit))
}
