//! The two custom resources. The doc comments on their fields are what `kubectl explain` shows.

mod conditions;
mod policy;
mod request;

use std::sync::Arc;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use k8s_openapi::jiff as kubernetes_jiff;
use kube::{CustomResourceExt, Resource, ResourceExt};
use regrant_core::{Error, ErrorKind, Result};
use serde_json::{Value, json};

pub use self::conditions::{Health, LONGEST_MESSAGE, Standing, ready_reason};
pub use self::policy::{AccessPolicy, EnvFrom, Mode, PolicySpec, PolicyStatus, TargetStatus};
pub use self::request::{AccessRequest, Phase, Progress};

/// Keeps a request, and its policy, until the request's access has ended.
pub const FINALIZER: &str = "regrant.dev/end-access";

/// Both CustomResourceDefinitions, as YAML.
pub fn definitions() -> Result<String> {
    let definitions = [AccessPolicy::crd(), AccessRequest::crd()];
    serde_saphyr::to_string_multiple(&definitions).map_err(|cause| {
        let message = format!("cannot write the CRDs as YAML: {cause}");
        Error::new(ErrorKind::Failed, message)
    })
}

pub fn has_finalizer(resource: &impl Resource) -> bool {
    resource.finalizers().iter().any(|each| each == FINALIZER)
}

pub fn is_deleted(resource: &impl Resource) -> bool {
    resource.meta().deletion_timestamp.is_some()
}

/// Whether two lists hold the very same copies. A resource that changes gets a new one.
pub fn are_same<K>(these: &[Arc<K>], those: &[Arc<K>]) -> bool {
    let addresses = those.iter().map(Arc::as_ptr);
    these.iter().map(Arc::as_ptr).eq(addresses)
}

/// `shop/orders`, for a resource called `orders` in the namespace `shop`.
pub fn full_name(resource: &impl Resource) -> String {
    let namespace = resource.namespace().unwrap_or_default();
    format!("{namespace}/{}", resource.name_any())
}

/// Kubernetes keeps whole seconds. With any more, a status would never equal the stored one.
pub fn to_kubernetes_time(time: jiff::Timestamp) -> Time {
    let time = kubernetes_jiff::Timestamp::from_second(time.as_second());
    Time(time.unwrap_or(kubernetes_jiff::Timestamp::MAX))
}

pub fn from_kubernetes_time(time: &Time) -> jiff::Timestamp {
    jiff::Timestamp::from_second(time.0.as_second()).unwrap_or_default()
}

/// Cuts `text` to at most `bytes`, since the API server limits both resources and events.
pub fn shorten(text: &str, bytes: usize) -> String {
    const ELLIPSIS: &str = "...";
    let text = regrant_core::backend::printable(text);
    if text.len() <= bytes {
        return text.into_owned();
    }
    let mut end = bytes - ELLIPSIS.len();
    while !text.is_char_boundary(end) {
        end -= 1;
    }
    format!("{}{ELLIPSIS}", &text[..end])
}

/// The rule for a length of time, so that a typo is refused before it is stored.
fn duration_rules() -> Value {
    json!([{
        "rule": "self.matches('^([0-9]+d)?([0-9]+h)?([0-9]+m)?([0-9]+s)?$') && self.matches('[1-9]')",
        "message": "write a length of time in whole units, such as 90s, 30m, 1h30m or 2d",
    }])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_text_is_cut_between_characters_and_has_no_control_character() {
        assert_eq!(shorten("short", 8), "short");
        assert_eq!(shorten("ééééé", 8), "éé...");
        assert!(!shorten("a\u{1b}[2J\nb", 80).contains(char::is_control));
    }
}
