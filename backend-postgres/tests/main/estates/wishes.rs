//! A random policy, together with what it means, worked out without the product.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;
use serde_json::{Map, Value, json};

use super::history::{pick, pick_object, ranks, some};
use super::world::*;

/// A role, an object by its place in the list, a privilege, and whether this is the option to grant
/// it.
pub type Right = (String, usize, String, bool);
/// A creator, a schema, a kind's key, and then a role, a privilege and the option as in a
/// [`Right`].
pub type FutureRight = (String, String, String, String, String, bool);

#[derive(Default)]
pub struct Wishes {
    pub policy: Value,
    pub granted: BTreeSet<Right>,
    pub revoked: BTreeSet<Right>,
    /// The rights on whole tables beside which a `revoke` on a column is an error.
    pub outweighing: BTreeSet<Right>,
    pub future: BTreeSet<FutureRight>,
    pub owners: BTreeMap<usize, &'static str>,
    /// A managed role, a role that it is in, and the admin, inherit and set options.
    pub memberships: BTreeSet<(String, String, [bool; 3])>,
}

struct Maker<'a> {
    rng: &'a mut Rng,
    objects: &'a [Object],
    busy: &'a [usize],
    wishes: Wishes,
}

pub fn random(rng: &mut Rng, objects: &[Object], busy: &[usize], major: u32) -> Wishes {
    let (revokes, grants, owners) = (
        rng.usize(..3),
        rng.usize(..12),
        rng.usize(..6).saturating_sub(3),
    );
    let mut maker = Maker {
        rng,
        objects,
        busy,
        wishes: Wishes::default(),
    };
    let revoke: Vec<_> = (0..revokes).map(|_| maker.revoke()).collect();
    let grants: Vec<_> = (0..grants).filter_map(|_| maker.grant()).collect();
    let owners: Vec<_> = (0..owners).filter_map(|_| maker.owner()).collect();
    let roles = maker.roles(major);
    let target = json!({ "scope": { "except": OUTSIDE }, "roles": roles, "grants": grants, "revoke": revoke, "owners": owners });
    Wishes {
        policy: json!({ "version": 1, "postgres": { "app": target } }),
        ..maker.wishes
    }
}

impl Maker<'_> {
    fn object(&mut self) -> usize {
        std::iter::repeat_with(|| pick_object(self.rng, self.objects, self.busy))
            .find(|&at| self.objects[at].is_in_scope())
            .unwrap()
    }

    fn rule(&self, at: usize, privileges: &[&str]) -> Value {
        let object = &self.objects[at];
        let mut rule = json!({ "privileges": privileges, object.kind.key: object.name });
        if let Some((_, column)) = object.column {
            rule["columns"] = json!(quote(column));
        }
        rule
    }

    fn partitions_of(&self, places: &[usize]) -> Vec<usize> {
        (0..self.objects.len())
            .filter(|&at| {
                self.objects[at]
                    .parent
                    .is_some_and(|it| places.contains(&it))
            })
            .collect()
    }

    fn revoke(&mut self) -> Value {
        let (at, from) = (
            self.object(),
            pick(self.rng, &[PUBLIC, EXTERNAL[0], EXTERNAL[1]]),
        );
        let privileges = some(self.rng, self.objects[at].kind.privileges);
        let only_option = from != PUBLIC && self.rng.u8(..4) == 0;
        let with_columns = if *self.objects[at].kind == TABLE {
            at..=at + 2
        } else {
            at..=at
        };
        let mut reached = Vec::from_iter(with_columns);
        reached.extend(self.partitions_of(&reached));
        if let Some((table, _)) = self.objects[at].column.filter(|_| !only_option) {
            self.wishes.outweighing.extend(
                privileges
                    .iter()
                    .map(|it| (from.to_owned(), table, it.to_string(), false)),
            );
        }
        for (at, privilege) in reached
            .into_iter()
            .flat_map(|at| privileges.iter().map(move |privilege| (at, privilege)))
        {
            let rights = [true, only_option]
                .map(|option| (from.to_owned(), at, privilege.to_string(), option));
            self.wishes.revoked.extend(rights);
        }
        let mut rule = self.rule(at, &privileges);
        (rule["from"], rule["grant_option"]) = (json!(from), json!(only_option));
        rule
    }

    fn grant(&mut self) -> Option<Value> {
        let to = pick(
            self.rng,
            &[&MANAGED[..], &MANAGED, &EXTERNAL, &[PUBLIC]].concat(),
        );
        let (at, option) = (self.object(), to != PUBLIC && self.rng.u8(..3) == 0);
        let (objects, object) = (self.objects, &self.objects[at]);
        let privileges = some(self.rng, object.kind.privileges);
        let mut rule = self.rule(at, &privileges);
        (rule["to"], rule["grant_option"]) = (json!(to), json!(option));
        let (mut reached, mut future) = (vec![at], Vec::new());
        if [TABLE, SEQUENCE, ROUTINE, TYPE].contains(object.kind) && self.rng.u8(..3) == 0 {
            let schemas = if self.rng.u8(..4) == 0 {
                SCHEMAS[..2].to_vec()
            } else {
                vec![object.schema?]
            };
            let is_reached = |other: &Object| {
                other.kind == object.kind && schemas.iter().any(|&one| other.schema == Some(one))
            };
            reached = (0..objects.len())
                .filter(|&other| is_reached(&objects[other]))
                .collect();
            rule[object.kind.key] = json!(if let [one] = schemas[..] {
                format!("{}.*", quote(one))
            } else {
                "*.*".to_owned()
            });
            if self.rng.bool() {
                let creator = pick(self.rng, &OWNERS);
                (rule["future"], rule["created_by"]) = (json!(true), json!(creator));
                future = schemas.iter().map(|&schema| (creator, schema)).collect();
            } else if self.rng.bool() {
                rule["except"] = json!(object.name);
                reached.retain(|&other| other != at && objects[other].parent != Some(at));
            }
        } else if object.kind.key == TABLE.key && self.rng.u8(..3) == 0 {
            rule["partitions"] = json!(true);
            reached.extend(self.partitions_of(&[at]));
        }
        // A grant and a revoke of the same thing is an error.
        let table_of = |at: usize| objects[at].column.map_or(at, |(table, _)| table);
        let clashes = |(role, other, privilege, _): &Right| {
            role == to
                && privileges.contains(&&**privilege)
                && reached.iter().any(|&at| table_of(at) == table_of(*other))
        };
        if self.wishes.revoked.iter().any(clashes) {
            return None;
        }
        for (privilege, option) in privileges
            .iter()
            .flat_map(|privilege| [(privilege, false), (privilege, option)])
        {
            self.wishes.granted.extend(
                reached
                    .iter()
                    .map(|&at| (to.to_owned(), at, privilege.to_string(), option)),
            );
            self.wishes
                .future
                .extend(future.iter().map(|&(creator, schema)| {
                    (
                        creator.into(),
                        schema.into(),
                        object.kind.key.into(),
                        to.into(),
                        privilege.to_string(),
                        option,
                    )
                }));
        }
        Some(rule)
    }

    fn owner(&mut self) -> Option<Value> {
        let (at, heir) = (
            self.object(),
            pick(self.rng, &[&OWNERS[..], &OWNERS, &MANAGED].concat()),
        );
        let object = &self.objects[at];
        if object.column.is_some() || self.wishes.owners.contains_key(&at) {
            return None;
        }
        self.wishes.owners.insert(at, heir);
        Some(json!({ "to": heir, object.kind.key: object.name }))
    }

    fn roles(&mut self, major: u32) -> Map<String, Value> {
        let external = EXTERNAL
            .iter()
            .chain(&OWNERS)
            .map(|role| (role.to_string(), json!({ "external": true })));
        let (mut roles, ranks): (Map<_, _>, _) = (external.collect(), ranks(self.rng));
        for (at, &member) in ranks
            .iter()
            .enumerate()
            .filter(|(_, role)| MANAGED.contains(role))
        {
            let mut member_of = Vec::new();
            for &role in ranks[at + 1..]
                .iter()
                .filter(|role| !UNDECLARED.contains(role))
            {
                let mut rarely = || self.rng.u8(..4) == 0;
                if rarely() {
                    let [admin, inherit, set] =
                        [rarely(), major < 16 || !rarely(), major < 16 || !rarely()];
                    member_of.push(match major {
                        16.. => {
                            json!({ "role": role, "admin": admin, "inherit": inherit, "set": set })
                        }
                        _ => json!({ "role": role, "admin": admin }),
                    });
                    self.wishes.memberships.insert((
                        member.to_owned(),
                        role.to_owned(),
                        [admin, inherit, set],
                    ));
                }
            }
            roles.insert(member.to_owned(), json!({ "member_of": member_of }));
        }
        roles
    }
}
