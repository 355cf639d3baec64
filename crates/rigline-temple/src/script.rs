//! The text that installs the agent when it is typed at TempleOS's shell.

const COMMENTED: &str = include_str!("agent.hc");

const FILE: &str = "~/VmlabAgt.HC";

/// The source's bytes in each statement. The shell's editor slows down on long lines.
const PIECE: usize = 240;

/// The agent's HolyC source, as the guest gets it.
pub fn agent_source() -> String {
    let lines = COMMENTED.lines().map(str::trim_start);
    let code = lines.filter(|line| !line.is_empty() && !line.starts_with("//"));
    code.flat_map(|line| [line, "\n"]).collect()
}

/// The keys that write the agent's source to `~/VmlabAgt.HC`, have it started at every boot, and
/// start it now.
pub fn install_script() -> String {
    let source = agent_source();
    let size = source.len();
    let mut script = format!("U8 *va=CAlloc({size}+1);U0 A(U8 *s){{StrCpy(va+StrLen(va),s);}};\n");
    for piece in source.as_bytes().chunks(PIECE) {
        let escaped = piece.iter().flat_map(|byte| match byte {
            b'\n' => vec!['\\', 'n'],
            b'"' | b'\\' => vec!['\\', char::from(*byte)],
            _ => vec![char::from(*byte)],
        });
        script += &format!("A(\"{}\");\n", String::from_iter(escaped));
    }
    script + &format!("FileWrite(\"{FILE}\",va,{size});\n#include \"{FILE}\";VmlabAgentInstall;\n")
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
    fn the_script_rebuilds_the_source_exactly_and_then_installs_it() {
        let (script, source) = (install_script(), agent_source());
        let lines = Vec::from_iter(script.split_inclusive('\n'));
        let [first, pieces @ .., write, install] = &lines[..] else {
            panic!("{script}");
        };
        let value = |line: &&str| Some(unquote(line.strip_prefix("A(\"")?.strip_suffix("\");\n")?));
        let rebuilt: Option<String> = pieces.iter().map(value).collect();
        assert_eq!(rebuilt.as_ref(), Some(&source));

        let size = source.len();
        assert!(first.starts_with(&format!("U8 *va=CAlloc({size}+1);")));
        assert_eq!(*write, format!("FileWrite(\"~/VmlabAgt.HC\",va,{size});\n"));
        assert_eq!(*install, "#include \"~/VmlabAgt.HC\";VmlabAgentInstall;\n");
        assert!(source.contains("U0 VmlabAgentInstall()") && !source.contains("//"));
    }
}
