//! Which of a `forbid` rule's objects are worth judging.
//!
//! A rule that forbids one tenant the tables of 2,000 others would take 10,000 searches, and each
//! would find nothing. But every route starts with some role's holding, on the object or on what
//! leads to it. So those roles are listed once for all rules about the same objects, and a rule is
//! judged only where its principals can come by one of them.
//!
//! This heeds no gate and no `unless_via`, and heeds the privilege only on an object that nothing
//! uses. It may keep too much, and never too little.

use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap, FxHashSet};

use super::holding::AccessKey;
use super::reach::EffectiveAccess;
use crate::model::{ObjectId, PrincipalId, Privileges};
use crate::wanted::Forbidden;

/// The roles from which a route to one of some objects can start.
pub(super) struct Leads {
    objects: Arc<[ObjectId]>,
    /// For each sort of start, the indexes of the objects that it leads to.
    led_to: IndexMap<StartKey, Vec<usize>, FxBuildHasher>,
    /// By role, the indexes in `led_to` of the starts on which it holds or can take something.
    by_holder: FxHashMap<PrincipalId, Vec<usize>>,
}

/// Starts with the same key have the same holders.
#[derive(PartialEq, Eq, Hash)]
struct StartKey {
    access: AccessKey,
    /// A holding counts if it has one of these. With `None`, each one does.
    privileges: Option<Privileges>,
}

impl Leads {
    /// The leads to the `sought` privileges on `objects`, or with `None` to any.
    pub fn to(
        access: &EffectiveAccess<'_>,
        objects: Arc<[ObjectId]>,
        sought: Option<Privileges>,
    ) -> Self {
        let state = access.state;
        let mut led_to: IndexMap<_, Vec<usize>, _> = IndexMap::default();
        let mut by_holder: FxHashMap<_, Vec<usize>> = FxHashMap::default();
        for (index, &id) in objects.iter().enumerate() {
            // Through a view or a trigger, one privilege can give another.
            let is_used = !access.uses().of(state.table_or_itself(id)).is_empty();
            let sought = sought.filter(|_| !is_used);
            for start in starts_toward(access, id) {
                let privileges = sought.map(|sought| state.translate(sought, id, start));
                let entry = led_to.entry(StartKey {
                    access: AccessKey::of(state, start),
                    privileges,
                });
                let start_index = entry.index();
                let indexes = entry.or_default();
                if indexes.is_empty() {
                    let mut holdings = access.holdings.on(start);
                    holdings.extend(access.holdings.takeable_on(start));
                    if let Some(privileges) = privileges {
                        holdings.retain(|holding| holding.privileges.overlaps(privileges));
                    }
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

/// The leads to what several rules forbid.
#[derive(Default)]
pub(super) struct KnownLeads(FxHashMap<RuleKey, Leads>);

#[derive(PartialEq, Eq, Hash)]
struct RuleKey {
    /// Rules about the same objects share one list, so its address will do.
    objects: *const [ObjectId],
    privileges: Privileges,
}

impl KnownLeads {
    /// The rule's objects to which someone whom it is about may have a route.
    pub fn worth_judging(
        &mut self,
        access: &EffectiveAccess<'_>,
        rule: &Forbidden,
    ) -> Vec<ObjectId> {
        let matched = &rule.objects.matched;
        let known = self.0.entry(RuleKey {
            objects: Arc::as_ptr(matched),
            privileges: rule.privileges,
        });
        let leads =
            known.or_insert_with(|| Leads::to(access, Arc::clone(matched), Some(rule.privileges)));
        let mut objects = leads.open_to(access, rule);
        objects.retain(|&id| !rule.objects.leaves_out(access.state, id));
        objects
    }
}
