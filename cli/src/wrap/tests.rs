use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

#[test]
fn prose_hangs_further_in_than_it_began() {
    assert_eq!(
        fit("  warning: the role's members have no usage there", 30),
        "  warning: the role's members\n      have no usage there"
    );
}

#[test]
fn a_row_gives_up_its_padding_before_it_is_broken() {
    let row = "  + etl   select    on table t1      not in the policy";
    assert_eq!(fit(row, 54), row);
    assert_eq!(
        fit(row, 50),
        "  + etl   select  on table t1  not in the policy"
    );
    assert_eq!(
        fit(row, 40),
        "  + etl   select  on table t1\n          not in the policy"
    );
}

#[test]
fn width_is_what_a_terminal_shows() {
    assert_eq!(fit("給与 給与 給与 給与", 14), "給与 給与 給与\n    給与");
    assert_eq!(
        fit(
            "\x1b[1m\x1b[31mone two\x1b[0m \x1b[2m(three four)\x1b[0m",
            14
        ),
        "\x1b[1m\x1b[31mone two\x1b[0m \x1b[2m(three\n    four)\x1b[0m"
    );
}

#[test]
fn what_would_be_copied_stays_on_one_line() {
    for whole in [
        r#"hr."Pay  (old) 2024""#,
        r#"api.f(integer, "a) b", numeric(4, 2))"#,
        "`SELECT pg_terminate_backend(pid) FROM pg_stat_activity`",
        "- { to: etl, privileges: [select], tables: ['a} b'] }",
        r#"GRANT SELECT (a, b) ON TABLE hr.t TO "a; b";"#,
        "CREATE POLICY p ON t TO etl USING ((a = ') ;') AND b);",
        "(GRANT etl TO ann WITH INHERIT TRUE)",
        "(COPY ... FROM 'a file of the server')",
        "(juju grant ann admin admin/prod)",
    ] {
        assert_eq!(
            fit(
                &format!("  they can run: {whole} and it's all done then"),
                20
            ),
            format!("  they can run:\n      {whole}\n      and it's all\n      done then")
        );
    }
}

#[test]
fn an_excerpt_of_a_policy_is_left_alone() {
    for line in [
        "12 |       - { to: a }    # one two three",
        "\x1b[94m   |\x1b[0m              ^ one two three",
    ] {
        assert_eq!(fit(line, 20), line);
    }
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn only_spaces_change_however_the_text_arrives(
        text in "([a給\"`'(){};| \n]|GRANT |\x1b\\[1m){0,120}",
        width in 1..60usize,
        piece in 1..20usize,
    ) {
        let mut written = Vec::new();
        let mut wrapper = Wrapper::new(&mut written, width);
        for bytes in text.as_bytes().chunks(piece) {
            wrapper.write_all(bytes).unwrap();
        }
        wrapper.flush().unwrap();
        let written = String::from_utf8(written).unwrap();
        prop_assert_eq!(written.replace([' ', '\n'], ""), text.replace([' ', '\n'], ""));
    }

    #[test]
    fn short_words_always_fit(line in " {0,4}([a給]{1,5} {1,4}){1,40}", width in 24..90usize) {
        for fitted in fit(&line, width).lines() {
            prop_assert!(display_width(fitted) <= width, "{fitted:?}");
        }
    }
}
