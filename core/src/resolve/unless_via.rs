//! The roles, views and routines that a `forbid` rule's `unless_via` names.

use super::Resolver;
use super::context::RuleContext;
use super::missing::IfMissing;
use crate::model::{ObjectId, PrincipalId};
use crate::problems::Problem;
use crate::rules::{Rule, Via};
use crate::wanted::Avoided;
use crate::words::did_you_mean;

impl Resolver<'_> {
    /// What the rule's `unless_via` stands for, with a placeholder standing for `container`.
    pub fn find_avoided(
        &mut self,
        context: &RuleContext<'_>,
        container: Option<ObjectId>,
    ) -> Avoided {
        let mut avoided = Avoided::default();
        for via in &context.rule.unless_via {
            avoided
                .objects
                .extend(self.via_objects(via, context.search.databases));
            avoided.roles.extend(self.via_role(via));
            if let Some(role) = &via.role
                && self.placeholder_in(&role.value).is_some()
                && container.is_some()
            {
                avoided.roles.extend(self.principal_named(role, container));
            }
        }
        avoided
    }

    /// Reports each name that stands for nothing, or for both a role and an object.
    pub fn check_unless_via(&self, rule: &Rule, databases: &[ObjectId], if_missing: IfMissing) {
        for via in &rule.unless_via {
            let written = &via.written.value;
            let is_role = self.via_role(via).is_some();
            let is_object = !self.via_objects(via, databases).is_empty();
            if is_role && is_object {
                let message = format!("`{written}` is the name of both a role and an object");
                let help = "to mean the object, write it with a part in double quotes; to mean the \
                            role, rename one of them";
                self.problems
                    .error(Problem::new(via.written.span, message).help(help));
            } else if !is_role && !is_object && self.placeholder_in(written).is_none() {
                self.report_missing(if_missing, || self.no_such_via(via));
            }
        }
    }

    fn via_role(&self, via: &Via) -> Option<PrincipalId> {
        let id = self.state.find_principal(&via.role.as_ref()?.value)?;
        self.exists_or_is_managed(id).then_some(id)
    }

    fn via_objects(&self, via: &Via, databases: &[ObjectId]) -> Vec<ObjectId> {
        let Some(name) = &via.object else {
            return Vec::new();
        };
        let state = &*self.state;
        let mut objects = self.anything_named(name, databases);
        objects.retain(|&id| state.vocabulary.lies_beside_tables(state.object(id).kind));
        objects
    }

    fn no_such_via(&self, via: &Via) -> Problem {
        let written = &via.written.value;
        let message = format!("there is no role, view or routine `{written}`");
        let mut suggestion = None;
        if self.problems.wants_suggestions() {
            let dependencies = self.state.dependencies.all.iter();
            let dependents = dependencies.map(|each| self.state.path(each.dependent));
            suggestion = self
                .suggest_principal(written)
                .or_else(|| did_you_mean(written, dependents));
        }
        Problem::new(via.written.span, message)
            .maybe_help(suggestion)
            .fallback_help("write a role by its name, and a view or a routine with its schema")
    }
}
