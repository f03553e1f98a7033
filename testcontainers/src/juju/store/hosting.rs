//! What contains what: a model its offers, and in JAAS a backing controller its models and clouds.

use super::Store;
use crate::juju::{Object, Version, names};

/// The backing controller of whatever a seed does not put on another.
const DEFAULT_CONTROLLER: &str = "default";

impl Store {
    /// A model's offers. They sort together, since their URLs all start with the model's name.
    pub fn offers_in(&self, model: &Object) -> Vec<&Object> {
        let prefix = format!("{}.", model.name());
        let mut offers = Vec::new();
        for (object, _) in self.records.range(Object::offer(&prefix)..) {
            if !matches!(object, Object::Offer(url) if url.starts_with(&prefix)) {
                break;
            }
            offers.push(object);
        }
        offers
    }

    /// The object whose admins also administer this one.
    pub fn parent(&self, object: &Object) -> Option<Object> {
        match object {
            Object::Offer(_) => object.hosting_model(),
            Object::BackingController(_) => Some(Object::Controller),
            _ => self.records.get(object)?.backing_controller.clone(),
        }
    }

    /// The backing controller of this name, which is created on first mention.
    pub fn ensure_backing_controller(&mut self, name: &str) -> Result<Object, String> {
        let controller = Object::backing_controller(name);
        // `controller-jimm` is the tag of JAAS itself.
        if !names::is_label(name) || name == "jimm" {
            return Err(format!("{controller} has an invalid name"));
        }
        self.create(controller.clone());
        Ok(controller)
    }

    /// Puts a model or cloud on a backing controller.
    pub fn place(&mut self, object: &Object, controller_name: &str) -> Result<(), String> {
        let controller = self.ensure_backing_controller(controller_name)?;
        if let Some(record) = self.records.get_mut(object) {
            record.backing_controller = Some(controller);
        }
        Ok(())
    }

    /// In JAAS, puts the models and clouds that have no backing controller on the default one.
    pub fn place_the_rest(&mut self) -> Result<(), String> {
        if self.version != Version::Jaas {
            return Ok(());
        }
        let mut unplaced = Vec::new();
        for object in self.all("model").chain(self.all("cloud")) {
            if self.parent(object).is_none() {
                unplaced.push(object.clone());
            }
        }
        for object in &unplaced {
            self.place(object, DEFAULT_CONTROLLER)?;
        }
        Ok(())
    }
}
