//! What a run is doing, on standard error: bars on a terminal, and notices anywhere.

use std::collections::HashMap;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use regrant_core::Event;
use regrant_core::backend::printable;

use crate::output;

/// How a target's line looks until the amount of work is known.
const SPINNER: &str = "{spinner} {msg} {elapsed}";
/// How it looks from then on.
const BAR: &str = "{spinner} {msg} {bar:30} {pos}/{len} {elapsed}";

/// Shows the events of a run.
pub struct Progress {
    bars: Option<Mutex<Bars>>,
}

impl Progress {
    /// Shows notices, and a bar for each target that is being worked on.
    pub fn with_bars() -> Self {
        Self {
            bars: Some(Mutex::default()),
        }
    }

    /// Shows only notices, as suits a log.
    pub fn without_bars() -> Self {
        Self { bars: None }
    }

    pub fn show(&self, target: &str, event: &Event) {
        if let Some(bars) = &self.bars {
            let mut bars = bars.lock().unwrap_or_else(PoisonError::into_inner);
            bars.show(target, event);
        } else if let Event::Notice(notice) = event {
            print_notice(target, notice);
        }
    }
}

/// The bars that are on the terminal.
#[derive(Default)]
struct Bars {
    terminal: MultiProgress,
    by_target: HashMap<String, ProgressBar>,
}

impl Bars {
    fn show(&mut self, target: &str, event: &Event) {
        match event {
            Event::Reading => self.start(target, "reading"),
            Event::Applying => self.start(target, "applying"),
            Event::Progress { done, total } => self.advance(target, *done, *total),
            Event::Finished => self.finish(target),
            // The bars are hidden for a moment, or redrawing them would overwrite the notice.
            Event::Notice(notice) => self.terminal.suspend(|| print_notice(target, notice)),
            _ => {}
        }
    }

    fn start(&mut self, target: &str, activity: &str) {
        let spinner = ProgressBar::no_length().with_style(style(SPINNER));
        let bar = self.terminal.add(spinner);
        bar.set_message(format!("{}: {activity}", printable(target)));
        bar.enable_steady_tick(Duration::from_millis(100));
        self.by_target.insert(target.to_owned(), bar);
    }

    fn advance(&self, target: &str, done: usize, total: usize) {
        let Some(bar) = self.by_target.get(target) else {
            return;
        };
        if bar.length().is_none() {
            bar.set_style(style(BAR));
        }
        bar.set_length(total as u64);
        bar.set_position(done as u64);
    }

    fn finish(&mut self, target: &str) {
        if let Some(bar) = self.by_target.remove(target) {
            bar.finish_and_clear();
        }
    }
}

fn print_notice(target: &str, notice: &str) {
    output::message(&printable(&format!("{target}: {notice}")));
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
