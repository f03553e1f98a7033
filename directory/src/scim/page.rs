//! One page of a list.

use std::sync::atomic::Ordering;

use regrant_core::{Error, Result};
use serde_json::Value;

use super::client::{Answer, Client, encoded};
use super::resource::{Endpoint, Resource, attribute};

/// The most that AWS and Entra take.
const PAGE_SIZE: usize = 100;
/// The standard has a provider send fewer if this is too many, but some refuse instead.
const LARGE_PAGE_SIZE: usize = 1000;

/// `attribute eq "value"`.
#[derive(Clone, Copy)]
pub(super) struct Filter<'a> {
    pub attribute: &'a str,
    pub value: &'a str,
}

/// A list that is asked for.
#[derive(Clone, Copy)]
pub(super) struct Query<'a> {
    pub endpoint: Endpoint,
    pub filter: Option<Filter<'a>>,
}

impl<'a> Query<'a> {
    pub fn all(endpoint: Endpoint) -> Self {
        Self {
            endpoint,
            filter: None,
        }
    }

    pub fn filtered(endpoint: Endpoint, filter: Filter<'a>) -> Self {
        Self {
            endpoint,
            filter: Some(filter),
        }
    }
}

pub(super) enum Position {
    /// The first page has the empty cursor.
    Cursor(String),
    /// Counts from 1.
    Index(usize),
}

pub(super) struct Page {
    /// How it was asked for.
    pub position: Position,
    pub resources: Vec<Resource>,
    pub total: Option<usize>,
    pub next_cursor: Option<String>,
}

pub(super) enum Reply {
    Page(Page),
    /// The provider does not take the query.
    Refused(Error),
}

impl Client<'_> {
    /// Asks for a cursor first, since AWS stops at one page without one. A provider that refuses
    /// that is asked by index.
    pub async fn first_page(&self, query: Query<'_>) -> Result<Reply> {
        if !self.refuses_cursors.load(Ordering::Relaxed) {
            let reply = self.page(query, Position::Cursor(String::new())).await?;
            if let Reply::Page(_) = reply {
                return Ok(reply);
            }
        }
        let reply = self.page(query, Position::Index(1)).await?;
        // Had this been refused too, the fault would lie with the filter.
        if let Reply::Page(_) = reply {
            self.refuses_cursors.store(true, Ordering::Relaxed);
        }
        Ok(reply)
    }

    pub async fn page(&self, query: Query<'_>, position: Position) -> Result<Reply> {
        if let Position::Index(start) = position {
            let large = self.page_of_size(query, Position::Index(start), LARGE_PAGE_SIZE);
            if let Reply::Page(page) = large.await? {
                return Ok(Reply::Page(page));
            }
        }
        self.page_of_size(query, position, PAGE_SIZE).await
    }

    /// Whether a first page that has neither a total nor a next cursor is the whole list. It is if
    /// the provider knows cursors, and a page of one resource shows whether it does.
    pub async fn is_only_page(&self, query: Query<'_>, listed: usize) -> Result<bool> {
        if listed <= 1 {
            return Ok(true);
        }
        let first = Position::Cursor(String::new());
        match self.page_of_size(query, first, 1).await? {
            Reply::Page(page) => Ok(page.next_cursor.is_some()),
            Reply::Refused(error) => Err(error),
        }
    }

    async fn page_of_size(
        &self,
        query: Query<'_>,
        position: Position,
        size: usize,
    ) -> Result<Reply> {
        let mut path = format!("{}?count={size}", query.endpoint.path());
        match &position {
            Position::Cursor(cursor) => path += &format!("&cursor={}", encoded(cursor)),
            Position::Index(start) => path += &format!("&startIndex={start}"),
        }
        if let Some(Filter { attribute, value }) = query.filter {
            // A filter's value is a JSON string, so none can change the filter.
            let filter = format!("{attribute} eq {}", Value::from(value));
            path += &format!("&filter={}", encoded(&filter));
        }
        match self.get(&path).await? {
            Answer::Json(json) => Ok(Reply::Page(self.page_in(&json, position)?)),
            Answer::NotFound(error) | Answer::Unsupported(error) => Ok(Reply::Refused(error)),
        }
    }

    fn page_in(&self, json: &Value, position: Position) -> Result<Page> {
        let no_list = || self.faulty("sent something other than a list");
        let total = match attribute(json, "totalResults") {
            Some(total) => Some(count_in(total).ok_or_else(no_list)?),
            None => None,
        };
        let next_cursor = match attribute(json, "nextCursor") {
            Some(Value::String(cursor)) if cursor.is_empty() => None,
            Some(Value::String(cursor)) => Some(cursor.clone()),
            Some(_) => return Err(no_list()),
            None => None,
        };
        let mut resources = Vec::new();
        match attribute(json, "Resources") {
            Some(Value::Array(items)) => {
                for item in items {
                    resources.push(Resource::new(item.clone())?);
                }
            }
            // An empty page may leave them out, but something must show that it is a page.
            None if total.is_some() || next_cursor.is_some() => {}
            None if attribute(json, "itemsPerPage").and_then(count_in) == Some(0) => {}
            _ => return Err(no_list()),
        }
        Ok(Page {
            position,
            resources,
            total,
            next_cursor,
        })
    }
}

fn count_in(value: &Value) -> Option<usize> {
    match value {
        Value::String(digits) => digits.parse().ok(),
        _ => value.as_u64()?.try_into().ok(),
    }
}
