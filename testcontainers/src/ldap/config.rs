//! slapd's configuration.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::{ADMIN, ADMIN_PASSWORD, BASE};
use crate::certificates;

/// Where Debian, Fedora and Homebrew keep the schemas.
const SCHEMA_FOLDERS: [&str; 4] = [
    "/etc/ldap/schema",
    "/etc/openldap/schema",
    "/opt/homebrew/etc/openldap/schema",
    "/usr/local/etc/openldap/schema",
];
/// A build that has none of these has its modules built in.
const MODULE_FOLDERS: [&str; 2] = ["/usr/lib/ldap", "/usr/lib64/openldap"];

/// How a server differs from the usual one.
#[derive(Clone, Debug)]
pub struct Options {
    /// Entries to add to those of the staff.
    pub ldif: String,
    /// More `attributetype` and `objectclass` lines.
    pub schema: String,
    /// `access` lines, which come before the one that lets everybody read.
    pub access: String,
    /// More lines for the database, such as an overlay. The module `dynlist` is loaded.
    pub database: String,
    /// Whether paging can pass the limit of 500 entries. A fresh install does not let it.
    pub pages_past_size_limit: bool,
    /// Whether the server has a certificate.
    pub has_tls: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            ldif: String::new(),
            schema: String::new(),
            access: String::new(),
            database: String::new(),
            pages_past_size_limit: true,
            has_tls: true,
        }
    }
}

/// Writes all that slapd needs into `folder`, and gives the path of its configuration.
pub(super) fn write(folder: &Path, options: &Options) -> io::Result<PathBuf> {
    let mut lines = Vec::new();
    let Some(schemas) = SCHEMA_FOLDERS.iter().find(|path| Path::new(path).is_dir()) else {
        return Err(io::Error::other(
            "OpenLDAP's schemas are missing: run ./scripts/test",
        ));
    };
    for schema in ["core", "cosine", "inetorgperson", "nis", "dyngroup"] {
        lines.push(format!("include {schemas}/{schema}.schema"));
    }
    for module in ["back_mdb", "dynlist", "ppolicy"] {
        for modules in MODULE_FOLDERS {
            if Path::new(&format!("{modules}/{module}.la")).exists() {
                lines.push(format!("moduleload {modules}/{module}.la"));
            }
        }
    }
    lines.push(options.schema.clone());
    certificates::write(folder)?;
    if options.has_tls {
        lines.push(format!(
            "TLSCertificateFile {:?}",
            folder.join(certificates::CERTIFICATE_FILE)
        ));
        lines.push(format!(
            "TLSCertificateKeyFile {:?}",
            folder.join(certificates::KEY_FILE)
        ));
    }
    let total = if options.pages_past_size_limit {
        "unlimited"
    } else {
        "hard"
    };
    fs::create_dir(folder.join("data"))?;
    lines.push(format!(
        "loglevel 0\n\
         sizelimit size=500 size.prtotal={total}\n\
         database mdb\n\
         directory {data:?}\n\
         maxsize 2000000000\n\
         dbnosync\n\
         suffix {BASE}\n\
         rootdn {ADMIN}\n\
         rootpw {ADMIN_PASSWORD}\n\
         index objectClass,uid eq\n\
         access to attrs=userPassword by anonymous auth\n\
         {access}\n\
         access to * by * read\n\
         overlay ppolicy\n\
         {database}\n",
        data = folder.join("data"),
        access = options.access,
        database = options.database,
    ));
    let path = folder.join("slapd.conf");
    fs::write(&path, lines.join("\n"))?;
    Ok(path)
}
