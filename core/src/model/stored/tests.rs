//! A state is stored by one release, and opened by another with other kinds and privileges.

use super::*;
use crate::model::{
    Dependency, Entry, Feature, Hidden, Implied, Kind, KindId, Object, Place, Rights, RowPolicy,
    RowSecurity,
};

fn vocabulary(kinds: &[(&'static str, &'static [&'static str])]) -> Vocabulary {
    let mut vocabulary = Vocabulary::default();
    for &(name, privileges) in kinds {
        let kind = Kind::new(name, name, Place::Top, privileges);
        vocabulary.kinds.push(kind);
    }
    vocabulary
}

fn earlier() -> Vocabulary {
    vocabulary(&[("table", &["select", "insert"]), ("job", &["run"])])
}

fn later() -> Vocabulary {
    vocabulary(&[
        ("queue", &["send"]),
        ("job", &["watch", "run"]),
        ("table", &["insert", "purge", "select"]),
    ])
}

/// A state that uses kinds and privileges in every place that can have them.
fn state_in(vocabulary: Vocabulary, granted: &[&str]) -> State {
    let names = NameReader::new(&vocabulary, &[]);
    let table_kind = names.kind("table").unwrap();
    let job_kind = names.kind("job").unwrap();
    let select = vocabulary.kind(table_kind).set(&["select"]);
    let run = vocabulary.kind(job_kind).set(&["run"]);
    let granted = vocabulary.kind(table_kind).set(granted);

    let mut state = State::new(Arc::new(vocabulary));
    let ann = state.add_principal("ann");
    let mut entry = Entry::new(ann, granted);
    entry.grantable = select;
    let mut table = Object::new(table_kind, None, "orders");
    table.acl = state.add_acl(vec![entry]);
    let table = state.add_object(table);
    let job = state.add_object(Object::new(job_kind, None, "nightly"));
    state.implied = vec![
        Implied::Everywhere {
            holder: ann,
            kind: job_kind,
            privileges: run,
        },
        Implied::Within {
            outer: job_kind,
            needed: run,
            inner: table_kind,
            privileges: select,
        },
        Implied::StandsIn {
            holder: ann,
            kind: table_kind,
        },
    ];
    let dependency = Dependency::new(job, run, table, select, Rights::Definer);
    state.dependencies_mut().all.push(dependency);
    let policy = RowPolicy {
        name: "own".to_owned(),
        roles: vec![ann],
        privileges: select,
        is_restrictive: true,
        fingerprint: "1f".to_owned(),
    };
    let security = RowSecurity {
        is_forced: true,
        policies: Some(vec![policy]),
    };
    state.row_security.insert(table, security);
    state.hide(Hidden {
        container: None,
        kinds: vec![job_kind],
        blind_spot: "some jobs are hidden".to_owned(),
    });
    state
}

fn reopened(state: &State, vocabulary: &Vocabulary) -> Result<State> {
    let json = serde_json::to_string(&StoredState::new(state)).unwrap();
    let stored: StoredState = serde_json::from_str(&json).unwrap();
    stored.restore(vocabulary)
}

/// All of the state that holds a number of a kind or a privilege.
fn numbers(state: &State) -> String {
    let entries = state.entries(ObjectId(0));
    let kinds = Vec::from_iter(state.objects().map(|(_, object)| object.kind));
    format!(
        "{kinds:?} {entries:?} {:?} {:?} {:?} {:?}",
        state.implied, state.dependencies, state.row_security, state.hidden[0]
    )
}

#[test]
fn a_later_release_finds_kinds_and_privileges_by_name() {
    let granted = ["select", "insert"];
    let opened = reopened(&state_in(earlier(), &granted), &later()).unwrap();
    assert_eq!(numbers(&opened), numbers(&state_in(later(), &granted)));
    assert_ne!(numbers(&opened), numbers(&state_in(earlier(), &granted)));
}

#[test]
fn what_the_earlier_release_did_not_know_is_lacking() {
    let opened = reopened(&state_in(earlier(), &["select"]), &later()).unwrap();
    let lacked = Vec::from_iter(opened.vocabulary.lacks.iter().map(|(feature, _)| *feature));
    let expected = [
        Feature::Kind(KindId(0)),
        Feature::PrivilegeOn(KindId(1), "watch"),
        Feature::PrivilegeOn(KindId(2), "purge"),
    ];
    assert_eq!(lacked, expected);
    assert_eq!(opened.hidden[1].kinds, [KindId(0)]);
    assert!(opened.blind_spots[2].ends_with("did not read watch on job, purge on table"));
}

#[test]
fn an_earlier_release_names_what_it_does_not_know() {
    let mut state = state_in(later(), &["select", "purge"]);
    let opened = reopened(&state, &earlier()).unwrap();
    assert_eq!(numbers(&opened), numbers(&state_in(earlier(), &["select"])));
    assert!(opened.blind_spots[1].ends_with("does not know, such as purge on table"));

    state.add_object(Object::new(KindId(0), None, "outbox"));
    let error = reopened(&state, &earlier()).unwrap_err();
    assert!(error.headline().ends_with("does not know: queue"));
}
