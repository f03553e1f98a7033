//! A stand-in for Active Directory, written from its documentation and from how Samba behaves.
//!
//! It sends large attributes in ranges, takes a hidden attribute to be absent, and adds a referral
//! to each search of a subtree. Any password will do.

use std::collections::BTreeMap;
use std::io::{self, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use super::ber::{ENUMERATED, Element, INTEGER, SEQUENCE, SET, STRING, encode, nest};

const MOST_VALUES: usize = 1500;
const PAGE_SIZE: usize = 400;
const PAGING: &str = "1.2.840.113556.1.4.319";

#[derive(Clone, Copy, PartialEq)]
pub enum Fault {
    /// The first member of each group leaves after the first range.
    MemberLeaves,
    /// A request for a later range gets no attribute.
    RangesStop,
    /// Each page is empty, and promises another.
    PagesForEver,
    /// Each page is the first.
    PagesRepeat,
    MalformedEntry,
    MalformedResult,
}

#[derive(Clone)]
pub struct Object {
    dn: String,
    /// By names in lower case.
    attributes: BTreeMap<String, Vec<Vec<u8>>>,
}

impl Object {
    pub fn new(dn: &str, classes: &[&str]) -> Self {
        let (dn, attributes) = (dn.to_owned(), BTreeMap::new());
        Self { dn, attributes }.with("objectClass", classes)
    }

    pub fn with(mut self, name: &str, values: &[impl AsRef<[u8]>]) -> Self {
        let values = values.iter().map(|value| value.as_ref().to_vec()).collect();
        self.attributes.insert(name.to_lowercase(), values);
        self
    }

    fn values(&self, name: &str) -> &[Vec<u8>] {
        self.attributes.get(name).map_or(&[], Vec::as_slice)
    }

    fn matches(&self, filter: &Element) -> bool {
        match filter.tag {
            0xa1 => filter.parts().iter().any(|part| self.matches(part)),
            0xa2 => !self.matches(&filter.parts()[0]),
            0xa3 => {
                let parts = filter.parts();
                let values = self.values(&parts[0].lower_text());
                values
                    .iter()
                    .any(|value| value.eq_ignore_ascii_case(&parts[1].content))
            }
            0x87 => !self.values(&filter.lower_text()).is_empty(),
            other => panic!("the stand-in lacks the filter {other:#x}"),
        }
    }
}

#[derive(Clone, Default)]
pub struct Domain {
    pub objects: Vec<Object>,
    pub fault: Option<Fault>,
}

impl Domain {
    /// Serves one connection, and gives the keys of a directory for that.
    pub fn serve(&self) -> String {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap();
        let domain = self.clone();
        thread::spawn(move || domain.talk(listener.accept()?.0));
        format!(
            "ldap: 'ldap://{address}', bind_dn: reader@ad.test, password_env: SECRET, \
             base: 'OU=Staff,DC=ad,DC=test', name_attribute: sAMAccountName"
        )
    }

    fn talk(&self, mut socket: TcpStream) -> io::Result<()> {
        socket.set_nodelay(true)?;
        let mut input = BufReader::new(socket.try_clone()?);
        loop {
            let request = Element::read(&mut input)?.parts();
            let answers = match request[1].tag {
                0x60 if self.fault == Some(Fault::MalformedResult) => vec![encode(0x61, "")],
                0x60 => vec![result(0x61, 0)],
                0x63 => self.search(&request[1].parts(), request.get(2)),
                _ => return Ok(()),
            };
            let mut bytes = Vec::new();
            for answer in answers {
                bytes.extend(nest(
                    SEQUENCE,
                    &[encode(INTEGER, &request[0].content), answer],
                ));
            }
            socket.write_all(&bytes)?;
        }
    }

    fn search(&self, search: &[Element], controls: Option<&Element>) -> Vec<Vec<u8>> {
        let (base, filter, wanted) = (search[0].lower_text(), &search[6], search[7].parts());
        if search[1].content == [0] {
            return match self
                .objects
                .iter()
                .find(|object| object.dn.eq_ignore_ascii_case(&base))
            {
                Some(object) if object.matches(filter) => {
                    vec![self.entry(object, &wanted), result(0x65, 0)]
                }
                Some(_) => vec![result(0x65, 0)],
                None => vec![result(0x65, 32)],
            };
        }
        let mut answers = vec![nest(0x73, &[encode(STRING, "ldap://dns.ad.test/DC=Zones")])];
        if self.fault == Some(Fault::PagesForEver) {
            return vec![last_of_page("0")];
        }
        let paging = &controls.unwrap().parts()[0].parts().pop().unwrap().parts()[0];
        let mut start = paging.parts()[1].lower_text().parse().unwrap_or(0);
        if self.fault == Some(Fault::PagesRepeat) {
            start = 0;
        }
        let mut found: Vec<&Object> = self.objects.iter().collect();
        found.retain(|object| object.dn.to_lowercase().ends_with(&base) && object.matches(filter));
        let end = found.len().min(start + PAGE_SIZE);
        for object in &found[start..end] {
            answers.push(self.entry(object, &wanted));
        }
        let cookie = if end < found.len() {
            end.to_string()
        } else {
            String::new()
        };
        answers.push(last_of_page(&cookie));
        answers
    }

    fn entry(&self, object: &Object, wanted: &[Element]) -> Vec<u8> {
        if self.fault == Some(Fault::MalformedEntry) {
            return nest(0x64, &[encode(STRING, &object.dn)]);
        }
        let mut attributes = Vec::new();
        for description in wanted.iter().map(Element::lower_text) {
            let (name, range) = description
                .split_once(";range=")
                .unwrap_or((&description, ""));
            let mut values = object.values(name);
            match self.fault {
                _ if values.is_empty() => continue,
                Some(Fault::RangesStop) if !range.is_empty() => continue,
                Some(Fault::MemberLeaves) if !range.is_empty() => values = &values[1..],
                _ => {}
            }
            if range.is_empty() && values.len() <= MOST_VALUES {
                attributes.push(attribute(name, values));
                continue;
            }
            if range.is_empty() {
                attributes.push(attribute(name, &[]));
            }
            let start: usize = range.trim_end_matches("-*").parse().unwrap_or(0);
            let end = values.len().min(start + MOST_VALUES);
            let last = if end == values.len() {
                "*".to_owned()
            } else {
                (end - 1).to_string()
            };
            attributes.push(attribute(
                &format!("{name};range={start}-{last}"),
                &values[start..end],
            ));
        }
        nest(
            0x64,
            &[encode(STRING, &object.dn), nest(SEQUENCE, &attributes)],
        )
    }
}

fn attribute(name: &str, values: &[Vec<u8>]) -> Vec<u8> {
    let values: Vec<Vec<u8>> = values.iter().map(|value| encode(STRING, value)).collect();
    nest(SEQUENCE, &[encode(STRING, name), nest(SET, &values)])
}

fn result(operation: u8, code: u8) -> Vec<u8> {
    nest(
        operation,
        &[
            encode(ENUMERATED, [code]),
            encode(STRING, ""),
            encode(STRING, ""),
        ],
    )
}

fn last_of_page(cookie: &str) -> Vec<u8> {
    let value = nest(SEQUENCE, &[encode(INTEGER, [0]), encode(STRING, cookie)]);
    let control = nest(SEQUENCE, &[encode(STRING, PAGING), encode(STRING, value)]);
    [result(0x65, 0), encode(0xa0, control)].concat()
}
