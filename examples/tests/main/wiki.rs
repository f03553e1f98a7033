//! Running the conformance suite on a backend of one's own.

use std::fs;
use std::path::PathBuf;

use regrant_core::Environment;
use regrant_core::backend::{Backend, async_trait};
use regrant_examples::wiki::Wiki;
use regrant_testcontainers::conformance::{self, Fixture, Object, Principal, Result};
use serde_json::json;
use tempfile::TempDir;

struct Site {
    folder: TempDir,
    ignore: &'static [&'static str],
}

impl Site {
    fn new(ignore: &'static [&'static str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        ["First", "Second", "Outside"]
            .iter()
            .for_each(|space| fs::create_dir(folder.path().join(space)).unwrap());
        Self { folder, ignore }
    }

    fn file(&self, principal: Principal, object: Object) -> PathBuf {
        self.folder.path().join(format!("{object:?}/{principal:?}"))
    }
}

#[async_trait]
impl Fixture for Site {
    fn backend(&self) -> &dyn Backend {
        &Wiki
    }

    fn environment(&self) -> Environment {
        Environment::default()
    }

    fn policy(&self, objects: &[Object]) -> String {
        let users = |object| json!({ "view": Vec::from_iter(objects.contains(&object).then_some("Managed")) });
        let spaces = json!({ "First": users(Object::First), "Second": users(Object::Second) });
        let site = json!({ "folder": self.folder.path(), "ignore": self.ignore, "spaces": spaces });
        json!({ "version": 1, "wiki": { "site": site } }).to_string()
    }

    async fn set(&self, principal: Principal, object: Object, is_held: bool) -> Result<()> {
        let file = self.file(principal, object);
        Ok(if is_held {
            fs::write(file, "view\n")
        } else {
            fs::remove_file(file)
        }?)
    }

    async fn holds(&self, principal: Principal, object: Object) -> Result<bool> {
        Ok(self.file(principal, object).try_exists()?)
    }
}

#[tokio::test]
async fn the_wiki_conforms() {
    conformance::run(&Site::new(&["Outsider"])).await.unwrap();
}

#[tokio::test]
async fn the_suite_catches_too_much_authority() {
    let failures = conformance::run(&Site::new(&[])).await.unwrap_err();
    assert_eq!(
        failures.checks().collect::<Vec<_>>(),
        ["authority"],
        "{failures}"
    );
}

#[tokio::test]
async fn the_suite_catches_too_little_authority() {
    let failures = conformance::run(&Site::new(&["Outsider", "Managed"]))
        .await
        .unwrap_err();
    assert_eq!(
        failures.checks().collect::<Vec<_>>(),
        ["removal", "drift", "authority", "saved plan"],
        "{failures}"
    );
}
