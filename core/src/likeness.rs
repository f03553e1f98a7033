//! Telling whether one name may be a slip for another.

/// Shorter names that differ by a letter, such as `bob` and `rob`, are mostly different people.
const SHORTEST_WITH_A_SLIP: usize = 4;

/// An account's name without what tells two spellings of it apart: case, quotes, a prefix and a domain.
pub(crate) struct Likeness {
    words: Vec<String>,
    letters: String,
}

impl Likeness {
    pub fn of(name: &str) -> Self {
        let local = name
            .split('@')
            .next()
            .and_then(|name| name.rsplit(':').next())
            .unwrap_or_default();
        let words = local
            .split(|character: char| !character.is_alphanumeric())
            .filter(|word| !word.is_empty());
        let words: Vec<String> = words.map(str::to_lowercase).collect();
        Self {
            letters: words.concat(),
            words,
        }
    }

    pub fn is_near(&self, other: &Self) -> bool {
        if self.letters.is_empty() || other.letters.is_empty() {
            return false;
        }
        self.letters == other.letters
            || self.holds(other)
            || other.holds(self)
            || self.is_one_slip_from(other)
    }

    /// Whether the other's words stand among this one's, as `ann` does in `ann_lee`.
    fn holds(&self, other: &Self) -> bool {
        self.words
            .windows(other.words.len())
            .any(|words| words == other.words)
    }

    fn is_one_slip_from(&self, other: &Self) -> bool {
        let (length, others) = (self.letters.chars().count(), other.letters.chars().count());
        length.max(others) >= SHORTEST_WITH_A_SLIP
            && length.abs_diff(others) <= 1
            && strsim::osa_distance(&self.letters, &other.letters) <= 1
    }
}

/// Whether two names differ only in case, separators or a domain, or by one slip, or one is a word of the other.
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
