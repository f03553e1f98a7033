//! The names of offers, models, clouds and the controller.

use std::fmt;

use regrant_core::backend::KindId;
use serde::{Deserialize, Serialize};

use super::{is_word, parse_user};
use crate::flavour::Flavour;
use crate::kinds::{AUDIT_LOG, CLOUD, CONTROLLER, MODEL, OFFER};

const MODEL_FORM: &str = "owner/model";
const OFFER_FORM: &str = "owner/model.offer";

/// An offer, a model, a cloud, the controller or JAAS's audit log.
///
/// It is serialized as it is displayed, `offer admin/db.pg` say, so that it can be a key in JSON.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub(crate) struct ObjectName {
    pub kind: KindId,
    /// `owner/model.offer`, `owner/model`, the cloud's name, `controller` or `audit log`.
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

    /// Checks a name as a policy writes it.
    pub fn parse(kind: KindId, text: &str) -> Result<Self, String> {
        let text = text.trim();
        let parsed = match kind {
            OFFER => parse_offer(text)?,
            MODEL => parse_model(text, MODEL_FORM)?,
            _ => parse_cloud(text)?,
        };
        Ok(Self::new(kind, parsed))
    }

    /// The owner in a model's or an offer's name.
    pub fn owner(&self) -> Option<&str> {
        let (owner, _) = self.text.split_once('/')?;
        Some(owner)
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
        let text = format!("{}/{}", flavour.fold(owner), self.without_owner());
        Self::new(self.kind, text)
    }
}

impl fmt::Display for ObjectName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.kind {
            OFFER => write!(formatter, "offer {}", self.text),
            MODEL => write!(formatter, "model {}", self.text),
            CLOUD => write!(formatter, "cloud {}", self.text),
            _ => write!(formatter, "the {}", self.text),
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
        match displayed.split_once(' ') {
            Some(("offer", text)) => Ok(Self::new(OFFER, text)),
            Some(("model", text)) => Ok(Self::new(MODEL, text)),
            Some(("cloud", text)) => Ok(Self::new(CLOUD, text)),
            Some(("the", "controller")) => Ok(Self::controller()),
            Some(("the", "audit log")) => Ok(Self::audit_log()),
            _ => Err(format!("`{displayed}` is not a Juju object")),
        }
    }
}

fn parse_cloud(text: &str) -> Result<String, String> {
    if !is_word(text, "._-") {
        return Err(format!(
            "`{text}` is not a cloud's name, which has letters, digits, `.`, `_` and `-`"
        ));
    }
    Ok(text.to_owned())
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
    if !is_word(name, "-") || name.contains(char::is_uppercase) {
        return Err(format!(
            "`{name}` is not a model's name, which has lower-case letters, digits and `-`"
        ));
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
    if name.starts_with(char::is_lowercase) && name.split('-').all(is_lowercase_word) {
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
