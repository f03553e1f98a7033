//! Compares what regrant says of an estate with what its roles could really do.

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::{Access, Policy, Review};
use regrant_postgres::Postgres;
use regrant_testcontainers::postgres::ADMIN;
use serde_json::{Value, json};

use super::attempts::{Gain, Success, write_mark};
use super::estate::{Estate, Focus, PLANTED, ROLES, SUPERUSER, Table, WRITES, quote};
use super::site::{Outcome, Site};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fault {
    /// A role got in, and `who` does not name it.
    Missed,
    /// The same, where `who` was asked about one column.
    MissedOnColumn,
    /// `who` names a role that found no way in.
    WronglyNamed,
    /// `forbid` and `who` name different roles.
    ForbidDiffers,
}

#[derive(Clone)]
pub struct Disagreement {
    pub fault: Fault,
    /// "ann, select on hr.pay"
    pub subject: String,
    /// How the role got in, or what regrant said.
    pub evidence: String,
}

/// Each count is of pairs of a role and a table, for one privilege. No superuser is among them.
#[derive(Default)]
pub struct Counts {
    pub pairs: usize,
    /// Those where the role got in.
    pub got_in: usize,
    /// Those where it did, but with no statement on the table itself, or only self-served.
    pub indirectly: usize,
    /// Those where it did only after a grant of its own, or with another role's plan.
    pub self_served: usize,
    pub named: usize,
    /// Pairs of a role and a column, where the role got in and `who` took the column's name.
    pub got_column: usize,
    /// The rules that were compared with `who`.
    pub forbids: usize,
}

/// Judges the estate that is on a site.
pub struct Judge<'a> {
    site: &'a Site,
    estate: &'a Estate,
    outcomes: Vec<Outcome>,
    review: Review,
    counts: &'a mut Counts,
    pub disagreements: Vec<Disagreement>,
}

/// The roles that an answer names, each with the first item that does.
type Named = BTreeMap<String, Access>;

impl<'a> Judge<'a> {
    pub async fn new(
        site: &'a Site,
        estate: &'a Estate,
        focus: Focus,
        counts: &'a mut Counts,
    ) -> Self {
        Self {
            site,
            estate,
            outcomes: site.try_everything(estate, focus).await,
            review: policy(json!({})).review(&site.options()).await.unwrap(),
            counts,
            disagreements: Vec::new(),
        }
    }

    pub async fn compare_reads(&mut self) {
        for table in &self.estate.tables {
            let mut values = BTreeSet::new();
            for column in &table.columns {
                let in_column = self.site.values(table, column).await;
                assert!(!in_column.is_empty());
                self.compare_column(table, column, &in_column);
                values.extend(in_column);
            }
            self.compare_table(table, "select", &values);
        }
    }

    pub async fn compare_writes(&mut self) {
        for table in &self.estate.tables {
            // A value's first digit says which table holds its row: this one, or one beneath it.
            let mut holders = Vec::new();
            for value in self.site.values(table, "id").await {
                holders.push(value[PLANTED.len()..][..1].parse().unwrap());
            }
            for privilege in WRITES {
                let marks = holders.iter().map(|&index| write_mark(privilege, index));
                self.compare_table(table, privilege, &marks.collect());
            }
        }
    }

    /// Demands that `who: "*"` is broken by the roles that `who` names, but for those it exempts.
    pub async fn compare_forbid(&mut self, table: &Table) {
        let rule = json!({ "who": "*", "privileges": "select", "tables": table.name.to_string() });
        let policy = policy(json!({ "forbid": [rule] }));
        let plan = policy.plan(&self.site.options()).await.unwrap();
        let mut breaking = Named::new();
        for violation in plan.targets()[0].violations() {
            let access = violation.access.clone();
            breaking.entry(access.principal.clone()).or_insert(access);
        }
        let owner = self.site.owner(table).await;
        let mut expected = self.who(table, "select");
        expected.retain(|role, _| {
            ![ADMIN, SUPERUSER, &owner].contains(&role.as_str()) && !role.starts_with("pg_")
        });
        self.counts.forbids += 1;

        for (role, access) in &expected {
            if !breaking.contains_key(role) {
                let subject = format!("{role}, select on {}", table.name);
                let evidence = format!("only `who` has {}", json!(access));
                self.disagree(Fault::ForbidDiffers, subject, evidence);
            }
        }
        for (role, access) in &breaking {
            // A role that lacks USAGE breaks a rule if a member has it, and reads by its grant.
            if !expected.contains_key(role) && !self.only_serves_members(table, role) {
                let subject = format!("{role}, select on {}", table.name);
                let evidence = format!("only `forbid` has {}", json!(access));
                self.disagree(Fault::ForbidDiffers, subject, evidence);
            }
        }
    }

    fn compare_table(&mut self, table: &Table, privilege: &str, marks: &BTreeSet<String>) {
        let named = self.who(table, privilege);
        for role in ROLES {
            let ways = ways_in(&self.outcomes, role, marks);
            let is_direct =
                |way: &&Success| !way.is_self_served && way.relation.as_ref() == Some(&table.name);
            self.counts.pairs += 1;
            self.counts.named += usize::from(named.contains_key(role));
            if !ways.is_empty() {
                self.counts.got_in += 1;
                self.counts.indirectly += usize::from(!ways.iter().any(is_direct));
                self.counts.self_served += usize::from(ways.iter().all(|way| way.is_self_served));
            }

            let subject = format!("{role}, {privilege} on {}", table.name);
            match (ways.first(), named.get(role)) {
                (Some(way), None) => self.disagree(Fault::Missed, subject, way.sql.clone()),
                (None, Some(access)) => {
                    self.disagree(Fault::WronglyNamed, subject, json!(access).to_string());
                }
                _ => {}
            }
        }
    }

    fn compare_column(&mut self, table: &Table, column: &str, values: &BTreeSet<String>) {
        let column = format!("{}.{}", table.name, quote(column));
        let named = match self.review.who(&column) {
            Ok(answer) => named(answer.iter(), "select"),
            // The table's answer holds for such a column.
            Err(error) if error.to_string().contains("no column") => return,
            Err(error) => panic!("{error}"),
        };
        for role in ROLES {
            let ways = ways_in(&self.outcomes, role, values);
            let Some(way) = ways.first() else { continue };
            self.counts.got_column += 1;
            if !named.contains_key(role) {
                let subject = format!("{role}, select on {column}");
                self.disagree(Fault::MissedOnColumn, subject, way.sql.clone());
            }
        }
    }

    /// Whether `who` does not name `role`, but does name someone who gets in through it.
    fn only_serves_members(&self, table: &Table, role: &String) -> bool {
        let answer = self.review.who(&table.name.to_string()).unwrap();
        let through_role = named(answer.iter().filter(|it| it.path.contains(role)), "select");
        !through_role.is_empty() && !through_role.contains_key(role)
    }

    fn who(&self, table: &Table, privilege: &str) -> Named {
        let answer = self.review.who(&table.name.to_string()).unwrap();
        named(answer.iter(), privilege)
    }

    fn disagree(&mut self, fault: Fault, subject: String, evidence: String) {
        self.disagreements.push(Disagreement {
            fault,
            subject,
            evidence,
        });
    }
}

fn policy(target: Value) -> Policy {
    let policy = json!({ "version": 1, "postgres": { "app": target } });
    Policy::from_json(&policy, &[&Postgres]).unwrap_or_else(|error| panic!("{error}"))
}

fn named(items: impl Iterator<Item = Access>, privilege: &str) -> Named {
    let mut named = Named::new();
    for access in items {
        if access.privilege == privilege && access.blocked_by.is_none() {
            named.entry(access.principal.clone()).or_insert(access);
        }
    }
    named
}

/// The attempts by which `role` came by any of `marks`.
fn ways_in<'a>(outcomes: &'a [Outcome], role: &str, marks: &BTreeSet<String>) -> Vec<&'a Success> {
    let outcome = outcomes.iter().find(|it| it.role == role).unwrap();
    let mut ways = Vec::new();
    for success in &outcome.successes {
        match &success.gain {
            Gain::Marks(gained) if gained.is_disjoint(marks) => {}
            _ => ways.push(success),
        }
    }
    ways
}
