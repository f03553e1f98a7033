//! The modes in which an apply locks a relation.

/// All the server's lock modes, from the weakest, as `pg_locks` spells them.
const SERVER_MODES: [&str; 8] = [
    "AccessShareLock",
    "RowShareLock",
    "RowExclusiveLock",
    "ShareUpdateExclusiveLock",
    "ShareLock",
    "ShareRowExclusiveLock",
    "ExclusiveLock",
    "AccessExclusiveLock",
];

/// The strongest sorts first, so that it is taken first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum LockMode {
    /// What a change of owner is going to need.
    AccessExclusive,
    /// Keeps out all DDL, but has to wait for a vacuum.
    ShareUpdateExclusive,
    /// What an INSERT takes. It keeps out all DDL but the kinds that run beside writers.
    RowExclusive,
    /// What a SELECT takes. It is all that can be had on a view, a sequence, or a table that the
    /// login cannot write.
    AccessShare,
}

impl LockMode {
    /// Whether it has to wait for someone who holds `server_mode`, as `pg_locks` spells that.
    pub fn conflicts_with(self, server_mode: &str) -> bool {
        let conflicting = match self {
            Self::AccessExclusive => &SERVER_MODES[..],
            Self::ShareUpdateExclusive => &SERVER_MODES[3..],
            Self::RowExclusive => &SERVER_MODES[4..],
            Self::AccessShare => &SERVER_MODES[7..],
        };
        conflicting.contains(&server_mode)
    }

    /// The statement that takes this lock on each of `relations`, whose names are quoted already.
    pub fn sql(self, relations: &[&str]) -> String {
        let mode = match self {
            Self::AccessExclusive => "ACCESS EXCLUSIVE",
            Self::ShareUpdateExclusive => "SHARE UPDATE EXCLUSIVE",
            Self::RowExclusive => "ROW EXCLUSIVE",
            Self::AccessShare => return mention_in_query(relations),
        };
        format!(
            "LOCK TABLE ONLY {} IN {mode} MODE",
            relations.join(", ONLY ")
        )
    }
}

/// The parser locks whatever a query names. A WITH query that nothing uses is never planned or run,
/// so it needs no privilege and reads no row.
fn mention_in_query(relations: &[&str]) -> String {
    let mut queries = Vec::new();
    for (number, relation) in relations.iter().enumerate() {
        queries.push(format!("lock{number} AS (SELECT FROM ONLY {relation})"));
    }
    format!("WITH {} SELECT", queries.join(", "))
}
