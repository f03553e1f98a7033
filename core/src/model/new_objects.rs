//! What an object would come with if it were created now, in a system whose defaults belong to
//! containers.
//!
//! A schema's default stands for its new objects of one kind. They get the entries of that default
//! and the schema's future owner. If the schema has neither, they get those of its database.

use super::{Defaults, KindId, ObjectId, Presence, PrincipalId, State};

impl State {
    /// Whether the object is a default that stands for the new objects of one schema.
    pub(crate) fn stands_for_new_objects(&self, id: ObjectId) -> bool {
        let object = self.object(id);
        self.vocabulary.defaults == Defaults::PerContainer
            && object.is_future()
            && object.parent.is_some_and(|parent| self.is_schema(parent))
    }

    /// Gives each schema a default for every kind whose new objects would come with something.
    pub(crate) fn add_stand_ins_for_new_objects(&mut self) {
        if self.vocabulary.defaults != Defaults::PerContainer {
            return;
        }
        let mut needed = Vec::new();
        for (id, object) in self.objects() {
            if self.is_schema(id) && !object.is_stand_in() && object.presence != Presence::System {
                needed.extend(self.kinds_given_in(id).map(|kind| (id, kind)));
            }
        }
        for (schema, kind) in needed {
            self.future(schema, kind, None);
        }
    }

    /// The kinds in the schema for which it, its database or the system has a stand-in.
    fn kinds_given_in(&self, schema: ObjectId) -> impl Iterator<Item = KindId> + '_ {
        let containers = self.self_and_containers(schema).map(Some).chain([None]);
        let nameless = containers.flat_map(|container| self.named(container, ""));
        nameless
            .filter(|&id| self.object(id).is_stand_in() && self.is_in_schema(id))
            .map(|id| self.object(id).kind)
    }

    /// The default whose entries the new objects that `id` stands for get.
    pub(crate) fn default_of_new_objects(&self, id: ObjectId) -> Option<ObjectId> {
        self.find_future(self.source_of_defaults(id)?, self.object(id).kind, None)
    }

    /// Who will own the new objects that `id` stands for, unless that is their creator.
    pub(crate) fn owner_of_new_objects(&self, id: ObjectId) -> Option<PrincipalId> {
        let source = self.source_of_defaults(id)?;
        let kind = self.object(id).kind;
        let stand_in = self.find_stand_in(Some(source), kind, Presence::FutureOwner)?;
        self.object(stand_in).owner
    }

    fn source_of_defaults(&self, id: ObjectId) -> Option<ObjectId> {
        let object = self.object(id);
        let schema = object.parent?;
        if self.has_own_defaults(schema, object.kind) {
            Some(schema)
        } else {
            self.object(schema).parent
        }
    }
}
