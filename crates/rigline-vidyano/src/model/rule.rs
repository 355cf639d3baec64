//! How many rows must be selected for an action: `=1`, `>=1`, `1<X<=3`.

use std::cmp::Ordering::{self, Equal, Greater, Less};

/// Longer operators come first.
const OPERATORS: [(&str, &[Ordering]); 6] = [
    ("<=", &[Less, Equal]),
    (">=", &[Greater, Equal]),
    ("!=", &[Less, Greater]),
    ("<", &[Less]),
    (">", &[Greater]),
    ("=", &[Equal]),
];

#[derive(Debug, Clone, Default)]
pub(crate) struct Rule(Vec<Part>);

#[derive(Debug, Clone)]
struct Part {
    bound: i64,
    allowed: &'static [Ordering],
    /// Whether the bound stands left of the operator.
    is_mirrored: bool,
}

impl Rule {
    /// A part that says nothing is true.
    pub fn parse(text: &str) -> Self {
        let part = |part: &str| {
            let (operator, allowed) = OPERATORS.iter().find(|(it, _)| part.contains(it))?;
            let (left, right) = part.split_once(operator)?;
            let is_mirrored = !left.is_empty();
            let bound = if is_mirrored { left } else { right }.parse().ok()?;
            Some(Part {
                bound,
                allowed,
                is_mirrored,
            })
        };
        Self(
            text.replace(' ', "")
                .split(['X', 'x'])
                .filter_map(part)
                .collect(),
        )
    }

    pub fn holds(&self, count: usize) -> bool {
        self.0.iter().all(|part| {
            let order = i64::try_from(count).unwrap_or(i64::MAX).cmp(&part.bound);
            part.allowed.contains(&if part.is_mirrored {
                order.reverse()
            } else {
                order
            })
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::Rule;

    proptest! {
        #[test]
        fn rules_mean_what_they_say(low in 0..5_usize, high in 0..5_usize, count in 0..6_usize) {
            let holds = |text: String| Rule::parse(&text).holds(count);
            prop_assert_eq!(holds(format!("{low} < x <= {high}")), low < count && count <= high);
            prop_assert_eq!(holds(format!("{high}>=X!={low}")), high >= count && count != low);
            prop_assert_eq!(holds(format!("={low}")), count == low);
            prop_assert_eq!(holds(format!(">{low}")), count > low);
            let without_operator = holds(format!("{low}X"));
            prop_assert!(without_operator);
        }
    }
}
