use regrant_testcontainers::postgres::Server;

use crate::project::Project;
use crate::walkthrough;

#[test]
fn the_tutorial_runs_and_prints_what_it_shows() {
    let server = Server::start().unwrap();
    server.psql("postgres", "CREATE DATABASE shop").unwrap();
    let project = Project::new("").with("DATABASE_URL", &server.admin_url("shop"));
    let run_sql = |sql: &str| drop(server.psql("shop", sql).unwrap());
    assert!(walkthrough::follow("docs/tutorial.md", &project, run_sql) >= 9);
}
