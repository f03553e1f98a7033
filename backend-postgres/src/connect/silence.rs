//! Noticing that a server has stopped answering.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use regrant_core::{Control, Error, ErrorKind, Options};

/// The limit is counted off in parts. If this process is itself held up, that costs one part, and
/// the server is not blamed for it.
const PARTS: u32 = 20;

/// How long the server may take over any one answer, including the answer to a login.
#[derive(Clone, Debug)]
pub(super) struct Timeout {
    pub limit: Duration,
    /// What advice calls the setting that raises the limit.
    pub name: Arc<str>,
}

impl Timeout {
    pub(super) fn of(options: &Options) -> Self {
        Self {
            limit: options.timeout,
            name: options.name_of(Control::Timeout).into(),
        }
    }
}

/// The server said nothing for the whole of the timeout.
#[derive(Clone, Debug)]
pub(crate) struct Silence(Timeout);

impl Silence {
    /// The error for a silence at `doing`, such as "reading the catalogs". It is not a conflict,
    /// which would be retried, since each further try would take as long again.
    pub(crate) fn error(&self, doing: &str) -> Error {
        let Timeout { limit, name } = &self.0;
        let message = format!("the server gave no answer in {limit:?} at {doing}");
        Error::new(ErrorKind::Connection, message)
            .help(format!("check the server and the network, or raise {name}"))
    }
}

/// Runs `work`, which may ask any number of questions, until one goes unanswered for too long.
///
/// With a limit of 60 s, a read that gets some rows every 10 s may run for an hour, and one that
/// gets nothing for 60 s is ended. `work` must wait for nothing but the server, because whatever
/// wakes it counts as an answer.
pub(super) async fn unless_silent<T>(
    timeout: &Timeout,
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

    let part = timeout.limit / PARTS;
    let mut silent_parts = 0;
    while silent_parts < PARTS {
        if let Ok(Some(result)) = tokio::time::timeout(part, running.next()).await {
            return Ok(result);
        }
        if was_woken.swap(false, Relaxed) {
            silent_parts = 0;
        } else {
            silent_parts += 1;
        }
    }
    Err(Silence(timeout.clone()))
}
