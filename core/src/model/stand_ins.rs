//! The objects that stand for others: defaults, future owners and inherited grants.
//!
//! Each has the kind of what it stands for, their container as its parent, and no name. So the diff
//! and the proof treat "SELECT on future tables in `sales`" as they do a grant on one table.

use super::{Entry, KindId, Object, ObjectId, Presence, PrincipalId, State};

impl State {
    /// The default for the objects of `kind` that `creator` will make in `container`, if the state
    /// has one.
    pub fn find_future(
        &self,
        container: ObjectId,
        kind: KindId,
        creator: Option<PrincipalId>,
    ) -> Option<ObjectId> {
        self.named(Some(container), "").find(|&id| {
            let future = self.object(id);
            future.is_future() && future.kind == kind && future.owner == creator
        })
    }

    /// Like [`State::find_future`], but adds a missing default, with what the system gives when
    /// nothing is set.
    pub fn future(
        &mut self,
        container: ObjectId,
        kind: KindId,
        creator: Option<PrincipalId>,
    ) -> ObjectId {
        if let Some(id) = self.find_future(container, kind, creator) {
            return id;
        }
        let mut future = Object::new(kind, Some(container), "");
        future.owner = creator;
        future.presence = Presence::Future;
        future.acl = self.add_acl(self.unset_future(&future));
        self.add_object(future)
    }

    /// The entries of a default for which nothing is set. Only a creator's default for a whole
    /// database has any, since a schema's adds to that.
    pub fn unset_future(&self, future: &Object) -> Vec<Entry> {
        let mut entries = Vec::new();
        if let Some(creator) = future.owner
            && let Some(container) = future.parent
            && self.is_database(container)
        {
            let kind = self.vocabulary.kind(future.kind);
            if let Some(everyone) = self.everyone
                && !kind.everyone_gets.is_empty()
            {
                entries.push(Entry::new(everyone, kind.everyone_gets));
            }
            entries.push(Entry::new(creator, kind.all));
        }
        entries
    }

    /// Whether the schema says anything of its future objects of `kind`, in a system where that
    /// replaces all that its database says.
    pub fn has_own_defaults(&self, schema: ObjectId, kind: KindId) -> bool {
        let privileges = self.find_future(schema, kind, None);
        let owner = self.find_stand_in(Some(schema), kind, Presence::FutureOwner);
        privileges.is_some_and(|id| !self.entries(id).is_empty())
            || owner.is_some_and(|id| self.object(id).owner.is_some())
    }

    /// The stand-in with this `presence` for the objects of `kind` in `container`, or in the whole
    /// system, if the state has one. For a default, use [`State::find_future`].
    pub fn find_stand_in(
        &self,
        container: Option<ObjectId>,
        kind: KindId,
        presence: Presence,
    ) -> Option<ObjectId> {
        self.named(container, "").find(|&id| {
            let object = self.object(id);
            object.kind == kind && object.presence == presence
        })
    }

    /// Like [`State::find_stand_in`], but adds a missing one.
    pub fn stand_in(
        &mut self,
        container: Option<ObjectId>,
        kind: KindId,
        presence: Presence,
    ) -> ObjectId {
        if let Some(id) = self.find_stand_in(container, kind, presence) {
            return id;
        }
        let mut stand_in = Object::new(kind, container, "");
        stand_in.presence = presence;
        self.add_object(stand_in)
    }

    /// The stand-ins, of any kind, for the inherited grants that were made on this very container.
    pub(crate) fn inherited_in(
        &self,
        container: Option<ObjectId>,
    ) -> impl Iterator<Item = ObjectId> + '_ {
        let nameless = self.named(container, "");
        nameless.filter(|&id| self.object(id).is_inherited())
    }

    /// The stand-ins whose grants the object inherits, from the innermost outward. For one that is
    /// itself such a stand-in, they are those that cover all that it does.
    pub(crate) fn inherited_by(&self, id: ObjectId) -> Vec<ObjectId> {
        if self.object(id).is_for_later() {
            return Vec::new();
        }
        self.inherited_above(id)
    }

    /// The same for any object. For a default, they are those that its new objects will inherit.
    pub(crate) fn inherited_above(&self, id: ObjectId) -> Vec<ObjectId> {
        let object = self.object(id);
        let mut found = Vec::new();
        let containers = self.self_and_containers(id).skip(1);
        for container in containers.map(Some).chain([None]) {
            for stand_in in self.inherited_in(container) {
                let kind = self.object(stand_in).kind;
                if stand_in != id && self.vocabulary.stands_for(kind, object.kind) {
                    found.push(stand_in);
                }
            }
        }
        if !found.is_empty() && self.comes_from_elsewhere(id) {
            found.clear();
        }
        found
    }

    /// Who may look into the container without a privilege on it, since they have an inherited
    /// grant that was made there.
    pub(crate) fn heirs_in(&self, container: ObjectId) -> impl Iterator<Item = PrincipalId> + '_ {
        let stand_ins = self.inherited_in(Some(container));
        stand_ins.flat_map(|id| self.entries(id).iter().map(|entry| entry.grantee))
    }
}
