//! The program's commands, as far as they need no cluster.

use std::fs;
use std::process::{Command, Output};

fn operator(arguments: &[&str], kubeconfig: &str) -> Output {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("kubeconfig");
    fs::write(&path, kubeconfig).unwrap();
    Command::new(env!("CARGO_BIN_EXE_regrant-operator"))
        .args(arguments)
        .env_clear()
        .env("KUBECONFIG", path)
        .output()
        .unwrap()
}

#[test]
fn the_chart_has_the_crds_that_the_program_prints() {
    let output = operator(&["crd"], "");
    assert!(output.status.success());
    assert!(
        output.stdout == include_bytes!("../../../deploy/chart/crds/regrant.dev.yaml"),
        "run: cargo run --package regrant-operator crd >deploy/chart/crds/regrant.dev.yaml"
    );
}

#[test]
fn a_bad_flag_is_refused_with_what_would_do() {
    let cases = [
        ("--namespace=../secrets", "lowercase letters"),
        ("--lease-name=My Lease", "lowercase letters"),
        ("--lease-duration=soon", "such as 90m"),
        ("--jobs=0", "1..=256"),
        ("--listen=9090", "socket address"),
    ];
    for (flag, expected) in cases {
        let output = operator(&["run", flag], "");
        let message = String::from_utf8(output.stderr).unwrap();
        assert!(!output.status.success());
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_broken_kubeconfig_is_named_and_not_quoted() {
    let kubeconfigs = [
        "users:\n- name: a\n  user: { token: s3cret-token }\n oops: [\n",
        "users:\n- name: a\n  user: s3cret-token\n",
        "",
    ];
    for kubeconfig in kubeconfigs {
        let output = operator(&["run"], kubeconfig);
        let message = String::from_utf8(output.stderr).unwrap();
        assert_eq!(output.status.code(), Some(1));
        assert!(message.contains("set KUBECONFIG"), "{message}");
        assert!(!message.contains("s3cret"), "{message}");
    }
}
