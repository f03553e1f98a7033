//! Asking before an apply.

use std::io::{self, IsTerminal};

use regrant_core::{Error, ErrorKind, Result, Stop};
use tokio::sync::oneshot;

use crate::output::Stream;

/// Fails unless somebody is there to be asked.
pub fn require_terminal() -> Result<()> {
    if io::stdin().is_terminal() {
        return Ok(());
    }
    Err(Error::new(
        ErrorKind::Refused,
        "there is no terminal to confirm the plan on",
    )
    .help("nothing was changed; to apply without being asked, add --yes"))
}

/// Fails unless the answer is `yes`.
pub async fn confirm(stop: &Stop) -> Result<()> {
    Stream::Messages.write(|out| write!(out, "\nType yes to apply these changes: "))?;
    let (sender, answer) = oneshot::channel();
    // A read cannot be cancelled, so it gets a thread that nothing waits for.
    std::thread::spawn(move || sender.send(io::stdin().lines().next().and_then(Result::ok)));
    tokio::select! {
        biased;
        stopped = stop.requested() => Err(stopped.help("nothing was changed")),
        answer = answer => match answer {
            Ok(Some(answer)) if answer.trim().eq_ignore_ascii_case("yes") => Ok(()),
            _ => Err(Error::new(ErrorKind::Refused, "the answer was not `yes`").help("nothing was changed")),
        },
    }
}
