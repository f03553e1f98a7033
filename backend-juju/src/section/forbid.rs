//! Reading the rules under `forbid`.

use regrant_core::backend::{Fields, KindId, Node, Problem, Span, Spanned};

use super::holders::HolderReader;
use super::{Holder, NAMED_KINDS, keys};
use crate::kinds::{self, CONTROLLER, Level};
use crate::names::ObjectName;

/// Access that must not exist, by any path.
#[derive(Debug)]
pub(crate) struct ForbidRule {
    pub span: Span,
    pub who: Vec<Holder>,
    /// Whether `who` has `"*"`.
    pub is_about_all: bool,
    pub objects: Vec<ForbiddenObjects>,
    pub unless_via: Vec<Holder>,
    /// Whether a name that is not found is only a warning.
    pub is_optional: bool,
}

/// One name or pattern of a `forbid` rule.
#[derive(Debug)]
pub(crate) struct ForbiddenObjects {
    pub name: ObjectName,
    pub span: Span,
    /// The lowest level that is forbidden there.
    pub level: Level,
}

pub(super) fn parse(node: &Node, reader: HolderReader<'_>) -> ForbidRule {
    let mut fields = node.fields("a `forbid` rule", reader.problems);
    let mut rule = ForbidRule {
        span: node.span(),
        who: Vec::new(),
        is_about_all: false,
        objects: Vec::new(),
        unless_via: Vec::new(),
        is_optional: false,
    };
    if let Some(who) = fields.require(keys::WHO) {
        for name in who.texts(reader.problems) {
            if name.value.trim() == "*" {
                rule.is_about_all = true;
            } else {
                rule.who.extend(reader.named(name));
            }
        }
    }
    rule.objects = objects(&mut fields);
    rule.unless_via = reader.plain_list(&mut fields, keys::UNLESS_VIA);
    rule.is_optional = fields.is_on(keys::OPTIONAL);
    reader.notes.read_and_note_reason(rule.span, &mut fields);
    rule
}

fn objects(fields: &mut Fields<'_>) -> Vec<ForbiddenObjects> {
    let problems = fields.problems();
    let level = fields.require(keys::LEVEL);
    let level = level.and_then(|node| node.spanned_text(problems));
    let mut names = Vec::new();
    let mut lists_objects = false;
    for kind in NAMED_KINDS {
        let key = keys::forbidden_objects(kind);
        lists_objects |= fields.has(key);
        for Spanned { value, span } in fields.texts(key).unwrap_or_default() {
            let parsed = ObjectName::parse_name_or_pattern(kind, value);
            if let Some(value) = problems.accept(span, parsed) {
                names.push(Spanned { value, span });
            }
        }
    }
    if !lists_objects {
        names.push(Spanned {
            value: ObjectName::controller(),
            span: fields.span(),
        });
    }

    let Some(word) = level else {
        return Vec::new();
    };
    let mut objects = Vec::new();
    for Spanned { value: name, span } in names {
        let mut levels = kinds::levels(name.kind).iter();
        match levels.position(|known| known.eq_ignore_ascii_case(word.value.trim())) {
            Some(level) => objects.push(ForbiddenObjects { name, span, level }),
            None => problems.error(unknown_level(&word, name.kind)),
        }
    }
    objects
}

fn unknown_level(word: &Spanned<&str>, kind: KindId) -> Problem {
    let message = format!(
        "`{}` is not a level of {}",
        word.value,
        kinds::kind(kind).plural
    );
    let mut help = format!("write one of {}", kinds::levels(kind).join(", "));
    if kind == CONTROLLER {
        help += "; or list `models`, `offers`, `clouds` or `backing_controllers`";
    }
    Problem::new(word.span, message).help(help)
}
