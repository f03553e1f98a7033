//! `Ready`, `Reconciling` and `Stalled`, as Flux and other tools read them.

use jiff::Timestamp;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::Condition;

use super::{shorten, to_kubernetes_time};

/// The longest note that an event can have.
pub const LONGEST_MESSAGE: usize = 1024;
const READY: &str = "Ready";

/// How a resource stands. All three conditions follow from it, so they cannot disagree.
#[derive(Clone, Debug)]
pub struct Standing {
    pub health: Health,
    pub reason: &'static str,
    pub message: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Health {
    Ready,
    /// It is not as it should be, and the operator has done all that it may.
    NotReady,
    /// It is not as it should be, and the operator is at work or will try again.
    Retrying,
    /// Someone has to change something.
    Stalled,
    /// The operator is finding out.
    Checking,
    /// The operator has been told not to look.
    Unchecked,
}

impl Standing {
    pub fn new(health: Health, reason: &'static str, message: &str) -> Self {
        Self {
            health,
            reason,
            message: shorten(message, LONGEST_MESSAGE),
        }
    }

    /// One whose status is the same as in `stored` keeps its time of transition.
    pub fn conditions(&self, generation: Option<i64>, stored: &[Condition]) -> Vec<Condition> {
        let ready = match self.health {
            Health::Ready => "True",
            Health::NotReady | Health::Retrying | Health::Stalled => "False",
            Health::Checking | Health::Unchecked => "Unknown",
        };
        let is_reconciling = matches!(self.health, Health::Retrying | Health::Checking);
        let statuses = [
            (READY, ready),
            ("Reconciling", true_or_false(is_reconciling)),
            ("Stalled", true_or_false(self.health == Health::Stalled)),
        ];

        let mut conditions = Vec::new();
        for (name, status) in statuses {
            let same = stored
                .iter()
                .find(|each| each.type_ == name && each.status == status);
            let is_worth_a_message = name == READY || status == "True";
            conditions.push(Condition {
                type_: name.to_owned(),
                status: status.to_owned(),
                reason: self.reason.to_owned(),
                message: if is_worth_a_message {
                    self.message.clone()
                } else {
                    String::new()
                },
                observed_generation: generation,
                last_transition_time: match same {
                    Some(same) => same.last_transition_time.clone(),
                    None => to_kubernetes_time(Timestamp::now()),
                },
            });
        }
        conditions
    }
}

pub fn ready_reason(conditions: &[Condition]) -> Option<&str> {
    let ready = conditions.iter().find(|each| each.type_ == READY)?;
    Some(&ready.reason)
}

fn true_or_false(is_true: bool) -> &'static str {
    if is_true { "True" } else { "False" }
}
