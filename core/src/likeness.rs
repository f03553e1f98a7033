//! Telling whether two account names may belong to one person.
//!
//! A leaver called `ann_lee` may have no account of that name, and still log in as `Ann.Lee`,
//! `ann_le` or `ann_lee_ro`.

/// Shorter names that differ by a letter, such as `bob` and `rob`, are mostly different people.
const SHORTEST_WITH_A_TYPO: usize = 4;

/// An account's name without what tells two spellings of it apart: case, quotes, a prefix and a
/// domain. `user:Ann.Lee@example.com` becomes the words `ann` and `lee`.
pub(crate) struct Likeness {
    words: Vec<String>,
    /// The words with nothing between them.
    letters: String,
}

impl Likeness {
    pub fn of(name: &str) -> Self {
        let without_domain = name.split('@').next().unwrap_or_default();
        let without_prefix = without_domain.rsplit(':').next().unwrap_or_default();
        let mut words = Vec::new();
        for word in without_prefix.split(|character: char| !character.is_alphanumeric()) {
            if !word.is_empty() {
                words.push(word.to_lowercase());
            }
        }
        Self {
            letters: words.concat(),
            words,
        }
    }

    /// See [`is_near_name`].
    pub fn is_near(&self, other: &Self) -> bool {
        if self.letters.is_empty() || other.letters.is_empty() {
            return false;
        }
        self.letters == other.letters
            || self.contains(other)
            || other.contains(self)
            || self.is_one_typo_from(other)
    }

    /// Whether the other's words stand among this one's, as `ann` does in `ann_lee`.
    fn contains(&self, other: &Self) -> bool {
        self.words
            .windows(other.words.len())
            .any(|words| words == other.words)
    }

    fn is_one_typo_from(&self, other: &Self) -> bool {
        let length = self.letters.chars().count();
        let other_length = other.letters.chars().count();
        length.max(other_length) >= SHORTEST_WITH_A_TYPO
            && length.abs_diff(other_length) <= 1
            && strsim::osa_distance(&self.letters, &other.letters) <= 1
    }
}

/// Whether two names differ only in case, separators or a domain, or by one typo, or one is a word
/// of the other.
pub fn is_near_name(name: &str, other: &str) -> bool {
    Likeness::of(name).is_near(&Likeness::of(other))
}

#[cfg(test)]
mod tests {
    use super::is_near_name as is_near;

    #[test]
    fn a_near_name_differs_by_case_separators_a_slip_or_a_word() {
        for login in [
            "Ann_Lee",
            "ann.lee",
            "annlee",
            "ann_le",
            "ann_lea",
            "nan_lee",
            "ann",
            "ann_lee_ro",
            "user:ANN_LEE",
            "ann-lee@x",
        ] {
            assert!(is_near("ann_lee", login), "{login}");
        }
        for login in ["ann_ray", "anna", "joanne", "backup", "_"] {
            assert!(!is_near("ann_lee", login), "{login}");
        }
        assert!(is_near("bobb", "bob") && !is_near("bob", "rob"));
    }
}
