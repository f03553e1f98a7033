//! The fields of one node of a stored parse tree, such as `:relid 16390`.

use memchr::memrchr_iter;

/// A set of columns numbers each as its `attnum` plus this. The whole row is the column 0.
const COLUMN_OFFSET: i32 = 7;

/// The text of one node, without the nodes within it.
#[derive(Clone, Copy)]
pub(super) struct Fields<'a>(pub &'a str);

impl<'a> Fields<'a> {
    /// What follows a field's name. A column may be called like a field, but the fields that are
    /// read here come after any name, so the last match is the real one.
    pub fn rest(self, field: &str) -> Option<&'a str> {
        let text = self.0.as_bytes();
        for colon in memrchr_iter(b':', text) {
            // Most fields differ in length, and that is quicker to see than their letters.
            let end = colon + 1 + field.len();
            if text.get(end) == Some(&b' ')
                && text[colon + 1..end] == *field.as_bytes()
                && text[..colon].ends_with(b" ")
            {
                return self.0.get(end + 1..);
            }
        }
        None
    }

    pub fn word(self, field: &str) -> Option<&'a str> {
        self.rest(field)?.split(' ').next()
    }

    pub fn number<T: std::str::FromStr>(self, field: &str) -> Option<T> {
        self.word(field)?.parse().ok()
    }

    /// The `attnum`s in a set such as `(b 8 10)`. `None` for the whole row, and for a form that a
    /// later version may have.
    pub fn columns(self, field: &str) -> Option<Vec<i32>> {
        let rest = self.rest(field)?;
        let mut columns = Vec::new();
        if rest.starts_with("<>") {
            return Some(columns);
        }
        let (members, _) = rest.strip_prefix("(b")?.split_once(')')?;
        for member in members.split_whitespace() {
            match member.parse::<i32>().ok()? - COLUMN_OFFSET {
                0 => return None,
                // A system column shows nothing that was put into the table.
                ..0 => {}
                number => columns.push(number),
            }
        }
        Some(columns)
    }
}

/// The `attnum`s of the columns that a stored expression uses of its own table.
pub(super) fn columns_of_expression(text: &str) -> Vec<i32> {
    let mut numbers = Vec::new();
    for after in text.split(" :varattno ").skip(1) {
        numbers.extend(
            after
                .split(' ')
                .next()
                .and_then(|word| word.parse::<i32>().ok()),
        );
    }
    numbers.retain(|&number| number > 0);
    numbers
}
