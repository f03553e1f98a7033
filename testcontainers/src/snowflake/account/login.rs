//! Who may log in, and how their session starts.

use super::{Account, Id, ROOT, Session};
use crate::snowflake::error::{Result, SqlError};
use crate::snowflake::key_pair::{Jwt, PublicKey};
use crate::snowflake::kinds::USER;
use crate::snowflake::{Authenticator, Login};

/// How every JWT starts. An access token is one, which tells it from a password.
const ACCESS_TOKEN_PREFIX: &str = "eyJ";

/// A name given at login, which folds to upper case unless it is in quotes.
fn fold(name: &str) -> String {
    if let Some(rest) = name.strip_prefix('"')
        && let Some(quoted) = rest.strip_suffix('"')
    {
        return quoted.replace("\"\"", "\"");
    }
    name.to_uppercase()
}

fn refusal(code: &'static str, message: impl Into<String>) -> SqlError {
    SqlError::new(code, "08004", message)
}

impl Account {
    /// Opens a session with the role asked for, or else the user's default role, or else PUBLIC.
    pub fn log_in(&self, login: &Login) -> Result<Session> {
        let mut session = self.administrator();
        session.user_name = fold(&login.user);
        session.user = self.find_user(&login.user);
        session.parameters = login.parameters.clone();
        if let Some(user) = session.user {
            self.check_credential(user, login)?;
            if self[user].is_true("DISABLED") {
                return Err(refusal("390101", "User access disabled."));
            }
            session.user_name = self[user].name.clone();
            session.role = self.default_role(user).unwrap_or(self.public);
            if let Some(roles) = self[user].properties.get("DEFAULT_SECONDARY_ROLES") {
                session.secondary_roles = roles.to_uppercase().contains("ALL");
            }
        }
        if let Some(name) = &login.role {
            let Some(role) = self.usable_role(session.user, &fold(name)) else {
                let message = format!(
                    "Role '{name}' specified in the connect string does not exist or not \
                     authorized."
                );
                return Err(refusal("390189", message));
            };
            session.role = role;
        }
        Ok(session)
    }

    /// The user of this name, or else the one with this `LOGIN_NAME`.
    fn find_user(&self, login_name: &str) -> Option<Id> {
        if let Some(user) = self.child(ROOT, USER, &fold(login_name), "") {
            return Some(user);
        }
        for user in self.children_in(ROOT, USER.namespace) {
            let own = self[user].properties.get("LOGIN_NAME");
            if own
                .unwrap_or(&self[user].name)
                .eq_ignore_ascii_case(login_name)
            {
                return Some(user);
            }
        }
        None
    }

    fn default_role(&self, user: Id) -> Option<Id> {
        let name = self[user].properties.get("DEFAULT_ROLE")?;
        self.usable_role(Some(user), &fold(name))
    }

    fn check_credential(&self, user: Id, login: &Login) -> Result<()> {
        if login.authenticator == Authenticator::KeyPair && !self.accepts_jwt(user, login) {
            return Err(refusal("390144", "JWT token is invalid."));
        }
        if let Some(password) = &login.password
            && !password.starts_with(ACCESS_TOKEN_PREFIX)
            && self.is_service_user(user)
        {
            let message = "Incorrect username or password was specified.";
            return Err(refusal("390100", message));
        }
        Ok(())
    }

    fn is_service_user(&self, user: Id) -> bool {
        match self[user].properties.get("TYPE") {
            Some(user_type) => user_type.to_uppercase().starts_with("SERVICE"),
            None => false,
        }
    }

    /// A user with no key takes any token, so that a test need not set one up.
    fn accepts_jwt(&self, user: Id, login: &Login) -> bool {
        let keys = self.public_keys(user);
        if keys.is_empty() {
            return true;
        }
        let Some(jwt) = Jwt::parse(login.token.as_deref().unwrap_or_default()) else {
            return false;
        };
        let account = login.account.split('.').next().unwrap_or_default();
        let subject = format!("{account}.{}", login.user).to_uppercase();
        for text in keys {
            if PublicKey::parse(text).is_some_and(|key| jwt.is_valid(&subject, &key)) {
                return true;
            }
        }
        false
    }

    fn public_keys(&self, user: Id) -> Vec<&String> {
        let mut keys = Vec::new();
        for slot in ["RSA_PUBLIC_KEY", "RSA_PUBLIC_KEY_2"] {
            keys.extend(self[user].properties.get(slot));
        }
        keys
    }
}
