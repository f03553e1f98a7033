//! `who` against the truth: on random estates, every role logs in and tries every way to the data.

mod attempts;
mod estate;
mod grants;
mod judge;
mod pipeline;
mod site;

use self::estate::{Estate, Focus};
use self::judge::{Counts, Disagreement, Fault, Judge};
use self::site::Site;
use crate::rig::rounds;

/// One estate in so many also has a `forbid` compared with `who`, which takes a second read.
const FORBID_EVERY: u64 = 3;

/// A shorter run says too little about the mix of estates.
const FEWEST_FOR_BALANCE: u64 = 10;

struct Finding {
    seed: u64,
    disagreement: Disagreement,
}

/// A run over many estates.
struct Run {
    site: Site,
    focus: Focus,
    estates: u64,
    counts: Counts,
    findings: Vec<Finding>,
}

impl Run {
    async fn new(focus: Focus, usual_estates: u64) -> Self {
        let mut run = Self {
            site: Site::start().await,
            focus,
            estates: rounds("REGRANT_TEST_ESTATES", usual_estates),
            counts: Counts::default(),
            findings: Vec::new(),
        };
        let first = rounds("REGRANT_TEST_FIRST_SEED", 0);
        for seed in first..first + run.estates {
            let estate = Estate::random(seed, run.site.major(), focus);
            let statements = estate.statements();
            if let Err(error) = run.site.build(&estate, &statements).await {
                panic!("seed {seed}: {error:?}\n{}", statements.join(";\n"));
            }
            for disagreement in judge(&run.site, &estate, focus, seed, &mut run.counts).await {
                println!(
                    "seed {seed}: {:?}: {}: {}",
                    disagreement.fault,
                    disagreement.subject,
                    disagreement.evidence.lines().last().unwrap()
                );
                run.findings.push(Finding { seed, disagreement });
            }
        }
        run
    }

    fn count(&self, fault: Fault) -> usize {
        let faults = self.findings.iter().map(|it| it.disagreement.fault);
        faults.filter(|&it| it == fault).count()
    }

    /// Fails if there are more than `most` of `fault`, with the least SQL that shows the first.
    async fn allow(&mut self, most: usize, fault: Fault) {
        let count = self.count(fault);
        if count <= most {
            return;
        }
        let first = self
            .findings
            .iter()
            .find(|it| it.disagreement.fault == fault);
        let Finding { seed, disagreement } = first.unwrap();
        let (seed, mut disagreement) = (*seed, disagreement.clone());
        let estate = Estate::random(seed, self.site.major(), self.focus);
        let mut statements = estate.statements();
        let mut before = usize::MAX;
        while statements.len() < before {
            before = statements.len();
            // From the end, so that what uses an object has gone before the object's turn comes.
            for index in (0..statements.len()).rev() {
                let mut fewer = statements.clone();
                fewer.remove(index);
                if let Some(same) = self.reproduce(seed, &estate, &fewer, &disagreement).await {
                    (statements, disagreement) = (fewer, same);
                }
            }
        }
        panic!(
            "{count} of {fault:?}, where {most} may be. The first is in seed {seed}:\n\
             {};\n\n{};\n\n-- {}:\n{}",
            estate.foundation.join(";\n"),
            statements.join(";\n"),
            disagreement.subject,
            disagreement.evidence
        );
    }

    /// The same disagreement, if an estate with just `statements` still has it.
    async fn reproduce(
        &mut self,
        seed: u64,
        estate: &Estate,
        statements: &[String],
        sought: &Disagreement,
    ) -> Option<Disagreement> {
        self.site.build(estate, statements).await.ok()?;
        let mut counts = Counts::default();
        let found = judge(&self.site, estate, self.focus, seed, &mut counts).await;
        found
            .into_iter()
            .find(|it| it.fault == sought.fault && it.subject == sought.subject)
    }
}

async fn judge(
    site: &Site,
    estate: &Estate,
    focus: Focus,
    seed: u64,
    counts: &mut Counts,
) -> Vec<Disagreement> {
    let mut judge = Judge::new(site, estate, focus, counts).await;
    match focus {
        Focus::Reads => judge.compare_reads().await,
        Focus::Writes => judge.compare_writes().await,
    }
    if focus == Focus::Reads && seed.is_multiple_of(FORBID_EVERY) {
        let index = (seed / FORBID_EVERY) as usize % estate.tables.len();
        judge.compare_forbid(&estate.tables[index]).await;
    }
    judge.disagreements
}

#[tokio::test]
async fn who_names_every_reader_and_hardly_anyone_else() {
    let mut run = Run::new(Focus::Reads, 30).await;
    let counts = &run.counts;
    println!(
        "{} estates on {}: {} pairs of a role and a table\n\
         {} readers: {} only indirectly, of which {} only by helping themselves; {} missed\n\
         {} named, {} wrongly\n\
         {} readers of a column, {} missed\n\
         {} `forbid` rules, {} differences from `who`",
        run.estates,
        run.site.major(),
        counts.pairs,
        counts.got_in,
        counts.indirectly,
        counts.self_served,
        run.count(Fault::Missed),
        counts.named,
        run.count(Fault::WronglyNamed),
        counts.got_column,
        run.count(Fault::MissedOnColumn),
        counts.forbids,
        run.count(Fault::ForbidDiffers),
    );
    if run.estates >= FEWEST_FOR_BALANCE {
        assert!(counts.indirectly * 3 > counts.got_in, "few are indirect");
        assert!(counts.got_in * 3 < counts.pairs * 2, "few are kept out");
        assert!(counts.got_column > 0 && counts.self_served > 0);
    }
    let two_percent = counts.named / 50;
    run.allow(0, Fault::Missed).await;
    run.allow(0, Fault::MissedOnColumn).await;
    run.allow(0, Fault::ForbidDiffers).await;
    run.allow(two_percent, Fault::WronglyNamed).await;
}

/// Wrong names are not judged here: an attempt may write nothing, as when its row fits no
/// partition.
#[tokio::test]
async fn who_names_every_writer() {
    let mut run = Run::new(Focus::Writes, 10).await;
    let counts = &run.counts;
    println!(
        "{} estates on {}: {} writers: {} only indirectly; {} missed",
        run.estates,
        run.site.major(),
        counts.got_in,
        counts.indirectly,
        run.count(Fault::Missed),
    );
    if run.estates >= FEWEST_FOR_BALANCE {
        assert!(counts.indirectly * 4 > counts.got_in, "few are indirect");
    }
    run.allow(0, Fault::Missed).await;
}
