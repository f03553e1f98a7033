//! Adding, renaming and removing objects.

use super::{Record, Store};
use crate::juju::Object;
use crate::juju::names::{self, EVERYONE, OfferUrl};

impl Store {
    /// Adds an object, unless it is there already.
    pub fn create(&mut self, object: Object) {
        if self.contains(&object) {
            return;
        }
        // The UUID is repeatable, so that a client's requests can be kept as snapshots.
        self.objects_made += 1;
        let scrambled = self.objects_made.wrapping_mul(0x9e37_79b9) & 0xffff_ffff;
        let uuid = format!("{scrambled:08x}-cafe-4000-8000-{:012x}", self.objects_made);
        self.by_uuid.insert(uuid.clone(), object.clone());
        self.records.insert(
            object,
            Record {
                uuid,
                ..Record::default()
            },
        );
    }

    /// Renames a group or role, which keeps its UUID, its members and its grants.
    pub fn rename(&mut self, old: &Object, new: Object) {
        let Some(record) = self.records.remove(old) else {
            return;
        };
        self.by_uuid.insert(record.uuid.clone(), new.clone());
        let old_holder = old.as_holder();
        let new_holder = new.as_holder();
        self.records.insert(new, record);
        for record in self.records.values_mut() {
            if let Some(levels) = record.grants.remove(&old_holder) {
                record.grants.insert(new_holder.clone(), levels);
            }
        }
    }

    /// Deletes a group or role with every tuple that names it.
    pub fn delete(&mut self, object: &Object) {
        self.revoke_everywhere(&object.as_holder(), |_| true);
        let members: Vec<_> = self
            .grants(object)
            .iter()
            .map(|held| held.holder.to_owned())
            .collect();
        for member in members {
            self.set_level(&member, object, None);
        }
        if let Some(record) = self.records.remove(object) {
            self.by_uuid.remove(&record.uuid);
        }
    }

    /// Creates a model with its owner as admin, unless it exists.
    pub fn create_model(&mut self, model: &Object) -> Result<(), String> {
        if !names::is_model(model.model_name()) {
            return Err(format!("{:?} is not a valid owner/model", model.name()));
        }
        if self.contains(model) {
            return Ok(());
        }
        let owner = self.holder_key(model.model_owner())?;
        self.create(model.clone());
        self.assign(&owner, model, Some("admin"))
    }

    /// Creates an offer, and its model if need be. As in Juju, it starts with the model's owner as
    /// admin and with `everyone@external` as reader.
    pub fn create_offer(&mut self, offer: &Object) -> Result<(), String> {
        let url = offer.name();
        let Some(OfferUrl {
            controller: None,
            owner: Some(owner),
            model,
            endpoint: None,
            ..
        }) = OfferUrl::parse(url)
        else {
            return Err(format!("{url:?} is not a valid owner/model.offer"));
        };
        self.create_model(&Object::model(format!("{owner}/{model}")))?;
        self.create(offer.clone());
        self.assign(owner, offer, Some("admin"))?;
        self.assign(EVERYONE, offer, Some("read"))
    }

    /// Removes an offer, or a model with its offers. Their grants, relations and histories go too.
    pub fn destroy(&mut self, object: &Object) {
        let mut doomed = vec![object.clone()];
        if matches!(object, Object::Model(_)) {
            doomed.extend(self.offers_in(object).into_iter().cloned());
        }
        for object in &doomed {
            if let Some(record) = self.records.remove(object) {
                self.by_uuid.remove(&record.uuid);
            }
            self.model_settings.remove(object);
        }
        self.history.retain(|key, _| !doomed.contains(&key.object));
    }
}
