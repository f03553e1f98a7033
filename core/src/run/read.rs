//! Logging in to a policy's targets and reading them, several at once.

use futures_util::{StreamExt, stream};
use tracing::{Instrument, debug, debug_span, info_span};

use super::check_people_are_known;
use crate::backend::{AnySession, AnySnapshot, AnyTarget, Coverage, ReadRequest};
use crate::control::Control;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Identity, IdentitySource};
use crate::options::{Context, Event, Options};
use crate::policy::{NamedTarget, Policy};

/// A target that has just been read.
pub(crate) struct Observed {
    pub session: AnySession,
    pub snapshot: AnySnapshot,
}

/// What is to follow a read.
pub(super) enum Next<T> {
    Done(T),
    /// The read left the dependencies out, and they have turned out to matter.
    ReadAgain(AnySession),
}

/// What came of a policy's targets, each list in the order of the policy.
pub(crate) struct Results<T> {
    pub done: Vec<T>,
    pub failures: Vec<Error>,
}

impl<T> Results<T> {
    pub fn new() -> Self {
        Self {
            done: Vec::new(),
            failures: Vec::new(),
        }
    }

    pub fn add(&mut self, target: &NamedTarget, result: Result<T>) {
        match result {
            Ok(done) => self.done.push(done),
            Err(error) => self.failures.push(error.in_target(&target.name)),
        }
    }

    /// Fails, with an error that names every target that did, unless all are done.
    pub fn require_all(self, options: &Options) -> Result<Vec<T>> {
        let mut failures = Vec::new();
        for mut failure in self.failures {
            if !self.done.is_empty() && failure.kind() == ErrorKind::Connection {
                failure = failure.help(format!(
                    "nothing is applied unless every target can be read; to go on without this \
                     one, name the others with {}, or give `plan` or `apply` {}",
                    options.name_of(Control::Targets),
                    options.name_of(Control::KeepGoing),
                ));
            }
            failures.push(failure);
        }
        Error::all(failures)?;
        Ok(self.done)
    }
}

/// Reads every target, and hands each to `then` as soon as it is read. Whatever `then` does not
/// keep is freed at once, so a run over many targets holds neither all their snapshots nor more
/// than [`Options::jobs`] connections.
pub(crate) async fn read_all<T>(
    policy: &Policy,
    options: &Options,
    coverage: Coverage,
    then: impl Fn(&NamedTarget, Observed) -> Result<T>,
) -> Results<T> {
    let once = |target: &NamedTarget, observed| then(target, observed).map(Next::Done);
    read_all_as_needed(policy, options, coverage, once).await
}

/// Like [`read_all`], but `then` may ask for a second read.
pub(super) async fn read_all_as_needed<T>(
    policy: &Policy,
    options: &Options,
    coverage: Coverage,
    then: impl Fn(&NamedTarget, Observed) -> Result<Next<T>>,
) -> Results<T> {
    let mut tasks = Vec::new();
    for target in &policy.targets {
        let task = async {
            policy.check_seal(options)?;
            read_then(target, options, coverage, &then).await
        };
        tasks.push(task.instrument(info_span!("target", name = target.name)));
    }
    let mut results = Results::new();
    for (target, result) in policy
        .targets
        .iter()
        .zip(in_order(tasks, options.jobs).await)
    {
        results.add(target, result);
    }
    results
}

async fn read_then<T>(
    target: &NamedTarget,
    options: &Options,
    coverage: Coverage,
    then: &impl Fn(&NamedTarget, Observed) -> Result<Next<T>>,
) -> Result<T> {
    // A snapshot is the same whatever the policy says.
    if coverage != Coverage::Snapshot {
        check_people_are_known(target, options)?;
    }
    let context = Context::new(options, &target.name);
    let mut request = ReadRequest {
        coverage,
        for_login: applying_login(options, &target.name),
        needs_dependencies: coverage != Coverage::Policy,
    };

    context.report(Event::Reading);
    let observed = options
        .stop
        .cut_short(connect_and_read(&target.target, &context, &request))
        .await;
    context.report(Event::Finished);

    let observed = observed?;
    check_identity(target, &observed.snapshot.state().identity)?;
    let mut session = match then(target, observed)? {
        Next::Done(done) => return Ok(done),
        Next::ReadAgain(session) => session,
    };

    request.needs_dependencies = true;
    context.report(Event::Reading);
    let snapshot = options.stop.cut_short(read(&mut session, &request)).await;
    context.report(Event::Finished);
    let snapshot = snapshot?;
    match then(target, Observed { session, snapshot })? {
        Next::Done(done) => Ok(done),
        Next::ReadAgain(_) => {
            let message = "the read left out the dependencies that it was asked for";
            Err(Error::new(ErrorKind::Failed, message)
                .help("this is a fault in the backend; please report it"))
        }
    }
}

pub(crate) async fn connect_and_read(
    target: &AnyTarget,
    context: &Context,
    request: &ReadRequest,
) -> Result<Observed> {
    let mut session = connect(target, context).await?;
    let snapshot = read(&mut session, request).await?;
    Ok(Observed { session, snapshot })
}

pub(super) async fn connect(target: &AnyTarget, context: &Context) -> Result<AnySession> {
    let connecting = target.erased().connect(context.clone());
    connecting.instrument(debug_span!("connect")).await
}

pub(super) async fn read(session: &mut AnySession, request: &ReadRequest) -> Result<AnySnapshot> {
    let snapshot = session
        .read(request)
        .instrument(debug_span!("read"))
        .await?;
    let state = snapshot.state();
    debug!(
        principals = state.principals().len(),
        objects = state.objects().len(),
        "read"
    );
    Ok(snapshot)
}

/// The entry of [`Options::for_logins`] for `target`: its own, or else the one for all.
pub(super) fn applying_login(options: &Options, target: &str) -> Option<String> {
    let mut for_all = None;
    for entry in &options.for_logins {
        match entry.split_once('=') {
            Some((name, login)) if name == target => return Some(login.to_owned()),
            Some(_) => {}
            None => for_all = Some(entry.clone()),
        }
    }
    for_all
}

/// Refuses any server but the one that the policy states, if it states one.
pub(super) fn check_identity(target: &NamedTarget, found: &Identity) -> Result<()> {
    let Some(stated) = &target.identity else {
        return Ok(());
    };
    if *stated == found.text {
        return Ok(());
    }
    if found.source == IdentitySource::Address {
        let message = format!(
            "this login may not read the server's identity, and so cannot tell that it is {stated}"
        );
        return Err(Error::new(ErrorKind::Refused, message)
            .help("use a login that may, or remove `identity`"));
    }
    let message = format!(
        "this is another server than the policy is for: it is {}, not {stated}",
        found.text
    );
    Err(Error::new(ErrorKind::Refused, message).help(
        "check where the target connects to; if the server was replaced or upgraded, correct \
         `identity`",
    ))
}

/// Runs up to `jobs` of `tasks` at once, and gives their results in the order of the tasks. A slow
/// one holds up no other, as it would with `buffered`.
pub(super) async fn in_order<T>(tasks: Vec<impl Future<Output = T>>, jobs: usize) -> Vec<T> {
    let mut numbered = Vec::new();
    for (index, task) in tasks.into_iter().enumerate() {
        numbered.push(async move {
            Numbered {
                index,
                result: task.await,
            }
        });
    }
    let mut results: Vec<_> = stream::iter(numbered)
        .buffer_unordered(jobs.max(1))
        .collect()
        .await;
    results.sort_by_key(|numbered| numbered.index);
    results
        .into_iter()
        .map(|numbered| numbered.result)
        .collect()
}

struct Numbered<T> {
    index: usize,
    result: T,
}
