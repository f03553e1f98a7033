//! Finding the principal, object or privilege that a row names, and adding what is new.

use regrant_core::backend::{
    Coverage, KindId, Object, ObjectId, Origin, Presence, PrincipalId, Privileges, Rules, State,
};

use super::Reader;
use super::blind_spots::Unsupported;
use super::coverage::is_in_scope;
use crate::kinds::{self, INTEGRATION, MATERIALIZED_VIEW, ROLE, SCHEMA, TABLE, VIEW};
use crate::names::{self, Grantee, SYSTEM_ROLES, ShownName};
use crate::users::LOGIN;
use crate::{catalog, self_grants};

/// Whether Snowflake made the object for a feature of its own. It shows such objects, but lets no
/// statement name them.
pub(super) fn is_internal(kind: KindId, name: &str) -> bool {
    (matches!(kind, VIEW | MATERIALIZED_VIEW) && name.ends_with("IDX_MV_"))
        || (name.starts_with("_CORTEX_SEARCH_") && kinds::is_in_schema(kind))
        || (kind == INTEGRATION && name.starts_with("SNOWSERVICE-"))
}

/// The roles of a database out of scope are not for `scope.roles` to claim.
pub(super) fn origin_of_database_role(rules: &Rules, state: &State, database: &str) -> Origin {
    match catalog::database(state, database) {
        Some(id) if is_in_scope(rules, state, id) => Origin::Ordinary,
        Some(id) if state.object(id).presence == Presence::Ordinary => Origin::Reserved,
        _ => Origin::BuiltIn,
    }
}

impl Reader<'_> {
    /// The account role that a cell names, whether or not the cell quotes the name.
    pub(super) fn role_in_cell(&self, cell: &str) -> Grantee {
        self.grantee_in_cell(cell, Grantee::Role)
    }

    /// The user that a cell names, whether or not the cell quotes the name.
    pub(super) fn user_in_cell(&self, cell: &str) -> Grantee {
        self.grantee_in_cell(cell, Grantee::User)
    }

    fn grantee_in_cell(&self, cell: &str, with_name: fn(String) -> Grantee) -> Grantee {
        for name in names::readings(cell) {
            let grantee = with_name(name.into_owned());
            if grantee.find_in(&self.state).is_some() {
                return grantee;
            }
        }
        with_name(cell.to_owned())
    }

    /// Records that `grantee` exists.
    pub(super) fn add_principal(&mut self, grantee: &Grantee) -> PrincipalId {
        let origin = self.origin(grantee);
        let id = self.state.add_principal(&grantee.principal());
        let principal = self.state.principal_mut(id);
        principal.origin = origin;
        principal.kind = grantee.kind();
        // A user that no listing gave is not known to be disabled.
        if grantee.is_user() && !principal.attributes.contains_key(LOGIN) {
            principal.set(LOGIN, true);
        }
        id
    }

    fn origin(&self, grantee: &Grantee) -> Origin {
        match grantee {
            Grantee::Role(name) if SYSTEM_ROLES.contains(&name.as_str()) => Origin::BuiltIn,
            Grantee::User(name) if name == "SNOWFLAKE" => Origin::Reserved,
            Grantee::DatabaseRole { database, .. } => {
                origin_of_database_role(self.context.rules, &self.state, database)
            }
            Grantee::ApplicationRole { .. } => Origin::BuiltIn,
            _ => Origin::Ordinary,
        }
    }

    /// The object of that name in the namespace of `kind`.
    pub(super) fn find_child(
        &self,
        parent: Option<ObjectId>,
        kind: KindId,
        name: &str,
        signature: Option<&str>,
    ) -> Option<ObjectId> {
        let namespace = kinds::namespace(kind);
        self.state.named(parent, name).find(|&id| {
            let object = self.state.object(id);
            kinds::namespace(object.kind) == namespace && object.signature() == signature
        })
    }

    pub(super) fn find_or_add_child(
        &mut self,
        parent: Option<ObjectId>,
        kind: KindId,
        name: &str,
        signature: Option<&str>,
    ) -> ObjectId {
        if let Some(id) = self.find_child(parent, kind, name, signature) {
            return id;
        }
        let mut object = Object::new(kind, parent, name);
        object.presence = self.presence(parent, kind, name);
        if let Some(signature) = signature {
            object = object.with_signature(signature);
        }
        self.state.add_object(object)
    }

    /// Keeps patterns off what belongs to Snowflake, or to the provider of a share.
    fn presence(&self, parent: Option<ObjectId>, kind: KindId, name: &str) -> Presence {
        let is_imported = parent.is_some_and(|parent| catalog::is_imported(&self.state, parent));
        match kind {
            SCHEMA if is_imported || name == "INFORMATION_SCHEMA" => Presence::System,
            ROLE if SYSTEM_ROLES.contains(&name) => Presence::ExactOnly,
            _ if is_imported && kinds::is_in_database(kind) => Presence::ExactOnly,
            _ => Presence::Ordinary,
        }
    }

    /// The object in a schema that `name` means, if it has been read already.
    pub(super) fn find_in_schema(&self, kind: KindId, name: &ShownName<'_>) -> Option<ObjectId> {
        let [database, schema, own] = name.parts.as_slice() else {
            return None;
        };
        let database = catalog::database(&self.state, &database.text)?;
        let schema = self.state.find(Some(database), SCHEMA, &schema.text)?;
        self.find_child(Some(schema), kind, &own.text, name.signature.as_deref())
    }

    /// Reads the `name` column of a grant on an object of `kind`.
    pub(super) fn parse_name<'a>(
        &self,
        kind: KindId,
        text: &'a str,
    ) -> Result<ShownName<'a>, Unsupported> {
        let mut readings = if kinds::is_routine(kind) {
            ShownName::routine(text)
        } else {
            Vec::from_iter(ShownName::plain(text))
        };
        if readings.len() > 1 {
            readings.retain(|name| self.find_in_schema(kind, name).is_some());
        }
        match readings.pop() {
            Some(name) if name.is_of_instance() => Err(Unsupported::ClassInstance),
            Some(name) if readings.is_empty() => Ok(name),
            _ => Err(Unsupported::UnreadableName),
        }
    }

    /// The object that a grant names. It is added, with its containers, if no listing gave it.
    pub(super) fn find_or_add_object(
        &mut self,
        kind: KindId,
        name: &ShownName<'_>,
    ) -> Result<ObjectId, Unsupported> {
        let container_kinds = kinds::containers(kind);
        if name.parts.len() != container_kinds.len() + 1 {
            return Err(Unsupported::UnreadableName);
        }
        let own_name = &name.parts[container_kinds.len()].text;
        if is_internal(kind, own_name) {
            return Err(Unsupported::InternalObject);
        }
        let mut parent = None;
        for (&container_kind, part) in container_kinds.iter().zip(&name.parts) {
            parent = Some(self.find_or_add_child(parent, container_kind, &part.text, None));
        }
        let id = self.find_or_add_child(parent, kind, own_name, name.signature.as_deref());

        // A listing calls most relations a table or a view, and a grant has the exact kind. Once a
        // row is kept the kind must stay, since its privileges are numbered by kind.
        let may_be_inexact = matches!(self.state.object(id).kind, TABLE | VIEW);
        if may_be_inexact && !self.privilege_rows.contains_key(&id) && kind != TABLE {
            self.state.object_mut(id).kind = kind;
        }
        Ok(id)
    }

    /// Like [`Self::privilege`], but an import adds one that is unfamiliar to the vocabulary, and
    /// so to the policy that it writes.
    pub(super) fn learn_privilege(
        &mut self,
        object: ObjectId,
        name: &str,
    ) -> Result<Privileges, Unsupported> {
        let known = self.privilege(object, name);
        let is_import = self.context.extra_privileges.is_none()
            && self.context.request.coverage == Coverage::Everything;
        let kind = self.state.object(object).kind;
        if known.is_ok() || !is_import || self.extra_privileges.add(kind, name).is_err() {
            return known;
        }
        self.state.vocabulary = self_grants::vocabulary(&self.extra_privileges);
        self.privilege(object, name)
    }

    /// The privilege on `object` that Snowflake calls `name`.
    pub(super) fn privilege(
        &self,
        object: ObjectId,
        name: &str,
    ) -> Result<Privileges, Unsupported> {
        let kind = self.state.kind(object);
        if let Some(privilege) = kind.find(name) {
            return Ok(privilege);
        }
        for (synonym, meaning) in self.state.vocabulary.synonyms {
            if synonym.eq_ignore_ascii_case(name)
                && let Some(privilege) = kind.find(meaning)
            {
                return Ok(privilege);
            }
        }
        Err(Unsupported::Privilege {
            name: name.to_owned(),
            on: kind.plural,
        })
    }
}
