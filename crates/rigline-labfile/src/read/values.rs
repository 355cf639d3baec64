//! From literals to the types of the model.

use std::net::{IpAddr, Ipv4Addr};
use std::path::PathBuf;
use std::time::Duration;

use rigline_network::{Endpoint, Ipv4Net, Mac, Protocol, parse_cidr, parse_ip};
use rigline_report::Diagnostic;

use crate::problems::{invalid, reworded};
use crate::syntax::{Literal, Value};
use crate::{Place, TemplateName};

const LONGEST_LABEL: usize = 63;

pub(crate) trait FromValue: Sized {
    fn from_value(value: &Value) -> Result<Self, Diagnostic>;
}

/// A value and where it stands.
pub(super) struct Placed<T>(pub T, pub Place);

/// A whole number in a range.
pub(super) struct Within<const LEAST: u32, const MOST: u32>(pub u32);

/// A port other than 0.
pub(super) struct Port(pub u16);

/// A number of bytes, of which there is at least one.
pub(super) struct Size(pub u64);

pub(super) struct DnsLabel(pub String);

/// A name that stays inside the folder that it is joined to.
pub(super) struct FileName(pub String);

/// A string or a symbol.
pub(crate) fn word(value: &Value) -> Result<&str, Diagnostic> {
    match &value.literal {
        Literal::Symbol(word) => Ok(word),
        _ => text(value),
    }
}

pub(crate) fn file_name(name: &str) -> Result<String, Diagnostic> {
    let is_odd = |character: char| matches!(character, '/' | '\\') || character.is_control();
    if matches!(name, "" | "." | "..") || name.contains(is_odd) {
        return Err(invalid(format!(
            "'{}' cannot be the name of a file.",
            name.escape_debug()
        )));
    }
    Ok(name.into())
}

fn text(value: &Value) -> Result<&str, Diagnostic> {
    match &value.literal {
        Literal::Text(text) => Ok(text),
        _ => Err(mismatch("a string", value)),
    }
}

fn mismatch(wanted: &str, value: &Value) -> Diagnostic {
    let found = match value.literal {
        Literal::Text(_) => "a string",
        Literal::Symbol(_) => "a symbol",
        Literal::Integer(_) => "a number",
        Literal::Bytes(_) => "a size",
        Literal::Milliseconds(_) => "a time",
        Literal::Boolean(_) => "a boolean",
        Literal::List(_) => "a list",
    };
    invalid(format!("Expected {wanted}, but found {found}."))
}

macro_rules! conversions {
    ($($type:ty: |$value:ident| $conversion:expr;)+) => {
        $(impl FromValue for $type {
            fn from_value($value: &Value) -> Result<Self, Diagnostic> {
                $conversion
            }
        })+
    };
}

conversions! {
    Literal: |value| Ok(value.literal.clone());
    String: |value| text(value).map(Self::from);
    FileName: |value| file_name(text(value)?).map(Self);
    TemplateName: |value| text(value)?.parse();
    Ipv4Addr: |value| parse_ip(text(value)?).map_err(reworded);
    IpAddr: |value| text(value)?.parse().or_else(|_| Ipv4Addr::from_value(value).map(Self::V4));
    Ipv4Net: |value| parse_cidr(text(value)?).map_err(reworded);
    Mac: |value| text(value)?.parse().map_err(reworded);
    Endpoint: |value| text(value)?.parse().map_err(reworded);
    Protocol: |value| word(value)?.parse().map_err(|e| reworded(e).hint("Use tcp, udp or icmp."));
    u16: |value| Within::<0, 65535>::from_value(value).map(|number| number.0 as u16);
    Port: |value| Within::<1, 65535>::from_value(value).map(|number| Self(number.0 as u16));
}

impl FromValue for bool {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        match value.literal {
            Literal::Boolean(boolean) => Ok(boolean),
            _ => Err(mismatch("true or false", value)),
        }
    }
}

impl FromValue for PathBuf {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        match text(value)? {
            "" => Err(invalid("A path cannot be empty.")),
            path => Ok(path.into()),
        }
    }
}

impl FromValue for DnsLabel {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let name = text(value)?;
        let is_label = (1..=LONGEST_LABEL).contains(&name.len())
            && name
                .bytes()
                .all(|byte| byte.is_ascii_alphanumeric() || byte == b'-')
            && name.trim_matches('-') == name;
        is_label.then(|| Self(name.into())).ok_or_else(|| {
            invalid(format!("The name '{name}' is not a DNS label."))
                .hint("Use up to 63 letters, digits and hyphens, with no hyphen at either end.")
        })
    }
}

impl FromValue for Size {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let (Literal::Bytes(bytes) | Literal::Integer(bytes)) = value.literal else {
            return Err(mismatch("a size such as 512MiB", value));
        };
        match i64::try_from(bytes) {
            Ok(bytes @ 1..) => Ok(Self(bytes.unsigned_abs())),
            _ => Err(invalid("A size must be above 0 and below 8388608TiB.")),
        }
    }
}

impl FromValue for Duration {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let Literal::Milliseconds(milliseconds) = value.literal else {
            return Err(mismatch("a time such as 10s", value));
        };
        match u64::try_from(milliseconds).map(Self::from_millis) {
            Ok(time) if time <= Self::from_hours(1000) => Ok(time),
            _ => Err(invalid("A time must be from 0s to 1000h.")),
        }
    }
}

impl<const LEAST: u32, const MOST: u32> FromValue for Within<LEAST, MOST> {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        let Literal::Integer(number) = value.literal else {
            return Err(mismatch("a number", value));
        };
        let fitting = u32::try_from(number)
            .ok()
            .filter(|n| (LEAST..=MOST).contains(n));
        (fitting.map(Self))
            .ok_or_else(|| invalid(format!("{number} is out of the range {LEAST} to {MOST}.")))
    }
}

impl<T: FromValue> FromValue for Placed<T> {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        T::from_value(value).map(|converted| Self(converted, value.place))
    }
}

impl<T: FromValue> FromValue for Vec<T> {
    fn from_value(value: &Value) -> Result<Self, Diagnostic> {
        match &value.literal {
            Literal::List(values) => values.iter().map(T::from_value).collect(),
            _ => Err(mismatch("a list in [ ]", value)),
        }
    }
}
