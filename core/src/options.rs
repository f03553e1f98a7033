//! How a run is set up, watched and stopped.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use futures_util::future::{Either, select};
use jiff::Timestamp;
use tokio::sync::watch;

use crate::control::Control;
use crate::environment::Environment;
use crate::error::{Error, ErrorKind, Result};

type Listener = Arc<dyn Fn(&str, Event) + Send + Sync>;

/// The settings of one run. The default reads this process's variables and the clock.
///
/// ```
/// use std::time::Duration;
/// use regrant_core::{Environment, Options};
///
/// let environment = Environment::default().with("DATABASE_URL", "postgres://localhost/shop");
/// let mut options = Options::new(environment).on_event(|target, event| {
///     eprintln!("{target}: {event:?}");
/// });
/// options.lock_timeout = Duration::from_secs(2);
/// ```
#[derive(Clone)]
#[non_exhaustive]
pub struct Options {
    /// The variables that name servers and hold secrets.
    pub environment: Environment,
    /// The moment at which `expires` is judged.
    pub now: SystemTime,
    /// How many targets are worked on at once.
    pub jobs: usize,
    /// Roles whose password is set even though it cannot be compared.
    pub rotate_passwords: Vec<String>,
    /// How long a statement may wait for a lock, in reading too.
    pub lock_timeout: Duration,
    /// How long a system may take over any one answer.
    pub timeout: Duration,
    /// The login that will apply, whose authority a plan judges in place of its own: `NAME`, or
    /// `TARGET=NAME` for one target. Such a plan cannot be applied, only saved.
    pub for_logins: Vec<String>,
    /// Whether a target that fails or is refused leaves the others to go on.
    pub keep_going: bool,
    /// If not empty, all that the run does. Other rules then need not fit the server.
    pub only: Vec<Removal>,
    /// Whether an import writes a pattern wherever that is shorter, although it will also grant on
    /// later objects.
    pub imports_patterns: bool,
    /// Ends the run early.
    pub stop: Stop,
    listener: Option<Listener>,
    control_names: fn(Control<'_>) -> String,
}

impl Default for Options {
    fn default() -> Self {
        Self::new(Environment::from_process())
    }
}

impl Options {
    /// The default settings, with these variables.
    pub fn new(environment: Environment) -> Self {
        Self {
            environment,
            now: SystemTime::now(),
            jobs: 8,
            rotate_passwords: Vec::new(),
            lock_timeout: Duration::from_secs(10),
            timeout: Duration::from_secs(5 * 60),
            for_logins: Vec::new(),
            keep_going: false,
            only: Vec::new(),
            imports_patterns: false,
            stop: Stop::default(),
            listener: None,
            control_names: |control| control.rust_name(),
        }
    }

    /// Makes advice call each setting what this program's users know it as.
    pub fn name_controls(mut self, names: fn(Control<'_>) -> String) -> Self {
        self.control_names = names;
        self
    }

    /// [`Self::now`], as `expires` is written.
    pub fn timestamp(&self) -> Timestamp {
        Timestamp::try_from(self.now).unwrap_or(Timestamp::MAX)
    }

    /// What advice calls `control`.
    pub fn name_of(&self, control: Control<'_>) -> String {
        (self.control_names)(control)
    }

    /// Calls `listener` with a target's name whenever that target makes progress.
    pub fn on_event(mut self, listener: impl Fn(&str, Event) + Send + Sync + 'static) -> Self {
        self.listener = Some(Arc::new(listener));
        self
    }
}

/// A time as the public API has it. Every platform's clock can hold one of this era.
pub(crate) fn system_time(time: Timestamp) -> SystemTime {
    SystemTime::try_from(time).unwrap_or(SystemTime::UNIX_EPOCH)
}

impl fmt::Debug for Options {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Options")
            .field("jobs", &self.jobs)
            .finish_non_exhaustive()
    }
}

/// Access that has to go whatever else is wrong.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Removal {
    /// What a rule or a membership gave until it expired.
    Expired,
    /// All that those who have left still have.
    Offboarded,
    /// What a [request](crate::watch::Request) gave, once it is over. Only a watch has any.
    Requested,
}

/// Progress on one target.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Event {
    /// Logging in and reading have begun.
    Reading,
    /// Applying has begun.
    Applying,
    /// Part of the reading or applying is over.
    Progress {
        /// How many steps are over.
        done: usize,
        /// How many there are, as far as is known.
        total: usize,
    },
    /// Something that explains a delay, such as a wait or a retry.
    Notice(String),
    /// The reading or applying is over, well or not.
    Finished,
}

/// A request to stop, shared by its clones. What is in flight is finished or rolled back, and
/// reported.
#[derive(Clone, Debug, Default)]
pub struct Stop(Arc<watch::Sender<bool>>);

impl Stop {
    /// Asks the run to stop.
    pub fn request(&self) {
        self.0.send_replace(true);
    }

    /// An [`ErrorKind::Stopped`] error, if a stop was requested.
    pub fn check(&self) -> Result<()> {
        if *self.0.borrow() {
            Err(stopped())
        } else {
            Ok(())
        }
    }

    /// Runs `work`, and drops it if a stop is requested first. It is for work that can end at any
    /// point, such as a read.
    pub async fn cut_short<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        match select(pin!(self.requested()), pin!(work)).await {
            Either::Left((stopped, _)) => Err(stopped),
            Either::Right((result, _)) => result,
        }
    }

    /// Waits for a request, and gives the error to return.
    pub async fn requested(&self) -> Error {
        // The sender is `self`, so the channel cannot close.
        let _ = self
            .0
            .subscribe()
            .wait_for(|&is_requested| is_requested)
            .await;
        stopped()
    }
}

fn stopped() -> Error {
    Error::new(ErrorKind::Stopped, "stopped on request")
}

/// What a backend knows of the run that it is part of.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Context {
    /// The run's settings.
    pub options: Options,
    /// The target's name.
    pub(crate) target: String,
}

impl Context {
    pub(crate) fn new(options: &Options, target: &str) -> Self {
        Self {
            options: options.clone(),
            target: target.to_owned(),
        }
    }

    /// Tells whoever listens.
    pub fn report(&self, event: Event) {
        if let Some(listener) = &self.options.listener {
            listener(&self.target, event);
        }
    }
}
