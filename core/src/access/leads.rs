//! Which of a `forbid` rule's objects are worth judging.
//!
//! A rule that forbids one tenant the tables of 2,000 others would take 10,000 searches, and each
//! would find nothing. But every route starts with some role's holding, on the object or on what
//! leads to it. So those roles are listed once for all rules about the same objects, and a rule is
//! judged only where its principals can come by one of them.
//!
//! This asks for no privilege, and heeds no gate and no `unless_via`. It may keep too much, and
//! never too little.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::holding::AccessKey;
use super::reach::EffectiveAccess;
use crate::model::{ObjectId, PrincipalId};
use crate::wanted::Forbidden;

/// The roles from which a route to one of some objects can start.
pub(super) struct Leads {
    objects: Arc<[ObjectId]>,
    /// For each sort of start, the indexes of the objects that it leads to.
    led_to: IndexMap<AccessKey, Vec<usize>, FxBuildHasher>,
    /// By role, the indexes in `led_to` of the starts on which it holds or can take something.
    by_holder: FxHashMap<PrincipalId, Vec<usize>>,
}

impl Leads {
    pub fn to(access: &EffectiveAccess<'_>, objects: Arc<[ObjectId]>) -> Self {
        let mut led_to: IndexMap<_, Vec<usize>, _> = IndexMap::default();
        let mut by_holder: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, &id) in objects.iter().enumerate() {
            for start in starts_toward(access, id) {
                let entry = led_to.entry(AccessKey::of(access.state, start));
                let start_index = entry.index();
                let indexes = entry.or_default();
                if indexes.is_empty() {
                    let mut holdings = access.holdings.on(start);
                    holdings.extend(access.holdings.takeable_on(start));
                    for holding in holdings {
                        by_holder
                            .entry(holding.holder)
                            .or_default()
                            .push(start_index);
                    }
                }
                indexes.push(index);
            }
        }
        Self {
            objects,
            led_to,
            by_holder,
        }
    }

    /// Those of the objects to which someone whom the rule is about may have a route, in order.
    pub fn open_to(&self, access: &EffectiveAccess<'_>, rule: &Forbidden) -> Vec<ObjectId> {
        if rule.is_about_all {
            return self.objects.to_vec();
        }
        let mut starts: FxHashSet<usize> = FxHashSet::default();
        for role in access.all_actors.within_reach_of(&rule.who).iter() {
            starts.extend(self.by_holder.get(&role).into_iter().flatten());
        }
        let mut indexes = Vec::new();
        for start in starts {
            indexes.extend_from_slice(&self.led_to[start]);
        }
        indexes.sort_unstable();
        indexes.dedup();
        indexes
            .into_iter()
            .map(|index| self.objects[index])
            .collect()
    }
}

/// The object, whatever uses it at any depth, and the columns of those that have grants.
fn starts_toward(access: &EffectiveAccess<'_>, id: ObjectId) -> Vec<ObjectId> {
    let state = access.state;
    let mut users: IndexSet<ObjectId, FxBuildHasher> = IndexSet::default();
    users.insert(state.table_or_itself(id));
    let mut starts = Vec::new();
    let mut next = 0;
    while let Some(&used) = users.get_index(next) {
        next += 1;
        users.extend(access.uses().of(used).iter().map(|each| each.dependent));
        starts.push(used);
        let columns = state.columns(used);
        starts.extend(columns.filter(|&column| !state.entries(column).is_empty()));
    }
    starts
}

/// The leads to each list of objects that rules share.
#[derive(Default)]
pub(super) struct KnownLeads(FxHashMap<*const [ObjectId], Leads>);

impl KnownLeads {
    /// The rule's objects to which someone whom it is about may have a route.
    pub fn worth_judging(
        &mut self,
        access: &EffectiveAccess<'_>,
        rule: &Forbidden,
    ) -> Vec<ObjectId> {
        let matched = &rule.objects.matched;
        let known = self.0.entry(Arc::as_ptr(matched));
        let leads = known.or_insert_with(|| Leads::to(access, Arc::clone(matched)));
        let mut objects = leads.open_to(access, rule);
        objects.retain(|&id| !rule.objects.leaves_out(access.state, id));
        objects
    }
}
