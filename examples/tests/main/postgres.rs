//! Testing a program against a throw-away PostgreSQL server.

use std::process::Command;

use regrant_testcontainers::postgres::Server;

#[test]
fn the_embedded_backend_adds_and_removes_a_table() {
    let server = Server::start().unwrap();
    server
        .psql(
            "postgres",
            "CREATE TABLE t1 (id int); CREATE TABLE t2 (id int)",
        )
        .unwrap();
    let embed = |tables: &[&str]| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_embed"));
        let output = command
            .args(tables)
            .env_clear()
            .env("DATABASE_URL", server.admin_url("postgres"))
            .output()
            .unwrap();
        let events = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.success() && events.starts_with("app: Reading\n"),
            "{events}"
        );
        String::from_utf8(output.stdout).unwrap()
    };
    let reads = |table: &str| {
        server
            .psql("postgres", &format!("SET ROLE reporting; TABLE {table}"))
            .is_ok()
    };

    assert_eq!(
        embed(&["public.t1"]),
        "CreateRole reporting\nreporting gains public.t1\n"
    );
    assert_eq!(
        embed(&["public.t1", "public.t2"]),
        "reporting gains public.t2\n"
    );
    assert_eq!([reads("t1"), reads("t2")], [true, true]);
    assert_eq!(embed(&["public.t2"]), "reporting loses public.t1\n");
    assert_eq!([reads("t1"), reads("t2")], [false, true]);
    assert_eq!(embed(&["public.t2"]), "");
}

#[test]
fn the_manual_shows_the_program_as_it_is() {
    let (_, program) = include_str!("../../src/bin/embed.rs")
        .split_once("\n\n")
        .unwrap();
    assert!(include_str!("../../../docs/embedding.md").contains(program));
}
