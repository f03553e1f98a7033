//! One controller and one login on it, as the core drives them.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Draft, Job, Outcome, Problems, ReadRequest, Reading, Rendered, Resolution,
    SecretSources, Section, Session, Snapshot, Target, Vocabulary, async_trait,
};
use regrant_core::{Options, Result};

use crate::connect::Client;
use crate::facts::Facts;
use crate::observe::Observer;
use crate::script::Call;
use crate::section::TargetPolicy;
use crate::{apply, import, resolve, script, self_grants};

/// One of a policy's `juju` targets. It holds no connection.
///
/// The default one has no rules, and takes its connection from the `JUJU_*` variables or the
/// client's files.
#[derive(Default)]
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
    type Facts = Facts;
    type Steps = Vec<Call>;
    type Session = JujuSession;

    async fn connect(&self, context: Context) -> Result<JujuSession> {
        let client = Client::connect(&self.policy.connection, &context.options).await?;
        Ok(JujuSession {
            policy: self.policy.clone(),
            client,
            context,
        })
    }

    fn vocabulary(&self, facts: &Facts) -> Arc<Vocabulary> {
        self_grants::vocabulary(facts.flavour)
    }

    fn reopen(
        &self,
        stored: Snapshot<Facts>,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<Snapshot<Facts>> {
        // The state follows from the facts, and is built again.
        let (_, mut facts) = stored.into_parts();
        facts.is_from_snapshot = true;
        let policy = &self.policy;
        Observer { policy, options }.reopen(facts, request)
    }

    fn passwords(&self) -> SecretSources {
        self.policy.passwords()
    }

    fn resolve(
        &self,
        snapshot: &Snapshot<Facts>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution {
        resolve::resolve(&self.policy, snapshot, options, problems)
    }

    fn render(
        &self,
        facts: &Facts,
        difference: &Difference<'_>,
        options: &Options,
    ) -> Rendered<Vec<Call>> {
        script::render(&self.policy, facts, difference, options)
    }

    fn import(&self, facts: &Facts, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        import::write(facts, reading, draft)
    }
}

/// A login on one controller.
pub(crate) struct JujuSession {
    policy: Arc<TargetPolicy>,
    client: Client,
    context: Context,
}

impl JujuSession {
    fn observer(&self) -> Observer<'_> {
        Observer {
            policy: &self.policy,
            options: &self.context.options,
        }
    }
}

#[async_trait]
impl Session for JujuSession {
    type Facts = Facts;
    type Steps = Vec<Call>;

    async fn read(&mut self, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        self.observer().read(&self.client, request).await
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        facts: &Facts,
        calls: &Vec<Call>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        apply::run(&self.client, &self.context, job, facts, calls, outcome).await?;
        apply::check_returned_grants(&self.client, self.observer(), calls, outcome).await
    }
}
