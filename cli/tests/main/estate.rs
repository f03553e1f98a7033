//! A PostgreSQL server, and a project whose one target it is.

use std::ops::Deref;

use regrant_testcontainers::postgres::Server;

use crate::project::{Printed, Project};

pub struct Estate {
    pub server: Server,
    pub project: Project,
}

impl Estate {
    pub fn start(sql: &str, policy: &str) -> Self {
        let server = Server::start().unwrap();
        server.psql("postgres", sql).unwrap();
        Self {
            project: Project::new(policy).with("DATABASE_URL", &server.admin_url("postgres")),
            server,
        }
    }

    pub fn sql(&self, script: &str) -> String {
        self.server.psql("postgres", script).unwrap()
    }

    /// Runs a command whose last argument may hold spaces.
    #[track_caller]
    pub fn ask(&self, code: i32, command: &str, name: &str) -> Printed {
        Printed::of(
            self.command(command).arg("--").arg(name).output().unwrap(),
            code,
        )
    }
}

impl Deref for Estate {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}
