//! What the shared rules must ask a backend about its names.

use std::fmt;
use std::sync::Arc;

use crate::model::{
    Attributes, KindId, ObjectId, Principal, PrincipalId, PrincipalKind, Privileges, State,
    Vocabulary,
};
use crate::yaml::Fields;

/// How one system spells the names and attributes in [`Rules`](super::Rules). An `Err` is the
/// message for the user.
pub trait Dialect: Send + Sync {
    /// Everything that any version of the system has.
    fn vocabulary(&self) -> Arc<Vocabulary>;

    /// The one spelling of the principal that a policy writes as `text`.
    fn principal(&self, text: &str) -> Result<String, String>;

    /// The principal for a person's account, or for a name under `users`.
    fn account(&self, text: &str) -> Result<String, String> {
        self.principal(text)
    }

    /// The same for a name from a directory, in which no prefix or quote means anything.
    fn literal_account(&self, name: &str) -> Result<String, String> {
        self.account(name)
    }

    /// Whether a target has the key `logins`. The system must then be able to create an account,
    /// and to set its attribute `login`.
    fn has_logins(&self) -> bool {
        false
    }

    /// Reads the attributes that `logins` gives to each of its accounts.
    fn login_attributes(&self, _logins: &mut Fields<'_>) -> Attributes {
        Attributes::new()
    }

    /// Whether the system knows the account to be a program's, and no person's.
    fn is_service(&self, _account: &Principal) -> bool {
        false
    }

    /// A pattern in `scope.roles` or `scope.except_roles`, as it is matched against principals'
    /// names.
    fn principal_pattern(&self, text: &str) -> String {
        text.to_owned()
    }

    /// The same for a pattern in `scope.users`.
    fn account_pattern(&self, text: &str) -> String {
        self.principal_pattern(text)
    }

    /// A principal's name as a wildcard sees it: without the quotes of its spelling.
    fn unquoted(&self, principal: &str) -> String {
        principal.to_owned()
    }

    /// Whether a rule may name the principal without declaring it, on some server at least, as it
    /// may a built-in role.
    fn is_external(&self, principal: &str) -> bool;

    /// The same, on the server that has this principal.
    fn is_external_here(&self, principal: &Principal) -> bool {
        self.is_external(&principal.name)
    }

    /// What sort of principal one with this spelling is, whether it exists or not.
    fn kind_of(&self, _principal: &str) -> PrincipalKind {
        PrincipalKind::Role
    }

    /// Refuses a principal that `roles` cannot create or drop.
    fn check_managed(&self, _principal: &str) -> Result<(), String> {
        Ok(())
    }

    /// Refuses `requestable` on a role whose members are read only while a policy names it. A
    /// request must still end once its role has left the policy.
    fn check_requestable(&self, _role: &str) -> Result<(), String> {
        Ok(())
    }

    /// Refuses a grant that the system never takes, so that `why` does not suggest it. An `Err` is
    /// what to do instead.
    fn check_grant(
        &self,
        _state: &State,
        _to: PrincipalId,
        _object: ObjectId,
        _privileges: Privileges,
    ) -> Result<(), &'static str> {
        Ok(())
    }

    /// The stored form of one exact part of a name of `kind`, if the server can hold it.
    fn part(&self, _kind: KindId, part: &str) -> Result<String, String> {
        Ok(part.to_owned())
    }

    /// The argument types that a policy writes as `text`, spelled as far as possible as the server
    /// does. [`State::signatures`](crate::model::State::signatures) can do the rest.
    fn signature(&self, text: &str) -> Result<String, String>;

    /// Reads a managed role's own keys.
    ///
    /// An attribute whose key ends in a dot says that its family is complete. With `settings.`,
    /// the role loses every `settings.NAME` that the policy does not state.
    fn attributes(&self, role: &mut Fields<'_>) -> Attributes;
}

impl fmt::Debug for dyn Dialect {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_struct("Dialect").finish_non_exhaustive()
    }
}
