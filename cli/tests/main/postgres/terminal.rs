//! The prompt, colours and wrapping, on a pseudo-terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::{Child, Command};

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

use super::{POLICY, Shop};
use crate::project::Printed;

const PROMPT: &str = "Type yes to apply these changes: ";

struct Terminal {
    child: Child,
    keyboard: File,
    screen: Vec<u8>,
}

impl Terminal {
    fn open(mut command: Command) -> Self {
        let ours = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY).unwrap();
        grantpt(&ours).and_then(|()| unlockpt(&ours)).unwrap();
        let flags = OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC;
        let theirs =
            || rustix::fs::open(ptsname(&ours, []).unwrap(), flags, Mode::empty()).unwrap();
        let child = command
            .env("TERM", "xterm")
            .stdin(theirs())
            .stdout(theirs())
            .stderr(theirs())
            .spawn()
            .unwrap();
        Self {
            child,
            keyboard: ours.into(),
            screen: Vec::new(),
        }
    }

    fn at_prompt(command: Command) -> Self {
        let mut terminal = Self::open(command);
        while !terminal.screen.ends_with(PROMPT.as_bytes()) {
            let mut byte = [0];
            let read = terminal.keyboard.read_exact(&mut byte);
            assert!(
                read.is_ok(),
                "no prompt:\n{}",
                String::from_utf8_lossy(&terminal.screen)
            );
            terminal.screen.extend(byte);
        }
        terminal
    }

    /// All that was shown.
    #[track_caller]
    fn ends_with(mut self, code: i32) -> String {
        // Linux ends a terminal's output with an error.
        let _ = self.keyboard.read_to_end(&mut self.screen);
        let screen = String::from_utf8(self.screen).unwrap();
        assert_eq!(self.child.wait().unwrap().code(), Some(code), "{screen}");
        screen
    }
}

#[test]
fn only_yes_confirms() {
    let shop = Shop::start();
    for (keys, code, readable) in [
        ("y\n", 1, "t2 t3"),
        ("\n", 1, "t2 t3"),
        ("\x04", 1, "t2 t3"),
        ("yes\n", 0, "t1"),
    ] {
        let mut terminal = Terminal::at_prompt(shop.command("apply"));
        terminal.keyboard.write_all(keys.as_bytes()).unwrap();
        terminal.ends_with(code);
        assert_eq!(shop.readable(), readable, "{keys:?}");
    }
}

#[test]
fn an_interrupt_at_the_prompt_changes_nothing() {
    let shop = Shop::start();
    let terminal = Terminal::at_prompt(shop.command("apply"));
    kill_process(Pid::from_child(&terminal.child), Signal::INT).unwrap();
    assert!(terminal.ends_with(1).contains("nothing was changed"));
    assert_eq!(shop.readable(), "t2 t3");
}

#[test]
fn nobody_is_asked_about_a_refused_or_a_saved_plan() {
    let shop = Shop::start();
    assert!(
        !Terminal::open(shop.command("apply --max-revokes 0"))
            .ends_with(1)
            .contains(PROMPT)
    );
    shop.run(0, "plan --out plan.json");
    assert!(
        !Terminal::open(shop.command("apply plan.json"))
            .ends_with(0)
            .contains(PROMPT)
    );
    assert_eq!(shop.readable(), "t1");
}

#[test]
fn colours_are_for_a_terminal_that_wants_them() {
    let shop = Shop::start();
    let green = "\x1b[32m+ reporting";
    assert!(
        Terminal::open(shop.command("plan"))
            .ends_with(0)
            .contains(green)
    );
    let mut plain = shop.command("plan");
    plain.env("NO_COLOR", "1");
    assert!(!Terminal::open(plain).ends_with(0).contains(green));
    let piped = shop.run(0, "plan");
    assert!(!piped.stdout.contains('\x1b') && piped.stderr.is_empty());
}

#[test]
fn text_is_wrapped_on_a_terminal_and_nothing_else_is() {
    const WIDTH: usize = 44;
    let shop = Shop::start();
    let show = |arguments: &str, code: i32| {
        let mut command = shop.command(arguments);
        command.env("NO_COLOR", "1");
        command.env("COLUMNS", WIDTH.to_string());
        Terminal::open(command).ends_with(code).replace('\r', "")
    };
    let pipe = |arguments: &str, code: i32| {
        let mut command = shop.command(arguments);
        command.env("COLUMNS", WIDTH.to_string());
        let printed = Printed::of(command.output().unwrap(), code);
        printed.stdout + &printed.stderr
    };
    let widest = |text: &str| text.lines().map(|line| line.chars().count()).max().unwrap();
    // The progress line is cleared, and not ended.
    let after_progress = |screen: String| screen.rsplit("\x1b[2K").next().unwrap().to_owned();

    for (arguments, code) in [("plan", 0), ("who public.*", 0), ("who no.such.thing", 1)] {
        let (shown, piped) = (after_progress(show(arguments, code)), pipe(arguments, code));
        assert!(widest(&shown) <= WIDTH, "{shown}");
        assert!(widest(&piped) > WIDTH, "{piped}");
    }
    let script = pipe("plan --format script", 0);
    assert!(widest(&script) > WIDTH);
    assert!(show("plan --format script", 0).contains(&script));
    assert!(show("apply --yes", 0).contains("Applied: 3 changes, proved by reading back."));

    // The marks stay under the mistake, in a line that is cut to fit.
    shop.write("regrant.yaml", &POLICY.replace("select", "selct"));
    let shown = show("validate", 1);
    let column = |text: &str| shown.lines().filter_map(|line| line.find(text)).next_back();
    assert_eq!(column("^^^^^"), column("selct"), "{shown}");
    assert!(widest(&shown) <= WIDTH, "{shown}");
}
