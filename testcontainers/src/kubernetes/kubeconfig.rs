//! The file that tells a client where the cluster is, and who to be.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde_json::json;

use crate::certificates::CA_FILE;

pub(super) struct Kubeconfig<'a> {
    pub port: u16,
    pub token: &'a str,
    pub namespace: &'a str,
}

impl Kubeconfig<'_> {
    /// Writes a new file each time, so that no client ever reads one that is half written.
    pub fn write(&self, folder: &Path) -> io::Result<PathBuf> {
        let cluster = json!({
            "server": format!("https://127.0.0.1:{}", self.port),
            "certificate-authority": folder.join(CA_FILE).to_string_lossy(),
        });
        let context = json!({ "cluster": "test", "user": "test", "namespace": self.namespace });
        let config = json!({
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{ "name": "test", "cluster": cluster }],
            "users": [{ "name": "test", "user": { "token": self.token } }],
            "contexts": [{ "name": "test", "context": context }],
            "current-context": "test",
        });
        let mut file = tempfile::Builder::new()
            .prefix("kubeconfig-")
            .tempfile_in(folder)?;
        writeln!(file, "{config:#}")?;
        Ok(file.into_temp_path().keep()?)
    }
}
