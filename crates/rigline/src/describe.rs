//! Turns `BOOT`'s keys into a machine's description, set-up scripts included.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use rigline_report::Diagnostic;
use rigline_steps::Inputs;

use crate::steps::StepSetup;
use crate::wscript::WscriptSetup;
use crate::{Engine, Kind, SettingError, Spec};

/// How many set-ups may build on one another.
const DEEPEST_SETUP: usize = 16;

pub(crate) const SETUP: &str = "setup";

/// One `key=value` of a machine's description.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Setting {
    /// One of [`Setting::keys`].
    pub key: String,
    /// Its value.
    pub value: String,
    /// Where a relative path in the value starts.
    pub folder: PathBuf,
}

impl Setting {
    /// Every key.
    pub fn keys() -> Vec<&'static str> {
        [Spec::KEYS, &[SETUP]].concat()
    }

    /// The keys that may be given more than once.
    pub fn repeatable_keys() -> Vec<&'static str> {
        [Spec::REPEATABLE_KEYS, &[SETUP]].concat()
    }

    /// Refuses more than one root among these keys, whatever their values and the other keys are.
    pub(crate) fn check_roots<'a>(keys: impl Iterator<Item = &'a str>) -> Result<(), Diagnostic> {
        let mut spec = Spec::default();
        for key in keys.filter(|key| ["image", "rootfs", "container"].contains(key)) {
            let _ = spec.set(key, "any", Path::new(""));
        }
        (spec.check()).map_err(|error| Diagnostic::new("parse-invalid-value", format!("{error}.")))
    }

    /// Checks a value without looking at any file.
    pub fn check(key: &str, value: &str) -> Result<(), SettingError> {
        match key {
            SETUP => Ok(()),
            _ => Spec::default().set(key, value, Path::new("")),
        }
    }
}

/// The machine that `settings` describe. Set-ups are given `inputs`.
///
/// A set-up that starts with a `BOOT` of its own brings that description along, and `settings`
/// then add to it or override it.
pub fn describe(
    settings: &[Setting],
    inputs: &Inputs,
    engine: &Engine,
) -> Result<Spec, Diagnostic> {
    let mut spec = Spec::default();
    apply(&mut spec, settings, inputs, engine, 0).map(|()| spec)
}

fn apply(
    spec: &mut Spec,
    settings: &[Setting],
    inputs: &Inputs,
    engine: &Engine,
    depth: usize,
) -> Result<(), Diagnostic> {
    for Setting { value, folder, .. } in settings.iter().filter(|setting| setting.key == SETUP) {
        if depth == DEEPEST_SETUP {
            let message = format!("Set-ups are nested more than {DEEPEST_SETUP} deep at {value}.");
            let hint = "Check that no set-up names itself, directly or through another.";
            return Err(Diagnostic::new("resolve-setup", message).hint(hint));
        }
        let script = folder.join(value);
        if Kind::of(&script, &[]) == Some(Kind::Wscript) {
            let setup = WscriptSetup::new(script, inputs.clone(), engine.clone())?;
            spec.setups.push(Arc::new(setup));
            continue;
        }
        let setup = StepSetup::new(script, inputs.clone(), engine.clone());
        let (own_settings, own_inputs) = setup.own_boot()?;
        apply(spec, &own_settings, &own_inputs, engine, depth + 1)?;
        spec.setups.push(Arc::new(setup));
    }
    for Setting { key, value, folder } in settings.iter().filter(|setting| setting.key != SETUP) {
        (spec.set(key, value, folder)).map_err(|error| {
            Diagnostic::new("parse-invalid-value", format!("{key}={value}: {error}."))
        })?;
    }
    Ok(())
}
