//! Who can reach what: `who`, `access`, a plan's effect, `forbid` and the report.

mod answers;
mod effects;
mod failing_ways;
mod forbid;
mod guards;
mod history;
mod names;
mod oracle;
mod page;
mod page_reach;
mod people;
mod ways;
mod why;

use serde_json::Value;

use crate::estate::Estate;
use crate::project::Printed;

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The lines under the one that starts with `heading`, with single spaces.
fn section(printed: &Printed, heading: &str) -> Vec<String> {
    let lines = printed
        .stdout
        .lines()
        .skip_while(|line| !line.starts_with(heading))
        .skip(1);
    let lines = lines.take_while(|line| line.starts_with(' '));
    lines
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect()
}

const STAFF: &str = "
    CREATE SCHEMA hr;
    CREATE TABLE t1 (); CREATE TABLE t2 (); CREATE TABLE hr.salaries (id int, amount int);
    CREATE ROLE alice LOGIN; CREATE ROLE bob LOGIN; CREATE ROLE carol LOGIN NOINHERIT;";

const POLICY: &str = "\
version: 1
groups:
  analysts: [alice, bob]
postgres:
  app:
    roles:
      analysts: { members: [group:analysts] }
      reporting: { members: [analysts, carol] }
    grants:
      - { to: reporting, privileges: select, tables: public.t1 }
";

/// [`STAFF`] with [`POLICY`] applied.
fn staff() -> Estate {
    let estate = Estate::start(STAFF, POLICY);
    estate.run(0, "apply --yes");
    estate
}
