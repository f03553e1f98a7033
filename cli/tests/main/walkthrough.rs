//! Follows a page of the manual as a reader would, and compares each output with the page.
//!
//! A block's language says what the reader does with it:
//! - `sql` is pasted into the system's own client;
//! - `yaml` is saved as `regrant.yaml`, and `diff` is an edit to that file;
//! - `console` has commands after `$ `, each followed by all that it prints;
//! - `sh` installs programs or talks to a Git host, and is not run.

use std::path::Path;
use std::process::{Command, Stdio};

use fancy_regex::Regex;
use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag, TagEnd};

use crate::manual;
use crate::project::Project;

struct Block {
    language: String,
    text: String,
}

fn code_blocks(page: &str) -> Vec<Block> {
    let mut blocks = Vec::new();
    let mut language = String::new();
    let mut text = String::new();
    for event in Parser::new(page) {
        match event {
            Event::Start(Tag::CodeBlock(CodeBlockKind::Fenced(fence))) => {
                language = fence.into_string();
                text.clear();
            }
            Event::Text(piece) => text.push_str(&piece),
            Event::End(TagEnd::CodeBlock) => blocks.push(Block {
                language: language.clone(),
                text: text.clone(),
            }),
            _ => {}
        }
    }
    blocks
}

fn edit_policy(project: &Project, diff: &str) {
    let mut before = String::new();
    let mut after = String::new();
    for line in diff.split_inclusive('\n') {
        if !line.starts_with('+') {
            before.push_str(&line[1..]);
        }
        if !line.starts_with('-') {
            after.push_str(&line[1..]);
        }
    }
    let policy = project.read("regrant.yaml");
    assert_eq!(policy.matches(&before).count(), 1, "{diff}\n{policy}");
    project.write("regrant.yaml", &policy.replace(&before, &after));
}

/// Runs the commands of a `console` block, and returns what the terminal would then show.
fn transcript(project: &Project, block: &str) -> String {
    let programs = Path::new(env!("CARGO_BIN_EXE_regrant")).parent().unwrap();
    let commands = manual::captured(r"(?m)^\$ (.*)", block);
    let mut shown = String::new();
    let mut status = 0;
    for (index, command) in commands.iter().enumerate() {
        // Each command has a shell of its own, so `$?` is set again for it.
        let output = Command::new("/bin/sh")
            .args(["-c", &format!("exec 2>&1; (exit {status}); {command}")])
            .current_dir(project.path("."))
            .env_clear()
            .env("HOME", project.path("."))
            .env("PATH", format!("{}:/usr/bin:/bin", programs.display()))
            .envs(project.variables())
            .stdin(Stdio::null())
            .output()
            .unwrap();
        status = output.status.code().unwrap();
        shown += &format!("$ {command}\n{}", String::from_utf8_lossy(&output.stdout));

        let shows_status = commands
            .get(index + 1)
            .is_some_and(|next| next == "echo $?");
        assert!(status == 0 || shows_status, "exit {status}:\n{shown}");
    }
    shown
}

/// Blanks out what differs from server to server: the version, the system identifier, the time, and
/// the hash of a policy that holds that identifier.
fn without_server_details(text: &str) -> String {
    let details = Regex::new(r"(PostgreSQL|system) \d+").unwrap();
    let time = Regex::new(r"[-0-9]{10} [:0-9]{8} UTC(, policy [0-9a-f]{12})?").unwrap();
    let text = details.replace_all(text, "$1 N");
    time.replace_all(&text, "TIME").into_owned()
}

/// Returns how many `console` blocks the page has.
pub fn follow(page: &str, project: &Project, run_sql: impl Fn(&str)) -> usize {
    follow_and_watch(page, project, run_sql, || {})
}

/// The same, with a call of `after_block` for each block that the reader is done with.
pub fn follow_and_watch(
    page: &str,
    project: &Project,
    run_sql: impl Fn(&str),
    mut after_block: impl FnMut(),
) -> usize {
    let mut transcripts = 0;
    for block in code_blocks(&manual::read(page)) {
        match block.language.as_str() {
            "sql" => run_sql(&block.text),
            "yaml" => project.write("regrant.yaml", &block.text),
            "diff" => edit_policy(project, &block.text),
            "console" => {
                let printed = transcript(project, &block.text);
                assert!(
                    without_server_details(&printed) == without_server_details(&block.text),
                    "{page} shows:\n{}\nbut the terminal shows:\n{printed}",
                    block.text
                );
                transcripts += 1;
            }
            "sh" => {}
            other => panic!("a reader would not know what to do with a block of `{other}`"),
        }
        after_block();
    }
    transcripts
}
