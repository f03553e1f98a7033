//! A target's `users`, with their properties and keys.

use std::path::Path;

use regrant_core::Environment;
use regrant_core::backend::{Attributes, Declared, Fields, Key, Problem, Section, Span, Spanned};

use super::read_comment;
use crate::kinds;
use crate::names::Grantee;
use crate::users::{self, KEY_SLOTS, LOGIN, NONE, PublicKey, PublicKeys};

pub(crate) const USERS: Key = Key::map_or_nothing("users", "A user.").by_name(
    "Users by name. Each is created if it is missing, and gets the properties that are stated.",
);
const TYPE: Key = Key::text(
    users::TYPE,
    "`person`, `service`, `service_agent` or `legacy_service`.",
);
const DEFAULT_ROLE: Key = Key::text(
    users::DEFAULT_ROLE,
    "The role that a session starts in, or `none`. This does not grant it.",
);
const DEFAULT_WAREHOUSE: Key = Key::text(
    users::DEFAULT_WAREHOUSE,
    "The warehouse that a session starts with, or `none`.",
);
const DEFAULT_SECONDARY_ROLES: Key = Key::text(
    users::DEFAULT_SECONDARY_ROLES,
    "Whether a session has `all` of the user's roles at once, or `none` but its primary role.",
);
pub(crate) const DISABLED: Key = Key::flag("disabled", "Whether the user is locked out.");

/// The two ways to state the key in one slot.
struct Slot {
    text: Key,
    file: Key,
}

const SLOTS: [Slot; 2] = [
    Slot {
        text: Key::text(
            KEY_SLOTS[0],
            "The public key itself, or `none` to remove it.",
        ),
        file: Key::text("rsa_public_key_file", "The file that holds the public key."),
    },
    Slot {
        text: Key::text(KEY_SLOTS[1], "A second public key, or `none` to remove it."),
        file: Key::text("rsa_public_key_2_file", "The file that holds a second key."),
    },
];

/// Adds the keys that the users are to have to `public_keys`.
pub(super) fn read(section: &mut Section<'_>, public_keys: &mut PublicKeys) -> Vec<Declared> {
    let problems = section.fields.problems();
    let mut users = Vec::new();
    for (name, body) in section.fields.entries(USERS) {
        let mut attributes = Attributes::new();
        if !body.is_empty() {
            let mut fields = body.fields("a user", problems);
            let mut reader = UserReader::with_properties(name.span, &mut fields);
            if let Some(is_disabled) = reader.fields.boolean(DISABLED) {
                reader.set(LOGIN, !is_disabled);
            }
            for slot in &SLOTS {
                reader.read_key(slot, section.folder, section.environment, public_keys);
            }
            attributes = reader.attributes;
        }
        if let Some(user) = problems.accept(name.span, parse_name(name.value)) {
            users.push(Declared {
                name: Spanned {
                    value: user.principal(),
                    span: name.span,
                },
                attributes,
                is_external: false,
            });
        }
    }
    users
}

/// What `logins` may give to each of its users. A key is not among that, since it would let each log
/// in as all the others.
pub(super) fn read_for_logins(fields: &mut Fields<'_>) -> Attributes {
    UserReader::with_properties(fields.span(), fields).attributes
}

fn parse_name(text: &str) -> Result<Grantee, String> {
    if text.contains("{schema}") || text.contains("{database}") {
        return Err("a placeholder stands only in a role's name".to_owned());
    }
    Grantee::parse_user(text)
}

struct UserReader<'a, 'f> {
    /// Where the user is declared.
    name: Span,
    fields: &'a mut Fields<'f>,
    attributes: Attributes,
}

impl<'a, 'f> UserReader<'a, 'f> {
    /// Starts with the properties that many users can have in common.
    fn with_properties(name: Span, fields: &'a mut Fields<'f>) -> Self {
        let mut reader = Self {
            name,
            attributes: read_comment(fields),
            fields,
        };
        reader.read_word(TYPE, &users::TYPES);
        reader.read_word(DEFAULT_SECONDARY_ROLES, &[users::ALL, NONE]);
        reader.read_name(DEFAULT_ROLE);
        reader.read_name(DEFAULT_WAREHOUSE);
        reader
    }

    fn set(&mut self, attribute: &str, value: impl ToString) {
        self.attributes.insert(attribute.into(), value.to_string());
    }

    fn report(&self, span: Span, message: String, help: impl Into<String>) {
        let problem = Problem::new(span, message).help(help);
        self.fields.problems().error(problem);
    }

    fn read_word(&mut self, key: Key, words: &[&str]) {
        let Some(text) = self.fields.text(key) else {
            return;
        };
        let word = text.value.trim().to_ascii_lowercase();
        if words.contains(&word.as_str()) {
            self.set(key.name(), word);
        } else {
            let message = format!("`{key}` cannot be `{}`", text.value);
            self.report(
                text.span,
                message,
                format!("use one of {}", words.join(", ")),
            );
        }
    }

    fn read_name(&mut self, key: Key) {
        let Some(text) = self.fields.text(key) else {
            return;
        };
        if text.value.trim().eq_ignore_ascii_case(NONE) {
            return self.set(key.name(), NONE);
        }
        // A warehouse's name has the form of a role's.
        match Grantee::parse(text.value) {
            Ok(Grantee::Role(name)) => self.set(key.name(), kinds::vocabulary().spell(&name)),
            _ => self.report(
                text.span,
                format!("`{key}` takes one exact name, with no dot or prefix"),
                "a name with odd characters goes in double quotes",
            ),
        }
    }

    fn read_key(
        &mut self,
        slot: &Slot,
        folder: &Path,
        environment: &Environment,
        public_keys: &mut PublicKeys,
    ) {
        let attribute = slot.text.name();
        let stated = match (self.fields.text(slot.text), self.fields.text(slot.file)) {
            (None, None) => return,
            (Some(_), Some(file)) => {
                let message = format!("`{}` and `{}` both give the key", slot.text, slot.file);
                return self.report(file.span, message, "remove one of them");
            }
            (Some(text), None) if text.value.trim().eq_ignore_ascii_case(NONE) => {
                return self.set(attribute, NONE);
            }
            // The place is the user's, so that no line of a private key is quoted.
            (Some(text), None) => PublicKey::parse(text.value)
                .map_err(|what| unusable_key(self.name, format!("`{attribute}` {what}"))),
            (None, Some(file)) => read_key_file(&file, folder, environment),
        };
        match stated {
            Ok(key) => {
                self.set(attribute, key.fingerprint());
                public_keys.insert(key.fingerprint(), key);
            }
            Err(problem) => self.fields.problems().error(problem),
        }
    }
}

fn read_key_file(
    file: &Spanned<&str>,
    folder: &Path,
    environment: &Environment,
) -> Result<PublicKey, Problem> {
    if file.value.contains("-----") {
        let message = "this takes the name of a file, and not a key";
        return Err(Problem::new(file.span.start_only(), message)
            .help("save the public key beside the policy"));
    }
    let help = if environment.is_sealed() {
        "the key is PEM text"
    } else {
        "the path is relative to the policy's folder, and the key is PEM text"
    };
    let text = environment
        .read_file(&folder.join(file.value))
        .map_err(|error| Problem::new(file.span, error.to_string()).help(help))?;
    PublicKey::parse(&text)
        .map_err(|what| unusable_key(file.span, format!("{} {what}", file.value)))
}

fn unusable_key(span: Span, message: String) -> Problem {
    Problem::new(span, message).help("`openssl pkey -in KEY.p8 -pubout` prints a public key")
}
