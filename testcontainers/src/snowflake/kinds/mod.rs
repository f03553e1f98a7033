//! Kinds of object, and how statements treat them.

mod table;

pub use table::*;

/// What holds the objects of a kind. A table is at the schema level, and only the account itself is
/// at the root.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Root,
    Account,
    Database,
    Schema,
}

/// What a listing does about many rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Paging {
    /// Takes `LIMIT .. FROM`, and fails beyond the cap without it.
    Required,
    /// Takes `LIMIT .. FROM`, and is silently cut at the cap without it.
    Optional,
    /// Takes `LIMIT .. FROM`, and has no cap.
    Uncapped,
    /// Takes no `LIMIT`, and is silently cut at the cap.
    Unavailable,
}

/// A kind of object, and how statements treat it.
#[derive(Debug)]
pub struct Kind {
    pub keyword: &'static str,
    pub plural: &'static str,
    pub level: Level,
    /// Kinds in one namespace cannot share a name.
    pub namespace: &'static str,
    pub paging: Paging,
    /// Whether `GRANT .. ON ALL` takes this kind.
    pub on_all: bool,
    /// Whether `GRANT .. ON FUTURE` takes this kind.
    pub on_future: bool,
    /// Whether `GRANT OWNERSHIP` takes this kind.
    pub transferable: bool,
    /// Whether `GRANT OWNERSHIP ON FUTURE` takes this kind, given that `ON FUTURE` does.
    pub future_owner: bool,
    /// Whether `GRANT INHERITED` takes this kind.
    pub inheritable: bool,
    /// The spelling in `SHOW GRANTS`, if it is not the keyword.
    alias: Option<&'static str>,
    /// Separated by commas. A schema also has a CREATE privilege for each kind that it can hold.
    privileges: &'static str,
}

impl PartialEq for Kind {
    fn eq(&self, other: &Self) -> bool {
        self.keyword == other.keyword
    }
}

/// How the account privilege on a single AI function starts. The function's name follows.
pub const USE_AI_FUNCTION: &str = "USE AI FUNCTION ";

/// The namespace that tables and views of every kind share.
const RELATION: &str = "TABLE";

/// A kind with the usual traits. Only what is in a schema takes `ON ALL` and `ON FUTURE`.
const fn kind(
    level: Level,
    keyword: &'static str,
    plural: &'static str,
    privileges: &'static str,
) -> Kind {
    let bulk = matches!(level, Level::Schema);
    Kind {
        keyword,
        plural,
        level,
        namespace: keyword,
        paging: Paging::Unavailable,
        on_all: bulk,
        on_future: bulk,
        transferable: true,
        future_owner: true,
        inheritable: true,
        alias: None,
        privileges,
    }
}

const fn in_account(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    kind(Level::Account, keyword, plural, privileges)
}

const fn in_schema(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    kind(Level::Schema, keyword, plural, privileges)
}

/// A kind of table or view.
const fn relation(keyword: &'static str, plural: &'static str, privileges: &'static str) -> Kind {
    Kind {
        namespace: RELATION,
        paging: Paging::Required,
        ..in_schema(keyword, plural, privileges)
    }
}

const fn policy(keyword: &'static str, plural: &'static str) -> Kind {
    in_schema(keyword, plural, "APPLY")
}

impl Kind {
    const fn paged(self, paging: Paging) -> Self {
        Self { paging, ..self }
    }

    const fn no_all(self) -> Self {
        Self {
            on_all: false,
            ..self
        }
    }

    const fn no_future(self) -> Self {
        Self {
            on_future: false,
            ..self
        }
    }

    const fn no_transfer(self) -> Self {
        Self {
            transferable: false,
            ..self
        }
    }

    const fn no_future_owner(self) -> Self {
        Self {
            future_owner: false,
            ..self
        }
    }

    const fn no_inheritance(self) -> Self {
        Self {
            inheritable: false,
            ..self
        }
    }

    const fn displayed_as(self, alias: &'static str) -> Self {
        Self {
            alias: Some(alias),
            ..self
        }
    }

    /// The spelling in `granted_on` and `grant_on`.
    pub fn display_name(&self) -> String {
        match self.alias {
            Some(alias) => alias.to_owned(),
            None => self.keyword.replace(' ', "_"),
        }
    }

    pub fn is_role(&self) -> bool {
        self == ROLE || self == DATABASE_ROLE || self == APPLICATION_ROLE
    }

    pub fn is_routine(&self) -> bool {
        self == FUNCTION || self == PROCEDURE
    }

    /// Whether this is a table or a view of any kind.
    pub fn is_relation(&self) -> bool {
        self.namespace == RELATION
    }

    pub fn is_view(&self) -> bool {
        self.keyword.ends_with("VIEW")
    }

    /// Whether its listing shows the statement that created it.
    pub fn keeps_definition(&self) -> bool {
        self == VIEW || self == MATERIALIZED_VIEW || self == DYNAMIC_TABLE
    }

    /// Whether this keyword in a statement can name an object whose real kind is `actual`. For
    /// example, `ON TABLE` can name a view.
    pub fn matches(&self, actual: &Kind) -> bool {
        self == actual
            || (self == TABLE && actual.is_relation())
            || (self == VIEW && actual == MATERIALIZED_VIEW)
            || (self == DATABASE && actual == APPLICATION)
    }

    /// What `ALL` stands for.
    pub fn all_privileges(&self) -> Vec<String> {
        let mut all: Vec<_> = self
            .privileges
            .split_terminator(',')
            .map(str::to_owned)
            .collect();
        if self == SCHEMA {
            all.push("CREATE HYBRID TABLE".to_owned());
            for kind in KINDS {
                if kind.level == Level::Schema {
                    all.push(format!("CREATE {}", kind.keyword));
                }
            }
        }
        all
    }

    /// Whether the privilege exists on this kind. A schema takes any class's, such as `CREATE
    /// SNOWFLAKE.ML.FORECAST`, and the account takes any AI function's.
    pub fn accepts(&self, privilege: &str) -> bool {
        if self
            .privileges
            .split_terminator(',')
            .any(|known| known == privilege)
        {
            return true;
        }
        if self == SCHEMA
            && let Some(created) = privilege.strip_prefix("CREATE ")
        {
            return created == "HYBRID TABLE"
                || created.starts_with("SNOWFLAKE.")
                || KINDS
                    .iter()
                    .any(|kind| kind.level == Level::Schema && kind.keyword == created);
        }
        self == ACCOUNT && privilege.starts_with(USE_AI_FUNCTION)
    }
}
