//! The common ones among .NET's format strings.

use jiff::civil::DateTime;
use rust_decimal::{Decimal, RoundingStrategy};

use super::Culture;

/// A date in a custom pattern such as `d MMMM yyyy HH:mm`. `offset` is in minutes.
pub(super) fn date(moment: DateTime, offset: i32, pattern: &str, culture: &Culture) -> String {
    let (mut text, mut rest) = (String::new(), pattern);
    while let Some(letter) = rest.chars().next() {
        let after = rest.trim_start_matches(letter);
        let (run, width) = (&rest[..rest.len() - after.len()], rest.len() - after.len());
        rest = after;
        let number = |number: i32| format!("{number:0width$}");
        let month = || {
            culture
                .months
                .split(' ')
                .nth(moment.month() as usize - 1)
                .unwrap_or_default()
        };
        let fraction = || format!("{:09}", moment.subsec_nanosecond())[..width.min(7)].to_owned();
        let piece = match (letter, width) {
            ('d', ..=2) => number(moment.day().into()),
            ('d', 3) => moment.strftime("%a").to_string(),
            ('d', _) => moment.strftime("%A").to_string(),
            ('M', ..=2) => number(moment.month().into()),
            ('M', 3) => month().chars().take(3).collect(),
            ('M', _) => month().into(),
            ('y', ..=2) => number((moment.year() % 100).into()),
            ('y', _) => number(moment.year().into()),
            ('H', _) => number(moment.hour().into()),
            ('h', _) => number(((moment.hour() + 11) % 12 + 1).into()),
            ('m', _) => number(moment.minute().into()),
            ('s', _) => number(moment.second().into()),
            ('t', _) => moment.strftime("%p").to_string(),
            ('f', _) => fraction(),
            ('F', _) => {
                let digits = fraction().trim_end_matches('0').to_owned();
                if digits.is_empty() && text.ends_with('.') {
                    text.pop();
                }
                digits
            }
            ('z', _) => {
                let sign = if offset < 0 { '-' } else { '+' };
                format!("{sign}{:02}:{:02}", offset.abs() / 60, offset.abs() % 60)
            }
            ('\'', 1) => {
                let quoted;
                (quoted, rest) = rest.split_once('\'').unwrap_or((rest, ""));
                quoted.into()
            }
            ('\\', _) => String::new(),
            _ => run.into(),
        };
        text += &piece;
    }
    text
}

/// A number in a format such as `N2` or `#,##0.00 kg`, if it is one of those.
pub(super) fn number(number: Decimal, format: &str, culture: &Culture) -> Option<String> {
    let (letter, precision) = format.split_at_checked(1)?;
    let zeros = match precision {
        "" => Some("00".to_owned()),
        count => count
            .parse::<u8>()
            .ok()
            .map(|count| "0".repeat(count.into())),
    };
    let pattern = match (&*letter.to_ascii_uppercase(), zeros) {
        ("F", Some(zeros)) => format!("0.{zeros}"),
        ("N", Some(zeros)) => format!("#,0.{zeros}"),
        ("P", Some(zeros)) => format!("#,0.{zeros}%"),
        ("C", Some(zeros)) => culture.money.replace('n', &format!("#,0.{zeros}")),
        ("D", Some(zeros)) if !precision.is_empty() => zeros,
        _ => format.to_owned(),
    };
    let (prefix, rest) = pattern.split_at(pattern.find(['0', '#'])?);
    let suffix = rest.trim_start_matches(['0', '#', ',', '.']);
    let digits = &rest[..rest.len() - suffix.len()];
    let (whole_digits, fraction_digits) = digits.split_once('.').unwrap_or((digits, ""));
    let scale = if suffix.contains('%') {
        Decimal::ONE_HUNDRED
    } else {
        Decimal::ONE
    };
    let rounded = (number.checked_mul(scale)?).round_dp_with_strategy(
        fraction_digits.len() as u32,
        RoundingStrategy::MidpointAwayFromZero,
    );
    let plain = rounded.abs().normalize().to_string();
    let (whole, fraction) = plain.split_once('.').unwrap_or((&plain, ""));
    let least = |digits: &str| digits.matches('0').count();
    let mut whole = format!(
        "{:0>1$}",
        whole.trim_start_matches('0'),
        least(whole_digits)
    );
    let fraction = format!("{fraction:0<0$}", least(fraction_digits));
    if whole_digits.contains(',') {
        for at in (1..=whole.len().saturating_sub(3)).rev().step_by(3) {
            whole.insert_str(at, culture.group_mark);
        }
    }
    let sign = if rounded < Decimal::ZERO { "-" } else { "" };
    let mark = if fraction.is_empty() {
        ""
    } else {
        culture.decimal_mark
    };
    Some([sign, prefix, &whole, mark, &fraction, suffix].concat())
}
