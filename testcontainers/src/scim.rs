//! A throw-away SCIM 2.0 server: PyPI's `scim2-server`, from the Python of `./scripts/test`.
//!
//! ```no_run
//! use regrant_testcontainers::scim::Server;
//! use regrant_testcontainers::staff::Staff;
//!
//! let server = Server::start(&Staff::default().group("Sales", ["ann", "bob"]))?;
//! let policy = format!(
//!     "directories: {{ idp: {{ {} }} }}\ngroups: {{ sales: {{ from: idp, group: Sales }} }}",
//!     server.keys(),
//! );
//! server.set_members("Sales", &["ann"])?;
//! # Ok::<(), std::io::Error>(())
//! ```

use std::collections::HashMap;
use std::fs;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, TcpStream};
use std::time::Duration;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::daemon::Daemon;
use crate::python;
use crate::staff::Staff;

/// The only bearer token that the server takes.
pub const TOKEN: &str = "scim-s3cret";

const MAIN: &str = "from scim2_server.testserver.cli import main; main()";
const USER: &str = "urn:ietf:params:scim:schemas:core:2.0:User";
const GROUP: &str = "urn:ietf:params:scim:schemas:core:2.0:Group";
const BULK: &str = "urn:ietf:params:scim:api:messages:2.0:BulkRequest";
/// The most that the server takes in one bulk request.
const MOST_OPERATIONS: usize = 1000;
const LONGEST_ANSWER: Duration = Duration::from_secs(120);

/// A server on 127.0.0.1, in plain HTTP. Dropping it stops it.
#[derive(Debug)]
pub struct Server {
    _daemon: Daemon,
    folder: TempDir,
    port: u16,
    /// By a person's name, or by `group:` and a group's.
    ids: HashMap<String, String>,
}

impl Server {
    /// Starts a server that holds `staff`. Its groups do not say which members are groups.
    ///
    /// # Errors
    /// If the Python package is missing, or the server refuses the staff.
    pub fn start(staff: &Staff) -> io::Result<Self> {
        let folder = tempfile::Builder::new().prefix("regrant-scim-").tempdir()?;
        fs::write(folder.path().join("token"), TOKEN)?;
        let started = Daemon::start(folder.path(), "Serving SCIM", |[port]| {
            let mut command = python::command("-c").map_err(io::Error::other)?;
            command.args([MAIN, "--hostname", "127.0.0.1", "--bearer-token", TOKEN]);
            command.args(["--port", &port.to_string()]);
            Ok(command)
        })?;
        let mut server = Self {
            _daemon: started.daemon,
            folder,
            port: started.ports[0],
            ids: HashMap::new(),
        };
        let people: Vec<&String> = staff.people.iter().collect();
        for names in people.chunks(MOST_OPERATIONS) {
            server.add_people(names)?;
        }
        for name in &staff.disabled {
            server.disable(name)?;
        }
        // Groups can hold each other, so all must have ids before any has members.
        for name in staff.groups.keys() {
            let body = json!({ "schemas": [GROUP], "displayName": name });
            let group = server.request("POST", "Groups", &body)?;
            server.keep_id(&format!("group:{name}"), &group["id"])?;
        }
        for (name, members) in &staff.groups {
            let members: Vec<&str> = members.iter().map(String::as_str).collect();
            server.set_members(name, &members)?;
        }
        Ok(server)
    }

    /// The port on 127.0.0.1.
    pub fn port(&self) -> u16 {
        self.port
    }

    /// The URL under which it has `/Users` and `/Groups`.
    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/v2", self.port)
    }

    /// The keys of a policy's directory for this server, to stand between `{` and `}`. They need no
    /// variable.
    pub fn keys(&self) -> String {
        let token_file = self.folder.path().join("token");
        format!("scim: {:?}, token_file: {token_file:?}", self.url())
    }

    /// Replaces the members of a group, which are written as for [`Staff::group`]. New people must
    /// be added first.
    ///
    /// # Errors
    /// If there is no such group or member.
    pub fn set_members(&self, group: &str, members: &[&str]) -> io::Result<()> {
        let mut listed = Vec::new();
        for member in members {
            listed.push(json!({ "value": self.id(member)? }));
        }
        let path = format!("Groups/{}", self.id(&format!("group:{group}"))?);
        let body = json!({ "schemas": [GROUP], "displayName": group, "members": listed });
        self.request("PUT", &path, &body).map(drop)
    }

    /// Adds a person who is in no group.
    ///
    /// # Errors
    /// If the name is taken.
    pub fn add_person(&mut self, name: &str) -> io::Result<()> {
        self.add_people(&[name])
    }

    /// Makes a user inactive. It stays in its groups.
    ///
    /// # Errors
    /// If there is no such person.
    pub fn disable(&self, name: &str) -> io::Result<()> {
        let body = json!({ "schemas": [USER], "userName": name, "active": false });
        self.request("PUT", &format!("Users/{}", self.id(name)?), &body)
            .map(drop)
    }

    /// Deletes a user. Its groups still list it.
    ///
    /// # Errors
    /// If there is no such person.
    pub fn delete(&self, name: &str) -> io::Result<()> {
        self.request("DELETE", &format!("Users/{}", self.id(name)?), &Value::Null)
            .map(drop)
    }

    /// Sends any request. `path` follows the [URL](Self::url), and a null body is none.
    ///
    /// # Errors
    /// If the answer is not a success.
    pub fn request(&self, method: &str, path: &str, body: &Value) -> io::Result<Value> {
        let body = if body.is_null() {
            String::new()
        } else {
            body.to_string()
        };
        let request = format!(
            "{method} /v2/{path} HTTP/1.0\r\nHost: 127.0.0.1\r\nAuthorization: Bearer {TOKEN}\r\n\
             Content-Type: application/scim+json\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        );
        let mut socket = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        socket.set_read_timeout(Some(LONGEST_ANSWER))?;
        socket.write_all(request.as_bytes())?;
        let mut answer = String::new();
        socket.read_to_string(&mut answer)?;
        match answer.split_once("\r\n\r\n") {
            Some((head, "")) if head.starts_with("HTTP/1.0 2") => Ok(Value::Null),
            Some((head, body)) if head.starts_with("HTTP/1.0 2") => Ok(serde_json::from_str(body)?),
            _ => Err(io::Error::other(format!(
                "{method} {path} failed: {answer}"
            ))),
        }
    }

    fn add_people(&mut self, names: &[impl AsRef<str>]) -> io::Result<()> {
        let mut operations = Vec::new();
        for (index, name) in names.iter().enumerate() {
            let user = json!({ "schemas": [USER], "userName": name.as_ref(), "active": true });
            let id = index.to_string();
            operations
                .push(json!({ "method": "POST", "path": "/Users", "bulkId": id, "data": user }));
        }
        let body = json!({ "schemas": [BULK], "Operations": operations });
        let answer = self.request("POST", "Bulk", &body)?;
        for (index, name) in names.iter().enumerate() {
            let location = answer["Operations"][index]["location"].as_str();
            let id = location.and_then(|location| location.rsplit('/').next());
            self.keep_id(name.as_ref(), &json!(id))?;
        }
        Ok(())
    }

    fn keep_id(&mut self, member: &str, id: &Value) -> io::Result<()> {
        let Some(id) = id.as_str() else {
            return Err(io::Error::other(format!("the server did not add {member}")));
        };
        self.ids.insert(member.to_owned(), id.to_owned());
        Ok(())
    }

    fn id(&self, member: &str) -> io::Result<&str> {
        match self.ids.get(member) {
            Some(id) => Ok(id),
            None => Err(io::Error::other(format!("the server has no {member}"))),
        }
    }
}
