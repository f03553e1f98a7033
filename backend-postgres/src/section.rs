//! A target's section of the policy, and how PostgreSQL spells the names in it.

use std::mem;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use regrant_core::backend::{
    Attributes, Dialect, Fields, Key, KindId, Origin, Principal, Problem, Rules, SecretKeys,
    SecretSource, Section, Vocabulary,
};
use regrant_core::{Environment, Result};
use secrecy::ExposeSecret;

use crate::attributes::References;
use crate::connect::{Settings, holds_password};
use crate::kinds::{self, ANY_VERSION, LARGE_OBJECT, PARAMETER};
use crate::names::{PUBLIC, built_in_type, check_length, split_list};
use crate::{attributes, providers, role_settings};

const URL: Key = Key::text("url", "A URL or key=value string, without a password.");
const SECRET_URL: SecretKeys = SecretKeys {
    variable: Key::text("url_env", "The variable that holds the URL."),
    file: Key::text("url_file", "The file that holds the URL."),
};
const HASH_PASSWORDS: Key = Key::flag(
    "hash_passwords",
    "False for a service that refuses hashed passwords.",
);

/// One server, with what the policy says of it.
pub(crate) struct Server {
    address: Address,
    pub rules: Arc<Rules>,
    pub references: Arc<References>,
    /// False for services that refuse a password that is already hashed.
    pub hashes_passwords: bool,
}

impl Server {
    /// Reads a target's keys. Mistakes go to the section's problems.
    pub fn read(mut section: Section<'_>) -> Self {
        section.fields.describe("One PostgreSQL server.");
        let address = Address::read(&mut section);
        let hashes_passwords = section.fields.boolean(HASH_PASSWORDS).unwrap_or(true);
        let spelling = Arc::new(Spelling {
            folder: section.folder.to_owned(),
            references: Mutex::default(),
        });
        let rules = Arc::new(Rules::read(&mut section, spelling.clone()));
        let references = Arc::new(mem::take(&mut *spelling.references()));
        Self {
            address,
            rules,
            references,
            hashes_passwords,
        }
    }

    /// The server that the usual variables name, with no rules.
    pub fn from_usual_variables() -> Self {
        Self {
            address: Address::UsualVariables,
            rules: Arc::new(Rules::empty(Arc::new(Spelling::default()))),
            references: Arc::default(),
            hashes_passwords: true,
        }
    }

    /// How to connect to the server.
    pub fn settings(&self, environment: &Environment) -> Result<Settings> {
        match &self.address {
            Address::Url(url) => Settings::resolve(Some(url), environment),
            Address::Secret(source) => {
                let url = source.read(environment)?;
                Settings::resolve(Some(url.expose_secret()), environment)
            }
            Address::UsualVariables => {
                Settings::resolve(environment.get("DATABASE_URL"), environment)
            }
        }
    }
}

/// Where the connection string comes from.
enum Address {
    /// The key `url` has it.
    Url(String),
    /// The key `url_env` or `url_file` says where it is.
    Secret(SecretSource),
    /// `DATABASE_URL` has it, or else `PGHOST` and the other variables of libpq say where to go.
    UsualVariables,
}

impl Address {
    /// After a mistake the policy does not load, so any address will do then.
    fn read(section: &mut Section<'_>) -> Self {
        let problems = section.fields.problems();
        if !section.is_sole && !section.fields.has(URL) && !section.fields.has_secret(SECRET_URL) {
            let message = format!(
                "target `{}` needs `url`, `url_env` or `url_file`",
                section.name.value
            );
            let help =
                "only a sole PostgreSQL target may take its connection from the usual variables";
            problems.error(Problem::new(section.name.span, message).help(help));
        }
        let url = section.fields.text(URL);
        let secret = section.fields.secret(SECRET_URL, section.folder);
        let Some(url) = url else {
            return match secret {
                Some(secret) => Self::Secret(secret.value),
                None => Self::UsualVariables,
            };
        };
        if let Some(secret) = secret {
            let message = format!("a target has `url` or `{}`, not both", secret.value.key());
            let problem = Problem::new(secret.span, message);
            problems.error(problem.related(url.span, "the other"));
            return Self::UsualVariables;
        }
        if holds_password(url.value) {
            let message = "this `url` has a password in it, and a policy holds no secret";
            let help = "put the URL in a variable or a file, and name that in `url_env` or \
                        `url_file`; or use PGPASSWORD or a password file";
            problems.error(Problem::new(url.span, message).help(help));
            return Self::UsualVariables;
        }
        Self::Url(url.value.to_owned())
    }
}

/// PostgreSQL's [`Dialect`]: how the names in a policy are checked and spelled.
#[derive(Default)]
pub(crate) struct Spelling {
    /// What the policy's file names are relative to.
    folder: PathBuf,
    /// It is filled while the core has the roles read.
    references: Mutex<References>,
}

impl Spelling {
    fn references(&self) -> MutexGuard<'_, References> {
        self.references
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        Arc::new(kinds::vocabulary(ANY_VERSION))
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        if text.eq_ignore_ascii_case(PUBLIC) {
            Ok(PUBLIC.to_owned())
        } else {
            check_length(text)
        }
    }

    fn account(&self, text: &str) -> Result<String, String> {
        let account = self.principal(text)?;
        if account == PUBLIC {
            return Err("`public` is everyone, not a person's account".to_owned());
        }
        Ok(account)
    }

    fn has_logins(&self) -> bool {
        true
    }

    fn login_attributes(&self, logins: &mut Fields<'_>) -> Attributes {
        let attributes = self.attributes(logins);
        let report = |message: &str, help: &str| {
            let problem = Problem::new(logins.span(), message);
            logins.problems().error(problem.help(help));
        };
        if attributes.keys().any(|key| attributes::is_password(key)) {
            report(
                "one password for all of `logins` would let each log in as the others",
                "have the server check people by LDAP, OAuth or certificates, or give one person \
                 a password under `roles`",
            );
        }
        if attributes.get("login").is_some_and(|login| login != "true") {
            report(
                "everyone in `logins` can log in",
                "remove `login`; to end every login, write `logins: []`",
            );
        }
        attributes
    }

    fn is_external(&self, principal: &str) -> bool {
        [PUBLIC, "postgres"].contains(&principal)
            || principal.starts_with("pg_")
            || is_reserved_by_any_provider(principal)
    }

    /// A provider's name is external only on that provider's servers: `anon` belongs to Supabase
    /// there, and is an ordinary role anywhere else.
    fn is_external_here(&self, principal: &Principal) -> bool {
        if is_reserved_by_any_provider(&principal.name) {
            principal.origin == Origin::Reserved
        } else {
            self.is_external(&principal.name)
        }
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        if principal == "none" {
            return Err(
                "PostgreSQL keeps the role name `none` for itself; choose another".to_owned(),
            );
        }
        Ok(())
    }

    fn part(&self, kind: KindId, part: &str) -> Result<String, String> {
        match kind {
            PARAMETER => Ok(role_settings::parameter(part)),
            LARGE_OBJECT => match part.parse::<u32>() {
                Ok(oid) => Ok(oid.to_string()),
                Err(_) => Err(format!("`{part}` is not a large object's number")),
            },
            _ => check_length(part),
        }
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        let arguments = split_list(text);
        if arguments.contains(&"") && !text.trim().is_empty() {
            return Err(format!("`({text})` has an empty argument"));
        }
        // A read has the server spell a policy's signatures, but not one that `who` is asked about
        // later. So the built-in types are spelled here.
        let mut spelled = Vec::new();
        for argument in arguments {
            spelled.push(built_in_type(argument).unwrap_or(argument.to_owned()));
        }
        Ok(spelled.join(", "))
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        attributes::read(role, &self.folder, &mut self.references())
    }
}

fn is_reserved_by_any_provider(role: &str) -> bool {
    providers::is_reserved(role, |_| true)
}
