//! A server process on loopback that never outlives its test.

use std::fs::{self, File};
use std::io;
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

const LONGEST_START: Duration = Duration::from_secs(60);
const MOST_TRIES: usize = 3;
/// Waits for its input to close, which the kernel sees to however this process ends.
const JANITOR: &str = r#"cat; kill -KILL "$1"; rm -rf "$2""#;

/// Dropping it ends the server, and removes its folder.
#[derive(Debug)]
pub(crate) struct Daemon {
    server: Child,
    janitor: Child,
}

/// A server that is ready.
pub(crate) struct Started<const PORTS: usize> {
    pub daemon: Daemon,
    pub ports: [u16; PORTS],
}

impl Daemon {
    /// Runs the command that `command_for` makes for some free ports, until it prints `ready`.
    pub fn start<const PORTS: usize>(
        folder: &Path,
        ready: &str,
        command_for: impl Fn([u16; PORTS]) -> io::Result<Command>,
    ) -> io::Result<Started<PORTS>> {
        let log = folder.join("server.log");
        // Another process may take a port before the server does.
        for _ in 0..MOST_TRIES {
            let ports = free_ports()?;
            let mut daemon = Self::spawn(command_for(ports)?, folder, &log)?;
            if daemon.wait_until_ready(&log, ready, &ports)? {
                return Ok(Started { daemon, ports });
            }
        }
        let printed = fs::read_to_string(log)?;
        Err(io::Error::other(format!("the server stopped: {printed}")))
    }

    fn spawn(mut command: Command, folder: &Path, log: &Path) -> io::Result<Self> {
        let log = File::create(log)?;
        command
            .stdin(Stdio::null())
            .stdout(log.try_clone()?)
            .stderr(log);
        // In groups of their own, both outlive a Ctrl-C, and the janitor then ends the server.
        let mut server = command.process_group(0).spawn()?;
        let janitor = Command::new("/bin/sh")
            .args(["-c", JANITOR, "sh", &server.id().to_string()])
            .arg(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn();
        match janitor {
            Ok(janitor) => Ok(Self { server, janitor }),
            Err(error) => {
                let _ = server.kill();
                let _ = server.wait();
                Err(error)
            }
        }
    }

    /// Gives `false` if the server stopped.
    fn wait_until_ready(&mut self, log: &Path, ready: &str, ports: &[u16]) -> io::Result<bool> {
        let started = Instant::now();
        // The log shows that the ports are this server's, but slapd writes it before it listens.
        while !fs::read_to_string(log)?.contains(ready) || !ports.iter().all(is_listening) {
            if self.server.try_wait()?.is_some() {
                // The server's id is free again, and the folder is needed for the next try.
                self.janitor.kill()?;
                return Ok(false);
            }
            if started.elapsed() > LONGEST_START {
                let printed = fs::read_to_string(log)?;
                return Err(io::Error::other(format!(
                    "the server is not ready: {printed}"
                )));
            }
            thread::sleep(Duration::from_millis(10));
        }
        Ok(true)
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        // Waiting closes the janitor's input first. The server keeps its id until it is waited for.
        let _ = self.janitor.wait();
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

fn is_listening(port: &u16) -> bool {
    TcpStream::connect((Ipv4Addr::LOCALHOST, *port)).is_ok()
}

pub(crate) fn free_ports<const PORTS: usize>() -> io::Result<[u16; PORTS]> {
    let mut listeners = Vec::new();
    let mut ports = [0; PORTS];
    for port in &mut ports {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        *port = listener.local_addr()?.port();
        listeners.push(listener);
    }
    Ok(ports)
}
