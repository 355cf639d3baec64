//! One loop takes in results, signals and time, starts what may start, and tells the reporters.
//! It shares nothing with a test but its switch and its sinks.

mod worker;

use std::collections::VecDeque;
use std::io;
use std::num::{NonZeroU32, NonZeroUsize};
use std::sync::{Arc, mpsc};
use std::time::{Duration, Instant};

use rigline_report::Outcome;
use rigline_wait::Cancel;

use crate::{Case, Finished, Reporter, Runner, Summary, Test};
use worker::Worker;

/// How often signals and time limits are looked at. A result is acted on at once.
const TICK: Duration = Duration::from_millis(25);

/// How a suite is run.
#[derive(Debug, Clone)]
pub struct Schedule {
    /// How many tests run at once.
    pub jobs: NonZeroUsize,
    /// How often each test runs.
    pub repeat: NonZeroU32,
    /// How many more attempts a test gets after a failure.
    pub retries: u32,
    /// Whether no test starts after one has failed.
    pub fail_fast: bool,
    /// How long one attempt may take.
    pub timeout: Option<Duration>,
    /// How long a test that was stopped has to clean up. Then it is stopped again, and soon
    /// afterwards left behind.
    pub grace: Duration,
    /// Stops the running tests and starts no more. When it fires again, it stops their clean-up.
    pub interrupt: Cancel,
}

impl Default for Schedule {
    /// Each test once, one after another.
    fn default() -> Self {
        Self {
            jobs: NonZeroUsize::MIN,
            repeat: NonZeroU32::MIN,
            retries: 0,
            fail_fast: false,
            timeout: None,
            grace: Duration::from_secs(30),
            interrupt: Cancel::default(),
        }
    }
}

impl Schedule {
    /// Runs the tests. Every reporter is closed, even if another fails to.
    pub fn run(
        &self,
        tests: Vec<Test>,
        runner: Arc<dyn Runner>,
        reporters: &mut [Box<dyn Reporter>],
    ) -> io::Result<Summary> {
        let start = Instant::now();
        let mut waiting = self.cases(tests);
        let mut summary = Summary {
            total: waiting.len(),
            ..Summary::default()
        };
        let mut running: Vec<Worker> = Vec::new();
        let (wake, woken) = mpsc::channel();
        loop {
            if self.interrupt.is_cancelled() {
                self.interrupt.reset();
                summary.interrupted = true;
                running.iter_mut().for_each(|it| it.stop(self.grace));
            }
            for worker in running.extract_if(.., |worker| worker.has_ended(self)) {
                let test = worker.conclude(reporters);
                match self.deserves_retry(&test) && !summary.interrupted {
                    true => waiting.push_front(test),
                    false => finish(&test, &mut summary, reporters),
                }
            }
            if summary.interrupted || (self.fail_fast && summary.failures() > 0) {
                (waiting.drain(..)).for_each(|test| finish(&test, &mut summary, reporters));
            }
            while let Some(test) = self.next(&mut waiting, &running) {
                runner.expect(waiting.len());
                running.push(Worker::start(test, &runner, reporters, wake.clone()));
            }
            summary.duration = start.elapsed();
            if running.is_empty() {
                break;
            }
            let cases = Vec::from_iter(running.iter().map(Worker::case));
            (reporters.iter_mut()).for_each(|reporter| reporter.tick(&summary, &cases));
            let _ = woken.recv_timeout(TICK);
        }
        runner.expect(0);
        let closed = Vec::from_iter(reporters.iter_mut().map(|it| it.close(&summary)));
        closed.into_iter().collect::<io::Result<()>>()?;
        Ok(summary)
    }

    fn cases(&self, tests: Vec<Test>) -> VecDeque<Finished> {
        let repeat = self.repeat.get();
        let rounds = |test| (1..=repeat).map(move |round| (Arc::clone(&test), round));
        let unstarted = |(index, (test, round))| Finished {
            case: Case {
                index,
                test,
                round: (repeat > 1).then_some(round),
            },
            attempts: Vec::new(),
        };
        let all = tests.into_iter().map(Arc::new).flat_map(rounds);
        all.enumerate().map(unstarted).collect()
    }

    fn next(&self, waiting: &mut VecDeque<Finished>, running: &[Worker]) -> Option<Finished> {
        if running.len() >= self.jobs.get() {
            return None;
        }
        let lane_is_taken = running.iter().any(|worker| worker.case().test.is_serial);
        let may_start = |test: &Finished| !(lane_is_taken && test.case.test.is_serial);
        waiting.remove(waiting.iter().position(may_start)?)
    }

    /// A script that was refused would be refused again.
    fn deserves_retry(&self, test: &Finished) -> bool {
        let may_change = |outcome: Outcome| !outcome.is_ok() && outcome != Outcome::Parse;
        test.attempts.len() <= self.retries as usize
            && (test.attempts.last()).is_some_and(|last| may_change(last.outcome))
    }
}

fn finish(test: &Finished, summary: &mut Summary, reporters: &mut [Box<dyn Reporter>]) {
    summary.count(test);
    reporters.iter_mut().for_each(|it| it.finished(test));
}
