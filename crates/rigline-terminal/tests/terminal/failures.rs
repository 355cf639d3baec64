//! What a failed wait says.

use std::time::Duration;

use rigline_terminal::{End, Error, Exit, Pattern, Terminal, View};
use rigline_wait::{Cancel, Deadline};

use crate::{Steps, run, sh, soon};

fn end_of<T: std::fmt::Debug>(result: Result<T, Error>) -> End {
    match result {
        Err(Error::Ended { end, .. }) => end,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_timeout_shows_the_pattern_the_screen_and_the_closest_line() {
    let terminal = sh("echo loading; echo 'Server stated on port 80'; echo idle; read x");
    terminal.wait_for_input(&soon()).unwrap();
    let pattern = Pattern::ignoring_case("server started").unwrap();
    let error = terminal
        .expect(View::Text, &pattern, &Deadline::after(Duration::ZERO))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "timed out after 0ns waiting for \"server started\""
    );
    let miss = error.miss().unwrap();
    assert_eq!(miss.screen, "loading\nServer stated on port 80\nidle");
    assert_eq!(
        miss.closest_line.as_deref(),
        Some("Server stated on port 80")
    );
    assert!(miss.raw_tail.ends_with("80\r\nidle\r\n") && !miss.is_tail_cut);
    assert_eq!(error.diagnostic().attachments.len(), 2);
}

#[test]
fn an_exit_fails_a_wait_only_after_the_output_was_tested() {
    let terminal = sh("echo bye; kill -9 $$");
    let killed = End::Exited(Exit::Signal(9));
    assert_eq!(
        end_of(terminal.expect(View::Text, &Pattern::literal("hello"), &soon())),
        killed
    );
    assert_eq!(terminal.sees("bye"), "bye");
    assert_eq!(end_of(terminal.send_line("more", &soon())), killed);
}

#[test]
fn absence_is_judged_once_the_program_is_done() {
    let terminal = sh("sleep 0.1; echo 'an error here'; read x");
    let result = terminal.expect_absent(View::Text, &Pattern::literal("error"), &soon());
    let present = Error::Present {
        pattern: "\"error\"".into(),
        line: "an error here".into(),
    };
    assert_eq!(result, Err(present));
    assert_eq!(
        terminal.expect_absent(View::Text, &Pattern::literal("fault"), &soon()),
        Ok(())
    );
}

#[test]
fn another_thread_can_end_every_pending_wait() {
    type Ending = (fn(&Terminal), End);
    let endings: [Ending; 2] = [
        (Terminal::close, End::Closed),
        (
            |terminal| terminal.end("the guest died"),
            End::Lost("the guest died".into()),
        ),
    ];
    for (end, expected) in endings {
        let cat = run(&["cat"]);
        std::thread::scope(|scope| {
            let wait = || end_of(cat.expect(View::Raw, &Pattern::literal("never"), &soon()));
            let waits = [scope.spawn(wait), scope.spawn(wait)];
            assert_eq!(cat.answer("alive"), "alive");
            end(&cat);
            for wait in waits {
                assert_eq!(wait.join().unwrap(), expected);
            }
        });
    }
}

#[test]
fn a_wait_can_be_cancelled() {
    let cancel = Cancel::default();
    let deadline = cancel.deadline(Duration::MAX);
    std::thread::spawn(move || cancel.cancel());
    assert_eq!(
        run(&["cat"]).wait_for_exit(&deadline),
        Err(Error::Cancelled)
    );
}

#[test]
fn dropping_a_terminal_ends_its_program() {
    let pid = sh("trap '' HUP; echo $$; exec sleep 1000").sees("\n");
    let watcher = sh(&format!(
        "while kill -0 {}; do sleep 0.01; done",
        pid.trim()
    ));
    assert_eq!(watcher.wait_for_exit(&soon()), Ok(Exit::Code(0)));
}
