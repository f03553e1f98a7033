//! From the rules of single resources, which other tools run one after another, to rules that hold all at once.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::size::MOST_ENTRIES;
use crate::draft::{Draft, DraftRule, Reach, RuleList};
use crate::model::{KindId, Vocabulary};
use crate::rules::Dialect;
use crate::words::some_of;

const ALL: &str = "all";

impl Vocabulary {
    /// A policy's word for the privilege on `kind` that another tool calls `text`. It may be `all`.
    pub fn privilege(&self, kind: KindId, text: &str) -> Option<&'static str> {
        let plain = text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .to_ascii_lowercase();
        match self
            .synonyms
            .iter()
            .find(|(synonym, _)| *synonym == plain)
            .map_or(&*plain, |(_, meant)| meant)
        {
            ALL | "all privileges" => Some(ALL),
            meant => self.kind(kind).names(self.kind(kind).find(meant)?).next(),
        }
    }

    fn kinds_under(&self, key: &str) -> &[KindId] {
        self.selectors
            .iter()
            .find(|selector| selector.key == key)
            .map_or(&[], |selector| &selector.kinds)
    }

    /// The privileges of a rule, with `all` spelled out.
    fn spelled_out(&self, rule: &DraftRule) -> Vec<&'static str> {
        let column = self.column.filter(|_| !rule.columns.is_empty());
        let Some(id) = column.or(self.kinds_under(rule.key).first().copied()) else {
            return Vec::new();
        };
        let kind = self.kind(id);
        let all = rule.privileges.contains(&ALL).then_some(kind.all);
        kind.names(
            all.into_iter()
                .chain([kind.set(&rule.privileges)])
                .collect(),
        )
        .collect()
    }

    fn overlap(&self, one: &DraftRule, other: &DraftRule) -> bool {
        let is_apart = matches!(
            (one.reach, other.reach),
            (Reach::Existing, Reach::Future) | (Reach::Future, Reach::Existing)
        );
        !is_apart
            && (&one.databases, &one.created_by) == (&other.databases, &other.created_by)
            && self
                .kinds_under(one.key)
                .iter()
                .any(|kind| self.kinds_under(other.key).contains(kind))
    }
}

impl Draft {
    /// Makes every role external, for when some of what they hold could not be read.
    pub fn release_roles(&mut self) {
        if !self.release(|_| true).is_empty() {
            self.note("every role is external, so that none loses what a skipped resource gave it");
        }
    }

    /// Makes the managed roles that `is_it` external, and names them.
    fn release(&mut self, is_it: impl Fn(&str) -> bool) -> Vec<String> {
        let mut released = Vec::new();
        for (name, role) in self
            .roles
            .iter_mut()
            .filter(|(name, role)| role.is_managed && is_it(name))
        {
            (role.is_managed, role.attributes) = Default::default();
            released.push(name.clone());
        }
        released
    }

    /// The roles that it gives something to or puts someone in, and does not manage.
    pub(super) fn borrowed_roles(&self) -> impl Iterator<Item = &String> {
        let named = self
            .roles
            .iter()
            .flat_map(|(name, role)| [name].into_iter().chain(role.member_of.keys()));
        named.filter(|name| !self.roles.get(*name).is_some_and(|role| role.is_managed))
    }

    /// Finishes a conversion: joins each principal's privileges on an object, settles the rules that would contradict
    /// each other, and declares as external each grantee that is not declared yet.
    pub fn tidy(&mut self, dialect: &dyn Dialect) {
        // The copies that follow might not fit in memory, and `convert` refuses such a draft anyway.
        if self.is_too_large() {
            return;
        }
        let (vocabulary, shared) = (dialect.vocabulary(), take(&mut self.shared));
        let released = self.release(|name| shared.contains(name));
        if !released.is_empty() {
            self.note(format!(
                "one provider configuration creates these roles and another gives them access, so they are external: {}; \
                 if both reach one server, join their targets and remove `external`",
                some_of(released, 10)
            ));
        }
        let mut rules = one_for_each_object(take(&mut self.rules), &vocabulary);
        // A managed role loses what no rule gives it anyway.
        let is_managed = |who: &str| self.roles.get(who).is_some_and(|role| role.is_managed);
        rules.retain(|rule| rule.list != RuleList::Revoke || !is_managed(&rule.who));
        let of_list = |list| rules.iter().filter(move |rule| rule.list == list);
        let mut grants: BTreeMap<&str, Vec<&DraftRule>> = BTreeMap::new();
        of_list(RuleList::Grants).for_each(|rule| grants.entry(&rule.who).or_default().push(rule));

        self.rules.extend(of_list(RuleList::Grants).cloned());
        for revoke in of_list(RuleList::Revoke) {
            let own = grants.get(&*revoke.who).map_or(&[][..], Vec::as_slice);
            self.rules
                .extend(yield_to_grants(revoke.clone(), own, &vocabulary));
        }
        let mut exceptions = 0;
        for owner in of_list(RuleList::Owners) {
            let rivals = is_pattern(owner)
                .then(|| of_list(RuleList::Owners))
                .into_iter()
                .flatten();
            let rivals = rivals.filter(|other| other.who != owner.who && is_within(other, owner));
            let except = rivals
                .filter(|other| vocabulary.overlap(owner, other))
                .flat_map(|other| other.names.clone());
            let rule = DraftRule {
                except: except.collect(),
                ..owner.clone()
            };
            exceptions += rule.except.len();
            self.rules.push(rule);
            if exceptions > MOST_ENTRIES {
                return;
            }
        }
        for rule in self
            .rules
            .iter()
            .filter(|rule| !dialect.is_external(&rule.who))
        {
            self.roles.entry(rule.who.clone()).or_default();
        }
    }
}

/// A rule for each principal and name, with all its privileges there in the vocabulary's order.
fn one_for_each_object(rules: Vec<DraftRule>, vocabulary: &Vocabulary) -> Vec<DraftRule> {
    let mut joined: BTreeMap<DraftRule, Vec<&'static str>> = BTreeMap::new();
    for mut rule in rules {
        let (names, privileges) = (take(&mut rule.names), take(&mut rule.privileges));
        let system = names.is_empty().then(BTreeSet::new);
        for names in names
            .into_iter()
            .map(|name| BTreeSet::from([name]))
            .chain(system)
        {
            joined
                .entry(DraftRule {
                    names,
                    ..rule.clone()
                })
                .or_default()
                .extend(&privileges);
        }
    }
    let word = |(rule, privileges): (DraftRule, Vec<&'static str>)| {
        let all = DraftRule {
            privileges: Vec::from_iter(privileges.contains(&ALL).then_some(ALL)),
            ..rule.clone()
        };
        let (implied, rule) = (
            vocabulary.spelled_out(&all),
            DraftRule { privileges, ..rule },
        );
        let further = vocabulary
            .spelled_out(&rule)
            .into_iter()
            .filter(|privilege| !implied.contains(privilege));
        DraftRule {
            privileges: all.privileges.into_iter().chain(further).collect(),
            ..rule
        }
    };
    joined.into_iter().map(word).collect()
}

fn is_pattern(rule: &DraftRule) -> bool {
    rule.names.first().is_some_and(|name| name.ends_with(".*"))
}

/// Whether `inner` names a part of what the pattern of `outer` finds.
fn is_within(inner: &DraftRule, outer: &DraftRule) -> bool {
    let (Some(name), Some(pattern)) = (inner.names.first(), outer.names.first()) else {
        return false;
    };
    let rest = name.strip_prefix(pattern.trim_end_matches(".*"));
    is_pattern(outer) && name != pattern && rest.is_some_and(|rest| rest.starts_with('.'))
}

/// What is left of a revoke once it spares what the same principal is granted.
fn yield_to_grants(
    mut revoke: DraftRule,
    grants: &[&DraftRule],
    vocabulary: &Vocabulary,
) -> Option<DraftRule> {
    for grant in grants {
        if grant.names != revoke.names && !is_within(grant, &revoke) && !is_within(&revoke, grant) {
            continue;
        }
        let (given, taken) = (
            vocabulary.spelled_out(grant),
            vocabulary.spelled_out(&revoke),
        );
        let is_clash = vocabulary.overlap(&revoke, grant)
            && taken.iter().any(|privilege| given.contains(privilege));
        if is_clash && is_within(grant, &revoke) {
            revoke.except.extend(grant.names.iter().cloned());
        } else if is_clash {
            revoke.privileges = taken
                .into_iter()
                .filter(|privilege| !given.contains(privilege))
                .collect();
        }
    }
    (!revoke.privileges.is_empty()).then_some(revoke)
}
