//! What views, rules, triggers and routines do to other objects on behalf of whoever uses them.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use super::{Hidden, ObjectId, Privileges};

/// One thing that an object does to another when someone uses it.
///
/// With `CREATE VIEW hr.pay AS SELECT salary FROM hr.salaries`, SELECT on the `dependent` view
/// `hr.pay` is SELECT on the column `salary` of the `object` `hr.salaries`, with the `rights` of
/// the view's owner.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Dependency {
    /// The view, the routine, or the table that has a rule, a trigger or a foreign key on it.
    pub dependent: ObjectId,
    /// Using `dependent` with any of these privileges sets it off.
    pub upon: Privileges,
    /// What is then used.
    pub object: ObjectId,
    /// How `object` is used.
    pub privileges: Privileges,
    /// Whose rights on `object` count.
    pub rights: Rights,
    /// The columns of `object` that are used. `None` stands for all of them.
    pub columns: Option<Vec<String>>,
    /// Where `columns` may name too many, those that are sure to be among the real ones.
    pub certain_columns: Option<Vec<String>>,
    /// Those that decide which rows a view has, so that each of its columns tells of them.
    pub filters: Vec<String>,
    /// Whether `object` is looked up by name each time, which takes the right to enter its schema.
    pub is_by_name: bool,
    /// Whether `dependent` can do without it.
    pub need: Need,
    /// Whether the server only checks the right, so that this is no way to `object`.
    pub is_only_checked: bool,
}

impl Dependency {
    /// A use of all of `object`, which is not looked up by name and not required.
    pub fn new(
        dependent: ObjectId,
        upon: Privileges,
        object: ObjectId,
        privileges: Privileges,
        rights: Rights,
    ) -> Self {
        Self {
            dependent,
            upon,
            object,
            privileges,
            rights,
            columns: None,
            certain_columns: None,
            filters: Vec::new(),
            is_by_name: false,
            need: Need::Optional,
            is_only_checked: false,
        }
    }
}

/// What becomes of a view or a routine where one of its uses is denied.
///
/// Only [`Need::Optional`] is safe in doubt, since the others rule readers out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Need {
    /// It may work all the same, as a routine does that never comes to the statement.
    Optional,
    /// It gives none of its rows, as a view does that calls a function which its reader may not
    /// run. Only this right counts, and not what the used object needs in turn: by the time that a
    /// function fails, an error in the reader's filter may have shown a row.
    ForItsRows,
    /// It fails before anything runs, and so does whatever requires it. That is also so where the
    /// used object lacks something that it requires, as with a view of a view.
    Required,
}

/// Whose rights count where one object uses another.
///
/// The *caller* is the role that runs the statement, or the owner of the innermost routine that
/// runs as its owner.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rights {
    /// The caller's, as in a `security_invoker` view.
    Caller,
    /// Those of the dependent object's owner, as in an ordinary view. The caller stays the same.
    Owner,
    /// Those of the dependent object's owner, who also becomes the caller, as in a SECURITY DEFINER
    /// routine.
    Definer,
    /// Nobody's for this step, and the owner of the used object may become the caller, as where a
    /// foreign key passes a DELETE on.
    Cascade,
    /// Nobody's for this step, as where a trigger calls its function.
    Unchecked,
    /// Nobody's, at any depth. The rows were stored earlier, as in a materialized view.
    Stored,
}

/// A column of a view that is a plain copy of another column, and so shows nothing else.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct CopiedColumn {
    /// The name of the view's column.
    pub name: String,
    /// The table or view that it is copied from.
    pub object: ObjectId,
    /// Its name there.
    pub source: String,
}

/// What the objects of one system do to each other.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Dependencies {
    /// Whether the system has some that this read left out, since it was not
    /// [asked for them](crate::backend::ReadRequest::needs_dependencies).
    pub are_left_out: bool,
    /// Every dependency.
    pub all: Vec<Dependency>,
    /// By view, its columns that are plain copies. Any other column may show all that the view
    /// reads, so it is safe to leave these out. That must be done for a view with a rule or a
    /// trigger, which can do anything with any column. A table with generated columns depends on
    /// itself, and its other columns are copies of themselves.
    pub copied_columns: BTreeMap<ObjectId, Vec<CopiedColumn>>,
    /// By table that inherits from another, the columns that it has added, and that the other
    /// therefore does not show.
    pub own_columns: BTreeMap<ObjectId, Vec<String>>,
    /// The routines and views that may use more than is known, as one does that builds its
    /// statements as it runs. Each has the rights that those statements run with.
    pub opaque: BTreeMap<ObjectId, Rights>,
    /// The routines that run as their owner, and look names up on their caller's search path.
    pub with_callers_search_path: BTreeSet<ObjectId>,
    /// Those of the state's blind spots that are about dependencies. A plan leaves them out if it
    /// has no change and no `forbid` rule, since they then bear on nothing that it says.
    pub blind_spots: Vec<String>,
    /// Where those of them may lead that a stronger login would not have. Unlike a hidden grant,
    /// they put only `forbid` rules in doubt.
    pub hidden: Vec<Hidden>,
}
