//! What a rule asks on the existing objects that it has matched.

use super::Resolver;
use super::context::RuleContext;
use super::matches::{GroupKey, Match};
use crate::model::{KindId, ObjectId, PrincipalId, Privileges};
use crate::problems::Problem;
use crate::rules::{Future, Rule, RuleKind, Selection};
use crate::source::Spanned;
use crate::wanted::{Clause, Effect};

impl Resolver<'_> {
    /// Records what a rule of `grants`, `revoke` or `owners` asks on objects that it has matched in
    /// the same way.
    pub fn resolve_group(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        key: GroupKey,
        objects: Vec<ObjectId>,
    ) {
        let rule = context.rule;
        let principals = self.principals_of(context, key.container);
        let privileges = self.privileges(rule, selection, key.kind);
        let gives = rule.verb == RuleKind::Own || context.grants();
        if gives && rule.future != Future::Only {
            match key.matched {
                Match::Named => self.warn_of_open_parents(context, &objects),
                Match::Skipped => self.wanted.skipped.extend(&objects),
                Match::TakenBack => {}
            }
        }

        if rule.verb == RuleKind::Own {
            if key.matched == Match::Named && rule.future != Future::Only {
                for owner in principals {
                    self.want_owner(rule, owner, &objects);
                }
            }
            return;
        }
        let Some(effect) = effect_on_existing(context, key.matched) else {
            return;
        };
        if rule.verb == RuleKind::Revoke && effect != Effect::Spare {
            self.withdraw_from_columns(rule, selection, &principals, &objects);
        }
        let clause = Clause {
            principals,
            privileges,
            effect,
            span: rule.span,
        };
        self.attach(context, selection, clause, &objects);
    }

    /// Attaches a clause to objects of one kind. In a grant of `all`, users get one of their own,
    /// without what only a role can hold.
    pub fn attach(
        &mut self,
        context: &RuleContext<'_>,
        selection: &Selection,
        mut clause: Clause,
        objects: &[ObjectId],
    ) {
        let state = &*self.state;
        if context.grants()
            && selection.privileges.all
            && let Some(&first) = objects.first()
            && !state.kind(first).only_for_roles.is_empty()
        {
            let kind = state.kind(first);
            let named = Vec::from_iter(selection.privileges.named.iter().map(|name| name.value));
            let mut for_users = clause.clone();
            for_users.privileges -= kind.only_for_roles - kind.set(&named);
            for_users
                .principals
                .retain(|&id| state.principal(id).is_user());
            clause
                .principals
                .retain(|&id| !state.principal(id).is_user());
            if !for_users.principals.is_empty() {
                self.wanted.attach(for_users, objects.iter().copied());
            }
        }
        self.wanted.attach(clause, objects.iter().copied());
    }

    /// A `revoke` on a table also takes what is held on its columns, unless a rule gives that.
    fn withdraw_from_columns(
        &mut self,
        rule: &Rule,
        selection: &Selection,
        principals: &[PrincipalId],
        tables: &[ObjectId],
    ) {
        let Some(column_kind) = self.state.vocabulary.column else {
            return;
        };
        let clause = Clause {
            principals: principals.to_vec(),
            privileges: self.privileges(rule, selection, column_kind),
            effect: Effect::Withdraw {
                option_only: rule.grant_option,
            },
            span: rule.span,
        };
        let columns = tables.iter().flat_map(|&id| self.state.columns(id));
        self.wanted.attach(clause, columns);
    }

    /// Stops at the first object that another rule gives to someone else.
    pub fn want_owner(&mut self, rule: &Rule, owner: PrincipalId, objects: &[ObjectId]) {
        for &id in objects {
            if !self.state.kind(id).has_owner {
                continue;
            }
            let earlier = self.wanted.owners.insert(
                id,
                Spanned {
                    value: owner,
                    span: rule.span,
                },
            );
            if let Some(earlier) = earlier
                && earlier.value != owner
            {
                let message = format!("{} is given two owners", self.state.describe_fully(id));
                let problem = Problem::new(rule.span, message)
                    .related(earlier.span, "the other")
                    .help("leave it out of one rule with `except`");
                self.problems.error(problem);
                return;
            }
        }
    }

    /// What the selection's privileges mean on an object of `kind`.
    ///
    /// A grant's `all` may leave rare and powerful privileges out. Whoever takes or forbids all
    /// means those too.
    pub fn privileges(&self, rule: &Rule, selection: &Selection, kind: KindId) -> Privileges {
        let kind = self.state.vocabulary.kind(kind);
        let mut privileges = if !selection.privileges.all {
            Privileges::NONE
        } else if rule.verb == RuleKind::Grant {
            kind.all
        } else {
            Privileges::first(kind.privileges.len())
        };
        for name in &selection.privileges.named {
            if let Some(privilege) = kind.find(name.value) {
                privileges |= privilege;
            }
        }
        privileges
    }
}

/// What a `grants` or `revoke` rule asks on an object that exists, if anything.
fn effect_on_existing(context: &RuleContext<'_>, matched: Match) -> Option<Effect> {
    let with_option = context.rule.grant_option;
    let is_future_only = context.rule.future == Future::Only;
    if context.grants() {
        return Some(match matched {
            Match::Named if !is_future_only => context.effect(),
            // An object that a grant passes over keeps what the grant would give.
            Match::Named | Match::Skipped => Effect::Keep { with_option },
            Match::TakenBack => Effect::Withdraw { option_only: false },
        });
    }
    if is_future_only {
        return None;
    }
    Some(match matched {
        Match::Named => context.effect(),
        Match::Skipped => Effect::Spare,
        Match::TakenBack => Effect::Withdraw {
            option_only: with_option,
        },
    })
}
