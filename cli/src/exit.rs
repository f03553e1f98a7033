//! The exit codes.

use std::process::ExitCode;

/// How a command ends. Pipelines rely on the numbers, so they never change.
#[derive(Clone, Copy)]
pub enum Exit {
    /// The command did all that it was asked to.
    Done = 0,
    /// It failed, was refused or was stopped, or its arguments were wrong.
    Failed = 1,
    /// `plan --exit-code` found changes to make, or `diff --exit-code` some that were made.
    Pending = 2,
    /// Someone has access that a `forbid` rule rules out.
    Forbidden = 3,
    /// All that could be done is done, but regrant cannot vouch for the result.
    Incomplete = 4,
}

impl From<Exit> for ExitCode {
    fn from(exit: Exit) -> Self {
        Self::from(exit as u8)
    }
}
