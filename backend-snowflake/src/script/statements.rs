//! The SQL for each change. Every statement is harmless to repeat.

use regrant_core::backend::{
    Action, Cause, Change, Difference, KindId, ObjectId, PrincipalId, Privileges, Rules, State,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{Phase, Phases, grantee, holding};
use crate::authority::Authority;
use crate::kinds::{
    self, ACCOUNT, DATABASE, INTERACTIVE_TABLE, MATERIALIZED_VIEW, SCHEMA, STAGE, TABLE, VIEW,
};
use crate::names;

/// Fewer objects than this are named one by one, which is easier to review.
const FEWEST_FOR_ALL: usize = 10;

struct Writer<'a> {
    before: &'a State,
    after: &'a State,
    authority: &'a Authority<'a>,
    phases: Phases,
}

pub(super) fn write(
    difference: &Difference<'_>,
    rules: &Rules,
    authority: &Authority<'_>,
) -> Phases {
    let mut writer = Writer {
        before: difference.before,
        after: difference.after,
        authority,
        phases: Phases::default(),
    };
    let wholesale = if authority.manages_grants() {
        wholesale(difference, rules)
    } else {
        FxHashSet::default()
    };
    // The core puts first the part of an offboarding that rests on no other change.
    let first = difference
        .changes
        .iter()
        .take_while(|change| matches!(change.cause, Cause::Offboarded(_)))
        .count();
    for (place, change) in difference.changes.iter().enumerate() {
        for (phase, sql) in writer.statements(change, wholesale.contains(&place)) {
            let goes_first = place < first && phase != Phase::RevokeRead;
            writer
                .phases
                .add(if goes_first { Phase::Offboard } else { phase }, sql, place);
        }
    }
    writer.phases
}

/// The grants that one ON ALL carries out exactly: their rule covers whatever the schema may hold by then, and they
/// are for all that it holds now. Whether ALL reaches the rarer kinds of relation is not certain, so none may be there.
fn wholesale(
    &Difference {
        before: state,
        changes,
        ..
    }: &Difference<'_>,
    rules: &Rules,
) -> FxHashSet<usize> {
    let mut groups: FxHashMap<_, (usize, Vec<usize>)> = FxHashMap::default();
    for (place, change) in changes.iter().enumerate() {
        if let (Action::Grant { .. }, Cause::Rule(rule), Some(&first)) =
            (&change.action, change.cause, change.objects.first())
            && matches!(state.object(first).kind, TABLE | VIEW)
            && !state.object(first).is_future()
        {
            let object = state.object(first);
            let (count, places) = groups
                .entry((
                    object.parent,
                    object.kind,
                    change.principal,
                    &change.action,
                    rule,
                ))
                .or_default();
            *count += change.objects.len();
            places.push(place);
        }
    }
    let is_whole = |schema: Option<ObjectId>, kind: KindId, count: usize| {
        let contents = || {
            state
                .children(schema)
                .iter()
                .map(|&id| state.object(id))
                .filter(|object| !object.is_future())
        };
        contents().filter(|object| object.kind == kind).count() == count
            && contents().all(|object| {
                matches!(object.kind, TABLE | VIEW) || !kinds::row(object.kind).is_relation
            })
    };
    let whole = groups
        .into_iter()
        .filter(|&((schema, kind, .., rule), (count, _))| {
            count >= FEWEST_FOR_ALL
                && rules.takes_whole_containers(rule)
                && is_whole(schema, kind, count)
        });
    whole.flat_map(|(_, (_, places))| places).collect()
}

impl Writer<'_> {
    fn statements(&self, change: &Change, is_wholesale: bool) -> Vec<(Phase, String)> {
        let (state, who) = (self.before, grantee(self.before, change.principal).sql());
        let option = |is_on: bool| if is_on { " WITH GRANT OPTION" } else { "" };
        let named = grantee(state, change.principal);
        let (keyword, name) = (named.keyword(), named.sql_name());
        let objects = change.objects.iter().copied();
        match &change.action {
            Action::Create(attributes) => {
                let comment = attributes
                    .get("comment")
                    .map(|text| format!(" COMMENT = {}", names::literal(text)));
                vec![(
                    Phase::Create,
                    format!(
                        "CREATE {keyword} IF NOT EXISTS {name}{}",
                        comment.unwrap_or_default()
                    ),
                )]
            }
            Action::Alter { key, .. } if &**key == "login" => {
                vec![(Phase::Offboard, format!("ALTER {who} SET DISABLED = TRUE"))]
            }
            Action::Alter { to: Some(text), .. } => {
                vec![(
                    Phase::Create,
                    format!("ALTER {who} SET COMMENT = {}", names::literal(text)),
                )]
            }
            Action::Drop { .. } => vec![(Phase::Drop, format!("DROP {keyword} IF EXISTS {name}"))],
            &Action::Join {
                role,
                options,
                after_leave,
                ..
            } => {
                let phase = if after_leave {
                    Phase::JoinAfterLeave
                } else {
                    Phase::Join
                };
                vec![(
                    phase,
                    format!(
                        "GRANT {} TO {who}{}",
                        grantee(state, role).sql(),
                        option(options.admin)
                    ),
                )]
            }
            &Action::Leave { role, .. } => {
                let is_in_use = self.authority.is_active(change.principal)
                    || Some(change.principal) == state.login;
                let phase = if is_in_use {
                    Phase::LeaveInUse
                } else {
                    Phase::Leave
                };
                Vec::from_iter(
                    self.leave(role, change.principal)
                        .map(|what| (phase, format!("REVOKE {what} FROM {who}"))),
                )
            }
            &Action::Grant {
                privileges,
                with_option,
                ..
            } => {
                let grant = |object: ObjectId| {
                    let phase = match state.object(object).is_future() {
                        _ if self.has_just(object, privileges, "write", "read") => {
                            Phase::GrantWrite
                        }
                        true => Phase::GrantFuture,
                        false => Phase::Grant,
                    };
                    let target = if is_wholesale {
                        self.bulk("ALL", object)
                    } else {
                        self.target(object, state.object(object).kind)
                    };
                    (
                        phase,
                        format!(
                            "GRANT {} ON {target} TO {who}{}",
                            self.words(object, privileges),
                            option(with_option)
                        ),
                    )
                };
                objects
                    .take(if is_wholesale { 1 } else { usize::MAX })
                    .map(grant)
                    .collect()
            }
            Action::Own { .. } => objects.map(|object| self.transfer(object, &who)).collect(),
            &Action::Revoke { privileges, .. } => objects
                .flat_map(|object| self.revokes(object, change.principal, privileges, &who))
                .collect(),
            // Nothing in Snowflake's vocabulary leads here, and a change with no statement fails its proof.
            _ => Vec::new(),
        }
    }

    fn words(&self, object: ObjectId, privileges: Privileges) -> String {
        self.before
            .kind(object)
            .names(privileges)
            .collect::<Vec<_>>()
            .join(", ")
            .to_ascii_uppercase()
    }

    /// Whether these are privileges on a stage that include `one` and not `other`.
    fn has_just(&self, object: ObjectId, privileges: Privileges, one: &str, other: &str) -> bool {
        let has = |name| privileges.overlaps(self.before.kind(object).set(&[name]));
        kinds::family(self.before.object(object).kind) == STAGE && has(one) && !has(other)
    }

    /// `FUTURE TABLES IN SCHEMA "DB"."S"`
    fn bulk(&self, quantifier: &str, id: ObjectId) -> String {
        let object = self.before.object(id);
        let container = object
            .parent
            .map(|parent| self.target(parent, self.before.object(parent).kind))
            .unwrap_or_default();
        format!(
            "{quantifier} {} IN {container}",
            kinds::plural_keyword(object.kind)
        )
    }

    fn target(&self, object: ObjectId, called: KindId) -> String {
        match called {
            ACCOUNT => "ACCOUNT".to_owned(),
            _ if self.before.object(object).is_future() => self.bulk("FUTURE", object),
            _ => format!(
                "{} {}",
                kinds::keyword(called),
                names::object(self.before, object)
            ),
        }
    }

    fn transfer(&self, object: ObjectId, who: &str) -> (Phase, String) {
        let kind = self.before.object(object).kind;
        let target = self.target(
            object,
            if kind == MATERIALIZED_VIEW {
                VIEW
            } else {
                kind
            },
        );
        let phase = if matches!(kind, DATABASE | SCHEMA) {
            Phase::OwnContainers
        } else {
            Phase::Own
        };
        (
            phase,
            format!("GRANT OWNERSHIP ON {target} TO {who} COPY CURRENT GRANTS"),
        )
    }

    /// REVOKE cannot name a grantor, and may take every grantor's row. So it names only what the grantee is to lose
    /// altogether. A row that goes while another stays is taken by the CASCADE on the option that it was granted under.
    fn revokes(
        &self,
        object: ObjectId,
        principal: PrincipalId,
        privileges: Privileges,
        who: &str,
    ) -> Vec<(Phase, String)> {
        let ((_, had_option), (keeps, keeps_option)) = (
            holding(self.before, object, principal),
            holding(self.after, object, principal),
        );
        let kind = self.before.object(object).kind;
        let target = self.target(
            object,
            if kind == INTERACTIVE_TABLE {
                TABLE
            } else {
                kind
            },
        );
        let revoke = |(prefix, taken): (&str, Privileges)| {
            let is_passed_on =
                self.before.entries(object).iter().any(|entry| {
                    entry.grantor == Some(principal) && entry.privileges.overlaps(taken)
                });
            let phase = if self.has_just(object, taken, "read", "write") {
                Phase::RevokeRead
            } else {
                Phase::Revoke
            };
            let cascade = if is_passed_on { " CASCADE" } else { "" };
            (
                phase,
                format!(
                    "REVOKE {prefix}{} ON {target} FROM {who}{cascade}",
                    self.words(object, taken)
                ),
            )
        };
        let losses = [
            ("", privileges - keeps),
            (
                "GRANT OPTION FOR ",
                (privileges & keeps & had_option) - keeps_option,
            ),
        ];
        losses
            .into_iter()
            .filter(|(_, taken)| !taken.is_empty())
            .map(revoke)
            .collect()
    }

    /// What `member` loses of `role`, if anything, once all its rows are counted.
    fn leave(&self, role: PrincipalId, member: PrincipalId) -> Option<String> {
        let has_option = |state: &State| {
            let rows = state
                .memberships
                .iter()
                .filter(|row| (row.role, row.member, row.is_fixed) == (role, member, false));
            rows.map(|row| row.options.admin).max()
        };
        let role = grantee(self.before, role).sql();
        match has_option(self.after) {
            None => Some(role),
            Some(false) if has_option(self.before) == Some(true) => {
                Some(format!("GRANT OPTION FOR {role}"))
            }
            Some(_) => None,
        }
    }
}
