//! From a live system to a policy whose plan is empty.
//!
//! The system is read once. The policy is written from that snapshot and then planned against the
//! same one, so that a change on a busy server is not taken for a fault in the policy.

use std::collections::BTreeSet;

use serde_json::json;
use tracing::instrument;

use crate::adopt::{Reading, accept_unlisted};
use crate::backend::{AnySnapshot, AnyTarget, Backend, Coverage, ReadRequest, Resolution};
use crate::control::Control;
use crate::diff::diff;
use crate::draft::Draft;
use crate::drafted::Drafted;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Change, IdentitySource, State};
use crate::options::{Context, Event, Options};
use crate::plan::unlisted;
use crate::problems::Problems;
use crate::run::connect_and_read;
use crate::words::some_of;

/// Reads the system that the usual variables name, changes nothing, and writes a policy whose plan
/// is empty.
///
/// `roles` are patterns for the principals to adopt; without any, all are. `target` names the
/// policy's target.
#[instrument(skip_all)]
pub async fn import(
    backend: &dyn Backend,
    target: Option<&str>,
    roles: &[String],
    options: &Options,
) -> Result<Drafted> {
    let Some(source) = backend.default_target() else {
        let message = format!("{} cannot be imported", backend.key());
        return Err(Error::new(ErrorKind::Input, message));
    };
    let context = Context::new(options, target.unwrap_or(backend.key()));
    let request = ReadRequest {
        coverage: Coverage::Everything,
        ..ReadRequest::default()
    };

    context.report(Event::Reading);
    let observed = options
        .stop
        .cut_short(connect_and_read(&source, &context, &request))
        .await;
    context.report(Event::Finished);
    let snapshot = observed?.snapshot;

    let importer = Importer {
        backend,
        snapshot: &snapshot,
        options,
    };
    let mut draft = importer.draft(&source, roles)?;
    if let Some(target) = target {
        draft.name = target.to_owned();
    }
    importer.write_and_check(draft)
}

struct Importer<'a> {
    backend: &'a dyn Backend,
    snapshot: &'a AnySnapshot,
    options: &'a Options,
}

impl Importer<'_> {
    fn draft(&self, source: &AnyTarget, roles: &[String]) -> Result<Draft> {
        // With no rules, this only finds what a policy with no `scope` has authority over.
        let Resolution { baseline, wanted } =
            source
                .erased()
                .resolve(self.snapshot, self.options, &Problems::default())?;

        let name = match baseline.default_database {
            Some(database) => baseline.object(database).name(),
            None => self.backend.key(),
        };
        let mut draft = Draft {
            name: name.to_owned(),
            notes: baseline.blind_spots.clone(),
            ..Draft::default()
        };
        match baseline.identity.source {
            IdentitySource::Server => {
                draft
                    .keys
                    .insert("identity".to_owned(), json!(baseline.identity.text));
            }
            IdentitySource::Address => {
                draft.note("this login may not read the server's identity, so the policy has no `identity`");
            }
        }

        let reading = Reading {
            state: &baseline,
            scope: &wanted,
            roles,
            options: self.options,
        };
        source
            .erased()
            .import(self.snapshot, &reading, &mut draft)?;
        Ok(draft)
    }

    /// Gives the policy only if it changes nothing.
    fn write_and_check(&self, mut draft: Draft) -> Result<Drafted> {
        let heading = format!("Imported from {}.", self.snapshot.state().description);
        let write = |draft| {
            Drafted::write(
                &heading,
                vec![(self.backend.key(), draft)],
                Vec::new(),
                &[self.backend],
            )
        };
        let (mut drafted, policy) = write(draft.clone())?;

        let problems = Problems::default();
        let written = policy.targets[0].target.erased();
        let Resolution { baseline, wanted } =
            written.resolve(self.snapshot, self.options, &problems)?;
        let found = diff(&baseline, &wanted, &problems);
        if problems.has_errors() {
            return Err(Error::from_problems(problems.take(), &policy.sources));
        }
        if !found.changes.is_empty() {
            return Err(self.inexact(&baseline, &found.changes));
        }

        if !unlisted(&baseline, &wanted, &found.unjudged.undeclared_holders).is_empty() {
            draft.note(
                "`scope.unlisted: ignore` accepts the access that this policy cannot state; a \
                 plan lists who has it",
            );
            accept_unlisted(&mut draft);
            drafted = write(draft)?.0;
        }
        Ok(drafted)
    }

    fn inexact(&self, state: &State, changes: &[Change]) -> Error {
        let mut changed = BTreeSet::new();
        for change in changes {
            let who = state.name(change.principal);
            changed.insert(match change.objects.first() {
                Some(&object) => format!("{who} on {}", state.describe_fully(object)),
                None => who.to_owned(),
            });
        }
        let message = format!(
            "the imported policy would change the access of {}",
            some_of(changed, 5)
        );
        Error::new(ErrorKind::Failed, message).help(format!(
            "no policy is printed unless it is exact; adopt the other roles with {}, and report \
             this as a bug",
            self.options.name_of(Control::ImportedRoles),
        ))
    }
}
