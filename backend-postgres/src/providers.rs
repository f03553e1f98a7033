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

const DATABASES: [&str; 5] = [
    "rdsadmin",
    "cloudsqladmin",
    "alloydbadmin",
    "azure_maintenance",
    "azure_sys",
];

/// Each service: the roles that show that a server is one of its own, and its roles. A last `*` matches any rest.
const SERVICES: [(&[&str], &[&str]); 5] = [
    (
        &["rdsadmin", "rds_superuser"],
        &[
            "rdsadmin",
            "rds_*",
            "rdsrepladmin",
            "rdstopmgr",
            "rdsproxyadmin",
            "rdswriteforwarduser",
        ],
    ),
    (
        &["cloudsqladmin", "cloudsqlsuperuser", "alloydbadmin"],
        &["cloudsql*", "alloydb*"],
    ),
    (
        &["azuresu", "azure_pg_admin"],
        &[
            "azuresu",
            "azure_pg_admin",
            "azure_superuser",
            "replication",
        ],
    ),
    (
        &["supabase_admin"],
        &[
            "supabase_*",
            "dashboard_user",
            "pgbouncer",
            "authenticator",
            "anon",
            "authenticated",
            "service_role",
            "pgsodium_*",
        ],
    ),
    (
        &["neon_superuser", "cloud_admin"],
        &[
            "neon_superuser",
            "neon_service",
            "cloud_admin",
            "zenith_admin",
        ],
    ),
];

fn is_among(names: &[&str], role: &str) -> bool {
    names.iter().any(|name| {
        name.strip_suffix('*')
            .map_or(*name == role, |prefix| role.starts_with(prefix))
    })
}

/// Whether `role` is a service's own, on a server that `has_role` describes. Names such as `anon` and `replication` are
/// anybody's elsewhere.
pub(crate) fn is_reserved(role: &str, has_role: impl Fn(&str) -> bool) -> bool {
    SERVICES
        .iter()
        .any(|(signs, roles)| is_among(roles, role) && signs.iter().any(|sign| has_role(sign)))
}

pub(crate) fn is_reserved_database(name: &str) -> bool {
    DATABASES.contains(&name)
}
