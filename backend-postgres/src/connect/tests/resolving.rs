//! Strings, variables and files. Nothing here connects.

use regrant_core::Environment;

use super::{Home, assert_invalid};
use crate::connect::password_file::{PasswordFile, PasswordKey};
use crate::connect::{Settings, holds_password, syntax};

fn summary(text: Option<&str>, environment: &Environment) -> String {
    let settings = Settings::resolve(text, environment).unwrap();
    assert!(!format!("{settings:?}").contains("s3cr"));
    format!(
        "{} {} {}",
        settings.address(),
        settings.database,
        settings.has_password()
    )
}

#[test]
fn both_forms_are_read() {
    for (text, expected) in [
        ("postgres://ann:s3cr@db/shop", "db:5432 shop true"),
        ("\u{feff} postgresql://ann@db:6432\r\n", "db:6432 ann false"),
        (
            "postgres://ann@a:1,[::1]:2,c/my%20shop+1#2",
            "a:1,[::1]:2,c:5432 my shop+1#2 false",
        ),
        ("postgres://%2Frun%2Fpg/shop", "/run/pg:5432 shop false"),
        (
            "postgres:///shop?host=/run/pg&port=7&password=s3cr",
            "/run/pg:7 shop true",
        ),
        (
            "postgres://db?user=ann@example.com",
            "db:5432 ann@example.com false",
        ),
        (
            "postgres://ann:s3cr?#:@db/shop?dbname=other",
            "db:5432 other true",
        ),
        (
            r"host = a,b port=7 dbname='it\'s a \\' password=s3cr\ et",
            r"a:7,b:7 it's a \ true",
        ),
        (
            "hostaddr=127.0.0.1\nuser=ann password=''",
            "127.0.0.1:5432 ann false",
        ),
        (
            "host=db user=ann client_encoding=auto gssencmode=prefer sslcompression=0 keepalives_count=3",
            "db:5432 ann false",
        ),
    ] {
        assert_eq!(
            summary(Some(text), &Environment::default()),
            expected,
            "{text}"
        );
    }
}

#[test]
fn the_string_beats_the_service_which_beats_the_variables() {
    let home = Home::new();
    let environment = home
        .environment()
        .with("PGHOST", "variable")
        .with("PGPORT", "1")
        .with("PGDATABASE", "shop");
    assert_eq!(summary(None, &environment), "variable:1 shop false");
    assert_eq!(
        summary(Some("postgres://db"), &environment),
        "db:1 shop false"
    );

    home.write(
        ".pg_service.conf",
        "\u{feff}[prod]\r\n# note\r\n host = filed \r\nport=2\r\nport=9\r\n\r\n[other]\r\ndbname=x\r\n",
    );
    home.write(
        "pg_service.conf",
        "[prod]\ndbname=hidden\n[shared]\ndbname=a#b;'c\\\npassword=s3cr",
    );
    assert_eq!(
        summary(None, &environment.clone().with("PGSERVICE", "prod")),
        "filed:2 shop false"
    );
    assert_eq!(
        summary(Some("service=prod port=3"), &environment),
        "filed:3 shop false"
    );
    assert_eq!(
        summary(Some("postgres://?service=shared"), &environment),
        "variable:1 a#b;'c\\ true"
    );
    assert_invalid(
        "service=absent",
        &environment,
        "no service file defines the service absent",
    );

    let environment = environment.with(
        "PGSERVICEFILE",
        home.write("own", "[bad]\ns3cr\n[nested]\nservice=prod"),
    );
    assert_invalid("service=bad", &environment, "line 2 of");
    assert_invalid("service=nested", &environment, "names another service");
}

#[test]
fn bad_input_is_named_without_quoting_a_secret() {
    for (text, cause) in [
        ("", "neither"),
        ("s3cr", "neither"),
        ("mysql://ann:s3cr@db/shop?a=b", "neither"),
        ("password=a s3cr", "neither"),
        ("password=a s3cr=b", "after the password"),
        ("password='s3cr", "never closed"),
        ("postgres://ann:a@s3cr@db/shop", "%40"),
        ("postgres://ann:12/s3cr@db/shop", "%2F"),
        ("postgres://ann:a@b?s3cr@db/shop?sslmode=require", "%3F"),
        ("postgres://ann:s3cr%zz@db", "%25"),
        ("postgres://ann:s3cr%00@db", "zero byte"),
        ("postgres://ann:s3cr", "`port` (or PGPORT) must be a number"),
        ("postgres://[::1/shop", "IPv6"),
        (
            "postgres://ann:s3cr@db/shop?sslmod=require",
            "unknown parameter `sslmod`",
        ),
        ("host=postgres://ann:s3cr@db", "`host` (or PGHOST)"),
        ("dbname=postgres://ann:s3cr@db", "holds a URL"),
        ("host=a,b,c port=1,2", "one for each host"),
        ("host=a,b hostaddr=127.0.0.1", "one address for each host"),
        ("hostaddr=db", "IP address"),
        ("connect_timeout=5s", "whole number"),
        (
            "sslmode=verify_full",
            "one of disable, allow, prefer, require, verify-ca, verify-full",
        ),
        ("sslmode=''", "must be one of"),
        ("host=db sslmode=verify-full", "set sslrootcert"),
        (
            "sslmode=require sslrootcert=system",
            "needs sslmode=verify-full",
        ),
        ("sslnegotiation=direct", "needs sslmode=require"),
        ("ssl_max_protocol_version=TLSv1.1", "must allow"),
    ] {
        assert_invalid(text, &Environment::default(), cause);
    }
}

#[test]
fn a_protection_that_cannot_be_given_is_refused() {
    for text in [
        "gssencmode=require",
        "require_auth=scram-sha-256",
        "requirepeer=postgres",
        "sslcertmode=require",
        "sslcrldir=x",
    ] {
        assert_invalid(text, &Environment::default(), "cannot give");
    }
    assert_invalid(
        "host=db",
        &Environment::default().with("PGGSSENCMODE", "require"),
        "PGGSSENCMODE",
    );
}

#[test]
fn passwords_are_noticed() {
    for text in [
        "postgres://a:b@db",
        "postgres://db?pass%77ord=b",
        "password = b",
        "sslpassword=b",
        "postgres://a:b/c@db",
        "pg://a:b@db",
        "password='b",
    ] {
        assert!(holds_password(text), "{text}");
    }
    for text in [
        "postgres://a@db:5432/password",
        "postgres://a:@db",
        "user=password passfile=x",
        "password=''",
        "pg://a@db:1",
        "",
    ] {
        assert!(!holds_password(text), "{text}");
    }
}

#[test]
fn no_short_string_panics_the_parser() {
    let pieces = [
        "", "a", "é", "@", ":", "/", "?", "=", "%", "[", "]", ",", "'", "\\", " ",
    ];
    let longer = |texts: Vec<String>, _| {
        texts
            .iter()
            .flat_map(|text| pieces.map(|piece| format!("{text}{piece}")))
            .collect()
    };
    let texts: Vec<String> = (0..4).fold(vec!["postgres://".to_owned(), "a=".to_owned()], longer);
    let accepted = texts
        .iter()
        .filter(|text| syntax::parse(text).is_ok())
        .count();
    assert!(0 < accepted && accepted < texts.len());
}

#[test]
fn the_first_fitting_line_of_the_password_file_counts() {
    use secrecy::ExposeSecret;
    let home = Home::new();
    let lines = "\u{feff}db:1:shop:ann:first\r\n#*:*:*:*:comment\r\n*:*:*:short\r\n\\:\\:1:*:*:*:a\\:b\\\\:rest\n\\*:*:*:*:star\n*:*:*:ann:last ";
    let file = PasswordFile::load(home.write(".pgpass", lines).as_ref(), &home.environment());
    let find = |host, port, database, user| {
        let key = PasswordKey {
            host,
            port,
            database,
            user,
        };
        file.find(key).map(ExposeSecret::expose_secret)
    };
    assert_eq!(find("db", 1, "shop", "ann"), Some("first"));
    assert_eq!(find("db", 2, "shop", "ann"), Some("last "));
    assert_eq!(find("::1", 1, "shop", "ann"), Some(r"a:b\"));
    assert_eq!(find("db", 1, "shop", "short"), None);

    home.write(".pgpass", "localhost:5432:ann:ann:s3cr");
    assert!(
        Settings::resolve(Some("user=ann"), &home.environment())
            .unwrap()
            .has_password()
    );
    assert!(
        !Settings::resolve(Some("user=ann host=/elsewhere"), &home.environment())
            .unwrap()
            .has_password()
    );
}
