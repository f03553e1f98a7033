//! A sealed environment, in which a policy has its own variables and nothing else.

use std::fs;
use std::path::Path;

use regrant_core::backend::SecretSource;
use regrant_core::{Environment, ErrorKind, Loader, Options};
use secrecy::ExposeSecret;

use crate::memory::{World, block_on, policy};

fn password_file(written: &str) -> SecretSource {
    SecretSource::File {
        key: "password_file",
        path: written.into(),
        written: written.to_owned(),
    }
}

#[test]
fn a_file_gives_the_same_error_whether_or_not_it_exists() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("token");
    let sealed = Environment::default()
        .with("HOME", folder.path().to_str().unwrap())
        .sealed();
    let errors = || {
        [
            sealed.read_file(&path).unwrap_err(),
            password_file(path.to_str().unwrap())
                .read(&sealed)
                .unwrap_err(),
            password_file("~/token").read(&sealed).unwrap_err(),
            Loader::new(&[])
                .environment(sealed.clone())
                .load(&path)
                .unwrap_err(),
        ]
    };
    let without = errors();
    fs::write(&path, "hunter2").unwrap();
    assert!(Environment::default().has_file(&path) && !sealed.has_file(&path));
    for (error, earlier) in errors().iter().zip(without) {
        assert_eq!(error.kind(), ErrorKind::Input);
        assert_eq!(error.to_string(), earlier.to_string());
        assert!(error.headline().contains("may read no files"), "{error}");
        assert!(!error.to_string().contains("hunter2"), "{error}");
    }
}

#[test]
fn a_file_is_the_variable_of_exactly_that_name() {
    let sealed = Environment::default()
        .sealed()
        .with("app.password", "hunter2\n");
    let secret = password_file("app.password").read(&sealed).unwrap();
    assert_eq!(secret.expose_secret(), "hunter2");
    for other in ["./app.password", "/app.password", "APP.PASSWORD"] {
        assert!(!sealed.has_file(Path::new(other)), "{other}");
    }
    let unsealed = Environment::default().with("app.password", "hunter2");
    assert!(!unsealed.has_file(Path::new("app.password")));
}

#[test]
fn a_password_in_place_of_a_name_is_not_shown() {
    let sealed = Environment::default().sealed();
    let error = password_file("hunter2").read(&sealed).unwrap_err();
    assert!(!format!("{error:?}").contains("hunter2"), "{error}");
}

#[test]
fn a_variable_of_the_process_is_missing_like_any_other() {
    assert!(Environment::from_process().get("PATH").is_some());
    let sealed = Environment::default().sealed();
    for name in ["PATH", "NO_SUCH_VARIABLE"] {
        assert_eq!(
            sealed.require(name, "url_env").unwrap_err().headline(),
            format!(
                "the variable {name}, which `url_env` names, is not set; add it to what this \
                 policy is given, such as the keys of its Secrets"
            )
        );
    }
}

#[test]
fn include_is_a_mistake_at_its_line() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("more.yaml"), "hunter2: 1").unwrap();
    let backend = World::default().backend();
    let sealed = Environment::default()
        .with("more.yaml", "version: 1")
        .sealed();
    let loader = Loader::new(&[&backend]).environment(sealed);
    for pattern in ["more.yaml", "missing.yaml", "'*.yaml'"] {
        let text = format!("version: 1\ninclude: {pattern}");
        let error = loader
            .parse(folder.path().join("policy"), text)
            .unwrap_err();
        let mistakes = error.mistakes();
        assert_eq!(mistakes.len(), 1, "{error}");
        assert_eq!(mistakes[0].line, 2);
        assert_eq!(
            mistakes[0].message,
            "this policy may read no files, so it cannot have `include`"
        );
    }
}

#[test]
fn a_sealed_policy_runs_only_with_sealed_options() {
    let world = World::shop("");
    let backend = world.backend();
    let sealed = Environment::default().sealed();
    let loader = Loader::new(&[&backend]).environment(sealed.clone());
    let text = policy("roles: { readers: {} }");
    let policy = loader.parse("policy", text).unwrap();

    let open = Options::new(Environment::default());
    let errors = [
        block_on(policy.plan(&open)).unwrap_err(),
        block_on(loader.read_directories(policy.clone(), &open)).unwrap_err(),
    ];
    for error in errors {
        assert_eq!(error.kind(), ErrorKind::Input);
        let expected = "the policy was loaded in a sealed environment, and this one is not";
        assert!(error.to_string().contains(expected), "{error}");
    }
    assert_eq!(world.lock().network.attempts, 0);

    let plan = block_on(policy.plan(&Options::new(sealed))).unwrap();
    assert!(!plan.is_empty());
}
