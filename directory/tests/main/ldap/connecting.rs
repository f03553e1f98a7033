//! TLS, logins, and a server that is down, slow or cut off.

use std::fs;

use regrant_core::ErrorKind::{Connection, Input};
use regrant_testcontainers::ldap::{BASE, Options, READER, Server, group_dn};
use regrant_testcontainers::proxy::{Fault, Proxy};
use regrant_testcontainers::staff::Staff;

use super::people_in;
use crate::support::{assert_fails, impatient, members_with};

fn staff() -> Staff {
    Staff::default()
        .group("eng", ["ann", "group:sre"])
        .group("sre", ["bob"])
}

fn keys_at(server: &Server, url: &str) -> String {
    server.keys().replace(&server.url(), url)
}

#[test]
fn ldaps_and_starttls_protect_the_login_and_check_the_certificate() {
    let options = Options {
        // The server refuses whatever comes in plain text.
        database: "security ssf=128".to_owned(),
        ..Options::default()
    };
    let server = Server::start_with(&staff(), &options).unwrap();
    let other = Server::start(&Staff::default()).unwrap();
    assert_fails(
        people_in(&server.keys(), "eng"),
        Connection,
        "TLS is required",
    );
    for url in [server.tls_url(), server.url()] {
        let keys = |url: &str, signer: &Server| {
            format!(
                "{}, ca_cert_file: {:?}",
                keys_at(&server, url),
                signer.ca_cert_file()
            )
        };
        assert_eq!(
            people_in(&keys(&url, &server), "eng").unwrap(),
            ["ann", "bob"]
        );
        assert_fails(
            people_in(&keys(&url, &other), "eng"),
            Connection,
            "invalid peer certificate",
        );
        let other_name = url.replace("127.0.0.1", "localhost");
        assert_fails(
            people_in(&keys(&other_name, &server), "eng"),
            Connection,
            "not valid for name",
        );
    }
    let system_roots = keys_at(&server, &server.tls_url());
    assert_fails(
        people_in(&system_roots, "eng"),
        Connection,
        "set `ca_cert_file`",
    );
}

#[test]
fn a_refused_starttls_does_not_fall_back_to_plain_text() {
    let options = Options {
        has_tls: false,
        ..Options::default()
    };
    let server = Server::start_with(&staff(), &options).unwrap();
    let keys = format!(
        "{}, ca_cert_file: {:?}",
        server.keys(),
        server.ca_cert_file()
    );
    assert_fails(people_in(&keys, "eng"), Connection, "refused StartTLS");
}

#[test]
fn a_wrong_password_is_refused_and_an_empty_one_is_never_sent() {
    let server = Server::start(&staff()).unwrap();
    let proxy = Proxy::start(server.port()).unwrap();
    let anonymous = format!("ldap: 'ldap://127.0.0.1:{}', base: {BASE}", proxy.port());
    let login = |password: &str| format!("{anonymous}, bind_dn: '{READER}', {password}");

    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, "\n").unwrap();
    let empty = login(&format!("password_file: {:?}", file.path()));
    assert_fails(people_in(&empty, "eng"), Input, "is empty");
    assert_fails(
        people_in(&login("password_env: UNSET"), "eng"),
        Input,
        "is not set",
    );
    assert_eq!(proxy.requests(), 0);

    let wrong = people_in(&login("password_env: SECRET"), "eng");
    assert_fails(wrong, Connection, "result 49 (invalid credentials)");
    assert_eq!(people_in(&anonymous, "eng").unwrap(), ["ann", "bob"]);
}

#[test]
fn a_cut_at_any_request_is_an_error_and_so_is_silence() {
    let staff = Staff::default()
        .group("eng", ["group:sre"])
        .group("sre", ["bob"]);
    let server = Server::start(&staff).unwrap();
    let through = |proxy: &Proxy| keys_at(&server, &format!("ldap://127.0.0.1:{}", proxy.port()));
    // The login, the base, and the three entries.
    for request in 1..=5 {
        for fault in [Fault::CutBefore, Fault::CutAfter] {
            let proxy = Proxy::start(server.port()).unwrap();
            proxy.inject(request, fault);
            assert_fails(people_in(&through(&proxy), "eng"), Connection, "broke off");
        }
    }
    for request in [1, 5] {
        let proxy = Proxy::start(server.port()).unwrap();
        proxy.inject(request, Fault::Swallow);
        let silence = members_with(&through(&proxy), &[group_dn("eng")], &impatient());
        assert_fails(silence, Connection, "raise `Options::timeout`");
    }
}

#[test]
fn a_server_that_has_stopped_is_an_error() {
    let server = Server::start(&staff()).unwrap();
    let keys = format!("ldap: '{}', base: {BASE}", server.url());
    drop(server);
    assert_fails(
        people_in(&keys, "eng"),
        Connection,
        "cannot connect to ldap://127.0.0.1",
    );
}
