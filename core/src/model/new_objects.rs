//! What an object would come with if it were created now, in a system whose defaults belong to
//! containers.
//!
//! A container's default for a kind that lies directly in it stands for its new objects of that
//! kind. They get that default's entries, the future owner, and what they inherit. A schema with
//! neither a default nor a future owner of its own gives those of its database.
//!
//! The default that stands for new schemas, or for new databases, is a container too. What lies in
//! it stands for the objects of a schema that does not exist yet.

use std::collections::BTreeSet;

use super::{Defaults, KindId, ObjectId, Presence, PrincipalId, State};

impl State {
    /// Whether the object is a default that stands for the new objects of its own container.
    pub(crate) fn stands_for_new_objects(&self, id: ObjectId) -> bool {
        let object = self.object(id);
        self.vocabulary.defaults == Defaults::PerContainer
            && object.is_future()
            && self.vocabulary.container(object.kind) == self.kind_of_container(object.parent)
    }

    /// The default that stands for the new objects of `kind` in `container`, or in the system.
    pub(crate) fn new_objects(
        &self,
        container: Option<ObjectId>,
        kind: KindId,
    ) -> Option<ObjectId> {
        let id = self.find_stand_in(container, kind, Presence::Future)?;
        self.stands_for_new_objects(id).then_some(id)
    }

    fn kind_of_container(&self, container: Option<ObjectId>) -> Option<KindId> {
        Some(self.object(container?).kind)
    }

    /// Adds such a default wherever new objects would come with something.
    pub(crate) fn add_stand_ins_for_new_objects(&mut self) {
        if self.vocabulary.defaults == Defaults::PerContainer {
            self.add_stand_ins_in(None, BTreeSet::new());
        }
    }

    /// `given` are the kinds for which a container around this one has a stand-in.
    fn add_stand_ins_in(&mut self, container: Option<ObjectId>, mut given: BTreeSet<KindId>) {
        for id in self.named(container, "") {
            if self.object(id).is_stand_in() {
                given.insert(self.object(id).kind);
            }
        }
        let own_kind = self.kind_of_container(container);
        let vocabulary = self.vocabulary.clone();
        for kind in given.clone() {
            // For what lies deeper, the new object here is the container on the way to it.
            let mut outward = [kind].into_iter().chain(vocabulary.containers(kind));
            if let Some(inner) = outward.find(|&inner| vocabulary.container(inner) == own_kind) {
                self.stand_in(container, inner, Presence::Future);
            }
        }
        if container.is_some_and(|id| self.is_schema(id)) {
            return;
        }
        for id in self.children(container).to_vec() {
            let object = self.object(id);
            let is_own = !object.is_stand_in() && object.presence != Presence::System;
            if vocabulary.is_container(object.kind) && (is_own || self.stands_for_new_objects(id)) {
                self.add_stand_ins_in(Some(id), given.clone());
            }
        }
    }

    /// The default whose entries the new objects that `id` stands for get.
    pub(crate) fn default_of_new_objects(&self, id: ObjectId) -> Option<ObjectId> {
        self.find_future(self.source_of_defaults(id)?, self.object(id).kind, None)
    }

    /// The stand-in that says who will own the new objects that `id` stands for.
    pub(crate) fn future_owner_of(&self, id: ObjectId) -> Option<ObjectId> {
        let source = self.source_of_defaults(id)?;
        self.find_stand_in(Some(source), self.object(id).kind, Presence::FutureOwner)
    }

    /// Who will own them, unless that is their creator.
    pub(crate) fn owner_of_new_objects(&self, id: ObjectId) -> Option<PrincipalId> {
        self.object(self.future_owner_of(id)?).owner
    }

    fn source_of_defaults(&self, id: ObjectId) -> Option<ObjectId> {
        let object = self.object(id);
        let container = object.parent?;
        if self.is_schema(container) && !self.has_own_defaults(container, object.kind) {
            self.object(container).parent
        } else {
            Some(container)
        }
    }
}
