//! `regrant watch`

use std::net::SocketAddr;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use regrant_core::watch::{self, Assignment, Host, Mode, PolicySource, Report};
use regrant_core::{Error, ErrorKind, Event, Record, Result, Stop};
use regrant_service::metrics::Metrics;
use regrant_service::{Listener, Reporter, logs, signals};

use crate::consent::ConsentFlags;
use crate::exit::Exit;
use crate::global::{Global, parse_time};

/// With less, a slip such as `5ms` for `5m` would never give a server a rest.
const SHORTEST_INTERVAL: Duration = Duration::from_millis(100);

/// Keep reading every target, and with --yes mend drift and end access on time
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant watch --listen 127.0.0.1:9090                  Change nothing, and serve metrics
  regrant watch --yes --max-revokes 50 >> audit.jsonl    Keep the policy applied

The log goes to standard error, and a record of each apply to standard output, as lines of JSON.")]
pub struct Watch {
    /// How often to load the policy and read each target; an expiry does not wait for it
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = parse_interval)]
    interval: Duration,
    /// Serve /healthz and /metrics on this address, such as 127.0.0.1:9090
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    listen: Option<SocketAddr>,
    /// Apply each plan; without it, nothing is changed. This allows no hazard
    #[arg(short, long)]
    yes: bool,
    #[command(flatten)]
    consent: ConsentFlags,
}

impl Watch {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        check_can_be_read_again(&global.file)?;
        // Whoever starts a watch is there to read this error, and no earlier policy can stand in.
        global.policy()?;
        let listener = match self.listen {
            Some(address) => Some(Listener::bind(address).await?),
            None => None,
        };
        let metrics = Metrics::new()?;
        let host = CommandLine {
            assignment: self.assignment(global),
            reporter: Reporter::new(&metrics, None),
            stop: Stop::default(),
            has_failed: AtomicBool::new(false),
        };
        signals::forward_to(host.stop.clone(), || {
            tracing::info!("stopping; a second signal exits at once, with no record");
        })?;

        // From here on, all that goes to standard error is JSON.
        if global.trace {
            logs::start_with_steps();
        } else {
            logs::start();
        }
        tracing::info!(
            version = env!("CARGO_PKG_VERSION"),
            mode = if self.yes { "apply" } else { "observe" },
            interval_seconds = self.interval.as_secs_f64(),
            "watching"
        );
        if let Some(listener) = listener {
            tokio::spawn(listener.serve(metrics));
        }
        let watch = watch::Watch::new(global.loader());
        watch.run(&host, &host.stop).await;

        tracing::info!("stopped");
        if host.has_failed.into_inner() {
            Ok(Exit::Failed)
        } else {
            Ok(Exit::Done)
        }
    }

    fn assignment(&self, global: &Global) -> Assignment {
        let options = global.bare_options().on_event(|target, event| {
            if let Event::Notice(notice) = event {
                tracing::info!(target, notice, "a run is delayed");
            }
        });
        let mut assignment = Assignment::new(PolicySource::File(global.file.clone()), options);
        assignment.targets = global.targets.clone();
        assignment.mode = if self.yes { Mode::Apply } else { Mode::Observe };
        assignment.consent = self.consent.given();
        assignment.interval = self.interval;
        assignment
    }
}

/// The host of a watch whose assignment is its arguments, and so never changes.
struct CommandLine {
    assignment: Assignment,
    reporter: Reporter,
    stop: Stop,
    /// Whether an apply has lost its record, or was cut short.
    has_failed: AtomicBool,
}

impl Host for CommandLine {
    fn assignment(&self) -> Assignment {
        self.assignment.clone()
    }

    fn report(&self, _: &Assignment, report: Report<'_>) {
        if self.reporter.report(report).is_err() {
            // To go on would change servers with no record of it.
            self.stop.request();
            self.has_failed.store(true, Ordering::Relaxed);
        }
        if let Report::Applied(record) = report
            && self.stop.check().is_err()
            && is_unfinished(record)
        {
            self.has_failed.store(true, Ordering::Relaxed);
        }
    }
}

/// An apply that fails for any reason during a stop gets no further run that would finish it.
fn is_unfinished(record: &Record) -> bool {
    let mut targets = record.targets().iter();
    targets.any(|target| target.error().is_some())
}

/// A pipe gives its text only once, and opening it again would hold up the watch for good.
fn check_can_be_read_again(policy: &Path) -> Result<()> {
    let is_standard_input = policy == Path::new("-") || policy == Path::new("/dev/stdin");
    let is_stream = policy
        .metadata()
        .is_ok_and(|found| !found.is_file() && !found.is_dir());
    if is_standard_input || is_stream {
        let message = format!(
            "a watch loads its policy again for each run, and {} is not a regular file",
            policy.display()
        );
        let help = "save the policy in a file, and name that with -f";
        return Err(Error::new(ErrorKind::Input, message).help(help));
    }
    Ok(())
}

fn parse_interval(text: &str) -> Result<Duration, &'static str> {
    match parse_time(text) {
        Ok(interval) if interval >= SHORTEST_INTERVAL => Ok(interval),
        _ => Err("give a time from 100ms to 24h, such as 5m"),
    }
}

fn parse_address(text: &str) -> Result<SocketAddr, &'static str> {
    text.parse()
        .map_err(|_| "give an IP address and a port, such as 127.0.0.1:9090 or [::]:9090")
}
