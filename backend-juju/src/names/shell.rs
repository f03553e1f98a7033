//! Command lines of the Juju client. This is the one place that quotes for a shell.

use regrant_core::backend::is_unprintable;

use super::is_word;

/// A command line of the Juju client, with its arguments quoted.
pub(crate) fn juju(subcommand: &str, alias: Option<&str>, arguments: &[&str]) -> String {
    let mut line = format!("juju {subcommand}");
    if let Some(alias) = alias {
        line += " -c ";
        line += &shell_word(alias);
    }
    for argument in arguments {
        line.push(' ');
        line += &shell_word(argument);
    }
    line
}

/// A pipeline that gives `command` a variable's value as a line of input, so that the value shows
/// in no script and no list of processes. The loader lets only plain names of variables through.
pub(crate) fn with_variable_as_input(variable: &str, command: &str) -> String {
    format!("printf '%s\\n' \"${{{variable}:?}}\" | {command}")
}

/// One argument of a shell command. Valid names need no quotes, but some come from the server.
fn shell_word(text: &str) -> String {
    if is_word(text, "._-+@/#") {
        return text.to_owned();
    }
    if !text.contains(is_unprintable) {
        return format!("'{}'", text.replace('\'', r"'\''"));
    }
    // Only `$'...'` has escapes. Octal ones end after three digits in every shell.
    let mut word = "$'".to_owned();
    for character in text.chars() {
        if is_unprintable(character) || matches!(character, '\'' | '\\') {
            for byte in character.to_string().bytes() {
                word += &format!("\\{byte:03o}");
            }
        } else {
            word.push(character);
        }
    }
    word + "'"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shell_words_stay_text() {
        assert_eq!(shell_word("bob@example.com/db.pg"), "bob@example.com/db.pg");
        assert_eq!(shell_word("x'; rm $HOME"), r"'x'\''; rm $HOME'");
        assert_eq!(
            shell_word("a\n1'\\\u{202e}"),
            r"$'a\0121\047\134\342\200\256'"
        );
    }
}
