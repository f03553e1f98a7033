//! What keeps a watch from starting.

use std::net::TcpListener;

use crate::project::Project;

/// Its variable is never set, so nothing can connect.
const POLICY: &str = "version: 1\npostgres:\n  app: { url_env: APP_URL }\n";

#[test]
fn a_bad_flag_or_a_bad_first_policy_exits_1() {
    let project = Project::new(POLICY);
    project.write("bad.yaml", "version: 1\npostgres:\n  app: { grant: [] }\n");
    for (flags, message) in [
        ("--interval 0", "from 100ms to 24h"),
        ("--interval 5ms", "from 100ms to 24h"),
        ("--interval 25h", "from 100ms to 24h"),
        ("--interval often", "from 100ms to 24h"),
        ("--listen 9090", "an IP address and a port"),
        ("--listen localhost:9090", "an IP address and a port"),
        ("--yes --allow drop-roles", "'drop-role'"),
        ("--only expired", "unexpected argument '--only'"),
        ("--target apq", "did you mean `app`?"),
        ("-f missing.yaml", "cannot read missing.yaml"),
        ("-f bad.yaml", "bad.yaml:3"),
        ("-f -", "save the policy in a file"),
        ("-f /dev/stdin", "save the policy in a file"),
        ("-f /dev/null", "is not a regular file"),
    ] {
        let printed = project.run(1, &format!("watch {flags}")).says(message);
        assert_eq!(printed.stdout, "", "{flags}");
    }
}

#[test]
fn a_port_that_is_taken_exits_1() {
    let taken = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = taken.local_addr().unwrap();
    Project::new(POLICY)
        .run(1, &format!("watch --listen {address}"))
        .says(&format!("cannot listen on {address}"))
        .says("a port that is free");
}
