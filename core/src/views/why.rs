//! The answer to `why`, for people.

use std::io::{self, Write};

use super::blind_spots::BlindSpots;
use super::{BOLD, GREEN, PLAIN, RED, Text, YELLOW};
use crate::review::{Diagnosis, Explanation};
use crate::words::printable;

impl Text {
    /// Writes yes with the paths, or no with each missing link and the rule that would give it.
    pub fn explanation(self, explanation: &Explanation<'_>, out: &mut dyn Write) -> io::Result<()> {
        let mut blind_spots = BlindSpots::default();
        for target in &explanation.targets {
            blind_spots.add(&target.diff.name, &target.diff.before.blind_spots);
        }
        for target in &explanation.targets {
            self.heading(target.diff, out)?;
            writeln!(out)?;
            for (index, diagnosis) in target.diagnoses.iter().enumerate() {
                if index > 0 {
                    writeln!(out)?;
                }
                self.diagnosis(diagnosis, out)?;
            }
            self.notes("warning", YELLOW, &target.diff.mistakes, out)?;
            self.own_blind_spots(&blind_spots, &target.diff.name, out)?;
        }
        self.shared_blind_spots(&blind_spots, out)?;
        self.time_of(explanation.review, out)
    }

    fn diagnosis(self, diagnosis: &Diagnosis, out: &mut dyn Write) -> io::Result<()> {
        let principal = printable(&diagnosis.principal);
        let access = format!(
            "{} on {}",
            diagnosis.privilege,
            printable(&diagnosis.object_words)
        );
        if diagnosis.allowed {
            let green = self.style(GREEN.bold());
            writeln!(out, "  {green}Yes:{green:#} {principal} has {access}.")?;
        } else {
            let red = self.style(RED.bold());
            writeln!(out, "  {red}No:{red:#} {principal} is denied {access}.")?;
        }
        self.notes("path", PLAIN, &diagnosis.path_words, out)?;

        for missing in &diagnosis.missing {
            self.notes("missing", RED, &[&missing.words], out)?;
        }
        let mut last_place = None;
        for missing in &diagnosis.missing {
            let Some(rule) = &missing.rule else {
                continue;
            };
            let place = &missing.rule_place;
            if last_place.replace(place) != Some(place) {
                let bold = self.style(BOLD);
                writeln!(out, "  {bold}To give it, add {}:{bold:#}", printable(place))?;
            }
            // A whole rule is an item of a list. A level is a key of a rule that is there.
            let dash = if rule.starts_with('{') { "- " } else { "" };
            writeln!(out, "    {dash}{}", printable(rule))?;
        }
        self.notes("note", YELLOW, &diagnosis.notes, out)
    }
}
