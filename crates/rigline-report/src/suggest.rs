//! Near misses for a name that is not known.

const MOST_SUGGESTIONS: usize = 3;

/// Edit distance takes quadratic time, and nobody types a name longer than this.
const LONGEST_NAME: usize = 256;

/// `Did you mean 'A'?` or `Did you mean one of: 'A', 'B'?`, if any of `known` is close to `name`.
pub fn did_you_mean(name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Option<String> {
    match suggestions(name, known).as_slice() {
        [] => None,
        [only] => Some(format!("Did you mean '{only}'?")),
        several => Some(format!("Did you mean one of: '{}'?", several.join("', '"))),
    }
}

/// Up to three of `known` that are close to `name` when case is ignored, closest first.
pub fn suggestions(name: &str, known: impl IntoIterator<Item: AsRef<str>>) -> Vec<String> {
    let length = name.chars().count();
    if length > LONGEST_NAME {
        return Vec::new();
    }
    let reach = (length / 3).max(2);
    let name = name.to_lowercase();
    let rank = |candidate: &str| {
        let gap = candidate.chars().count().abs_diff(length);
        let distance =
            (gap <= reach).then(|| strsim::levenshtein(&name, &candidate.to_lowercase()))?;
        (distance <= reach).then(|| (distance, gap, candidate.to_owned()))
    };
    let mut close: Vec<_> = known.into_iter().filter_map(|c| rank(c.as_ref())).collect();
    close.sort();
    close.dedup();
    close.truncate(MOST_SUGGESTIONS);
    close.into_iter().map(|(_, _, name)| name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn orders_by_distance_then_length_then_name() {
        let known = ["SEND", "SAVED", "save", "SANE", "SAFER", "UPLOAD"];
        assert_eq!(suggestions("Safe", known), ["SANE", "save", "SAFER"]);
    }

    #[test]
    fn words_the_hint_by_the_number_of_near_misses() {
        assert_eq!(did_you_mean("zzzz", ["EXEC"]), None);
        assert_eq!(
            did_you_mean("exce", ["EXEC"]).unwrap(),
            "Did you mean 'EXEC'?"
        );
        assert_eq!(
            did_you_mean("cat", ["cut", "bat"]).unwrap(),
            "Did you mean one of: 'bat', 'cut'?"
        );
    }
}
