//! The parts of a state, besides its objects, that speak of kinds and privileges.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Not;

use serde::{Deserialize, Serialize};

use super::names::{NameReader, PrivilegeNames};
use crate::error::Result;
use crate::model::{
    CopiedColumn, Dependencies, Dependency, Hidden, Implied, KindId, Need, ObjectId, PrincipalId,
    Rights, RowPolicy, RowSecurity, State, Vocabulary, damaged_snapshot,
};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum StoredImplied {
    Everywhere {
        holder: PrincipalId,
        kind: String,
        privileges: PrivilegeNames,
    },
    Within {
        outer: String,
        needed: PrivilegeNames,
        inner: String,
        privileges: PrivilegeNames,
    },
    DatabaseOwnerIn(PrincipalId),
    OwnerGrantsWithin(ObjectId),
    StandsIn {
        holder: PrincipalId,
        kind: String,
    },
}

impl StoredImplied {
    pub fn new(vocabulary: &Vocabulary, implied: &Implied) -> Self {
        let name = |kind| vocabulary.kind(kind).name.to_owned();
        let names = |kind, privileges| PrivilegeNames::new(vocabulary.kind(kind), privileges);
        match *implied {
            Implied::Everywhere {
                holder,
                kind,
                privileges,
            } => Self::Everywhere {
                holder,
                kind: name(kind),
                privileges: names(kind, privileges),
            },
            Implied::Within {
                outer,
                needed,
                inner,
                privileges,
            } => Self::Within {
                outer: name(outer),
                needed: names(outer, needed),
                inner: name(inner),
                privileges: names(inner, privileges),
            },
            Implied::DatabaseOwnerIn(role) => Self::DatabaseOwnerIn(role),
            Implied::OwnerGrantsWithin(container) => Self::OwnerGrantsWithin(container),
            Implied::StandsIn { holder, kind } => Self::StandsIn {
                holder,
                kind: name(kind),
            },
        }
    }

    /// `None` if it is about a kind that this release does not know, and so about no object.
    pub fn restore(self, names: &mut NameReader) -> Option<Implied> {
        Some(match self {
            Self::Everywhere {
                holder,
                kind,
                privileges,
            } => {
                let kind = names.kind(&kind)?;
                Implied::Everywhere {
                    holder,
                    kind,
                    privileges: names.privileges(kind, &privileges),
                }
            }
            Self::Within {
                outer,
                needed,
                inner,
                privileges,
            } => {
                let outer = names.kind(&outer)?;
                let inner = names.kind(&inner)?;
                Implied::Within {
                    outer,
                    needed: names.privileges(outer, &needed),
                    inner,
                    privileges: names.privileges(inner, &privileges),
                }
            }
            Self::DatabaseOwnerIn(role) => Implied::DatabaseOwnerIn(role),
            Self::OwnerGrantsWithin(container) => Implied::OwnerGrantsWithin(container),
            Self::StandsIn { holder, kind } => Implied::StandsIn {
                holder,
                kind: names.kind(&kind)?,
            },
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredHidden {
    container: Option<ObjectId>,
    kinds: Vec<String>,
    blind_spot: String,
}

impl StoredHidden {
    pub fn new(vocabulary: &Vocabulary, hidden: &Hidden) -> Self {
        let mut kinds = Vec::new();
        for &kind in &hidden.kinds {
            kinds.push(vocabulary.kind(kind).name.to_owned());
        }
        Self {
            container: hidden.container,
            kinds,
            blind_spot: hidden.blind_spot.clone(),
        }
    }

    /// `None` if it is only about kinds that this release does not know.
    pub fn restore(self, names: &NameReader) -> Option<Hidden> {
        let kinds = Vec::from_iter(self.kinds.iter().filter_map(|name| names.kind(name)));
        if kinds.is_empty() && !self.kinds.is_empty() {
            return None;
        }
        Some(Hidden {
            container: self.container,
            kinds,
            blind_spot: self.blind_spot,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredDependencies {
    are_left_out: bool,
    all: Vec<StoredDependency>,
    copied_columns: BTreeMap<ObjectId, Vec<CopiedColumn>>,
    own_columns: BTreeMap<ObjectId, Vec<String>>,
    opaque: BTreeMap<ObjectId, Rights>,
    with_callers_search_path: BTreeSet<ObjectId>,
    blind_spots: Vec<String>,
    hidden: Vec<StoredHidden>,
}

#[derive(Serialize, Deserialize)]
struct StoredDependency {
    dependent: ObjectId,
    upon: PrivilegeNames,
    object: ObjectId,
    privileges: PrivilegeNames,
    rights: Rights,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    certain_columns: Option<Vec<String>>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    filters: Vec<String>,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_by_name: bool,
    need: Need,
    #[serde(default, skip_serializing_if = "Not::not")]
    is_only_checked: bool,
}

impl StoredDependencies {
    pub fn new(state: &State, dependencies: &Dependencies) -> Self {
        let Dependencies {
            are_left_out,
            all,
            copied_columns,
            own_columns,
            opaque,
            with_callers_search_path,
            blind_spots,
            hidden,
        } = dependencies;
        let mut stored_hidden = Vec::new();
        for hidden in hidden {
            stored_hidden.push(StoredHidden::new(&state.vocabulary, hidden));
        }
        let mut stored = Vec::new();
        for dependency in all {
            stored.push(StoredDependency {
                dependent: dependency.dependent,
                upon: PrivilegeNames::new(state.kind(dependency.dependent), dependency.upon),
                object: dependency.object,
                privileges: PrivilegeNames::new(
                    state.kind(dependency.object),
                    dependency.privileges,
                ),
                rights: dependency.rights,
                columns: dependency.columns.clone(),
                certain_columns: dependency.certain_columns.clone(),
                filters: dependency.filters.clone(),
                is_by_name: dependency.is_by_name,
                need: dependency.need,
                is_only_checked: dependency.is_only_checked,
            });
        }
        Self {
            are_left_out: *are_left_out,
            all: stored,
            copied_columns: copied_columns.clone(),
            own_columns: own_columns.clone(),
            opaque: opaque.clone(),
            with_callers_search_path: with_callers_search_path.clone(),
            blind_spots: blind_spots.clone(),
            hidden: stored_hidden,
        }
    }

    pub fn restore(self, state: &State, names: &mut NameReader) -> Result<Dependencies> {
        let mut all = Vec::with_capacity(self.all.len());
        for stored in self.all {
            all.push(Dependency {
                dependent: stored.dependent,
                upon: names.privileges(kind_of(state, stored.dependent)?, &stored.upon),
                object: stored.object,
                privileges: names.privileges(kind_of(state, stored.object)?, &stored.privileges),
                rights: stored.rights,
                columns: stored.columns,
                certain_columns: stored.certain_columns,
                filters: stored.filters,
                is_by_name: stored.is_by_name,
                need: stored.need,
                is_only_checked: stored.is_only_checked,
            });
        }
        let mut hidden = Vec::new();
        for stored in self.hidden {
            hidden.extend(stored.restore(names));
        }
        Ok(Dependencies {
            are_left_out: self.are_left_out,
            all,
            copied_columns: self.copied_columns,
            own_columns: self.own_columns,
            opaque: self.opaque,
            with_callers_search_path: self.with_callers_search_path,
            blind_spots: self.blind_spots,
            hidden,
        })
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct StoredRowSecurity {
    pub table: ObjectId,
    is_forced: bool,
    policies: Option<Vec<StoredRowPolicy>>,
}

#[derive(Serialize, Deserialize)]
struct StoredRowPolicy {
    name: String,
    roles: Vec<PrincipalId>,
    privileges: PrivilegeNames,
    is_restrictive: bool,
    fingerprint: String,
}

impl StoredRowSecurity {
    pub fn new(state: &State, table: ObjectId, security: &RowSecurity) -> Self {
        let mut policies = Vec::new();
        for policy in security.policies.iter().flatten() {
            policies.push(StoredRowPolicy {
                name: policy.name.clone(),
                roles: policy.roles.clone(),
                privileges: PrivilegeNames::new(state.kind(table), policy.privileges),
                is_restrictive: policy.is_restrictive,
                fingerprint: policy.fingerprint.clone(),
            });
        }
        Self {
            table,
            is_forced: security.is_forced,
            policies: security.policies.is_some().then_some(policies),
        }
    }

    pub fn restore(self, state: &State, names: &mut NameReader) -> Result<RowSecurity> {
        let kind = kind_of(state, self.table)?;
        let are_known = self.policies.is_some();
        let mut policies = Vec::new();
        for policy in self.policies.into_iter().flatten() {
            policies.push(RowPolicy {
                name: policy.name,
                roles: policy.roles,
                privileges: names.privileges(kind, &policy.privileges),
                is_restrictive: policy.is_restrictive,
                fingerprint: policy.fingerprint,
            });
        }
        Ok(RowSecurity {
            is_forced: self.is_forced,
            policies: are_known.then_some(policies),
        })
    }
}

fn kind_of(state: &State, id: ObjectId) -> Result<KindId> {
    match state.objects.get(id.index()) {
        Some(object) => Ok(object.kind),
        None => Err(damaged_snapshot("it refers to an object that it lacks")),
    }
}
