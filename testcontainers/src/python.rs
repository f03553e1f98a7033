//! Running the Python programs that judge this workspace's own tests.

use std::env;
use std::process::Command;

use serde::de::DeserializeOwned;

const HOW_TO_GET_IT: &str = "run ./scripts/test, or set REGRANT_TEST_PYTHON to a Python that has \
                             the packages of scripts/requirements.txt";

/// The command that runs `script`.
///
/// # Errors
/// If no Python has been named.
pub fn command(script: &str) -> Result<Command, String> {
    let mut command = Command::new(env::var_os("REGRANT_TEST_PYTHON").ok_or(HOW_TO_GET_IT)?);
    command.arg(script);
    Ok(command)
}

/// Runs such a command, and reads the JSON that it prints.
///
/// # Errors
/// If it cannot be started, fails, or prints something else.
pub fn run<T: DeserializeOwned>(command: &mut Command) -> Result<T, String> {
    let output = command
        .output()
        .map_err(|error| format!("{error}; {HOW_TO_GET_IT}"))?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(format!(
            "{errors}\nif a package is missing, {HOW_TO_GET_IT}"
        ));
    }
    serde_json::from_slice(&output.stdout).map_err(|error| error.to_string())
}
