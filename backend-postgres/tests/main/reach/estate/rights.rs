//! Owners, grants and memberships.
//!
//! With grants drawn blindly, hardly any chain of three objects would work. So whoever's rights an
//! object uses is given each of them most of the time, and a chain is often whole or one link
//! short.

use regrant_testcontainers::postgres::ADMIN;

use super::queries::Need;
use super::{Estate, Focus, ROLES, Relation, SCHEMAS, SUPERUSER, WRITES, quote, quote_all};

const PUBLIC: &str = "public";

impl Estate {
    pub(super) fn add_schemas(&mut self) {
        for schema in SCHEMAS {
            let object = format!("SCHEMA {}", quote(schema));
            self.foundation.push(format!("CREATE {object}"));
            if self.chance(40) {
                self.hand_over(&object);
            }
            if self.chance(45) {
                self.grant("usage", &object, PUBLIC);
                continue;
            }
            for role in ROLES {
                if self.chance(40) {
                    self.grant("usage", &object, role);
                }
            }
        }
    }

    /// Gives `object` an owner, who may then revoke its own rights.
    pub(super) fn hand_over(&mut self, object: &str) -> &'static str {
        if self.chance(30) {
            return ADMIN;
        }
        // A few roles own most things, which leaves the others to get in some other way.
        let owner = if self.chance(75) {
            self.pick(&ROLES[..3])
        } else {
            self.pick(&ROLES)
        };
        self.ownerships
            .push(format!("ALTER {object} OWNER TO {}", quote(owner)));
        if self.chance(15) {
            self.grants
                .push(format!("REVOKE ALL ON {object} FROM {}", quote(owner)));
        }
        owner
    }

    /// Lets some roles use `relation`, and gives the last of them.
    pub(super) fn share_relation(&mut self, relation: &Relation) -> &'static str {
        let mut user = PUBLIC;
        for _ in 0..self.rng.usize(1..3) {
            user = self.pick_user();
            let privilege = if self.focus == Focus::Writes {
                self.pick(&WRITES)
            } else if !relation.fires_on.is_empty() && self.chance(70) {
                self.pick(&relation.fires_on)
            } else {
                "select"
            };
            let mut columns = Vec::new();
            if privilege != "delete" && self.chance(30) {
                columns.push(self.pick(&relation.columns));
            }
            let object = format!("TABLE {}", relation.name);
            self.grant(&on_columns(privilege, &columns), &object, user);
        }
        user
    }

    /// Lets a role call `routine`, and gives it. PUBLIC sometimes keeps its default too.
    pub(super) fn share_routine(&mut self, routine: &str) -> &'static str {
        if self.chance(85) {
            self.grants
                .push(format!("REVOKE ALL ON {routine} FROM PUBLIC"));
        }
        let user = self.pick_user();
        self.grant("execute", routine, user);
        user
    }

    /// Gives `role` most of what an object needs of it.
    pub(super) fn provide(&mut self, role: &str, needs: &[Need]) {
        if role == ADMIN {
            return;
        }
        for need in needs {
            if self.chance(35) {
                self.grant(
                    "usage",
                    &format!("SCHEMA {}", quote(need.name.schema)),
                    role,
                );
            }
            if self.chance(20) {
                continue;
            }
            if need.privilege == "execute" {
                // A function in a view is called by whoever reads the view, so others need it too.
                let grantee = if self.chance(35) { PUBLIC } else { role };
                self.grant("execute", &format!("ROUTINE {}", need.name), grantee);
                continue;
            }
            let columns = match self.rng.u8(..10) {
                0..3 => &need.columns[..],
                3 if need.columns.len() > 1 => &need.columns[1..],
                _ => &[],
            };
            let object = format!("TABLE {}", need.name);
            self.grant(&on_columns(need.privilege, columns), &object, role);
        }
    }

    pub(super) fn add_memberships(&mut self) {
        // Before 16 this decides for all of a role's memberships, and from then on it is a default.
        for role in ROLES {
            if self.chance(15) {
                self.grants
                    .push(format!("ALTER ROLE {} NOINHERIT", quote(role)));
            }
            if self.chance(2) {
                self.grants
                    .push(format!("ALTER ROLE {} CREATEROLE", quote(role)));
            }
        }
        // A member always comes after its role in this order, so there is no cycle.
        let mut order = ROLES;
        self.rng.shuffle(&mut order);
        for _ in 0..self.rng.usize(2..8) {
            let member = self.rng.usize(1..order.len());
            let role = match self.rng.u8(..60) {
                0 => SUPERUSER,
                1 if self.major >= 14 && self.focus == Focus::Reads => "pg_read_all_data",
                1 if self.major >= 14 => "pg_write_all_data",
                _ => self.pick(&order[..member]),
            };
            let options = self.membership_options();
            self.grants.push(format!(
                "GRANT {} TO {}{options}",
                quote(role),
                quote(order[member])
            ));
        }
    }

    fn membership_options(&mut self) -> String {
        let is_admin = self.chance(25);
        if self.major >= 16 && self.chance(60) {
            let (inherit, set) = (self.rng.bool(), self.rng.bool());
            format!(" WITH ADMIN {is_admin}, INHERIT {inherit}, SET {set}")
        } else if is_admin {
            " WITH ADMIN OPTION".to_owned()
        } else {
            String::new()
        }
    }

    fn pick_user(&mut self) -> &'static str {
        if self.chance(3) {
            PUBLIC
        } else {
            self.pick(&ROLES[2..])
        }
    }

    fn grant(&mut self, privilege: &str, object: &str, role: &str) {
        self.grants
            .push(format!("GRANT {privilege} ON {object} TO {}", quote(role)));
    }
}

fn on_columns(privilege: &str, columns: &[&str]) -> String {
    if columns.is_empty() {
        privilege.to_owned()
    } else {
        format!("{privilege} ({})", quote_all(columns))
    }
}
