//! The roles and databases that managed services keep for themselves.

/// Membership in it, at any depth, replaces a role's password with IAM tokens.
pub(crate) const RDS_IAM: &str = "rds_iam";

/// The roles from which each service's admin has its powers.
pub(crate) const ADMIN_ROLES: [&str; 4] = [
    "rds_superuser",
    "cloudsqlsuperuser",
    "azure_pg_admin",
    "neon_superuser",
];

/// The databases that the services use for their own bookkeeping.
const RESERVED_DATABASES: [&str; 5] = [
    "rdsadmin",
    "cloudsqladmin",
    "alloydbadmin",
    "azure_maintenance",
    "azure_sys",
];

/// The roles of one managed service.
struct Service {
    /// A server that has any of these roles is one of the service's.
    marker_roles: &'static [&'static str],
    /// The roles that the service keeps for itself. A last `*` matches any rest of a name.
    reserved_roles: &'static [&'static str],
}

const SERVICES: [Service; 5] = [
    // Amazon RDS and Aurora
    Service {
        marker_roles: &["rdsadmin", "rds_superuser"],
        reserved_roles: &[
            "rdsadmin",
            "rds_*",
            "rdsrepladmin",
            "rdstopmgr",
            "rdsproxyadmin",
            "rdswriteforwarduser",
        ],
    },
    // Google Cloud SQL and AlloyDB
    Service {
        marker_roles: &["cloudsqladmin", "cloudsqlsuperuser", "alloydbadmin"],
        reserved_roles: &["cloudsql*", "alloydb*"],
    },
    // Azure Database for PostgreSQL
    Service {
        marker_roles: &["azuresu", "azure_pg_admin"],
        reserved_roles: &[
            "azuresu",
            "azure_pg_admin",
            "azure_superuser",
            "replication",
        ],
    },
    // Supabase
    Service {
        marker_roles: &["supabase_admin"],
        reserved_roles: &[
            "supabase_*",
            "dashboard_user",
            "pgbouncer",
            "authenticator",
            "anon",
            "authenticated",
            "service_role",
            "pgsodium_*",
        ],
    },
    // Neon
    Service {
        marker_roles: &["neon_superuser", "cloud_admin"],
        reserved_roles: &[
            "neon_superuser",
            "neon_service",
            "cloud_admin",
            "zenith_admin",
        ],
    },
];

impl Service {
    fn reserves(&self, role: &str) -> bool {
        self.reserved_roles
            .iter()
            .any(|pattern| matches_pattern(pattern, role))
    }
}

fn matches_pattern(pattern: &str, role: &str) -> bool {
    match pattern.strip_suffix('*') {
        Some(prefix) => role.starts_with(prefix),
        None => role == pattern,
    }
}

/// Whether `role` is a service's own, on a server whose roles `has_role` knows.
///
/// The server matters: `anon` is reserved where there is a `supabase_admin`, and is an ordinary
/// name anywhere else.
pub(crate) fn is_reserved(role: &str, has_role: impl Fn(&str) -> bool) -> bool {
    for service in &SERVICES {
        if service.reserves(role) && service.marker_roles.iter().any(|marker| has_role(marker)) {
            return true;
        }
    }
    false
}

pub(crate) fn is_reserved_database(name: &str) -> bool {
    RESERVED_DATABASES.contains(&name)
}
