//! Running a program for its time and memory, and printing what was found.

use std::ffi::{OsStr, OsString};
use std::path::{self, Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::Instant;
use std::{env, fs};

use anyhow::{Context, Result, bail, ensure};
use tempfile::TempDir;
use wait4::Wait4;

const STOPWATCH: &str = "--stopwatch";

/// The name and the value of an environment variable.
pub type Variable = (&'static str, String);

/// What one run took.
#[derive(Clone, Copy)]
pub struct Sample {
    pub seconds: f64,
    /// What the run took of this machine, if it was a process.
    pub usage: Option<Usage>,
}

#[derive(Clone, Copy)]
pub struct Usage {
    /// Its own, without the server's.
    pub cpu_seconds: f64,
    /// At the peak of its resident memory.
    pub mebibytes: u64,
}

impl Sample {
    /// The run with the median time.
    pub fn median(mut samples: Vec<Self>) -> Result<Self> {
        samples.sort_by(|a, b| a.seconds.total_cmp(&b.seconds));
        let middle = samples.get(samples.len() / 2);
        middle.copied().context("nothing was measured")
    }

    /// Prints a row of the table that [`heading`] began.
    pub fn print(self, label: &str, baseline: Self, note: &str) {
        let memory = match self.usage {
            Some(usage) => format!("{} MiB", usage.mebibytes),
            None => String::new(),
        };
        let ratio = self.seconds / baseline.seconds;
        println!(
            "  {label:<34} {:>8.3} s {ratio:>7.2}x {memory:>9}  {note}",
            self.seconds
        );
    }
}

/// One figure of a running program's memory, by its label in Linux's `/proc/PID/status`.
pub fn memory_kibibytes(child: &Child, label: &str) -> Result<usize> {
    let status = fs::read_to_string(format!("/proc/{}/status", child.id()));
    let status = status.context("this benchmark needs Linux's /proc")?;
    let figure = status.lines().find_map(|line| line.strip_prefix(label));
    let figure = figure.context("the program has ended")?;
    Ok(figure.trim_end_matches("kB").trim().parse()?)
}

pub fn heading(text: &str) {
    println!("\n{text}");
}

/// The binary under test, and the folder in which programs run.
pub struct Bench {
    pub rounds: u8,
    regrant: PathBuf,
    folder: TempDir,
}

impl Bench {
    pub fn new(regrant: Option<&Path>, rounds: u8) -> Result<Self> {
        let regrant = match regrant {
            Some(path) => path::absolute(path)?,
            None => env::current_exe()?.with_file_name("regrant"),
        };
        ensure!(
            regrant.is_file(),
            "{} does not exist: ./scripts/bench builds it",
            regrant.display()
        );
        Ok(Self {
            rounds,
            regrant,
            folder: TempDir::new()?,
        })
    }

    /// The operator that was built beside `regrant`.
    pub fn operator(&self) -> PathBuf {
        self.regrant.with_file_name("regrant-operator")
    }

    /// Writes a file in the folder in which programs run.
    pub fn write(&self, name: &str, text: &str) -> Result<()> {
        Ok(fs::write(self.folder.path().join(name), text)?)
    }

    /// The size of a file in that folder, in bytes.
    pub fn size_of(&self, name: &str) -> Result<u64> {
        Ok(fs::metadata(self.folder.path().join(name))?.len())
    }

    /// Runs `regrant` once, with arguments that are separated by spaces.
    pub fn regrant(
        &self,
        arguments: &str,
        variables: &[(&str, impl AsRef<str>)],
    ) -> Result<Sample> {
        let variables = Vec::from_iter(
            variables
                .iter()
                .map(|(name, value)| (*name, value.as_ref())),
        );
        self.run(&self.regrant, arguments.split(' '), &variables)
    }

    /// `regrant` with no argument and none of your variables, for a run that is not timed.
    pub fn regrant_command(&self) -> Command {
        let mut command = Command::new(&self.regrant);
        command.current_dir(&self.folder);
        command.env_clear().env("HOME", self.folder.path());
        command
    }

    /// The median of a run that changes nothing, and so can be repeated.
    pub fn median(&self, mut run: impl FnMut() -> Result<Sample>) -> Result<Sample> {
        let mut samples = Vec::new();
        for _ in 0..self.rounds {
            samples.push(run()?);
        }
        Sample::median(samples)
    }

    /// Runs a program, which must succeed. It gets only `variables`, so that yours cannot lead it
    /// to a real server.
    pub fn run(
        &self,
        program: &Path,
        arguments: impl IntoIterator<Item = impl AsRef<OsStr>>,
        variables: &[(&str, &str)],
    ) -> Result<Sample> {
        let mut stopwatch = Command::new(env::current_exe()?);
        stopwatch
            .arg(STOPWATCH)
            .arg(path::absolute(program)?)
            .args(arguments)
            .current_dir(&self.folder);
        let output = stopwatch
            .env_clear()
            .env("HOME", self.folder.path())
            .envs(variables.iter().copied())
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        let report = String::from_utf8(output.stdout)?;
        let [seconds, cpu_seconds, bytes] = report.split_whitespace().collect::<Vec<_>>()[..]
        else {
            bail!("the stopwatch gave no reading");
        };
        Ok(Sample {
            seconds: seconds.parse()?,
            usage: Some(Usage {
                cpu_seconds: cpu_seconds.parse()?,
                mebibytes: bytes.parse::<u64>()?.div_ceil(1 << 20),
            }),
        })
    }
}

/// Linux starts a child's peak memory at its parent's, and the benchmark holds whole simulators. So
/// each program is run by a new copy of this one, which is still small. Returns `None` in the
/// benchmark itself.
pub fn act_as_stopwatch() -> Option<Result<()>> {
    let mut arguments = env::args_os().skip(1);
    if arguments.next()? != STOPWATCH {
        return None;
    }
    let program = arguments.next()?;
    Some(time(&program, arguments))
}

/// Runs a program, and prints its seconds, its CPU seconds and its peak memory for [`Bench::run`] to read.
fn time(program: &OsStr, arguments: impl Iterator<Item = OsString>) -> Result<()> {
    let start = Instant::now();
    let child = Command::new(program)
        .args(arguments)
        .stdout(Stdio::null())
        .spawn();
    let used = child
        .with_context(|| format!("cannot run {}", program.display()))?
        .wait4()?;
    ensure!(
        used.status.success(),
        "{} ended with {}",
        program.display(),
        used.status
    );
    let seconds = start.elapsed().as_secs_f64();
    let cpu_seconds = (used.rusage.utime + used.rusage.stime).as_secs_f64();
    println!("{seconds} {cpu_seconds} {}", used.rusage.maxrss);
    Ok(())
}
