//! A server as the core drives it. Only `connect` talks to the server.

use std::sync::Arc;

use regrant_core::backend::{
    Context, Difference, Draft, Problems, ReadRequest, Reading, Rendered, Resolution,
    SecretSources, Snapshot, Target, Vocabulary, async_trait,
};
use regrant_core::{Options, Result};

use crate::facts::Facts;
use crate::script::{self, PasswordFormat, Steps};
use crate::section::Server;
use crate::session::Login;
use crate::{import, powers, read, resolve};

#[async_trait]
impl Target for Server {
    type Facts = Facts;
    type Steps = Steps;
    type Session = Login;

    async fn connect(&self, context: Context) -> Result<Login> {
        Login::open(self, context).await
    }

    fn vocabulary(&self, facts: &Facts) -> Arc<Vocabulary> {
        Arc::new(powers::vocabulary(facts.major))
    }

    fn reopen(
        &self,
        stored: Snapshot<Facts>,
        request: &ReadRequest,
        options: &Options,
    ) -> Result<Snapshot<Facts>> {
        read::reopen(&self.rules, stored, request, options)
    }

    fn passwords(&self) -> SecretSources {
        self.references.passwords.clone()
    }

    fn resolve(
        &self,
        snapshot: &Snapshot<Facts>,
        options: &Options,
        problems: &Problems,
    ) -> Resolution {
        resolve::resolve(self, snapshot, options, problems)
    }

    fn render(
        &self,
        facts: &Facts,
        difference: &Difference<'_>,
        options: &Options,
    ) -> Rendered<Steps> {
        let password_format = if self.hashes_passwords {
            PasswordFormat::Verifier
        } else {
            PasswordFormat::Plain
        };
        script::render(&script::Input {
            facts,
            difference,
            options,
            passwords: &self.references.passwords,
            password_format,
        })
    }

    fn import(&self, _facts: &Facts, reading: &Reading<'_>, draft: &mut Draft) -> Result<()> {
        import::write(reading, draft)
    }
}
