//! Staff lists as people and spreadsheets save them.

use std::fs;

use regrant_core::ErrorKind::Input;
use regrant_core::Result;

use crate::support::{assert_fails, members};

const STATUS: &str =
    ", active_column: status, active_values: [active, on leave], inactive_values: left";

fn read(bytes: impl AsRef<[u8]>, more_keys: &str, groups: &[&str]) -> Result<Vec<Vec<String>>> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("staff.csv");
    fs::write(&path, bytes).unwrap();
    let keys = format!("csv: {path:?}, name_column: login, group_column: team{more_keys}");
    members(&keys, groups)
}

fn finance(bytes: impl AsRef<[u8]>, more_keys: &str) -> Result<Vec<String>> {
    Ok(read(bytes, more_keys, &["Finance"])?.remove(0))
}

#[test]
fn the_same_list_is_read_alike_however_it_was_saved() {
    for text in [
        "login,team\nann,Finance\ncy,Sales\nbob,Finance\n",
        "login,team\r\nann,Finance\r\nbob,Finance",
        "login,team\rann,Finance\rbob,Finance\r",
        "login,team\r\r\nann,Finance\r\r\nbob,Finance\r\r\n",
        "\u{feff}login;team;pay\nann;Finance;1,5\nbob;Finance;2,5\n",
        "team\tlogin\nFinance\tann\nFinance\tbob\n",
        "login|team\nann|Finance\nbob|Finance\n",
        "sep=;\nlogin;team\nann;Finance\nbob;Finance\n",
        "\"sep=^\"\nlogin^team\nann^Finance\nbob^Finance\n",
        "\"login\",\"team\"\n\"ann\",\"Finance\"\n\"bob\",\"Finance\"",
        " Login ,TEAM\u{a0}\n ann\u{a0}, finance \nbob\u{200b},FINANCE\u{a0}\n",
        "Staff list, March,\n\n,,\nlogin,team,\nann,Finance,\n,,\n\nbob,Finance,\n",
        "Team:,Finance\nlogin,team\nann,Finance\nbob,Finance\nEnd of report,\n",
        ",login,team\n,ann,Finance\n,bob,Finance\n",
        "login,team\nann,Finance\nbob,Finance\nTotal,2\n",
        "login,team\nann,Finance\nbob,Finance\nTotal,\n",
        "login,team\nann,Finance\nbob,Finance\n\n2 rows\nExported by HR on 1 March",
        "id,login,team\n1,ann,Finance\n2,bob,Finance\nTotal: 2\n",
        "login,team\nann,Finance\nPage 2\nlogin,team\nbob,Finance\n",
        "login,team\nann,Finance\n\u{feff}Team,Login\nFinance,bob\n",
        "login,team,note\nann,Finance\nbob,Finance,\"two\nlines, \"\"quoted\"\"\"\n",
        "login,team,x,x\nann,Finance,1,2\nbob,Finance,1,2,,\nann,Finance,1,2\n",
        "login,team\nann,Finance\nbob,Finance\ncy,Sales\ndee,\n,Sales\n",
    ] {
        let people = finance(text, "").unwrap_or_else(|error| panic!("{text:?}: {error}"));
        assert_eq!(people, ["ann", "bob"], "{text:?}");
    }
}

#[test]
fn utf_16_is_read_and_a_legacy_encoding_is_refused() {
    let mut bytes = Vec::new();
    for unit in "\u{feff}login\tteam\r\nzoë\tFinance\r\n".encode_utf16() {
        bytes.extend(unit.to_le_bytes());
    }
    assert_eq!(finance(bytes, "").unwrap(), ["zoë"]);
    assert_fails(
        finance(b"login,team\nzo\xeb,Finance\n", ""),
        Input,
        "save it as UTF-8",
    );
}

#[test]
fn accents_and_curled_signs_match_however_they_are_encoded() {
    let text = "login,team\nzoe\u{308},Cafe\u{301}  \u{2013} Men\u{2019}s\n";
    assert_eq!(read(text, "", &["café - men's"]).unwrap(), [["zoë"]]);
}

#[test]
fn what_could_lose_a_member_is_an_error_with_its_line() {
    for (text, expected) in [
        ("", "staff.csv is empty"),
        ("login,team\n", "has no row with a name and a group"),
        (
            "login,team\nTotal,0\n",
            "has no row with a name and a group",
        ),
        ("logins,team\nann,Finance\n", "did you mean `logins`?"),
        (
            "login,team,Team\nann,Finance,Sales\n",
            ":1: the header has the column `team` twice",
        ),
        (
            "login,team\nann,Finance\nbo",
            ":3: the row has 1 cell, but the header has 2",
        ),
        (
            "login,team\rann,Finance\r\rbob\rcy,Sales\r",
            ":4: the row has 1 cell",
        ),
        (
            "login,team\r\nann,Finance\r\nbob,Fin",
            ":3: the file ends in what may be the start",
        ),
        (
            "login,team\nann,Finance\ncy,Sales\nbob,",
            ":4: the file ends in what may be the start",
        ),
        (
            "team,login,id\nFinance,ann,1\nFinance,bo",
            ":3: the row has 2 cells",
        ),
        (
            "name,login,team\nAnn Lee,ann,Finance\nBob Ra",
            ":3: the row has 1 cell",
        ),
        (
            "login,team\nann,Finance\nbob,\"Finance\ncy,Sales\n",
            ":3: a quote is never closed",
        ),
        (
            "login,team,x\ncy,Sales,\"a\nbob,Finance,b\ndee,Sales,c\"\n",
            ":2: a quoted cell seems",
        ),
        (
            "name,login,team\nLee, Ann,ann,Finance\n",
            ":2: the row has 4 cells",
        ),
        (
            "login,name,team,x\nann,Lee, Ann,Finance,\n",
            ":2: the row has 5 cells",
        ),
        (
            "login,name,team,x\nann,Finance,1\n",
            ":2: the row has 3 cells",
        ),
        (
            "login,team\nann,Finance\nbob;Finance\n",
            ":3: the row has 1 cell",
        ),
        (
            "login,team\nann,Finance\n,Finance\n",
            ":3: the row has a group but no name",
        ),
        (
            "login,team\nann,Finance\nbob,\n",
            ":3: `bob` has no group, below a row of this one",
        ),
        ("login,team\nann,Finance\nsum,\n", ":3: `sum` has no group"),
        (
            "login,team\nann,Sales; Finance\n",
            ":2: `Sales; Finance` may be several groups",
        ),
        (
            "login,team\nann,Finance\nbob,Finance.\n",
            ":3: `Finance.` is nearly its name",
        ),
        (
            "login,team\nann,Finance\nbob,#N/A\n",
            ":3: the group `#N/A` is a damaged value",
        ),
        (
            "ann,Finance\nlogin,team\nzed,Finance\n",
            ":1: a row of data stands above the header",
        ),
        (
            "login,team\nann,Finance\nBob Ray,\n",
            ":3: `Bob Ray` has no group",
        ),
        (
            "login,team\nann,Finance\n#REF!,\n",
            ":3: `#REF!` has no group",
        ),
        (
            "login,team\nann,Finance\nbob Finance\n",
            ":3: the row has 1 cell",
        ),
        ("login,team\nann,Finanse\n", "did you mean `Finanse`?"),
    ] {
        println!("{text:?}");
        assert_fails(finance(text, ""), Input, expected);
    }
}

#[test]
fn a_name_that_a_spreadsheet_mangled_is_an_error() {
    for name in [
        "1.23E+11",
        "1042.0",
        "01-Mar",
        "Mar-01",
        "3/1/2027",
        "#REF!",
        "=B2",
        "'007",
        "NULL",
        "Total",
        "ann; bob",
        "\"ann\nbob\"",
    ] {
        let text = format!("login,team\n{name},Finance\n");
        assert_fails(finance(text, ""), Input, ":2: the name");
    }
}

#[test]
fn any_other_name_is_only_text() {
    for name in [
        "007",
        "1e5",
        "o'hara",
        "Ann Lee",
        "jan-01",
        "sum",
        "${x}",
        "a'; DROP ROLE b; --",
    ] {
        let text = format!("login,team\n{name},Finance\n");
        assert_eq!(finance(text, "").unwrap(), [name]);
    }
}

#[test]
fn a_group_with_no_row_is_empty_unless_it_looks_misspelt() {
    let text = "login,team\nann,team-8\nbob,7\n";
    let lists = read(text, "", &["Legal", "team-8", "team-7"]).unwrap();
    assert_eq!(lists, [vec![], vec!["ann"], vec![]]);
    assert_fails(read(text, "", &["007"]), Input, "did you mean `7`?");
}

#[test]
fn keys_settle_blank_cells_and_several_groups_in_one() {
    let merged = "login,team\nann,Finance\nbob,\ncy,Sales\ndee,\nTotal,\n";
    assert_eq!(
        finance(merged, ", blank_group: above").unwrap(),
        ["ann", "bob"]
    );
    assert_eq!(finance(merged, ", blank_group: none").unwrap(), ["ann"]);

    let several = "login,team\nann,Sales; Finance;\nbob,Finance/EMEA\n";
    assert_eq!(finance(several, ", group_separator: ';'").unwrap(), ["ann"]);
}

#[test]
fn a_name_that_looks_like_a_sum_does_not_upset_merged_cells() {
    let text = "name,team,login\nAnn Lee,Finance,ann\nSum Ting,,ting\nSum Yi,Sales,yi\nCy Wu,,cy\n";
    assert_eq!(
        finance(text, ", blank_group: above").unwrap(),
        ["ann", "ting"]
    );
    let text = "team,login\nFinance,1\nTotal Rewards,2\n,3\n";
    assert_eq!(finance(text, ", blank_group: above").unwrap(), ["1"]);
}

#[test]
fn those_who_have_left_are_left_out_and_no_status_is_guessed() {
    let text = "login,team,status\nann,Finance,Active\nbob,Finance,LEFT\ncy,Finance,On leave\n\
                ann,Finance,left\n,Finance,left\ndee,Sales,unheard of\n";
    assert_eq!(finance(text, STATUS).unwrap(), ["ann", "cy"]);
    let blank_stays = ", active_column: left, active_values: (blank), inactive_values: x";
    let marked = "login,team,left\nann,Finance,\nbob,Finance,X\n";
    assert_eq!(finance(marked, blank_stays).unwrap(), ["ann"]);
    assert_fails(
        read(text, STATUS, &["Sales"]),
        Input,
        ":7: `dee` has the unknown status",
    );
    assert_fails(
        finance("login,team,status\nann,Finance,\n", STATUS),
        Input,
        "unknown status",
    );
    assert_fails(
        finance("login,team\nann,Finance\n", STATUS),
        Input,
        "has no column `status`",
    );
}

#[test]
fn a_cut_within_a_row_is_always_noticed() {
    for text in [
        "login,team\nann,Finance\nbob,Finance\n",
        "name,team,login,id\nAnn Lee,Finance,ann,1\n\"Ray, Bob\",Finance,bob,2\n",
    ] {
        let last_row = text.trim_end().rfind('\n').unwrap() + 1;
        for end in last_row + 1..text.len() {
            if let Ok(people) = finance(&text[..end], "") {
                assert_eq!(people, ["ann", "bob"], "{:?}", &text[..end]);
            }
        }
        assert_eq!(finance(text, "").unwrap(), ["ann", "bob"]);
    }
}

#[test]
fn a_missing_file_and_one_past_the_limit_are_errors() {
    let keys = "csv: no-such.csv, name_column: login, group_column: team";
    assert_fails(
        members(keys, &["Finance"]),
        Input,
        "cannot read no-such.csv",
    );
    let text = "login,team\n".to_owned() + &",\n".repeat(1_000_001);
    assert_fails(finance(text, ""), Input, "more than the limit of 1000000");
}

#[test]
fn random_text_gives_only_names_that_are_in_it() {
    let pieces = [
        "login", "team", "Finance", "ann", ",", ",", "\n", "\r", "\"", ";", "é", "\0", " ",
    ];
    let mut random = fastrand::Rng::with_seed(1);
    let mut read_files = 0;
    for _ in 0..500 {
        let mut text = "login,team\nann,Finance\n".to_owned();
        for _ in 0..random.usize(0..12) {
            text += random.choice(pieces).unwrap();
        }
        if let Ok(people) = finance(&text, "") {
            assert!(people.contains(&"ann".to_owned()), "{text:?}");
            read_files += 1;
        }
    }
    assert!(read_files > 50);
}
