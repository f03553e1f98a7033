//! The made-up server. In a real backend, a driver stands here.
//!
//! ```json
//! {
//!   "id": "main-1",
//!   "databases": { "Shop": ["Orders", "Payments"] },
//!   "roles": {
//!     "Reporting": { "grants": [{ "privilege": "select", "database": "Shop", "table": "Orders" }] },
//!     "alice": { "login": true, "member_of": { "Reporting": { "admin": false } } }
//!   }
//! }
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::{fs, io};

use serde::{Deserialize, Serialize};

/// All that a MiniSQL server holds.
#[derive(Debug, Serialize, Deserialize)]
pub struct Server {
    /// What tells it from any other.
    pub id: String,
    /// Each database with its tables.
    pub databases: BTreeMap<String, BTreeSet<String>>,
    /// The roles, by name.
    pub roles: BTreeMap<String, Role>,
}

/// A role, which is a user too if it can log in.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Role {
    /// Whether it can log in.
    pub login: bool,
    /// The roles that it is in.
    pub member_of: BTreeMap<String, Member>,
    /// What it holds.
    pub grants: BTreeSet<Grant>,
}

/// The options of a membership.
#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Member {
    /// Whether the member may pass the role on.
    pub admin: bool,
}

/// One privilege on a table, or on a whole database.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Grant {
    /// The privilege, in lower case.
    pub privilege: String,
    /// The database.
    pub database: String,
    /// The table. Without one, the grant is on every table.
    pub table: Option<String>,
}

/// One statement.
#[derive(Debug)]
pub(super) struct Step {
    /// The role that it creates, drops or changes.
    pub role: String,
    pub command: Command,
}

#[derive(Debug)]
pub(super) enum Command {
    Create {
        login: bool,
    },
    Drop,
    SetLogin(bool),
    /// Adds the role to another, or sets the admin option that it has there.
    Join {
        role: String,
        admin: bool,
    },
    Leave {
        role: String,
    },
    Grant(Grant),
    Revoke(Grant),
}

impl Server {
    /// Reads the server in `file`.
    pub fn load(file: &Path) -> io::Result<Self> {
        Ok(serde_json::from_slice(&fs::read(file)?)?)
    }

    /// Writes it by way of another file, so that nobody reads half of it.
    pub fn save(&self, file: &Path) -> io::Result<()> {
        let draft = file.with_extension("draft");
        fs::write(&draft, serde_json::to_vec_pretty(self)?)?;
        fs::rename(draft, file)
    }

    /// The `Err` is the server's message.
    pub(super) fn run(&mut self, step: &Step) -> Result<(), String> {
        let name = &step.role;
        match &step.command {
            &Command::Create { login } => {
                if self.roles.contains_key(name) {
                    return Err(format!("role {name} exists already"));
                }
                self.roles.insert(
                    name.clone(),
                    Role {
                        login,
                        ..Role::default()
                    },
                );
            }
            Command::Drop => {
                self.roles.remove(name);
                for other in self.roles.values_mut() {
                    other.member_of.remove(name);
                }
            }
            &Command::SetLogin(login) => self.role(name)?.login = login,
            &Command::Join { ref role, admin } => {
                self.role(name)?
                    .member_of
                    .insert(role.clone(), Member { admin });
            }
            Command::Leave { role } => {
                self.role(name)?.member_of.remove(role);
            }
            Command::Grant(grant) => {
                self.role(name)?.grants.insert(grant.clone());
            }
            Command::Revoke(grant) => {
                self.role(name)?.grants.remove(grant);
            }
        }
        Ok(())
    }

    fn role(&mut self, name: &str) -> Result<&mut Role, String> {
        self.roles
            .get_mut(name)
            .ok_or(format!("there is no role {name}"))
    }
}
