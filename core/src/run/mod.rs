//! The loop: read, plan, apply, read back.

mod apply;
mod consent;
mod record;

use futures_util::{StreamExt, stream};

pub use self::consent::Consent;
pub use self::record::{Record, Status, TargetRecord};
use crate::backend::Session;
use crate::error::{Error, ErrorKind, Result};
use crate::model::State;
use crate::options::{Context, Event, Options};
use crate::plan::{Plan, TargetPlan, refuse_rivals};
use crate::policy::{NamedTarget, Policy};

impl Policy {
    /// Reads every target and plans it, and changes nothing. If any target fails, the error names them all.
    pub async fn plan(&self, options: &Options) -> Result<Plan> {
        self.survey(options, false).await
    }

    pub(crate) async fn survey(&self, options: &Options, reads_everything: bool) -> Result<Plan> {
        let plan_one = async |named: &NamedTarget| {
            let context = Context { reads_everything, ..Context::new(options, &named.name) };
            context.report(Event::Reading);
            let read = context.options.stop.cut_short(connect_and_read(named, &context)).await;
            context.report(Event::Finished);
            let (session, state) = read?;
            let (name, backend, spare) = (&named.name, named.backend, reads_everything.then(|| state.clone()));
            let plan = match (TargetPlan::new(name, backend, &self.sources, &*session, state, |_, _| {}), spare) {
                (Err(error), Some(state)) => {
                    TargetPlan::unplanned(name, backend, &self.sources, &*session, state, &error)
                }
                (planned, _) => planned?,
            };
            Ok((plan, (session, context)))
        };
        let results: Vec<Result<_>> = in_order(self.targets.iter().map(plan_one).collect(), options.jobs).await;
        let has_others = results.iter().any(Result::is_ok);
        Error::all(results.iter().zip(&self.targets).filter_map(|(result, named)| {
            let error = result.as_ref().err()?.clone().in_target(&named.name);
            Some(match has_others && error.kind() == ErrorKind::Connection {
                true => error.help("nothing is applied unless every target can be read; to go on without this one, name the others with --target"),
                false => error,
            })
        }))?;
        let (mut targets, sessions): (Vec<_>, _) = results.into_iter().flatten().unzip();
        check_rotations(&targets, options)?;
        refuse_rivals(&mut targets);
        Ok(Plan { policy: self.clone(), targets, sessions })
    }
}

async fn connect_and_read(named: &NamedTarget, context: &Context) -> Result<(Box<dyn Session>, State)> {
    let mut session = named.target.connect(context.clone()).await?;
    let state = session.read().await?;
    Ok((session, state))
}

/// Runs up to `jobs` of `tasks` at once. A slow one holds up no other.
async fn in_order<T>(tasks: Vec<impl Future<Output = T>>, jobs: usize) -> Vec<T> {
    let numbered: Vec<_> = tasks.into_iter().enumerate().map(|(at, task)| async move { (at, task.await) }).collect();
    let mut results: Vec<_> = stream::iter(numbered).buffer_unordered(jobs.max(1)).collect().await;
    results.sort_by_key(|(at, _)| *at);
    results.into_iter().map(|(_, result)| result).collect()
}

/// A slip in a role's name must not pass for a rotated password.
fn check_rotations(targets: &[TargetPlan], options: &Options) -> Result<()> {
    let has_password = |role: &str, target: &TargetPlan| {
        target
            .wanted
            .attributes()
            .any(|(id, attributes)| target.before.name(id) == role && attributes.contains_key("password_env"))
    };
    let unknown =
        options.rotate_passwords.iter().filter(|role| !targets.iter().any(|target| has_password(role, target)));
    Error::all(unknown.map(|role| {
        Error::new(ErrorKind::Input, format!("there is no password to rotate for `{role}`"))
            .help("name a managed role that has `password_env`")
    }))
}
