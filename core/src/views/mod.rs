//! Plans and records as people read them. A view only writes: it never prints or exits.

mod access;
mod csv;
mod effects;
mod markdown;
mod plan_rows;
mod plan_text;
mod record;
mod report;
mod script;

use anstyle::{AnsiColor, Style};

pub use self::csv::csv;
pub use self::markdown::{markdown, markdown_error};
pub use self::report::report;
pub use self::script::script;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const GREEN: Style = AnsiColor::Green.on_default();
const RED: Style = AnsiColor::Red.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// The view for a terminal or a log. The default has no colours, and folds long runs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Text {
    is_coloured: bool,
    is_verbose: bool,
}

impl Text {
    /// Sets whether to write ANSI colours.
    pub fn coloured(self, is_coloured: bool) -> Self {
        Self {
            is_coloured,
            ..self
        }
    }

    /// Sets whether to list everything, and fold nothing.
    pub fn verbose(self, is_verbose: bool) -> Self {
        Self { is_verbose, ..self }
    }

    fn style(self, style: Style) -> Style {
        if self.is_coloured {
            style
        } else {
            Style::new()
        }
    }
}
