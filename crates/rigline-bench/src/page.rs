//! Keeps the tables in the documentation current.

use std::fs;
use std::path::Path;

use anyhow::Result;

/// Puts `table` between the group's markers. A group that has none gets a section at the end.
pub fn update(page: &Path, group: &str, table: &str) -> Result<()> {
    let updated = with_table(&fs::read_to_string(page)?, group, table);
    Ok(fs::write(page, updated)?)
}

fn with_table(text: &str, group: &str, table: &str) -> String {
    let (open, close) = (format!("<!-- {group} -->"), format!("<!-- /{group} -->"));
    let block = format!("{open}\n\n{table}\n{close}");
    match (text.split_once(&open), text.split_once(&close)) {
        (Some((before, _)), Some((_, after))) => format!("{before}{block}{after}"),
        _ => format!("{text}\n## {group}\n\n{block}\n"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_groups_own_table_changes() {
        let page = |first| with_table(&with_table("# Title\n", "a", first), "b", "other\n");
        assert_eq!(with_table(&page("old\n"), "a", "new\n"), page("new\n"));
    }
}
