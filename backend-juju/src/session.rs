//! One controller and one login on it, as the core drives them.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Job, Outcome, Problems, Script, Section, Session, State, Target, Wanted,
    async_trait,
};
use regrant_core::{Error, ErrorKind, Result};

use crate::connect::Client;
use crate::facts::Facts;
use crate::kinds::OFFER;
use crate::read::{self, Selection};
use crate::section::TargetPolicy;
use crate::{apply, names, resolve, script};

/// One of a policy's `juju` targets. It holds no connection.
pub(crate) struct JujuTarget {
    policy: Arc<TargetPolicy>,
}

impl JujuTarget {
    pub fn new(section: Section<'_>) -> Self {
        Self {
            policy: Arc::new(TargetPolicy::parse(section)),
        }
    }
}

#[async_trait]
impl Target for JujuTarget {
    async fn connect(&self, context: Context) -> Result<Box<dyn Session>> {
        let client = Client::connect(&self.policy.connection, &context.options).await?;
        Ok(Box::new(JujuSession {
            policy: self.policy.clone(),
            facts: read::facts_from_login(&client),
            client,
            context,
        }))
    }
}

/// A login on one controller.
struct JujuSession {
    policy: Arc<TargetPolicy>,
    client: Client,
    context: Context,
    /// What the last read found.
    facts: Facts,
}

impl JujuSession {
    /// What has to be read for the policy to be judged.
    fn selection(&self) -> Selection {
        let policy = &self.policy;
        let flavour = self.client.peer.flavour;
        let reads_everything = self.context.reads_everything;
        // A leaver may hold a grant on any object.
        let includes_all_objects = reads_everything || !policy.offboarded.is_empty();
        let mut selection = Selection {
            includes_all_objects,
            detects_truncation: includes_all_objects,
            // This is the read for an import. The policy that it writes names the models' owners,
            // and is resolved against this same read.
            checks_owners: reads_everything && policy.rules.is_empty(),
            ..Selection::default()
        };
        for rule in &policy.rules {
            selection.objects.insert(rule.name.clone());
            // A `none` cannot be vouched for from a list that is cut short.
            selection.detects_truncation |= rule.name.kind == OFFER && rule.has_none();
            for assignment in &rule.assignments {
                selection
                    .principals
                    .insert(flavour.fold(&assignment.principal));
            }
        }
        for account in &policy.offboarded {
            // The server refuses a question about a name that it could not hold.
            if names::parse_user(&account.value).is_ok() {
                selection.principals.insert(flavour.fold(&account.value));
            }
        }
        selection
    }
}

#[async_trait]
impl Session for JujuSession {
    async fn read(&mut self) -> Result<State> {
        let mut selection = self.selection();
        let mut applier = None;
        if let Some(login) = &self.context.for_login {
            let login = read::parse_login(login, self.client.peer.flavour)?;
            selection.principals.insert(login.clone());
            applier = Some(login);
        }
        self.facts = read::facts(&self.client, &selection).await?;
        read::state_for_plan(&mut self.facts, &selection, applier.as_deref())
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        resolve::resolve(
            &self.policy,
            &self.facts,
            state,
            &self.context.options,
            problems,
        )
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        script::render(&self.policy, &self.facts, difference, &self.context.options)
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        let calls = script::plan_calls(self.facts.flavour, job.before, job.changes)
            .map_err(|cause| Error::new(ErrorKind::Refused, cause))?;
        apply::run(
            &self.client,
            &self.context,
            job,
            &self.facts,
            &calls,
            outcome,
        )
        .await
    }
}
