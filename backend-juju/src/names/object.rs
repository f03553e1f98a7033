//! The names of offers, models, clouds and the controller.

use std::fmt;

use regrant_core::backend::KindId;
use serde::{Deserialize, Serialize};

use super::{is_uuid, is_word, parse_user};
use crate::flavour::{Flavour, has_wildcard};
use crate::kinds::{
    self, AUDIT_LOG, BACKING_CONTROLLER, CLOUD, CONTROLLER, MODEL, OFFER, OTHER_PERMISSION,
};

const MODEL_FORM: &str = "owner/model";
const OFFER_FORM: &str = "owner/model.offer";

/// The name of an object of any kind. In a policy it may also be a [pattern](super::Pattern).
///
/// It is serialized as it is displayed, `offer admin/db.pg` say, so that it can be a key in JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct ObjectName {
    pub kind: KindId,
    /// `owner/model.offer`, `owner/model`, a plain name, `controller` or `audit log`.
    pub text: String,
}

impl ObjectName {
    /// A name that is taken as it is, such as one that the server gave.
    pub fn new(kind: KindId, text: impl Into<String>) -> Self {
        Self {
            kind,
            text: text.into(),
        }
    }

    pub fn controller() -> Self {
        Self::new(CONTROLLER, "controller")
    }

    pub fn audit_log() -> Self {
        Self::new(AUDIT_LOG, "audit log")
    }

    /// Checks the name of one object.
    pub fn parse(kind: KindId, text: &str) -> Result<Self, String> {
        let name = Self::parse_name_or_pattern(kind, text)?;
        if name.is_pattern() {
            return Err(format!("`{text}` is a pattern, and not a name"));
        }
        Ok(name)
    }

    /// Checks a name as a policy writes it.
    pub fn parse_name_or_pattern(kind: KindId, text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parsed = match kind {
            OFFER => parse_offer(text)?,
            MODEL => parse_model(text, MODEL_FORM)?,
            BACKING_CONTROLLER => parse_backing_controller(text)?,
            _ => parse_plain_name(kind, text)?,
        };
        Ok(Self::new(kind, parsed))
    }

    pub fn is_pattern(&self) -> bool {
        has_wildcard(&self.text)
    }

    /// The owner in a model's or an offer's name.
    pub fn owner(&self) -> Option<&str> {
        let (owner, _) = self.text.split_once('/')?;
        matches!(self.kind, MODEL | OFFER).then_some(owner)
    }

    /// The name without its owner: `db.pg` for `admin/db.pg`.
    pub fn without_owner(&self) -> &str {
        match self.text.split_once('/') {
            Some((_, rest)) => rest,
            None => &self.text,
        }
    }

    /// The model that holds the object, if it is an offer.
    pub fn offering_model(&self) -> Option<Self> {
        if self.kind != OFFER {
            return None;
        }
        // An owner may have dots, but an offer's own name has none.
        let (model, _) = self.text.rsplit_once('.')?;
        Some(Self::new(MODEL, model))
    }

    /// The name with its owner [folded](Flavour::fold), so that two spellings compare as equal.
    pub fn folded(&self, flavour: Flavour) -> Self {
        let Some(owner) = self.owner() else {
            return self.clone();
        };
        let text = format!("{}/{}", flavour.fold_pattern(owner), self.without_owner());
        Self::new(self.kind, text)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            CONTROLLER | AUDIT_LOG => write!(formatter, "the {}", self.text),
            kind => write!(formatter, "{} {}", kinds::kind(kind).name, self.text),
        }
    }
}

impl From<ObjectName> for String {
    fn from(name: ObjectName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for ObjectName {
    type Error = String;

    fn try_from(displayed: String) -> Result<Self, String> {
        for name in [Self::controller(), Self::audit_log()] {
            if name.to_string() == displayed {
                return Ok(name);
            }
        }
        for kind in [OFFER, MODEL, CLOUD, BACKING_CONTROLLER, OTHER_PERMISSION] {
            if let Some(rest) = displayed.strip_prefix(kinds::kind(kind).name)
                && let Some(text) = rest.strip_prefix(' ')
            {
                return Ok(Self::new(kind, text));
            }
        }
        Err(format!("`{displayed}` is not a Juju object"))
    }
}

/// A part of a name with letters in place of its wildcards, so that the rest can be checked.
fn sample(part: &str) -> String {
    part.replace('*', "aa").replace('?', "a")
}

fn parse_plain_name(kind: KindId, text: &str) -> Result<String, String> {
    if !is_word(&sample(text), "._-") {
        return Err(format!(
            "`{text}` is not a {}'s name, which has letters, digits, `.`, `_` and `-`",
            kinds::kind(kind).name
        ));
    }
    Ok(text.to_owned())
}

/// JAAS would take either of these for a controller that its listings call something else.
fn parse_backing_controller(text: &str) -> Result<String, String> {
    if text == "jimm" {
        return Err(
            "`jimm` is JAAS itself, whose administrators go under `controller_access`".into(),
        );
    }
    if is_uuid(text) {
        return Err("write a backing controller by its name, and not by its UUID".into());
    }
    parse_plain_name(BACKING_CONTROLLER, text)
}

/// `form` is what an error advises to write, since the model may be a part of an offer's name.
fn parse_model(text: &str, form: &str) -> Result<String, String> {
    // Juju ignores a controller's name here, and would act on whichever one is connected.
    if text.contains(':') {
        return Err(format!(
            "`{text}` has a controller or an endpoint; write just `{form}`"
        ));
    }
    // Juju would take the login for the owner, so that one policy would mean different objects to
    // different people.
    let Some((owner, name)) = text.split_once('/') else {
        return Err(format!("`{text}` lacks its owner; write `{form}`"));
    };
    if !is_word(&sample(name), "-") || name.contains(char::is_uppercase) {
        return Err(format!(
            "`{name}` is not a model's name, which has lower-case letters, digits and `-`"
        ));
    }
    if has_wildcard(owner) && is_word(&sample(owner), ".+-@") {
        return Ok(text.to_owned());
    }
    Ok(format!("{}/{name}", parse_user(owner)?))
}

fn parse_offer(text: &str) -> Result<String, String> {
    // These two mistakes are in the model's part of the name, and get the model's errors.
    if text.contains(':') || !text.contains('/') {
        return parse_model(text, OFFER_FORM);
    }
    match text.rsplit_once('.') {
        Some((model, name)) if !name.contains('/') => {
            check_offer_name(name)?;
            Ok(format!("{}.{name}", parse_model(model, OFFER_FORM)?))
        }
        _ => Err(format!("`{text}` names no offer; write `{OFFER_FORM}`")),
    }
}

/// Checks an offer's own name, which is the `pg` of `admin/db.pg`.
fn check_offer_name(name: &str) -> Result<(), String> {
    let sample = sample(name);
    if sample.starts_with(char::is_lowercase) && sample.split('-').all(is_lowercase_word) {
        return Ok(());
    }
    Err(format!(
        "`{name}` is not an offer's name, which has lower-case letters, digits and `-`, starts \
         with a letter, and has a letter after each `-`"
    ))
}

/// Whether `part` has only lower-case letters and digits, and at least one letter.
fn is_lowercase_word(part: &str) -> bool {
    is_word(part, "") && part.contains(char::is_lowercase) && !part.contains(char::is_uppercase)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_owner_may_hold_dots() {
        let offer = ObjectName::parse(OFFER, "a.b@example.com/prod.pg-14a").unwrap();
        assert_eq!(offer.owner(), Some("a.b@example.com"));
        assert_eq!(
            offer.offering_model(),
            Some(ObjectName::new(MODEL, "a.b@example.com/prod"))
        );
        for bad in [
            "a.b@example.com/prod",
            "prod.pg",
            "ctl:admin/prod.pg",
            "admin/prod.pg:db",
            "admin/prod.pg-14",
            "admin/Prod.pg",
            "admin/a.b.c",
            "admin/prod.",
        ] {
            assert!(ObjectName::parse(OFFER, bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn every_kind_of_name_survives_json() {
        let names = [
            ObjectName::controller(),
            ObjectName::audit_log(),
            ObjectName::new(CLOUD, "the controller"),
            ObjectName::new(BACKING_CONTROLLER, "prod-1"),
            ObjectName::new(OTHER_PERMISSION, "reader on thing-a/b"),
            ObjectName::new(MODEL, "admin/db"),
            ObjectName::new(OFFER, "admin/db.pg"),
        ];
        let json = serde_json::to_string(&names).unwrap();
        assert_eq!(
            serde_json::from_str::<Vec<ObjectName>>(&json).unwrap(),
            names
        );
        assert!(serde_json::from_str::<ObjectName>(r#""table t""#).is_err());
    }
}
