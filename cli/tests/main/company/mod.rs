//! One policy for several environments, with people from directories.

mod environments;
mod leavers;
mod names;
mod reasons;
mod sources;

use crate::estate::Estate;

/// Everyone in the staff list's `Finance` has a login, and is in `readers`.
const POLICY: &str = "\
version: 1
directories:
  hr: { csv: staff.csv, name_column: login, group_column: team }
groups:
  finance: { from: hr, group: Finance }
postgres:
  app:
    logins: [group:finance]
    roles:
      readers: { members: [group:finance] }
    grants:
      - { to: readers, privileges: select, tables: public.pay }
";

/// A server with the table `pay`, and a policy for it.
fn start_company(policy: &str, setup: &str) -> Estate {
    Estate::start(&format!("CREATE TABLE pay (); {setup}"), policy)
}

impl Estate {
    /// Writes a staff list in which these are in `Finance`.
    fn employ(&self, names: &[&str]) {
        let mut list = csv::Writer::from_path(self.path("staff.csv")).unwrap();
        list.write_record(["login", "team"]).unwrap();
        for name in names {
            list.write_record([name, "Finance"]).unwrap();
        }
    }

    /// The ordinary roles that can log in and read `pay`.
    fn readers(&self) -> String {
        self.sql(
            "SELECT coalesce(string_agg(rolname, ' ' ORDER BY rolname), '-') FROM pg_roles
             WHERE rolcanlogin AND NOT rolsuper AND has_table_privilege(oid, 'pay', 'select')",
        )
    }
}
