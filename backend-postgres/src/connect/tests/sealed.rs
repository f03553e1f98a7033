//! What a connection can name in a sealed environment. Nothing here connects.

use regrant_core::Environment;

use super::{Home, assert_invalid};
use crate::connect::Settings;

const SERVER: &str = "host=db.test user=ann";

#[test]
fn a_file_gives_the_same_error_whether_or_not_it_exists() {
    let home = Home::new();
    let path = format!("{}/file", home.path());
    let sealed = Environment::default()
        .with("ca.crt", super::tls::AUTHORITY.pem())
        .sealed();
    let with_file = |variable: &str| sealed.clone().with(variable, &path);
    let cases = [
        (format!("sslrootcert={path}"), sealed.clone()),
        (format!("sslcert={path}"), sealed.clone()),
        (format!("sslcert=ca.crt sslkey={path}"), sealed.clone()),
        (format!("sslrootcert=ca.crt sslcrl={path}"), sealed.clone()),
        (format!("passfile={path}"), sealed.clone()),
        (String::new(), with_file("PGPASSFILE")),
        ("service=prod".to_owned(), with_file("PGSERVICEFILE")),
        ("sslrootcert=system".to_owned(), with_file("SSL_CERT_FILE")),
        ("sslrootcert=system".to_owned(), with_file("SSL_CERT_DIR")),
    ];
    let errors = || {
        let mut errors = Vec::new();
        for (more, environment) in &cases {
            let text = format!("{SERVER} {more}");
            assert_invalid(&text, environment, "may read no files");
            let error = Settings::resolve(Some(&text), environment).unwrap_err();
            errors.push(error.to_string());
        }
        errors
    };
    let without = errors();
    home.write("file", "[prod]\ns3cr=s3cr");
    assert_eq!(errors(), without);
}

#[test]
fn the_usual_files_are_not_looked_for() {
    let home = Home::new();
    home.write(".pgpass", "*:*:*:*:s3cr");
    home.write(".pg_service.conf", "[own]\nport=7");
    home.write("pg_service.conf", "[system]\nport=7");
    home.write(".postgresql/root.crt", super::tls::AUTHORITY.pem());
    let sealed = home.environment().sealed();
    for (more, cause) in [
        ("service=own", "no service file defines"),
        ("service=system", "no service file defines"),
        ("sslmode=verify-ca", "sslrootcert is not set"),
    ] {
        let text = format!("{SERVER} {more}");
        let unsealed = Settings::resolve(Some(&text), &home.environment()).unwrap();
        assert!(unsealed.has_password());
        assert_invalid(&text, &sealed, cause);
    }
    home.write(".postgresql/postgresql.crt", "s3cr");
    let settings = Settings::resolve(Some(SERVER), &sealed).unwrap();
    assert!(!settings.has_password());
}

#[test]
fn a_service_file_and_a_password_file_are_variables() {
    let sealed = Environment::default()
        .with("PGSERVICEFILE", "services")
        .with(
            "services",
            "[prod]\nhost=db.test\nuser=ann\npassfile=pgpass",
        )
        .with("pgpass", "db.test:*:*:ann:s3cr")
        .sealed();
    let settings = Settings::resolve(Some("service=prod"), &sealed).unwrap();
    assert_eq!(settings.address(), "db.test:5432");
    assert!(settings.has_password());
}

#[test]
fn there_is_no_socket_and_no_default_host_or_user() {
    let home = Home::new();
    let folder = home.path();
    let sealed = Environment::default().sealed();
    for (text, cause) in [
        (format!("user=ann host={folder}"), "Unix socket"),
        (format!("user=ann host=db.test,{folder}"), "Unix socket"),
        (
            format!("postgres://ann@{}/shop", folder.replace('/', "%2F")),
            "Unix socket",
        ),
        ("user=ann host=@abstract".to_owned(), "Unix socket"),
        ("user=ann".to_owned(), "names no host"),
        ("user=ann host=db.test,".to_owned(), "names no host"),
        ("host=db.test".to_owned(), "names no user"),
    ] {
        assert_invalid(&text, &sealed, cause);
    }
    assert_invalid("user=ann", &sealed.with("PGHOST", folder), "Unix socket");
}
