//! Which of a table's rows a route gets, where the table has row security.

use super::holding::Basis;
use super::reach::EffectiveAccess;
use super::route::Route;
use super::ways::{Relatives, WayFinder};
use crate::model::{ObjectId, PrincipalId, Privileges, RowPolicy, RowSecurity, State};

/// The privileges that row security applies to.
pub(super) const ROW_PRIVILEGES: [&str; 4] = ["select", "insert", "update", "delete"];

/// What row security does to one route.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum RowFilter {
    /// It applies, with the policies that are for the reader.
    Policies(Vec<RowPolicy>),
    /// It applies, and its policies could not be read.
    Unknown,
    Bypassed(Bypass),
}

/// Why row security does not apply.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Bypass {
    Superuser(PrincipalId),
    Attribute(PrincipalId),
    Owner(PrincipalId),
    /// The route takes a power, which works below or beside the policies.
    Power,
    /// The table that is named has not the policies of this one, whose rows it shows.
    OtherTable(ObjectId),
}

/// A view, routine or partition that shows whoever may use it rows that row security would hide.
#[cfg_attr(not(feature = "views"), expect(dead_code))]
pub(crate) struct RowSecurityBypass {
    pub entry: ObjectId,
    /// The table that has the row security.
    pub table: ObjectId,
    pub bypass: Bypass,
}

impl RowFilter {
    /// What it does where `privileges` on the object are used, in words. `None` if it does not
    /// apply to those.
    pub fn words(&self, state: &State, id: ObjectId, privileges: Privileges) -> Option<String> {
        let table = state.table_or_itself(id);
        let governed = state.kind(table).set(&ROW_PRIVILEGES);
        let used = state.translate(privileges, id, table) & governed;
        if used.is_empty() {
            return None;
        }
        let policies = match self {
            Self::Bypassed(bypass) => return Some(bypass.words(state)),
            Self::Unknown => return Some("row security limits the rows".to_owned()),
            Self::Policies(policies) => policies,
        };
        let mut names = Vec::new();
        let mut lets_any_through = false;
        for policy in policies {
            if policy.privileges.overlaps(used) {
                names.push(policy.name.as_str());
                lets_any_through |= !policy.is_restrictive;
            }
        }
        Some(match names[..] {
            _ if !lets_any_through => "row security lets no row through".to_owned(),
            [name] => format!("limited by the row policy {name}"),
            _ => format!("limited by the row policies {}", names.join(", ")),
        })
    }
}

impl Bypass {
    /// "bypasses row security: etl owns the table"
    pub fn words(self, state: &State) -> String {
        let why = match self {
            Self::Superuser(role) => format!("{} is a superuser", state.name(role)),
            Self::Attribute(role) => format!("{} has bypassrls", state.name(role)),
            Self::Owner(role) => format!("{} owns the table", state.name(role)),
            Self::Power => return "bypasses row security".to_owned(),
            Self::OtherTable(table) => {
                return format!("bypasses the row security of {}", state.path(table));
            }
        };
        format!("bypasses row security: {why}")
    }
}

impl EffectiveAccess<'_> {
    /// What row security does to a route to the object. `None` where no table has any.
    pub fn row_filter(&self, id: ObjectId, route: &Route) -> Option<RowFilter> {
        let state = self.state;
        if state.row_security.is_empty() {
            return None;
        }
        let table = state.table_or_itself(id);
        let mut named = table;
        let mut reader = None;
        if let Some(detour) = &route.detour {
            named = detour.table;
            reader = detour.reader;
        }
        if let Some(escaped) = escaped_table(state, named, table) {
            return Some(RowFilter::Bypassed(Bypass::OtherTable(escaped)));
        }
        let security = state.row_security.get(&named)?;
        if matches!(route.holding.basis, Basis::Power(_)) {
            return Some(RowFilter::Bypassed(Bypass::Power));
        }

        // The role that is joined, or that a switch could lead to, counts as well as the actor.
        let mut readers = Vec::from_iter(reader);
        if reader.is_none() {
            readers.push(route.actor.acting_as);
            let others = self
                .actors
                .ways_into(route.actor.principal, route.holding.holder);
            for other in others
                .iter()
                .filter(|other| other.joined == route.actor.joined)
            {
                readers.push(other.acting_as);
            }
            readers.extend(route.actor.joined);
        }
        for &role in &readers {
            if let Some(bypass) = self.exemption(named, security, role) {
                return Some(RowFilter::Bypassed(bypass));
            }
        }
        Some(self.policies_for(security, &readers))
    }

    fn exemption(
        &self,
        table: ObjectId,
        security: &RowSecurity,
        role: PrincipalId,
    ) -> Option<Bypass> {
        let principal = self.state.principal(role);
        if principal.is("superuser") {
            return Some(Bypass::Superuser(role));
        }
        if principal.is("bypassrls") {
            return Some(Bypass::Attribute(role));
        }
        let owner = self.state.object(table).owner?;
        let is_exempt = !security.is_forced && self.all_actors.inherits(role, owner);
        is_exempt.then_some(Bypass::Owner(owner))
    }

    fn policies_for(&self, security: &RowSecurity, readers: &[PrincipalId]) -> RowFilter {
        let Some(policies) = &security.policies else {
            return RowFilter::Unknown;
        };
        let mut applying = Vec::new();
        for policy in policies {
            let is_for = |&reader: &PrincipalId| {
                let mut roles = policy.roles.iter();
                roles.any(|&role| self.all_actors.inherits(reader, role))
            };
            if readers.iter().any(is_for) {
                applying.push(policy.clone());
            }
        }
        RowFilter::Policies(applying)
    }

    /// The policies that bind `role` where it uses the object by its name. `None` if none could.
    pub fn rows_for(&self, role: PrincipalId, id: ObjectId) -> Option<RowFilter> {
        let table = self.state.table_or_itself(id);
        let security = self.state.row_security.get(&table)?;
        let is_bound = self.exemption(table, security, role).is_none();
        is_bound.then(|| self.policies_for(security, &[role]))
    }

    /// What row security does to `role` on each table that it gets at by using the object.
    pub fn rows_below(&self, role: PrincipalId, id: ObjectId) -> Vec<(ObjectId, RowFilter)> {
        let entry = self.state.table_or_itself(id);
        let mut found = Vec::new();
        if self.uses().made_by(entry).is_empty() {
            return found;
        }
        for (&table, security) in &self.state.row_security {
            let mut finder = WayFinder::new(self, table, Relatives::Ignored, None);
            finder.follow_all(0);
            for way in &finder.ways[1..] {
                let reader = way.effect.reader.unwrap_or(role);
                if way.effect.object == entry && self.exemption(table, security, reader).is_none() {
                    found.push((table, self.policies_for(security, &[reader])));
                }
            }
        }
        found
    }

    /// The objects whose users see rows of a table that its row security would hide from them.
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub fn row_security_bypasses(&self) -> Vec<RowSecurityBypass> {
        let state = self.state;
        let mut found: Vec<RowSecurityBypass> = Vec::new();
        for &table in state.row_security.keys() {
            if !self.has_detours(table, Relatives::Followed) {
                continue;
            }
            let mut finder = WayFinder::new(self, table, Relatives::Followed, None);
            finder.follow_all(0);
            let first_of_table = found.len();
            for way in &finder.ways[1..] {
                let mut last = way;
                while let Some(step) = last.next {
                    last = &finder.ways[step.way];
                }
                let named = last.effect.object;
                let mut bypass = escaped_table(state, named, table).map(Bypass::OtherTable);
                if let Some(reader) = way.effect.reader
                    && let Some(security) = state.row_security.get(&named)
                {
                    bypass = bypass.or(self.exemption(named, security, reader));
                }
                let entry = way.effect.object;
                // Where the caller's own rights are checked, the object adds nothing.
                let is_a_way_in =
                    way.checked_for_caller.is_empty() && !way.verdict.callers.is_nobody();
                if let Some(bypass) = bypass
                    && is_a_way_in
                    && !found[first_of_table..].iter().any(|old| old.entry == entry)
                {
                    found.push(RowSecurityBypass {
                        entry,
                        table,
                        bypass,
                    });
                }
            }
        }
        found
    }
}

/// The table whose row security a statement escapes by naming `named`, when it is after the rows of
/// `table`. Only the policies of the table that is named apply.
fn escaped_table(state: &State, named: ObjectId, table: ObjectId) -> Option<ObjectId> {
    let is_secured = |id: &ObjectId| state.row_security.contains_key(id);
    if named != table && is_secured(&table) && !is_secured(&named) {
        return Some(table);
    }
    if !state.partitions.bypasses_row_security(named) {
        return None;
    }
    state
        .partitions
        .ancestors(named)
        .into_iter()
        .find(is_secured)
}
