//! What a stored query uses, as the [parser](super::tree_parser) finds it.

/// The oids of `pg_statistic` and `pg_statistic_ext_data`, which hold samples of every table.
const STATISTICS: [u32; 2] = [2619, 3429];

/// One privilege that a query needs on one relation.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct RelationUse {
    pub oid: u32,
    pub privilege: &'static str,
    /// By `attnum`. `None` stands for the whole row.
    pub columns: Option<Vec<i32>>,
    /// Those of them that decide which rows the query has.
    pub filters: Vec<i32>,
    /// Whether it is only a rule's OLD or NEW.
    pub is_old_or_new: bool,
    /// Whether the statement that has it gives rows back.
    pub is_in_select: bool,
    /// Whether it is in a subquery or a WITH that the planner may drop, and its check with it.
    pub may_be_dropped: bool,
}

impl RelationUse {
    pub fn new(oid: u32, privilege: &'static str, columns: Option<Vec<i32>>) -> Self {
        Self {
            oid,
            privilege,
            columns,
            filters: Vec::new(),
            is_old_or_new: false,
            is_in_select: false,
            may_be_dropped: false,
        }
    }
}

/// A column of a query's result that is a plain copy of a relation's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Copied {
    pub number: i32,
    pub source_oid: u32,
    pub source_number: i32,
}

/// All that a tree says.
#[derive(Debug, Default)]
pub(super) struct Tree {
    pub relations: Vec<RelationUse>,
    /// The routines that it calls, but for the built-in ones.
    pub routines: Vec<u32>,
    /// Those of them that stand in FROM, where they run before any row comes.
    pub called_in_from: Vec<u32>,
    /// Those that make a column. The planner drops one whose column is not used, unless it is
    /// volatile.
    pub called_for_columns: Vec<u32>,
    /// Those of them that make a column of the outermost query.
    pub called_for_result: Vec<u32>,
    /// Whether it calls a built-in function that runs a query which it is given as a string.
    pub runs_text: bool,
    /// Whether something decides on its rows, or their order, that is not among the filters of its
    /// uses, such as a computed column.
    pub has_other_filters: bool,
    /// Of the outermost query.
    pub copied: Vec<Copied>,
    /// The relation that a write goes to, were the tree a view's.
    pub updatable_base: Option<u32>,
}

impl Tree {
    pub fn reads_statistics(&self) -> bool {
        let mut relations = self.relations.iter();
        relations.any(|used| STATISTICS.contains(&used.oid))
    }
}
