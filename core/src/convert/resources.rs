//! Gathering the resources of a state, within its limit.

use serde_json::Value;

use super::json;
use crate::error::Result;
use crate::foreign::{ConvertedCount, Resource, ResourceHeading};
use crate::yaml::{Budget, weight_of_json, weight_of_length};

/// How many values a [`Resource`] counts as, without its attributes.
const RESOURCE_WEIGHT: usize = 4;

/// The resources that have been found in one state.
pub(super) struct ResourceList {
    pub resources: Vec<Resource>,
    budget: Budget,
    converted: ConvertedCount,
}

impl ResourceList {
    pub fn new() -> Self {
        Self {
            resources: Vec::new(),
            budget: Budget::new(json::MOST_VALUES),
            converted: ConvertedCount::default(),
        }
    }

    pub fn add(&mut self, heading: ResourceHeading<'_>, attributes: Value) -> Result<()> {
        // Each instance has a copy of what its resource says once. The alias is part of the
        // provider's name, so that counts twice.
        let copied = weight_of_length(&heading.address)
            + weight_of_length(heading.kind)
            + 2 * weight_of_length(heading.provider);
        if !self
            .budget
            .spend(RESOURCE_WEIGHT + copied + weight_of_json(&attributes))
        {
            return Err(json::too_many_values());
        }
        self.resources
            .push(Resource::new(heading, attributes, self.converted.clone()));
        Ok(())
    }
}
