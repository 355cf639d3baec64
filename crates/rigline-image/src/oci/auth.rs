//! Docker's stored credentials, and a registry's demand for them.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;

use super::ContainerFault;

pub(super) fn docker_config() -> Option<PathBuf> {
    let folder = env::var_os("DOCKER_CONFIG").map(PathBuf::from);
    Some(
        folder
            .or_else(|| Some(env::home_dir()?.join(".docker")))?
            .join("config.json"),
    )
}

/// The `Authorization` header for a registry, if the user has logged in to it.
pub(super) fn basic(config: &Path, registry: &str) -> Result<Option<String>, ContainerFault> {
    #[derive(Deserialize)]
    struct Config {
        #[serde(default)]
        auths: HashMap<String, Login>,
    }
    #[derive(Deserialize)]
    struct Login {
        auth: Option<String>,
        username: Option<String>,
        password: Option<String>,
    }
    let unusable = |reason: String| ContainerFault::Credentials {
        path: config.into(),
        reason,
    };
    let text = match fs::read(config) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
        text => text.map_err(|error| unusable(error.to_string()))?,
    };
    // The parser's own message could quote a password.
    let parsed: Config = serde_json::from_slice(&text)
        .map_err(|error| unusable(format!("line {} is malformed", error.line())))?;
    let mut logins = parsed
        .auths
        .into_iter()
        .filter(|(key, _)| host_of(key) == host_of(registry));
    let encoded = logins.find_map(|(_, login)| {
        let joined =
            || Some(BASE64_STANDARD.encode(format!("{}:{}", login.username?, login.password?)));
        login.auth.filter(|auth| !auth.is_empty()).or_else(joined)
    });
    Ok(encoded.map(|encoded| format!("Basic {encoded}")))
}

fn host_of(key: &str) -> &str {
    let rest = key.split_once("://").map_or(key, |(_, rest)| rest);
    match rest.split('/').next().unwrap_or(rest) {
        "index.docker.io" | "registry-1.docker.io" => "docker.io",
        host => host,
    }
}

/// The parameters of a `WWW-Authenticate: Bearer …` header.
pub(super) fn bearer_challenge(header: &str) -> Option<HashMap<String, &str>> {
    let (_, mut rest) = header
        .split_once(' ')
        .filter(|(scheme, _)| scheme.eq_ignore_ascii_case("bearer"))?;
    let mut parameters = HashMap::new();
    while let Some((name, after)) = rest.split_once('=') {
        let value;
        (value, rest) = match after.strip_prefix('"') {
            Some(quoted) => quoted.split_once('"')?,
            None => after.split_once(',').unwrap_or((after, "")),
        };
        parameters.insert(name.trim_matches([',', ' ']).to_ascii_lowercase(), value);
    }
    Some(parameters)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn quoted_values_keep_their_commas(realm in "[^\"]*", scope in "[a-z:,= ]*") {
            let header = format!("Bearer Realm=\"{realm}\", service=hub,scope=\"{scope}\"");
            let found = bearer_challenge(&header).unwrap();
            prop_assert_eq!([found["realm"], found["service"], found["scope"]], [&realm, "hub", &scope]);
        }
    }
}
