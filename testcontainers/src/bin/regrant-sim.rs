//! Runs one throw-away backend until it is told to stop.

use std::error::Error;
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Duration;

use clap::{Args, Parser};
use regrant_testcontainers::{juju, postgres, snowflake};
use tokio::signal::unix::{SignalKind, signal};

type Outcome<T> = Result<T, Box<dyn Error>>;

/// Runs a throw-away backend on 127.0.0.1, until Ctrl-C or SIGTERM
///
/// Once the backend is ready, its URL is printed as the only line of standard output.
#[derive(Parser)]
#[command(name = "regrant-sim", version)]
enum Backend {
    /// Start a real PostgreSQL server
    Postgres(Postgres),
    /// Simulate a Snowflake account
    Snowflake(Snowflake),
    /// Simulate a Juju controller, or JAAS
    Juju(Juju),
}

#[derive(Args)]
struct Postgres {
    /// The database to create, load and name in the URL
    #[arg(long, value_name = "NAME", default_value = "postgres")]
    database: String,
    /// A psql script to run as the superuser; may be repeated
    #[arg(long, value_name = "FILE")]
    seed: Vec<PathBuf>,
}

#[derive(Args)]
struct Snowflake {
    #[command(flatten)]
    network: Network,
    /// Print names in their older forms
    #[arg(long)]
    legacy_names: bool,
    /// Start with a new trial account's user, warehouses and grants to PUBLIC
    #[arg(long)]
    trial_account: bool,
    /// SQL statements to run as ACCOUNTADMIN; may be repeated
    #[arg(long, value_name = "FILE")]
    seed: Vec<PathBuf>,
}

#[derive(Args)]
struct Juju {
    #[command(flatten)]
    network: Network,
    /// 2.9, 3.6, 4.0 or jaas
    #[arg(long, default_value_t)]
    version: juju::Version,
    /// The users, clouds, models and offers to start with, as YAML
    #[arg(long, value_name = "FILE")]
    seed: Option<PathBuf>,
    /// Where to write the certificate that clients must trust
    #[arg(long, value_name = "FILE")]
    ca_cert_file: Option<PathBuf>,
    /// Where to write what `juju login` would, for a controller named sim
    #[arg(long, value_name = "DIR")]
    juju_data: Option<PathBuf>,
    /// Whose login to write [default: admin; on JAAS, the first person who administers it]
    #[arg(long, value_name = "USER", requires = "juju_data")]
    login: Option<String>,
}

#[derive(Args)]
struct Network {
    /// The port to listen on; 0 takes a free one
    #[arg(long, default_value_t = 0)]
    port: u16,
    /// Delay every request by this many milliseconds
    #[arg(long, value_name = "N", default_value_t = 0)]
    latency_ms: u64,
}

impl Postgres {
    fn start(self) -> Outcome<postgres::Server> {
        let server = postgres::Server::start()?;
        if self.database != "postgres" {
            server.psql(
                "postgres",
                &format!("CREATE DATABASE \"{}\"", self.database.replace('"', "\"\"")),
            )?;
        }
        for path in &self.seed {
            server
                .psql(&self.database, &read_seed(path)?)
                .map_err(|error| file_error(path, error))?;
        }
        announce(&server.admin_url(&self.database))?;
        Ok(server)
    }
}

impl Snowflake {
    async fn start(self) -> Outcome<snowflake::Simulator> {
        let Network { port, latency_ms } = self.network;
        let options = snowflake::Options::default()
            .port(port)
            .latency(Duration::from_millis(latency_ms))
            .legacy_names(self.legacy_names)
            .trial_account(self.trial_account);
        let simulator = snowflake::Simulator::start(options)
            .await
            .map_err(|error| format!("cannot listen: {error}"))?;
        for path in &self.seed {
            simulator
                .execute(&read_seed(path)?)
                .map_err(|error| file_error(path, error))?;
        }
        announce(&simulator.url())?;
        Ok(simulator)
    }
}

impl Juju {
    async fn start(self) -> Outcome<juju::Simulator> {
        let Network { port, latency_ms } = self.network;
        let mut options = juju::Options::default()
            .port(port)
            .latency(Duration::from_millis(latency_ms))
            .version(self.version);
        if let Some(path) = &self.seed {
            options = options.seed(read_seed(path)?);
        }
        let simulator = juju::Simulator::start(options).await?;
        if let Some(path) = &self.ca_cert_file {
            fs::write(path, simulator.ca_pem()).map_err(|error| file_error(path, error))?;
        }
        if let Some(folder) = &self.juju_data {
            let user = match self.login {
                Some(user) => user,
                None if self.version == juju::Version::Jaas => jaas_administrator(&simulator)?,
                None => juju::ADMIN.to_owned(),
            };
            simulator.save_login(folder, "sim", &user)?;
        }
        announce(&format!("wss://{}/api", simulator.address()))?;
        Ok(simulator)
    }
}

/// The first person, by name, who administers JAAS. A service account has no saved login.
fn jaas_administrator(simulator: &juju::Simulator) -> Outcome<String> {
    for (holder, level) in simulator.grants(&juju::Object::Controller) {
        let is_person = holder.contains('@')
            && !holder.ends_with("@serviceaccount")
            && holder != "everyone@external";
        if is_person && level == "superuser" {
            return Ok(holder);
        }
    }
    Err("no user in the seed has `access: superuser`: add one, or give --login".into())
}

/// A seed's text, without the byte order mark that some editors write.
fn read_seed(path: &Path) -> Outcome<String> {
    let text = fs::read_to_string(path).map_err(|error| file_error(path, error))?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn file_error(path: &Path, error: impl Error) -> String {
    format!("{}: {error}", path.display())
}

/// Prints the URL, which tells whoever started this program that the backend is ready.
fn announce(url: &str) -> io::Result<()> {
    writeln!(io::stdout(), "{url}")
}

/// Starts the backend, and keeps it until a signal arrives.
#[tokio::main]
async fn serve(backend: Backend) -> Outcome<()> {
    // The handlers are registered first, so that a signal sent as soon as the URL appears is not
    // missed.
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let _running: Box<dyn Send> = match backend {
        Backend::Postgres(arguments) => Box::new(arguments.start()?),
        Backend::Snowflake(arguments) => Box::new(arguments.start().await?),
        Backend::Juju(arguments) => Box::new(arguments.start().await?),
    };
    tokio::select! {
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    }
}

fn main() -> ExitCode {
    let Err(error) = serve(Backend::parse()) else {
        return ExitCode::SUCCESS;
    };
    let _ = writeln!(io::stderr(), "error: {error}");
    ExitCode::FAILURE
}
