//! What `apply` shares with `watch`.

use regrant_core::Consent;
use regrant_service::backends;

// A doc comment here would replace the description of each command that has these flags.
#[derive(clap::Args)]
pub struct ConsentFlags {
    /// Allow these hazards
    #[arg(long, value_name = "HAZARD", value_delimiter = ',', value_parser = backends::HAZARDS)]
    allow: Vec<String>,
    /// Refuse a plan that takes away more than N things
    #[arg(long, value_name = "N")]
    max_revokes: Option<usize>,
}

impl ConsentFlags {
    /// What these flags let an apply do.
    pub fn given(&self) -> Consent {
        let mut consent = Consent::default();
        for hazard in &self.allow {
            consent = consent.allow(hazard);
        }
        if let Some(limit) = self.max_revokes {
            consent = consent.max_revokes(limit);
        }
        consent
    }
}
