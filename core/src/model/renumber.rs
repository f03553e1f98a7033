//! Carrying what a state says over to one in which principals and objects have other ids.

use std::sync::Arc;

use super::{
    CopiedColumn, Dependencies, Dependency, Entry, Hidden, Implied, Membership, ObjectId,
    PrincipalId, RowSecurity, State,
};
use crate::error::{Error, ErrorKind, Result};

/// For each id of one state, the id in another.
#[derive(Clone, Debug)]
pub struct Renumbering {
    pub(crate) principals: Vec<PrincipalId>,
    /// `None` for an object that is left out.
    pub(crate) objects: Vec<Option<ObjectId>>,
}

/// The error for a stored snapshot that no release can have written.
pub fn damaged_snapshot(why: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Input, format!("the snapshot is damaged: {why}"))
        .help("use the file as regrant wrote it, or take a new one")
}

impl Renumbering {
    /// The one that changes no id of `state`. It still refuses any other.
    pub fn unchanged(state: &State) -> Self {
        Self {
            principals: state.principals().map(|(id, _)| id).collect(),
            objects: state.objects().map(|(id, _)| Some(id)).collect(),
        }
    }

    /// The new id of a principal. One that the state never had comes from an edited snapshot.
    pub fn principal(&self, id: PrincipalId) -> Result<PrincipalId> {
        match self.principals.get(id.index()) {
            Some(&new) => Ok(new),
            None => Err(damaged_snapshot("it refers to a role that it lacks")),
        }
    }

    /// The same for an object, which has none if it was left out.
    pub fn object(&self, id: ObjectId) -> Result<Option<ObjectId>> {
        match self.objects.get(id.index()) {
            Some(&new) => Ok(new),
            None => Err(damaged_snapshot("it refers to an object that it lacks")),
        }
    }

    pub(crate) fn optional_principal(
        &self,
        id: Option<PrincipalId>,
    ) -> Result<Option<PrincipalId>> {
        id.map(|id| self.principal(id)).transpose()
    }

    pub(crate) fn entries(&self, entries: &[Entry]) -> Result<Vec<Entry>> {
        let mut renumbered = Vec::with_capacity(entries.len());
        for &entry in entries {
            renumbered.push(Entry {
                grantee: self.principal(entry.grantee)?,
                grantor: self.optional_principal(entry.grantor)?,
                ..entry
            });
        }
        Ok(renumbered)
    }

    fn implied(&self, mut implied: Implied) -> Result<Option<Implied>> {
        match &mut implied {
            Implied::Everywhere { holder, .. }
            | Implied::StandsIn { holder, .. }
            | Implied::DatabaseOwnerIn(holder) => *holder = self.principal(*holder)?,
            Implied::OwnerGrantsWithin(container) => match self.object(*container)? {
                Some(new) => *container = new,
                None => return Ok(None),
            },
            Implied::Within { .. } => {}
        }
        Ok(Some(implied))
    }

    fn dependencies(&self, old: &Dependencies) -> Result<Dependencies> {
        let Dependencies {
            are_left_out,
            all,
            copied_columns,
            own_columns,
            opaque,
            with_callers_search_path,
            blind_spots,
            hidden,
        } = old;
        let mut new = Dependencies {
            are_left_out: *are_left_out,
            blind_spots: blind_spots.clone(),
            hidden: self.hidden(hidden)?,
            ..Dependencies::default()
        };
        for dependency in all {
            if let Some(dependent) = self.object(dependency.dependent)?
                && let Some(object) = self.object(dependency.object)?
            {
                new.all.push(Dependency {
                    dependent,
                    object,
                    ..dependency.clone()
                });
            }
        }
        for (&view, columns) in copied_columns {
            let Some(view) = self.object(view)? else {
                continue;
            };
            for column in columns {
                if let Some(object) = self.object(column.object)? {
                    let copies = new.copied_columns.entry(view).or_default();
                    copies.push(CopiedColumn {
                        object,
                        ..column.clone()
                    });
                }
            }
        }
        for (&table, columns) in own_columns {
            if let Some(table) = self.object(table)? {
                new.own_columns.insert(table, columns.clone());
            }
        }
        for (&routine, &rights) in opaque {
            if let Some(routine) = self.object(routine)? {
                new.opaque.insert(routine, rights);
            }
        }
        for &routine in with_callers_search_path {
            new.with_callers_search_path.extend(self.object(routine)?);
        }
        Ok(new)
    }

    fn hidden(&self, old: &[Hidden]) -> Result<Vec<Hidden>> {
        let mut new = Vec::new();
        for hidden in old {
            let mut hidden = hidden.clone();
            if let Some(container) = hidden.container {
                hidden.container = self.object(container)?;
                if hidden.container.is_none() {
                    continue;
                }
            }
            new.push(hidden);
        }
        Ok(new)
    }

    fn row_security(&self, mut security: RowSecurity) -> Result<RowSecurity> {
        for policy in security.policies.iter_mut().flatten() {
            for role in &mut policy.roles {
                *role = self.principal(*role)?;
            }
        }
        Ok(security)
    }
}

impl State {
    /// Leaves out the objects that `keep` turns down, with what they hold and all that is said of
    /// them. The others get new ids, which the result gives.
    pub fn keep_objects(&mut self, keep: impl Fn(&State, ObjectId) -> bool) -> Result<Renumbering> {
        let mut kept = State::new(self.vocabulary.clone());
        kept.principals = self.principals.clone();
        kept.principal_ids = self.principal_ids.clone();
        kept.acls = self.acls.clone();

        let mut ids = Renumbering::unchanged(self);
        for (id, object) in self.objects() {
            let parent = object.parent.and_then(|parent| ids.objects[parent.index()]);
            ids.objects[id.index()] = None;
            if parent.is_some() == object.parent.is_some() && keep(self, id) {
                let mut object = object.clone();
                object.parent = parent;
                ids.objects[id.index()] = Some(kept.add_object(object));
            }
        }
        kept.copy_details(self, &ids)?;
        *self = kept;
        Ok(ids)
    }

    /// Takes over all that `other` has besides its principals and objects, which `ids` finds here.
    pub(crate) fn copy_details(&mut self, other: &State, ids: &Renumbering) -> Result<()> {
        // Each field is named, so that a new one cannot be forgotten here.
        let State {
            vocabulary: _,
            description,
            identity,
            login,
            reader,
            everyone,
            default_database,
            memberships,
            implied,
            also_within,
            owner_follows,
            partitions,
            dependencies,
            row_security,
            open_sessions,
            signatures,
            blind_spots,
            hidden,
            principals: _,
            principal_ids: _,
            objects: _,
            children: _,
            by_name: _,
            acls: _,
        } = other;
        self.description = description.clone();
        self.identity = identity.clone();
        self.login = ids.optional_principal(*login)?;
        self.reader = ids.optional_principal(*reader)?;
        self.everyone = ids.optional_principal(*everyone)?;
        self.partitions = partitions.renumbered(ids)?;
        self.dependencies = Arc::new(ids.dependencies(dependencies)?);
        self.blind_spots = blind_spots.clone();
        if let Some(database) = *default_database {
            self.default_database = ids.object(database)?;
        }
        for &row in memberships {
            self.memberships.push(Membership {
                role: ids.principal(row.role)?,
                member: ids.principal(row.member)?,
                grantor: ids.optional_principal(row.grantor)?,
                ..row
            });
        }
        for implied in implied {
            self.implied.extend(ids.implied(implied.clone())?);
        }
        for (&object, containers) in also_within {
            for &container in containers {
                // The order rules out containers that lie within each other.
                if container >= object {
                    return Err(damaged_snapshot("an object comes before its container"));
                }
                if let Some(object) = ids.object(object)?
                    && let Some(container) = ids.object(container)?
                {
                    self.also_within.entry(object).or_default().push(container);
                }
            }
        }
        for (&follower, &leader) in owner_follows {
            if let Some(follower) = ids.object(follower)?
                && let Some(leader) = ids.object(leader)?
            {
                self.owner_follows.insert(follower, leader);
            }
        }
        for (&table, security) in row_security {
            if let Some(table) = ids.object(table)? {
                let security = ids.row_security(security.clone())?;
                self.row_security.insert(table, security);
            }
        }
        if let Some(open_sessions) = open_sessions {
            let renumbered = self.open_sessions.insert(Default::default());
            for (&login, &sessions) in open_sessions {
                renumbered.insert(ids.principal(login)?, sessions);
            }
        }
        for (&database, spellings) in signatures {
            if let Some(database) = ids.object(database)? {
                self.signatures.insert(database, spellings.clone());
            }
        }
        self.hidden.extend(ids.hidden(hidden)?);
        Ok(())
    }
}
