//! Wording that the sources' errors share.

use std::fmt::Display;

use regrant_core::backend::some_of;
use regrant_core::{Control, Error, ErrorKind, Options, Result};
use secrecy::{ExposeSecret, SecretString};

/// In characters. A server or a file can make a text of any length.
const LONGEST_QUOTE: usize = 300;

/// The settings or the directory's data are wrong.
pub(crate) fn input_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Input, message)
}

/// The directory is down, slow, closed to this login, or did not give all of an answer.
pub(crate) fn connection_error(message: impl Into<String>) -> Error {
    Error::new(ErrorKind::Connection, message)
}

/// Says which of the wanted groups `error` keeps from being read.
pub(crate) fn about_groups(groups: &[&str], error: Error) -> Error {
    let noun = if groups.len() == 1 { "group" } else { "groups" };
    let names = some_of(groups.iter().map(|group| quoted(group)), 3);
    let message = format!("cannot read the {noun} {names}: {}", error.headline());
    let mut reworded = Error::new(error.kind(), message);
    for line in error.advice() {
        reworded = reworded.help(line);
    }
    reworded
}

/// Waits for one answer of `server`, for no longer than the run's timeout.
pub(crate) async fn in_time<T>(
    server: impl Display,
    options: &Options,
    answer: impl Future<Output = Result<T>>,
) -> Result<T> {
    match tokio::time::timeout(options.timeout, answer).await {
        Ok(result) => result,
        Err(_) => {
            let message = format!("{server} gave no answer within {:?}", options.timeout);
            Err(connection_error(message).help(wait_longer(options)))
        }
    }
}

pub(crate) fn wait_longer(options: &Options) -> String {
    format!("try again, or raise {}", options.name_of(Control::Timeout))
}

/// `text` in backticks, shortened if need be.
pub(crate) fn quoted(text: &str) -> String {
    format!("`{}`", shortened(text))
}

/// What a server said, fit to be shown. Some servers repeat what they were sent.
pub(crate) fn without_secret(said: &str, secret: Option<&SecretString>) -> String {
    let said = said.trim_matches(|c: char| c.is_whitespace() || c == '\0');
    match secret {
        Some(secret) => shortened(&said.replace(secret.expose_secret(), "***")),
        None => shortened(said),
    }
}

fn shortened(text: &str) -> String {
    match text.char_indices().nth(LONGEST_QUOTE) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.to_owned(),
    }
}
