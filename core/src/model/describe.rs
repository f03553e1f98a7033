//! Objects in words: as a policy names them, and as a message does.

use super::{ObjectId, Place, State};

/// One level of an object's name. Objects are listed in the order of these, from the top down.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SortName<'a> {
    name: &'a str,
    signature: Option<&'a str>,
}

impl State {
    /// The object's name as a policy writes it. A stand-in's is the pattern for its container.
    pub fn path(&self, id: ObjectId) -> String {
        let object = self.object(id);
        if matches!(self.kind(id).place, Place::Standalone | Place::System) {
            return object.name().to_owned();
        }

        let mut parts = Vec::new();
        for level in self.self_and_containers(id) {
            let level = self.object(level);
            if !level.is_stand_in() {
                parts.push(self.vocabulary.spell(level.name()));
            }
        }
        if self.vocabulary.is_relative(object.kind) {
            parts.pop();
        }
        parts.reverse();
        if object.is_stand_in() {
            parts.resize(self.vocabulary.parts(object.kind), "*".into());
        }

        let dotted = parts.join(".");
        match object.signature() {
            Some(signature) => format!("{dotted}({signature})"),
            None => dotted,
        }
    }

    /// The object in words: "table public.t1", "future tables sales.* created by migrator".
    pub fn describe(&self, id: ObjectId) -> String {
        let kind = self.kind(id);
        let object = self.object(id);
        if object.is_inherited() {
            format!("all {} {} by inheritance", kind.plural, self.path(id))
        } else if object.is_stand_in() {
            let future = format!("future {} {}", kind.plural, self.path(id));
            match object.creator() {
                Some(creator) => format!("{future} created by {}", self.name(creator)),
                None => future,
            }
        } else if kind.place == Place::System {
            format!("the {}", kind.name)
        } else {
            format!("{} {}", kind.name, self.path(id))
        }
    }

    /// Like [`State::describe`], with the database where that is not the default one.
    pub fn describe_fully(&self, id: ObjectId) -> String {
        self.describe(id) + &self.database_suffix(id)
    }

    /// Several objects of one kind and container in words: "212 tables in sales".
    pub(crate) fn describe_many(&self, first: ObjectId, count: usize) -> String {
        if count == 1 {
            return self.describe_fully(first);
        }
        let mut words = format!("{count} {}", self.kind(first).plural);
        if let Some(parent) = self.object(first).parent
            && Some(parent) != self.omitted_container(first)
        {
            let preposition = if self.is_column(first) { "of" } else { "in" };
            words += &format!(" {preposition} {}", self.path(parent));
        }
        words + &self.database_suffix(first)
    }

    /// The database that holds the object, if [`State::path`] leaves it out.
    pub(crate) fn omitted_container(&self, id: ObjectId) -> Option<ObjectId> {
        self.vocabulary.omitted_container()?;
        self.database_of(id)
    }

    /// The name of that database.
    pub(crate) fn omitted_database(&self, id: ObjectId) -> Option<&str> {
        Some(self.object(self.omitted_container(id)?).name())
    }

    /// " in database shop", where a reader could not tell that from the path.
    pub(crate) fn database_suffix(&self, id: ObjectId) -> String {
        match self.omitted_container(id) {
            Some(database) if Some(database) != self.default_database => {
                format!(" in database {}", self.object(database).name())
            }
            _ => String::new(),
        }
    }

    /// The names from the top down to the object. `None`, which is the top, comes first.
    pub(crate) fn sort_key(&self, id: Option<ObjectId>) -> Vec<SortName<'_>> {
        let mut names = Vec::new();
        if let Some(id) = id {
            for level in self.self_and_containers(id) {
                names.push(self.sort_name(level));
            }
        }
        names.reverse();
        names
    }

    /// What puts the objects of one container in order.
    pub(crate) fn sort_name(&self, id: ObjectId) -> SortName<'_> {
        let object = self.object(id);
        SortName {
            name: object.name(),
            signature: object.signature(),
        }
    }
}
