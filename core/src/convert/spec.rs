//! Parsing the YAML of a tool such as Permifrost or pgroles.

use serde_json::Value;

use crate::error::{Error, ErrorKind, Result};
use crate::problems::{Problem, Problems, mask_secrets};
use crate::yaml::{self, Budget, Node};

/// Far fewer than a policy may have, since each may become a rule.
const MOST_VALUES: usize = 500_000;

/// The file's documents. At least one of them is a map.
pub(super) fn parse(text: &str) -> Result<Vec<Value>> {
    let problems = Problems::default();
    let mut budget = Budget::new(MOST_VALUES);
    let documents = yaml::parse_documents(0, text, &mut budget, &problems).unwrap_or_default();
    if let Some(problem) = problems.take().errors.first() {
        return Err(without_excerpt(problem, text));
    }
    if documents.is_empty() {
        let error = Error::new(ErrorKind::Input, "the spec is empty");
        return Err(error.help("check the command or file that gave it"));
    }
    if !documents.iter().any(Node::is_map) {
        return Err(Error::new(
            ErrorKind::Input,
            "the spec is not a YAML map of keys and values",
        ));
    }
    Ok(documents.iter().map(Node::to_json).collect())
}

/// The error gives the line's number and not its text, since a spec may hold passwords.
fn without_excerpt(problem: &Problem, text: &str) -> Error {
    let before = text.bytes().take(problem.span.start as usize);
    let line = before.filter(|&byte| byte == b'\n').count() + 1;
    let message = format!(
        "line {line} of the spec: {}",
        mask_secrets(&problem.message)
    );
    Error::new(ErrorKind::Input, message)
}
