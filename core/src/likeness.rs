//! Telling whether two account names may belong to one person.
//!
//! A leaver called `ann_lee` may have no account of that name, and still log in as `Ann.Lee`,
//! `ann_le` or `ann_lee_ro`.

use std::hash::BuildHasher;

use rustc_hash::{FxBuildHasher, FxHashMap};

/// Shorter names that differ by a letter, such as `bob` and `rob`, are mostly different people.
const SHORTEST_WITH_A_TYPO: usize = 4;
/// In bytes. Hardly any real name is longer.
const LONGEST_INDEXED: usize = 64;

/// An account's name without what tells two spellings of it apart: case, quotes, a prefix and a
/// domain. `user:Ann.Lee@example.com` becomes the words `ann` and `lee`.
struct Likeness {
    words: Vec<String>,
    /// The words with nothing between them.
    letters: String,
}

impl Likeness {
    fn of(name: &str) -> Self {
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

    /// See [`NearNames::of`].
    fn is_near(&self, other: &Self) -> bool {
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

    /// The keys of its letters, and of those with any one left out. Two names that are one typo
    /// apart share such a key: `nan` and `ann` both come to `an`.
    fn spellings(&self) -> Vec<Key> {
        let mut keys = vec![key(&self.letters)];
        for (start, letter) in self.letters.char_indices() {
            let rest = &self.letters[start + letter.len_utf8()..];
            keys.push(key(&[&self.letters[..start], rest].concat()));
        }
        keys
    }

    /// The keys of each run of its words.
    fn runs(&self) -> Vec<Key> {
        let mut keys = Vec::new();
        for first in 0..self.words.len() {
            let mut run = String::new();
            for word in &self.words[first..] {
                run += word;
                keys.push(key(&run));
            }
        }
        keys
    }

    /// Such a name would have too many keys, and is compared with every other.
    fn is_too_long_to_index(&self) -> bool {
        self.letters.len() > LONGEST_INDEXED
    }
}

/// A hash of some letters. Whatever shares one by chance is only compared in vain.
type Key = u64;

fn key(letters: &str) -> Key {
    FxBuildHasher.hash_one(letters)
}

/// Many names, indexed so that those near a given one are found without a look at the others.
#[derive(Default)]
pub struct NearNames<'a> {
    names: Vec<&'a str>,
    likenesses: Vec<Likeness>,
    by_spelling: FxHashMap<Key, Vec<usize>>,
    by_run: FxHashMap<Key, Vec<usize>>,
    unindexed: Vec<usize>,
}

impl<'a> FromIterator<&'a str> for NearNames<'a> {
    fn from_iter<T: IntoIterator<Item = &'a str>>(names: T) -> Self {
        let mut all = Self::default();
        for (index, name) in names.into_iter().enumerate() {
            let likeness = Likeness::of(name);
            if likeness.is_too_long_to_index() {
                all.unindexed.push(index);
            } else {
                for key in likeness.spellings() {
                    all.by_spelling.entry(key).or_default().push(index);
                }
                for key in likeness.runs() {
                    all.by_run.entry(key).or_default().push(index);
                }
            }
            all.names.push(name);
            all.likenesses.push(likeness);
        }
        all
    }
}

impl<'a> NearNames<'a> {
    /// The names that differ from `name` only in case, separators or a domain, or by one typo, and
    /// those of which one is a word of the other. They come in the order in which they were given.
    pub fn of(&self, name: &str) -> Vec<&'a str> {
        let likeness = Likeness::of(name);
        let mut indexes = self.candidates(&likeness);
        indexes.sort_unstable();
        indexes.dedup();
        indexes.retain(|&index| likeness.is_near(&self.likenesses[index]));
        indexes.into_iter().map(|index| self.names[index]).collect()
    }

    fn candidates(&self, likeness: &Likeness) -> Vec<usize> {
        if likeness.is_too_long_to_index() {
            return Vec::from_iter(0..self.names.len());
        }
        let mut indexes = self.unindexed.clone();
        // Those with a typo, and those that stand among its words.
        for key in likeness.spellings().into_iter().chain(likeness.runs()) {
            indexes.extend(self.by_spelling.get(&key).into_iter().flatten());
        }
        // Those among whose words it stands.
        let containing = self.by_run.get(&key(&likeness.letters));
        indexes.extend(containing.into_iter().flatten());
        indexes
    }
}

/// Whether two names are near in the sense of [`NearNames::of`].
pub(crate) fn is_near_name(name: &str, other: &str) -> bool {
    Likeness::of(name).is_near(&Likeness::of(other))
}

#[cfg(test)]
mod tests {
    use super::{NearNames, is_near_name as is_near};

    #[test]
    fn the_index_finds_what_comparing_each_pair_does() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut names = Vec::new();
        for _ in 0..400 {
            let length = random.usize(0..9);
            let letters = ['a', 'A', 'b', 'é', '_', '.'];
            let name: String = (0..length)
                .map(|_| random.choice(letters).unwrap())
                .collect();
            names.push(name);
        }
        names.extend([63, 64, 65, 66].map(|length| "ab_".repeat(31) + &"a".repeat(length - 62)));

        let index: NearNames = names.iter().map(String::as_str).collect();
        let mut found = 0;
        for name in &names {
            let near = Vec::from_iter(names.iter().filter(|other| is_near(name, other)));
            assert_eq!(index.of(name), near, "{name}");
            found += near.len();
        }
        assert!(found > 2 * names.len());
    }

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
