//! One attempt on a thread of its own, as the scheduler sees it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::mpsc::Sender;
use std::sync::{Arc, OnceLock};
use std::thread;
use std::time::{Duration, Instant};

use rigline_report::{Diagnostic, Outcome, Sink};
use rigline_wait::Cancel;

use crate::record::{Recorder, TIMEOUT};
use crate::{Attempt, Case, Finished, Ran, Reporter, Runner, Schedule};

/// As much as a main thread has, so that a script nests as deeply as under `rigline run`.
const STACK_BYTES: usize = 8 << 20;

/// How long a test has to return once its clean-up has been stopped too.
const LAST_GRACE: Duration = Duration::from_secs(5);

pub(super) struct Worker {
    test: Finished,
    recorder: Recorder,
    cancel: Cancel,
    start: Instant,
    /// `None` inside means that the runner broke down.
    result: Arc<OnceLock<Option<Ran>>>,
    stage: Stage,
    has_timed_out: bool,
}

#[derive(Clone, Copy)]
enum Stage {
    Running,
    CleaningUp { until: Instant },
    Leaving { until: Instant },
}

impl Worker {
    pub fn start(
        test: Finished,
        runner: &Arc<dyn Runner>,
        reporters: &mut [Box<dyn Reporter>],
        wake: Sender<()>,
    ) -> Self {
        let (recorder, cancel) = (Recorder::default(), Cancel::default());
        let number = test.attempts.len() as u32 + 1;
        let mut sinks: Vec<Box<dyn Sink>> = vec![Box::new(recorder.clone())];
        sinks.extend((reporters.iter_mut()).filter_map(|it| it.started(&test.case, number)));
        let attempt = Attempt {
            case: test.case.clone(),
            number,
            sinks,
            cancel: cancel.clone(),
        };
        let result = Arc::new(OnceLock::new());
        let (runner, slot) = (Arc::clone(runner), Arc::clone(&result));
        let work = move || {
            let _ = slot.set(catch_unwind(AssertUnwindSafe(|| runner.run(attempt))).ok());
            let _ = wake.send(());
        };
        let thread = thread::Builder::new().stack_size(STACK_BYTES);
        if thread.spawn(work).is_err() {
            let _ = result.set(None);
        }
        Self {
            test,
            recorder,
            cancel,
            start: Instant::now(),
            result,
            stage: Stage::Running,
            has_timed_out: false,
        }
    }

    pub fn case(&self) -> &Case {
        &self.test.case
    }

    /// Stops the test, or else its clean-up.
    pub fn stop(&mut self, grace: Duration) {
        self.cancel.cancel();
        self.stage = match self.stage {
            Stage::Running => Stage::CleaningUp {
                until: Instant::now() + grace,
            },
            Stage::CleaningUp { .. } => Stage::Leaving {
                until: Instant::now() + grace.min(LAST_GRACE),
            },
            leaving @ Stage::Leaving { .. } => leaving,
        };
    }

    /// Applies the time limits, and says whether there is nothing more to wait for.
    pub fn has_ended(&mut self, schedule: &Schedule) -> bool {
        if self.result.get().is_some() {
            return true;
        }
        let now = Instant::now();
        match self.stage {
            Stage::Running
                if let Some(limit) = schedule.timeout.filter(|it| now - self.start >= *it) =>
            {
                let problem = Diagnostic::new(TIMEOUT, format!("Timed out after {limit:?}."));
                (self.recorder).condemn(problem.hint("--timeout sets the limit for each test."));
                self.has_timed_out = true;
                self.stop(schedule.grace);
            }
            Stage::CleaningUp { until } if now >= until => self.stop(schedule.grace),
            Stage::Leaving { until } => return now >= until,
            _ => {}
        }
        false
    }

    /// The test, with this attempt added.
    pub fn conclude(mut self, reporters: &mut [Box<dyn Reporter>]) -> Finished {
        let broken = |kind, message: &str| {
            if !self.has_timed_out {
                self.recorder.condemn(Diagnostic::new(kind, message));
            }
            Ran::from(Outcome::Failed)
        };
        let mut ran = match self.result.get() {
            Some(Some(ran)) => ran.clone(),
            Some(None) => broken(
                "internal-error",
                "rigline itself broke down in this test. Please report it, with what stderr shows.",
            ),
            None => broken("state-stuck", "The test did not stop, and was left behind."),
        };
        if self.has_timed_out {
            ran.outcome = Outcome::Timeout;
        }
        let record = self.recorder.finish(ran, self.start.elapsed());
        let number = self.test.attempts.len() as u32 + 1;
        (reporters.iter_mut()).for_each(|it| it.attempted(&self.test.case, number, &record));
        self.test.attempts.push(record);
        self.test
    }
}
