//! What a run is doing, on standard error: bars on a terminal, and notices anywhere.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use indicatif::{MultiProgress, ProgressBar, ProgressStyle};
use regrant_core::Event;
use regrant_core::backend::printable;

use crate::output;

pub fn listener() -> impl Fn(&str, Event) + Send + Sync + 'static {
    let screen = io::stderr()
        .is_terminal()
        .then(|| Mutex::new(Screen::default()));
    move |target, event| {
        let screen = screen
            .as_ref()
            .map(|screen| screen.lock().unwrap_or_else(PoisonError::into_inner));
        match (event, screen) {
            (Event::Notice(notice), screen) => {
                let say = || output::message(&printable(&format!("{target}: {notice}")));
                screen.map_or_else(say, |screen| screen.all.suspend(say));
            }
            (event, Some(mut screen)) => screen.show(target, &event),
            (_, None) => {}
        }
    }
}

#[derive(Default)]
struct Screen {
    all: MultiProgress,
    bars: HashMap<String, ProgressBar>,
}

impl Screen {
    fn show(&mut self, target: &str, event: &Event) {
        match *event {
            Event::Reading => self.start(target, "reading"),
            Event::Applying => self.start(target, "applying"),
            Event::Progress { done, total } => {
                if let Some(bar) = self.bars.get(target) {
                    if bar.length().is_none() {
                        bar.set_style(style("{spinner} {msg} {bar:30} {pos}/{len} {elapsed}"));
                    }
                    bar.set_length(total as u64);
                    bar.set_position(done as u64);
                }
            }
            Event::Finished => self
                .bars
                .remove(target)
                .iter()
                .for_each(ProgressBar::finish_and_clear),
            _ => {}
        }
    }

    fn start(&mut self, target: &str, work: &str) {
        let bar = self
            .all
            .add(ProgressBar::no_length().with_style(style("{spinner} {msg} {elapsed}")));
        bar.set_message(format!("{}: {work}", printable(target)));
        bar.enable_steady_tick(Duration::from_millis(100));
        self.bars.insert(target.to_owned(), bar);
    }
}

fn style(template: &str) -> ProgressStyle {
    ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_spinner())
}
