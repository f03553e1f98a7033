//! How a group names its members: by distinguished name, or by uid.

use std::hash::{Hash, Hasher};

use crate::errors::quoted;

/// A member as its group lists it.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Reference {
    Dn(Dn),
    /// A `memberUid`, in lower case, since `uid` is matched without regard to case.
    Uid(String),
}

impl Reference {
    pub fn uid(uid: &str) -> Self {
        Self::Uid(uid.trim().to_lowercase())
    }

    pub fn quoted(&self) -> String {
        match self {
            Self::Dn(dn) => quoted(dn.text()),
            Self::Uid(uid) => quoted(uid),
        }
    }
}

/// A distinguished name. Two are equal whatever their case, spacing and escapes, so
/// `CN=Lee\, Ann, DC=Example` is `cn=lee\2c ann,dc=example`.
#[derive(Clone, Debug)]
pub(super) struct Dn {
    text: String,
    /// Holds `,` and `+` only as separators.
    normal: String,
}

impl Dn {
    /// Gives `None` for what is not a DN, and for the empty one.
    pub fn parse(text: &str) -> Option<Self> {
        let mut normal = String::with_capacity(text.len());
        for rdn in split_unescaped(text, b',') {
            let mut parts = Vec::new();
            for part in split_unescaped(rdn, b'+') {
                parts.push(normal_part(part)?);
            }
            parts.sort_unstable();
            if !normal.is_empty() {
                normal.push(',');
            }
            normal += &parts.join("+");
        }
        Some(Self {
            text: text.trim_start().to_owned(),
            normal,
        })
    }

    /// As it was written, which is how it is sent to the server.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The `dc` parts at its end, which in Active Directory are the DN of its domain.
    pub fn domain(&self) -> String {
        let mut parts = Vec::new();
        for rdn in self.normal.rsplit(',') {
            if !rdn.starts_with("dc=") {
                break;
            }
            parts.push(rdn);
        }
        parts.reverse();
        parts.join(",")
    }
}

impl PartialEq for Dn {
    fn eq(&self, other: &Self) -> bool {
        self.normal == other.normal
    }
}

impl Eq for Dn {}

impl Hash for Dn {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.normal.hash(state);
    }
}

fn split_unescaped(text: &str, separator: u8) -> Vec<&str> {
    let mut pieces = Vec::new();
    let mut start = 0;
    let mut is_escaped = false;
    for (offset, byte) in text.bytes().enumerate() {
        if byte == separator && !is_escaped {
            pieces.push(&text[start..offset]);
            start = offset + 1;
        }
        is_escaped = byte == b'\\' && !is_escaped;
    }
    pieces.push(&text[start..]);
    pieces
}

/// One `attribute=value`, in the one spelling that equal parts share.
fn normal_part(part: &str) -> Option<String> {
    let (attribute, value) = part.split_once('=')?;
    let attribute = attribute.trim();
    let is_allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '.' | '_');
    if attribute.is_empty() || !attribute.chars().all(is_allowed) {
        return None;
    }
    let mut normal = attribute.to_ascii_lowercase() + "=";
    let value = unescape(value)?.to_lowercase();
    for (index, word) in value.split(' ').filter(|word| !word.is_empty()).enumerate() {
        if index > 0 {
            normal.push(' ');
        }
        for character in word.chars() {
            match character {
                ',' => normal += "\\2c",
                '+' => normal += "\\2b",
                '\\' => normal += "\\5c",
                _ => normal.push(character),
            }
        }
    }
    Some(normal)
}

/// A backslash stands before a special character, or before two hexadecimal digits for a byte.
fn unescape(value: &str) -> Option<String> {
    let mut unescaped = Vec::with_capacity(value.len());
    let mut bytes = value.bytes();
    while let Some(byte) = bytes.next() {
        if byte != b'\\' {
            unescaped.push(byte);
            continue;
        }
        let first = bytes.next()?;
        match char::from(first).to_digit(16) {
            Some(high) => {
                let low = char::from(bytes.next()?).to_digit(16)?;
                unescaped.push(u8::try_from(high * 16 + low).ok()?);
            }
            None => unescaped.push(first),
        }
    }
    String::from_utf8(unescaped).ok()
}

#[cfg(test)]
mod tests {
    use super::Dn;

    fn dn(text: &str) -> Dn {
        Dn::parse(text).unwrap()
    }

    #[test]
    fn case_spacing_escapes_and_the_order_within_a_part_do_not_count() {
        assert_eq!(dn(r"CN=Lee\,  Ann , DC=X"), dn(r"cn=lee\2C ann,dc=x"));
        assert_eq!(dn(r"cn=Zo\C3\AB+uid=z,dc=x"), dn("uid=z + cn=ZOË,dc=x"));
        assert_ne!(dn(r"cn=a\,ou=b,dc=x"), dn("cn=a,ou=b,dc=x"));
        assert_ne!(dn(r"cn=a\5c2c,dc=x"), dn(r"cn=a\2c,dc=x"));
        assert_ne!(dn("cn=a b,dc=x"), dn("cn=ab,dc=x"));
    }

    #[test]
    fn other_text_is_no_dn() {
        for text in [
            "", "eng", "cn=a,", "=a", r"cn=a\", r"cn=\4", r"cn=\ff", "(cn=a)",
        ] {
            assert!(Dn::parse(text).is_none(), "{text}");
        }
    }

    #[test]
    fn the_domain_is_the_dc_parts_at_the_end() {
        assert_eq!(dn("DC=z,CN=Dns,DC=Ad,DC=Test").domain(), "dc=ad,dc=test");
        assert_eq!(dn(r"cn=a\,dc=b,o=c").domain(), "");
    }
}
