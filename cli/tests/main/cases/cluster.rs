//! A case's server, judged through psql and its log, so that regrant is never its own witness.

use std::collections::BTreeSet;

use fancy_regex::Regex;
use regrant_testcontainers::postgres::{ADMIN, Options, PASSWORD, Server};

pub const DATABASE: &str = "shop";
const ACL: &str = include_str!("../../cases/acl.sql");

pub struct Cluster {
    server: Server,
}

#[derive(Clone, Copy)]
pub enum Grantors {
    Compared,
    Ignored,
}

/// Every role, membership, owner and privilege, in all databases, at one moment.
pub struct Access {
    rows: BTreeSet<String>,
    grantors: Grantors,
}

impl Cluster {
    pub fn start() -> Self {
        let server = Server::start_with(Options::default().log_statements()).unwrap();
        server
            .psql("postgres", &format!("CREATE DATABASE {DATABASE}"))
            .unwrap();
        Self { server }
    }

    pub fn major(&self) -> u32 {
        self.server.major()
    }

    pub fn port(&self) -> u16 {
        self.server.port()
    }

    /// Gives the role a password, and returns its URL.
    pub fn admit(&self, login: &str) -> String {
        if login != ADMIN {
            self.sql(&format!("ALTER ROLE \"{login}\" PASSWORD '{PASSWORD}'"));
        }
        self.server.url(login, PASSWORD, DATABASE)
    }

    pub fn sql(&self, script: &str) -> String {
        self.server.psql(DATABASE, script).unwrap()
    }

    /// The expressions that are false, null or an error, as one is when its role does not exist.
    pub fn untrue<'a>(&self, database: &str, expressions: &[&'a str]) -> Vec<&'a str> {
        // Over TCP, because `inet_server_port()` is null on a socket.
        let mut script = format!(
            "\\setenv PGPASSWORD {PASSWORD}\n\\connect - - 127.0.0.1\n\\set ON_ERROR_STOP off\n"
        );
        for (number, expression) in expressions.iter().enumerate() {
            script += &format!("WITH acl AS ({ACL}) SELECT {number} WHERE ({expression});\n");
        }
        let rows = self.server.psql(database, &script).unwrap();
        let held: BTreeSet<usize> = rows.lines().map(|number| number.parse().unwrap()).collect();
        expressions
            .iter()
            .enumerate()
            .filter(|(number, _)| !held.contains(number))
            .map(|(_, text)| *text)
            .collect()
    }

    pub fn access(&self, grantors: Grantors) -> Access {
        let grantor = match grantors {
            Grantors::Compared => ", grantor",
            Grantors::Ignored => "",
        };
        // A membership's inherit and set options are read through JSON, because they are columns
        // only from version 16.
        let mut script = format!(
            "SELECT 'role', to_jsonb(r) - 'oid', shobj_description(oid, 'pg_authid') FROM pg_authid r;
             SELECT 'setting', setrole::regrole, setdatabase, setconfig FROM pg_db_role_setting;
             SELECT 'member', member::regrole, 'of', roleid::regrole, 'admin', bool_or(admin_option),
                    'inherit', max(to_jsonb(m) ->> 'inherit_option'), 'set', max(to_jsonb(m) ->> 'set_option') {grantor}
             FROM pg_auth_members m GROUP BY member, roleid {grantor};\n"
        );
        for database in self
            .sql("SELECT quote_ident(datname) FROM pg_database WHERE NOT datistemplate")
            .lines()
        {
            script += &format!(
                "\\connect {database}
                 SELECT current_database(), kind, object, 'of', owner, 'to', grantee, privilege, bool_or(grantable)
                        {grantor}
                 FROM ({ACL}) acl GROUP BY kind, object, owner, grantee, privilege {grantor};\n"
            );
        }
        Access {
            rows: self.sql(&script).lines().map(str::to_owned).collect(),
            grantors,
        }
    }

    /// The rows of access that have gone (`-`) or come (`+`) since `before`.
    pub fn changes_since(&self, before: &Access) -> Vec<String> {
        let now = self.access(before.grantors).rows;
        let gone = before.rows.difference(&now).map(|row| format!("-{row}"));
        gone.chain(now.difference(&before.rows).map(|row| format!("+{row}")))
            .collect()
    }

    /// The statements that the server receives during `action`, each on one line and without
    /// comments.
    pub fn statements_during(&self, action: impl FnOnce()) -> Vec<String> {
        let start = self.server.log().unwrap().len();
        action();
        let log = self.server.log().unwrap();
        let entry = Regex::new(r"(?m)^LOG:  (?:statement|execute [^:]*): (.*(?:\n\t.*)*)").unwrap();
        let comment = Regex::new(r"--.*|(?s:/\*.*?\*/)").unwrap();
        let mut statements = Vec::new();
        for batch in entry.captures_iter(&log[start..]) {
            let batch = batch.unwrap();
            let bare = comment.replace_all(&batch[1], " ");
            statements.extend(
                bare.split(';')
                    .map(|part| part.split_whitespace().collect::<Vec<_>>().join(" ")),
            );
        }
        statements.retain(|statement| !statement.is_empty());
        statements
    }
}
