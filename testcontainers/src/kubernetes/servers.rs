//! Starting etcd and the API server.

use std::path::Path;
use std::{fs, io};

use rcgen::KeyPair;

use super::programs::program;
use crate::certificates::{self, CERTIFICATE_FILE, KEY_FILE};
use crate::daemon::{Daemon, Started};

const TOKENS_FILE: &str = "tokens.csv";
const SIGNING_KEY_FILE: &str = "service-accounts.key";
const PUBLIC_KEY_FILE: &str = "service-accounts.pub";

/// Its first port is for clients.
pub(super) fn start_etcd(folder: &Path) -> io::Result<Started<2>> {
    Daemon::start(folder, "ready to serve client requests", |[port, peer]| {
        let client_url = format!("http://127.0.0.1:{port}");
        let peer_url = format!("http://127.0.0.1:{peer}");
        let mut command = program("etcd", folder)?;
        // The data records the peer's port, so a second try cannot use that of the first.
        let data = folder.join(format!("data-{peer}"));
        command.arg("--data-dir").arg(data);
        command.args(["--listen-client-urls", &client_url]);
        command.args(["--advertise-client-urls", &client_url]);
        command.args(["--listen-peer-urls", &peer_url]);
        command.args(["--initial-advertise-peer-urls", &peer_url]);
        command.args(["--initial-cluster", &format!("default={peer_url}")]);
        command.arg("--unsafe-no-fsync");
        Ok(command)
    })
}

/// It listens some seconds before it is ready.
pub(super) fn start_api_server(
    folder: &Path,
    etcd_port: u16,
    admin_token: &str,
) -> io::Result<Started<1>> {
    certificates::write(folder)?;
    let signing_key = KeyPair::generate().map_err(io::Error::other)?;
    fs::write(folder.join(SIGNING_KEY_FILE), signing_key.serialize_pem())?;
    // The server cannot take the public key out of a private one in PKCS #8.
    fs::write(folder.join(PUBLIC_KEY_FILE), signing_key.public_key_pem())?;
    let admin = format!("{admin_token},admin,1,system:masters\n");
    fs::write(folder.join(TOKENS_FILE), admin)?;

    Daemon::start(folder, "Serving securely", |[port]| {
        let mut command = program("kube-apiserver", folder)?;
        command.current_dir(folder);
        command.args(["--etcd-servers", &format!("http://127.0.0.1:{etcd_port}")]);
        command.args(["--bind-address", "127.0.0.1"]);
        command.args(["--secure-port", &port.to_string()]);
        // A loopback address is refused as the endpoint of the service `kubernetes`.
        command.args(["--advertise-address", "127.0.0.1"]);
        command.args(["--endpoint-reconciler-type", "none"]);
        command.args(["--service-cluster-ip-range", "10.0.0.0/24"]);
        command.args(["--tls-cert-file", CERTIFICATE_FILE]);
        command.args(["--tls-private-key-file", KEY_FILE]);
        command.args(["--token-auth-file", TOKENS_FILE]);
        command.args(["--authorization-mode", "RBAC"]);
        command.args(["--service-account-key-file", PUBLIC_KEY_FILE]);
        command.args(["--service-account-signing-key-file", SIGNING_KEY_FILE]);
        command.args(["--service-account-issuer", "https://127.0.0.1"]);
        Ok(command)
    })
}

/// The admin may do anything, so the token must not be one that another local user can guess.
pub(super) fn random_token() -> io::Result<String> {
    let mut bytes = [0; 16];
    aws_lc_rs::rand::fill(&mut bytes).map_err(io::Error::other)?;
    Ok(format!("{:032x}", u128::from_be_bytes(bytes)))
}
