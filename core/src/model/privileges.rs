//! Small sets of privileges.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// A set of one kind's privileges, each known by its index in
/// [`Kind::privileges`](super::Kind::privileges).
///
/// It cannot be serialized, since a later release may number them otherwise. Store their names.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Privileges([u64; 2]);

impl Privileges {
    /// The empty set.
    pub const NONE: Self = Self([0; 2]);
    /// How many privileges a kind can have.
    pub const CAPACITY: usize = 128;

    /// The set of the privilege at `index`. Past [`Self::CAPACITY`] it is empty.
    pub fn one(index: usize) -> Self {
        Self::from_bits(1_u128.checked_shl(index as u32).unwrap_or(0))
    }

    /// The first `count` privileges: on a ladder, a level and those below it.
    pub fn first(count: usize) -> Self {
        Self::from_bits(Self::one(count).bits().wrapping_sub(1))
    }

    /// Whether the set is empty.
    pub fn is_empty(self) -> bool {
        self == Self::NONE
    }

    /// Whether every privilege of `other` is in the set.
    pub fn contains(self, other: Self) -> bool {
        (other - self).is_empty()
    }

    /// Whether the sets share a privilege.
    pub fn overlaps(self, other: Self) -> bool {
        !(self & other).is_empty()
    }

    /// The indexes in the set, in order.
    pub fn indexes(self) -> impl Iterator<Item = usize> {
        let mut bits = self.bits();
        std::iter::from_fn(move || {
            if bits == 0 {
                return None;
            }
            let lowest = bits.trailing_zeros() as usize;
            bits &= bits - 1;
            Some(lowest)
        })
    }

    /// The last index in the set: on a ladder, the highest level.
    pub fn highest(self) -> Option<usize> {
        self.bits().checked_ilog2().map(|index| index as usize)
    }

    // Two words instead of a `u128` spare every struct that holds a set its 16-byte alignment.
    fn from_bits(bits: u128) -> Self {
        Self([(bits >> 64) as u64, bits as u64])
    }

    fn bits(self) -> u128 {
        u128::from(self.0[0]) << 64 | u128::from(self.0[1])
    }
}

impl BitOr for Privileges {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self::from_bits(self.bits() | other.bits())
    }
}

impl BitAnd for Privileges {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self::from_bits(self.bits() & other.bits())
    }
}

impl Sub for Privileges {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self::from_bits(self.bits() & !other.bits())
    }
}

impl BitOrAssign for Privileges {
    fn bitor_assign(&mut self, other: Self) {
        *self = *self | other;
    }
}

impl SubAssign for Privileges {
    fn sub_assign(&mut self, other: Self) {
        *self = *self - other;
    }
}

impl FromIterator<Privileges> for Privileges {
    fn from_iter<T: IntoIterator<Item = Self>>(sets: T) -> Self {
        sets.into_iter().fold(Self::NONE, BitOr::bitor)
    }
}
