//! Takes DolDoc's commands, such as `$RED$`, out of printed text.

/// Past this, a dollar sign is taken to have opened no command.
const LONGEST_COMMAND: usize = 4096;

/// The commands, and then the colours.
const NAMES: &str = "TX CR SR TB PB CU MK PT CL PL LM RM HD FO ID FG BG FD BD WW HL BK IV UL SX SY \
                     CM AN LK BT DA CB LS MA MU HX TR SP IB IS SO HC ER \
                     BLACK BLUE GREEN CYAN RED PURPLE BROWN LTGRAY DKGRAY LTBLUE LTGREEN LTCYAN \
                     LTRED LTPURPLE YELLOW WHITE";

/// Holds what may be a command, from its dollar sign on.
#[derive(Default)]
pub(crate) struct Markup(Vec<u8>);

impl Markup {
    /// Adds to `text` what `byte` shows, as far as that is known yet.
    pub fn push(&mut self, byte: u8, text: &mut Vec<u8>) {
        let has_name = self.has_name(byte);
        match byte {
            b'$' if self.0.is_empty() => self.0.push(byte),
            b'$' if self.0.len() == 1 => self.finish(text),
            b'$' if has_name => text.extend(label(&std::mem::take(&mut self.0))),
            _ if self.0.is_empty() => text.push(byte),
            _ if self.0.len() < LONGEST_COMMAND && (has_name || byte.is_ascii_uppercase()) => {
                self.0.push(byte);
            }
            _ => {
                self.finish(text);
                self.push(byte, text);
            }
        }
    }

    /// Whether what is held, with `next` after it, starts with a whole name.
    fn has_name(&self, next: u8) -> bool {
        let held = self.0.get(1..).unwrap_or_default();
        let length = held.iter().take_while(|it| it.is_ascii_uppercase()).count();
        b"$,+-".contains(held.get(length).unwrap_or(&next))
            && (length < held.len() || NAMES.split(' ').any(|name| name.as_bytes() == held))
    }

    /// What was held is no command after all.
    pub fn finish(&mut self, text: &mut Vec<u8>) {
        text.append(&mut self.0);
    }
}

/// The text that a link, button or the like shows: its first argument, if that is a string.
fn label(command: &[u8]) -> Vec<u8> {
    let arguments = command.splitn(2, |byte| *byte == b',').nth(1);
    let first = arguments.map(|it| it.strip_prefix(b"T=").unwrap_or(it));
    let quoted = first.and_then(|it| it.strip_prefix(b"\""));
    let (mut bytes, mut label) = (quoted.unwrap_or_default().iter(), Vec::new());
    while let Some(byte) = bytes.next().filter(|byte| **byte != b'"') {
        label.push(match (*byte == b'\\').then(|| bytes.next()).flatten() {
            Some(b'n') => b'\n',
            Some(b'd') => b'$',
            escaped => *escaped.unwrap_or(byte),
        });
    }
    label
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn plain(printed: &str) -> String {
        let (mut markup, mut text) = (Markup::default(), Vec::new());
        printed.bytes().for_each(|it| markup.push(it, &mut text));
        markup.finish(&mut text);
        String::from_utf8(text).unwrap()
    }

    #[test]
    fn commands_go_and_their_labels_stay() {
        for (printed, shown) in [
            ("$LTRED$$BK,1$ERROR:$FG$$BK,0$ no", "ERROR: no"),
            (r#"at $LK,"a.HC,3",A="FL:C:/a.HC,3"$."#, "at a.HC,3."),
            ("$MA,T=\"Directory\",LM=\"Dir;\n\"$ of", "Directory of"),
            (r#"$TX+CX,"a \"b\" \d\n"$"#, "a \"b\" $\n"),
            (r#"$AN,"",A="x"$$CM,1,2$"#, ""),
            ("$5, $A$RED$ or $US 6", "$5, $A or $US 6"),
            ("$HOME/bin:$PATH,\n$ID $X", "$HOME/bin:$PATH,\n$ID $X"),
        ] {
            assert_eq!(plain(printed), shown);
        }
    }

    #[test]
    fn a_command_that_never_ends_is_let_through() {
        let (mut markup, mut text) = (Markup::default(), Vec::new());
        let printed = format!("$TX,{}", "c".repeat(2 * LONGEST_COMMAND));
        printed.bytes().for_each(|it| markup.push(it, &mut text));
        assert_eq!(text, printed.as_bytes());
    }

    proptest! {
        #[test]
        fn escaped_text_survives_between_commands(
            parts in prop::collection::vec(("[ -~\n$$]{0,20}", "(FG|BK|RED|LTBLUE)(,[0-9]{1,2})?"), 0..8),
        ) {
            let printed = |(text, command): &(String, String)| {
                format!("{}${command}$", text.replace('$', "$$"))
            };
            let shown = String::from_iter(parts.iter().map(|(text, _)| text.as_str()));
            prop_assert_eq!(plain(&String::from_iter(parts.iter().map(printed))), shown);
        }
    }
}
