//! The place where a server's programs run: this machine, or a container.

use super::Error;

/// Runs shell scripts as the server's account, in a private folder, with PostgreSQL's programs on
/// `PATH`.
///
/// A host stops the server in `data` and removes the folder when it is dropped, and also when this
/// process ends without running destructors.
pub(super) trait Host: Send + Sync {
    /// Runs a script to its end. It gets `arguments` as `$1` and so on, and `input` on standard
    /// input.
    fn run(&self, script: &str, arguments: &[&str], input: &[u8]) -> Result<Finished, Error>;

    /// Where to try to listen. Another call may offer another port.
    fn endpoint(&self) -> Result<Endpoint, Error>;
}

/// Where a server listens. In a container, that is not where its clients connect.
#[derive(Clone, Copy)]
pub(super) struct Endpoint {
    /// The address and port that the server binds.
    pub(super) listen_address: &'static str,
    pub(super) listen_port: u16,
    /// The port on this machine's 127.0.0.1 that leads there.
    pub(super) client_port: u16,
}

/// How a script ended, and what it printed.
#[derive(Default)]
pub(super) struct Finished {
    pub(super) succeeded: bool,
    pub(super) stdout: Vec<u8>,
    pub(super) stderr: Vec<u8>,
}

impl Finished {
    /// What was printed, or an error that blames `program`.
    pub(super) fn output_of(self, program: &'static str) -> Result<String, Error> {
        if self.succeeded {
            Ok(String::from_utf8_lossy(&self.stdout).into_owned())
        } else {
            Err(Error::Program {
                program,
                message: String::from_utf8_lossy(&self.stderr).trim_end().to_owned(),
            })
        }
    }
}
