//! A folder with a policy, in which the binary is run.

use std::fs;
use std::path::PathBuf;
use std::process::{Command, Output, Stdio};

use serde_json::Value;
use tempfile::TempDir;

pub struct Project {
    folder: TempDir,
    variables: Vec<(String, String)>,
}

pub struct Printed {
    pub stdout: String,
    pub stderr: String,
}

impl Project {
    pub fn new(policy: &str) -> Self {
        let project = Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        };
        project.write("regrant.yaml", policy);
        project
    }

    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.push((name.to_owned(), value.to_owned()));
        self
    }

    pub fn variables(&self) -> impl Iterator<Item = (String, String)> {
        self.variables.iter().cloned()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), text).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    /// The binary with no terminal, and none of the variables or files that could lead to someone's
    /// real server.
    pub fn command(&self, arguments: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regrant"));
        command
            .args(arguments.split_whitespace())
            .current_dir(&self.folder);
        command
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(self.variables());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    #[track_caller]
    pub fn run(&self, code: i32, arguments: &str) -> Printed {
        Printed::of(self.command(arguments).output().unwrap(), code)
    }
}

impl Printed {
    #[track_caller]
    pub fn of(output: Output, code: i32) -> Self {
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(output.status.code(), Some(code), "{stdout}{stderr}");
        Self { stdout, stderr }
    }

    #[track_caller]
    pub fn prints(self, text: &str) -> Self {
        assert!(
            self.stdout.contains(text),
            "standard output lacks {text:?}:\n{}",
            self.stdout
        );
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(
            self.stderr.contains(text),
            "standard error lacks {text:?}:\n{}",
            self.stderr
        );
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }
}
