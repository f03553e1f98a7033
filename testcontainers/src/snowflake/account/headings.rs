//! The names of each listing's columns.

use crate::snowflake::kinds::Level;
use crate::snowflake::sql::{Listing, ListingKind};

const RELATION: &str = "created_on name database_name schema_name kind comment cluster_by \
    rows bytes owner retention_time";
const ROUTINE: &str = "created_on name schema_name is_builtin is_aggregate is_ansi \
    min_num_arguments max_num_arguments arguments description catalog_name is_table_function \
    valid_for_clustering is_secure";
const ROLE_FLAGS: &str = "created_on name is_default is_current is_inherited";

/// The names of a listing's columns, separated by spaces.
pub fn columns(listing: &Listing) -> String {
    let level = listing.kind.level();
    let keyword = match listing.kind {
        ListingKind::Objects => "OBJECT",
        ListingKind::HybridTables => "TABLE",
        ListingKind::Kind(kind) => kind.keyword,
    };
    let parts: &[&str] = match keyword {
        "DATABASE" | "SCHEMA" | "OBJECT" | "TABLE" | "VIEW" if listing.terse => {
            &["created_on name kind database_name schema_name"]
        }
        "OBJECT" => &[RELATION, "owner_role_type is_hybrid is_dynamic is_iceberg"],
        "TABLE" => &[
            RELATION,
            "automatic_clustering change_tracking search_optimization",
            "search_optimization_progress search_optimization_bytes is_external",
            "enable_schema_evolution owner_role_type is_event is_hybrid",
            "is_iceberg is_dynamic is_immutable is_interactive",
        ],
        "VIEW" => &[
            "created_on name reserved kind database_name schema_name owner comment text",
            "is_secure is_materialized owner_role_type change_tracking",
        ],
        "MATERIALIZED VIEW" => &[
            "created_on name reserved database_name schema_name cluster_by rows bytes owner",
            "comment text is_secure automatic_clustering owner_role_type",
        ],
        "DYNAMIC TABLE" => &[
            "created_on name database_name schema_name cluster_by rows bytes owner comment text",
            "automatic_clustering is_iceberg owner_role_type",
        ],
        "PROCEDURE" => &[ROUTINE],
        "FUNCTION" => &[
            ROUTINE,
            "secrets external_access_integrations is_external_function language",
            "is_memoizable is_data_metric",
        ],
        "STAGE" => {
            &["created_on name database_name schema_name url owner comment type owner_role_type"]
        }
        "SCHEMA" => &[
            "created_on name is_default is_current database_name owner comment options",
            "retention_time owner_role_type object_visibility is_nested",
        ],
        "DATABASE" => &[
            "created_on name is_default is_current origin owner comment options",
            "retention_time kind owner_role_type",
        ],
        "ROLE" => &[
            ROLE_FLAGS,
            "assigned_to_users granted_to_roles granted_roles owner comment",
            "is_from_organization_user_group",
        ],
        "DATABASE ROLE" => &[
            ROLE_FLAGS,
            "granted_to_roles granted_to_database_roles granted_database_roles",
            "owner comment owner_role_type",
        ],
        "USER" => &[
            "name created_on login_name display_name first_name last_name email mins_to_unlock",
            "days_to_expiry comment disabled must_change_password snowflake_lock",
            "default_warehouse default_namespace default_role default_secondary_roles",
            "ext_authn_duo ext_authn_uid mins_to_bypass_mfa owner last_success_login",
            "expires_at_time locked_until_time has_password has_rsa_public_key type has_mfa",
        ],
        "APPLICATION" => {
            &["created_on name is_default is_current source_type source owner comment"]
        }
        "APPLICATION ROLE" => &["created_on name owner comment owner_role_type"],
        // These two have an owner, but do not show it.
        "NETWORK POLICY" => &["created_on name comment"],
        "CORTEX SEARCH SERVICE" => &["created_on name database_name schema_name comment"],
        "INTEGRATION" => &["name type category enabled comment created_on"],
        _ if level == Level::Schema => {
            &["created_on name database_name schema_name owner comment owner_role_type"]
        }
        _ => &["name created_on owner comment owner_role_type"],
    };
    parts.join(" ")
}
