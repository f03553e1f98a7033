//! The rules of a draft, and joining those that are alike.

use std::collections::{BTreeMap, BTreeSet};
use std::mem::take;

use serde_json::{Map, Value, json};

/// The list that a rule stands in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum RuleList {
    /// `grants`
    #[default]
    Grants,
    /// `revoke`
    Revoke,
    /// `owners`
    Owners,
}

/// Whether a rule is about the objects that exist, those to come, or both.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum Reach {
    /// No `future`.
    #[default]
    Existing,
    /// `future: true`
    Both,
    /// `future: only`
    Future,
}

/// One rule for one principal.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct DraftRule {
    /// The list that it stands in.
    pub list: RuleList,
    /// Its `to` or `from`.
    pub who: String,
    /// Its `in`.
    pub databases: BTreeSet<String>,
    /// The key that selects its objects.
    pub key: &'static str,
    /// Its `future`.
    pub reach: Reach,
    /// The objects. Without any the key is set to `true`, which names the system itself.
    pub names: BTreeSet<String>,
    /// Its `privileges`.
    pub privileges: Vec<&'static str>,
    /// Its `columns`.
    pub columns: BTreeSet<String>,
    /// Its `grant_option`.
    pub grant_option: bool,
    /// Its `created_by`.
    pub created_by: BTreeSet<String>,
    /// Objects that no rule of this principal, key and privileges is meant to reach.
    pub except: BTreeSet<String>,
    pub(crate) profile: Option<String>,
    pub(crate) is_optional: bool,
    pub(crate) has_partitions: bool,
}

impl DraftRule {
    /// A rule that gives `who` the `privileges` on the objects that `names` find under `key`.
    pub fn new(
        who: &str,
        privileges: Vec<&'static str>,
        key: &'static str,
        names: impl IntoIterator<Item = String>,
    ) -> Self {
        Self {
            who: who.to_owned(),
            privileges,
            key,
            names: names.into_iter().collect(),
            ..Self::default()
        }
    }

    fn body(self, who: Vec<String>) -> Value {
        let mut body = Map::new();
        let mut add = |key: &str, is_stated: bool, value: Value| {
            body.extend(is_stated.then(|| (key.to_owned(), value)))
        };
        let who = if let [only] = &who[..] {
            json!(only)
        } else {
            json!(who)
        };
        add(
            if self.list == RuleList::Revoke {
                "from"
            } else {
                "to"
            },
            true,
            who,
        );
        add("profile", self.profile.is_some(), json!(self.profile));
        add(
            "privileges",
            !self.privileges.is_empty(),
            json!(self.privileges),
        );
        add(
            self.key,
            true,
            if self.names.is_empty() {
                json!(true)
            } else {
                json!(self.names)
            },
        );
        add("partitions", self.has_partitions, json!(true));
        add("columns", !self.columns.is_empty(), json!(self.columns));
        add("except", !self.except.is_empty(), json!(self.except));
        add("in", !self.databases.is_empty(), json!(self.databases));
        add("grant_option", self.grant_option, json!(true));
        add(
            "future",
            self.reach != Reach::Existing,
            if self.reach == Reach::Both {
                json!(true)
            } else {
                json!("only")
            },
        );
        add(
            "created_by",
            !self.created_by.is_empty(),
            json!(self.created_by),
        );
        add("optional", self.is_optional, json!(true));
        Value::Object(body)
    }
}

/// Joins the rules that differ only in the field that `field` gives.
fn join(
    rules: Vec<DraftRule>,
    field: fn(&mut DraftRule) -> &mut BTreeSet<String>,
) -> Vec<DraftRule> {
    let mut joined: BTreeMap<DraftRule, [BTreeSet<String>; 2]> = BTreeMap::new();
    for mut rule in rules {
        // An exception stays with its own rule where it may cover what another names: a pattern does, and so does a
        // table that one `revoke` leaves out for the sake of a partition, and another names.
        let stays =
            rule.list == RuleList::Revoke || rule.except.iter().any(|name| name.ends_with('*'));
        let own = [
            take(field(&mut rule)),
            if stays {
                rule.except.clone()
            } else {
                take(&mut rule.except)
            },
        ];
        joined
            .entry(rule)
            .or_default()
            .iter_mut()
            .zip(own)
            .for_each(|(all, own)| all.extend(own));
    }
    let rebuild = |(mut rule, [values, except]): (DraftRule, [BTreeSet<String>; 2])| {
        *field(&mut rule) = values;
        DraftRule { except, ..rule }
    };
    joined.into_iter().map(rebuild).collect()
}

/// Makes one rule with `future: true` of a rule and its twin with `future: only`.
fn pair_with_futures(rules: Vec<DraftRule>) -> Vec<DraftRule> {
    let (futures, others): (Vec<_>, Vec<_>) = rules
        .into_iter()
        .partition(|rule| rule.reach == Reach::Future);
    let mut rules = BTreeSet::from_iter(others);
    for future in futures {
        let twin = DraftRule {
            reach: Reach::Existing,
            created_by: BTreeSet::new(),
            ..future.clone()
        };
        let reach = if rules.remove(&twin) {
            Reach::Both
        } else {
            Reach::Future
        };
        rules.insert(DraftRule { reach, ..future });
    }
    rules.into_iter().collect()
}

/// Each list's key with its rules, ordered by principal and then from the outside in.
pub(super) fn lists(rules: Vec<DraftRule>) -> Map<String, Value> {
    let mut shared: BTreeMap<DraftRule, Vec<String>> = BTreeMap::new();
    let rules = join(
        pair_with_futures(join(rules, |rule| &mut rule.created_by)),
        |rule| &mut rule.names,
    );
    // Without `in` a rule is for every database, and an exception holds in each that it is for.
    let (placed, others) = rules
        .into_iter()
        .partition(|rule| !rule.databases.is_empty() && rule.except.is_empty());
    for mut rule in join(placed, |rule| &mut rule.databases)
        .into_iter()
        .chain::<Vec<_>>(others)
    {
        let who = take(&mut rule.who);
        shared.entry(rule).or_default().push(who);
    }
    let mut shared = Vec::from_iter(shared);
    shared.sort_by_cached_key(|(rule, who)| {
        let depth = rule.names.first().map_or(0, |name| {
            name.split('"')
                .step_by(2)
                .flat_map(|bare| bare.matches('.'))
                .count()
        });
        (rule.list, who[0].clone(), depth, !rule.columns.is_empty())
    });
    let mut lists: BTreeMap<RuleList, Vec<Value>> = BTreeMap::new();
    shared
        .into_iter()
        .for_each(|(rule, who)| lists.entry(rule.list).or_default().push(rule.body(who)));
    let key = |list| match list {
        RuleList::Grants => "grants",
        RuleList::Revoke => "revoke",
        RuleList::Owners => "owners",
    };
    lists
        .into_iter()
        .map(|(list, rules)| (key(list).to_owned(), Value::Array(rules)))
        .collect()
}
