//! What a plan judges or warns of, and makes no change for.

use std::collections::BTreeSet;
use std::sync::Arc;

use jiff::Timestamp;

use crate::model::{ObjectId, PrincipalId, Privileges};
use crate::source::Span;

/// Access that nobody in `who` may have, by any path.
#[derive(Clone, Debug)]
pub(crate) struct Forbidden {
    pub span: Span,
    pub who: Vec<PrincipalId>,
    /// Whether the rule says `who: "*"`.
    pub is_about_all: bool,
    pub objects: Vec<(ObjectId, Privileges)>,
    /// Where tables have partitions, those that the rule names itself. `objects` has their
    /// relatives too.
    pub named_tables: Arc<BTreeSet<ObjectId>>,
    pub avoided: Avoided,
}

/// What `unless_via` names. A path that leads through one of these is meant to be there.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Avoided {
    pub roles: BTreeSet<PrincipalId>,
    pub objects: BTreeSet<ObjectId>,
}

/// Objects that a rule leaves out, and that its default reaches all the same when one of them is
/// made again.
#[derive(Clone, Debug)]
pub(crate) struct FutureException {
    pub rule: Span,
    pub principals: Vec<PrincipalId>,
    /// The defaults that the rule sets.
    pub futures: Vec<ObjectId>,
    /// The objects or patterns, as a policy writes them.
    pub names: Vec<String>,
}

/// Access that an expired entry may have been meant to end. The entry names `sales.order`, say,
/// which does not exist, and its role holds something on `sales.orders`.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Suspect {
    /// The entry.
    pub span: Span,
    pub holder: PrincipalId,
    pub leftover: Leftover,
}

/// What the holder of a [`Suspect`] may have been meant to lose.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Leftover {
    /// Its membership in this role.
    Role(PrincipalId),
    Privileges(ObjectId, Privileges),
}

/// A rule or a membership that will soon expire. The earliest sorts first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Expiring {
    pub when: Timestamp,
    /// What it gives, in words.
    pub what: String,
    pub span: Span,
}
