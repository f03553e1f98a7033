//! What the driver writes to the logger of a program that embeds the backend.

use std::sync::Mutex;

use regrant_core::{Environment, Options};
use regrant_testcontainers::postgres::PASSWORD;

use crate::rig::Rig;

struct Trace(Mutex<Vec<(std::thread::ThreadId, String)>>);

impl log::Log for Trace {
    fn enabled(&self, _: &log::Metadata<'_>) -> bool {
        true
    }

    fn log(&self, record: &log::Record<'_>) {
        self.0
            .lock()
            .unwrap()
            .push((std::thread::current().id(), record.args().to_string()));
    }

    fn flush(&self) {}
}

#[tokio::test]
async fn no_password_or_verifier_is_logged() {
    static TRACE: Trace = Trace(Mutex::new(Vec::new()));
    let rig = Rig::new("");
    log::set_logger(&TRACE).unwrap();
    log::set_max_level(log::LevelFilter::Trace);
    let options = Options::new(
        Environment::default()
            .with("DATABASE_URL", rig.url())
            .with("SECRET", "hunter2"),
    );
    rig.converge_with("roles: { hashed: { password_env: SECRET } }", &options)
        .await;
    rig.converge_with(
        "hash_passwords: false\nroles: { plain: { password_env: SECRET } }",
        &options,
    )
    .await;
    log::set_max_level(log::LevelFilter::Off);
    let lines = TRACE.0.lock().unwrap();
    let own: String = lines
        .iter()
        .filter(|(thread, _)| *thread == std::thread::current().id())
        .map(|(_, line)| &**line)
        .collect();
    assert!(own.contains("CREATE ROLE"), "{own}");
    assert!(
        !["hunter2", "SCRAM-SHA-256$", PASSWORD]
            .iter()
            .any(|secret| own.contains(secret)),
        "{own}"
    );
}
