//! As much of BER as a stand-in LDAP server needs.

use std::io::{self, Read};

pub const INTEGER: u8 = 0x02;
pub const STRING: u8 = 0x04;
pub const ENUMERATED: u8 = 0x0a;
pub const SEQUENCE: u8 = 0x30;
pub const SET: u8 = 0x31;

pub struct Element {
    pub tag: u8,
    pub content: Vec<u8>,
}

impl Element {
    pub fn read(input: &mut impl Read) -> io::Result<Self> {
        let mut head = [0; 2];
        input.read_exact(&mut head)?;
        let mut length = usize::from(head[1]);
        if length > 0x7f {
            let mut digits = vec![0; length & 0x7f];
            input.read_exact(&mut digits)?;
            length = digits
                .iter()
                .fold(0, |sum, &digit| sum * 256 + usize::from(digit));
        }
        let mut content = vec![0; length];
        input.read_exact(&mut content)?;
        Ok(Self {
            tag: head[0],
            content,
        })
    }

    pub fn parts(&self) -> Vec<Self> {
        let mut rest = self.content.as_slice();
        let mut parts = Vec::new();
        while !rest.is_empty() {
            parts.push(Self::read(&mut rest).unwrap());
        }
        parts
    }

    pub fn lower_text(&self) -> String {
        String::from_utf8_lossy(&self.content).to_lowercase()
    }
}

/// Like Active Directory, this always spends four bytes on the length.
pub fn encode(tag: u8, content: impl AsRef<[u8]>) -> Vec<u8> {
    let length = u32::try_from(content.as_ref().len()).unwrap();
    [&[tag, 0x84], &length.to_be_bytes()[..], content.as_ref()].concat()
}

pub fn nest(tag: u8, parts: &[Vec<u8>]) -> Vec<u8> {
    encode(tag, parts.concat())
}
