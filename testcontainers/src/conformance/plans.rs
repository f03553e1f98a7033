//! Comparing a live plan with one from a snapshot.

use std::collections::BTreeSet;

use regrant_core::{Plan, Result};
use serde_json::{Value, json};

/// Checks that a plan from a snapshot says all that the live one does and nothing else, or that
/// both failed in the same words. The error has the lines that differ.
///
/// Only the order of effects and violations may differ, which follows that of the server's rows.
pub fn compare_plans(live: &Result<Plan>, stored: &Result<Plan>) -> Result<(), String> {
    let live = lines(live);
    let stored = lines(stored);
    if live == stored {
        return Ok(());
    }
    let mut report = String::from("the plan from the snapshot is not the live one");
    for line in live.iter().filter(|line| !stored.contains(line)) {
        report += &format!("\nonly live: {line}");
    }
    for line in stored.iter().filter(|line| !live.contains(line)) {
        report += &format!("\nonly from the snapshot: {line}");
    }
    Err(report)
}

/// A line for each item of the plan's JSON.
fn lines(plan: &Result<Plan>) -> Vec<String> {
    let plan = match plan {
        Ok(plan) => json!(plan),
        Err(error) => return vec![error.to_string()],
    };
    let mut lines = vec![format!("errors: {}", plan["errors"])];
    for target in items(&plan["targets"]) {
        for (key, value) in target.as_object().into_iter().flatten() {
            let start = lines.len();
            if !value.is_array() {
                lines.push(format!("{key}: {value}"));
            }
            for item in items(value) {
                lines.push(format!("{key}: {}", with_sorted_objects(item)));
            }
            if key == "effects" || key == "violations" {
                lines[start..].sort();
            }
        }
    }
    lines
}

fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

fn with_sorted_objects(item: &Value) -> Value {
    let mut item = item.clone();
    if let Some(objects) = item.get_mut("objects") {
        let names = BTreeSet::from_iter(items(objects).iter().map(Value::to_string));
        *objects = json!(names);
    }
    item
}
