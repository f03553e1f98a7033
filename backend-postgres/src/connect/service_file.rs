//! The service file, `pg_service.conf`, which gives a name to a set of parameters.
//!
//! It is not quite INI: a value runs to the end of its line, with no quotes, escapes or comments.

use std::path::{Path, PathBuf};

use regrant_core::{Environment, Result};

use super::syntax::Parameter;
use super::{files, invalid};

/// Where Debian's and the PostgreSQL project's RPM builds of libpq look for the system's file. The
/// folder is fixed when libpq is compiled.
const SYSTEM_FOLDERS: [&str; 2] = ["/etc/postgresql-common", "/etc/sysconfig/pgsql"];

/// The parameters of a service, from the first file that defines it.
pub(super) fn lookup(name: &str, environment: &Environment) -> Result<Vec<Parameter>> {
    for path in search_path(environment) {
        if let Some(parameters) = read_section(&path, name, environment)? {
            return Ok(parameters);
        }
    }
    let advice = if environment.is_sealed() {
        format!("put [{name}] in a variable, and set PGSERVICEFILE to that variable's name")
    } else {
        format!("add [{name}] to ~/.pg_service.conf, or to the file that PGSERVICEFILE names")
    };
    Err(invalid(format!("no service file defines the service {name}")).help(advice))
}

/// The user's file and then the system's. Only one that PGSERVICEFILE names has to exist.
fn search_path(environment: &Environment) -> Vec<PathBuf> {
    let mut paths = Vec::new();
    if let Some(named) = environment.get("PGSERVICEFILE") {
        paths.push(PathBuf::from(named));
    } else if let Some(usual) =
        files::user_file(environment, ".pg_service.conf", ".pg_service.conf")
        && environment.has_file(&usual)
    {
        paths.push(usual);
    }

    let folders = match environment.get("PGSYSCONFDIR") {
        Some(folder) => vec![folder],
        None => SYSTEM_FOLDERS.to_vec(),
    };
    for folder in folders {
        let path = Path::new(folder).join("pg_service.conf");
        if environment.has_file(&path) {
            paths.push(path);
        }
    }
    paths
}

/// The parameters under the first heading `[name]`, or `None` if the file has no such heading.
fn read_section(
    path: &Path,
    name: &str,
    environment: &Environment,
) -> Result<Option<Vec<Parameter>>> {
    let bytes = files::read_required("the service file", path, environment)?;
    let text = String::from_utf8_lossy(&bytes);
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let heading = format!("[{name}]");
    let Some(heading_index) = lines.iter().position(|line| line.starts_with(&heading)) else {
        return Ok(None);
    };

    let mut parameters = Vec::new();
    for (index, line) in lines.iter().enumerate().skip(heading_index + 1) {
        if line.starts_with('[') {
            break;
        }
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        match parse_line(line) {
            Ok(parameter) => parameters.push(parameter),
            Err(fault) => {
                let number = index + 1;
                return Err(invalid(format!(
                    "line {number} of {} {fault}",
                    path.display()
                )));
            }
        }
    }
    Ok(Some(parameters))
}

/// The error does not quote the line, which may hold a password.
fn parse_line(line: &str) -> Result<Parameter, &'static str> {
    const MALFORMED: &str = "must have the form key=value";
    let (key, value) = line.split_once('=').ok_or(MALFORMED)?;
    let key = key.trim_end();
    if key == "service" {
        return Err("names another service; copy that service's parameters instead");
    }
    if key.contains([':', ' ']) {
        return Err(MALFORMED);
    }
    Ok(Parameter::new(key, value.trim_start()))
}
