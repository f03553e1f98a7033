//! Running a server's client programs.

use std::io;
use std::process::Command;

/// Returns the standard output. A failure carries the standard error, but not the arguments, which
/// may hold a password.
pub(crate) fn run(mut command: Command) -> io::Result<String> {
    let output = command.output()?;
    if output.status.success() {
        return Ok(String::from_utf8_lossy(&output.stdout).into_owned());
    }
    let program = command.get_program().display();
    let printed = String::from_utf8_lossy(&output.stderr);
    Err(io::Error::other(format!("{program} failed: {printed}")))
}
