//! A real PgBouncer in transaction mode, which hands each transaction to another server connection.

use std::fs;
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::time::Duration;

use futures_util::future::join_all;
use regrant_testcontainers::postgres::{ADMIN, PASSWORD};

use crate::concurrency::{TWO_WAYS, assert_take_turns};
use crate::large_catalog::{REVOKES, WIDE_TABLES};
use crate::rig::{Rig, connect, options_for};

struct Bouncer {
    process: Child,
    port: u16,
    _folder: tempfile::TempDir,
}

impl Bouncer {
    /// A free port can be taken before PgBouncer binds it, so a failed start is tried again.
    fn start(server_port: u16, pool_size: usize) -> Self {
        (0..5)
            .find_map(|_| Self::try_start(server_port, pool_size))
            .expect("pgbouncer did not start; ./scripts/test installs it")
    }

    fn try_start(server_port: u16, pool_size: usize) -> Option<Self> {
        let folder = tempfile::tempdir().unwrap();
        let port = TcpListener::bind("127.0.0.1:0")
            .unwrap()
            .local_addr()
            .unwrap()
            .port();
        let settings = format!(
            "[databases]\n* = host=127.0.0.1 port={server_port}\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}
unix_socket_dir =\nauth_type = md5\nauth_file = users\npool_mode = transaction\nserver_round_robin = 1
default_pool_size = {pool_size}\n"
        );
        fs::write(
            folder.path().join("users"),
            format!("\"{ADMIN}\" \"{PASSWORD}\"\n"),
        )
        .unwrap();
        fs::write(folder.path().join("settings"), settings).unwrap();
        // PgBouncer will not run as root, and Debian keeps it where only root looks.
        let process = Command::new("sh")
            .args(["-c", r#"PATH=$PATH:/usr/sbin; [ "$(id -u)" = 0 ] && set -- -u nobody; chmod a+rx .; exec pgbouncer "$@" settings"#])
            .current_dir(folder.path())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let mut bouncer = Self {
            process,
            port,
            _folder: folder,
        };
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            if bouncer.process.try_wait().unwrap().is_some() {
                return None;
            }
            std::thread::sleep(Duration::from_millis(20));
        }
        Some(bouncer)
    }

    fn url(&self, database: &str) -> String {
        format!(
            "postgres://{ADMIN}:{PASSWORD}@127.0.0.1:{}/{database}",
            self.port
        )
    }
}

impl Drop for Bouncer {
    fn drop(&mut self) {
        let _ = self.process.kill().and_then(|()| self.process.wait());
    }
}

#[tokio::test]
async fn plan_and_apply_work_and_leave_nothing_on_the_pooled_connections() {
    let rig = Rig::new(
        "CREATE ROLE r; CREATE ROLE giver; CREATE TABLE t (); CREATE PROCEDURE p(int) LANGUAGE sql AS '';
         GRANT DELETE ON t TO giver WITH GRANT OPTION; SET ROLE giver; GRANT DELETE ON t TO r; RESET ROLE;
         CREATE DATABASE other TEMPLATE shop;",
    );
    let bouncer = Bouncer::start(rig.server.port(), 20);
    let url = bouncer.url("shop");
    let clients = join_all([(); 3].map(|()| connect(&url))).await;
    let look_at_each_connection = async || {
        let mut seen = Vec::new();
        for client in &clients {
            client.batch_execute("BEGIN").await.unwrap();
            let session = "SELECT concat_ws(' ', current_user, current_setting('search_path'), current_setting('lock_timeout'))";
            seen.push(
                client
                    .query_typed_one(session, &[])
                    .await
                    .unwrap()
                    .get::<_, String>(0),
            );
        }
        join_all(clients.iter().map(|client| client.batch_execute("COMMIT"))).await;
        seen
    };
    let before = look_at_each_connection().await;
    for (databases, role) in [("shop", "q"), ("[shop, other]", "z")] {
        let target = format!(
            "scope: {{ databases: {databases} }}\nroles: {{ r: {{}}, {role}: {{}} }}
grants: {{ to: {role}, privileges: execute, procedures: 'public.p(int4)' }}"
        );
        rig.converge_with(&target, &options_for(&url)).await;
    }
    assert_eq!(look_at_each_connection().await, before);
    rig.expect(
        "NOT has_table_privilege('r', 't', 'delete')\nSELECT count(*) = 0 FROM pg_locks WHERE locktype = 'advisory'",
    );
}

#[tokio::test]
async fn applies_take_turns_through_it() {
    let rig = Rig::new(TWO_WAYS);
    let bouncer = Bouncer::start(rig.server.port(), 20);
    assert_take_turns(&rig, &bouncer.url("shop"), &bouncer.url("other")).await;
}

#[tokio::test]
async fn a_pool_of_one_connection_is_enough() {
    let rig = Rig::new("CREATE TABLE t (); CREATE DATABASE other TEMPLATE shop;");
    let bouncer = Bouncer::start(rig.server.port(), 1);
    let target = "scope: { databases: [shop, other] }\nroles: { r: }\ngrants: { to: r, privileges: select, tables: public.t }";
    rig.converge_with(target, &options_for(&bouncer.url("shop")))
        .await;
    rig.expect("SELECT count(*) = 0 FROM pg_locks WHERE locktype = 'advisory'");
}

#[tokio::test]
async fn a_large_catalog_is_read_whole_through_a_pool_of_any_size() {
    for pool_size in [1, 20] {
        let rig = Rig::new(WIDE_TABLES);
        let bouncer = Bouncer::start(rig.server.port(), pool_size);
        let options = options_for(&bouncer.url("shop"));
        let ran = rig.converge_with("roles: { r: }", &options).await;
        assert_eq!(ran.len(), REVOKES, "{ran:#?}");
    }
}
