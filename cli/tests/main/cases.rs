//! Runs each file under `tests/cases` against the binary, on a server of its own. `docs/testing.md`
//! gives the format.

mod cluster;
mod file;
mod trial;

use std::collections::BTreeSet;
use std::fs;
use std::io::{self, Write};
use std::path::Path;

use cluster::Cluster;
use file::Case;
use trial::Trial;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cases");

/// Declares a module for each folder, and a test for each case in it.
///
/// All versions of PostgreSQL share a case's snapshot, unless `differs from [16, 17]` lists the
/// major versions at which the right plan changes. Each of those then starts a snapshot of its own.
macro_rules! cases {
    ($($folder:ident { $($name:ident $(differs from [$($major:literal),+])?,)+ })+) => {
        const TESTED: &[(&str, &str)] = &[$($((stringify!($folder), stringify!($name)),)+)+];

        $(mod $folder {
            $(#[test]
            fn $name() {
                super::run(stringify!($folder), stringify!($name), &[$($($major),+)?]);
            })+
        })+
    };
}

cases! {
    basics {
        add_and_remove_a_table,
        drift_by_hand,
        future_objects,
        kinds_patterns_and_all differs from [17],
        last_rule_deleted,
        memberships differs from [16],
        missing_table,
        other_roles_untouched,
        overlapping_rules,
        overloads_and_aliases,
        owner_keeps_its_own,
        partitions,
        quoted_and_mixed_case_names differs from [16],
        revoke_from_public,
    }
    defaults {
        advice_needs_no_superuser,
        chunk_imitated_is_not_drift,
        column_revoke,
        except_partition,
        forbid_partition,
        future_except_schema,
        future_scope_except,
        heir_cannot_own_publication,
        import_breaks_when_partition_goes,
        import_opens_new_partition,
        offboard_misspelt,
        password_already_hashed,
        password_ignores_scram_iterations,
        password_still_md5,
        reassign_definer,
        restrictive_policy,
    }
    depth {
        columns,
        createrole_admin differs from [16],
        default_privileges_global,
        default_privileges_per_schema,
        drop_a_role,
        grant_option_chain,
        long_names,
        membership_options,
        ownership,
        passwords,
        profiles_and_schema_roles,
        scope,
        self_lockout,
        several_databases,
        third_party_grantor,
    }
    import {
        fine_grained_access,
        row_types,
        small_application,
    }
    reach {
        forbid_admin_option,
        forbid_definer,
        forbid_view,
    }
}

#[test]
fn every_case_has_a_test() {
    let tested: BTreeSet<_> = TESTED
        .iter()
        .map(|(folder, name)| file_name(folder, name))
        .collect();
    let mut untested = case_files(Path::new(FOLDER));
    untested.retain(|path| !tested.contains(path));
    assert!(untested.is_empty(), "add these to `cases!`: {untested:?}");
}

fn case_files(folder: &Path) -> Vec<String> {
    let mut files = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if path.is_dir() {
            files.extend(case_files(&path));
        } else if path
            .extension()
            .is_some_and(|extension| extension == "case")
        {
            files.push(path.strip_prefix(FOLDER).unwrap().display().to_string());
        }
    }
    files
}

fn file_name(folder: &str, name: &str) -> String {
    format!("{folder}/{}.case", name.replace('_', "-"))
}

fn run(folder: &str, name: &str, differs_from: &[u32]) {
    let file = file_name(folder, name);
    let case = Case::parse(&fs::read_to_string(Path::new(FOLDER).join(&file)).unwrap());
    let cluster = Cluster::start();
    let major = cluster.major();
    if major < case.min_version {
        // Unlike `eprintln!`, this is shown although the test passes.
        writeln!(
            io::stderr(),
            "NOT RUN: {file} needs PostgreSQL {}, and this is {major}",
            case.min_version
        )
        .unwrap();
        return;
    }
    let transcript = Trial::run(&case, &cluster);
    // An imported policy, and so its plan, follows each version's built-in grants. The server has
    // judged those.
    if case.steps.iter().any(|step| step.contains_key("roundtrip")) {
        return;
    }

    let mut settings = insta::Settings::clone_current();
    settings.set_snapshot_path(Path::new(FOLDER).join(folder).join("snapshots"));
    settings.set_prepend_module_to_snapshot(false);
    settings.set_omit_expression(true);
    if let Some(since) = differs_from.iter().filter(|&&since| since <= major).max() {
        settings.set_snapshot_suffix(format!("from-{since}"));
    }
    settings.bind(|| insta::assert_snapshot!(name.replace('_', "-"), transcript));
}
