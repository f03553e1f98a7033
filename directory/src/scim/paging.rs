//! Reading a list page by page, by cursor (RFC 9865) or by index (RFC 7644).
//!
//! Pages by index overlap by one resource: after 1 to 100 comes 100 to 199. If number 7 is deleted
//! in between, the rest move up, and the old 101 would be skipped. The overlap shows that, and the
//! list is read again from its start.

use std::collections::HashSet;

use regrant_core::{Error, Result};

use super::client::Client;
use super::page::{Position, Query, Reply};
use super::resource::{Endpoint, Resource};
use crate::nesting::{MOST_ENTRIES, MOST_PAGES};

/// Fewer resources than this are quicker to ask for one by one.
pub(super) const FEWEST_WORTH_LISTING: usize = 25;
const MOST_TRIES: usize = 3;
/// Listing this many resources costs about as much as asking for one.
const RESOURCES_PER_REQUEST: usize = 20;

/// Makes a listing a short cut, which stops once it costs more than asking for each resource would.
pub(super) struct Budget<'a> {
    /// How many resources are wanted.
    pub wanted: usize,
    pub is_wanted: &'a (dyn Fn(&Resource) -> bool + Sync),
}

pub(super) enum List {
    Complete(Vec<Resource>),
    /// As much as the budget allowed.
    Partial(Vec<Resource>),
    /// The provider does not take the query.
    Refused(Error),
}

/// The pages of one try so far.
#[derive(Default)]
struct Pages {
    resources: Vec<Resource>,
    ids: HashSet<String>,
    wanted: usize,
}

impl Pages {
    /// Adds the page that came from `position`, and says whether it fits those before it.
    fn add(&mut self, position: &Position, resources: Vec<Resource>) -> bool {
        let mut resources = resources.into_iter();
        if let Position::Index(start) = position
            && let Some(overlap) = self.resources.get(start - 1)
            && resources.next().is_none_or(|first| first.id != overlap.id)
        {
            return false;
        }
        for resource in resources {
            if !self.ids.insert(resource.id.clone()) {
                return false;
            }
            self.resources.push(resource);
        }
        true
    }

    fn is_over(&mut self, budget: &Budget<'_>, first_new: usize) -> bool {
        for resource in &self.resources[first_new..] {
            self.wanted += usize::from((budget.is_wanted)(resource));
        }
        self.resources.len() > budget.wanted + self.wanted * RESOURCES_PER_REQUEST
    }
}

impl Client<'_> {
    /// Every resource that matches, unless the provider refuses the query.
    pub async fn list(&self, query: Query<'_>, budget: Option<&Budget<'_>>) -> Result<List> {
        for _ in 0..MOST_TRIES {
            if let Some(list) = self.try_to_list(query, budget).await? {
                return Ok(list);
            }
        }
        let path = query.endpoint.path();
        Err(self.faulty(&format!(
            "sent pages of /{path} that repeat, shift or fall short, {MOST_TRIES} times over"
        )))
    }

    pub async fn list_all(&self, endpoint: Endpoint) -> Result<Vec<Resource>> {
        match self.list(Query::all(endpoint), None).await? {
            // Only a budget makes a list partial.
            List::Complete(resources) | List::Partial(resources) => Ok(resources),
            List::Refused(error) => Err(error),
        }
    }

    /// Gives `None` if the pages do not add up.
    async fn try_to_list(
        &self,
        query: Query<'_>,
        budget: Option<&Budget<'_>>,
    ) -> Result<Option<List>> {
        let mut page = match self.first_page(query).await? {
            Reply::Page(page) => page,
            Reply::Refused(error) => return Ok(Some(List::Refused(error))),
        };
        let mut pages = Pages::default();
        let mut cursors = HashSet::new();
        for _ in 0..MOST_PAGES {
            let before = pages.resources.len();
            let page_size = page.resources.len();
            if !pages.add(&page.position, page.resources) {
                return Ok(None);
            }
            let listed = pages.resources.len();
            let is_short = page.total.is_some_and(|total| listed < total);
            // Pages of one resource leave no room for an overlap.
            let next_index = Position::Index(if page_size > 1 { listed } else { listed + 1 });
            let next = match (&page.position, page.next_cursor) {
                (_, Some(cursor)) if !cursors.insert(cursor.clone()) => return Ok(None),
                (_, Some(cursor)) => Some(Position::Cursor(cursor)),
                _ if !cursors.is_empty() || listed == before => None,
                _ if is_short => Some(next_index),
                _ if page.total.is_some() => None,
                (Position::Cursor(_), None) if self.is_only_page(query, listed).await? => None,
                _ => Some(next_index),
            };
            let Some(next) = next else {
                return Ok((!is_short).then_some(List::Complete(pages.resources)));
            };
            if budget.is_some_and(|budget| pages.is_over(budget, before)) {
                return Ok(Some(List::Partial(pages.resources)));
            }
            if listed > MOST_ENTRIES {
                break;
            }
            page = match self.page(query, next).await? {
                Reply::Page(page) => page,
                Reply::Refused(error) => return Err(error),
            };
        }
        Err(self.faulty(&format!(
            "sent more than the limit of {MOST_ENTRIES} resources or {MOST_PAGES} pages"
        )))
    }
}
