//! Patterns over the names of objects, such as `admin/prod*` and `*/db.*`.

use regrant_core::backend::KindId;
use wildmatch::WildMatch;

use super::ObjectName;
use crate::flavour::Flavour;
use crate::kinds::{MODEL, OFFER};

/// A name whose `*` and `?` match within one part: the owner, the model or the offer.
pub(crate) struct Pattern {
    pub kind: KindId,
    flavour: Flavour,
    parts: Vec<WildMatch>,
}

impl Pattern {
    pub fn new(name: &ObjectName, flavour: Flavour) -> Self {
        let folded = name.folded(flavour);
        Self {
            kind: name.kind,
            flavour,
            parts: parts(&folded).into_iter().map(WildMatch::new).collect(),
        }
    }

    pub fn matches(&self, name: &ObjectName) -> bool {
        name.kind == self.kind && self.starts_like(name)
    }

    /// Whether it is about offers, and could match one in this model.
    pub fn looks_into(&self, model: &ObjectName) -> bool {
        self.kind == OFFER && model.kind == MODEL && self.starts_like(model)
    }

    /// Whether each of the name's parts matches, however many the pattern has beyond them.
    fn starts_like(&self, name: &ObjectName) -> bool {
        let folded = name.folded(self.flavour);
        let mut pairs = self.parts.iter().zip(parts(&folded));
        pairs.all(|(pattern, part)| pattern.matches(part))
    }
}

fn parts(name: &ObjectName) -> Vec<&str> {
    let Some(owner) = name.owner() else {
        return vec![&name.text];
    };
    let mut parts = vec![owner];
    // An owner may have dots, but a model's own name has none.
    parts.extend(name.without_owner().splitn(2, '.'));
    parts
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matches(pattern: &str, offer: &str) -> bool {
        let pattern = ObjectName::parse_name_or_pattern(OFFER, pattern).unwrap();
        Pattern::new(&pattern, Flavour::Juju3).matches(&ObjectName::new(OFFER, offer))
    }

    #[test]
    fn a_wildcard_stays_within_its_part() {
        assert!(matches("*/*.*", "a.b@example.com/db.pg"));
        assert!(matches("*@Example.com/d?.pg-*", "Bob@example.com/db.pg-a"));
        assert!(!matches("admin/*.pg", "admin/db.pgbouncer"));
        assert!(!matches("a*/db.pg", "bob/db.pg"));
        assert!(!matches("*/db.*", "admin/db2.pg"));
    }

    #[test]
    fn a_pattern_has_every_part_of_a_name() {
        for bad in ["*", "admin/*", "*.*", "admin/P*.pg", "a b*/db.pg"] {
            assert!(
                ObjectName::parse_name_or_pattern(OFFER, bad).is_err(),
                "{bad}"
            );
        }
    }
}
