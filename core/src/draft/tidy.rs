//! From the rules of single resources to rules that hold all at once.
//!
//! Other tools run their resources one after another, so a later one may undo an earlier one. A
//! policy's rules have no order and must not contradict each other. For example:
//!
//! | The resources say | The draft says |
//! |---|---|
//! | grant `select`, and grant `insert`, on `s.t` | grant `select, insert` on `s.t` |
//! | revoke `select` on `s.*`, grant it on `s.t` | the revoke has `except: [s.t]` |
//! | revoke `select, insert` on `s.t`, grant `select` on it | the revoke keeps only `insert` |
//! | `a` owns `s.*`, `b` owns `s.t` | the rule for `a` has `except: [s.t]` |

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use super::{Draft, DraftFuture, DraftRule, MOST_ENTRIES, RuleList};
use crate::model::{Kind, KindId, Vocabulary};
use crate::rules::{ALL_PRIVILEGES, Dialect, normalize_privilege};
use crate::words::some_of;

impl Vocabulary {
    /// A policy's word for the privilege on `kind` that another tool calls `text`. It may be `all`.
    pub fn privilege(&self, kind: KindId, text: &str) -> Option<&'static str> {
        let name = normalize_privilege(text, self);
        if name == ALL_PRIVILEGES {
            return Some(ALL_PRIVILEGES);
        }
        let kind = self.kind(kind);
        kind.names(kind.find(&name)?).next()
    }
}

impl Draft {
    /// Finishes a conversion: joins each principal's privileges on an object, settles the rules
    /// that would contradict each other, and declares as external each grantee that is not
    /// declared yet.
    pub fn tidy(&mut self, dialect: &dyn Dialect) {
        // The copies below might not fit in memory, and `convert` refuses such a draft anyway.
        if self.check_size().is_err() {
            return;
        }
        let vocabulary = dialect.vocabulary();
        self.release_shared_roles();

        let mut grants = Vec::new();
        let mut revokes = Vec::new();
        let mut owners = Vec::new();
        for rule in one_for_each_object(take(&mut self.rules), &vocabulary) {
            match rule.list {
                RuleList::Grants => grants.push(rule),
                // A managed role loses what no rule gives it anyway.
                RuleList::Revoke if self.manages(&rule.who) => {}
                RuleList::Revoke => revokes.push(rule),
                RuleList::Owners => owners.push(rule),
            }
        }
        let revokes = settle_revokes(revokes, &grants, &vocabulary);
        self.rules = grants;
        self.rules.extend(revokes);
        self.rules.extend(settle_owners(&owners, &vocabulary));

        for rule in &self.rules {
            if !dialect.is_external(&rule.who) {
                self.roles.entry(rule.who.clone()).or_default();
            }
        }
    }

    fn release_shared_roles(&mut self) {
        let mut released = Vec::new();
        for name in take(&mut self.shared_roles) {
            if self.manages(&name) {
                self.role(&name).make_external();
                released.push(name);
            }
        }
        if !released.is_empty() {
            self.note(format!(
                "one provider configuration creates these roles and another gives them access, \
                 so they are external: {}; if both reach one server, join their targets and \
                 remove `external`",
                some_of(released, 10)
            ));
        }
    }
}

/// A rule for each principal and name, with all its privileges there in the vocabulary's order.
fn one_for_each_object(rules: Vec<DraftRule>, vocabulary: &Vocabulary) -> Vec<DraftRule> {
    let mut privileges_by_rule: BTreeMap<DraftRule, Vec<&'static str>> = BTreeMap::new();
    for mut rule in rules {
        let names = take(&mut rule.names);
        let privileges = take(&mut rule.privileges);
        // A rule about the system itself has no name.
        if names.is_empty() {
            privileges_by_rule
                .entry(rule)
                .or_default()
                .extend(privileges);
            continue;
        }
        for name in names {
            let single = DraftRule {
                names: BTreeSet::from([name]),
                ..rule.clone()
            };
            privileges_by_rule
                .entry(single)
                .or_default()
                .extend(&privileges);
        }
    }
    let mut joined = Vec::new();
    for (mut rule, privileges) in privileges_by_rule {
        rule.privileges = privileges;
        rule.privileges = without_repeats(&rule, vocabulary);
        joined.push(rule);
    }
    joined
}

/// The privileges of a rule, each once. If it has `all`, that comes first, and is followed only by
/// the privileges that it does not stand for.
fn without_repeats(rule: &DraftRule, vocabulary: &Vocabulary) -> Vec<&'static str> {
    if !rule.privileges.contains(&ALL_PRIVILEGES) {
        return spelled_out(rule, vocabulary);
    }
    let mut privileges = vec![ALL_PRIVILEGES];
    if let Some(kind) = kind_of(rule, vocabulary) {
        privileges.extend(kind.names(kind.set(&rule.privileges) - kind.all));
    }
    privileges
}

/// The privileges of a rule, with `all` spelled out.
fn spelled_out(rule: &DraftRule, vocabulary: &Vocabulary) -> Vec<&'static str> {
    let Some(kind) = kind_of(rule, vocabulary) else {
        return Vec::new();
    };
    let mut privileges = kind.set(&rule.privileges);
    if rule.privileges.contains(&ALL_PRIVILEGES) {
        privileges |= kind.all;
    }
    kind.names(privileges).collect()
}

/// The kind whose privileges a rule names.
fn kind_of<'a>(rule: &DraftRule, vocabulary: &'a Vocabulary) -> Option<&'a Kind> {
    let id = match vocabulary.column {
        Some(column) if !rule.columns.is_empty() => column,
        _ => *selected_kinds(rule, vocabulary).first()?,
    };
    Some(vocabulary.kind(id))
}

fn selected_kinds<'a>(rule: &DraftRule, vocabulary: &'a Vocabulary) -> &'a [KindId] {
    match vocabulary
        .selectors
        .iter()
        .find(|selector| selector.key == rule.key)
    {
        Some(selector) => &selector.kinds,
        None => &[],
    }
}

/// Whether two rules are about the same object wherever their names are the same.
fn may_overlap(one: &DraftRule, other: &DraftRule, vocabulary: &Vocabulary) -> bool {
    let are_apart_in_time = one.future != other.future
        && one.future != DraftFuture::Too
        && other.future != DraftFuture::Too;
    if are_apart_in_time
        || one.is_inherited != other.is_inherited
        || one.databases != other.databases
        || one.created_by != other.created_by
    {
        return false;
    }
    let other_kinds = selected_kinds(other, vocabulary);
    selected_kinds(one, vocabulary)
        .iter()
        .any(|kind| other_kinds.contains(kind))
}

fn is_pattern(rule: &DraftRule) -> bool {
    rule.names.first().is_some_and(|name| name.ends_with(".*"))
}

/// Whether `inner` names a part of what the pattern of `outer` finds, as `s.t` does of `s.*`.
fn is_within(inner: &DraftRule, outer: &DraftRule) -> bool {
    let Some(name) = inner.names.first() else {
        return false;
    };
    let Some(pattern) = outer.names.first() else {
        return false;
    };
    if !is_pattern(outer) || name == pattern {
        return false;
    }
    let container = pattern.trim_end_matches(".*");
    name.strip_prefix(container)
        .is_some_and(|rest| rest.starts_with('.'))
}

/// What is left of the revokes once each spares what its principal is granted.
fn settle_revokes(
    revokes: Vec<DraftRule>,
    grants: &[DraftRule],
    vocabulary: &Vocabulary,
) -> Vec<DraftRule> {
    let mut grants_by_grantee: BTreeMap<&str, Vec<&DraftRule>> = BTreeMap::new();
    for grant in grants {
        grants_by_grantee.entry(&grant.who).or_default().push(grant);
    }
    let mut settled = Vec::new();
    for mut revoke in revokes {
        if let Some(own_grants) = grants_by_grantee.get(revoke.who.as_str()) {
            for grant in own_grants {
                yield_to_grant(&mut revoke, grant, vocabulary);
            }
        }
        if !revoke.privileges.is_empty() {
            settled.push(revoke);
        }
    }
    settled
}

fn yield_to_grant(revoke: &mut DraftRule, grant: &DraftRule, vocabulary: &Vocabulary) {
    let share_a_name =
        grant.names == revoke.names || is_within(grant, revoke) || is_within(revoke, grant);
    if !share_a_name || !may_overlap(revoke, grant, vocabulary) {
        return;
    }
    let given = spelled_out(grant, vocabulary);
    let mut taken = spelled_out(revoke, vocabulary);
    if !taken.iter().any(|privilege| given.contains(privilege)) {
        return;
    }
    if is_within(grant, revoke) {
        revoke.except.extend(grant.names.iter().cloned());
    } else {
        taken.retain(|privilege| !given.contains(privilege));
        revoke.privileges = taken;
    }
}

/// The rules about owners, each of which leaves out the objects that go to another owner.
fn settle_owners(owners: &[DraftRule], vocabulary: &Vocabulary) -> Vec<DraftRule> {
    let mut settled = Vec::new();
    let mut exceptions = 0;
    for owner in owners {
        let mut except = owned_by_others(owner, owners, vocabulary);
        except.extend(owner.except.iter().cloned());
        exceptions += except.len();
        settled.push(DraftRule {
            except,
            ..owner.clone()
        });
        // Exceptions may grow with the square of the rules. The draft is refused by now.
        if exceptions > MOST_ENTRIES {
            break;
        }
    }
    settled
}

fn owned_by_others(
    owner: &DraftRule,
    owners: &[DraftRule],
    vocabulary: &Vocabulary,
) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    // A schema's future owner replaces its database's without an exception.
    if !is_pattern(owner) || owner.future == DraftFuture::Only {
        return names;
    }
    for other in owners {
        if other.who != owner.who
            && is_within(other, owner)
            && may_overlap(owner, other, vocabulary)
        {
            names.extend(other.names.iter().cloned());
        }
    }
    names
}
