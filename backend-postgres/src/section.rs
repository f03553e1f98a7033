//! A target's section of the policy.

use std::sync::Arc;

use regrant_core::backend::{
    Attributes, Dialect, Fields, KindId, Origin, Principal, Problem, Rules, Section, Vocabulary,
};
use regrant_core::{Environment, Result};
use secrecy::ExposeSecret;

use crate::connect::{Settings, holds_password};
use crate::kinds::{self, LARGE_OBJECT, PARAMETER};
use crate::names::{PUBLIC, built_in_type, check_length, split_list};
use crate::{attributes, providers};

#[derive(Clone)]
enum Address {
    Url(String),
    Variable(String),
    Usual,
}

/// One server, with what the policy says of it.
#[derive(Clone)]
pub(crate) struct Server {
    address: Address,
    pub rules: Arc<Rules>,
    /// False for services that refuse a password that is already hashed.
    pub hashes_passwords: bool,
}

impl Server {
    pub fn read(mut section: Section<'_>) -> Self {
        let problems = section.fields.problems();
        let has_address = section.fields.has("url") || section.fields.has("url_env");
        let address = match (
            section.fields.text("url"),
            section.fields.variable("url_env"),
        ) {
            (Some(url), Some(variable)) => {
                problems.error(
                    Problem::new(variable.span, "a target has `url` or `url_env`, not both")
                        .related(url.span, "the other"),
                );
                Address::Usual
            }
            (Some(url), None) if holds_password(url.value) => {
                let problem = Problem::new(
                    url.span,
                    "this `url` has a password in it, and a policy holds no secret",
                );
                problems.error(
                    problem.help("put the URL in a variable and name that in `url_env`, or use PGPASSWORD or .pgpass"),
                );
                Address::Usual
            }
            (Some(url), None) => Address::Url(url.value.to_owned()),
            (None, Some(variable)) => Address::Variable(variable.value),
            (None, None) => Address::Usual,
        };
        if !has_address && !section.is_sole {
            let problem = Problem::new(
                section.name.span,
                format!("target `{}` needs `url` or `url_env`", section.name.value),
            );
            problems.error(problem.help(
                "only a sole PostgreSQL target may take its connection from the usual variables",
            ));
        }
        let hashes_passwords = section.fields.boolean("hash_passwords").unwrap_or(true);
        Self {
            address,
            rules: Arc::new(Rules::read(&mut section, Arc::new(Spelling))),
            hashes_passwords,
        }
    }

    pub fn settings(&self, environment: &Environment) -> Result<Settings> {
        match &self.address {
            Address::Url(url) => Settings::resolve(Some(url), environment),
            Address::Variable(name) => Settings::resolve(
                Some(environment.require(name, "url_env")?.expose_secret()),
                environment,
            ),
            Address::Usual => Settings::resolve(environment.get("DATABASE_URL"), environment),
        }
    }
}

pub(crate) struct Spelling;

impl Dialect for Spelling {
    fn vocabulary(&self) -> Arc<Vocabulary> {
        Arc::new(kinds::vocabulary(u32::MAX))
    }

    fn principal(&self, text: &str) -> Result<String, String> {
        if text.eq_ignore_ascii_case(PUBLIC) {
            Ok(PUBLIC.to_owned())
        } else {
            check_length(text)
        }
    }

    fn account(&self, text: &str) -> Result<String, String> {
        match self.principal(text)? {
            everyone if everyone == PUBLIC => {
                Err("`public` is everyone, not a person's account".to_owned())
            }
            account => Ok(account),
        }
    }

    fn is_external(&self, principal: &str) -> bool {
        [PUBLIC, "postgres"].contains(&principal)
            || principal.starts_with("pg_")
            || providers::is_reserved(principal, |_| true)
    }

    /// `anon` is Supabase's, and anybody's elsewhere.
    fn is_external_here(&self, principal: &Principal) -> bool {
        let is_providers = providers::is_reserved(&principal.name, |_| true);
        if is_providers {
            principal.origin == Origin::Reserved
        } else {
            self.is_external(&principal.name)
        }
    }

    fn check_managed(&self, principal: &str) -> Result<(), String> {
        if principal == "none" {
            Err("PostgreSQL keeps the role name `none` for itself; choose another".to_owned())
        } else {
            Ok(())
        }
    }

    fn part(&self, kind: KindId, part: &str) -> Result<String, String> {
        match kind {
            PARAMETER => Ok(attributes::parameter(part)),
            LARGE_OBJECT => part
                .parse::<u32>()
                .map(|oid| oid.to_string())
                .map_err(|_| format!("`{part}` is not a large object's number")),
            _ => check_length(part),
        }
    }

    fn signature(&self, text: &str) -> Result<String, String> {
        let arguments = split_list(text);
        match arguments.contains(&"") && !text.trim().is_empty() {
            true => Err(format!("`({text})` has an empty argument")),
            false => {
                // The server resolves only a policy's signatures, and not those that `who` is asked about later.
                let spell = |argument: &&str| {
                    built_in_type(argument).unwrap_or_else(|| (*argument).to_owned())
                };
                Ok(arguments.iter().map(spell).collect::<Vec<_>>().join(", "))
            }
        }
    }

    fn attributes(&self, role: &mut Fields<'_>) -> Attributes {
        attributes::read(role)
    }
}
