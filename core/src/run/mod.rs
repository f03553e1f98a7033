//! The loop: read, plan, apply, read back.

mod apply;
mod consent;
mod record;
mod replan;

use std::sync::atomic::AtomicBool;

use futures_util::{StreamExt, stream};

pub use self::consent::Consent;
pub use self::record::{Record, Status, TargetRecord};
use crate::backend::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::model::State;
use crate::options::{Context, Event, Options};
use crate::plan::{Plan, Planner, TargetPlan, name_leavers_without_account, refuse_rivals};
use crate::policy::{NamedTarget, Policy};

/// The way to one target, between its plan and its apply.
pub(crate) struct Login {
    target: NamedTarget,
    context: Context,
    /// `None` if it was closed, so that a run never has more than [`Options::jobs`] open.
    session: Option<Box<dyn Session>>,
}

impl Policy {
    /// Reads every target and plans it, and changes nothing. If any target fails, the error names them all, unless
    /// [`Options::keep_going`] is set.
    pub async fn plan(&self, options: &Options) -> Result<Plan> {
        self.survey(options, false).await
    }

    pub(crate) async fn survey(&self, options: &Options, reads_everything: bool) -> Result<Plan> {
        let tasks = self.targets.iter().map(|named| {
            let for_login = applying_login(options, &named.name);
            self.plan_target(
                named,
                Context {
                    reads_everything,
                    for_login,
                    ..Context::new(options, &named.name)
                },
            )
        });
        let (mut targets, mut logins, mut failures) = (Vec::new(), Vec::new(), Vec::new());
        for (result, named) in in_order(tasks.collect(), options.jobs)
            .await
            .into_iter()
            .zip(&self.targets)
        {
            match result {
                Ok((plan, login)) => {
                    targets.push(plan);
                    logins.push(login);
                }
                Err(error) => failures.push(error.in_target(&named.name)),
            }
        }
        let is_stopped = failures
            .iter()
            .any(|failure| failure.kind() == ErrorKind::Stopped);
        if !options.keep_going || reads_everything || is_stopped || targets.is_empty() {
            let help = "nothing is applied unless every target can be read; to go on without this one, name the others \
                        with --target, or give `plan` or `apply` --keep-going";
            Error::all(failures.drain(..).map(|failure| {
                if !targets.is_empty() && failure.kind() == ErrorKind::Connection {
                    failure.help(help)
                } else {
                    failure
                }
            }))?;
        }
        if failures.is_empty() {
            check_rotations(&targets, options)?;
        }
        refuse_rivals(&mut targets);
        name_leavers_without_account(&self.people, &mut targets);
        let (policy, options) = (self.clone(), options.clone());
        Ok(Plan {
            policy,
            options,
            targets,
            logins,
            failures,
            is_reviewed: AtomicBool::new(false),
        })
    }

    async fn plan_target(
        &self,
        named: &NamedTarget,
        context: Context,
    ) -> Result<(TargetPlan, Login)> {
        context.report(Event::Reading);
        let read = context
            .options
            .stop
            .cut_short(connect_and_read(named, &context))
            .await;
        context.report(Event::Finished);
        let (session, state) = read?;
        let planner = Planner {
            name: &named.name,
            backend: named.backend,
            sources: &self.sources,
            session: &*session,
            only: &context.options.only,
        };
        let spare = context.reads_everything.then(|| state.clone());
        let plan = match (planner.plan(state, |_, _| {}), spare) {
            (Err(error), Some(state)) => planner.unplanned(state, &error),
            (planned, _) => planned?,
        };
        let session = (self.targets.len() <= context.options.jobs).then_some(session);
        Ok((
            plan,
            Login {
                target: named.clone(),
                context,
                session,
            },
        ))
    }
}

/// The entry of [`Options::for_logins`] for `target`: its own, or else the one for all.
fn applying_login(options: &Options, target: &str) -> Option<String> {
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

async fn connect_and_read(
    named: &NamedTarget,
    context: &Context,
) -> Result<(Box<dyn Session>, State)> {
    let mut session = named.target.connect(context.clone()).await?;
    let state = session.read().await?;
    if let Some(stated) = named
        .identity
        .as_ref()
        .filter(|&stated| *stated != state.identity)
    {
        if state.is_identity_hidden {
            let message = format!(
                "this login may not read the server's identity, and so cannot tell that it is {stated}"
            );
            return Err(Error::new(ErrorKind::Refused, message)
                .help("use a login that may, or remove `identity`"));
        }
        let message = format!(
            "this is another server than the policy is for: it is {}, not {stated}",
            state.identity
        );
        return Err(Error::new(ErrorKind::Refused, message)
            .help("check where the target connects to; if the server was replaced or upgraded, correct `identity`"));
    }
    Ok((session, state))
}

/// Runs up to `jobs` of `tasks` at once. A slow one holds up no other.
async fn in_order<T>(tasks: Vec<impl Future<Output = T>>, jobs: usize) -> Vec<T> {
    let numbered: Vec<_> = tasks
        .into_iter()
        .enumerate()
        .map(|(at, task)| async move { (at, task.await) })
        .collect();
    let mut results: Vec<_> = stream::iter(numbered)
        .buffer_unordered(jobs.max(1))
        .collect()
        .await;
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A slip in a role's name must not pass for a rotated password.
fn check_rotations(targets: &[TargetPlan], options: &Options) -> Result<()> {
    let has_password = |role: &str, target: &TargetPlan| {
        target.wanted.attributes().any(|(id, attributes)| {
            target.before.name(id) == role && attributes.contains_key("password_env")
        })
    };
    let unknown = options
        .rotate_passwords
        .iter()
        .filter(|role| !targets.iter().any(|target| has_password(role, target)));
    Error::all(unknown.map(|role| {
        Error::new(
            ErrorKind::Input,
            format!("there is no password to rotate for `{role}`"),
        )
        .help("name a managed role that has `password_env`")
    }))
}
