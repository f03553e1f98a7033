//! `CREATE`, `DROP` and `ALTER`.

use super::access::Actor;
use super::{Account, Grant, Id, Object, ROOT, Session};
use crate::snowflake::Rows;
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::kinds::{ACCOUNT, DATABASE, DATABASE_ROLE, Kind};
use crate::snowflake::sql::{Alteration, Create, Name};

impl Account {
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
        } = create;
        let (parent, last) = self.resolve_parent(actor, &name)?;
        self.check_may_create(actor, name.kind, parent)?;
        let copy_grants = properties.remove("COPY GRANTS").is_some();
        let object = Object {
            signature,
            properties,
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
            copied = copy_grants.then(|| self[existing].grants.clone());
            self.drop_owned(actor, existing)?;
        }

        let id = self.insert(object);
        self.set_owner(id, Some(actor.role));
        match copied {
            Some(grants) => grants
                .into_iter()
                .for_each(|grant| self.add_grant(id, grant)),
            None => self.apply_future_grants(id),
        }
        if name.kind == DATABASE {
            self.furnish_database(id);
        } else if name.kind == DATABASE_ROLE {
            self.add_system_usage(parent, id);
        }
        self.make_current(session, id);
        let (initial, rest) = name.kind.keyword.split_at(1);
        Ok(Rows::status(format!(
            "{initial}{} {last} successfully created.",
            rest.to_lowercase()
        )))
    }

    fn check_may_create(&self, actor: &Actor, kind: &Kind, parent: Id) -> Result<()> {
        let privilege = format!("CREATE {}", kind.keyword);
        let primary = self.inherited(actor.role);
        let allowed = if parent == ROOT && !ACCOUNT.accepts(&privilege) {
            primary
                .iter()
                .any(|&role| self[role].full_name == "ACCOUNTADMIN")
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
        self.resolve_parent(actor, name)?;
        self.resolve(actor, name)
            .map(Some)
            .or_else(|error| if if_exists { Ok(None) } else { Err(error) })
    }

    pub(super) fn drop_named(
        &mut self,
        actor: &Actor,
        name: &Name,
        if_exists: bool,
    ) -> Result<Rows> {
        let last = name.parts.last().map_or("", String::as_str);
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

    fn drop_owned(&mut self, actor: &Actor, id: Id) -> Result<()> {
        if !actor.is(self[id].owner) || id == actor.role {
            return Err(self.insufficient(id));
        }
        self.destroy(id, actor.role);
        Ok(())
    }

    /// What a dropped role owned or granted passes to `heir`, the role that dropped it.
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
        for held in std::mem::take(&mut self[id].holdings) {
            self.remove_grants(held, |row| row.grantee == id);
            if self[held].owner == Some(id) {
                self.set_owner(held, Some(heir));
            }
        }
        if self[id].kind.is_role() {
            // Not only its holdings: a role stays a grantor on what it has handed over.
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
        if !actor.is(self[id].owner) {
            return Err(self.insufficient(id));
        }
        match change {
            Alteration::Set(properties) => self[id].properties.extend(properties),
            Alteration::Unset(keys) => self[id].properties.retain(|key, _| !keys.contains(key)),
            Alteration::Rename(new_name) => {
                let (parent, last) = match new_name.parts.as_slice() {
                    [last] => (self[id].parent, last.as_str()),
                    _ => self.resolve_parent(actor, &new_name)?,
                };
                if parent != self[id].parent {
                    self.check_may_create(actor, name.kind, parent)?;
                }
                if self
                    .child(
                        parent,
                        name.kind,
                        last,
                        name.types.as_deref().unwrap_or_default(),
                    )
                    .is_some()
                {
                    return Err(SqlError::exists(last));
                }
                self.unlink(id);
                (self[id].parent, self[id].name) = (parent, last.to_owned());
                self.link(id);
            }
        }
        Ok(Rows::done())
    }
}
