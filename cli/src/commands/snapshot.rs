//! `regrant snapshot`

use std::path::PathBuf;

use regrant_core::Result;
use regrant_core::backend::printable;

use crate::exit::Exit;
use crate::global::Global;
use crate::out_file::OutFile;
use crate::output;
use crate::planning::ForLogins;

/// Save all that the targets show, to plan, ask and compare later with no connection
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  regrant snapshot --out access.json     Save the targets as they are now, with no secret
  regrant plan --from access.json        Plan any policy on them, with no credential")]
pub struct Snapshot {
    /// The file to write
    #[arg(long, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    for_logins: ForLogins,
}

impl Snapshot {
    pub async fn run(self, global: &Global) -> Result<Exit> {
        let whole_policy = global.whole_policy()?;
        let for_logins = self.for_logins.checked(&whole_policy)?;
        let policy = global.narrow(whole_policy)?;
        let file = OutFile::new(&self.out, &policy)?;
        let mut options = global.options()?;
        options.for_logins = for_logins;

        let policy = global.loader().read_directories(policy, &options).await?;
        let json = policy.snapshot(&options).await?.to_json()?;
        options.stop.check()?;
        file.write(|out| out.write_all(json.as_bytes()))?;
        output::message(&format!("Wrote {}", printable(&self.out.to_string_lossy())));
        Ok(Exit::Done)
    }
}
