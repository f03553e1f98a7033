//! Joining a draft's many small rules into the few that a person would write.
//!
//! Rules that differ in one field alone become one rule with all the values of that field. This
//! is done for each field in turn: creators, `future`, objects, databases, and last principals.
//!
//! ```yaml
//! - { to: a, privileges: [select], tables: ["s.*"] }
//! - { to: a, privileges: [select], tables: ["s.*"], future: only }
//! - { to: a, privileges: [select], tables: ["t.*"], future: true }
//! - { to: b, privileges: [select], tables: ["s.*", "t.*"], future: true }
//! ```
//!
//! The first two become one with `future: true`. That joins the third by its objects, and the
//! result joins the fourth by its principal:
//!
//! ```yaml
//! - { to: [a, b], privileges: [select], tables: ["s.*", "t.*"], future: true }
//! ```

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use crate::draft::{DraftFuture, DraftRule, RuleList};

/// A rule for several principals.
pub(super) struct JoinedRule {
    /// Its own `who` is empty.
    pub rule: DraftRule,
    /// At least one.
    pub principals: Vec<String>,
}

/// Joins the rules, and orders them by list, by principal, and then from the outside in.
pub(super) fn join(rules: Vec<DraftRule>) -> Vec<JoinedRule> {
    let rules = join_field(rules, Field::Creators);
    let rules = join_futures(rules);
    let rules = join_field(rules, Field::Names);
    let rules = join_databases(rules);
    let mut joined = join_principals(rules);
    joined.sort_by_cached_key(SortKey::of);
    joined
}

/// A field of a rule whose values can be added up.
#[derive(Clone, Copy)]
enum Field {
    Creators,
    Names,
    Databases,
}

impl Field {
    fn of(self, rule: &mut DraftRule) -> &mut BTreeSet<String> {
        match self {
            Self::Creators => &mut rule.created_by,
            Self::Names => &mut rule.names,
            Self::Databases => &mut rule.databases,
        }
    }
}

/// What the rules that are being joined add up to.
#[derive(Default)]
struct Union {
    values: BTreeSet<String>,
    except: BTreeSet<String>,
}

/// Joins the rules that differ only in `field`, and in exceptions that can be added up too.
fn join_field(rules: Vec<DraftRule>, field: Field) -> Vec<DraftRule> {
    let mut unions: BTreeMap<DraftRule, Union> = BTreeMap::new();
    for mut rule in rules {
        let values = take(field.of(&mut rule));
        let except = if can_share_exceptions(&rule) {
            take(&mut rule.except)
        } else {
            rule.except.clone()
        };
        let union = unions.entry(rule).or_default();
        union.values.extend(values);
        union.except.extend(except);
    }
    let mut joined = Vec::new();
    for (mut rule, union) in unions {
        *field.of(&mut rule) = union.values;
        rule.except = union.except;
        joined.push(rule);
    }
    joined
}

/// An exception must stay with its own rule if it may cover what another rule names. A pattern
/// may. So may a table in a `revoke`: one revoke leaves it out for the sake of a partition, while
/// another names it.
fn can_share_exceptions(rule: &DraftRule) -> bool {
    rule.list != RuleList::Revoke && !rule.except.iter().any(|name| name.ends_with('*'))
}

/// Makes one rule with `future: true` of a rule and the same rule with `future: only`.
fn join_futures(rules: Vec<DraftRule>) -> Vec<DraftRule> {
    let mut futures = Vec::new();
    let mut joined = BTreeSet::new();
    for rule in rules {
        if rule.future == DraftFuture::Only {
            futures.push(rule);
        } else {
            joined.insert(rule);
        }
    }
    for mut future in futures {
        let for_existing = DraftRule {
            future: DraftFuture::No,
            created_by: BTreeSet::new(),
            ..future.clone()
        };
        if joined.remove(&for_existing) {
            future.future = DraftFuture::Too;
        }
        joined.insert(future);
    }
    joined.into_iter().collect()
}

fn join_databases(rules: Vec<DraftRule>) -> Vec<DraftRule> {
    let mut joinable = Vec::new();
    let mut others = Vec::new();
    for rule in rules {
        // Without `in` a rule is for every database already. And an exception would come to hold
        // in each database of the joined rule.
        if rule.databases.is_empty() || !rule.except.is_empty() {
            others.push(rule);
        } else {
            joinable.push(rule);
        }
    }
    let mut joined = join_field(joinable, Field::Databases);
    joined.extend(others);
    joined
}

fn join_principals(rules: Vec<DraftRule>) -> Vec<JoinedRule> {
    let mut principals_by_rule: BTreeMap<DraftRule, Vec<String>> = BTreeMap::new();
    for mut rule in rules {
        let principal = take(&mut rule.who);
        principals_by_rule.entry(rule).or_default().push(principal);
    }
    let mut joined = Vec::new();
    for (rule, principals) in principals_by_rule {
        joined.push(JoinedRule { rule, principals });
    }
    joined
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct SortKey {
    list: RuleList,
    first_principal: String,
    /// How many containers its first name has, so that schemas come before their tables.
    depth: usize,
    has_columns: bool,
}

impl SortKey {
    fn of(joined: &JoinedRule) -> Self {
        let rule = &joined.rule;
        let mut depth = 0;
        if let Some(name) = rule.names.first() {
            for outside_quotes in name.split('"').step_by(2) {
                depth += outside_quotes.matches('.').count();
            }
        }
        Self {
            list: rule.list,
            first_principal: joined.principals[0].clone(),
            depth,
            has_columns: !rule.columns.is_empty(),
        }
    }
}
