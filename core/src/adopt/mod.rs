//! Writing the roles and rules that describe a state, as an import does.
//!
//! | File | Step |
//! |---|---|
//! | [`imported_roles`] | decides whose access is written, and who becomes managed |
//! | [`holdings`] | sorts every entry into facts, such as "api has select" on these tables |
//! | [`roles`] | writes the roles and their memberships |
//! | [`cover`], [`candidates`] | name each fact's objects, which gives candidate rules |
//! | [`everyone`] | adds the rules for what everyone holds and lacks |
//! | [`templates`], [`profiles`] | shorten the result with placeholders and profiles |
//! | [`groups`] | writes the people who are in the same roles as a group |

mod candidates;
mod cover;
mod everyone;
mod facts;
mod groups;
mod holdings;
mod imported_roles;
mod profiles;
mod roles;
mod templates;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use self::imported_roles::ImportedRoles;
use crate::diff::out_of_scope;
use crate::draft::{Draft, DraftFuture, RuleList};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Everyone, Principal, PrincipalId, State};
use crate::options::Options;
use crate::rules::{Dialect, NamePart, Placeholder};
use crate::wanted::Wanted;
use crate::words::{did_you_mean, some_of};

/// A system as an import found it.
pub struct Reading<'a> {
    /// Everything that could be read.
    pub state: &'a State,
    /// What a policy with no `scope` has authority over.
    pub(crate) scope: &'a Wanted,
    /// The patterns for the principals to adopt. Without any, all are.
    pub(crate) roles: &'a [String],
    pub(crate) options: &'a Options,
}

impl Reading<'_> {
    /// Whether the user asked for the short form, with patterns that also grant on later objects.
    pub fn wants_patterns(&self) -> bool {
        self.options.imports_patterns
    }

    /// The principals that the user asked for, or `None` for all. `fold` spells a pattern as names
    /// are spelled.
    pub fn chosen(&self, fold: impl Fn(&str) -> String) -> Result<Option<BTreeSet<PrincipalId>>> {
        self.matching(fold, NamePart::matches)
    }

    /// The same in a system with a [`Dialect`].
    pub fn chosen_in(&self, dialect: &dyn Dialect) -> Result<Option<BTreeSet<PrincipalId>>> {
        self.matching(
            |text| dialect.principal_pattern(text),
            |part, name| part.matches_principal(dialect, name),
        )
    }

    /// Writes the sections that [`Rules`](crate::backend::Rules) reads. `attributes` gives a
    /// managed role's own keys.
    pub fn write_rules(
        &self,
        dialect: &dyn Dialect,
        attributes: impl Fn(&Principal, &mut Draft) -> Map<String, Value>,
        draft: &mut Draft,
    ) -> Result<()> {
        let state = self.state;
        let mut imported = ImportedRoles::new(self, dialect, draft)?;
        let holdings = holdings::gather(self, &mut imported, draft);
        let listable = roles::write(state, &mut imported, dialect, attributes, draft);

        let mut candidates = candidates::find(self, &imported, &holdings);
        let mut of_everyone = Vec::new();
        if let Some(everyone) = imported.everyone(state)
            && state.vocabulary.everyone == Everyone::Keyword
        {
            of_everyone = everyone::rules(state, everyone, &holdings, &candidates, draft);
        }

        // A grantee has to be declared, if only as external.
        for candidate in &candidates {
            if let Some(who) = state.find_principal(&candidate.rule.who)
                && !dialect.is_external_here(state.principal(who))
            {
                draft.role(state.name(who));
            }
        }

        templates::introduce(self, dialect, Placeholder::Schema, &mut candidates, draft);
        profiles::introduce(state, &mut candidates, draft);
        if Placeholder::all(&state.vocabulary).contains(&Placeholder::Database) {
            templates::introduce(self, dialect, Placeholder::Database, &mut candidates, draft);
        }
        draft.rules = templates::shorten(state, candidates, draft);
        draft.rules.extend(of_everyone);
        groups::introduce(state, dialect, &listable, draft);

        draft
            .notes
            .extend(out_of_scope(state, &holdings.out_of_scope_grants));
        if self.wants_patterns() {
            note_patterns(draft);
        }
        if !imported.is_everybody {
            accept_unlisted(draft);
        }
        Ok(())
    }

    /// A pattern that matches nobody is a mistake.
    fn matching(
        &self,
        fold: impl Fn(&str) -> String,
        matches: impl Fn(&NamePart, &str) -> bool,
    ) -> Result<Option<BTreeSet<PrincipalId>>> {
        if self.roles.is_empty() {
            return Ok(None);
        }
        let mut chosen = BTreeSet::new();
        for text in self.roles {
            let pattern = NamePart::unquoted(&fold(text));
            let mut is_found = false;
            for (id, principal) in self.state.principals() {
                if principal.exists && matches(&pattern, &principal.name) {
                    chosen.insert(id);
                    is_found = true;
                }
            }
            if !is_found {
                return Err(self.no_match(text));
            }
        }
        Ok(Some(chosen))
    }

    fn no_match(&self, pattern: &str) -> Error {
        let mut names = Vec::new();
        for (_, principal) in self.state.principals() {
            if principal.exists {
                names.push(&*principal.name);
            }
        }
        let help = did_you_mean(pattern, names)
            .unwrap_or("give a name, or a pattern such as 'app_*'".to_owned());
        Error::new(
            ErrorKind::Input,
            format!("no role or user matches `{pattern}`"),
        )
        .help(help)
    }
}

pub(crate) fn accept_unlisted(draft: &mut Draft) {
    let scope = draft.keys.entry("scope").or_insert(json!({}));
    scope["unlisted"] = json!("ignore");
}

/// Says what the short form grants beyond what the system would.
fn note_patterns(draft: &mut Draft) {
    let mut patterns = BTreeSet::new();
    for rule in &draft.rules {
        if rule.list != RuleList::Grants || rule.future == DraftFuture::Only || rule.is_inherited {
            continue;
        }
        for name in &rule.names {
            if name.ends_with('*') || rule.profile.is_some() {
                patterns.insert(format!("{} on {} {name}", rule.who, rule.key));
            }
        }
    }
    let patterns = if patterns.is_empty() {
        "none".to_owned()
    } else {
        some_of(patterns, 20)
    };
    draft.note(format!(
        "a pattern also grants on all that is created later and matches it, whoever creates it; a \
         pattern in `for_schemas` makes roles for each later schema. The grants by pattern are: \
         {patterns}"
    ));
}
