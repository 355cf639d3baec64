//! Typed values. On the wire every value is text, a service string, or null.

mod culture;
mod moment;
mod picture;

use std::borrow::Cow;
use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use rigline_report::Json;
use rigline_steps::{Typed, Value};
use rust_decimal::Decimal;

pub(crate) use culture::Culture;
pub(crate) use moment::Moment;

/// A service string, read as its attribute's or column's type.
#[derive(Debug, Clone, PartialEq)]
pub(crate) enum Scalar {
    Null,
    Text(String),
    Bool(bool),
    /// `Int32` and `Int64`.
    Integer(i64),
    /// Any other whole type. Vidyano's runner compares these as text, so they have no order.
    OtherInteger(i128),
    Decimal(Decimal),
    Double(f64),
    /// It has no order either.
    Single(f32),
    Moment(Moment),
}

impl Scalar {
    /// Text that does not fit the type is null if the type allows that, and else its default.
    pub fn read(type_name: &str, text: Option<&str>) -> Self {
        let plain = type_name.strip_prefix("Nullable");
        let trimmed = text.unwrap_or_default().trim();
        let whole = |fits: fn(i128) -> bool| {
            let number = trimmed.parse().ok().filter(|&number| fits(number));
            (number.map(Self::OtherInteger), Self::OtherInteger(0))
        };
        let moment = |read: Option<Moment>, default: fn() -> Moment| match (read, plain) {
            (None, None) => (None, Self::Moment(default())),
            _ => (read.map(Self::Moment), Self::Null),
        };
        let (read, default) = match plain.unwrap_or(type_name) {
            "Int32" => (
                trimmed
                    .parse::<i32>()
                    .ok()
                    .map(|it| Self::Integer(it.into())),
                Self::Integer(0),
            ),
            "Int64" => (trimmed.parse().ok().map(Self::Integer), Self::Integer(0)),
            "Byte" => whole(|it| u8::try_from(it).is_ok()),
            "SByte" => whole(|it| i8::try_from(it).is_ok()),
            "Int16" => whole(|it| i16::try_from(it).is_ok()),
            "UInt16" => whole(|it| u16::try_from(it).is_ok()),
            "UInt32" => whole(|it| u32::try_from(it).is_ok()),
            "UInt64" => whole(|it| u64::try_from(it).is_ok()),
            "Decimal" => (
                Value::from(trimmed).to_number().map(Self::Decimal),
                Self::Decimal(Decimal::ZERO),
            ),
            "Double" => (trimmed.parse().ok().map(Self::Double), Self::Double(0.0)),
            "Single" => (trimmed.parse().ok().map(Self::Single), Self::Single(0.0)),
            "Boolean" | "YesNo" => (
                trimmed.to_lowercase().parse().ok().map(Self::Bool),
                Self::Bool(false),
            ),
            "Date" => moment(Moment::date(trimmed), Moment::today),
            "DateTime" => moment(Moment::date_time(trimmed), Moment::now),
            "DateTimeOffset" => moment(Moment::with_offset(trimmed), Moment::now_with_offset),
            "Time" => moment(Moment::time(trimmed), || Moment::Time(0)),
            "Guid" => (guid(trimmed).map(Self::Text), Self::Text(ZERO_GUID.into())),
            "Image" => return Self::Null,
            _ => return text.map_or(Self::Null, |text| Self::Text(text.into())),
        };
        read.unwrap_or(if plain.is_some() { Self::Null } else { default })
    }

    /// The value as the client prints it.
    pub fn service(&self) -> Option<Cow<'_, str>> {
        Some(match self {
            Self::Null => return None,
            Self::Text(text) => text.into(),
            Self::Bool(truth) => Value::Bool(*truth).to_string().into(),
            Self::Integer(number) => number.to_string().into(),
            Self::OtherInteger(number) => number.to_string().into(),
            Self::Decimal(number) => number.to_string().into(),
            Self::Double(number) => round_trip(number, 15).into(),
            Self::Single(number) => round_trip(number, 7).into(),
            Self::Moment(moment) => moment.service().into(),
        })
    }

    pub fn into_value(self, culture: &'static Culture) -> Value {
        match self {
            Self::Null => Value::Null,
            Self::Text(text) => text.into(),
            Self::Bool(truth) => truth.into(),
            Self::Integer(number) => number.into(),
            other => Value::Typed(Arc::new(InCulture(other, culture))),
        }
    }

    /// The value as a culture prints it with a .NET format, such as `N2`, or with none.
    pub fn formatted(&self, format: &str, culture: &Culture) -> String {
        let plain = self.service().unwrap_or_default();
        match self {
            Self::Null | Self::Text(_) | Self::Bool(_) => plain.into(),
            Self::Moment(moment) => moment.formatted(format, culture),
            _ => (self.magnitude())
                .and_then(|number| picture::number(number, format, culture))
                .unwrap_or_else(|| plain.replace('.', culture.decimal_mark)),
        }
    }

    fn magnitude(&self) -> Option<Decimal> {
        let text = self.service()?;
        text.parse()
            .or_else(|_| Decimal::from_scientific(&text))
            .ok()
    }
}

const ZERO_GUID: &str = "00000000-0000-0000-0000-000000000000";

fn guid(text: &str) -> Option<String> {
    let text = text.trim_matches(['{', '}']);
    let shape = text.replace(|digit: char| digit.is_ascii_hexdigit(), "0");
    (shape == ZERO_GUID).then(|| text.to_ascii_lowercase())
}

/// The shortest text that reads back the same, with an exponent where .NET writes one.
fn round_trip(number: &(impl fmt::Display + fmt::LowerExp), digits: i32) -> String {
    let scientific = format!("{number:e}");
    match (scientific.split_once('e')).and_then(|(lead, power)| Some((lead, power.parse().ok()?))) {
        Some((lead, power)) if !(-4..digits).contains(&power) => format!("{lead}E{power:+03}"),
        _ => number.to_string().replace("inf", "Infinity"),
    }
}

#[derive(Debug)]
struct InCulture(Scalar, &'static Culture);

impl fmt::Display for InCulture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.service().unwrap_or_default())
    }
}

impl Typed for InCulture {
    fn shown(&self) -> String {
        self.0.formatted("", self.1)
    }

    fn number(&self) -> Option<Decimal> {
        let is_ordered = matches!(self.0, Scalar::Decimal(_) | Scalar::Double(_));
        self.0.magnitude().filter(|_| is_ordered)
    }

    fn compare(&self, text: &str) -> Option<Ordering> {
        match &self.0 {
            Scalar::Moment(moment) => moment.compare(text),
            _ => None,
        }
    }

    fn json(&self) -> Json {
        match &self.0 {
            Scalar::Moment(moment) => moment.iso().into(),
            _ => (self.to_string().parse()).unwrap_or_else(|_| self.to_string().into()),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn printed(type_name: &str, text: &str) -> Option<String> {
        Scalar::read(type_name, Some(text))
            .service()
            .map(Into::into)
    }

    #[test]
    fn values_print_back_in_the_clients_form() {
        for (type_name, text, expected) in [
            ("Decimal", "1500.50", Some("1500.50")),
            ("Byte", "256", Some("0")),
            ("NullableInt32", "x", None),
            ("Double", "0.0000001", Some("1E-07")),
            ("Double", "0.0001", Some("0.0001")),
            ("Single", "12345678", Some("1.2345678E+07")),
            ("YesNo", "TRUE", Some("True")),
            ("Date", "15-03-2024 10:00", Some("15-03-2024 00:00:00")),
            ("NullableDate", "31-02-2024", None),
            (
                "DateTime",
                "15-03-2024 10:00:01.2500000",
                Some("15-03-2024 10:00:01.25"),
            ),
            (
                "DateTimeOffset",
                "15-03-2024 10:00:01.0 -03:30",
                Some("15-03-2024 10:00:01 -03:30"),
            ),
            ("Time", "14:30", Some("0:14:30:00.0000000")),
            (
                "Guid",
                "AB000000-0000-0000-0000-000000000000",
                Some("ab000000-0000-0000-0000-000000000000"),
            ),
            ("Image", "AAAA", None),
            ("String", " a ", Some(" a ")),
        ] {
            assert_eq!(
                printed(type_name, text).as_deref(),
                expected,
                "{type_name} {text}"
            );
        }
    }

    #[test]
    fn values_are_shown_in_the_apps_culture() {
        for (type_name, text, format, culture, expected) in [
            (
                "Date",
                "07-02-2019",
                "",
                "en-US",
                "2/7/2019 12:00:00\u{202f}AM",
            ),
            (
                "Date",
                "07-02-2019",
                "d MMMM yyyy",
                "nl-BE",
                "7 februari 2019",
            ),
            ("Time", "1:02:03:04.5", "", "en-US", "1.02:03:04.5000000"),
            ("Decimal", "1500.50", "", "de-DE", "1500,50"),
            ("Decimal", "-1500.505", "N2", "en-US", "-1,500.51"),
            ("Decimal", "1500.5", "#,##0.00 kg", "de", "1.500,50 kg"),
            ("Double", "0.256", "P0", "en-US", "26%"),
            ("Int32", "42", "D5", "xx", "00042"),
        ] {
            let shown =
                Scalar::read(type_name, Some(text)).formatted(format, Culture::named(culture));
            assert_eq!(shown, expected);
        }
    }

    proptest! {
        #[test]
        fn printing_is_stable(
            type_name in "Nullable(Int32|UInt64|Decimal|Double|Single|Date|DateTime|DateTimeOffset|Time)",
            text in r"-?[0-9.,E]{0,30}|[0-2][0-9]-[01][0-9]-[0-9]{4}( [012][0-9]:[0-5]0:00(\.[0-9]{1,8})?( [+-][01][0-9]:30)?)?|([0-9]{1,20}:){1,3}[0-9.]{2,5}",
            format in "[NFCPDdMyHhmsftz#0,.' ]{0,6}[0-9]{0,3}",
        ) {
            if let Some(once) = printed(&type_name, &text) {
                prop_assert_eq!(printed(&type_name, &once), Some(once));
            }
            Scalar::read(&type_name, Some(&text)).formatted(&format, Culture::named("fr"));
        }
    }
}
