//! Changing a running simulator behind its clients' backs.

use super::Simulator;
use crate::juju::{Error, Object};

impl Simulator {
    /// Stores exactly this level, or none, past every guard. Like any change, it enters the history
    /// and can suspend relations.
    ///
    /// # Errors
    /// If the object, the level or a local user does not exist.
    pub fn set_level(&self, user: &str, object: &Object, level: Option<&str>) -> Result<(), Error> {
        self.controller
            .lock()
            .store
            .assign(user, object, level)
            .map_err(Error::Access)
    }

    /// Makes a live relation from a user's model to an offer.
    ///
    /// # Errors
    /// If the offer or a local user does not exist.
    pub fn relate(&self, user: &str, offer: &Object) -> Result<(), Error> {
        let store = &mut self.controller.lock().store;
        if !matches!(offer, Object::Offer(_)) || !store.contains(offer) {
            return Err(Error::Access(format!("there is no offer {}", offer.name())));
        }
        let user = store.holder_key(user).map_err(Error::Access)?;
        store.relate(user, offer);
        Ok(())
    }

    /// Adds a model or an offer, and an offer's model if need be, with the grants that a seed gives
    /// them by default. Those grants do not count as changes in the history.
    ///
    /// # Errors
    /// If it exists or is of another kind, its name is invalid, or its local owner does not exist.
    pub fn create(&self, object: &Object) -> Result<(), Error> {
        let store = &mut self.controller.lock().store;
        let history = store.history.clone();
        let created = match object {
            _ if store.contains(object) => Err(format!("{object} already exists")),
            Object::Model(_) => store.create_model(object),
            Object::Offer(_) => store.create_offer(object),
            _ => Err(format!("{object} is not a model or an offer")),
        };
        store.history = history;
        created.map_err(Error::Estate)?;
        store.place_the_rest().map_err(Error::Estate)
    }

    /// Removes an offer, or a model with its offers. Their grants and histories go with them.
    ///
    /// # Errors
    /// If there is no such model or offer.
    pub fn destroy(&self, object: &Object) -> Result<(), Error> {
        let store = &mut self.controller.lock().store;
        if !matches!(object, Object::Model(_) | Object::Offer(_)) || !store.contains(object) {
            return Err(Error::Estate(format!(
                "there is no model or offer {:?}",
                object.name()
            )));
        }
        store.destroy(object);
        Ok(())
    }

    /// Cuts JAAS off from one of its backing controllers, or lets it through again.
    ///
    /// # Errors
    /// If there is no such controller.
    pub fn set_down(&self, name: &str, is_down: bool) -> Result<(), Error> {
        let store = &mut self.controller.lock().store;
        let controller = Object::backing_controller(name);
        if !store.contains(&controller) {
            return Err(Error::Estate(format!("there is no {controller}")));
        }
        if is_down {
            store.down.insert(controller);
        } else {
            store.down.remove(&controller);
        }
        Ok(())
    }
}
