//! A running `regrant watch`, and what it has said so far.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::thread::sleep;
use std::time::{Duration, Instant};

use regrant_testcontainers::postgres::PASSWORD;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};

use crate::project::Project;

const PATIENCE: Duration = Duration::from_secs(120);
const LOG: &str = "watch.log";
const RECORDS: &str = "audit.jsonl";

pub struct Watcher<'a> {
    project: &'a Project,
    child: Child,
}

impl<'a> Watcher<'a> {
    pub fn start(project: &'a Project, flags: &str) -> Self {
        let records = File::create(project.path(RECORDS)).unwrap();
        Self::start_with_output(project, flags, records.into())
    }

    pub fn start_with_output(project: &'a Project, flags: &str, output: Stdio) -> Self {
        let mut command = project.command(&format!("watch {flags}"));
        command.stdout(output);
        command.stderr(File::create(project.path(LOG)).unwrap());
        Self {
            project,
            child: command.spawn().unwrap(),
        }
    }

    /// Puts a whole new policy in place at once.
    pub fn replace_policy(&self, text: &str) {
        self.project.write("next.yaml", text);
        let project = self.project;
        fs::rename(project.path("next.yaml"), project.path("regrant.yaml")).unwrap();
    }

    /// Both streams, as they are.
    pub fn all_printed(&self) -> String {
        self.project.read(LOG) + &self.project.read(RECORDS)
    }

    pub fn records(&self) -> Vec<Value> {
        self.whole_lines(RECORDS)
    }

    /// The lines of the log that have all the fields of `pattern`.
    pub fn logged(&self, pattern: &Value) -> Vec<Value> {
        let fields = pattern.as_object().unwrap();
        let mut lines = self.whole_lines(LOG);
        lines.retain(|line| fields.iter().all(|(key, value)| line[key] == *value));
        lines
    }

    fn whole_lines(&self, file: &str) -> Vec<Value> {
        let bytes = fs::read(self.project.path(file)).unwrap();
        let text = String::from_utf8_lossy(&bytes);
        let mut lines = Vec::new();
        for line in text.split_inclusive('\n') {
            if line.ends_with('\n') {
                let parsed = serde_json::from_str(line);
                lines.push(parsed.unwrap_or_else(|_| panic!("{file} is not JSON:\n{text}")));
            }
        }
        lines
    }

    #[track_caller]
    pub fn wait_until(&self, what: &str, mut condition: impl FnMut() -> bool) {
        let deadline = Instant::now() + PATIENCE;
        while !condition() {
            assert!(Instant::now() < deadline, "waited in vain for {what}");
            sleep(Duration::from_millis(50));
        }
    }

    /// Waits until `count` lines match `pattern`, and returns the last of those.
    #[track_caller]
    pub fn wait_for_lines(&self, count: usize, pattern: &Value) -> Value {
        let what = format!("{count} of {pattern}");
        self.wait_until(&what, || self.logged(pattern).len() >= count);
        self.logged(pattern).swap_remove(count - 1)
    }

    #[track_caller]
    pub fn wait_for_line(&self, pattern: &Value) -> Value {
        self.wait_for_lines(1, pattern)
    }

    /// Waits for the first run on `target` that has this verdict.
    #[track_caller]
    pub fn wait_for_run(&self, target: &str, verdict: &str) -> Value {
        self.wait_for_line(&run(target, verdict))
    }

    /// Waits for `count` runs with this verdict, besides those that have ended already.
    #[track_caller]
    pub fn wait_for_more_runs(&self, count: usize, target: &str, verdict: &str) -> Value {
        let pattern = run(target, verdict);
        self.wait_for_lines(self.logged(&pattern).len() + count, &pattern)
    }

    /// The body of a page, which must be there.
    #[track_caller]
    pub fn get(&self, path: &str) -> String {
        let listening = self.wait_for_line(&json!({ "message": "listening" }));
        let mut stream = TcpStream::connect(listening["address"].as_str().unwrap()).unwrap();
        let request = format!("GET {path} HTTP/1.1\r\nHost: test\r\n\r\n");
        stream.write_all(request.as_bytes()).unwrap();
        let mut response = String::new();
        stream.read_to_string(&mut response).unwrap();
        assert!(response.starts_with("HTTP/1.1 200 "), "{response}");
        response.split_once("\r\n\r\n").unwrap().1.to_owned()
    }

    /// The value of `regrant_NAME{target="TARGET"}`, if there is such a series.
    #[track_caller]
    pub fn metric(&self, name: &str, target: &str) -> Option<u64> {
        let series = format!("regrant_{name}{{target=\"{target}\"}} ");
        let page = self.get("/metrics");
        let value = page.lines().find_map(|line| line.strip_prefix(&series))?;
        Some(value.parse().unwrap())
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Waits for the end, and checks what holds of every watch.
    #[track_caller]
    pub fn exits_with(&mut self, code: i32) {
        let deadline = Instant::now() + PATIENCE;
        while self.child.try_wait().unwrap().is_none() {
            assert!(Instant::now() < deadline, "the watch does not end");
            sleep(Duration::from_millis(20));
        }
        assert_eq!(self.child.wait().unwrap().code(), Some(code));
        assert_eq!(self.logged(&json!({ "message": "stopped" })).len(), 1);
        assert!(!self.project.read(LOG).contains(PASSWORD));
    }

    #[track_caller]
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        self.exits_with(0);
    }
}

impl Drop for Watcher<'_> {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
        if std::thread::panicking() {
            let log = fs::read_to_string(self.project.path(LOG)).unwrap_or_default();
            let lines = Vec::from_iter(log.lines());
            let last = &lines[lines.len().saturating_sub(40)..];
            println!("the log ends with:\n{}", last.join("\n"));
        }
    }
}

/// What the line of a whole run matches.
pub fn run(target: &str, verdict: &str) -> Value {
    json!({ "message": "ran", "target": target, "verdict": verdict })
}

/// Fails unless the text in `field` of `line` has `words`.
#[track_caller]
pub fn assert_says(line: &Value, field: &str, words: &str) {
    let text = line[field].as_str().unwrap_or_default();
    assert!(text.contains(words), "{field} lacks {words:?}: {line}");
}
