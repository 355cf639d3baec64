//! Whether a serial console's output has stopped in mid-line, as it does at a prompt.

/// Enough for a prompt and a kernel message after it.
const LONGEST: usize = 4096;

/// The line that the output has yet to end.
#[derive(Default)]
pub(crate) struct LastLine(Vec<u8>);

impl LastLine {
    /// Takes output, and says whether it has stopped in mid-line. The kernel logs whenever it
    /// likes, and a prompt that it writes after still stands.
    pub fn extend(&mut self, output: &[u8]) -> bool {
        for piece in output.split_inclusive(|byte| *byte == b'\n') {
            self.0.extend(piece);
            self.0.drain(..self.0.len().saturating_sub(LONGEST));
            if piece.ends_with(b"\n") {
                self.0.truncate(prompt_before_kernel_message(&self.0));
            }
        }
        self.0.last().is_some_and(|byte| *byte != b'\r')
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }
}

/// The length of `# ` in `# [    1.835917] tsc: …`, and 0 for any other line.
fn prompt_before_kernel_message(line: &[u8]) -> usize {
    // A shell may ask where the cursor is once it has printed its prompt.
    let is_prompt = |text: &[u8]| {
        text.strip_suffix(b"\x1b[6n")
            .unwrap_or(text)
            .ends_with(b" ")
    };
    let start = (0..line.len()).find(|start| has_timestamp(&line[*start..]));
    start
        .filter(|start| is_prompt(&line[..*start]))
        .unwrap_or(0)
}

fn has_timestamp(text: &[u8]) -> bool {
    let Some(text) = text.strip_prefix(b"[").map(<[u8]>::trim_ascii_start) else {
        return false;
    };
    let digits = |text: &[u8]| text.iter().take_while(|it| it.is_ascii_digit()).count();
    matches!(&text[digits(text)..], [b'.', fraction @ ..]
        if digits(fraction) == 6 && fraction.get(6) == Some(&b']'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_prompt_outlasts_kernel_messages_however_they_are_cut() {
        for (output, is_open) in [
            ("/ # ", true),
            ("/ # [    1.835917] tsc: refined\r\n", true),
            (
                "/ # \x1b[6n[    1.835917] one\r\n[12345.000001] two\r\n",
                true,
            ),
            ("[    1.835917] tsc: refined\r\n", false),
            ("7:[    1.835917] a line of grep's\r\n", false),
            ("/ # [1.5] no timestamp\r\n", false),
            ("/ # ls\r\n", false),
            ("10%\r", false),
        ] {
            for cut in 0..=output.len() {
                let mut line = LastLine::default();
                line.extend(&output.as_bytes()[..cut]);
                let seen = line.extend(&output.as_bytes()[cut..]);
                assert_eq!(seen, is_open, "{output:?} cut at {cut}");
            }
        }
    }
}
