//! The manual's recipe for rotating a password, with a client at work throughout.

use std::sync::Mutex;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use regrant_testcontainers::postgres::Server;

use crate::project::Project;
use crate::walkthrough;

/// What a client was last told. It does not notice when a file changes later.
#[derive(Clone, PartialEq)]
struct Credentials {
    login: String,
    password: String,
}

impl Credentials {
    /// Logs in anew, and runs `sql`.
    fn run(&self, server: &Server, sql: &str) -> Result<String, String> {
        let url = server.url(&self.login, &self.password, "shop");
        let script = format!("\\connect '{url}'\n{sql}");
        server
            .psql("shop", &script)
            .map_err(|error| error.to_string())
    }
}

#[test]
fn a_rotation_prints_what_it_shows_and_a_client_connects_at_every_step() {
    let server = Server::start().unwrap();
    server.psql("postgres", "CREATE DATABASE shop").unwrap();
    let project = Project::new("").with("DATABASE_URL", &server.admin_url("shop"));
    let secret = |name: &str| project.read(&format!("secrets/{name}")).trim().to_owned();
    // The last of these are in use. A client holds the lock while it is connected.
    let deployed: Mutex<Vec<Credentials>> = Mutex::default();

    let mut steps = 0;
    let after_block = || {
        if !project.path("secrets/login").exists() {
            return;
        }
        let mut deployed = deployed.lock().unwrap();
        let login = secret("login");
        if deployed.last().is_none_or(|last| last.login != login) {
            // A client that is slow to move still gets in.
            if let Some(old) = deployed.last() {
                old.run(&server, "SELECT 1").unwrap();
            }
            let password = secret(&login);
            deployed.push(Credentials { login, password });
        }
        // Each login can change what the other created.
        steps += 1;
        let sql = format!(
            "CREATE TABLE IF NOT EXISTS sales.carts (); ALTER TABLE sales.carts ADD c{steps} int"
        );
        deployed.last().unwrap().run(&server, &sql).unwrap();
    };

    let orders = thread::scope(|scope| {
        // The sender is dropped on a panic too, which ends the client.
        let (running, stopped) = mpsc::channel::<()>();
        let (deployed, server) = (&deployed, &server);
        let client = scope.spawn(move || {
            let mut orders = 0;
            let pause = Duration::from_millis(5);
            while stopped.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
                if let Some(current) = deployed.lock().unwrap().last() {
                    let sql = "INSERT INTO sales.orders VALUES (1)";
                    current.run(server, sql).unwrap();
                    orders += 1;
                }
            }
            orders
        });
        let run_sql = |sql: &str| drop(server.psql("shop", sql).unwrap());
        let page = "docs/postgres-rotation.md";
        walkthrough::follow_and_watch(page, &project, run_sql, after_block);
        drop(running);
        client.join().unwrap()
    });

    assert!(steps >= 7 && orders > 0, "{steps} steps, {orders} orders");
    let deployed = deployed.into_inner().unwrap();
    let [old, new] = &deployed[..] else {
        panic!("the clients did not move once");
    };
    let refusal = old.run(&server, "SELECT 1").unwrap_err();
    assert!(refusal.contains("not permitted to log in"), "{refusal}");
    let owners = "CREATE TABLE sales.later (); SELECT DISTINCT tableowner FROM pg_tables
                  WHERE schemaname = 'sales' AND tablename <> 'orders'";
    assert_eq!(new.run(&server, owners).unwrap().trim(), "api");
}
