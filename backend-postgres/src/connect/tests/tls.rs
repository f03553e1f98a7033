//! TLS against real servers with a private authority.

use std::fs;
use std::process::Command;
use std::sync::LazyLock;

use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair, date_time_ymd,
};
use regrant_core::Environment;
use regrant_testcontainers::postgres::{Options, PASSWORD, Server};

use super::server::assert_cancels;
use super::{Home, assert_invalid, assert_refused, connect, value};

type Authority = CertifiedIssuer<'static, KeyPair>;

const SERIAL: u64 = 7;

pub(super) static AUTHORITY: LazyLock<Authority> =
    LazyLock::new(|| authority(subject("ours", &[])));
static SERVER: LazyLock<Server> = LazyLock::new(|| {
    let (certificate, key) = issue(&AUTHORITY, subject("common.test", &["db.test"]));
    let options = Options::default()
        .tls(certificate, key)
        .client_ca(AUTHORITY.pem());
    let options = options
        .hba("hostssl all holder all cert")
        .hba("hostnossl all secure all reject")
        .hba("hostssl all open all reject");
    let server = Server::start_with(options).unwrap();
    let roles = ["holder", "secure", "open"]
        .map(|role| format!("CREATE ROLE {role} LOGIN PASSWORD '{PASSWORD}';"));
    server.psql("postgres", &roles.concat()).unwrap();
    server
});

fn subject(common_name: &str, names: &[&str]) -> CertificateParams {
    let mut subject =
        CertificateParams::new(names.iter().map(ToString::to_string).collect::<Vec<_>>()).unwrap();
    subject
        .distinguished_name
        .push(DnType::CommonName, common_name);
    subject.serial_number = Some(SERIAL.into());
    subject
}

fn authority(mut subject: CertificateParams) -> Authority {
    subject.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
    subject.serial_number = None;
    CertifiedIssuer::self_signed(subject, KeyPair::generate().unwrap()).unwrap()
}

/// A certificate and its key.
fn issue(authority: &Authority, subject: CertificateParams) -> (String, String) {
    let key = KeyPair::generate().unwrap();
    (
        subject.signed_by(&key, authority).unwrap().pem(),
        key.serialize_pem(),
    )
}

/// With the address given, no name is ever looked up.
fn variables(server: &Server, home: &Home) -> Environment {
    let address = home
        .environment()
        .with("PGHOSTADDR", "127.0.0.1")
        .with("PGPORT", server.port().to_string());
    address
        .with("PGHOST", "db.test")
        .with("PGUSER", "postgres")
        .with("PGPASSWORD", PASSWORD)
        .with("PGDATABASE", "postgres")
}

/// The version of TLS in use, or `none`.
async fn encryption(text: &str, environment: &Environment) -> String {
    let connection = connect(text, environment)
        .await
        .unwrap_or_else(|error| panic!("{text}: {error}"));
    value(
        &connection,
        "SELECT coalesce(version, 'none') FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
    )
    .await
}

#[tokio::test]
async fn each_mode_encrypts_as_libpq_does() {
    let home = Home::new();
    let environment = variables(&SERVER, &home);
    for (text, expected) in [
        ("sslmode=disable", "none"),
        ("sslmode=allow", "none"),
        ("sslmode=allow user=secure", "TLSv1.3"),
        ("user=postgres", "TLSv1.3"),
        ("sslmode=prefer user=open", "none"),
        ("sslmode=prefer host=db.1", "TLSv1.3"),
        ("sslmode=prefer host=/tmp", "TLSv1.3"),
        ("sslmode=require channel_binding=require", "TLSv1.3"),
        ("sslmode=require host=''", "TLSv1.3"),
        (
            "sslmode=require ssl_max_protocol_version=TLSv1.2",
            "TLSv1.2",
        ),
    ] {
        assert_eq!(encryption(text, &environment).await, expected, "{text}");
    }
    assert_refused(
        connect("sslmode=disable user=secure", &environment).await,
        "pg_hba.conf rejects",
        "sslmode",
    );
    assert_refused(
        connect("sslmode=require user=open", &environment).await,
        "pg_hba.conf rejects",
        "sslmode",
    );
    assert_refused(
        connect("user=open password=s3cr", &environment).await,
        "password authentication",
        "PGPASSWORD",
    );
    assert_cancels(&connect("sslmode=require", &environment).await.unwrap()).await;

    let direct = connect("sslmode=require sslnegotiation=direct", &environment).await;
    assert_eq!(direct.is_ok(), SERVER.major() >= 17, "{direct:?}");
}

#[tokio::test]
async fn the_right_authority_is_accepted_and_a_wrong_name_refused() {
    let home = Home::new();
    home.write(
        ".postgresql/root.crt",
        format!("\u{feff}{}", AUTHORITY.pem().replace('\n', "\r\n")),
    );
    let environment = variables(&SERVER, &home);
    for text in [
        "sslmode=verify-full",
        "sslmode=verify-ca host=other.test",
        "sslmode=require host=other.test",
    ] {
        assert_eq!(encryption(text, &environment).await, "TLSv1.3");
    }
    for host in ["other.test", "common.test", "127.0.0.1"] {
        let outcome = connect(&format!("sslmode=verify-full host={host}"), &environment).await;
        assert_refused(
            outcome,
            "for another host name",
            "set host to a name in the certificate",
        );
    }
}

#[tokio::test]
async fn a_wrong_authority_is_refused() {
    let home = Home::new();
    for name in ["theirs", "ours"] {
        let wrong = home.write("wrong.crt", authority(subject(name, &[])).pem());
        let environment = variables(&SERVER, &home).with("PGSSLROOTCERT", wrong);
        for text in [
            "sslmode=require",
            "sslmode=verify-ca",
            "sslmode=verify-ca host=other.test",
            "sslmode=verify-full",
            "user=secure",
        ] {
            assert_refused(
                connect(text, &environment).await,
                "not signed by a trusted authority",
                "sslrootcert",
            );
        }
        // A signature that does not verify may also be by a key that only OpenSSL can use.
        if name == "ours" {
            assert_refused(
                connect("sslmode=prefer", &environment).await,
                "not signed by a trusted",
                "sslrootcert",
            );
        } else {
            assert_eq!(encryption("sslmode=prefer", &environment).await, "none");
        }
    }
    let environment = variables(&SERVER, &home);
    assert_invalid(
        &format!("sslmode=require sslrootcert={}/absent", home.path()),
        &environment,
        "cannot read sslrootcert",
    );
    assert_invalid(
        &format!("sslrootcert={}", home.write("text", "s3cr")),
        &environment,
        "not a PEM file",
    );
}

#[tokio::test]
async fn the_system_s_roots_verify_in_full() {
    let home = Home::new();
    let environment = variables(&SERVER, &home);
    let others = environment.clone().with(
        "SSL_CERT_FILE",
        home.write("others", authority(subject("theirs", &[])).pem()),
    );
    assert_refused(
        connect("sslrootcert=system", &others).await,
        "not signed by a trusted authority",
        "sslrootcert",
    );
    let environment = environment.with("SSL_CERT_FILE", home.write("bundle", AUTHORITY.pem()));
    assert_eq!(
        encryption("sslrootcert=system", &environment).await,
        "TLSv1.3"
    );
    assert_refused(
        connect("sslrootcert=system host=other.test", &environment).await,
        "another host name",
        "host",
    );
}

#[tokio::test]
async fn a_revoked_certificate_is_refused() {
    let home = Home::new();
    home.write(".postgresql/root.crt", AUTHORITY.pem());
    let revoke = |serial: u64| {
        let past = date_time_ymd(2020, 1, 1);
        let revoked = rcgen::RevokedCertParams {
            serial_number: serial.into(),
            revocation_time: past,
            reason_code: None,
            invalidity_date: None,
        };
        let list = rcgen::CertificateRevocationListParams {
            this_update: past,
            next_update: date_time_ymd(4000, 1, 1),
            crl_number: 1.into(),
            issuing_distribution_point: None,
            revoked_certs: vec![revoked],
            key_identifier_method: rcgen::KeyIdMethod::Sha256,
        };
        home.write(
            ".postgresql/root.crl",
            list.signed_by(&AUTHORITY).unwrap().pem().unwrap(),
        );
    };
    revoke(SERIAL + 1);
    assert_eq!(
        encryption("sslmode=verify-ca", &variables(&SERVER, &home)).await,
        "TLSv1.3"
    );
    revoke(SERIAL);
    assert_refused(
        connect(
            "sslmode=verify-ca host=other.test",
            &variables(&SERVER, &home),
        )
        .await,
        "Revoked",
        "sslcrl",
    );
}

#[tokio::test]
async fn a_client_certificate_logs_in() {
    let home = Home::new();
    let environment = variables(&SERVER, &home)
        .with("PGUSER", "holder")
        .with("PGPASSWORD", "");
    let text = "sslmode=require";
    assert_refused(
        connect(text, &environment).await,
        "requires a valid client certificate",
        "sslcert",
    );

    let (certificate, key) = issue(&AUTHORITY, subject("holder", &[]));
    home.write(".postgresql/postgresql.crt", certificate);
    assert_invalid(text, &environment, "has no key");
    home.write(".postgresql/postgresql.key", key);
    assert_eq!(
        value(
            &connect(text, &environment).await.unwrap(),
            "SELECT current_user"
        )
        .await,
        "holder"
    );
    assert_refused(
        connect("sslmode=require sslcertmode=disable", &environment).await,
        "client certificate",
        "sslcert",
    );

    let (certificate, key) = issue(&authority(subject("theirs", &[])), subject("holder", &[]));
    let foreign = environment
        .clone()
        .with("PGSSLKEY", home.write("foreign.key", key));
    assert_invalid(text, &foreign, "is not the key of");
    let foreign = foreign.with("PGSSLCERT", home.write("foreign.crt", certificate));
    // The server's alert races with its closing of the socket, so the words vary.
    assert_eq!(
        connect(text, &foreign).await.unwrap_err().kind(),
        regrant_core::ErrorKind::Connection
    );

    home.write(".postgresql/postgresql.key", "s3cr");
    assert_invalid(text, &environment, "no unencrypted");
    assert_invalid(text, &environment, "P-521");
    home.chmod(".postgresql/postgresql.key", 0o644);
    assert_invalid(text, &environment, "chmod 600");
}

#[tokio::test]
async fn a_sealed_environment_has_the_files_of_tls_as_variables() {
    let (certificate, key) = issue(&AUTHORITY, subject("holder", &[]));
    let sealed = variables(&SERVER, &Home::new())
        .with("ca.crt", AUTHORITY.pem())
        .with("other.crt", authority(subject("theirs", &[])).pem())
        .with("tls.crt", certificate)
        .with("tls.key", key)
        .sealed();
    let text = "sslmode=verify-full sslrootcert=ca.crt user=holder sslcert=tls.crt sslkey=tls.key";
    assert_eq!(encryption(text, &sealed).await, "TLSv1.3");

    let outcome = connect(&text.replace("ca.crt", "other.crt"), &sealed).await;
    assert_refused(outcome, "certificate", "sslrootcert");

    let own_roots = sealed.with("SSL_CERT_FILE", "ca.crt");
    assert_eq!(
        encryption("sslrootcert=system", &own_roots).await,
        "TLSv1.3"
    );
}

/// What `openssl req -x509 -subj /CN=...` makes: its own authority, with no alternative names.
#[tokio::test]
async fn a_self_signed_certificate_is_its_own_root_until_it_expires() {
    let home = Home::new();
    let serve = |subject| {
        let own = authority(subject);
        home.write(".postgresql/root.crt", own.pem());
        Server::start_with(Options::default().tls(own.pem(), own.key().serialize_pem())).unwrap()
    };
    let server = serve(subject("*.db.test", &[]));
    let environment = variables(&server, &home).with("PGSSLMODE", "verify-full");
    assert_eq!(
        encryption("host=One.DB.test", &environment).await,
        "TLSv1.3"
    );
    for text in ["host=db.test", "host=a.b.db.test"] {
        assert_refused(
            connect(text, &environment).await,
            "another host name",
            "host",
        );
    }
    home.write(
        ".postgresql/root.crt",
        authority(subject("*.db.test", &[])).pem(),
    );
    assert_refused(
        connect("host=one.db.test", &environment).await,
        "not signed by a trusted authority",
        "sslrootcert",
    );

    let mut expired = subject("db.test", &[]);
    expired.not_after = date_time_ymd(2001, 1, 1);
    let server = serve(expired);
    assert_refused(
        connect("sslmode=verify-ca", &variables(&server, &home)).await,
        "Expired",
        "current",
    );
}

/// A server with a self-signed certificate that `openssl req` makes with these arguments. rcgen
/// cannot make them all.
fn serve_by_openssl(home: &Home, arguments: &str) -> Server {
    let mut openssl = Command::new("openssl");
    openssl
        .args("req -x509 -nodes -subj /CN=db.test -keyout key -out certificate".split(' '))
        .args(arguments.split(' '));
    let output = openssl.current_dir(home.path()).output().unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let read = |name: &str| fs::read_to_string(format!("{}/{name}", home.path())).unwrap();
    Server::start_with(Options::default().tls(read("certificate"), read("key"))).unwrap()
}

#[tokio::test]
async fn a_key_on_p521_and_a_signature_by_rsa_pss_work() {
    let home = Home::new();
    for arguments in [
        "-newkey ec -pkeyopt ec_paramgen_curve:P-521",
        "-newkey rsa:2048 -sigopt rsa_padding_mode:pss",
    ] {
        let server = serve_by_openssl(&home, arguments);
        let environment = variables(&server, &home);
        assert_eq!(encryption("sslmode=prefer", &environment).await, "TLSv1.3");
        let verified = format!(
            "sslmode=verify-full sslrootcert={}/certificate",
            home.path()
        );
        assert_eq!(encryption(&verified, &environment).await, "TLSv1.3");
    }
}

#[tokio::test]
async fn a_key_that_only_openssl_can_use_is_an_error_and_never_plain_text() {
    let home = Home::new();
    for arguments in ["-newkey rsa-pss", "-newkey ed448"] {
        let server = serve_by_openssl(&home, arguments);
        for text in [
            "sslmode=prefer",
            "sslmode=require",
            "sslmode=prefer ssl_max_protocol_version=TLSv1.2",
        ] {
            assert_refused(
                connect(text, &variables(&server, &home)).await,
                "TLS handshake",
                "P-521",
            );
        }
    }
}
