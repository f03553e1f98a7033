//! From a live system to a policy whose plan is empty.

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
use crate::backend::Backend;
use crate::diff::{Diff, diff};
use crate::draft::{Draft, Reach, RuleList};
use crate::drafted::Drafted;
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Principal, PrincipalId, State};
use crate::options::{Context, Event, Options};
use crate::plan::{out_of_scope, unlisted};
use crate::policy::Policy;
use crate::problems::Problems;
use crate::rules::{Dialect, Part};
use crate::wanted::Wanted;
use crate::words::{did_you_mean, some_of};

/// Reads the system that the usual variables name, changes nothing, and writes a policy whose plan is empty.
///
/// `roles` are patterns for the principals to adopt; without any, all are. `target` names the policy's target.
pub async fn import(
    backend: &dyn Backend,
    target: Option<&str>,
    roles: &[String],
    options: &Options,
) -> Result<Drafted> {
    let context = Context {
        reads_everything: true,
        ..Context::new(options, target.unwrap_or(backend.key()))
    };
    context.report(Event::Reading);
    let drafted = context
        .options
        .stop
        .cut_short(read_and_write(backend, target, roles, &context))
        .await;
    context.report(Event::Finished);
    drafted
}

async fn read_and_write(
    backend: &dyn Backend,
    target: Option<&str>,
    roles: &[String],
    context: &Context,
) -> Result<Drafted> {
    let blank = Policy::from_json(
        &json!({ "version": 1, backend.key(): { &context.target: {} } }),
        &[backend],
    )?;
    let mut session = blank.targets[0].target.connect(context.clone()).await?;
    let mut state = session.read().await?;
    let scope = session.wanted(&mut state, &Problems::default());
    drop(session);

    let name = state
        .default_database
        .map_or(backend.key(), |id| state.object(id).name())
        .to_owned();
    let mut draft = Draft {
        name,
        notes: state.blind_spots.clone(),
        ..Draft::default()
    };
    if state.is_identity_hidden {
        draft.note(
            "this login may not read the server's identity, so the policy has no `identity`"
                .to_owned(),
        );
    } else {
        draft
            .keys
            .insert("identity".to_owned(), json!(state.identity));
    }
    let wants_patterns = context.options.imports_patterns;
    backend.import(
        &Reading {
            state: &state,
            scope: &scope,
            roles,
            wants_patterns,
        },
        &mut draft,
    )?;
    draft.name = target.map_or(draft.name, str::to_owned);
    let heading = format!("Imported from {}.", state.description);
    let write = |draft| {
        Drafted::write(
            &heading,
            vec![(backend.key(), draft)],
            Vec::new(),
            &[backend],
        )
    };
    let (mut drafted, policy) = write(draft.clone())?;

    // Against the same reading, so that a change on a busy server is not taken for a fault in the policy.
    let mut session = policy.targets[0].target.connect(context.clone()).await?;
    if state.vocabulary.selectors.is_empty() {
        // A backend without the shared rules may resolve its own against more than a state holds.
        state = session.read().await?;
    }
    let problems = Problems::default();
    let wanted = session.wanted(&mut state, &problems);
    let Diff {
        changes, unjudged, ..
    } = diff(&state, &wanted, &problems);
    if !unlisted(&state, &wanted, &unjudged).is_empty() {
        draft
            .note("`scope.unlisted: ignore` accepts the access that this policy cannot state; a plan lists who has it");
        accept_unlisted(&mut draft);
        (drafted, _) = write(draft)?;
    }
    if problems.has_errors() {
        return Err(Error::from_problems(problems.take(), &policy.sources));
    }
    let inexact: BTreeSet<String> = changes
        .iter()
        .map(|change| match change.objects.first() {
            Some(&object) => format!(
                "{} on {}",
                state.name(change.principal),
                state.describe_fully(object)
            ),
            None => state.name(change.principal).to_owned(),
        })
        .collect();
    if inexact.is_empty() {
        return Ok(drafted);
    }
    Err(Error::new(
        ErrorKind::Failed,
        format!("the imported policy would change the access of {}", some_of(inexact, 5)),
    )
    .help("no policy is printed unless it is exact; adopt the other roles with --role, and report this as a bug"))
}

fn accept_unlisted(draft: &mut Draft) {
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
    scope: &'a Wanted,
    roles: &'a [String],
    wants_patterns: bool,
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
        let everyone = self
            .state
            .everyone
            .filter(|id| cast.chosen.contains(id) && !self.state.vocabulary.has_users);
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
        if self.wants_patterns {
            note_patterns(draft);
        }
        if !cast.is_whole {
            accept_unlisted(draft);
        }
        Ok(())
    }
}
