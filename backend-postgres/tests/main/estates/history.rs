//! A random past for the objects: who came to own them, and what was granted, passed on and
//! revoked.

use fastrand::Rng;

use super::world::*;

pub fn pick<T: Copy>(rng: &mut Rng, items: &[T]) -> T {
    items[rng.usize(..items.len())]
}

/// At least one of `items`.
pub fn some<T: Copy>(rng: &mut Rng, items: &[T]) -> Vec<T> {
    let first = rng.usize(..items.len());
    items
        .iter()
        .enumerate()
        .filter(|(at, _)| *at == first || rng.u8(..3) == 0)
        .map(|(_, item)| *item)
        .collect()
}

/// Mostly one of a few objects, so that grants and rules meet often.
pub fn pick_object(rng: &mut Rng, objects: &[Object], busy: &[usize]) -> usize {
    if rng.u8(..4) == 0 {
        rng.usize(..objects.len())
    } else {
        pick(rng, busy)
    }
}

/// A table with its columns and schema, and two other objects.
pub fn busy_objects(rng: &mut Rng, objects: &[Object]) -> Vec<usize> {
    let tables: Vec<_> = (0..objects.len())
        .filter(|&at| *objects[at].kind == TABLE)
        .collect();
    let table = pick(rng, &tables[..8]);
    let schema = objects
        .iter()
        .position(|object| object.schema == objects[table].schema)
        .unwrap();
    vec![
        table,
        table,
        table + 1,
        table + 2,
        schema,
        rng.usize(..objects.len()),
        rng.usize(..objects.len()),
    ]
}

/// Roles in an order in which each may be a member of any later one. The managed ones change
/// places.
pub fn ranks(rng: &mut Rng) -> Vec<&'static str> {
    let mut managed = MANAGED;
    rng.shuffle(&mut managed);
    [
        &[UNDECLARED[0], EXTERNAL[0]][..],
        &managed,
        &[EXTERNAL[1], UNDECLARED[1]],
    ]
    .concat()
}

/// What must succeed.
pub fn foundation(rng: &mut Rng, objects: &[Object], has_admin: bool) -> Vec<String> {
    let mut script = Vec::new();
    for role in every_role().into_iter().filter(|&role| role != NEW) {
        script.push(format!("CREATE ROLE {}", quote(role)));
        script.extend(
            has_admin.then(|| format!("GRANT {} TO {ADMIN} WITH ADMIN OPTION", quote(role))),
        );
    }
    for object in objects.iter().filter(|object| object.column.is_none()) {
        let owner = if rng.u8(..8) == 0 {
            pick(rng, &MANAGED[..3])
        } else {
            pick(rng, &OWNERS)
        };
        script.extend([object.create.clone(), object.hand_over(owner)]);
        if *object.kind == SCHEMA {
            let creators = if rng.bool() {
                OWNERS.map(quote).join(", ")
            } else {
                PUBLIC.to_owned()
            };
            script.push(format!("GRANT ALL ON SCHEMA {} TO {creators}", object.name));
        }
    }
    script.extend(
        rng.bool()
            .then(|| "GRANT USAGE ON FOREIGN DATA WRAPPER w TO PUBLIC".to_owned()),
    );
    script
}

/// Transactions to try. The server refuses some, such as a grant back up its own chain.
pub fn events(
    rng: &mut Rng,
    objects: &[Object],
    busy: &[usize],
    has_admin: bool,
    major: u32,
) -> Vec<String> {
    let roles: Vec<_> = every_role()
        .into_iter()
        .filter(|&role| role != NEW)
        .collect();
    let grantees = [&roles[..], &MANAGED[..3], &[PUBLIC]].concat();
    let (ranks, mut options, mut admins) = (ranks(rng), Vec::new(), Vec::new());
    let mut event = |rng: &mut Rng| {
        let (at, to) = (pick_object(rng, objects, busy), pick(rng, &grantees));
        let (object, with_option) = (&objects[at], to != PUBLIC && rng.bool());
        let option = if with_option {
            " WITH GRANT OPTION"
        } else {
            ""
        };
        match rng.u8(..20) {
            0..=6 => {
                let privileges = some(rng, object.kind.privileges);
                options.extend(with_option.then(|| (at, to, privileges.clone())));
                format!(
                    "GRANT {} TO {}{option}",
                    object.clause(&privileges),
                    quote(to)
                )
            }
            7..=12 if !options.is_empty() => {
                let (at, grantor, held) = options[rng.usize(..options.len())].clone();
                let at = if *objects[at].kind == TABLE && rng.u8(..3) == 0 {
                    at + rng.usize(1..=2)
                } else {
                    at
                };
                let privileges = some(rng, &held);
                options.extend(with_option.then(|| (at, to, privileges.clone())));
                // The grantor can see into the schemas for just this long.
                let all_seeing = if major >= 14 {
                    "pg_read_all_data"
                } else {
                    OWNERS[0]
                };
                let (grantor, clause, to) =
                    (quote(grantor), objects[at].clause(&privileges), quote(to));
                format!(
                    "GRANT {all_seeing} TO {grantor}; SET LOCAL ROLE {grantor}; GRANT {clause} TO {to}{option}; \
                     RESET ROLE; REVOKE {all_seeing} FROM {grantor}"
                )
            }
            13 if !options.is_empty() => {
                let (at, holder, held) = options[rng.usize(..options.len())].clone();
                let only = if rng.bool() { "GRANT OPTION FOR " } else { "" };
                format!(
                    "REVOKE {only}{} FROM {} CASCADE",
                    objects[at].clause(&some(rng, &held)),
                    quote(holder)
                )
            }
            14 | 15 => {
                let kind = pick(rng, &[&TABLE, &SEQUENCE, &ROUTINE, &TYPE]);
                let schema = if rng.bool() {
                    format!(" IN SCHEMA {}", quote(pick(rng, &SCHEMAS)))
                } else {
                    String::new()
                };
                let (creator, privileges) = (
                    quote(pick(rng, &OWNERS)),
                    some(rng, kind.privileges).join(", "),
                );
                let on = format!("{privileges} ON {}S TO {}{option}", kind.keyword, quote(to));
                format!("ALTER DEFAULT PRIVILEGES FOR ROLE {creator}{schema} GRANT {on}")
            }
            _ => {
                let (mut role, mut grantor) =
                    (rng.usize(1..ranks.len()), has_admin.then_some(ADMIN));
                if !admins.is_empty() && rng.bool() {
                    (role, grantor) = pick(rng, &admins);
                }
                let member = ranks[rng.usize(..role)];
                admins.extend(with_option.then_some((role, Some(member))));
                let with = match major {
                    16.. => format!(
                        " WITH ADMIN {with_option}, INHERIT {}, SET {}",
                        rng.u8(..4) > 0,
                        rng.u8(..4) > 0
                    ),
                    _ => option.replace("GRANT", "ADMIN"),
                };
                let acting = grantor
                    .map(|grantor| format!("SET LOCAL ROLE {}; ", quote(grantor)))
                    .unwrap_or_default();
                format!(
                    "{acting}GRANT {} TO {}{with}",
                    quote(ranks[role]),
                    quote(member)
                )
            }
        }
    };
    (0..rng.usize(5..60)).map(|_| event(rng)).collect()
}
