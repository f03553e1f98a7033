//! Moving in: `import` and `convert`.

mod convert;
mod groups;
mod import;

use regrant_testcontainers::postgres::Server;

use crate::project::{Printed, Project};

const SECRET: &str = "hunter2-very-secret";

/// A server with a database `shop`, and a folder with no policy worth reading.
struct Newcomer {
    server: Server,
    project: Project,
}

impl Newcomer {
    fn start(sql: &str) -> Self {
        let server = Server::start().unwrap();
        server.psql("postgres", "CREATE DATABASE shop").unwrap();
        server.psql("shop", sql).unwrap();
        Self {
            project: Project::new("not a policy").with("DATABASE_URL", &server.admin_url("shop")),
            server,
        }
    }

    fn sql(&self, script: &str) -> String {
        self.server.psql("shop", script).unwrap()
    }

    /// Saves what the command prints as the policy, and demands an empty plan.
    #[track_caller]
    fn adopt(&self, arguments: &str) -> Printed {
        let printed = discreet(self.project.run(0, arguments));
        self.project.write("regrant.yaml", &printed.stdout);
        println!("{}", printed.stdout);
        self.project.run(0, "plan --exit-code");
        printed
    }
}

#[track_caller]
fn discreet(printed: Printed) -> Printed {
    assert!(
        !printed.stdout.contains(SECRET) && !printed.stderr.contains(SECRET),
        "{}{}",
        printed.stdout,
        printed.stderr
    );
    printed
}
