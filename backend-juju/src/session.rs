//! One controller and one login on it, as the core drives them.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Coverage, Difference, Draft, Job, Outcome, Problems, ReadRequest, Reading, Rendered,
    Resolution, Section, Session, Snapshot, Target, Vocabulary, async_trait,
};
use regrant_core::{Options, Result};

use crate::connect::Client;
use crate::facts::Facts;
use crate::kinds::{self, OFFER};
use crate::read::{self, Selection};
use crate::script::Call;
use crate::section::TargetPolicy;
use crate::{apply, import, names, resolve, script};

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

    fn vocabulary(&self, _facts: &Facts) -> Arc<Vocabulary> {
        kinds::vocabulary()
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
    /// What has to be read for the policy to be judged.
    fn selection(&self, coverage: Coverage) -> Selection {
        let policy = &self.policy;
        let flavour = self.client.peer.flavour;
        let reads_everything = coverage == Coverage::Everything;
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
    type Facts = Facts;
    type Steps = Vec<Call>;

    async fn read(&mut self, request: &ReadRequest) -> Result<Snapshot<Facts>> {
        let selection = self.selection(request.coverage);
        read::snapshot(&self.client, selection, request.for_login.as_deref()).await
    }

    async fn apply(
        &mut self,
        job: &Job<'_>,
        facts: &Facts,
        calls: &Vec<Call>,
        outcome: &mut Outcome,
    ) -> Result<()> {
        apply::run(&self.client, &self.context, job, facts, calls, outcome).await
    }
}
