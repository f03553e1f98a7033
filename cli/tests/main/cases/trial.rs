//! Takes the binary through a case's steps.

use std::process::{Command, Stdio};
use std::{env, fs};

use fancy_regex::Regex;
use tempfile::TempDir;

use super::cluster::{Access, Cluster, DATABASE, Grantors};
use super::file::{Case, Step, entries};

const DONE: i32 = 0;
const FAILED: i32 = 1;
const PENDING: i32 = 2;
const INCOMPLETE: i32 = 4;

pub struct Trial<'a> {
    case: &'a Case,
    cluster: &'a Cluster,
    url: String,
    folder: TempDir,
    transcript: String,
}

struct Printed {
    stdout: String,
    stderr: String,
}

impl<'a> Trial<'a> {
    /// Panics at the first check that fails. Returns the plans and refusals, without what differs
    /// between servers.
    pub fn run(case: &'a Case, cluster: &'a Cluster) -> String {
        cluster.sql(&case.setup);
        let url = cluster.admit(&case.login);
        let mut trial = Self {
            case,
            cluster,
            url,
            folder: TempDir::new().unwrap(),
            transcript: String::new(),
        };
        for (number, step) in (1..).zip(&case.steps) {
            println!("step {number}");
            trial.transcript += &format!("=== step {number}\n");
            trial.step(step);
        }
        trial.portable_transcript()
    }

    fn step(&mut self, step: &Step) {
        self.by_hand(step, "sql");
        let Some(policy) = step.get("policy") else {
            return self.roundtrip(step);
        };
        self.write_policy(policy);
        match step.get("refused") {
            Some(words) => self.refusal(step, words),
            None => self.converge(step),
        }
    }

    fn converge(&mut self, step: &Step) {
        let before = self.cluster.access(Grantors::Compared);
        let plan = self.regrant(PENDING, &["plan", "--exit-code"]);
        self.record("plan", &plan.stdout);
        let script = self.regrant(DONE, &["plan", "--format", "script"]);
        self.record("plan --format script", &script.stdout);
        self.assert_same(&before, "plan changed access");

        let statements = self
            .cluster
            .statements_during(|| drop(self.apply(DONE, step)));
        assert!(
            !statements.is_empty(),
            "the server logged no statement during apply"
        );
        for pattern in entries(step.get("never").map_or("", String::as_str)) {
            let forbidden = Regex::new(&format!("(?i){pattern}")).unwrap();
            for statement in &statements {
                assert!(
                    !forbidden.is_match(statement).unwrap(),
                    "must never run: {statement}"
                );
            }
        }

        self.by_hand(step, "after");
        self.assert_expectations(step);
        let settled = if step.contains_key("unlisted") {
            INCOMPLETE
        } else {
            DONE
        };
        let plan = self.regrant(settled, &["plan", "--exit-code"]);
        for role in step
            .get("unlisted")
            .into_iter()
            .flat_map(|roles| roles.split_whitespace())
        {
            let is_named = plan
                .stdout
                .lines()
                .any(|line| line.contains("incomplete:") && line.contains(role));
            assert!(
                is_named,
                "{role} is not named as unlisted:\n{}",
                plan.stdout
            );
        }
    }

    fn refusal(&mut self, step: &Step, words: &str) {
        let before = self.cluster.access(Grantors::Compared);
        let message = self.apply(FAILED, step).stderr;
        self.assert_same(&before, "a refused apply changed access");
        for word in words.split_whitespace() {
            assert!(
                message.contains(word),
                "the error does not name {word}:\n{message}"
            );
        }
        self.record("apply is refused", &message);
    }

    fn roundtrip(&mut self, step: &Step) {
        let original = self.cluster.access(Grantors::Ignored);
        let policy = self.regrant(DONE, &["import", "postgres"]).stdout;
        println!("{policy}");
        self.write_policy(&policy);
        self.regrant(DONE, &["plan", "--exit-code"]);
        self.assert_same(&original, "import or plan changed access");
        self.by_hand(step, "damage");
        assert!(
            !self.cluster.changes_since(&original).is_empty(),
            "the damage changes nothing"
        );
        self.converge(step);
        self.assert_same(&original, "access was not restored");
    }

    fn by_hand(&self, step: &Step, section: &str) {
        if let Some(script) = step.get(section) {
            self.cluster.sql(script);
        }
    }

    fn assert_expectations(&self, step: &Step) {
        for (heading, body) in step {
            if let ("expect", database) = heading.split_once(' ').unwrap_or((heading, DATABASE)) {
                let untrue = self
                    .cluster
                    .untrue(database, &entries(body).collect::<Vec<_>>());
                assert!(
                    untrue.is_empty(),
                    "not true in {database}:\n{}",
                    untrue.join("\n")
                );
            }
        }
    }

    #[track_caller]
    fn assert_same(&self, before: &Access, complaint: &str) {
        let changes = self.cluster.changes_since(before);
        assert!(changes.is_empty(), "{complaint}:\n{}", changes.join("\n"));
    }

    fn write_policy(&self, policy: &str) {
        fs::write(self.folder.path().join("regrant.yaml"), policy).unwrap();
    }

    fn apply(&self, status: i32, step: &Step) -> Printed {
        let hazards = step
            .get("allow")
            .map_or("all", String::as_str)
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(",");
        let mut arguments = vec!["apply", "--yes"];
        if !hazards.is_empty() {
            arguments.extend(["--allow", &hazards]);
        }
        self.regrant(status, &arguments)
    }

    #[track_caller]
    fn regrant(&self, status: i32, arguments: &[&str]) -> Printed {
        let mut command = Command::new(env!("CARGO_BIN_EXE_regrant"));
        // PGHOST and its kin could lead to someone's real server.
        for (name, _) in
            env::vars_os().filter(|(name, _)| name.as_encoded_bytes().starts_with(b"PG"))
        {
            command.env_remove(name);
        }
        command
            .envs(self.case.env.iter().cloned())
            .env("DATABASE_URL", &self.url)
            .env("NO_COLOR", "1");
        let output = command
            .args(arguments)
            .current_dir(&self.folder)
            .stdin(Stdio::null())
            .output()
            .unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        assert_eq!(
            output.status.code(),
            Some(status),
            "regrant {}\n{stdout}{stderr}",
            arguments.join(" ")
        );
        Printed { stdout, stderr }
    }

    fn record(&mut self, heading: &str, text: &str) {
        println!("{text}");
        self.transcript += &format!("--- {heading}\n{}\n\n", text.trim_end());
    }

    fn portable_transcript(&self) -> String {
        let folder = self.folder.path().canonicalize().unwrap();
        let filters = [
            (
                format!(r"(?<=PostgreSQL ){}(\.\d+)?\b", self.cluster.major()),
                "[version]",
            ),
            (format!(r"\b{}\b", self.cluster.port()), "[port]"),
            (
                fancy_regex::escape(&folder.to_string_lossy()).into_owned(),
                "[folder]",
            ),
        ];
        filters
            .iter()
            .fold(self.transcript.clone(), |text, (pattern, placeholder)| {
                Regex::new(pattern)
                    .unwrap()
                    .replace_all(&text, *placeholder)
                    .into_owned()
            })
    }
}
