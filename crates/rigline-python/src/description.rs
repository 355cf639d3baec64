//! From a constructor's arguments to a machine's description.

use std::net::Ipv4Addr;
use std::path::PathBuf;
use std::sync::Arc;

use ipnet::{Ipv4Net, Ipv4Subnets};
use pyo3::prelude::*;
use rigline::lab::network::{Config, Network, parse_cidr};
use rigline::steps::Inputs;
use rigline::{Engine, Net, Setting, Spec};

use crate::failure::{Attempt, Class, Failure};

/// What SmolVM gives a machine that asks for nothing.
const USUAL_MEMORY_MIB: u32 = 512;

#[derive(FromPyObject)]
pub struct Description {
    /// `BOOT`'s keys.
    keys: Vec<(String, String)>,
    /// Where relative paths start.
    folder: PathBuf,
    /// What set-ups read as `--var`.
    variables: Vec<(String, String)>,
    /// The only addresses outside that the guest reaches.
    allowed_cidrs: Option<Vec<String>>,
    pub data_dir: Option<PathBuf>,
}

impl Description {
    pub fn into_spec(self, name: &str, engine: &Engine) -> Attempt<Spec> {
        let settings = Vec::from_iter(self.keys.into_iter().map(|(key, value)| {
            let folder = self.folder.clone();
            Setting { key, value, folder }
        }));
        let inputs = Inputs {
            vars: self.variables,
            ..Inputs::from_process()
        };
        let described = rigline::describe(&settings, &inputs, engine);
        let mut spec = described.map_err(|problem| Failure::of(Class::Validation, problem))?;
        spec.check()
            .map_err(|problem| Failure::new(Class::Validation, problem))?;
        spec.name = Some(name.to_owned());
        if spec.is_default_guest() {
            spec.memory_mib.get_or_insert(USUAL_MEMORY_MIB);
        }
        if let Some(cidrs) = self.allowed_cidrs {
            spec.net = Net::Shared(Arc::new(restricted(name, &cidrs)?));
        }
        Ok(spec)
    }
}

/// NAT with every gap between the allowed ranges blocked.
fn restricted(machine: &str, cidrs: &[String]) -> Attempt<Network> {
    let allowed: Result<Vec<_>, _> = cidrs.iter().map(|cidr| parse_cidr(cidr)).collect();
    let allowed = allowed.map_err(|error| Failure::new(Class::Validation, error))?;
    let config = Config::nat(machine);
    let own = config.segments()[0].clone();
    let network = Network::start(config)?;
    let segment = network.segment(&own.name)?;
    let block = |first: u32, last: u32| {
        Ipv4Subnets::new(first.into(), last.into(), 0)
            .try_for_each(|gap| segment.block(&gap.to_string()).map(drop))
    };
    let mut next = Some(0);
    for range in Ipv4Net::aggregate(&[allowed, vec![own.subnet]].concat()) {
        if let Some((first, last)) = next.zip(range.network().to_bits().checked_sub(1)) {
            block(first, last)?;
        }
        next = range.broadcast().to_bits().checked_add(1);
    }
    if let Some(first) = next {
        block(first, Ipv4Addr::BROADCAST.to_bits())?;
    }
    Ok(network)
}
