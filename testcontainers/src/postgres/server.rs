//! The handle that a test holds.

use std::fmt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};

use super::host::{Endpoint, Host};
use super::{ADMIN, Error, Options, PASSWORD, source};

/// The characters that a URL needs escaped.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'.')
    .remove(b'_')
    .remove(b'~');
/// A port that was free can be taken before the server binds it.
const PORT_ATTEMPTS: usize = 5;

/// Makes the data folder, with the password on standard input, and prints the major version.
const INITIALIZE: &str = r#"cat > password &&
    initdb -D data -U "$1" --pwfile=password --auth=scram-sha-256 \
    -E UTF8 --locale=C --no-sync --wal-segsize=1 >&2 &&
    cat data/PG_VERSION"#;
const WRITE: &str = r#"umask 077 && cat > "data/$1""#;
const START: &str = r#": > log
    pg_ctl start -s -w -t 120 -D data -l log -o "-h $1 -p $2 -k '$PWD'" ||
    { cat log >&2; exit 1; }"#;
const RESTART: &str =
    "pg_ctl restart -s -w -t 120 -D data -l log -m fast || { cat log >&2; exit 1; }";
// Through the environment, a database's name is never taken for a connection string or an option.
const PSQL: &str = r#"PGHOST=$PWD PGPORT=$1 PGUSER=$2 PGDATABASE=$3 PGCLIENTENCODING=UTF8 \
    exec psql -X -q -A -t -w -v ON_ERROR_STOP=1 -f -"#;

/// A running server on 127.0.0.1, with the superuser [`ADMIN`] and the database `postgres`.
///
/// Every method blocks, and may be called inside an async test. The server and its files go when
/// this is dropped, or else when the process ends, so it may live in a `static`.
pub struct Server {
    host: Box<dyn Host>,
    endpoint: Endpoint,
    major: u32,
}

impl Server {
    /// Starts a server with the default options.
    ///
    /// # Errors
    /// If there is neither an image nor an installed server, or it does not start.
    pub fn start() -> Result<Self, Error> {
        Self::start_with(Options::default())
    }

    /// Starts a server.
    ///
    /// # Errors
    /// As [`start`](Self::start). If the server rejects an option, the error holds its log.
    pub fn start_with(options: Options) -> Result<Self, Error> {
        let host = source::host()?;
        let version = host
            .run(INITIALIZE, &[ADMIN], PASSWORD.as_bytes())?
            .output_of("initdb")?;
        let version = version.trim();
        // Before PostgreSQL 10, the major version had two parts, such as 9.6.
        let Ok(major) = version.parse() else {
            return Err(Error::Unavailable(format!("version {version} is too old")));
        };
        for file in options.into_files() {
            host.run(WRITE, &[file.name], file.text.as_bytes())?
                .output_of("cat")?;
        }
        let endpoint = listen(host.as_ref())?;
        Ok(Self {
            host,
            endpoint,
            major,
        })
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.endpoint.client_port
    }

    /// The major version, such as 18.
    pub fn major(&self) -> u32 {
        self.major
    }

    /// A connection URL with no query string. Each part is escaped.
    pub fn url(&self, user: &str, password: &str, database: &str) -> String {
        let user = utf8_percent_encode(user, RESERVED);
        let password = utf8_percent_encode(password, RESERVED);
        let database = utf8_percent_encode(database, RESERVED);
        format!(
            "postgres://{user}:{password}@127.0.0.1:{}/{database}",
            self.port()
        )
    }

    /// The superuser's connection URL.
    pub fn admin_url(&self, database: &str) -> String {
        self.url(ADMIN, PASSWORD, database)
    }

    /// Runs a psql script as the superuser, and returns its rows: one to a line, with `|` between
    /// columns, and no final line break.
    ///
    /// Meta-commands work, and `\c DATABASE ROLE` needs no password. The script cannot read the
    /// caller's files.
    ///
    /// # Errors
    /// At the first statement that fails, with the server's message.
    pub fn psql(&self, database: &str, script: &str) -> Result<String, Error> {
        let port = self.endpoint.listen_port.to_string();
        let mut rows = self
            .host
            .run(PSQL, &[&port, ADMIN, database], script.as_bytes())?
            .output_of("psql")?;
        if rows.ends_with('\n') {
            rows.pop();
        }
        Ok(rows)
    }

    /// Everything that the server has logged, across restarts. It only grows, and its lines have no
    /// prefix.
    ///
    /// # Errors
    /// If the log cannot be read.
    pub fn log(&self) -> Result<String, Error> {
        self.host.run("cat log", &[], &[])?.output_of("cat")
    }

    /// Ends every connection, and returns once the server accepts new ones, with the same port and
    /// data.
    ///
    /// # Errors
    /// If the server does not come back.
    pub fn restart(&self) -> Result<(), Error> {
        self.host
            .run(RESTART, &[], &[])?
            .output_of("pg_ctl")
            .map(drop)
    }
}

/// Starts the server, and tries another port if its first was taken meanwhile.
fn listen(host: &dyn Host) -> Result<Endpoint, Error> {
    let mut attempts = 1;
    loop {
        let endpoint = host.endpoint()?;
        let port = endpoint.listen_port.to_string();
        match host
            .run(START, &[endpoint.listen_address, &port], &[])?
            .output_of("pg_ctl")
        {
            Err(error)
                if attempts < PORT_ATTEMPTS && error.to_string().contains("could not bind") =>
            {
                attempts += 1
            }
            Err(error) => return Err(error),
            Ok(_) => return Ok(endpoint),
        }
    }
}

impl fmt::Debug for Server {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Server")
            .field("major", &self.major)
            .field("port", &self.port())
            .finish_non_exhaustive()
    }
}
