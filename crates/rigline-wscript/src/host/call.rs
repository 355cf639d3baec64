//! Host functions, and what they can learn of the call that they serve.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use super::{FromScript, Handle, IntoScript, Value};
use crate::run::Run;
use crate::source::{Place, Span};

/// The script call that a host function is serving. All that the script printed has been written.
pub struct Call<'c, 'r> {
    pub(crate) run: &'c mut Run<'r>,
    pub(crate) span: Span,
}

impl Call<'_, '_> {
    /// Where in the script the call is.
    pub fn place(&self) -> Place {
        self.run.program.sources.place(self.span)
    }

    /// Writes to the run's output, as `print` does.
    pub fn print(&mut self, text: &str) -> Result<(), Abort> {
        if let Some(tell) = &mut self.run.on_print {
            tell(self.run.program.sources.place(self.span));
        }
        let written = self
            .run
            .output
            .write_all(text.as_bytes())
            .and_then(|()| self.run.output.flush());
        written.map_err(|error| Abort::Fault(crate::vm::Trap::Output(error).to_string()))
    }

    /// An environment variable as the script sees it, after its calls of `process::set_env`.
    pub fn env(&self, name: &str) -> Option<String> {
        self.run
            .environment
            .get(name)
            .cloned()
            .or_else(|| std::env::var(name).ok())
    }

    /// Fails once the run's interrupt flag is set. The run also stops by itself when the function
    /// returns.
    pub fn check_interrupt(&self) -> Result<(), Abort> {
        if self.run.interrupt.load(Ordering::Relaxed) {
            Err(Abort::Interrupted)
        } else {
            Ok(())
        }
    }
}

/// Ends the run from inside a host function. A script cannot catch it.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Abort {
    /// A fault with this message, at the calling line.
    Fault(String),
    /// What `process::exit` does.
    Exit(i64),
    /// What the interrupt flag does.
    Interrupted,
}

/// What a host function can return: any [`IntoScript`] value, or a `Result` of one and an
/// [`Abort`].
pub trait Returns {
    /// What the script gets.
    type Given: IntoScript;

    /// The value, or the end of the run.
    fn into_result(self) -> Result<Self::Given, Abort>;
}

impl<T: IntoScript> Returns for T {
    type Given = T;

    fn into_result(self) -> Result<T, Abort> {
        Ok(self)
    }
}

impl<T: IntoScript> Returns for Result<T, Abort> {
    type Given = T;

    fn into_result(self) -> Self {
        self
    }
}

/// A Rust function or closure of the form `Fn(&mut Call, A, B, …) -> R`, with `N` script
/// parameters.
pub trait HostFunction<Args, const N: usize>: Send + Sync + 'static {
    /// The script types of the parameters and of the result.
    fn types(&self) -> ([String; N], String);

    /// Converts the arguments, runs the function and converts its result.
    fn call(&self, call: &mut Call<'_, '_>, args: Vec<Value>) -> Result<Value, Abort>;
}

/// A Rust function or closure of the form `Fn(&mut Call, &H, A, B, …) -> R`.
pub trait HostMethod<H, Args, const N: usize>: Send + Sync + 'static {
    /// The script types of the parameters after `self`, and of the result.
    fn types(&self) -> ([String; N], String);

    /// As for a function. The receiver is the first argument.
    fn call(&self, call: &mut Call<'_, '_>, args: Vec<Value>) -> Result<Value, Abort>;
}

fn take<T: FromScript>(args: &mut impl Iterator<Item = Value>) -> Result<T, Abort> {
    args.next()
        .and_then(T::from_script)
        .ok_or_else(|| Abort::Fault(format!("the host cannot take this `{}`", T::type_name())))
}

macro_rules! arities {
    ($($n:literal: $($arg:ident)*;)+) => {$(
        arities!(@impl HostFunction[] $n [] $($arg)*);
        arities!(@impl HostMethod[H] $n [&H] $($arg)*);
    )+};
    (@impl $name:ident [$($handle:ident)?] $n:literal [$($receiver:ty)?] $($arg:ident)*) => {
        impl<Run, R: Returns, $($handle: Handle,)? $($arg: FromScript),*>
            $name<$($handle,)? ($($arg,)*), $n> for Run
        where
            Run: Fn(&mut Call<'_, '_>, $($receiver,)? $($arg),*) -> R + Send + Sync + 'static,
        {
            fn types(&self) -> ([String; $n], String) {
                ([$($arg::type_name()),*], <R::Given as super::ScriptType>::type_name())
            }

            fn call(&self, call: &mut Call<'_, '_>, args: Vec<Value>) -> Result<Value, Abort> {
                let _args = &mut args.into_iter();
                let result = self(call, $(&*take::<Arc<$handle>>(_args)?,)? $(take::<$arg>(_args)?),*);
                result.into_result().map(IntoScript::into_script)
            }
        }
    };
}

arities! {
    0: ;
    1: A;
    2: A B;
    3: A B C;
    4: A B C D;
    5: A B C D E;
    6: A B C D E F;
}
