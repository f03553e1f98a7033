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

/// Asks on the terminal, and fails unless the answer is `yes`. A signal ends the wait.
pub async fn confirm(stop: &Stop) -> Result<()> {
    Stream::Messages.write(|out| write!(out, "\nType yes to apply these changes: "))?;

    // A read from standard input cannot be cancelled, so it gets a thread that nothing waits for.
    let (sender, receiver) = oneshot::channel();
    std::thread::spawn(move || sender.send(reads_yes()));
    let answer = tokio::select! {
        biased;
        stopped = stop.requested() => return Err(stopped.help("nothing was changed")),
        answer = receiver => answer,
    };

    if answer == Ok(true) {
        return Ok(());
    }
    Err(Error::new(ErrorKind::Refused, "the answer was not `yes`").help("nothing was changed"))
}

/// Reads one line, and says whether it is `yes`. The end of input or an error counts as no.
fn reads_yes() -> bool {
    let mut line = String::new();
    io::stdin().read_line(&mut line).is_ok() && line.trim().eq_ignore_ascii_case("yes")
}
