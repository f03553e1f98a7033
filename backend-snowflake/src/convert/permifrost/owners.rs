//! Turns `owns` into rules, without the ownership that Snowflake cannot give.
//!
//! Permifrost checks none of it, so two roles can claim one object. A spec does not say which of
//! them has it now, so the policy leaves it where it is:
//!
//! | One role owns | Another owns | The policy |
//! |---|---|---|
//! | `raw.sales` | `raw.sales` | has neither rule |
//! | `raw.*` | `raw.sales` | gives `raw.*` except `raw.sales` to the first |
//! | `raw.eu_*` | `raw.*_tmp` | gives each its pattern, except the other's |

use std::collections::{BTreeMap, BTreeSet};

use regrant_core::backend::{Draft, DraftRule, KindId, RuleList, some_of};
use regrant_core::{Error, ErrorKind, Result};
use wildmatch::WildMatch;

use crate::kinds;

/// Conflicts grow with the square of the patterns, long before the core checks the draft's size.
const MOST_CONFLICTS: usize = 10_000;

/// Snowflake's own database comes from a share, whether or not the spec says so.
const SYSTEM_DATABASE: &str = "SNOWFLAKE";

/// One name under a role's `owns`.
pub(super) struct Claim<'a> {
    pub kind: KindId,
    /// The key for that kind, which is the same in a spec and in a policy.
    pub key: &'static str,
    /// The parts of the name or the pattern, as a policy spells them.
    pub parts: Vec<String>,
    /// The policy's name for the role.
    pub role: &'a str,
    pub written_role: &'a str,
    pub written_object: &'a str,
}

/// The objects of one kind in one database. Only names in the same place can overlap.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Place {
    key: &'static str,
    database: String,
}

/// One name or pattern, with every role that claims it.
struct Owned {
    kind: KindId,
    parts: Vec<Part>,
    /// The name as the spec first writes it.
    written: String,
    /// The spec's name for each role, by the policy's.
    roles: BTreeMap<String, String>,
}

/// All that the spec's roles claim, by place and then by the policy's spelling.
#[derive(Default)]
pub(super) struct Owners {
    places: BTreeMap<Place, BTreeMap<String, Owned>>,
}

impl Owners {
    pub fn add(&mut self, claim: Claim<'_>, shared: &BTreeSet<String>, draft: &mut Draft) {
        let database = claim.parts[0].clone();
        if shared.contains(&database) || database == SYSTEM_DATABASE {
            draft.note(format!(
                "{} is not made the owner of {}, since a policy cannot own a shared database or \
                 what is in it",
                claim.written_role, claim.written_object
            ));
            return;
        }
        let key = claim.key;
        let names = self.places.entry(Place { key, database }).or_default();
        let owned = names.entry(claim.parts.join(".")).or_insert_with(|| Owned {
            kind: claim.kind,
            parts: claim.parts.iter().map(|part| Part::new(part)).collect(),
            written: claim.written_object.to_owned(),
            roles: BTreeMap::new(),
        });
        owned
            .roles
            .insert(claim.role.to_owned(), claim.written_role.to_owned());
    }

    /// Adds a rule for all that only one role claims, and a note for each conflict.
    pub fn write(self, draft: &mut Draft) -> Result<()> {
        let mut conflicts = 0;
        for (place, names) in &self.places {
            let mut patterns = Vec::new();
            for (name, owned) in names {
                if owned.is_pattern() {
                    patterns.push((name, owned));
                }
            }
            let all: Vec<_> = names.iter().collect();
            for (name, owned) in names {
                // Two exact names that differ are two objects.
                let others = if owned.is_pattern() { &all } else { &patterns };
                let mut is_lost = owned.roles.len() > 1;
                if is_lost {
                    draft.note(owned.note_of_several_roles());
                }
                let mut except = BTreeSet::new();
                for &(other_name, other) in others {
                    if other_name == name || !owned.conflicts_with(other) {
                        continue;
                    }
                    is_lost |= other.covers(owned);
                    except.insert(other_name.clone());
                    // Each pair comes up twice.
                    if name < other_name {
                        draft.note(owned.note_of_overlap(other));
                    }
                }
                conflicts += except.len();
                if conflicts > 2 * MOST_CONFLICTS {
                    return Err(too_many_conflicts());
                }
                if !is_lost && let Some(role) = owned.roles.keys().next() {
                    let mut rule = DraftRule::new(role, Vec::new(), place.key, [name.clone()]);
                    rule.list = RuleList::Owners;
                    rule.except = except;
                    draft.rules.push(rule);
                }
            }
        }
        Ok(())
    }
}

fn too_many_conflicts() -> Error {
    let message = format!("the spec has more than {MOST_CONFLICTS} conflicts between owners");
    Error::new(ErrorKind::Input, message).help("list each object under the `owns` of one role")
}

impl Owned {
    fn is_pattern(&self) -> bool {
        self.parts.iter().any(|part| part.pattern.is_some())
    }

    /// Whether the two could give one object to different roles.
    fn conflicts_with(&self, other: &Self) -> bool {
        let has_same_sole_role = self.roles.len() == 1 && self.roles.keys().eq(other.roles.keys());
        let mut pairs = self.parts.iter().zip(&other.parts);
        !has_same_sole_role && pairs.all(|(own, theirs)| own.overlaps(theirs))
    }

    /// Whether this finds every object that `other` does.
    fn covers(&self, other: &Self) -> bool {
        let mut pairs = self.parts.iter().zip(&other.parts);
        pairs.all(|(own, theirs)| own.covers(theirs))
    }

    fn written_roles(&self) -> String {
        some_of(self.roles.values(), 10)
    }

    fn note_of_several_roles(&self) -> String {
        format!(
            "`owns` gives {} to several roles ({}), and a {} has one owner; its ownership is left \
             as it is",
            self.written,
            self.written_roles(),
            kinds::vocabulary().kind(self.kind).name
        )
    }

    fn note_of_overlap(&self, other: &Self) -> String {
        format!(
            "`owns` gives {} to {} and {} to {}; the ownership of a {} that matches both is left \
             as it is",
            self.written,
            self.written_roles(),
            other.written,
            other.written_roles(),
            kinds::vocabulary().kind(self.kind).name
        )
    }
}

/// One part of a dotted name. The only wildcard that Permifrost has is `*`.
struct Part {
    /// The name or the pattern, without quotes.
    text: String,
    pattern: Option<WildMatch>,
}

impl Part {
    fn new(spelled: &str) -> Self {
        if let Some(rest) = spelled.strip_prefix('"')
            && let Some(quoted) = rest.strip_suffix('"')
        {
            return Self {
                text: quoted.replace("\"\"", "\""),
                pattern: None,
            };
        }
        let mut pattern = None;
        if spelled.contains('*') {
            pattern = Some(WildMatch::new(spelled));
        }
        Self {
            text: spelled.to_owned(),
            pattern,
        }
    }

    /// Only a `*` of this pattern can match a `*` in the other's text, so it matches whatever that
    /// stands for too.
    fn covers(&self, other: &Self) -> bool {
        match &self.pattern {
            Some(pattern) => pattern.matches(&other.text),
            None => other.pattern.is_none() && self.text == other.text,
        }
    }

    /// Whether some name matches both.
    fn overlaps(&self, other: &Self) -> bool {
        if self.pattern.is_none() || other.pattern.is_none() {
            return self.covers(other) || other.covers(self);
        }
        // Whatever lies between the stars of either fits into one long name, so only the two ends
        // can keep them apart.
        let (start, other_start) = (self.start(), other.start());
        let (end, other_end) = (self.end(), other.end());
        (start.starts_with(other_start) || other_start.starts_with(start))
            && (end.ends_with(other_end) || other_end.ends_with(end))
    }

    fn start(&self) -> &str {
        self.text.split('*').next().unwrap_or_default()
    }

    fn end(&self) -> &str {
        self.text.rsplit('*').next().unwrap_or_default()
    }
}
