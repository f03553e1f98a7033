//! Sending one bulk call, and finding each step's answer in the reply.

use regrant_core::{Environment, Result, Status};
use secrecy::ExposeSecret;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use tokio_tungstenite::tungstenite::handshake::client::generate_key;

use crate::connect::{BulkItem, BulkReply, CallError, Client, Facade, Rejection};
use crate::facts::Facts;
use crate::kinds::{CLOUD, MODEL, OFFER};
use crate::names::{ObjectName, tags};
use crate::script::{self, Call, Method, Request, Step};

/// What the controller said of one step.
#[derive(Clone)]
pub(super) enum Answer {
    Accepted,
    Rejected(Rejection),
    /// It said nothing, for this reason. The step may or may not have taken effect.
    Missing(String),
}

impl Answer {
    /// The step's status until it has been read back.
    pub fn status(&self) -> Status {
        match self {
            Self::Accepted => Status::Done,
            Self::Rejected(_) => Status::Failed,
            Self::Missing(_) => Status::Unknown,
        }
    }
}

/// Sends the call once, and gives an answer for each of its steps. `planned` has the models' UUIDs.
pub(super) async fn send(
    client: &Client,
    call: &Call,
    planned: &Facts,
    environment: &Environment,
) -> Result<Vec<Answer>> {
    let facade = facade_of(call.method);
    let params = params(call, planned, environment)?;
    let step_count = call.steps.len();
    let reply: Result<BulkReply<BulkItem<IgnoredAny>>, CallError> = match call.method {
        // No read could show whether this one arrived, and it does no harm to repeat it.
        Method::SetPassword => client.query(facade, call.method.name(), params).await,
        _ => client.call_once(facade, call.method.name(), &params).await,
    };

    let answer_for_all = match reply {
        Ok(reply) if reply.results.len() == step_count => {
            return Ok(reply.results.into_iter().map(answer_for_item).collect());
        }
        // JAAS answers for the call as a whole.
        Ok(_) if facade == Facade::JIMM => Answer::Accepted,
        Ok(reply) => {
            let result_count = reply.results.len();
            Answer::Missing(format!(
                "{result_count} results came for {step_count} items"
            ))
        }
        Err(CallError::Rejected(rejection)) => Answer::Rejected(rejection),
        Err(CallError::NoAnswer { reason, .. }) => Answer::Missing(reason),
        Err(CallError::Fatal(error)) => return Err(error),
    };
    Ok(vec![answer_for_all; step_count])
}

fn answer_for_item(item: BulkItem<IgnoredAny>) -> Answer {
    match item.error {
        Some(rejection) => Answer::Rejected(rejection),
        None => Answer::Accepted,
    }
}

fn facade_of(method: Method) -> Facade {
    match method {
        Method::ModifyOfferAccess => Facade::OFFERS,
        Method::ModifyModelAccess => Facade::MODELS,
        Method::ModifyCloudAccess => Facade::CLOUDS,
        Method::ModifyControllerAccess => Facade::CONTROLLER,
        Method::AddUser | Method::SetPassword | Method::EnableUser | Method::DisableUser => {
            Facade::USERS
        }
        Method::AddGroup | Method::AddRole | Method::AddRelation | Method::RemoveRelation => {
            Facade::JIMM
        }
    }
}

fn params(call: &Call, planned: &Facts, environment: &Environment) -> Result<Value> {
    let mut items = Vec::new();
    for step in &call.steps {
        items.push(item(step, planned, environment)?);
    }
    Ok(match call.method {
        Method::AddGroup | Method::AddRole => items.pop().unwrap_or_default(),
        Method::AddRelation | Method::RemoveRelation => json!({"tuples": items}),
        Method::AddUser => json!({"users": items}),
        Method::EnableUser | Method::DisableUser => json!({"entities": items}),
        _ => json!({"changes": items}),
    })
}

fn item(step: &Step, planned: &Facts, environment: &Environment) -> Result<Value> {
    let user = &step.principal;
    Ok(match step.request(planned) {
        Request::Tuple(tuple) => json!(tuple),
        Request::AddGroup { name } => json!({"name": name}),
        Request::AddUser { password } => {
            // Without a password Juju would answer with a key to register with, which is a secret
            // that nobody is to get. So it is sixteen random bytes, which are then forgotten.
            let password = match password {
                Some(source) => script::password(environment, source)?,
                None => generate_key().into(),
            };
            json!({"username": user, "display-name": "", "password": password.expose_secret()})
        }
        Request::SetPassword { password } => {
            let password = script::password(environment, password)?;
            json!({"tag": tags::user(user), "password": password.expose_secret()})
        }
        Request::EnableUser | Request::DisableUser => json!({"tag": tags::user(user)}),
        Request::Access {
            action,
            level,
            object,
        } => {
            let user_tag = tags::user(user);
            let mut item = json!({"user-tag": user_tag, "action": action, "access": level});
            match object.kind {
                OFFER => item["offer-url"] = json!(object.text),
                MODEL => item["model-tag"] = json!(model_tag(object, planned)),
                CLOUD => item["cloud-tag"] = json!(tags::cloud(&object.text)),
                _ => {}
            }
            item
        }
    })
}

/// The tag has the UUID that the plan saw, so a model that was since destroyed and made again under
/// the same name is not touched.
fn model_tag(model: &ObjectName, planned: &Facts) -> Option<String> {
    let uuid = planned.objects.get(model)?.uuid.as_ref()?;
    Some(tags::model(uuid))
}
