//! Snowflake and Juju, whose simulators show every state that a killed process leaves behind.

mod juju;
mod snowflake;

use crate::project::Project;

/// Runs each command that prints or writes something, around an apply, and returns all of it.
fn everything_shown(project: &Project) -> String {
    let commands = [
        "validate",
        "plan --out plan.json",
        "plan --format json",
        "plan --format markdown",
        "plan --format script",
        "apply plan.json --yes --allow all --format json",
        "report --out review.html",
        "snapshot --out access.json",
        "diff access.json",
        "plan --exit-code",
    ];
    let printed = commands
        .map(|command| project.run(0, command))
        .map(|printed| printed.stdout + &printed.stderr);
    printed.concat()
        + &project.read("plan.json")
        + &project.read("review.html")
        + &project.read("access.json")
}
