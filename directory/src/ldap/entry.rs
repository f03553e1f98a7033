//! An entry as a server sends it.

use ldap3::asn1::StructureTag;
use regrant_core::Result;

use super::dn::Dn;
use crate::errors::{input_error, quoted};

pub(super) struct Entry {
    pub dn: Dn,
    pub attributes: Vec<Attribute>,
}

pub(super) struct Attribute {
    /// With its options, as in `member;range=0-1499`.
    pub name: String,
    pub values: Vec<Vec<u8>>,
}

impl Entry {
    /// Gives `None` for a malformed entry, at which ldap3's own `SearchEntry::construct` panics.
    pub fn decode(tag: StructureTag) -> Option<Self> {
        let [dn, list] = pair(tag)?;
        let mut attributes = Vec::new();
        for attribute in list.expect_constructed()? {
            let [name, set] = pair(attribute)?;
            let mut values = Vec::new();
            for value in set.expect_constructed()? {
                values.push(value.expect_primitive()?);
            }
            let name = text(name)?;
            attributes.push(Attribute { name, values });
        }
        let dn = Dn::parse(&text(dn)?)?;
        Some(Self { dn, attributes })
    }

    /// An attribute that is absent and one that is hidden both have no values.
    pub fn values(&self, name: &str) -> impl Iterator<Item = &[u8]> {
        self.attributes
            .iter()
            .filter(move |attribute| attribute.name.eq_ignore_ascii_case(name))
            .flat_map(|attribute| &attribute.values)
            .map(Vec::as_slice)
    }

    pub fn texts(&self, name: &str) -> Result<Vec<&str>> {
        let mut texts = Vec::new();
        for value in self.values(name) {
            texts.push(self.as_text(name, value)?);
        }
        Ok(texts)
    }

    /// Reads one of the values of the attribute `name`.
    pub fn as_text<'a>(&self, name: &str, value: &'a [u8]) -> Result<&'a str> {
        str::from_utf8(value)
            .map_err(|_| input_error(format!("the `{name}` of {} is not text", self.quoted())))
    }

    pub fn number(&self, name: &str) -> Result<Option<i64>> {
        let Some(value) = self.values(name).next() else {
            return Ok(None);
        };
        match self.as_text(name, value)?.trim().parse() {
            Ok(number) => Ok(Some(number)),
            Err(_) => {
                let message = format!("the `{name}` of {} is not a number", self.quoted());
                Err(input_error(message).help("correct it in the directory"))
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.values(name).next().is_some()
    }

    pub fn has_class(&self, class: &str) -> bool {
        self.values("objectClass")
            .any(|value| value.eq_ignore_ascii_case(class.as_bytes()))
    }

    pub fn has_any_class(&self, classes: &[&str]) -> bool {
        classes.iter().any(|class| self.has_class(class))
    }

    pub fn quoted(&self) -> String {
        quoted(self.dn.text())
    }
}

fn pair(tag: StructureTag) -> Option<[StructureTag; 2]> {
    tag.expect_constructed()?.try_into().ok()
}

fn text(tag: StructureTag) -> Option<String> {
    String::from_utf8(tag.expect_primitive()?).ok()
}
