//! The metrics' names and meanings, and their values for given readings.

use std::time::UNIX_EPOCH;

use prometheus::core::{MetricVec, MetricVecBuilder};
use prometheus::{GaugeVec, IntCounterVec, Opts, Registry, Result, TextEncoder};

use super::readings::{Readings, TargetReadings};

/// The series of one scrape. They are made anew each time, so none outlives its target.
pub(super) struct Families {
    registry: Registry,
    policy_loaded: GaugeVec,
    in_sync: GaugeVec,
    suspended: GaugeVec,
    pending_changes: GaugeVec,
    violations: GaugeVec,
    overdue_expiries: GaugeVec,
    last_success: GaugeVec,
    runs: IntCounterVec,
    failed_runs: IntCounterVec,
    applied_changes: IntCounterVec,
}

impl Families {
    pub fn new() -> Result<Self> {
        let registry = Registry::new();
        let gauge = |name, help| add(&registry, GaugeVec::new(Opts::new(name, help), &["target"]));
        let counter = |name, help| {
            let family = IntCounterVec::new(Opts::new(name, help), &["target"]);
            add(&registry, family)
        };
        let policy_loaded = Opts::new(
            "regrant_policy_loaded",
            "1 if the policy loaded at the last try, else 0.",
        );
        Ok(Self {
            policy_loaded: add(&registry, GaugeVec::new(policy_loaded, &["policy"]))?,
            in_sync: gauge(
                "regrant_in_sync",
                "1 if the last run left the target in sync and no expiry is overdue, else 0.",
            )?,
            suspended: gauge("regrant_suspended", "1 if the target is suspended, else 0.")?,
            pending_changes: gauge(
                "regrant_pending_changes",
                "Changes in the last run's plan. Absent if that run has no plan.",
            )?,
            violations: gauge(
                "regrant_violations",
                "Violations of forbid rules in the last run's plan. Absent if that run has no plan.",
            )?,
            overdue_expiries: gauge(
                "regrant_overdue_expiries",
                "Expiries and requests that are past their time, and not known to have ended.",
            )?,
            last_success: gauge(
                "regrant_last_success_timestamp_seconds",
                "When a run last succeeded, in Unix time. 0 if none has.",
            )?,
            runs: counter("regrant_runs_total", "Runs that have ended, well or not.")?,
            failed_runs: counter("regrant_failed_runs_total", "Runs that have failed.")?,
            applied_changes: counter("regrant_applied_changes_total", "Changes that were made.")?,
            registry,
        })
    }

    pub fn add_policy(&self, policy: Option<&str>, readings: &Readings) {
        // To Prometheus, a label with an empty value is no label.
        let loaded = self
            .policy_loaded
            .with_label_values(&[policy.unwrap_or("")]);
        loaded.set(readings.is_loaded.into());
        for (name, target) in &readings.targets {
            match policy {
                Some(policy) => self.add_target(&format!("{policy}/{name}"), target),
                None => self.add_target(name, target),
            }
        }
    }

    fn add_target(&self, label: &str, target: &TargetReadings) {
        let set = |family: &GaugeVec, value: f64| family.with_label_values(&[label]).set(value);
        // An expiry can come after the last run, and the run that would show it can hang.
        let is_in_sync = target.is_in_sync && target.overdue_expiries == 0;
        set(&self.in_sync, is_in_sync.into());
        set(&self.suspended, target.is_suspended.into());
        if let Some(count) = target.pending_changes {
            set(&self.pending_changes, count as f64);
        }
        if let Some(count) = target.violations {
            set(&self.violations, count as f64);
        }
        set(&self.overdue_expiries, target.overdue_expiries as f64);
        let last_success = target.last_success.unwrap_or(UNIX_EPOCH);
        let since_epoch = last_success.duration_since(UNIX_EPOCH).unwrap_or_default();
        set(&self.last_success, since_epoch.as_secs() as f64);

        let count = |family: &IntCounterVec, by| family.with_label_values(&[label]).inc_by(by);
        count(&self.runs, target.runs);
        count(&self.failed_runs, target.failed_runs);
        count(&self.applied_changes, target.applied_changes);
    }

    pub fn text(&self) -> Result<String> {
        TextEncoder::new().encode_to_string(&self.registry.gather())
    }
}

fn add<T>(registry: &Registry, family: Result<MetricVec<T>>) -> Result<MetricVec<T>>
where
    T: MetricVecBuilder + 'static,
{
    let family = family?;
    registry.register(Box::new(family.clone()))?;
    Ok(family)
}
