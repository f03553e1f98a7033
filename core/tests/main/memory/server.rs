//! A server in memory. It shares no code with the core, and refuses what a real one would.
//!
//! Objects are written `KIND:PATH`, as in `table:shop/sales/orders`. The default for the tables
//! that `etl` creates in a schema or database is `future:shop/sales/@etl`. These are the commands:
//!
//! ```text
//! role NAME [KEY=VALUE..]                  alter NAME KEY=VALUE        drop NAME
//! create OBJECT OWNER                      remove OBJECT               own OBJECT OWNER
//! grant PRIVILEGE OBJECT ROLE [option] [by=ROLE]                       revoke, with the same words
//! join ROLE MEMBER [admin] [inherit] [set] [by=ROLE]                   leave, with the options to take, or none
//! level BOARD USER LEVEL|none
//! ```

use std::collections::{BTreeMap, BTreeSet};

pub const LEVELS: &[&str] = &["read", "write", "admin"];

pub fn privileges_of(object: &str) -> &'static [&'static str] {
    match object.split(':').next().unwrap() {
        "database" => &["connect", "create"],
        "schema" => &["usage", "create"],
        "table" | "view" | "future" => &["select", "insert", "update", "delete"],
        "column" => &["select", "update"],
        "function" => &["execute"],
        other => panic!("no kind {other}"),
    }
}

/// A holder, and its grantor unless that is the owner.
pub type Edge = (String, Option<String>);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Thing {
    pub owner: String,
    /// By privilege, whether each edge carries the grant option.
    pub grants: BTreeMap<String, BTreeMap<Edge, bool>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Server {
    pub identity: String,
    /// Whether an owner's privileges are grants like any other, as in PostgreSQL.
    pub lists_owners: bool,
    pub roles: BTreeMap<String, BTreeMap<String, String>>,
    /// By role, the options of each edge.
    pub members: BTreeMap<String, BTreeMap<Edge, BTreeSet<String>>>,
    pub things: BTreeMap<String, Thing>,
    pub boards: BTreeMap<String, BTreeMap<String, usize>>,
}

type Answer = Result<(), String>;

fn require(condition: bool, refusal: &str) -> Answer {
    if condition {
        Ok(())
    } else {
        Err(refusal.to_owned())
    }
}

/// The edges that a chain of options connects to the owner.
fn supported(edges: &BTreeMap<Edge, bool>) -> BTreeSet<&Edge> {
    let mut found: BTreeSet<&Edge> = BTreeSet::new();
    loop {
        let may_grant =
            |grantor: &String| found.iter().any(|edge| edge.0 == *grantor && edges[*edge]);
        let next: BTreeSet<_> = edges
            .keys()
            .filter(|(_, grantor)| grantor.as_ref().is_none_or(may_grant))
            .collect();
        if next == found {
            return found;
        }
        found = next;
    }
}

fn check_dependents(before: &BTreeMap<Edge, bool>, after: &BTreeMap<Edge, bool>) -> Answer {
    let still = supported(after);
    let is_sound = supported(before)
        .iter()
        .all(|edge| !after.contains_key(edge) || still.contains(edge));
    require(is_sound, "dependent privileges exist")
}

/// Whether `grantor` has an option that it does not owe to `holder`.
fn may_pass_on(edges: &BTreeMap<Edge, bool>, grantor: &str, holder: &str) -> bool {
    let mut others = edges.clone();
    others.retain(|edge, _| edge.0 != holder);
    supported(&others)
        .iter()
        .any(|edge| edge.0 == grantor && others[*edge])
}

fn admins(edges: &BTreeMap<Edge, BTreeSet<String>>) -> BTreeMap<Edge, bool> {
    edges
        .iter()
        .map(|(edge, options)| (edge.clone(), options.contains("admin")))
        .collect()
}

fn path(object: &str) -> &str {
    object.split_once(':').unwrap().1
}

fn is_within(inner: &str, outer: &str) -> bool {
    path(inner)
        .strip_prefix(path(outer))
        .is_some_and(|rest| rest.starts_with('/'))
}

impl Server {
    /// Runs one command. One that is refused changes nothing.
    pub fn run(&mut self, command: &str) -> Answer {
        let (by, words): (Vec<&str>, Vec<&str>) = command
            .split_whitespace()
            .partition(|word| word.starts_with("by="));
        let by = by.first().map(|word| word[3..].to_owned());
        match words[..] {
            ["role", name, ref settings @ ..] => {
                require(!self.roles.contains_key(name), "the role exists")?;
                self.roles.insert(
                    name.to_owned(),
                    [
                        ("login".into(), "false".into()),
                        ("superuser".into(), "false".into()),
                    ]
                    .into(),
                );
                settings
                    .iter()
                    .try_for_each(|setting| self.alter(name, setting))
            }
            ["alter", name, setting] => self.alter(name, setting),
            ["drop", name] => self.drop_role(name),
            ["create", object, owner] => self.create(object, owner),
            ["remove", object] => {
                self.things
                    .retain(|other, _| other != object && !is_within(other, object));
                Ok(())
            }
            ["own", object, owner] => self.own(object, owner),
            ["grant", privilege, object, to, ref option @ ..] => {
                self.grant(privilege, object, (to.to_owned(), by), !option.is_empty())
            }
            ["revoke", privilege, object, from, ref option @ ..] => self.revoke(
                privilege,
                object,
                &(from.to_owned(), by),
                !option.is_empty(),
            ),
            ["join", role, member, ref options @ ..] => {
                self.join(role, (member.to_owned(), by), options)
            }
            ["leave", role, member, ref options @ ..] => {
                self.leave(role, &(member.to_owned(), by), options)
            }
            ["level", board, user, level] => {
                self.known(user)?;
                let users = self.boards.entry(board.to_owned()).or_default();
                match LEVELS.iter().position(|known| *known == level) {
                    Some(level) => users.insert(user.to_owned(), level),
                    None => users.remove(user),
                };
                Ok(())
            }
            _ => panic!("no command `{command}`"),
        }
    }

    /// Runs commands that must succeed, split at `;` and at line ends.
    pub fn script(&mut self, commands: &str) {
        for command in commands
            .split([';', '\n'])
            .filter(|command| !command.trim().is_empty())
        {
            self.run(command)
                .unwrap_or_else(|refusal| panic!("{command}: {refusal}"));
        }
    }

    fn known(&self, role: &str) -> Answer {
        require(self.roles.contains_key(role), "no such role")
    }

    fn alter(&mut self, name: &str, setting: &str) -> Answer {
        let (key, value) = setting.split_once('=').unwrap();
        self.roles
            .get_mut(name)
            .ok_or("no such role")?
            .insert(key.to_owned(), value.to_owned());
        Ok(())
    }

    fn drop_role(&mut self, name: &str) -> Answer {
        self.known(name)?;
        let is_theirs = |object: &String| object.ends_with(&format!("/@{name}"));
        let has_granted = |edge: &Edge| edge.1.as_deref() == Some(name);
        for (_, thing) in self.things.iter().filter(|(object, _)| !is_theirs(object)) {
            let mut edges = thing.grants.values().flat_map(BTreeMap::keys);
            require(
                thing.owner != name && !edges.any(|edge| edge.0 == name || has_granted(edge)),
                "objects depend on it",
            )?;
        }
        let mut others = self
            .members
            .iter()
            .filter(|(role, _)| *role != name)
            .flat_map(|(_, edges)| edges.keys());
        require(!others.any(has_granted), "memberships depend on it")?;
        self.things.retain(|object, _| !is_theirs(object));
        self.members.remove(name);
        self.members
            .values_mut()
            .for_each(|edges| edges.retain(|edge, _| edge.0 != name));
        self.boards
            .values_mut()
            .for_each(|users| users.retain(|user, _| user != name));
        self.roles.remove(name);
        Ok(())
    }

    fn create(&mut self, object: &str, owner: &str) -> Answer {
        self.known(owner)?;
        let mut thing = Thing {
            owner: owner.to_owned(),
            ..Thing::default()
        };
        let is_database_default =
            object.starts_with("future:") && path(object).matches('/').count() == 1;
        let has_own_entries = is_database_default
            || !(object.starts_with("future:") || object.starts_with("column:"));
        for privilege in privileges_of(object)
            .iter()
            .filter(|_| self.lists_owners && has_own_entries || is_database_default)
        {
            thing
                .grants
                .entry((*privilege).to_owned())
                .or_default()
                .insert((owner.to_owned(), None), false);
        }
        let containers = path(object)
            .match_indices('/')
            .map(|(end, _)| &path(object)[..end]);
        let defaults = containers
            .filter_map(|container| self.things.get(&format!("future:{container}/@{owner}")));
        for (privilege, edges) in defaults
            .filter(|_| object.starts_with("table:"))
            .flat_map(|default| &default.grants)
        {
            thing
                .grants
                .entry(privilege.clone())
                .or_default()
                .extend(edges.clone());
        }
        self.things.insert(object.to_owned(), thing);
        Ok(())
    }

    fn own(&mut self, object: &str, new: &str) -> Answer {
        self.known(new)?;
        require(self.things.contains_key(object), "no such object")?;
        let is_moved = |other: &str| {
            other == object
                || other.starts_with("column:")
                    && object.starts_with("table:")
                    && is_within(other, object)
        };
        for (_, thing) in self.things.iter_mut().filter(|(other, _)| is_moved(other)) {
            let old = std::mem::replace(&mut thing.owner, new.to_owned());
            for edges in thing.grants.values_mut().filter(|_| self.lists_owners) {
                for ((holder, grantor), option) in std::mem::take(edges) {
                    let holder = if holder == old {
                        new.to_owned()
                    } else {
                        holder
                    };
                    *edges
                        .entry((holder, grantor.filter(|grantor| grantor != new)))
                        .or_default() |= option;
                }
            }
        }
        Ok(())
    }

    fn grant(&mut self, privilege: &str, object: &str, edge: Edge, option: bool) -> Answer {
        require(
            privileges_of(object).contains(&privilege),
            "invalid privilege",
        )?;
        if edge.0 == "public" {
            require(!option, "options go to roles only")
        } else {
            self.known(&edge.0)
        }?;
        require(
            edge.1.is_none() || !object.starts_with("future:"),
            "a default has no grantor",
        )?;
        if let Some((_, creator)) = object
            .split_once('@')
            .filter(|_| !self.things.contains_key(object))
        {
            self.create(object, creator)?;
        }
        let thing = self.things.get(object).ok_or("no such object")?;
        if let Some(grantor) = &edge.1 {
            // An option on a table covers its columns.
            let table = object
                .strip_prefix("column:")
                .map(|path| format!("table:{}", path.rsplit_once('/').unwrap().0));
            let things = [thing]
                .into_iter()
                .chain(table.map(|table| &self.things[&table]));
            let mut lists = things.filter_map(|thing| thing.grants.get(privilege));
            require(
                *grantor != thing.owner && lists.any(|edges| may_pass_on(edges, grantor, &edge.0)),
                "permission denied",
            )?;
        }
        let edges = self
            .things
            .get_mut(object)
            .unwrap()
            .grants
            .entry(privilege.to_owned())
            .or_default();
        *edges.entry(edge).or_default() |= option;
        Ok(())
    }

    fn revoke(&mut self, privilege: &str, object: &str, edge: &Edge, option_only: bool) -> Answer {
        let thing = self.things.get_mut(object).ok_or("no such object")?;
        let Some(edges) = thing.grants.get_mut(privilege) else {
            return Ok(());
        };
        let mut after = edges.clone();
        if after.remove(edge).is_some() && option_only {
            after.insert(edge.clone(), false);
        }
        check_dependents(edges, &after)?;
        *edges = after;
        Ok(())
    }

    fn join(&mut self, role: &str, edge: Edge, options: &[&str]) -> Answer {
        self.known(role).and(self.known(&edge.0))?;
        require(
            !self.roles_of(role, None).contains(&*edge.0),
            "that would be a cycle",
        )?;
        let may = |grantor: &String| {
            self.members
                .get(role)
                .is_some_and(|edges| may_pass_on(&admins(edges), grantor, &edge.0))
        };
        require(edge.1.as_ref().is_none_or(may), "permission denied")?;
        let held = self
            .members
            .entry(role.to_owned())
            .or_default()
            .entry(edge)
            .or_default();
        held.extend(options.iter().map(|option| (*option).to_owned()));
        Ok(())
    }

    fn leave(&mut self, role: &str, edge: &Edge, options: &[&str]) -> Answer {
        let Some(edges) = self.members.get_mut(role) else {
            return Ok(());
        };
        let mut after = edges.clone();
        if let Some(mut held) = after.remove(edge).filter(|_| !options.is_empty()) {
            held.retain(|option| !options.contains(&&**option));
            after.insert(edge.clone(), held);
        }
        check_dependents(&admins(edges), &admins(&after))?;
        *edges = after;
        Ok(())
    }

    /// `member` and the roles that it reaches, over memberships with `option` if one is given.
    pub fn roles_of<'a>(&'a self, member: &'a str, option: Option<&str>) -> BTreeSet<&'a str> {
        let is_in = |edges: &BTreeMap<Edge, BTreeSet<String>>| {
            edges.iter().any(|(edge, options)| {
                edge.0 == member && option.is_none_or(|option| options.contains(option))
            })
        };
        let direct = self.members.iter().filter(|(_, edges)| is_in(edges));
        direct
            .flat_map(|(role, _)| self.roles_of(role, option))
            .chain([member])
            .collect()
    }

    /// What each principal holds in its own name, whoever gave it: the holder, a right and an
    /// object. A grant option is the right `PRIVILEGE*`, and a membership is rights on `role:NAME`.
    pub fn holdings(&self) -> BTreeSet<(String, String, String)> {
        let mut found = BTreeSet::new();
        let mut add = |holder: &str, right: &str, object: &str| {
            found.insert((holder.into(), right.into(), object.into()))
        };
        for (object, thing) in &self.things {
            if !object.starts_with("future:") {
                add(&thing.owner, "own", object);
            }
            for (privilege, edges) in &thing.grants {
                // Every creator has its own new objects, whether or not a default is stored.
                for ((holder, _), &option) in edges
                    .iter()
                    .filter(|(edge, _)| !object.ends_with(&format!("@{}", edge.0)))
                {
                    add(holder, privilege, object);
                    if option {
                        add(holder, &format!("{privilege}*"), object);
                    }
                }
            }
        }
        for (role, edges) in &self.members {
            for ((member, _), options) in edges {
                for right in options.iter().map(String::as_str).chain(["member"]) {
                    add(member, right, &format!("role:{role}"));
                }
            }
        }
        for (board, users) in &self.boards {
            for (user, &level) in users {
                for right in &LEVELS[..=level] {
                    add(user, right, &format!("board:{board}"));
                }
            }
        }
        for (role, attributes) in &self.roles {
            for (key, _) in attributes.iter().filter(|(_, value)| *value == "true") {
                add(role, key, "server:");
            }
        }
        found
    }

    pub fn holds(&self, holder: &str, right: &str, object: &str) -> bool {
        self.holdings()
            .contains(&(holder.into(), right.into(), object.into()))
    }

    /// What each role can do by any path, in the form of [`Server::holdings`].
    pub fn access(&self) -> BTreeSet<(String, String, String)> {
        let (holdings, mut found) = (self.holdings(), BTreeSet::new());
        for role in self.roles.keys() {
            let inherited = self.roles_of(role, Some("inherit"));
            for (_, right, object) in holdings
                .iter()
                .filter(|(holder, ..)| holder == "public" || inherited.contains(&**holder))
            {
                let implied = if right == "own" && !self.lists_owners {
                    privileges_of(object)
                } else {
                    &[]
                };
                let rights = implied.iter().copied().chain([&**right]);
                found.extend(rights.map(|right| (role.clone(), right.to_owned(), object.clone())));
            }
        }
        found
    }
}

#[test]
fn refuses_what_a_real_server_would() {
    let mut server = Server::default();
    server.script(
        "role own; role a; role b; role team; create table:d/s/t own
         grant select table:d/s/t a option; grant select table:d/s/t b by=a; join team a admin; join team b by=a",
    );
    let before = server.clone();
    for (command, refusal) in [
        ("revoke select table:d/s/t a", "dependent privileges exist"),
        (
            "revoke select table:d/s/t a option",
            "dependent privileges exist",
        ),
        ("leave team a admin", "dependent privileges exist"),
        ("grant select table:d/s/t team by=b", "permission denied"),
        ("grant select table:d/s/t nobody", "no such role"),
        ("join a team", "that would be a cycle"),
        ("drop own", "objects depend on it"),
        ("drop b", "objects depend on it"),
    ] {
        assert_eq!(server.run(command), Err(refusal.to_owned()), "{command}");
    }
    assert_eq!(server, before);
}
