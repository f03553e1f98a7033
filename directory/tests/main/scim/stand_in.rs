//! A stand-in for SCIM providers, with the quirks that their documentation describes.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value, json};
use url::Url;

use crate::support::SECRET;

pub struct Request {
    /// What follows `/v2/`.
    pub path: String,
    pub query: HashMap<String, String>,
}

/// A whole HTTP response. `headers` each end in a line break.
pub fn response(status: u16, headers: &str, body: impl ToString) -> String {
    let body = body.to_string();
    format!(
        "HTTP/1.1 {status} X\r\n{headers}Content-Length: {}\r\n\r\n{body}",
        body.len()
    )
}

pub fn ok(body: impl ToString) -> String {
    response(200, "", body)
}

/// Answers each request with `answer`, and gives the keys of a directory for that.
pub fn serve(mut answer: impl FnMut(&Request) -> String + Send + 'static) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    thread::spawn(move || {
        for socket in listener.incoming().flatten() {
            let _ = talk(socket, &mut answer);
        }
    });
    format!("scim: 'http://{address}/v2', token_env: SECRET")
}

/// Answers one request, and hangs up.
pub fn talk(
    mut socket: impl Read + Write,
    answer: &mut impl FnMut(&Request) -> String,
) -> io::Result<()> {
    let mut head = String::new();
    let mut input = BufReader::new(&mut socket);
    while !head.ends_with("\r\n\r\n") {
        if input.read_line(&mut head)? == 0 {
            return Ok(());
        }
    }
    assert!(head.contains(&format!(": Bearer {SECRET}\r\n")));
    let target = head.split(' ').nth(1).unwrap();
    let url = Url::parse(&format!("http://stand-in{target}")).unwrap();
    let request = Request {
        path: url.path().trim_start_matches("/v2/").to_owned(),
        query: url.query_pairs().into_owned().collect(),
    };
    let response = answer(&request).replacen("\r\n", "\r\nConnection: close\r\n", 1);
    socket.write_all(response.as_bytes())?;
    socket.flush()
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Paging {
    Index,
    IndexWithoutTotal,
    /// As AWS: with no cursor, the first page is passed off as the whole list.
    Cursor,
    /// Each page is the first.
    Stuck,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MembersShown {
    Always,
    ById,
    OnRequest,
    Never,
}

#[derive(Clone)]
pub struct Provider {
    pub users: Vec<Value>,
    pub groups: Vec<Value>,
    pub paging: Paging,
    pub page_size: usize,
    pub members_shown: MembersShown,
    /// The attributes that it filters on.
    pub filters: Vec<&'static str>,
    /// Whether any other filter matches everything, and is not refused.
    pub ignores_other_filters: bool,
}

impl Provider {
    /// The group `Sales` has `members`, `Empty` has nobody, and one more user is in neither.
    pub fn with_sales(members: &[String]) -> Self {
        let mut users = Vec::new();
        let mut listed = Vec::new();
        for name in members {
            users.push(json!({ "id": format!("id-{name}"), "userName": name }));
            listed.push(json!({ "value": format!("id-{name}") }));
        }
        users.push(json!({ "id": "id-outsider", "userName": "outsider" }));
        Self {
            users,
            groups: vec![
                json!({ "id": "sales", "displayName": "Sales", "members": listed }),
                json!({ "id": "empty", "displayName": "Empty", "members": [] }),
            ],
            paging: Paging::Index,
            page_size: 100,
            members_shown: MembersShown::Always,
            filters: vec!["displayName"],
            ignores_other_filters: false,
        }
    }

    pub fn serve(&self) -> String {
        let provider = self.clone();
        serve(move |request| provider.answer(request))
    }

    pub fn answer(&self, request: &Request) -> String {
        let all = if request.path.starts_with("Users") {
            &self.users
        } else {
            &self.groups
        };
        if let Some((_, id)) = request.path.split_once('/') {
            return match all.iter().find(|resource| resource["id"] == id) {
                Some(resource) => ok(self.shown(resource, request)),
                None => response(404, "", json!({ "status": "404" })),
            };
        }
        let mut found: Vec<&Value> = all.iter().collect();
        if let Some(filter) = request.query.get("filter") {
            let (attribute, value) = filter.split_once(" eq ").unwrap();
            let value: Value = serde_json::from_str(value).unwrap();
            if self.filters.contains(&attribute) {
                found.retain(|resource| self.matches(resource, attribute, &value));
            } else if !self.ignores_other_filters {
                return response(400, "", json!({ "scimType": "invalidFilter" }));
            }
        }
        self.page(&found, request)
    }

    fn matches(&self, resource: &Value, attribute: &str, value: &Value) -> bool {
        let lists = |group: &Value, id: &Value| {
            group["members"]
                .as_array()
                .unwrap()
                .iter()
                .any(|member| member["value"] == *id)
        };
        match attribute {
            "members.value" => lists(resource, value),
            "groups.value" => self
                .groups
                .iter()
                .any(|group| group["id"] == *value && lists(group, &resource["id"])),
            _ => resource[attribute] == *value,
        }
    }

    fn page(&self, found: &[&Value], request: &Request) -> String {
        let number = |name: &str| request.query.get(name)?.parse::<usize>().ok();
        let start = match self.paging {
            Paging::Cursor if request.query.contains_key("startIndex") => {
                return response(400, "", "{}");
            }
            Paging::Cursor => number("cursor").unwrap_or(0),
            Paging::Stuck => 0,
            _ => number("startIndex").unwrap_or(1) - 1,
        };
        let size = self.page_size.min(number("count").unwrap_or(usize::MAX));
        let mut resources = Vec::new();
        for resource in found.iter().skip(start).take(size) {
            resources.push(self.shown(resource, request));
        }
        let mut page = json!({ "itemsPerPage": resources.len(), "Resources": resources });
        match self.paging {
            Paging::Index | Paging::Stuck => page["totalResults"] = json!(found.len()),
            Paging::Cursor if !request.query.contains_key("cursor") => {
                page["totalResults"] = json!(resources.len())
            }
            Paging::Cursor if start + size < found.len() => {
                page["nextCursor"] = json!((start + size).to_string())
            }
            _ => {}
        }
        ok(page)
    }

    fn shown(&self, resource: &Value, request: &Request) -> Value {
        let shows_members = match self.members_shown {
            MembersShown::Always => true,
            MembersShown::ById => request.path.contains('/'),
            MembersShown::OnRequest => request.query.contains_key("attributes"),
            MembersShown::Never => false,
        };
        let mut shown = resource.clone();
        if !shows_members && request.path.starts_with("Groups") {
            shown["members"] = json!([]);
        }
        shown
    }
}
