//! A running watch, and what its log and Linux say of it.

use std::collections::BTreeMap;
use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use crate::measure::{Bench, memory_kibibytes};

/// A watch that applies `regrant.yaml`. It is killed when this is dropped.
pub struct Watch {
    child: Child,
    log: Receiver<String>,
    address: Option<String>,
    /// How many runs have ended with each verdict.
    pub verdicts: BTreeMap<String, usize>,
    pub last_verdict: String,
    pub applies: usize,
}

impl Watch {
    pub fn start(bench: &Bench, url: &str, interval: &str) -> Result<Self> {
        let mut child = bench
            .regrant_command()
            .args(["watch", "--yes", "--listen", "127.0.0.1:0"])
            .args(["--interval", interval])
            .env("DATABASE_URL", url)
            .stdout(Stdio::null())
            .stderr(Stdio::piped())
            .spawn()?;
        let stderr = child.stderr.take().context("the watch has no log")?;
        let (sender, log) = mpsc::channel();
        thread::spawn(move || {
            for line in BufReader::new(stderr).lines().map_while(Result::ok) {
                let _ = sender.send(line);
            }
        });
        Ok(Self {
            child,
            log,
            address: None,
            verdicts: BTreeMap::new(),
            last_verdict: String::new(),
            applies: 0,
        })
    }

    /// Takes in what it has logged since the last call. Fails if it has ended, or if the
    /// benchmark's policy is at fault.
    pub fn catch_up(&mut self) -> Result<()> {
        for text in self.log.try_iter() {
            let line: Value = serde_json::from_str(&text).with_context(|| text.clone())?;
            match line["message"].as_str() {
                Some("listening") => self.address = line["address"].as_str().map(str::to_owned),
                Some("applied") => self.applies += 1,
                Some("ran") => {
                    let verdict = line["verdict"].as_str().unwrap_or_default();
                    ensure!(!matches!(verdict, "misfit" | "refused"), "{text}");
                    *self.verdicts.entry(verdict.to_owned()).or_default() += 1;
                    verdict.clone_into(&mut self.last_verdict);
                }
                _ => {}
            }
        }
        if let Some(status) = self.child.try_wait()? {
            bail!("the watch ended with {status}");
        }
        Ok(())
    }

    pub fn runs(&self) -> usize {
        self.verdicts.values().sum()
    }

    /// Fetches the metrics, as Prometheus would.
    pub fn scrape(&self) -> Result<()> {
        let address = self.address.as_ref().context("the watch does not listen")?;
        let mut stream = TcpStream::connect(address)?;
        stream.write_all(b"GET /metrics HTTP/1.1\r\nHost: bench\r\n\r\n")?;
        let mut response = String::new();
        stream.read_to_string(&mut response)?;
        ensure!(response.contains("regrant_runs_total"), "{response}");
        Ok(())
    }

    pub fn resident_kibibytes(&self) -> Result<usize> {
        memory_kibibytes(&self.child, "VmRSS:")
    }

    pub fn open_files(&self) -> Result<usize> {
        let descriptors = fs::read_dir(format!("/proc/{}/fd", self.child.id()));
        Ok(descriptors.context("the soak needs Linux's /proc")?.count())
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
