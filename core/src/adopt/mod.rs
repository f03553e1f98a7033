//! Writing the roles and rules that describe a state, as an import does.

mod cast;
mod cover;
mod everyone;
mod holdings;
mod profiles;
mod roles;
mod templates;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use self::cast::Cast;
use crate::diff::out_of_scope;
use crate::draft::{Draft, Reach, RuleList};
use crate::error::{Error, ErrorKind, Result};
use crate::model::Everyone;
use crate::model::{Principal, PrincipalId, State};
use crate::options::Options;
use crate::rules::{Dialect, Part};
use crate::wanted::Wanted;
use crate::words::{did_you_mean, some_of};

pub(crate) fn accept_unlisted(draft: &mut Draft) {
    draft.keys.entry("scope").or_insert_with(|| json!({}))["unlisted"] = json!("ignore");
}

/// What the short form grants beyond what the system would.
fn note_patterns(draft: &mut Draft) {
    let mut patterns = BTreeSet::new();
    for rule in draft
        .rules
        .iter()
        .filter(|rule| rule.list == RuleList::Grants && rule.reach != Reach::Future)
    {
        for name in rule
            .names
            .iter()
            .filter(|name| name.ends_with('*') || rule.profile.is_some())
        {
            patterns.insert(format!("{} on {} {name}", rule.who, rule.key));
        }
    }
    draft.note(format!(
        "a pattern also grants on all that is created later and matches it, whoever creates it; a pattern in \
         `for_schemas` makes roles for each later schema. The grants by pattern are: {}",
        if patterns.is_empty() { "none".to_owned() } else { some_of(patterns, 20) }
    ));
}

/// A system as an import found it.
#[non_exhaustive]
pub struct Reading<'a> {
    /// Everything that could be read.
    pub state: &'a State,
    /// What a policy with no `scope` has authority over.
    pub(crate) scope: &'a Wanted,
    pub(crate) roles: &'a [String],
    pub(crate) options: &'a Options,
}

impl Reading<'_> {
    /// The principals that the user asked for, or `None` for all. `fold` spells a pattern as names are spelled.
    pub fn chosen(&self, fold: impl Fn(&str) -> String) -> Result<Option<BTreeSet<PrincipalId>>> {
        self.matching(fold, Part::matches)
    }

    fn matching(
        &self,
        fold: impl Fn(&str) -> String,
        matches: impl Fn(&Part, &str) -> bool,
    ) -> Result<Option<BTreeSet<PrincipalId>>> {
        let existing = || {
            self.state
                .principals()
                .filter(|(_, principal)| principal.exists)
        };
        let mut chosen = BTreeSet::new();
        for text in self.roles {
            let pattern = Part::unquoted(&fold(text));
            let found: Vec<_> = existing()
                .filter(|(_, principal)| matches(&pattern, &principal.name))
                .collect();
            if found.is_empty() {
                let near = did_you_mean(text, existing().map(|(_, principal)| &*principal.name));
                return Err(Error::new(
                    ErrorKind::Input,
                    format!("no role or user matches `{text}`"),
                )
                .help(near.unwrap_or("give a name, or a pattern such as 'app_*'".to_owned())));
            }
            chosen.extend(found.into_iter().map(|(id, _)| id));
        }
        Ok((!self.roles.is_empty()).then_some(chosen))
    }

    /// Writes the sections that [`Rules`](crate::backend::Rules) reads. `attributes` gives a managed role's own keys.
    pub fn write_rules(
        &self,
        dialect: &dyn Dialect,
        attributes: impl Fn(&Principal, &mut Draft) -> Map<String, Value>,
        draft: &mut Draft,
    ) -> Result<()> {
        let mut cast = Cast::new(self, dialect, draft)?;
        let holdings = holdings::gather(self, &mut cast, draft);
        roles::write(self.state, &mut cast, dialect, attributes, draft);
        let mut pieces = cover::pieces(self, &cast, &holdings);
        let everyone = self.state.everyone.filter(|id| {
            cast.chosen.contains(id) && self.state.vocabulary.everyone != Everyone::Role
        });
        let further = everyone.map(|id| everyone::rules(self.state, id, &holdings, &pieces, draft));
        for who in pieces
            .iter()
            .filter_map(|piece| self.state.find_principal(&piece.rule.who))
        {
            if !dialect.is_external_here(self.state.principal(who)) {
                draft.role(self.state.name(who));
            }
        }
        templates::introduce(self, dialect, &mut pieces, draft);
        profiles::introduce(self.state, &mut pieces, draft);
        draft.rules = templates::shorten(self.state, pieces, draft);
        draft.rules.extend(further.into_iter().flatten());
        draft.notes.extend(out_of_scope(self.state, &cast.strays));
        if self.options.imports_patterns {
            note_patterns(draft);
        }
        if !cast.is_whole {
            accept_unlisted(draft);
        }
        Ok(())
    }
}
