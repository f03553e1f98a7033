//! From a live system to a policy whose plan is empty.

mod cover;
mod everyone;
mod holdings;
mod profiles;
mod roles;
mod templates;

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};
use wildmatch::WildMatch;

use crate::backend::Backend;
use crate::diff::diff;
use crate::draft::{Draft, Drafted, can_name};
use crate::error::{Error, ErrorKind, Result};
use crate::model::{Origin, Principal, PrincipalId, State};
use crate::options::{Context, Event, Options};
use crate::plan::out_of_scope;
use crate::policy::Policy;
use crate::problems::Problems;
use crate::rules::Dialect;
use crate::wanted::Wanted;
use crate::words::{count, did_you_mean, some_of};

/// Reads the system that the usual variables name, changes nothing, and writes a policy whose plan is empty.
///
/// `roles` are patterns for the principals to adopt; without any, all are. `target` names the policy's target.
pub async fn import(
    backend: &dyn Backend,
    target: Option<&str>,
    roles: &[String],
    options: &Options,
) -> Result<Drafted> {
    let context = Context { reads_everything: true, ..Context::new(options, target.unwrap_or(backend.key())) };
    context.report(Event::Reading);
    let drafted = context.options.stop.cut_short(read_and_write(backend, target, roles, &context)).await;
    context.report(Event::Finished);
    drafted
}

async fn read_and_write(
    backend: &dyn Backend,
    target: Option<&str>,
    roles: &[String],
    context: &Context,
) -> Result<Drafted> {
    let blank = Policy::from_json(&json!({ "version": 1, backend.key(): { &context.target: {} } }), &[backend])?;
    let mut session = blank.targets[0].target.connect(context.clone()).await?;
    let mut state = session.read().await?;
    let scope = session.wanted(&mut state, &Problems::default());
    drop(session);

    let name = state.default_database.map_or(backend.key(), |id| state.object(id).name()).to_owned();
    let mut draft = Draft { name, notes: state.blind_spots.clone(), ..Draft::default() };
    backend.import(&Reading { state: &state, scope: &scope, roles }, &mut draft)?;
    draft.name = target.map_or(draft.name, str::to_owned);
    let heading = format!("Imported from {}.", state.description);
    let (drafted, policy) = Drafted::write(&heading, vec![(backend.key(), draft)], Vec::new(), &[backend])?;

    // Against the same reading, so that a change on a busy server is not taken for a fault in the policy.
    let mut session = policy.targets[0].target.connect(context.clone()).await?;
    if state.vocabulary.selectors.is_empty() {
        // A backend without the shared rules may resolve its own against more than a state holds.
        state = session.read().await?;
    }
    let problems = Problems::default();
    let wanted = session.wanted(&mut state, &problems);
    let changes = diff(&state, &wanted, &problems).changes;
    if problems.has_errors() {
        return Err(Error::from_problems(problems.take(), &policy.sources));
    }
    let inexact: BTreeSet<String> = changes
        .iter()
        .map(|change| match change.objects.first() {
            Some(&object) => format!("{} on {}", state.name(change.principal), state.describe_fully(object)),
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

/// A system as an import found it.
#[non_exhaustive]
pub struct Reading<'a> {
    /// Everything that could be read.
    pub state: &'a State,
    /// What a policy with no `scope` has authority over.
    scope: &'a Wanted,
    roles: &'a [String],
}

impl Reading<'_> {
    /// The principals that the user asked for, or `None` for all. `fold` spells a pattern as names are spelled.
    pub fn chosen(&self, fold: impl Fn(&str) -> String) -> Result<Option<BTreeSet<PrincipalId>>> {
        let existing = || self.state.principals().filter(|(_, principal)| principal.exists);
        let mut chosen = BTreeSet::new();
        for text in self.roles {
            let pattern = WildMatch::new(&fold(text));
            let found: Vec<_> = existing().filter(|(_, principal)| pattern.matches(&principal.name)).collect();
            if found.is_empty() {
                let near = did_you_mean(text, existing().map(|(_, principal)| &*principal.name));
                return Err(Error::new(ErrorKind::Input, format!("no role or user matches `{text}`"))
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
        roles::write(self.state, &cast, dialect, attributes, draft);
        let mut pieces = cover::pieces(self, &cast, &holdings);
        let everyone = self.state.everyone.filter(|id| cast.chosen.contains(id) && !self.state.vocabulary.has_users);
        let further = everyone.map(|id| everyone::rules(self.state, id, &holdings, &pieces, draft));
        for piece in pieces.iter().filter(|piece| !dialect.is_external(&piece.rule.who)) {
            draft.role(&piece.rule.who);
        }
        templates::introduce(self.state, dialect, &mut pieces, draft);
        profiles::introduce(self.state, &mut pieces, draft);
        draft.rules = templates::shorten(self.state, pieces, draft);
        draft.rules.extend(further.into_iter().flatten());
        draft.notes.extend(out_of_scope(self.state, &cast.strays));
        Ok(())
    }
}

/// Whose access the policy describes.
struct Cast {
    is_whole: bool,
    /// Those whom a policy can name.
    named: BTreeSet<PrincipalId>,
    /// Those whose grants are written.
    chosen: BTreeSet<PrincipalId>,
    /// Those of them who also lose whatever else they get.
    managed: BTreeSet<PrincipalId>,
    /// For managed roles with access out of scope, an object on which they hold it.
    strays: Vec<(PrincipalId, crate::model::ObjectId)>,
}

impl Cast {
    fn new(reading: &Reading<'_>, dialect: &dyn Dialect, draft: &mut Draft) -> Result<Self> {
        let state = reading.state;
        let asked = reading.chosen(|text| dialect.principal_pattern(text))?;
        let is_asked = |id: &PrincipalId| asked.as_ref().is_none_or(|asked| asked.contains(id));
        let existing = state.principals().filter(|(_, principal)| principal.exists).map(|(id, _)| id);
        let (named, unnamed): (BTreeSet<_>, BTreeSet<_>) = existing.partition(|&id| can_name(dialect, state.name(id)));
        let left_out: BTreeSet<_> = unnamed.iter().filter(|id| is_asked(id)).map(|&id| state.name(id)).collect();
        if !left_out.is_empty() {
            let (number, names) = (count(left_out.len(), "role"), some_of(left_out, usize::MAX));
            draft.note(format!("{number} with a name that means something else in a policy left out: {names}"));
        }
        let chosen: BTreeSet<_> = named.iter().copied().filter(is_asked).collect();
        // No service hands out a superuser, so where the login is one, the provider's roles are the user's own.
        let is_self_hosted = state.login.is_some_and(|login| state.principal(login).is("superuser"));
        let is_claimed = |name: &str| is_self_hosted || reading.roles.iter().any(|text| text == name);
        let is_manageable = |id: &PrincipalId| {
            let principal = state.principal(*id);
            // Where everyone is a role like any other, nothing comes with a grant to it, so it can be managed.
            if Some(*id) == state.everyone {
                return state.vocabulary.has_users;
            }
            (principal.origin == Origin::Ordinary
                || (principal.origin == Origin::Reserved && is_claimed(&principal.name)))
                && !principal.is_user
                && Some(*id) != state.login
                && dialect.check_managed(&principal.name).is_ok()
        };
        let managed: BTreeSet<_> = chosen.iter().copied().filter(is_manageable).collect();
        let is_providers = |id: &&PrincipalId| {
            let principal = state.principal(**id);
            principal.origin == Origin::Reserved && !principal.is_user && Some(**id) != state.login
        };
        let providers: BTreeSet<_> =
            chosen.difference(&managed).filter(is_providers).map(|&id| state.name(id)).collect();
        if !providers.is_empty() {
            let names = some_of(providers, 10);
            draft.note(format!("the provider's roles lose nothing unless --role gives their exact names: {names}"));
        }
        let mut cast = Self { is_whole: asked.is_none(), named, chosen, managed, strays: Vec::new() };
        for row in state.memberships.iter().filter(|row| !row.is_fixed) {
            if !cast.named.contains(&row.role) {
                cast.release(state, row.member, &format!("its membership in {}", state.name(row.role)), draft);
            }
        }
        Ok(cast)
    }

    /// Makes a role external, so that it keeps what a policy has no words for.
    fn release(&mut self, state: &State, id: PrincipalId, what: &str, draft: &mut Draft) {
        if self.managed.remove(&id) {
            draft.note(format!("{} is not managed, since a policy cannot state {what}", state.name(id)));
        }
    }
}
