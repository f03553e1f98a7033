//! How a server is configured.

/// Chosen for speed and for running many servers at once. No data has to survive a crash.
const DEFAULTS: &str = "\
fsync = off
synchronous_commit = off
full_page_writes = off
autovacuum = off
jit = off
shared_buffers = 32MB
password_encryption = scram-sha-256
timezone = UTC
log_timezone = UTC
log_line_prefix = ''
";

/// Settings for [`Server::start_with`](super::Server::start_with).
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Options {
    /// The lines to add to `postgresql.conf`.
    settings: String,
    hba: Vec<String>,
    files: Vec<DataFile>,
}

/// A file to write to the data folder.
#[derive(Clone, Debug)]
pub(super) struct DataFile {
    pub name: &'static str,
    pub text: String,
}

impl Options {
    /// Adds a line to `postgresql.conf`. The value needs no quotes, and the last one for a name
    /// wins.
    pub fn setting(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        let value = value.into().replace('\\', r"\\").replace('\'', "''");
        self.settings += &format!("{} = '{value}'\n", name.into());
        self
    }

    /// Writes every statement to the [log](super::Server::log).
    pub fn log_statements(self) -> Self {
        self.setting("log_statement", "all")
    }

    /// Adds a line to `pg_hba.conf`, ahead of the one that asks every TCP client for SCRAM.
    ///
    /// Write `all` for the address: a server in a container does not see its clients come from
    /// 127.0.0.1.
    pub fn hba(mut self, line: impl Into<String>) -> Self {
        self.hba.push(line.into());
        self
    }

    /// Offers TLS with this certificate chain and private key, both as PEM text.
    pub fn tls(mut self, certificate: impl Into<String>, key: impl Into<String>) -> Self {
        self.add_file("server.crt", certificate.into());
        self.add_file("server.key", key.into());
        self.setting("ssl", "on")
    }

    /// Trusts client certificates from this authority, given as PEM text.
    pub fn client_ca(mut self, certificate: impl Into<String>) -> Self {
        self.add_file("client-ca.crt", certificate.into());
        self.setting("ssl_ca_file", "client-ca.crt")
    }

    /// The files to write to the data folder.
    pub(super) fn into_files(mut self) -> Vec<DataFile> {
        self.add_file("postgresql.conf", DEFAULTS.to_owned() + &self.settings);
        // The first line keeps `Server::psql` working whatever follows. Its socket is in a private
        // folder.
        let hba = format!(
            "local all all trust\n{}\nhost all all all scram-sha-256\n",
            self.hba.join("\n")
        );
        self.add_file("pg_hba.conf", hba);
        self.files
    }

    fn add_file(&mut self, name: &'static str, text: String) {
        self.files.push(DataFile { name, text });
    }
}
