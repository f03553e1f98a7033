//! Walks and changes the tree of objects, and keeps its indexes in step.

use super::{Account, Grant, Id, Key, Object, ROOT};
use crate::snowflake::kinds::{DATABASE, Kind, Level, USER};

impl Account {
    pub(super) fn insert(&mut self, object: Object) -> Id {
        let id = Id(self.objects.len());
        self.objects.push(object);
        self.link(id);
        id
    }

    /// Enters an object among its parent's children.
    pub(super) fn link(&mut self, id: Id) {
        let parent = self[id].parent;
        let key = self[id].key();
        self[parent].children.insert(key, id);
        self.refresh_full_names(id);
    }

    pub(super) fn unlink(&mut self, id: Id) {
        let parent = self[id].parent;
        let key = self[id].key();
        self[parent].children.remove(&key);
    }

    pub(super) fn child(&self, parent: Id, kind: &Kind, name: &str, types: &str) -> Option<Id> {
        self[parent]
            .children
            .get(&Key::new(kind.namespace, name, types))
            .copied()
    }

    /// Everything at `level` under a container that shares `namespace`, sorted by database, schema
    /// and name.
    pub(super) fn descendants(
        &self,
        container: Id,
        level: Level,
        namespace: &'static str,
    ) -> Vec<Id> {
        let inner_containers = match (self[container].kind.level, level) {
            (Level::Root, Level::Database | Level::Schema) => "DATABASE",
            (Level::Account, Level::Schema) => "SCHEMA",
            _ => return self.children_in(container, namespace),
        };
        let mut found = Vec::new();
        for child in self.children_in(container, inner_containers) {
            found.extend(self.descendants(child, level, namespace));
        }
        found
    }

    /// A container's own children in one namespace, sorted by name.
    pub(super) fn children_in(&self, container: Id, namespace: &'static str) -> Vec<Id> {
        let mut found = Vec::new();
        for (key, &id) in self[container]
            .children
            .range(Key::new(namespace, "", "")..)
        {
            if key.namespace != namespace {
                break;
            }
            found.push(id);
        }
        found
    }

    /// The object itself, then each container below the account.
    pub(super) fn self_and_containers(&self, id: Id) -> impl Iterator<Item = Id> {
        std::iter::successors(Some(id), |&id| Some(self[id].parent)).take_while(|&id| id != ROOT)
    }

    /// The database or application that is or holds this object.
    pub(super) fn database_of(&self, id: Id) -> Option<Id> {
        let outermost = self.self_and_containers(id).last()?;
        if DATABASE.matches(self[outermost].kind) {
            Some(outermost)
        } else {
            None
        }
    }

    /// The database that holds this object, if it comes from a share.
    pub(super) fn imported_database(&self, id: Id) -> Option<Id> {
        self.database_of(id)
            .filter(|&database| self[database].has("FROM SHARE"))
    }

    /// The user whose personal database is or holds this object.
    pub(super) fn personal_owner(&self, id: Id) -> Option<Id> {
        self[self.database_of(id)?]
            .owner
            .filter(|&owner| self[owner].kind == USER)
    }

    /// Whether the object's schema has managed access, so that its owner decides on grants.
    pub(super) fn is_in_managed_schema(&self, id: Id) -> bool {
        self[self[id].parent].has("MANAGED ACCESS")
    }

    /// Adds a row, or widens the one that this grantor already made: it gains the grant option, and
    /// lasts as long as the longer of the two.
    pub(super) fn add_grant(&mut self, id: Id, grant: Grant) {
        let grantee = grant.grantee;
        let existing = self[id].grants.iter_mut().find(|row| {
            row.grantee == grantee
                && row.grantor == grant.grantor
                && row.privilege == grant.privilege
        });
        match existing {
            Some(row) => {
                row.grant_option |= grant.grant_option;
                row.expires_on = match (row.expires_on, grant.expires_on) {
                    (Some(old), Some(new)) => Some(old.max(new)),
                    _ => None,
                };
            }
            None => self[id].grants.push(grant),
        }
        self[grantee].held_objects.insert(id);
        if self[id].kind.is_role() {
            self[grantee].roles.insert(id);
        }
    }

    /// Removes the matching grants on an object, and returns them.
    pub(super) fn remove_grants(&mut self, id: Id, matches: impl Fn(&Grant) -> bool) -> Vec<Grant> {
        let removed: Vec<_> = self[id].grants.extract_if(.., |row| matches(row)).collect();
        for row in &removed {
            self.reindex(id, row.grantee);
        }
        removed
    }

    /// Changes the owner, and both roles' indexes. Grants are left as they are.
    pub(super) fn set_owner(&mut self, id: Id, owner: Option<Id>) {
        if let Some(previous) = std::mem::replace(&mut self[id].owner, owner) {
            self.reindex(id, previous);
        }
        if let Some(owner) = owner {
            self[owner].held_objects.insert(id);
        }
    }

    /// Takes an object out of a grantee's indexes, if the grantee has nothing left on it.
    fn reindex(&mut self, id: Id, grantee: Id) {
        if self[id].grants.iter().all(|row| row.grantee != grantee) {
            self[grantee].roles.remove(&id);
            if self[id].owner != Some(grantee) {
                self[grantee].held_objects.remove(&id);
            }
        }
    }
}
