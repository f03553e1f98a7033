//! The inherited grants that a rule gives or ends.
//!
//! An inherited grant is made on the system, a database or a schema, and cannot leave anything out.
//! So it goes on the widest container that the rule and the scope leave whole. Say the database
//! `shop` has the schemas `sales` and `hr`, and a rule with `inherited: true` is about tables:
//!
//! | Rule | The system | `shop` | `sales` | `hr` |
//! |---|---|---|---|---|
//! | grant on `*.*.*` | granted | | | |
//! | grant on `shop.*.*` | | granted | | |
//! | grant on `shop.*.*` except `shop.hr` | | withdrawn, if it exists | granted | |
//! | revoke on `shop.*.*` | | revoked | withdrawn, if it exists | withdrawn, if it exists |
//!
//! A grant on `shop.sales.*` except `shop.sales.cards` is a mistake.

use super::Resolver;
use super::context::{Findings, RuleContext};
use super::left_out::LeftOut;
use crate::model::{KindId, ObjectId, Presence};
use crate::problems::Problem;
use crate::rules::{NamePart, Placeholder, RuleKind, Selection};
use crate::wanted::Effect;

impl Resolver<'_> {
    pub fn resolve_inherited<'r>(
        &mut self,
        context: &RuleContext<'r>,
        selection: &'r Selection,
        findings: &mut Findings<'r>,
    ) {
        for name in &selection.names {
            let mut depth = name.parts.len().saturating_sub(1);
            // A profile is about each schema on its own.
            while !context.rule.has_profile
                && matches!(name.parts[..depth].last(), Some(NamePart::Any))
            {
                depth -= 1;
            }
            let mut containers = self.find_containers(name, selection.kind, depth, &context.search);
            containers.retain(|container| container.is_none_or(|id| self.takes_grants(id)));
            if !containers.is_empty() {
                findings.matched.push(name);
            }
            for container in containers {
                self.set_inherited(context, selection, container);
            }
        }
    }

    /// What lies in a database that comes from elsewhere inherits nothing.
    fn takes_grants(&self, container: ObjectId) -> bool {
        !self.state.comes_from_elsewhere(container)
    }

    fn is_passed_over(&self, context: &RuleContext<'_>, container: ObjectId) -> bool {
        self.is_wholly_excepted(context, container) || self.is_wholly_out_of_scope(container)
    }

    /// Records what the rule asks of all the selection's objects in `container`, or in the system.
    fn set_inherited(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: Option<ObjectId>,
    ) {
        if container.is_some_and(|id| self.is_passed_over(context, id)) {
            return;
        }
        let kind = selection.kind;
        if self.has_role_for_each_part(context, kind, container) {
            return self.set_inherited_in_each_part(context, selection, container);
        }
        let by_rule = self.left_out_by(&context.rule.except, kind, container);
        let by_scope = self.left_out_of_scope(kind, container);
        let is_in_scope = matches!(by_scope, LeftOut::Nothing);
        match by_rule.or(by_scope) {
            LeftOut::Nothing => {
                let stand_in = self.state.stand_in(container, kind, Presence::Inherited);
                self.attach_to_stand_in(context, selection, stand_in, context.effect());
                if context.rule.verb == RuleKind::Revoke {
                    self.withdraw_within(context, selection, container);
                }
            }
            LeftOut::Containers => {
                self.set_inherited_in_each_part(context, selection, container);
                // The rule may have made its grant here before it had the exception.
                if context.rule.verb == RuleKind::Grant
                    && let Some(wider) =
                        self.state
                            .find_stand_in(container, kind, Presence::Inherited)
                {
                    self.end_wider_grant(context, selection, wider, is_in_scope);
                }
            }
            LeftOut::Object(span) => {
                let plural = self.state.vocabulary.kind(kind).plural;
                let message = format!("an inherited grant cannot leave out single {plural}");
                let problem = Problem::new(context.rule.span, message)
                    .related(span, "this leaves some out")
                    .help("leave out their whole container, or remove `inherited`");
                self.problems.error(problem);
            }
        }
    }

    /// Takes back the grant on `wider`, or says that an expiry cannot.
    fn end_wider_grant(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        wider: ObjectId,
        is_in_scope: bool,
    ) {
        let effect = if context.is_expired {
            context.effect()
        } else {
            Effect::Withdraw { option_only: false }
        };
        if is_in_scope {
            return self.attach_to_stand_in(context, selection, wider, effect);
        }
        if !context.is_expired {
            return;
        }
        let clause = self.clause_for_all_in(context, selection, wider, effect);
        for entry in self.state.entries(wider) {
            if clause.is_about(entry.grantee) && entry.privileges.overlaps(clause.privileges) {
                let why = format!(
                    "an expiry cannot be finished: the grant to {} on {} also reaches out of \
                     scope; widen `scope`, or revoke it by hand",
                    self.state.name(entry.grantee),
                    self.state.describe(wider),
                );
                self.wanted.cannot_verify(clause.span, why);
            }
        }
    }

    /// Whether the rule's placeholder stands for the databases or the schemas in `container`.
    fn has_role_for_each_part(
        &self,
        context: &RuleContext<'_>,
        kind: KindId,
        container: Option<ObjectId>,
    ) -> bool {
        let vocabulary = &self.state.vocabulary;
        match (context.placeholder, container) {
            (Some(_), None) => vocabulary.is_in_database(kind),
            (Some(Placeholder::Schema), Some(id)) => {
                self.state.is_database(id) && vocabulary.is_in_schema(kind)
            }
            _ => false,
        }
    }

    fn set_inherited_in_each_part(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: Option<ObjectId>,
    ) {
        for part in self.parts_of(container) {
            self.set_inherited(context, selection, Some(part));
        }
    }

    /// A narrower inherited grant would outlast the one that is revoked, so it goes too.
    fn withdraw_within(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        container: Option<ObjectId>,
    ) {
        for part in self.parts_of(container) {
            let narrower =
                self.state
                    .find_stand_in(Some(part), selection.kind, Presence::Inherited);
            if let Some(narrower) = narrower {
                let withdraw = Effect::Withdraw { option_only: false };
                self.attach_to_stand_in(context, selection, narrower, withdraw);
            }
            self.withdraw_within(context, selection, Some(part));
        }
    }

    /// The system's own databases in scope, or the schemas of a database.
    fn parts_of(&self, container: Option<ObjectId>) -> Vec<ObjectId> {
        let mut parts = match container {
            Some(database) => self.user_schemas(database),
            None => self.all_databases(),
        };
        parts.retain(|&id| self.wanted.is_in_scope(id) && self.takes_grants(id));
        parts
    }

    fn attach_to_stand_in(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        stand_in: ObjectId,
        effect: Effect,
    ) {
        let clause = self.clause_for_all_in(context, selection, stand_in, effect);
        self.attach(context, selection, clause, &[stand_in]);
    }
}
