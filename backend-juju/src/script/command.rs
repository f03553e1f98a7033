//! Each step as the `juju` command that does the same.

use super::step::{Request, Step};
use crate::kinds::{CLOUD, CONTROLLER};
use crate::names::shell::juju;

impl Step {
    /// `alias` is the controller's name in the Juju client. Without it, the command goes to the
    /// current controller.
    pub fn command(&self, alias: Option<&str>) -> String {
        let user = self.principal.as_str();
        match self.request() {
            Request::Access {
                action,
                level,
                object,
            } => match object.kind {
                CONTROLLER => juju(action, alias, &[user, level]),
                CLOUD => juju(
                    &format!("{action}-cloud"),
                    alias,
                    &[user, level, &object.text],
                ),
                _ => juju(action, alias, &[user, level, &object.text]),
            },
            Request::DisableUser => juju("disable-user", alias, &[user]),
            Request::Tuple(tuple) => {
                let subcommand = if self.narrows() {
                    "jaas remove-permission"
                } else {
                    "jaas add-permission"
                };
                juju(
                    subcommand,
                    alias,
                    &[&tuple.subject, &tuple.relation, &tuple.target],
                )
            }
        }
    }
}
