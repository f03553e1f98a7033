//! What each role holds on an object in its own right, before memberships are followed.

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use super::memberships::is_superuser;
use super::powers::PowerHolder;
use crate::model::{
    AclId, Implied, KindId, ObjectId, Ownership, Power, PrincipalId, Privileges, State,
};

/// Why a role holds something.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Basis {
    Grant,
    Owner,
    Superuser,
    /// The role holds it on every object of the kind, as `pg_read_all_data` does.
    Everywhere,
    /// The role does not hold it, but may grant it as an owner.
    OwnersRight,
    /// The role does not hold it, but this power lets it take it.
    Power(Power),
}

/// What one role holds on an object for one reason.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Holding {
    pub holder: PrincipalId,
    /// On a ladder, these are a level and all below it.
    pub privileges: Privileges,
    pub basis: Basis,
    /// What the holder has on an outer object, if that is where this comes from.
    pub outer: Option<OuterPrivileges>,
    /// The role that really holds it, if the holder is in that role only as the database's owner.
    pub as_database_owner: Option<PrincipalId>,
}

/// Privileges on an object that give others on what it contains, as SELECT on a table does on its
/// columns. The object may also be the stand-in of an inherited grant.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct OuterPrivileges {
    pub object: ObjectId,
    pub privileges: Privileges,
}

impl Holding {
    pub(super) fn new(holder: PrincipalId, privileges: Privileges, basis: Basis) -> Self {
        Self {
            holder,
            privileges,
            basis,
            outer: None,
            as_database_owner: None,
        }
    }

    /// The outer object that this comes from, if any.
    pub(super) fn outer_object(&self) -> Option<ObjectId> {
        Some(self.outer?.object)
    }
}

/// All that direct access to an object depends on. Objects with equal keys are worked out once.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct AccessKey {
    parent: Option<ObjectId>,
    /// The object itself if it has further containers, so that it shares its key with no other.
    apart: Option<ObjectId>,
    kind: KindId,
    acl: AclId,
    owner: Option<PrincipalId>,
    is_absent: bool,
    is_stand_in: bool,
}

impl AccessKey {
    pub fn of(state: &State, id: ObjectId) -> Self {
        let object = state.object(id);
        Self {
            parent: object.parent,
            apart: state.also_within.contains_key(&id).then_some(id),
            kind: object.kind,
            acl: object.acl,
            owner: object.owner,
            is_absent: object.is_absent(),
            is_stand_in: object.is_stand_in(),
        }
    }
}

/// Lists the holdings on the objects of one state.
pub(super) struct HoldingFinder<'a> {
    pub state: &'a State,
    pub superusers: Vec<PrincipalId>,
    pub power_holders: Vec<PowerHolder>,
    /// A container may have thousands of holdings, and each object within asks for the same few.
    known: RefCell<FxHashMap<Sought, Rc<[Holding]>>>,
}

/// The holdings on an object that have all of some privileges.
#[derive(PartialEq, Eq, Hash)]
struct Sought {
    object: ObjectId,
    privileges: Privileges,
}

impl<'a> HoldingFinder<'a> {
    pub fn new(state: &'a State) -> Self {
        let mut superusers = Vec::new();
        for (id, _) in state.principals() {
            if is_superuser(state, id) {
                superusers.push(id);
            }
        }
        let mut finder = Self {
            state,
            superusers,
            power_holders: Vec::new(),
            known: RefCell::default(),
        };
        finder.power_holders = finder.find_power_holders();
        finder
    }

    /// Everything that any role holds on the object.
    pub fn on(&self, id: ObjectId) -> Vec<Holding> {
        let mut holdings = Vec::new();
        if self.state.object(id).is_absent() {
            return holdings;
        }
        if self.state.stands_for_new_objects(id) {
            return self.on_new_objects(id);
        }
        self.add_entries(id, &mut holdings);
        let table = self.table_of(id);
        // A column's owner and the superusers come with its table's holdings.
        if table.is_none() {
            self.add_owner_and_superusers(id, &mut holdings);
        }
        self.add_inherited(id, &mut holdings);
        self.add_implied(id, &mut holdings);
        self.add_database_owner(id, &mut holdings);
        if let Some(table) = table {
            for on_table in self.on(table) {
                holdings.push(self.on_column(on_table, table, id));
            }
        }
        holdings.retain(|holding| !holding.privileges.is_empty());
        holdings
    }

    /// The holdings on a container that have all of `privileges`.
    pub fn with_all_of(&self, container: ObjectId, privileges: Privileges) -> Rc<[Holding]> {
        let sought = Sought {
            object: container,
            privileges,
        };
        if let Some(known) = self.known.borrow().get(&sought) {
            return Rc::clone(known);
        }
        let mut holdings = self.on(container);
        holdings.retain(|holding| holding.privileges.contains(privileges));
        let holdings = Rc::<[Holding]>::from(holdings);
        self.known.borrow_mut().insert(sought, Rc::clone(&holdings));
        holdings
    }

    /// What the objects that the default `id` stands for will come with.
    fn on_new_objects(&self, id: ObjectId) -> Vec<Holding> {
        let mut holdings = Vec::new();
        match self.state.default_of_new_objects(id) {
            Some(default) if default == id => self.add_entries(id, &mut holdings),
            Some(of_database) => self.add_from_stand_in(of_database, id, &mut holdings),
            None => {}
        }
        if let Some(owner) = self.state.owner_of_new_objects(id) {
            holdings.push(self.of_owner(id, owner));
        }
        self.add_inherited(id, &mut holdings);
        holdings
    }

    /// The object's table, if it is a column.
    pub fn table_of(&self, id: ObjectId) -> Option<ObjectId> {
        if !self.state.is_column(id) {
            return None;
        }
        self.state.object(id).parent
    }

    /// `privileges`, and on a ladder all the levels below them.
    pub fn with_lower_levels(&self, id: ObjectId, privileges: Privileges) -> Privileges {
        match privileges.highest() {
            Some(highest) if self.state.kind(id).is_ladder() => Privileges::first(highest + 1),
            _ => privileges,
        }
    }

    /// One holding for each grantee, from all grantors together.
    fn add_entries(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        let state = self.state;
        let listed_owner = match state.vocabulary.ownership {
            Ownership::Listed => state.object(id).owner,
            Ownership::Implicit => None,
        };
        for entries in state.entries(id).chunk_by(|a, b| a.grantee == b.grantee) {
            let holder = entries[0].grantee;
            let basis = if Some(holder) == listed_owner {
                Basis::Owner
            } else {
                Basis::Grant
            };
            let granted = entries.iter().map(|entry| entry.privileges).collect();
            let privileges = self.with_lower_levels(id, granted);
            holdings.push(Holding::new(holder, privileges, basis));
        }
    }

    fn add_inherited(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        for stand_in in self.state.inherited_above(id) {
            self.add_from_stand_in(stand_in, id, holdings);
        }
    }

    fn add_from_stand_in(&self, stand_in: ObjectId, id: ObjectId, holdings: &mut Vec<Holding>) {
        for entry in self.state.entries(stand_in) {
            let privileges = self.state.translate(entry.privileges, stand_in, id);
            let mut holding = Holding::new(entry.grantee, privileges, Basis::Grant);
            holding.outer = Some(OuterPrivileges {
                object: stand_in,
                privileges: entry.privileges,
            });
            holdings.push(holding);
        }
    }

    /// What an owner holds without any entry.
    fn of_owner(&self, id: ObjectId, owner: PrincipalId) -> Holding {
        let kind = self.state.kind(id);
        let privileges = self.with_lower_levels(id, kind.all | kind.owner_also_holds);
        Holding::new(owner, privileges, Basis::Owner)
    }

    fn add_owner_and_superusers(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        let kind = self.state.kind(id);
        if self.state.vocabulary.ownership == Ownership::Implicit
            && let Some(owner) = self.state.object(id).owner
        {
            holdings.push(self.of_owner(id, owner));
        }
        let all = self.with_lower_levels(id, kind.all);
        for &superuser in &self.superusers {
            holdings.push(Holding::new(superuser, all, Basis::Superuser));
        }
    }

    fn add_implied(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        let state = self.state;
        let own_kind = state.object(id).kind;
        for implied in &state.implied {
            match *implied {
                Implied::Everywhere {
                    holder,
                    kind,
                    privileges,
                } if kind == own_kind && self.table_of(id).is_none() => {
                    let privileges = self.with_lower_levels(id, privileges);
                    holdings.push(Holding::new(holder, privileges, Basis::Everywhere));
                }
                Implied::Within {
                    outer,
                    needed,
                    inner,
                    privileges,
                } if inner == own_kind && !needed.is_empty() => {
                    let given = self.with_lower_levels(id, privileges);
                    for container in state.all_containers(id) {
                        if state.object(container).kind == outer {
                            self.add_from_container(container, needed, given, holdings);
                        }
                    }
                }
                _ => {}
            }
        }
    }

    /// Whoever holds `needed` on `container` holds `given` on what lies within it.
    fn add_from_container(
        &self,
        container: ObjectId,
        needed: Privileges,
        given: Privileges,
        holdings: &mut Vec<Holding>,
    ) {
        for on_container in self.with_all_of(container, needed).iter() {
            let mut holding = Holding::new(on_container.holder, given, on_container.basis);
            holding.outer = on_container.outer.or(Some(OuterPrivileges {
                object: container,
                privileges: needed,
            }));
            if !holdings.contains(&holding) {
                holdings.push(holding);
            }
        }
    }

    /// Within a database, its owner has whatever a role such as `pg_database_owner` holds.
    pub fn add_database_owner(&self, id: ObjectId, holdings: &mut Vec<Holding>) {
        for implied in &self.state.implied {
            let Implied::DatabaseOwnerIn(role) = *implied else {
                continue;
            };
            let Some(owner) = self.database_owner(id) else {
                return;
            };
            let mut as_owner = Vec::new();
            for holding in holdings.iter() {
                if holding.holder == role {
                    as_owner.push(Holding {
                        holder: owner,
                        as_database_owner: Some(role),
                        ..*holding
                    });
                }
            }
            holdings.append(&mut as_owner);
        }
    }

    /// The owner of the database that the object is, or lies in.
    fn database_owner(&self, id: ObjectId) -> Option<PrincipalId> {
        let state = self.state;
        let mut levels = state.self_and_containers(id);
        let database = levels.find(|&level| state.is_database(level))?;
        state.object(database).owner
    }

    /// The owner of the object's database, if `role` is one that stands for that owner.
    pub fn stood_for_by(&self, role: PrincipalId, id: ObjectId) -> Option<PrincipalId> {
        for implied in &self.state.implied {
            if matches!(*implied, Implied::DatabaseOwnerIn(owner_role) if owner_role == role) {
                return self.database_owner(id);
            }
        }
        None
    }

    /// What a holding on a table comes to on one of its columns.
    pub fn on_column(&self, on_table: Holding, table: ObjectId, column: ObjectId) -> Holding {
        Holding {
            privileges: self.state.translate(on_table.privileges, table, column),
            outer: on_table.outer.or(Some(OuterPrivileges {
                object: table,
                privileges: on_table.privileges,
            })),
            ..on_table
        }
    }
}
