//! The public SSH keys that a model copies to its machines.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use serde::Deserialize;

use super::names::hex;

/// A line of `authorized_keys`: `TYPE BASE64 [COMMENT]`.
#[derive(Clone, Deserialize)]
#[serde(try_from = "String")]
pub(super) struct SshKey {
    pub line: String,
    body: String,
    comment: String,
}

impl TryFrom<String> for SshKey {
    type Error = String;

    fn try_from(line: String) -> Result<Self, String> {
        let mut words = line.splitn(3, ' ');
        let Some(body) = words.nth(1) else {
            return Err(format!(
                "{line:?} is not a key: write TYPE BASE64 [COMMENT]"
            ));
        };
        Ok(Self {
            body: body.into(),
            comment: words.next().unwrap_or_default().into(),
            line,
        })
    }
}

impl SshKey {
    /// Whether this is one of the two keys that Juju adds for itself.
    pub fn is_internal(&self) -> bool {
        matches!(self.comment.as_str(), "juju-client-key" | "juju-system-key")
    }

    /// The MD5 fingerprint, then the comment in parentheses if there is one.
    pub fn fingerprint(&self) -> String {
        // A seed may abbreviate a key, which is then hashed as it is written.
        let hash = match BASE64_STANDARD.decode(&self.body) {
            Ok(bytes) => Md5::digest(bytes),
            Err(_) => Md5::digest(&self.body),
        };
        let pairs: Vec<_> = hash.chunks(1).map(hex).collect();
        match self.comment.as_str() {
            "" => pairs.join(":"),
            comment => format!("{} ({comment})", pairs.join(":")),
        }
    }
}
