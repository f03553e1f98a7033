//! The policy's people, as the accounts of one target.

use std::borrow::Cow;
use std::cell::RefCell;
use std::collections::BTreeSet;
use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::claims::Claims;
use super::{GROUP_PREFIX, People};
use crate::problems::{Problem, Problems};
use crate::provenance::{GroupMembers, Member, Notes, Source};
use crate::source::{Span, Spanned};

/// A person's account.
#[derive(Debug)]
#[non_exhaustive]
pub struct Account<'a> {
    /// Its name.
    pub name: Cow<'a, str>,
    /// Whether a directory chose the name, and not the policy's author. It is then only text, in
    /// which no prefix or quote means anything.
    pub is_from_directory: bool,
}

/// Gives the principal for an account, or says why there can be none.
pub(super) type Spell<'a> = &'a dyn Fn(&Account<'_>) -> Result<String, String>;

/// What is worked out of the people as one target is read.
#[derive(Default)]
pub(crate) struct TargetPeople {
    /// The groups that the target has used so far, by index.
    groups: FxHashMap<usize, Arc<GroupMembers>>,
    claims: Option<Claims>,
    /// The names of the groups from directories that it depends on.
    pub directory_groups: BTreeSet<Arc<str>>,
}

/// The policy's people, as accounts on one target.
#[derive(Clone, Copy)]
pub struct Accounts<'a> {
    pub(crate) people: &'a People,
    pub(crate) target: &'a str,
    pub(crate) known: &'a RefCell<TargetPeople>,
    pub(crate) notes: Notes<'a>,
}

impl<'a> Accounts<'a> {
    /// The principals that `text` stands for if it is `group:NAME`, without those who are
    /// offboarded or not on this target. `None` if it is not a group.
    ///
    /// `spell` gives the principal for an account, and is the same on every call. Its `Err` is
    /// reported, and so are an unknown group and two people who would share an account.
    pub fn group(
        &self,
        text: &Spanned<&str>,
        problems: &Problems,
        spell: impl Fn(&Account<'_>) -> Result<String, String>,
    ) -> Option<Vec<Account<'static>>> {
        let group = self.members(text, text.span, problems, &spell)?;
        let accounts = group.iter().map(|member| Account {
            name: member.principal.value.clone().into(),
            is_from_directory: member.is_from_directory,
        });
        Some(accounts.collect())
    }

    /// The same, with where each comes from. `entry` is the place that plans will name for them.
    pub(crate) fn members(
        &self,
        text: &Spanned<&str>,
        entry: Span,
        problems: &Problems,
        spell: Spell<'_>,
    ) -> Option<Arc<GroupMembers>> {
        if !text.value.starts_with(GROUP_PREFIX) {
            return None;
        }
        let Some(index) = self.people.groups.find(text, problems) else {
            return Some(Arc::default());
        };
        let mut known = self.known.borrow_mut();
        let members = match known.groups.get(&index) {
            Some(members) => members.clone(),
            None => {
                let mut expansion = self.expansion(&mut known, text.span, problems, spell);
                let members = Arc::new(expansion.expand(index));
                known.groups.insert(index, members.clone());
                members
            }
        };
        self.notes.note_group(entry, members.clone());
        Some(members)
    }

    /// The person that `text` names, as a group of one, or of none if they have no account here.
    pub(crate) fn person(
        &self,
        text: &Spanned<&str>,
        problems: &Problems,
        spell: Spell<'_>,
    ) -> GroupMembers {
        let person = Spanned {
            value: text.value.into(),
            span: text.span,
        };
        let mut known = self.known.borrow_mut();
        let mut expansion = self.expansion(&mut known, text.span, problems, spell);
        let mut members = GroupMembers::default();
        if let Some(member) = expansion.member(&person, None) {
            members.add(member);
        }
        members
    }

    fn expansion<'e>(
        &self,
        known: &'e mut TargetPeople,
        used_at: Span,
        problems: &'e Problems,
        spell: Spell<'e>,
    ) -> Expansion<'e>
    where
        'a: 'e,
    {
        Expansion {
            people: self.people,
            target: self.target,
            known,
            used_at,
            problems,
            spell,
        }
    }

    /// The accounts of those who have left. If a leaver is `not_on` this target, an account of that
    /// name here is somebody else's, and is left out.
    pub fn offboarded(&self) -> impl Iterator<Item = Spanned<Cow<'a, str>>> + use<'a> {
        let Self { people, target, .. } = *self;
        people.leavers().filter_map(move |leaver| {
            Some(Spanned {
                value: people.account(leaver.value, target)?,
                span: leaver.span,
            })
        })
    }
}

/// Working out who is in a group that one target uses for the first time.
struct Expansion<'a> {
    people: &'a People,
    target: &'a str,
    known: &'a mut TargetPeople,
    used_at: Span,
    problems: &'a Problems,
    spell: Spell<'a>,
}

impl Expansion<'_> {
    fn expand(&mut self, index: usize) -> GroupMembers {
        let groups = self.people.groups.with_subgroups(index);
        let mut members = GroupMembers::default();
        let mut seen = FxHashSet::default();
        for (depth, group) in groups.iter().enumerate() {
            if let Some(origin) = &group.origin {
                members.is_partial |= !origin.is_read;
                self.known.directory_groups.insert(group.name.clone());
            }
            let source = Arc::new(Source {
                group: groups[0].name.clone(),
                subgroup: (depth > 0).then(|| group.name.clone()),
                directory: group.origin.as_ref().map(|origin| origin.directory.clone()),
            });
            for person in &group.people {
                if seen.insert(&person.value)
                    && let Some(member) = self.member(person, Some(&source))
                {
                    members.add(member);
                }
            }
        }
        members
    }

    /// `None` if the person has no account here, and after a mistake.
    fn member(
        &mut self,
        person: &Spanned<Arc<str>>,
        source: Option<&Arc<Source>>,
    ) -> Option<Member> {
        let Self { people, target, .. } = *self;
        if people.has_left(&person.value) {
            return None;
        }
        let is_in_directory = source.is_some_and(|source| source.directory.is_some());
        let is_stated = people.states_account(&person.value, target);
        let account = Account {
            name: people.account(&person.value, target)?,
            is_from_directory: is_in_directory && !is_stated,
        };
        let spelled = match &*account.name {
            "" => Err(format!(
                "`account_names` leaves nothing of `{}`",
                person.value
            )),
            _ => (self.spell)(&account),
        };
        let principal = match spelled {
            Ok(principal) => principal,
            Err(message) => {
                self.report_unusable(person, message);
                return None;
            }
        };

        let claims = self
            .known
            .claims
            .get_or_insert_with(|| Claims::new(people, target, self.spell));
        // Only a policy's author can mean two names to share an account.
        let is_derived =
            is_in_directory || (!is_stated && people.account_rules.contains_key(target));
        if let Err(problem) = claims.claim(&principal, person, is_derived) {
            self.problems.error(problem);
        }
        Some(Member {
            person: person.value.clone(),
            principal: Spanned {
                value: principal,
                span: person.span,
            },
            is_from_directory: account.is_from_directory,
            source: source.cloned(),
        })
    }

    fn report_unusable(&self, person: &Spanned<Arc<str>>, message: String) {
        let target = self.target;
        let help = format!(
            "under `people`, give them `accounts: {{ {target}: NAME }}` or `not_on: [{target}]`"
        );
        let mut problem = Problem::new(person.span, message).help(help);
        if person.span != self.used_at {
            problem = problem.related(self.used_at, "the group is used here");
        }
        self.problems.error(problem);
    }
}
