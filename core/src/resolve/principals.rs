//! Who is managed, and which memberships are wanted.

use super::Resolver;
use super::find::{Miss, Search};
use crate::model::Everyone;
use crate::model::{Feature, MemberOptions, Origin, PrincipalId};
use crate::problems::Problem;
use crate::rules::Unlisted;
use crate::rules::{Link, Role, RoleKind, SCHEMA_PLACEHOLDER, undeclared};
use crate::source::{Span, Spanned};
use crate::wanted::{Management, WantedMembership};
use crate::words::did_you_mean;

/// A declared role, or one of those that a `{schema}` role stands for.
struct Instance<'a> {
    role: &'a Role,
    id: PrincipalId,
    schema: Option<String>,
}

impl<'a> Resolver<'a> {
    pub fn principals(&mut self) {
        let instances = self.instances();
        self.claim();
        // A role that is declared in full overrides what a `{schema}` role says of it.
        let (templates, plain): (Vec<_>, Vec<_>) = instances
            .iter()
            .partition(|instance| instance.role.name.value.contains(SCHEMA_PLACEHOLDER));
        templates
            .into_iter()
            .chain(plain)
            .for_each(|instance| self.declare(instance));
        for account in &self.rules.offboarded {
            let id = self.state.intern(&account.value);
            self.wanted.offboard(id, account.span);
        }
        instances.iter().for_each(|instance| self.relate(instance));
    }

    fn instances(&mut self) -> Vec<Instance<'a>> {
        let databases: Vec<_> = self
            .all_databases()
            .into_iter()
            .filter(|&id| self.wanted.is_in_scope(id))
            .collect();
        let mut instances = Vec::new();
        for role in &self.rules.roles {
            let mut schemas = Vec::new();
            for (name, kind) in role
                .for_schemas
                .iter()
                .filter_map(|name| Some((name, self.state.vocabulary.schema?)))
            {
                let search = Search {
                    databases: &databases,
                    miss: Miss::Silent,
                    only_looks: false,
                };
                let parents = self.containers(name, kind, name.parts.len() - 1, &search);
                let found: Vec<_> = parents
                    .iter()
                    .flat_map(|&parent| self.within(parent, name, &[kind], &[], &search))
                    .collect();
                if found.is_empty() && name.is_exact() {
                    let all = databases
                        .iter()
                        .flat_map(|&database| self.state.children(Some(database)))
                        .copied();
                    let all: Vec<_> = all
                        .filter(|&id| self.state.object(id).kind == kind)
                        .collect();
                    self.problems
                        .error(self.missing(name, "schema", &all, None));
                }
                schemas.extend(
                    found
                        .into_iter()
                        .map(|id| Some(self.state.object(id).name().to_owned())),
                );
            }
            schemas.extend(role.for_schemas.is_empty().then_some(None));
            schemas.sort();
            schemas.dedup();
            for schema in schemas {
                instances.extend(
                    self.instantiate(&role.name, schema.as_deref())
                        .map(|id| Instance { role, id, schema }),
                );
            }
        }
        instances
    }

    /// The principal that `name` stands for in `schema`.
    fn instantiate(&mut self, name: &Spanned<String>, schema: Option<&str>) -> Option<PrincipalId> {
        let Some(schema) = schema.filter(|_| name.value.contains(SCHEMA_PLACEHOLDER)) else {
            return Some(self.name_principal(&name.value));
        };
        let filled = self
            .rules
            .dialect
            .principal(&name.value.replace(SCHEMA_PLACEHOLDER, schema));
        // Else a schema's name could turn one role's rule into a grant to everyone.
        let is_everyone = |filled: &String| {
            self.state
                .everyone
                .is_some_and(|everyone| self.state.name(everyone) == filled)
        };
        let filled = filled.and_then(|filled| match is_everyone(&filled) {
            true => Err(format!(
                "for schema `{schema}`, `{}` would mean everyone; add a prefix or a suffix",
                name.value
            )),
            false => Ok(filled),
        });
        Some(self.name_principal(&self.problems.accept(name.span, filled)?))
    }

    fn name_principal(&mut self, name: &str) -> PrincipalId {
        let id = self.state.intern(name);
        self.wanted.named.insert(id);
        id
    }

    fn claim(&mut self) {
        let (state, scope, dialect) = (&*self.state, &self.rules.scope, &*self.rules.dialect);
        for (id, principal) in state.principals() {
            let is_ordinary = principal.exists && principal.origin == Origin::Ordinary;
            let claim = if principal.is_user() {
                scope.claims_user(dialect, &principal.name)
            } else {
                scope.claims(dialect, &principal.name)
            };
            if scope.spares(dialect, &principal.name).is_some() {
                self.wanted.set_management(id, Management::OtherTeams);
            } else if let Some(span) = claim
                .filter(|_| is_ordinary && Some(id) != state.login && Some(id) != state.everyone)
            {
                self.wanted.set_management(id, Management::Managed(span));
                // Declaring the role, which comes next, replaces this.
                if scope.unlisted == Unlisted::Disable
                    && principal.is("login")
                    && !principal.is_user()
                {
                    self.wanted
                        .attributes
                        .insert(id, [("login".into(), "false".to_owned())].into());
                }
            }
        }
    }

    fn declare(
        &mut self,
        &Instance {
            role,
            id,
            ref schema,
        }: &Instance<'_>,
    ) {
        let span = role.name.span;
        if self.wanted.management(id) == Management::OtherTeams {
            return;
        }
        self.wanted.attributes.remove(&id);
        let standing = match &role.kind {
            RoleKind::Managed => {
                self.problems
                    .accept(span, self.rules.dialect.check_managed(self.state.name(id)));
                self.wanted.attributes.insert(id, role.attributes.clone());
                Management::Managed(span)
            }
            RoleKind::External => Management::External,
            RoleKind::Absent { reassign_to } => Management::Absent {
                span,
                reassign_to: reassign_to
                    .as_ref()
                    .and_then(|heir| self.instantiate(heir, schema.as_deref())),
            },
        };
        self.wanted.set_management(id, standing);
    }

    fn relate(
        &mut self,
        &Instance {
            role,
            id,
            ref schema,
        }: &Instance<'_>,
    ) {
        match self.wanted.management(id) {
            Management::OtherTeams | Management::Offboarded(_) => return,
            Management::Absent {
                reassign_to: Some(heir),
                span,
            } if self.state.principal(id).exists => {
                let exists = self.will_exist(heir, span, Miss::Error);
                if exists && (self.wanted.is_offboarded(heir) || Some(heir) == self.state.everyone)
                {
                    let message = format!(
                        "`{}` cannot take over what `{}` owns",
                        self.state.name(heir),
                        self.state.name(id)
                    );
                    self.problems.error(
                        Problem::new(span, message).help("name a role that stays in `reassign_to`"),
                    );
                }
            }
            Management::External => drop(self.will_exist(id, role.name.span, Miss::Error)),
            _ => {}
        }
        let roster = self.wanted.exclusive_members.entry(id).or_default();
        roster.of_roles |= role.lists_roles;
        roster.of_users |= role.lists_users;
        for (link, is_member) in role
            .member_of
            .iter()
            .map(|link| (link, true))
            .chain(role.members.iter().map(|link| (link, false)))
        {
            if let Some(other) = self.instantiate(&link.other, schema.as_deref()) {
                let (role, member) = if is_member { (other, id) } else { (id, other) };
                self.tie(role, member, other, link);
            }
        }
    }

    fn tie(&mut self, role: PrincipalId, member: PrincipalId, other: PrincipalId, link: &Link) {
        let span = link.other.span;
        let what = format!(
            "the membership of {} in {}",
            self.state.name(member),
            self.state.name(role)
        );
        self.note_expiry(link.expires, || what.clone(), span);
        if self.wanted.management(other) == Management::OtherTeams {
            return;
        } else if self.has_expired(link.expires, &what, span) {
            self.wanted
                .memberships
                .entry((role, member))
                .or_insert((WantedMembership::Expired, span));
            self.wanted
                .expired_admins
                .extend(link.admin.then_some((role, member)));
            let ended = self
                .wanted
                .expiries
                .get(&(role, member))
                .copied()
                .max(link.expires);
            self.wanted
                .expiries
                .extend(ended.map(|ended| ((role, member), ended)));
            self.check_expired_membership(role, member, span);
            return;
        } else if self.wanted.is_offboarded(other) || !self.will_exist(other, span, Miss::Error) {
            return;
        } else if role == member
            || [Some(role), Some(member)].contains(&self.state.everyone)
                && self.state.vocabulary.everyone != Everyone::Role
        {
            return self
                .problems
                .error(Problem::new(span, format!("{what} is not possible")));
        }
        let stated = self
            .wanted
            .attributes
            .get(&member)
            .and_then(|attributes| attributes.get("inherit"));
        let inherits = stated.map_or(self.state.principal(member).inherits(), |value| {
            value == "true"
        });
        let options = MemberOptions {
            admin: link.admin,
            inherit: link.inherit.unwrap_or(inherits),
            set: link.set.unwrap_or(true),
        };
        if let Some(why) = self
            .state
            .vocabulary
            .lacking(Feature::MembershipOptions)
            .filter(|_| options.inherit != inherits || !options.set)
        {
            self.problems.error(Problem::new(span, why));
        }
        let tie = self
            .wanted
            .memberships
            .entry((role, member))
            .or_insert((WantedMembership::Expired, span));
        *tie = match tie.0 {
            WantedMembership::Wanted(others) => {
                (WantedMembership::Wanted(others.union(options)), tie.1)
            }
            _ => (WantedMembership::Wanted(options), span),
        };
    }

    /// Whether the principal exists once the plan has run. If not, that is reported.
    pub fn will_exist(&self, id: PrincipalId, span: Span, miss: Miss) -> bool {
        let principal = self.state.principal(id);
        let problem = match self.wanted.management(id) {
            Management::Managed(_) => return true,
            Management::Absent { span: declared, .. } => {
                Problem::new(span, format!("`{}` is to be dropped", principal.name))
                    .related(declared, "it is `absent`")
                    .help("remove it here")
            }
            _ if principal.exists => return true,
            _ => {
                let known = self
                    .state
                    .principals()
                    .filter(|&(id, other)| other.exists || self.wanted.is_managed(id));
                let near = self
                    .problems
                    .has_room()
                    .then(|| did_you_mean(&principal.name, known.map(|(_, other)| &*other.name)));
                let help = near.flatten().unwrap_or(
                    "create it first; apply creates only the managed roles under `roles`"
                        .to_owned(),
                );
                Problem::new(
                    span,
                    format!("`{}` does not exist on this server", principal.name),
                )
                .help(help)
            }
        };
        self.report(miss, || problem);
        false
    }

    /// A principal that a rule names, unless the rule does nothing for it. `is_taking` rules pass over leavers.
    pub fn grantee(
        &mut self,
        name: &Spanned<String>,
        schema: Option<&str>,
        is_taking: bool,
        miss: Miss,
    ) -> Option<PrincipalId> {
        let id = self.instantiate(name, schema)?;
        let filled = Spanned {
            value: self.state.name(id).to_owned(),
            span: name.span,
        };
        match self.wanted.management(id) {
            Management::Offboarded(_) | Management::OtherTeams => None,
            Management::Absent { .. } if is_taking => None,
            // An expired rule is no mistake once its role has left the policy, and still takes what it gave.
            Management::Unmanaged if is_taking && miss == Miss::Silent => {
                self.state.principal(id).exists.then_some(id)
            }
            Management::Unmanaged
                if !self
                    .rules
                    .dialect
                    .is_external_here(self.state.principal(id)) =>
            {
                let declared = self
                    .state
                    .principals()
                    .filter(|&(id, _)| self.wanted.management(id) != Management::Unmanaged);
                let candidates = self
                    .problems
                    .has_room()
                    .then_some(declared)
                    .into_iter()
                    .flatten();
                if miss != Miss::Silent {
                    self.problems.error(undeclared(
                        &filled,
                        candidates.map(|(_, principal)| &*principal.name),
                    ));
                }
                None
            }
            _ => self.will_exist(id, name.span, miss).then_some(id),
        }
    }

    /// A principal that need not be declared: a creator, a role that someone leaves, or one that `forbid` is about.
    pub fn bystander(
        &mut self,
        name: &Spanned<String>,
        schema: Option<&str>,
        miss: Miss,
    ) -> Option<PrincipalId> {
        self.instantiate(name, schema).filter(|&id| {
            self.wanted.is_offboarded(id) && self.state.principal(id).exists
                || self.will_exist(id, name.span, miss)
        })
    }
}
