//! The text that installs the agent when it is typed at TempleOS's shell.

const COMMENTED: &str = include_str!("agent.hc");

const FILE: &str = "~/VmlabAgt.HC";

/// The source's bytes in each statement. The shell's editor slows down on long lines.
const PIECE: usize = 240;

/// Until its PS/2 mouse has raised an interrupt, which it never does beside a tablet, TempleOS polls
/// for it, and now and then takes a byte of the keyboard's.
const STOP_LOSING_KEYS: &str = "ms_hard.irqs_working=TRUE;";

/// `A` adds to the buffer, and to a sum like [`checksum`].
const GATHER: &str =
    "I64 vn=0,vs=0;U0 A(U8 *s){while(*s){vs=(vs*31+*s)&0xFFFFFFF;va[vn++]=*s++;}};";

/// The agent's HolyC source, as the guest gets it.
pub fn agent_source() -> String {
    let lines = COMMENTED.lines().map(str::trim_start);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with("//"));
    code.flat_map(|line| [line, "\n"]).collect()
}

/// The keys that write the agent's source to `~/VmlabAgt.HC`, have it started at every boot, and
/// start it now. A source that has not arrived whole is not written, since it would stop each boot.
pub fn install_script() -> String {
    let source = agent_source();
    let (size, sum) = (source.len(), checksum(&source));
    let mut script = format!("{STOP_LOSING_KEYS}\nU8 *va=CAlloc(2*{size});{GATHER}\n");
    for piece in source.as_bytes().chunks(PIECE) {
        let escaped = piece.iter().flat_map(|byte| match byte {
            b'\n' => vec!['\\', 'n'],
            b'"' | b'\\' => vec!['\\', char::from(*byte)],
            _ => vec![char::from(*byte)],
        });
        script += &format!("A(\"{}\");\n", String::from_iter(escaped));
    }
    // An exception drops the rest of its line. The compiler reads one token ahead, so without the
    // second semicolon it would open the file before that is written.
    script
        + &format!("if(vs!={sum}){{\"Keys were lost. Type the agent again.\\n\";throw;}}")
        + &format!("FileWrite(\"{FILE}\",va,vn);;#include \"{FILE}\";VmlabAgentInstall;\n")
}

fn checksum(source: &str) -> u64 {
    (source.bytes()).fold(0, |sum, byte| (sum * 31 + u64::from(byte)) & 0xfff_ffff)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The value of a string literal, for the escapes that HolyC shares with C.
    fn unquote(literal: &str) -> String {
        let (mut value, mut letters) = (String::new(), literal.chars());
        while let Some(letter) = letters.next() {
            assert_ne!(letter, '"', "the literal ends early: {literal}");
            value.push(match (letter == '\\').then(|| letters.next()) {
                None => letter,
                Some(Some('n')) => '\n',
                Some(Some(plain @ ('"' | '\\'))) => plain,
                Some(other) => panic!("unknown escape {other:?} in {literal}"),
            });
        }
        value
    }

    #[test]
    fn the_script_is_short_and_typeable_and_opens_no_editor_command() {
        let script = install_script();
        assert!(script.len() < 4000, "{} keys", script.len());
        rigline_display::check_typeable(&script).unwrap();
        assert!(!script.contains(['$', '\t']));
    }

    #[test]
    fn the_sum_shows_any_lost_key() {
        let source = agent_source();
        let whole = checksum(&source);
        for lost in 0..source.len() {
            let rest = [&source[..lost], &source[lost + 1..]].concat();
            assert_ne!(checksum(&rest), whole, "{lost}");
        }
    }

    #[test]
    fn the_script_rebuilds_the_source_exactly_and_then_installs_it() {
        let (script, source) = (install_script(), agent_source());
        let lines = Vec::from_iter(script.split_inclusive('\n'));
        let [_, _, pieces @ .., last] = &lines[..] else {
            panic!("{script}");
        };
        let value = |line: &&str| Some(unquote(line.strip_prefix("A(\"")?.strip_suffix("\");\n")?));
        let rebuilt: Option<String> = pieces.iter().map(value).collect();
        assert_eq!(rebuilt.as_ref(), Some(&source));

        let (guard, install) = last.split_once("throw;}").unwrap();
        assert!(guard.starts_with(&format!("if(vs!={})", checksum(&source))));
        assert_eq!(
            install,
            "FileWrite(\"~/VmlabAgt.HC\",va,vn);;#include \"~/VmlabAgt.HC\";VmlabAgentInstall;\n"
        );
        assert!(source.contains("U0 VmlabAgentInstall()") && !source.contains("//"));
    }
}
