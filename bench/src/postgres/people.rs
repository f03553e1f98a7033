//! What the people of a directory add to a plan.

use anyhow::{Result, ensure};
use regrant_testcontainers::staff::Staff;
use regrant_testcontainers::{ldap, scim};

use super::start;
use crate::measure::{Bench, heading};

const PEOPLE_FOR_A_GROUP: usize = 20;
/// Each person is in this many groups.
const GROUPS_OF_A_PERSON: usize = 3;

/// A company in which each group is the members of one role, and everyone has a login.
struct Company {
    /// The people of each group.
    groups: Vec<Vec<String>>,
}

impl Company {
    fn new(people: usize) -> Self {
        let mut groups = vec![Vec::new(); people.div_ceil(PEOPLE_FOR_A_GROUP)];
        for person in 0..people {
            for step in 0..GROUPS_OF_A_PERSON {
                let index = (person + step * 7) % groups.len();
                groups[index].push(format!("person{person}"));
            }
        }
        Self { groups }
    }

    fn staff(&self) -> Staff {
        let mut staff = Staff::default();
        for (index, people) in self.groups.iter().enumerate() {
            staff = staff.group(&format!("team{index}"), people);
        }
        staff
    }

    fn csv(&self) -> String {
        let mut text = "login,team\n".to_owned();
        for (index, people) in self.groups.iter().enumerate() {
            for person in people {
                text += &format!("{person},team{index}\n");
            }
        }
        text
    }

    /// The roles and their grants, and nobody in them.
    fn policy_without_people(&self) -> String {
        self.target(|_| String::new())
    }

    /// `name_of` gives what the directory with these `keys` calls a group.
    fn policy(&self, keys: &str, name_of: fn(&str) -> String) -> String {
        let mut text = self.target(|index| format!("{{ members: group:team{index} }}"));
        text +=
            &format!("    logins: group:staff\ndirectories: {{ corp: {{ {keys} }} }}\ngroups:\n");
        let mut staff = Vec::new();
        for index in 0..self.groups.len() {
            let name = format!("team{index}");
            text += &format!("  {name}: {{ from: corp, group: {:?} }}\n", name_of(&name));
            staff.push(format!("group:{name}"));
        }
        text + &format!("  staff: [{}]\n", staff.join(", "))
    }

    fn target(&self, role_body: impl Fn(usize) -> String) -> String {
        let mut roles = String::new();
        let mut grants = String::new();
        for index in 0..self.groups.len() {
            roles += &format!("      role{index}: {}\n", role_body(index));
            grants += &format!(
                "      - {{ to: role{index}, privileges: select, tables: public.t{index} }}\n"
            );
        }
        format!("version: 1\npostgres:\n  app:\n    roles:\n{roles}    grants:\n{grants}")
    }
}

pub fn run(bench: &Bench, sizes: &[usize]) -> Result<()> {
    for &people in sizes {
        measure(bench, people)?;
    }
    Ok(())
}

fn measure(bench: &Bench, people: usize) -> Result<()> {
    let company = Company::new(people);
    let groups = company.groups.len();
    let server = start()?;
    heading(&format!(
        "PostgreSQL {}: {people} people in {groups} groups",
        server.major()
    ));
    let tables = (0..groups).map(|index| format!("CREATE TABLE t{index} ();"));
    server.psql("postgres", &String::from_iter(tables))?;
    let url = server.admin_url("postgres");
    let regrant = |arguments| bench.regrant(arguments, &[("DATABASE_URL", &url)]);

    bench.write("regrant.yaml", &company.policy_without_people())?;
    regrant("apply --yes")?;
    let baseline = bench.median(|| regrant("plan --exit-code"))?;
    baseline.print("no-change plan, with no people", baseline, "");
    let report = |label: &str, arguments| -> Result<()> {
        let sample = bench.median(|| regrant(arguments))?;
        let mut note = format!("adds {:.3} s", sample.seconds - baseline.seconds);
        if let (Some(usage), Some(least)) = (sample.usage, baseline.usage) {
            let own = usage.cpu_seconds - least.cpu_seconds;
            note += &format!(", and {own:.3} s of regrant's CPU");
        }
        sample.print(label, baseline, &note);
        Ok(())
    };

    let csv = "csv: staff.csv, name_column: login, group_column: team";
    bench.write("staff.csv", &company.csv())?;
    bench.write("regrant.yaml", &company.policy(csv, str::to_owned))?;
    report("first plan, from CSV", "plan")?;
    regrant("apply --yes")?.print("first apply, from CSV", baseline, "");
    report("no-change plan, from CSV", "plan --exit-code")?;

    let ldap = ldap::Server::start(&company.staff())?;
    bench.write(
        "regrant.yaml",
        &company.policy(&ldap.keys(), ldap::group_dn),
    )?;
    report("no-change plan, from OpenLDAP", "plan --exit-code")?;
    ldap.disable("person7")?;
    report("plan for one leaver, from OpenLDAP", "plan")?;
    ensure!(
        regrant("plan --exit-code").is_err(),
        "the plan did not see the leaver"
    );
    drop(ldap);

    let scim = scim::Server::start(&company.staff())?;
    bench.write("regrant.yaml", &company.policy(&scim.keys(), str::to_owned))?;
    report("no-change plan, from scim2-server", "plan --exit-code")
}
