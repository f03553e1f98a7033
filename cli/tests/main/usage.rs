//! Arguments, help, and what fails before any server is reached.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;

use crate::manual::{self, captured, commands};
use crate::project::{Printed, Project};

/// Its variable is never set, so nothing can connect.
const POLICY: &str = "version: 1\npostgres:\n  app: { url_env: APP_URL }\n";

#[test]
fn bad_usage_exits_1_and_prints_no_result() {
    let project = Project::new(POLICY);
    for (arguments, message) in [
        ("", "Usage:"),
        ("plna", "'plan'"),
        ("plan --exitcode", "'--exit-code'"),
        ("plan --format xml", "possible values"),
        ("plan --jobs 0", "--jobs"),
        ("apply --max-revokes=-1", "--max-revokes"),
        (
            "apply --allow gap,drop-roles",
            "a similar value exists: 'drop-role'",
        ),
        ("apply --lock-timeout 0", "from 1ms to 24h"),
        ("apply --lock-timeout soon", "from 1ms to 24h"),
        ("plan --target apq", "did you mean `app`?"),
        ("validate -f missing.yaml", "cannot read missing.yaml"),
    ] {
        assert_eq!(
            project.run(1, arguments).says(message).stdout,
            "",
            "{arguments}"
        );
    }
}

#[test]
fn a_lock_timeout_takes_a_unit_or_seconds() {
    for time in ["5", "500ms", "2m", "1m30s"] {
        Project::new(POLICY)
            .run(1, &format!("apply --lock-timeout {time}"))
            .says("target app: the variable APP_URL");
    }
}

#[test]
fn the_version_is_printed() {
    assert_eq!(
        Project::new(POLICY).run(0, "--version").stdout,
        concat!("regrant ", env!("CARGO_PKG_VERSION"), "\n")
    );
}

#[test]
fn validate_needs_no_variable_and_shows_every_error() {
    let project = Project::new(POLICY);
    assert_eq!(
        project.run(0, "validate").stdout,
        "regrant.yaml is valid: 1 target (app)\n"
    );
    project.write(
        "bad.yaml",
        "version: 1\npostgres:\n  app:\n    grant: []\n    role: {}\n",
    );
    project
        .run(1, "-f bad.yaml validate")
        .says("bad.yaml:4")
        .says("bad.yaml:5")
        .says("the policy has 2 errors");
}

#[test]
fn every_command_has_an_example_and_every_flag_is_documented() {
    let project = Project::new(POLICY);
    let manual = manual::read("docs/commands.md");
    let man = project.run(0, "man").stdout.replace("\\-", "-");
    let commands = commands();
    assert!(commands.len() >= 6, "{commands:?}");
    for command in commands {
        let help = project.run(0, &format!("{command} --help")).stdout;
        let (flags, examples) = help
            .split_once("\nExample")
            .unwrap_or_else(|| panic!("{command} has no example"));
        assert!(
            examples.contains(&format!("regrant {command}")),
            "{examples}"
        );
        assert!(
            manual.contains(&format!("`{command}")),
            "docs/commands.md lacks {command}"
        );
        assert!(
            man.contains(&format!("REGRANT {}", command.to_uppercase())),
            "the man page lacks {command}"
        );
        for flag in captured(r"(--[a-z-]+)", flags) {
            assert!(
                manual.contains(&flag),
                "docs/commands.md lacks {command} {flag}"
            );
            assert!(man.contains(&flag), "the man page lacks {command} {flag}");
        }
    }
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish"] {
        Project::new(POLICY)
            .run(0, &format!("completions {shell}"))
            .prints("max-revokes")
            .prints("drop-role");
    }
}

#[test]
fn a_closed_pipe_is_no_error() {
    for arguments in ["validate", "schema", "man", "completions bash", "--help"] {
        let (project, (_, writer)) = (Project::new(POLICY), io::pipe().unwrap());
        assert_eq!(
            Printed::of(
                project.command(arguments).stdout(writer).output().unwrap(),
                0
            )
            .stderr,
            ""
        );
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_full_disk_is_an_error() {
    let (project, full) = (Project::new(POLICY), File::create("/dev/full").unwrap());
    Printed::of(project.command("schema").stdout(full).output().unwrap(), 1)
        .says("cannot write to standard output");
}

#[test]
fn out_never_overwrites_the_policy() {
    let policy = format!("{POLICY}include: people.yaml\n");
    let project = Project::new(&policy);
    project.write("people.yaml", "groups: { staff: [alice] }\n");
    symlink("regrant.yaml", project.path("link.json")).unwrap();
    for file in ["regrant.yaml", "./regrant.yaml", "link.json", "people.yaml"] {
        project
            .run(1, &format!("plan --out {file}"))
            .says("is part of the policy");
    }
    assert_eq!(project.read("regrant.yaml"), policy);
}

#[test]
fn a_failed_plan_leaves_out_as_it_was() {
    let project = Project::new(POLICY);
    project
        .run(1, "plan --out no/folder/plan.json")
        .says("cannot write no/folder/plan.json");
    project.run(1, "plan --out .").says("is a directory");
    project.write("plan.json", "earlier");
    project.run(1, "plan --out plan.json").says("APP_URL");
    assert_eq!(project.read("plan.json"), "earlier");
    assert_eq!(fs::read_dir(project.path(".")).unwrap().count(), 2);
}

#[test]
fn only_a_saved_plan_passes_for_one() {
    let project = Project::new(POLICY);
    project
        .run(1, "apply regrant.yaml --yes")
        .says("regrant.yaml: this is not a saved plan")
        .says("use -f");
    for (text, message) in [
        (
            r#"{"format_version": 1, "targets": [{"name""#,
            "this is not a saved plan",
        ),
        (r#"{"format_version": 2}"#, "has format 2"),
        (r#"{"format_version": 1, "targets": []}"#, "has no target"),
        (
            r#"{"format_version": 1, "targets": [{"name": "old", "identity": "", "changes": []}]}"#,
            "no target `old`",
        ),
    ] {
        project.write("plan.json", text);
        project.run(1, "apply plan.json --yes").says(message);
    }
}
