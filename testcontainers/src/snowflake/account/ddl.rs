//! `CREATE`, `DROP` and `ALTER`.

use super::access::Actor;
use super::parameters::check_parameters;
use super::{Account, Grant, Id, Object, ROOT, Session};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError, capitalize};
use crate::snowflake::kinds::{ACCOUNT, DATABASE, DATABASE_ROLE, Kind};
use crate::snowflake::sql::{Alteration, Create, Name};

impl Account {
    /// Creates an object that the primary role owns, unless a future grant names another owner.
    pub(super) fn create(
        &mut self,
        actor: &Actor,
        session: &mut Session,
        create: Create,
    ) -> Result<Rows> {
        let Create {
            name,
            or_replace,
            if_not_exists,
            signature,
            mut properties,
            text,
        } = create;
        let parent = self.resolve_parent(actor, &name)?;
        let last = name.last_part();
        self.check_may_create(actor, name.kind, parent)?;
        let copy_grants = properties.remove("COPY GRANTS").is_some();
        let object = Object {
            signature,
            properties,
            definition: name.kind.keeps_definition().then_some(text),
            ..Object::new(name.kind, parent, last)
        };

        let mut copied = None;
        if let Some(&existing) = self[parent].children.get(&object.key()) {
            if if_not_exists {
                return Ok(Rows::status(format!(
                    "{last} already exists, statement succeeded."
                )));
            }
            if !or_replace || self[existing].kind != name.kind {
                return Err(SqlError::exists(&self[existing].full_name));
            }
            if copy_grants {
                copied = Some(self[existing].grants.clone());
            }
            self.drop_owned(actor, existing)?;
        }

        let id = self.insert(object);
        self.set_owner(id, Some(actor.role));
        if let Some(grants) = copied {
            for grant in grants {
                self.add_grant(id, grant);
            }
        } else {
            self.apply_future_grants(id);
        }
        if name.kind == DATABASE {
            self.add_default_schemas(id);
        } else if name.kind == DATABASE_ROLE {
            self.add_system_usage(parent, id);
        }
        self.make_current(session, id);
        let kind = capitalize(name.kind.keyword);
        Ok(Rows::status(format!("{kind} {last} successfully created.")))
    }

    /// Only the primary role counts here, not the secondary ones. An account object with no CREATE
    /// privilege of its own, such as a resource monitor, takes ACCOUNTADMIN.
    fn check_may_create(&self, actor: &Actor, kind: &Kind, parent: Id) -> Result<()> {
        let privilege = format!("CREATE {}", kind.keyword);
        let primary = self.inherited_roles(actor.role);
        let allowed = if parent == ROOT && !ACCOUNT.accepts(&privilege) {
            primary.contains(&self.account_admin)
        } else {
            self.holds(&primary, &privilege, parent) && self.imported_database(parent).is_none()
        };
        if allowed {
            Ok(())
        } else {
            Err(self.insufficient(parent))
        }
    }

    /// `None` if there is no such object and the statement said `IF EXISTS`.
    fn resolve_if_exists(&self, actor: &Actor, name: &Name, if_exists: bool) -> Result<Option<Id>> {
        if name.kind != ACCOUNT {
            self.resolve_parent(actor, name)?;
        }
        match self.resolve(actor, name) {
            Ok(id) => Ok(Some(id)),
            Err(_) if if_exists => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub(super) fn drop_named(
        &mut self,
        actor: &Actor,
        name: &Name,
        if_exists: bool,
    ) -> Result<Rows> {
        let last = name.last_part();
        let Some(id) = self.resolve_if_exists(actor, name, if_exists)? else {
            return Ok(Rows::status(format!(
                "Drop statement executed successfully ({last} already dropped)."
            )));
        };
        if self[id].kind.is_view() != name.kind.is_view() {
            return Err(SqlError::cannot_perform());
        }
        self.drop_owned(actor, id)?;
        Ok(Rows::status(format!("{last} successfully dropped.")))
    }

    /// Drops an object that the actor owns. A role cannot drop itself.
    fn drop_owned(&mut self, actor: &Actor, id: Id) -> Result<()> {
        if !actor.has_role(self[id].owner) || id == actor.role {
            return Err(self.insufficient(id));
        }
        self.destroy(id, actor.role);
        Ok(())
    }

    /// Removes an object, its contents, and every grant on it or to it. What a dropped role owned
    /// or granted passes to `heir`, the role that dropped it.
    fn destroy(&mut self, id: Id, heir: Id) {
        for child in std::mem::take(&mut self[id].children).into_values() {
            self.destroy(child, heir);
        }
        self.unlink(id);
        self[id].dropped = true;
        self[id].future_grants.clear();
        self.remove_grants(id, |_| true);
        self.set_owner(id, None);
        for container in std::mem::take(&mut self[id].future_containers) {
            self[container]
                .future_grants
                .retain(|future| future.grantee != id);
        }
        for held in std::mem::take(&mut self[id].held_objects) {
            self.remove_grants(held, |row| row.grantee == id);
            if self[held].owner == Some(id) {
                self.set_owner(held, Some(heir));
            }
        }
        if self[id].kind.is_role() {
            // Every object is searched, since a role stays a grantor on what it no longer owns.
            for object in (0..self.objects.len()).map(Id) {
                for row in self.remove_grants(object, |row| row.grantor == Some(id)) {
                    self.add_grant(
                        object,
                        Grant {
                            grantor: Some(heir),
                            ..row
                        },
                    );
                }
            }
        }
    }

    pub(super) fn alter(
        &mut self,
        actor: &Actor,
        name: &Name,
        if_exists: bool,
        change: Alteration,
    ) -> Result<Rows> {
        let Some(id) = self.resolve_if_exists(actor, name, if_exists)? else {
            return Ok(Rows::done());
        };
        let owner = if id == ROOT {
            Some(self.account_admin)
        } else {
            self[id].owner
        };
        if !actor.has_role(owner) {
            return Err(self.insufficient(id));
        }
        match change {
            Alteration::Set(properties) => {
                check_parameters(&properties)?;
                self[id].properties.extend(properties);
            }
            Alteration::Unset(keys) => self[id].properties.retain(|key, _| !keys.contains(key)),
            Alteration::Rename(new_name) => self.rename(actor, id, name, &new_name)?,
        }
        Ok(Rows::done())
    }

    /// Renames an object. A qualified new name can also move it to another container.
    fn rename(&mut self, actor: &Actor, id: Id, old_name: &Name, new_name: &Name) -> Result<()> {
        let parent = if new_name.parts.len() == 1 {
            self[id].parent
        } else {
            self.resolve_parent(actor, new_name)?
        };
        if parent != self[id].parent {
            self.check_may_create(actor, old_name.kind, parent)?;
        }
        let last = new_name.last_part();
        if self
            .child(parent, old_name.kind, last, old_name.argument_types())
            .is_some()
        {
            return Err(SqlError::exists(last));
        }
        self.unlink(id);
        self[id].parent = parent;
        self[id].name = last.to_owned();
        self.link(id);
        Ok(())
    }
}
