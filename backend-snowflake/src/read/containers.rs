//! The rows about all the objects of a kind in a container: future grants, future owners and
//! inherited grants.

use regrant_core::Result;
use regrant_core::backend::{Coverage, KindId, ObjectId, Presence, PrincipalId};

use super::Reader;
use super::blind_spots::Unsupported;
use super::grant_row::Grant;
use super::grantors::Grantor;
use super::queries::Query;
use crate::connect::Rows;
use crate::kinds::{self, DATABASE, SCHEMA, TABLE};
use crate::names::{self, ShownName};

impl Reader<'_> {
    pub(super) fn add_future_grant(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        let name = ShownName::future(grant.name).ok_or(Unsupported::UnreadableName)?;
        let container_kind = if name.parts.len() == 1 {
            DATABASE
        } else {
            SCHEMA
        };
        let container = self.find_or_add_object(container_kind, &name)?;
        let added = self.add_future_grant_in(container, grantee, kind, grant);
        if added.is_err() {
            let grantee = self.state.name(grantee).to_owned();
            self.facts
                .unsupported_futures
                .add(self.state.path(container), kind, grantee);
        }
        added
    }

    /// One that no rule could state is left alone, or no policy could keep it.
    fn add_future_grant_in(
        &mut self,
        container: ObjectId,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        let info = kinds::info(kind);
        let future = self.state.future(container, kind, None);
        if !info.has_future || (grant.is_ownership() && !info.takes_future_owner()) {
            return Err(Unsupported::OnAll(info.plural));
        }
        if grant.is_ownership() {
            let stand_in = self
                .state
                .stand_in(Some(container), kind, Presence::FutureOwner);
            self.state.object_mut(stand_in).owner = Some(grantee);
            return Ok(());
        }
        let privilege = self.learn_privilege(future, grant.privilege)?;
        self.add_privilege_row(future, grantee, Grantor::Nobody, privilege, grant);
        Ok(())
    }

    /// Such a row has no name. Its own columns give the container, or none for the account.
    pub(super) fn add_inherited_grant(
        &mut self,
        grantee: PrincipalId,
        kind: KindId,
        grant: &Grant<'_>,
    ) -> Result<(), Unsupported> {
        if !kinds::info(kind).has_inherited {
            return Err(Unsupported::OnAll(kinds::info(kind).plural));
        }
        // Hybrid tables are a type of their own here, and a read cannot tell them from tables.
        if grant.granted_on.starts_with("HYBRID") {
            let name = self.state.name(grantee);
            let sentence = format!(
                "{name} inherits {}, and which tables are hybrid is not read",
                grant.describe()
            );
            self.blind_spots.hide_way_to(&[TABLE], sentence);
            return Ok(());
        }
        let mut container = None;
        if !grant.inherited_from_database.is_empty() {
            container = Some(self.container_in_cell(None, DATABASE, grant.inherited_from_database));
            if !grant.inherited_from_schema.is_empty() {
                let schema = self.container_in_cell(container, SCHEMA, grant.inherited_from_schema);
                container = Some(schema);
            }
        }
        let stand_in = self.state.stand_in(container, kind, Presence::Inherited);
        let privilege = self.learn_privilege(stand_in, grant.privilege)?;
        self.add_privilege_row(stand_in, grantee, Grantor::Nobody, privilege, grant);
        Ok(())
    }

    /// The database or schema that a cell names, whether or not the cell quotes the name.
    fn container_in_cell(
        &mut self,
        parent: Option<ObjectId>,
        kind: KindId,
        cell: &str,
    ) -> ObjectId {
        match names::readings(cell).find_map(|name| self.state.find(parent, kind, &name)) {
            Some(id) => id,
            None => self.find_or_add_child(parent, kind, cell, None),
        }
    }

    /// Reading inherited grants takes no statement of its own, but making one takes the switch.
    pub(super) fn inherited_grants_query(&self) -> Option<Query> {
        let is_needed = self.context.rules.has_inherited()
            || self.context.request.coverage == Coverage::Snapshot;
        is_needed.then_some(Query::InheritedGrantsSwitch)
    }

    /// With no row, the switch may be gone because every account has the feature.
    pub(super) fn add_inherited_grants_switch(&mut self, rows: &Rows) -> Result<()> {
        let value = rows.required("value")?;
        for row in rows.iter() {
            self.facts.lacks_inherited_grants = row.get(value).eq_ignore_ascii_case("disabled");
        }
        Ok(())
    }
}
