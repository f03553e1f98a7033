//! The shared keys, for editors.

use serde_json::json;

use super::Rules;
use crate::backend::Shape;
use crate::model::Defaults;
use crate::model::Logins;
use crate::model::Memberships;
use crate::model::Naming;
use crate::model::Partitioning;
use crate::model::{Place, Selector, Vocabulary};

const UNLISTED: &str = "What becomes of roles that the policy does not list: `report` fails a drift check, `ignore` \
    accepts them, and `disable` also ends the logins that `scope.roles` matches.";

impl Rules {
    /// Adds the keys that [`Rules::read`] takes to `target`, and the shared keys of a role to `role`. `system` is the
    /// backend's key.
    pub fn shape(system: &str, vocabulary: &Vocabulary, target: Shape, role: Shape) -> Shape {
        let shapes = Shapes { system, vocabulary };
        let mut scope = Shape::map("What this target has authority over.")
            .key(
                "databases",
                Shape::texts("The databases in scope, as patterns."),
            )
            .key(
                "schemas",
                Shape::texts("The schemas in scope. By default, all but the system's own."),
            )
            .key(
                "except",
                Shape::texts("Objects to leave out, by dotted name."),
            )
            .key(
                "roles",
                Shape::texts("Live roles that match are managed, and lose what no rule gives."),
            )
            .key(
                "except_roles",
                Shape::texts("Another team's roles, which are never touched."),
            )
            .key(
                "unlisted",
                Shape::words(["report", "ignore", "disable"]).described(UNLISTED),
            );
        if vocabulary.logins == Logins::Users {
            scope = scope.key(
                "users",
                Shape::texts("Live users that match lose the roles and grants that nothing gives."),
            );
        }
        let expires =
            Shape::text("A date or time. The first apply after it takes the access away.");
        let grant = shapes
            .changing_rule("to", "The roles that get it.")
            .key("expires", expires);
        let revoke = shapes
            .changing_rule("from", "The roles that must not hold it.")
            .key(
                "member_of",
                Shape::texts("Instead of privileges: the roles to take them out of."),
            );
        let forbid = shapes.privilege_rule(
            "who",
            "The roles and groups that must not reach it by any path.",
        );
        let owner = shapes.rule("to", "The owner.");
        shapes
            .with_creators(target)
            .key("scope", scope)
            .key(
                "roles",
                shapes
                    .role(role)
                    .by_name("Roles by name. Each is managed unless it is `external`."),
            )
            .key(
                "profiles",
                shapes
                    .profile()
                    .by_name("Bundles of privileges, besides `read` and `write`."),
            )
            .key(
                "grants",
                shapes.list(grant, "grant", "Rules that give privileges. They add up."),
            )
            .key(
                "revoke",
                shapes.list(
                    revoke,
                    "revoke",
                    "Rules that take privileges away, from external roles too.",
                ),
            )
            .key(
                "owners",
                shapes.list(owner, "owner", "Rules that set owners."),
            )
            .key(
                "forbid",
                shapes.list(forbid, "forbid", "Effective access that must not exist."),
            )
    }
}

struct Shapes<'a> {
    system: &'a str,
    vocabulary: &'a Vocabulary,
}

impl Shapes<'_> {
    fn list(&self, one: Shape, name: &str, description: &str) -> Shape {
        one.or_list(&format!("{}-{name}", self.system))
            .described(description)
    }

    fn role(&self, attributes: Shape) -> Shape {
        let mut long = Shape::map("A membership with options.")
            .key("role", Shape::text("The other end of the membership."))
            .key(
                self.vocabulary.admin_key,
                Shape::flag("Whether the member may pass the membership on."),
            )
            .key(
                "expires",
                Shape::text("A date or time. The first apply after it ends the membership."),
            )
            .with(&["required"], Shape::new(json!(["role"])));
        if self.vocabulary.memberships == Memberships::InheritAndSet {
            long = long
                .key(
                    "inherit",
                    Shape::flag("Whether the member has the role's privileges at once."),
                )
                .key(
                    "set",
                    Shape::flag("Whether the member may switch to the role."),
                );
        }
        let link = long.with(
            &["type"],
            Shape::new(json!(["object", "string", "number", "boolean"])),
        );
        let links = |description| self.list(link.clone(), "membership", description);
        let role = attributes
            .with(&["type"], Shape::new(json!(["object", "null"])))
            .key(
                "external",
                Shape::flag(
                    "Someone else's role: it must exist, and loses only what `revoke` names.",
                ),
            )
            .key("absent", Shape::flag("Drops the role."))
            .key(
                "reassign_to",
                Shape::text("Who gets what an `absent` role owns."),
            )
            .key(
                "for_schemas",
                Shape::texts(
                    "Makes one role for each matching schema, which `{schema}` stands for.",
                ),
            )
            .key("member_of", links("The roles that it is in."))
            .key(
                "members",
                links("Everyone who is in it, as names or `group:NAME`."),
            );
        if self.vocabulary.logins == Logins::Users {
            role.key("users", links("The users who are in it."))
        } else {
            role
        }
    }

    fn profile(&self) -> Shape {
        let is_within_reach = |selector: &&Selector| {
            let kind = selector.kinds[0];
            self.vocabulary.is_container(kind) || self.vocabulary.is_in_schema(kind)
        };
        let selectors = self.vocabulary.selectors.iter().filter(is_within_reach);
        selectors.fold(
            Shape::map("Privileges by kind of object."),
            |profile, selector| profile.key(selector.key, self.privileges(selector)),
        )
    }

    fn privileges(&self, selector: &Selector) -> Shape {
        let kind = self.vocabulary.kind(selector.kinds[0]);
        let synonyms = self
            .vocabulary
            .synonyms
            .iter()
            .filter(|(_, meant)| kind.find(meant).is_some());
        let words = kind
            .privileges
            .iter()
            .copied()
            .chain(synonyms.map(|(synonym, _)| *synonym));
        let words = Shape::words(words.chain(["all", "all privileges"]));
        self.list(
            words,
            &format!("privilege-on-{}", selector.key),
            &format!("Privileges on {}.", kind.plural),
        )
    }

    fn rule(&self, who: &str, description: &str) -> Shape {
        let mut rule = Shape::map("A rule about one kind of object.")
            .key(who, Shape::texts(description))
            .key("except", Shape::texts("Objects to leave out."))
            .key(
                "optional",
                Shape::flag("Makes a missing object a warning instead of an error."),
            )
            .with(&["required"], Shape::new(json!([who])));
        if self.vocabulary.naming == Naming::WithinDatabase {
            rule = rule.key(
                "in",
                Shape::texts("The databases that the rule is for. By default, all in scope."),
            );
        }
        if self.vocabulary.partitioning == Partitioning::SeparateTables {
            rule = rule.key(
                "partitions",
                Shape::flag("Makes a table's name stand for its partitions too."),
            );
        }
        self.vocabulary
            .selectors
            .iter()
            .fold(rule, |rule, selector| {
                let objects = match self.vocabulary.kind(selector.kinds[0]).place {
                    Place::System => Shape::flag("Makes the rule about the system as a whole."),
                    _ => Shape::texts("Names, in which `*` and `?` match within a part."),
                };
                rule.key(selector.key, objects)
            })
    }

    fn privilege_rule(&self, who: &str, description: &str) -> Shape {
        let mut rule = self
            .rule(who, description)
            .key(
                "privileges",
                Shape::texts("Privileges on the objects, or `all`."),
            )
            .key(
                "profile",
                Shape::texts(
                    "Instead of `privileges`, with `schemas`: `read`, `write` or your own.",
                ),
            );
        if self.vocabulary.column.is_some() {
            rule = rule.key(
                "columns",
                Shape::texts("Narrows the rule to these columns."),
            );
        }
        self.vocabulary
            .selectors
            .iter()
            .fold(rule, |rule, selector| {
                rule.with(
                    &["dependencies", selector.key, "properties", "privileges"],
                    self.privileges(selector),
                )
            })
    }

    fn changing_rule(&self, who: &str, description: &str) -> Shape {
        let future = Shape::words(["only", "true", "false", "yes", "no", "on", "off"])
            .edit(
                |words| json!({ "anyOf": [{ "enum": [true, false, "only"] }, words["anyOf"][1]] }),
            )
            .described("`true` covers objects created later too; `only` covers just those.");
        self.with_creators(self.privilege_rule(who, description))
            .key(
                "grant_option",
                Shape::flag("The right to pass the privileges on."),
            )
            .key("future", future)
    }

    fn with_creators(&self, shape: Shape) -> Shape {
        match self.vocabulary.defaults == Defaults::PerCreator {
            true => shape.key(
                "created_by",
                Shape::texts("The roles whose new objects `future` covers."),
            ),
            false => shape,
        }
    }
}
