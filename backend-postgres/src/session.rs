//! One login on one server.

use regrant_core::backend::{Context, Difference, Job, Outcome, Problems, Script, Session, State, Wanted, async_trait};
use regrant_core::{Error, Result};

use crate::attributes::{PASSWORD, hide_custom_settings};
use crate::connect::{Connection, Settings};
use crate::read::Facts;
use crate::section::Server;
use crate::{apply, password, read, script};

pub(crate) struct Login {
    pub server: Server,
    pub settings: Settings,
    pub context: Context,
    /// To the configured database. It is between transactions whenever it is here.
    pub home: Option<Connection>,
    /// What the last read found besides the state.
    pub facts: Facts,
}

impl Login {
    pub async fn open(server: Server, settings: Settings, context: Context) -> Result<Self> {
        // Who can reach what does not depend on passwords, so a review needs none of them.
        let variables = server
            .rules
            .attributes()
            .filter_map(|(_, attributes)| attributes.get(PASSWORD))
            .filter(|_| !context.reads_everything);
        Error::all(variables.filter_map(|variable| context.options.environment.require(variable, PASSWORD).err()))?;
        let home = Some(settings.connect(None).await?);
        Ok(Self { server, settings, context, home, facts: Facts::default() })
    }

    /// The connection to the configured database. One that is not put back is closed, which rolls its work back.
    pub async fn take_home(&mut self) -> Result<Connection> {
        match self.home.take().filter(|home| !home.is_closed()) {
            Some(home) => Ok(home),
            None => self.settings.connect(None).await,
        }
    }

    /// Whether `role` has the password in `variable`, as far as `facts` can tell.
    pub fn has_password(&self, facts: &Facts, role: &str, variable: &str) -> bool {
        match (&facts.verifiers, self.context.options.environment.get(variable)) {
            (Some(verifiers), Some(wanted)) => {
                verifiers.get(role).is_some_and(|stored| password::matches(stored, role, wanted))
            }
            _ => true,
        }
    }
}

#[async_trait]
impl Session for Login {
    async fn read(&mut self) -> Result<State> {
        // A connection may have been lost while a person was reading the plan, and only using it shows that.
        let is_old = self.facts.major != 0 && self.home.is_some();
        let home = if is_old { self.settings.connect(None).await? } else { self.take_home().await? };
        let (state, facts) = read::everything(self, &home).await?;
        (self.home, self.facts) = (Some(home), facts);
        Ok(state)
    }

    fn wanted(&self, state: &mut State, problems: &Problems) -> Wanted {
        let wanted = self.server.rules.resolve(state, &self.context, problems);
        for (id, variable) in wanted.attributes().filter_map(|(id, attributes)| Some((id, attributes.get(PASSWORD)?))) {
            let name = state.name(id);
            if !self.context.options.rotate_passwords.iter().any(|role| role == name)
                && self.has_password(&self.facts, name, variable)
            {
                state.principal_mut(id).set(PASSWORD, variable);
            }
        }
        for (id, stated) in wanted.attributes() {
            hide_custom_settings(&mut state.principal_mut(id).attributes, stated);
        }
        // The row that a role's creator gets is the system's only while the creator goes on managing roles.
        let keeps_createrole = |id| {
            wanted
                .attributes()
                .any(|(other, attributes)| other == id && attributes.get("createrole").is_some_and(|on| on == "true"))
        };
        for row in state.memberships.iter_mut().filter(|row| row.is_fixed && row.options.admin) {
            let steps_down = self.facts.leavers.contains_key(&row.member)
                || (wanted.is_managed(row.member) && !keeps_createrole(row.member));
            row.is_fixed = !(steps_down && self.facts.is_superuser);
        }
        wanted
    }

    fn script(&self, difference: &Difference<'_>) -> Script {
        let setup = script::Setup {
            facts: &self.facts,
            options: &self.context.options,
            hashes_passwords: self.server.hashes_passwords,
            logs_in_by_password: self.settings.has_password(),
        };
        script::write(&setup, difference)
    }

    async fn apply(&mut self, job: &Job<'_>, outcome: &mut Outcome) -> Result<()> {
        apply::run(self, job, outcome).await
    }
}
