//! Refusing a template that would set one password on several servers.
//!
//! Whoever has the password of `api` in dev could then log in to prod, and nothing in the policy
//! would look wrong.

use rustc_hash::FxHashMap;

use crate::problems::{Lineage, Problem, Problems, may_be_secret};
use crate::secret::names_password;
use crate::source::Spanned;
use crate::yaml::{Entry, Node};

/// The variables and files from which the targets so far set passwords.
#[derive(Default)]
pub(super) struct SharedPasswords {
    first_uses: FxHashMap<Place, Use>,
}

#[derive(PartialEq, Eq, Hash)]
struct Place {
    key: String,
    name: String,
}

struct Use {
    target: Spanned<String>,
    is_from_template: bool,
}

impl SharedPasswords {
    /// Checks one target, which has been laid over its templates, against those before it.
    pub fn check(&mut self, target: &Node, lineage: &Lineage, problems: &Problems) {
        for password in passwords(target) {
            let Some(name) = password.node.as_text() else {
                continue;
            };
            let place = Place {
                key: password.key.to_string(),
                name: name.to_owned(),
            };
            let is_from_template = lineage.has_in_template(password.span);
            let first = self.first_uses.entry(place).or_insert_with(|| Use {
                target: lineage.target.clone(),
                is_from_template,
            });
            if !is_from_template {
                continue;
            }
            if !first.is_from_template {
                // A target that states it means it, but no two may inherit it.
                first.target = lineage.target.clone();
                first.is_from_template = true;
            } else if first.target != lineage.target {
                problems.error(shared(password, name, &first.target, &lineage.target));
            }
        }
    }
}

/// The password keys of the target's roles and users. Those of the target itself are for logging
/// in, and set nothing.
fn passwords(target: &Node) -> impl Iterator<Item = &Entry> {
    let collections = target.as_entries().iter();
    let definitions = collections.flat_map(|collection| collection.node.as_entries());
    let keys = definitions.flat_map(|definition| definition.node.as_entries());
    keys.filter(|entry| names_password(&entry.key))
}

fn shared(
    password: &Entry,
    name: &str,
    first: &Spanned<String>,
    second: &Spanned<String>,
) -> Problem {
    let name = if may_be_secret(&password.key, name) {
        "NAME"
    } else {
        name
    };
    let message = format!(
        "this would set the same password on the targets `{}` and `{}`",
        first.value, second.value
    );
    let help = format!(
        "give each its own, as in `{}: \"{name}_${{target}}\"`; if they are one server, state the \
         key in the targets themselves",
        password.key
    );
    Problem::new(password.node.span, message)
        .related(
            first.span,
            format!("`{}` extends the template", first.value),
        )
        .help(help)
}
