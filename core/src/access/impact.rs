//! One effect of a plan on some logins, and its form in JSON.

use std::collections::BTreeSet;

use serde::ser::SerializeSeq;
use serde::{Serialize, Serializer};

use super::describe::names;
use super::route::Route;
use crate::model::{ObjectId, PrincipalId, Privileges, State};

/// What happens to a login's access. Impacts are listed in this order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Verb {
    Loses,
    /// One path goes and another remains.
    Keeps,
    Gains,
}

/// What is gained or lost of a privilege that a login has both before and after.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Part {
    Columns,
    Rows,
    GrantOption,
}

impl Part {
    /// As JSON and CSV have it.
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::Columns => "columns",
            Self::Rows => "rows",
            Self::GrantOption => "grant_option",
        }
    }
}

/// How a login comes to some access, from the most direct manner to the least.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Manner {
    AtOnce,
    AfterSwitch,
    /// Through a view, a routine or a partition.
    Indirect,
    IndirectAfterSwitch,
    SelfGranted,
}

impl Manner {
    pub(super) const ALL: [Self; 5] = [
        Self::AtOnce,
        Self::AfterSwitch,
        Self::Indirect,
        Self::IndirectAfterSwitch,
        Self::SelfGranted,
    ];

    pub(crate) fn of(route: &Route) -> Self {
        match (route.detour.is_some(), route.actor.has_switched()) {
            _ if route.is_self_granted() => Self::SelfGranted,
            (false, false) => Self::AtOnce,
            (false, true) => Self::AfterSwitch,
            (true, false) => Self::Indirect,
            (true, true) => Self::IndirectAfterSwitch,
        }
    }

    /// Whether it takes a change of role.
    pub(crate) fn is_switched(self) -> bool {
        matches!(self, Self::AfterSwitch | Self::IndirectAfterSwitch)
    }
}

/// What an effect on one object comes through. It is empty for a direct one.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub(super) struct Through {
    /// The views, routines and partitions that the login uses.
    pub entries: Vec<ObjectId>,
    /// The columns that those take together, unless one takes all.
    pub columns: Vec<String>,
}

impl Through {
    pub fn of(routes: Vec<&Route>) -> Self {
        let mut through = Self::default();
        let mut takes_all = false;
        for detour in routes.into_iter().flat_map(|route| &route.detour) {
            through.entries.push(detour.through[0]);
            takes_all |= detour.columns.is_none();
            for column in detour.columns.iter().flatten() {
                if !through.columns.contains(column) {
                    through.columns.push(column.clone());
                }
            }
        }
        through.entries.sort_unstable();
        through.entries.dedup();
        if takes_all {
            through.columns.clear();
        }
        through
    }
}

/// The same thing happening to some logins.
pub(crate) struct Impact {
    /// Never empty.
    pub logins: Vec<PrincipalId>,
    pub verb: Verb,
    /// Objects of one kind. Empty if it is about `roles`, or else about logging in at all.
    pub objects: Vec<ObjectId>,
    /// Roles of the system's own, whose powers no grant shows.
    pub roles: Vec<PrincipalId>,
    pub privileges: Privileges,
    pub manner: Manner,
    /// Only a diff has any.
    pub part: Option<Part>,
    /// The views, routines and partitions that the logins use in order to get at `objects`.
    pub through_objects: Vec<ObjectId>,
    /// Where there is one object, the columns that those take of it, unless they take all.
    pub columns: Vec<String>,
    /// For what is kept, the roles that remain between a login and the privileges.
    pub through: Vec<PrincipalId>,
    /// For what is kept, what else there is to know of that path, such as "as owner".
    #[cfg_attr(not(feature = "views"), expect(dead_code))]
    pub remarks: Vec<String>,
}

impl Impact {
    /// The privileges by name, or `member`, or `login`.
    pub fn privilege_names(&self, state: &State) -> Vec<&'static str> {
        match self.objects.first() {
            Some(&first) => state.kind(first).names(self.privileges).collect(),
            None if self.roles.is_empty() => vec!["login"],
            None => vec!["member"],
        }
    }
}

/// The impacts as JSON has them: apart for each database, where names leave that out.
pub(crate) fn written_impacts<'a>(
    state: &'a State,
    impacts: &'a [Impact],
) -> impl Iterator<Item = impl Serialize + 'a> {
    impacts
        .iter()
        .flat_map(move |impact| written_by_database(state, impact))
}

#[derive(Serialize)]
struct WrittenImpact<'a> {
    effect: Verb,
    principals: Vec<&'a str>,
    privileges: Vec<&'static str>,
    kind: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    database: Option<&'a str>,
    objects: WrittenObjects<'a>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    set_role: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    through: Option<Vec<&'a str>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    through_objects: Vec<String>,
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    columns: &'a [String],
    #[serde(skip_serializing_if = "Option::is_none")]
    via: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<&'static str>,
}

fn written_by_database<'a>(state: &'a State, impact: &'a Impact) -> Vec<WrittenImpact<'a>> {
    let mut databases = BTreeSet::new();
    for &id in &impact.objects {
        databases.insert(state.omitted_database(id));
    }
    if databases.is_empty() {
        databases.insert(None);
    }
    let kind = match impact.objects.first() {
        Some(&first) => state.kind(first).name,
        None => "role",
    };

    let mut written = Vec::new();
    for database in databases {
        let mut through_objects = Vec::new();
        for &id in &impact.through_objects {
            if state.omitted_database(id) == database {
                through_objects.push(state.path(id));
            }
        }
        written.push(WrittenImpact {
            effect: impact.verb,
            principals: names(state, &impact.logins),
            privileges: impact.privilege_names(state),
            kind,
            database,
            objects: WrittenObjects {
                state,
                impact,
                database,
            },
            set_role: impact.manner.is_switched(),
            through_objects,
            columns: &impact.columns,
            via: (impact.manner == Manner::SelfGranted).then_some("self_grant"),
            part: impact.part.map(Part::name),
            through: match impact.verb {
                Verb::Keeps => Some(names(state, &impact.through)),
                Verb::Loses | Verb::Gains => None,
            },
        });
    }
    written
}

/// The names of an impact's objects in one database, or of its roles. Each is made as it is
/// written, so that a large plan is never held twice.
struct WrittenObjects<'a> {
    state: &'a State,
    impact: &'a Impact,
    database: Option<&'a str>,
}

impl Serialize for WrittenObjects<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut list = serializer.serialize_seq(None)?;
        for &id in &self.impact.objects {
            if self.state.omitted_database(id) == self.database {
                list.serialize_element(&self.state.path(id))?;
            }
        }
        for &role in &self.impact.roles {
            list.serialize_element(self.state.name(role))?;
        }
        list.end()
    }
}
