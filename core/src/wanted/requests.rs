//! The memberships that requests add to what a policy wants.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Wanted, WantedMembership};
use crate::model::{MemberOptions, RoleAndMember, State};
use crate::source::{Span, Spanned};

/// The membership of one request that the policy admits, or once admitted.
#[derive(Clone, Debug)]
pub(crate) struct RequestedMembership {
    pub role: String,
    pub account: String,
    /// The role's `requestable`, which plans name as the rule.
    pub span: Span,
    /// What plans give as that rule's reason.
    pub reason: Arc<str>,
    /// The identity of the server on which it was granted, if it was.
    pub granted_on: Option<String>,
    /// When it ended, if it has.
    pub ended: Option<Timestamp>,
}

impl RequestedMembership {
    /// Whether the server has the membership, for whatever reason.
    pub fn is_held(&self, state: &State) -> bool {
        self.pair(state).is_some_and(|pair| {
            let mut rows = state.memberships.iter();
            rows.any(|row| row.ends() == pair)
        })
    }

    fn pair(&self, state: &State) -> Option<RoleAndMember> {
        Some(RoleAndMember {
            role: state.find_principal(&self.role)?,
            member: state.find_principal(&self.account)?,
        })
    }
}

impl Wanted {
    /// Wants the membership of each running request, and ends that of each other.
    ///
    /// One that cannot be given is passed over. Were it an error, whoever may ask could stop the
    /// whole policy.
    pub(crate) fn add_requests(&mut self, state: &State, requests: &[RequestedMembership]) {
        for request in requests.iter().filter(|each| each.ended.is_none()) {
            self.add_running_request(state, request);
        }
        for request in requests {
            if let Some(ended) = request.ended {
                self.add_ended_request(state, request, ended);
            }
        }
    }

    /// Makes the plan end even those connections of a request's account whose age is hidden. An
    /// earlier apply may have ended the membership and not them, and no later one will look again.
    pub(crate) fn suspect_sessions(&mut self, state: &State, requests: &[RequestedMembership]) {
        for request in requests.iter().filter(|each| each.ended.is_some()) {
            if request.granted_on.as_ref() == Some(&state.identity.text) {
                self.suspect_sessions.extend(request.pair(state));
            }
        }
    }

    /// The two ends of a request's membership, or why it cannot be given on this server.
    pub(crate) fn check_request(
        &self,
        state: &State,
        request: &RequestedMembership,
    ) -> Result<RoleAndMember, String> {
        let RequestedMembership { role, account, .. } = request;
        let Some(pair) = request.pair(state).filter(|pair| {
            let is_real = pair.member != pair.role && Some(pair.member) != state.everyone;
            is_real && (state.principal(pair.member).exists || self.is_managed(pair.member))
        }) else {
            return Err(format!("this server has no account `{account}`"));
        };
        let has_dropped_out = self.dropouts().any(|each| each.value == pair.member);
        if has_dropped_out || !self.is_staying(pair.member) || !self.is_staying(pair.role) {
            return Err(format!("the policy gives `{account}` nothing here"));
        }
        match self.membership(pair.role, pair.member) {
            Some(stated) if stated.value == WantedMembership::Revoked => {
                Err(format!("a `revoke` rule keeps `{account}` out of `{role}`"))
            }
            _ => Ok(pair),
        }
    }

    /// Whether the policy, or another request, keeps a request's account in its role.
    pub(crate) fn keeps_in_role(&self, state: &State, request: &RequestedMembership) -> bool {
        let pair = request.pair(state);
        pair.is_some_and(|pair| self.wants_membership(pair.role, pair.member))
    }

    fn add_running_request(&mut self, state: &State, request: &RequestedMembership) {
        let Ok(pair) = self.check_request(state, request) else {
            return;
        };
        self.named.insert(pair.member);
        let inherit = match self.attribute(pair.member, "inherit") {
            Some(stated) => stated == "true",
            None => state.principal(pair.member).inherits(),
        };
        let options = MemberOptions {
            inherit,
            ..MemberOptions::PLAIN
        };
        if let Some(stated) = self.memberships.get_mut(&pair)
            && let WantedMembership::Wanted(earlier) = &mut stated.value
        {
            *earlier = earlier.union(options);
            return;
        }
        let wanted = Spanned {
            value: WantedMembership::Wanted(options),
            span: request.span,
        };
        self.memberships.insert(pair, wanted);
    }

    fn add_ended_request(&mut self, state: &State, request: &RequestedMembership, at: Timestamp) {
        // Someone who never had the role keeps their connections.
        if request.granted_on.is_none() && !request.is_held(state) {
            return;
        }
        let Some(pair) = request.pair(state) else {
            return;
        };
        self.ended_requests.insert(pair);
        let latest = self.expiries.entry(pair).or_insert(at);
        *latest = at.max(*latest);
        if !self.wants_membership(pair.role, pair.member) {
            let expired = Spanned {
                value: WantedMembership::Expired,
                span: request.span,
            };
            self.memberships.insert(pair, expired);
        }
    }
}
