//! What lies between the backend and its server, which can be down, slow or stuck.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::sleep;

use super::World;

#[derive(Clone, Copy, PartialEq)]
pub enum Step {
    Read,
    Apply,
}

/// An open connection.
pub type Line = Arc<()>;

#[derive(Default)]
pub struct Network {
    pub is_down: bool,
    /// How long each read and each apply takes.
    pub delay: Duration,
    /// How many connections have been tried.
    pub attempts: usize,
    line: Line,
    next_hold: Option<Hold>,
}

/// Keeps one read or apply waiting.
#[derive(Clone)]
pub struct Hold {
    step: Step,
    is_reached: Arc<AtomicBool>,
    is_released: Arc<AtomicBool>,
}

impl Hold {
    pub fn is_reached(&self) -> bool {
        self.is_reached.load(Ordering::SeqCst)
    }

    pub fn release(&self) {
        self.is_released.store(true, Ordering::SeqCst);
    }
}

impl Network {
    pub fn connect(&mut self) -> Option<Line> {
        self.attempts += 1;
        (!self.is_down).then(|| self.line.clone())
    }

    pub fn open_connections(&self) -> usize {
        Arc::strong_count(&self.line) - 1
    }

    /// Holds the next `step`, and no later one.
    pub fn hold(&mut self, step: Step) -> Hold {
        let hold = Hold {
            step,
            is_reached: Arc::default(),
            is_released: Arc::default(),
        };
        self.next_hold.insert(hold).clone()
    }
}

/// Waits until the network lets `step` through.
pub async fn pass(world: &World, step: Step) {
    let delay = world.lock().network.delay;
    if !delay.is_zero() {
        sleep(delay).await;
    }
    let hold = (world.lock().network.next_hold).take_if(|hold| hold.step == step);
    if let Some(hold) = hold {
        hold.is_reached.store(true, Ordering::SeqCst);
        while !hold.is_released.load(Ordering::SeqCst) {
            sleep(Duration::from_millis(5)).await;
        }
    }
}
