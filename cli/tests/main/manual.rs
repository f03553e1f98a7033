//! The manual's pages, and the commands that they and `--help` show.

use std::fs;
use std::path::{Path, PathBuf};

use fancy_regex::Regex;

use crate::project::{Printed, Project};

pub const ROOT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

/// Each Markdown file at the top or under `docs`, with its text.
pub fn pages() -> Vec<(PathBuf, String)> {
    let folders = [Path::new(ROOT), &Path::new(ROOT).join("docs")]
        .map(|folder| fs::read_dir(folder).unwrap());
    let files = folders
        .into_iter()
        .flatten()
        .map(|entry| entry.unwrap().path());
    let pages = files.filter(|path| path.extension().is_some_and(|extension| extension == "md"));
    pages
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

pub fn read(path: &str) -> String {
    fs::read_to_string(Path::new(ROOT).join(path)).unwrap()
}

/// The first group of each match.
pub fn captured(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern)
        .unwrap()
        .captures_iter(text)
        .map(|found| found.unwrap()[1].to_owned())
        .collect()
}

/// The page's fenced blocks in `language`.
pub fn blocks(page: &str, language: &str) -> Vec<String> {
    captured(&format!(r"(?ms)^```{language}\n(.*?)^```"), page)
}

pub fn commands() -> Vec<String> {
    let help = Project::new("").run(0, "--help").stdout;
    let listing = help
        .split("Commands:")
        .nth(1)
        .unwrap()
        .split("\n\n")
        .next()
        .unwrap();
    captured(r"(?m)^  (?!help)([a-z]+)", listing)
}

#[test]
fn every_command_that_is_shown_has_valid_arguments() {
    let project = Project::new("");
    let commands = commands();
    let helps = commands
        .iter()
        .map(|command| project.run(0, &format!("{command} --help")).stdout);
    let examples = helps.map(|help| help.split_once("\nExample").unwrap().1.to_owned());
    let texts: Vec<_> = pages()
        .into_iter()
        .map(|(_, text)| text)
        .chain(examples)
        .collect();
    // A command ends at the end of its code span, at the shell's next operator, or at the gap
    // before a remark.
    let pattern = format!(
        r#"(?m)(?:^ *|`|[$|] )regrant ((?:{})(?: (?:'[^'\n]*'|"[^"\n]*"|[^\s`<>|#\\]+))*)"#,
        commands.join("|")
    );
    let shown: Vec<_> = texts
        .iter()
        .flat_map(|text| captured(&pattern, text))
        .collect();
    assert!(shown.len() > 30, "{shown:#?}");
    for line in shown {
        println!("{line}");
        // The arguments before `--help` are checked, and nothing runs.
        let mut command = project.command("");
        let words = captured(r#"('[^']*'|"[^"]*"|\S+)"#, &line);
        command
            .args(words.iter().map(|word| word.trim_matches(['\'', '"'])))
            .arg("--help");
        Printed::of(command.output().unwrap(), 0);
    }
    project.run(1, "plan --formats json --help");
    project.run(1, "plan --format xml --help");
}

#[test]
fn every_link_leads_to_a_file_and_a_heading() {
    let anchor = |heading: &String| {
        heading
            .to_lowercase()
            .replace(' ', "-")
            .replace(|c: char| "`',:.".contains(c), "")
    };
    let mut count = 0;
    for (page, text) in pages() {
        for link in captured(r"\]\((?!https?:)([^)]+)\)", &text) {
            let (file, section) = link.split_once('#').unwrap_or((&link, ""));
            let file = if file.is_empty() {
                page.clone()
            } else {
                page.with_file_name("").join(file)
            };
            assert!(file.exists(), "{}: {link}", page.display());
            if !section.is_empty() {
                let headings = captured(r"(?m)^#+ (.*)", &fs::read_to_string(file).unwrap());
                assert!(
                    headings.iter().any(|heading| anchor(heading) == section),
                    "{}: {link}",
                    page.display()
                );
            }
            count += 1;
        }
    }
    assert!(count > 50);
}
