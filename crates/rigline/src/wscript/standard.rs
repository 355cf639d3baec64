//! The standard modules that reach the host, as a run has them.
//!
//! A host's module takes the place of the standard one of its name. Ours keep track of what a
//! script reads and starts, and leave the rest to the originals.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;
use rigline_terminal::Exit;
use rigline_wscript::{
    Abort, Call, FromScript, Host, IntoScript, Program, Returned, RunError, Value, record,
};

use super::context::{Answer, Context, reworded};
use crate::{Command, Error, Machine, Reads};

/// A path below this is looked up again in the working folder of whoever checks the cache.
const WORKING_FOLDER: &str = "/proc/self/cwd/";

pub(super) fn replace(host: &mut Host, cx: &Arc<Context>) {
    process(host, cx);
    if cx.reads().is_some() {
        files(host, cx);
    }
}

record! {
    /// The standard module's type of this name.
    struct Output {
        status: i64,
        stdout: String,
        stderr: String,
    }
}

fn process(host: &mut Host, cx: &Arc<Context>) {
    let (shared, local) = (Arc::clone(cx), Mutex::new(None));
    host.function(
        "process::run",
        ["program", "args"],
        "",
        move |call: &mut Call, program: String, args: Vec<String>| {
            if shared.setting_up.is_some() {
                return Err(Abort::Fault(
                "a set-up cannot use process::run: what the program read would be unknown, and its \
                 base could go stale"
                    .to_owned(),
            ));
            }
            shared.forbid_caching();
            let command = Command::new(program).args(args);
            let failed = |error: Error| reworded(error.diagnostic(), error.kind.to_string());
            Ok(shared.answer(call, || {
                run(&shared, &mut local.lock(), command).map_err(failed)
            }))
        },
    );
    let environment = Arc::clone(&cx.environment);
    host.function(
        "process::env",
        ["name"],
        "",
        move |_: &mut Call, name: String| environment.get(&name),
    );
    let (shared, check) = (Arc::clone(cx), Original::new("process::set_env"));
    host.function(
        "process::set_env",
        ["name", "value"],
        "",
        move |_: &mut Call, name: String, value: String| {
            let checked = check.call::<()>(&shared, vec![name.clone(), value.clone()]);
            checked.map(|()| shared.environment.set(name, value))
        },
    );
    let (shared, cwd) = (Arc::clone(cx), Original::new("process::cwd"));
    host.function("process::cwd", [], "", move |_: &mut Call| {
        shared
            .reads()
            .inspect(|reads| entry(reads, WORKING_FOLDER.as_ref()));
        cwd.call::<Answer<String>>(&shared, Vec::new())
    });
    let args = cx.args.clone();
    host.function("process::args", [], "", move |_: &mut Call| args.clone());
    host.function("process::exit", ["code"], "", |_: &mut Call, code: i64| {
        Err::<(), _>(Abort::Exit(code))
    });
}

/// The local machine kills what is left of the script's programs when the run ends.
fn run(cx: &Context, local: &mut Option<Machine>, command: Command) -> Result<Output, Error> {
    let local = match local {
        Some(local) => local,
        None => local.insert(cx.engine.local("local", Path::new(""))?),
    };
    let additions = cx.environment.additions().into_iter();
    let command = additions.fold(command, |command, (name, value)| command.env(name, value));
    let output = local.exec(&command, &cx.eventually())?;
    Ok(Output {
        status: match output.ending.exit {
            Exit::Code(code) => code.into(),
            Exit::Signal(_) => -1,
        },
        stdout: output.stdout().into_owned(),
        stderr: output.stderr().into_owned(),
    })
}

fn files(host: &mut Host, cx: &Arc<Context>) {
    let mut fs = Files { host, cx };
    fs.unary::<Answer<String>>(&["read_to_string"], entry);
    fs.unary::<Answer<Vec<i64>>>(&["read_bytes"], entry);
    fs.unary::<Answer<i64>>(&["size"], entry);
    fs.unary::<Answer<f64>>(&["mtime_unix"], entry);
    fs.unary::<Answer<Vec<String>>>(&["list_dir"], entry);
    fs.unary::<Answer<Vec<String>>>(&["walk"], Reads::file);
    fs.unary::<bool>(&["exists", "is_file", "is_dir"], entry);
    fs.binary::<Answer>(&["copy", "rename"], entry);
    fs.binary::<Answer>(&["write", "append"], nothing);
    fs.unary::<Answer>(
        &["create_dir", "create_dir_all", "remove_file", "remove_dir"],
        nothing,
    );
    fs.unary::<Option<String>>(&["parent", "file_name", "ext"], nothing);
    fs.binary::<String>(&["join"], nothing);
}

/// Records what a function reads at the path that is its first argument.
type Recorder = fn(&Reads, &Path);

fn entry(reads: &Reads, path: &Path) {
    reads.entry(path);
    path.canonicalize()
        .iter()
        .for_each(|target| reads.entry(target));
}

fn nothing(_: &Reads, _: &Path) {}

struct Files<'a> {
    host: &'a mut Host,
    cx: &'a Arc<Context>,
}

impl Files<'_> {
    fn unary<T: FromScript + IntoScript + 'static>(&mut self, names: &[&str], recorder: Recorder) {
        for path in names.iter().map(|name| format!("fs::{name}")) {
            let run = recording::<T>(self.cx, &path, recorder);
            (self.host).function(&path, ["path"], "", move |_: &mut Call, path: String| {
                run(vec![path])
            });
        }
    }

    fn binary<T: FromScript + IntoScript + 'static>(&mut self, names: &[&str], recorder: Recorder) {
        for path in names.iter().map(|name| format!("fs::{name}")) {
            let run = recording::<T>(self.cx, &path, recorder);
            let run = move |_: &mut Call, path: String, other: String| run(vec![path, other]);
            self.host.function(&path, ["path", "other"], "", run);
        }
    }
}

fn recording<T: FromScript>(
    cx: &Arc<Context>,
    function: &str,
    recorder: Recorder,
) -> impl Fn(Vec<String>) -> Result<T, Abort> + use<T> {
    let (cx, original) = (Arc::clone(cx), Original::new(function));
    move |args| {
        cx.reads()
            .inspect(|reads| recorder(reads, &Path::new(WORKING_FOLDER).join(&args[0])));
        original.call(&cx, args)
    }
}

/// A standard function that takes strings, reached through a script that does nothing but call it.
struct Original {
    path: String,
    caller: OnceLock<Result<Program, String>>,
}

impl Original {
    fn new(path: &str) -> Self {
        Self {
            path: path.to_owned(),
            caller: OnceLock::new(),
        }
    }

    fn call<T: FromScript>(&self, cx: &Context, args: Vec<String>) -> Result<T, Abort> {
        let caller = self.caller.get_or_init(|| {
            let (path, result) = (&self.path, T::type_name());
            let module = path.split("::").next().unwrap_or_default();
            let passed = Vec::from_iter((0..args.len()).map(|index| format!("args[{index}]"))).join(", ");
            // In `Some`, an `Err` comes back as a value.
            let text = format!("use {module}\nfn it(args: List[string]) -> Option[{result}] {{ Some({path}({passed})) }}");
            Host::new().compile_source("/original.ws", &text).map_err(|errors| errors.to_string())
        });
        let run = caller
            .as_ref()
            .map_err(|errors| Abort::Fault(errors.clone()))?
            .run();
        let given = match run
            .interrupt(cx.cancel.flag())
            .call("it", vec![args.into_script()])
        {
            Ok(Returned::Value(value)) => value,
            Err(RunError::Fault(fault)) if !cx.cancel.is_cancelled() => {
                return Err(Abort::Fault(fault.message));
            }
            _ => Value::Unit,
        };
        Option::from_script(given)
            .flatten()
            .ok_or(Abort::Interrupted)
    }
}
