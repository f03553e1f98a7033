//! Plans, records and answers as people read them. A view only writes: it never prints or exits.
//!
//! Names come from servers, where anyone may have chosen them, so every view escapes what could
//! forge a line or mean something in its format.

mod access;
mod blind_spots;
mod csv;
mod diff;
mod effects;
mod markdown;
mod plan_rows;
mod plan_text;
mod record;
mod report;
mod script;
mod table;
mod why;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};

pub use self::csv::csv;
pub use self::diff::{diff_csv, diff_markdown, diff_markdown_error};
pub use self::markdown::{markdown, markdown_error};
pub use self::report::{report, report_with_changes};
pub use self::script::script;
use crate::diff::TargetDiff;
use crate::review::Review;
use crate::words::{printable, time_words};

const PLAIN: Style = Style::new();
const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// How many names, warnings or blind spots a target shows when folded.
const MOST_NOTES: usize = 10;

/// How much a view lists.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Detail {
    /// Long runs are counted: "212 tables in sales".
    #[default]
    Folded,
    Full,
}

impl Detail {
    /// How many items to list, where a folded view lists at most `most`.
    fn limit(self, most: usize) -> usize {
        match self {
            Self::Folded => most,
            Self::Full => usize::MAX,
        }
    }
}

/// The view for a terminal or a log. The default has no colours, and folds long runs.
///
/// ```no_run
/// # fn example(plan: &regrant_core::Plan) -> std::io::Result<()> {
/// use regrant_core::views::Text;
///
/// Text::default().verbose(true).plan(plan, &mut std::io::stdout())
/// # }
/// ```
#[derive(Clone, Copy, Debug, Default)]
pub struct Text {
    is_coloured: bool,
    detail: Detail,
    verbose_name: Option<&'static str>,
}

impl Text {
    /// Sets whether to write ANSI colours.
    pub fn coloured(mut self, is_coloured: bool) -> Self {
        self.is_coloured = is_coloured;
        self
    }

    /// Sets whether to list everything, and fold nothing.
    pub fn verbose(mut self, is_verbose: bool) -> Self {
        self.detail = if is_verbose {
            Detail::Full
        } else {
            Detail::Folded
        };
        self
    }

    /// Sets what this program's users call [`Text::verbose`], which a folded list refers them to.
    pub fn name_verbose(mut self, name: &'static str) -> Self {
        self.verbose_name = Some(name);
        self
    }

    /// The end of a line that counts what was folded.
    fn how_to_unfold(self) -> String {
        format!(
            "which {} shows",
            self.verbose_name.unwrap_or("`Text::verbose`")
        )
    }

    /// In a format string, `{style}` starts the style and `{style:#}` ends it.
    fn style(self, style: Style) -> Style {
        if self.is_coloured { style } else { PLAIN }
    }

    /// "app (Product 17, database shop)", with no end of line.
    fn heading(self, diff: &TargetDiff, out: &mut dyn Write) -> io::Result<()> {
        let bold = self.style(BOLD);
        let name = printable(&diff.name);
        let description = printable(&diff.before.description);
        write!(out, "{bold}{name}{bold:#} ({description})")
    }

    /// The line that ends an answer, since it holds for no other time.
    fn time_of(self, review: &Review, out: &mut dyn Write) -> io::Result<()> {
        let dim = self.style(DIM);
        writeln!(out, "{dim}As of {}{dim:#}", time_words(review.timestamp()))
    }

    /// A line for each note, after its label.
    fn notes(
        self,
        label: &str,
        style: Style,
        notes: &[impl AsRef<str>],
        out: &mut dyn Write,
    ) -> io::Result<()> {
        let style = self.style(style);
        let limit = self.detail.limit(MOST_NOTES);
        for note in notes.iter().take(limit) {
            let note = printable(note.as_ref());
            writeln!(out, "  {style}{label}:{style:#} {note}")?;
        }
        if notes.len() > limit {
            let more = notes.len() - limit;
            writeln!(
                out,
                "  {style}{label}:{style:#} and {more} more, {}",
                self.how_to_unfold()
            )?;
        }
        Ok(())
    }
}
