//! Looks for the template's very pixels, which is how most pictures are on a screen.

use memchr::memmem;

use super::Plane;

/// A row that is all over the screen is not worth following up.
const MOST_TRIES: usize = 256;

/// Whether `template` was seen in `screen`. It may be missed.
pub(super) fn is_evident(template: &Plane, screen: &Plane) -> bool {
    let steps = |&y: &usize| {
        let row = template.row(y);
        let steps = row.iter().zip(&row[1..]);
        steps
            .map(|(left, right)| u32::from(left != right))
            .sum::<u32>()
    };
    let busiest = (0..template.height).max_by_key(steps).unwrap_or(0);
    let rows = screen.height - template.height + 1;
    let pixels = &screen.values[busiest * screen.width..][..rows * screen.width];
    memmem::find_iter(pixels, template.row(busiest))
        .take(MOST_TRIES)
        .any(|index| {
            let (x, top) = (index % screen.width, index / screen.width);
            (0..template.height).all(|y| screen.row(top + y)[x..].starts_with(template.row(y)))
        })
}
