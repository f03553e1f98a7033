//! From the name of a role or user in a policy to the principal that it stands for.

use super::Resolver;
use super::context::RuleContext;
use super::missing::IfMissing;
use crate::model::{Everyone, ObjectId, PrincipalId};
use crate::problems::Problem;
use crate::rules::{Placeholder, RuleKind, undeclared};
use crate::source::{Span, Spanned};
use crate::wanted::Management;
use crate::words::did_you_mean;

/// What a rule does to a principal that it names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Intent {
    Give,
    Take,
}

impl Resolver<'_> {
    /// Whom the rule is about, with a placeholder standing for `container`.
    pub fn principals_of(
        &mut self,
        context: &RuleContext<'_>,
        container: Option<ObjectId>,
    ) -> Vec<PrincipalId> {
        let rule = context.rule;
        let if_missing = context.search.if_missing;
        let intent = if rule.verb == RuleKind::Revoke || context.is_expired {
            Intent::Take
        } else {
            Intent::Give
        };
        let needs_a_role =
            rule.verb == RuleKind::Own || (rule.verb == RuleKind::Grant && rule.grant_option);

        let mut principals = Vec::with_capacity(rule.who.len());
        for name in &rule.who {
            let found = if rule.verb == RuleKind::Forbid {
                self.existing_principal(name, container, if_missing)
            } else {
                self.grantee(name, container, intent, if_missing)
            };
            let Some(id) = found else {
                continue;
            };
            if needs_a_role && self.is_everyone_keyword(id) {
                let message = format!(
                    "`{}` is everyone, so it can neither own nor pass anything on",
                    name.value
                );
                self.problems.error(Problem::new(name.span, message));
            }
            principals.push(id);
        }
        for account in rule.accounts() {
            if let Some(id) = self.state.find_principal(&account.value) {
                principals.push(id);
            }
        }
        principals
    }

    /// A principal whose access a rule changes, which must be declared. `None` if the
    /// rule does nothing for it.
    pub fn grantee(
        &mut self,
        name: &Spanned<String>,
        container: Option<ObjectId>,
        intent: Intent,
        if_missing: IfMissing,
    ) -> Option<PrincipalId> {
        let id = self.principal_named(name, container)?;
        let principal = self.state.principal(id);
        let is_affected = match self.wanted.management(id) {
            Management::Offboarded(_) | Management::OtherTeams => false,
            Management::Absent { .. } if intent == Intent::Take => false,
            // An expired rule is no mistake once its role has left the policy, and still takes what
            // it gave.
            Management::Unmanaged if intent == Intent::Take && if_missing == IfMissing::Silent => {
                principal.exists
            }
            Management::Unmanaged if !self.rules.dialect.is_external_here(principal) => {
                if if_missing != IfMissing::Silent {
                    self.report_undeclared(id, name.span);
                }
                false
            }
            _ => self.check_will_exist(id, name.span, if_missing),
        };
        if is_affected { Some(id) } else { None }
    }

    fn report_undeclared(&self, id: PrincipalId, span: Span) {
        let mut declared = Vec::new();
        if self.problems.has_room() {
            for (other, principal) in self.state.principals() {
                if self.wanted.management(other) != Management::Unmanaged {
                    declared.push(&*principal.name);
                }
            }
        }
        let name = Spanned {
            value: self.state.name(id).to_owned(),
            span,
        };
        self.problems
            .error(undeclared(&name, self.state.principal(id).kind, declared));
    }

    /// A principal that must exist but need not be declared: a creator, a role that someone leaves,
    /// or one that `forbid` is about.
    pub fn existing_principal(
        &mut self,
        name: &Spanned<String>,
        container: Option<ObjectId>,
        if_missing: IfMissing,
    ) -> Option<PrincipalId> {
        let id = self.principal_named(name, container)?;
        if !self.check_will_exist(id, name.span, if_missing) {
            return None;
        }
        Some(id)
    }

    /// The principal that `name` stands for in `container`, whether it exists or not. `None` if the
    /// container's name makes no valid one, which is reported.
    pub fn principal_named(
        &mut self,
        name: &Spanned<String>,
        container: Option<ObjectId>,
    ) -> Option<PrincipalId> {
        let id = match container {
            Some(container) if self.placeholder_in(&name.value).is_some() => {
                let filled = self.fill_placeholders(&name.value, container);
                let filled = self.problems.accept(name.span, filled)?;
                self.state.intern(&filled)
            }
            _ => self.state.intern(&name.value),
        };
        if !self.state.principal(id).exists {
            self.state.principal_mut(id).kind = self.rules.dialect.kind_of(self.state.name(id));
        }
        self.wanted.named.insert(id);
        Some(id)
    }

    fn fill_placeholders(&self, template: &str, container: ObjectId) -> Result<String, String> {
        let vocabulary = &self.state.vocabulary;
        let mut written = template.to_owned();
        for level in self.state.self_and_containers(container) {
            let level = self.state.object(level);
            for placeholder in Placeholder::all(vocabulary) {
                if placeholder.kind(vocabulary) != Some(level.kind) {
                    continue;
                }
                // In `{database}.reader` it names the database itself, which may need quotes.
                if let Some(rest) = written.strip_prefix(Placeholder::Database.text())
                    && *placeholder == Placeholder::Database
                    && rest.starts_with('.')
                {
                    written = format!("{}{rest}", vocabulary.spell(level.name()));
                }
                written = written.replace(placeholder.text(), level.name());
            }
        }
        let filled = self.rules.dialect.principal(&written)?;
        // Otherwise a container's name could turn one role's rule into a grant to everyone.
        if let Some(everyone) = self.state.everyone
            && self.state.name(everyone) == filled
        {
            return Err(format!(
                "for {} `{}`, `{template}` would mean everyone; add a prefix or a suffix",
                self.state.kind(container).name,
                self.state.object(container).name(),
            ));
        }
        Ok(filled)
    }

    /// Returns whether the principal exists once the plan has run. If not, that is reported.
    pub fn check_will_exist(&self, id: PrincipalId, span: Span, if_missing: IfMissing) -> bool {
        let name = self.state.name(id);
        if let Management::Absent { span: declared, .. } = self.wanted.management(id) {
            self.report_missing(if_missing, || {
                Problem::new(span, format!("`{name}` is to be dropped"))
                    .related(declared, "it is `absent`")
                    .help("remove it here")
            });
            return false;
        }
        if !self.exists_or_is_managed(id) {
            self.report_missing(if_missing, || self.no_such_principal(name, span));
            return false;
        }
        true
    }

    fn no_such_principal(&self, name: &str, span: Span) -> Problem {
        let problem = Problem::new(span, format!("`{name}` does not exist on this server"));
        if self.problems.has_room()
            && let Some(suggestion) = self.suggest_principal(name)
        {
            return problem.help(suggestion);
        }
        problem.help("create it first; apply creates only the managed roles under `roles`")
    }

    /// "did you mean `api`?", if a principal that exists or is managed has nearly that name.
    pub fn suggest_principal(&self, written: &str) -> Option<String> {
        let mut known = Vec::new();
        for (id, principal) in self.state.principals() {
            if self.exists_or_is_managed(id) {
                known.push(&*principal.name);
            }
        }
        did_you_mean(written, known)
    }

    /// Whether the principal exists, or the plan will create it.
    pub fn exists_or_is_managed(&self, id: PrincipalId) -> bool {
        self.state.principal(id).exists || self.wanted.is_managed(id)
    }

    /// Whether the principal stands for everyone and is no real role, as PUBLIC in PostgreSQL.
    pub fn is_everyone_keyword(&self, id: PrincipalId) -> bool {
        Some(id) == self.state.everyone && self.state.vocabulary.everyone != Everyone::Role
    }
}
