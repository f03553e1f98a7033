//! TLS, throttling, redirects, and answers that are not SCIM.

use std::net::TcpListener;
use std::sync::Arc;
use std::{fs, thread};

use regrant_core::ErrorKind::{Connection, Input};
use rustls::pki_types::PrivatePkcs8KeyDer;
use rustls::{ServerConfig, ServerConnection, StreamOwned};
use serde_json::json;

use super::stand_in::{Provider, ok, response, serve, talk};
use crate::sealed::assert_reads_only_variables;
use crate::support::{SECRET, assert_fails, many, people};

#[test]
fn https_needs_a_certificate_that_is_vouched_for() {
    let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
    let key = PrivatePkcs8KeyDer::from(identity.signing_key.serialize_der());
    let config =
        ServerConfig::builder_with_provider(rustls::crypto::aws_lc_rs::default_provider().into())
            .with_safe_default_protocol_versions()
            .unwrap()
            .with_no_client_auth()
            .with_single_cert(vec![identity.cert.der().clone()], key.into());
    let config = Arc::new(config.unwrap());
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let keys = format!(
        "scim: 'https://{}/v2', token_env: SECRET",
        listener.local_addr().unwrap()
    );
    thread::spawn(move || {
        let provider = Provider::with_sales(&many(2));
        for socket in listener.incoming().flatten() {
            let stream = StreamOwned::new(ServerConnection::new(config.clone()).unwrap(), socket);
            let _ = talk(stream, &mut |request| provider.answer(request));
        }
    });
    assert_fails(
        people(&keys, "Sales"),
        Connection,
        "invalid peer certificate",
    );

    assert_reads_only_variables(
        &keys.replace(
            "token_env: SECRET",
            "token_file: scim.token, ca_cert_file: ca.crt",
        ),
        &[("scim.token", SECRET), ("ca.crt", &identity.cert.pem())],
        "Sales",
        &many(2),
    );

    let file = tempfile::NamedTempFile::new().unwrap();
    let keys = format!("{keys}, ca_cert_file: {:?}", file.path());
    assert_fails(people(&keys, "Sales"), Input, "holds no PEM certificate");
    fs::write(&file, identity.cert.pem()).unwrap();
    assert_eq!(people(&keys, "Sales").unwrap(), many(2));
}

#[test]
fn a_provider_that_asks_for_a_wait_is_asked_again() {
    let mut refusals = vec![
        response(429, "Retry-After: 0\r\n", ""),
        response(503, "Retry-After: Fri, 31 Dec 1999 23:59:59 GMT\r\n", ""),
        response(429, "", ""),
        response(503, "", "<html>"),
    ];
    let provider = Provider::with_sales(&many(2));
    let keys = serve(move |request| refusals.pop().unwrap_or_else(|| provider.answer(request)));
    assert_eq!(people(&keys, "Sales").unwrap(), many(2));
}

#[test]
fn any_other_answer_is_an_error_at_any_request() {
    let elsewhere = TcpListener::bind("127.0.0.1:0").unwrap();
    let location = format!(
        "Location: http://{}/v2\r\n",
        elsewhere.local_addr().unwrap()
    );
    let far_off = "Retry-After: Fri, 01 Jan 2100 00:00:00 GMT\r\n";
    let echo = json!({ "detail": format!("bad token {SECRET}") });
    for (answer, kind, expected) in [
        (
            response(429, "Retry-After: 3600\r\n", ""),
            Connection,
            "would pass the timeout",
        ),
        (
            response(503, far_off, ""),
            Connection,
            "would pass the timeout",
        ),
        (response(503, "", ""), Connection, "answered 503"),
        (response(500, "", ""), Connection, "answered 500"),
        (response(403, "", echo), Connection, "bad token ***"),
        (
            response(404, "", "<html>No route</html>"),
            Input,
            "answered 404",
        ),
        (response(404, "", ""), Input, "answered 404"),
        (
            response(404, "", r#"{"message": "no route"}"#),
            Input,
            "answered 404",
        ),
        (response(307, &location, ""), Input, "none is followed"),
        (
            ok("<html>Sign in</html>"),
            Connection,
            "something other than JSON",
        ),
        (ok(r#"{"Resources": ["#), Connection, "cut off"),
        (
            ok("{}").replace("Length: 2", "Length: 90"),
            Connection,
            "cut off",
        ),
        (ok("{}"), Connection, "a SCIM 2.0 service"),
        (ok("[]"), Connection, "a SCIM 2.0 service"),
        (
            ok(r#"{"id": "another", "Resources": 1}"#),
            Connection,
            "a SCIM 2.0 service",
        ),
    ] {
        for spoiled in ["Groups", "Users/id-p0001"] {
            let (provider, answer) = (Provider::with_sales(&many(2)), answer.clone());
            let keys = serve(move |request| {
                if request.path == spoiled {
                    answer.clone()
                } else {
                    provider.answer(request)
                }
            });
            assert_fails(people(&keys, "Sales"), kind, expected);
        }
    }
    elsewhere.set_nonblocking(true).unwrap();
    assert!(elsewhere.accept().is_err(), "the redirect was followed");
}

#[test]
fn a_members_id_is_never_a_path() {
    let mut provider = Provider::with_sales(&many(1));
    provider.groups[0]["members"] =
        json!([{ "value": "id-p0000" }, { "value": "x/../id-outsider" }]);
    assert_eq!(people(&provider.serve(), "Sales").unwrap(), many(1));
    provider.groups[0]["members"] = json!([{ "value": ".." }]);
    assert_fails(people(&provider.serve(), "Sales"), Input, "no usable id");
}
