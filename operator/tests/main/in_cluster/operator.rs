//! A running `regrant-operator`, and what it has said so far.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::path::Path;
use std::process::{Child, Command};
use std::thread;
use std::time::{Duration, Instant};

use regrant_testcontainers::postgres::PASSWORD;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

const PATIENCE: Duration = Duration::from_secs(90);

/// Waits until `look` gives `Ok`. Its `Err` says what it saw instead.
#[track_caller]
pub fn eventually<T>(mut look: impl FnMut() -> Result<T, String>) -> T {
    let started = Instant::now();
    loop {
        match look() {
            Ok(found) => return found,
            Err(seen) => assert!(started.elapsed() < PATIENCE, "waited in vain: {seen}"),
        }
        thread::sleep(Duration::from_millis(200));
    }
}

/// It is killed when it is dropped.
pub struct Operator {
    child: Child,
    folder: TempDir,
}

impl Operator {
    pub fn start(kubeconfig: &Path, arguments: &[String], variables: &[(&str, &str)]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let child = Command::new(env!("CARGO_BIN_EXE_regrant-operator"))
            .args(arguments)
            .env_clear()
            .env("KUBECONFIG", kubeconfig)
            .envs(variables.iter().copied())
            .stdout(File::create(folder.path().join("records")).unwrap())
            .stderr(File::create(folder.path().join("log")).unwrap())
            .spawn()
            .unwrap();
        Self { child, folder }
    }

    pub fn log(&self) -> String {
        fs::read_to_string(self.folder.path().join("log")).unwrap()
    }

    /// The audit records, a line each.
    pub fn records(&self) -> String {
        fs::read_to_string(self.folder.path().join("records")).unwrap()
    }

    /// The first whole line of the log that holds `text`.
    #[track_caller]
    pub fn wait_for_log(&self, text: &str) -> Value {
        eventually(|| {
            let log = self.log();
            let line = log.lines().find(|line| line.contains(text));
            let parsed = line.and_then(|line| serde_json::from_str(line).ok());
            parsed.ok_or_else(|| format!("no line has `{text}`"))
        })
    }

    /// The whole answer, with its status line.
    pub fn get(&self, path: &str) -> String {
        let listening = self.wait_for_log("listening");
        let address = listening["address"].as_str().unwrap();
        let mut stream = TcpStream::connect(address).unwrap();
        write!(stream, "GET {path} HTTP/1.0\r\n\r\n").unwrap();
        let mut answer = String::new();
        stream.read_to_string(&mut answer).unwrap();
        answer
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> Option<i32> {
        let child = &mut self.child;
        let status = eventually(|| child.try_wait().unwrap().ok_or("it still runs".to_owned()));
        let printed = self.log() + &self.records();
        assert!(!printed.contains(PASSWORD), "{printed}");
        status.code()
    }

    /// Stops it as Kubernetes stops a pod.
    #[track_caller]
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert_eq!(self.wait_for_exit(), Some(0));
    }
}

impl Drop for Operator {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if thread::panicking() {
            eprintln!("The operator's log:\n{}", self.log());
        }
    }
}
