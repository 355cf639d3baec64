//! Words for the guest's own scripting language: `sh`, or PowerShell.

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::{Exec, Os, Program};

impl Os {
    /// `text` as one literal word.
    pub(crate) fn quote(self, text: &str) -> String {
        match self {
            Self::Unix => format!("'{}'", text.replace('\'', r"'\''")),
            // PowerShell takes typographic quotes for quotes too.
            Self::Windows => {
                let is_quote = |c| matches!(c, '\'' | '\u{2018}'..='\u{201b}');
                let doubled = text
                    .chars()
                    .flat_map(|c| std::iter::repeat_n(c, 1 + usize::from(is_quote(c))));
                format!("'{}'", doubled.collect::<String>())
            }
        }
    }

    /// The command line that runs a script, which stops at its first error.
    pub(crate) fn interpret(self, script: &str) -> Vec<String> {
        match self {
            Self::Unix => words(&["/bin/sh", "-ec", script]),
            Self::Windows => {
                let script = format!(
                    "$ErrorActionPreference='Stop';$ProgressPreference='SilentlyContinue'\n\
                     try {{ {script}\n}} catch {{ [Console]::Error.Write($_.Exception.Message); exit 1 }}"
                );
                let wide: Vec<u8> = script.encode_utf16().flat_map(u16::to_le_bytes).collect();
                let mut argv = words(&[
                    "powershell.exe",
                    "-NoProfile",
                    "-NonInteractive",
                    "-InputFormat",
                    "None",
                ]);
                argv.extend(["-EncodedCommand".into(), BASE64_STANDARD.encode(wide)]);
                argv
            }
        }
    }

    /// The command line for `exec`. The agent itself can neither change folder nor add to the
    /// environment.
    pub(crate) fn launch(self, exec: &Exec) -> Vec<String> {
        let quote = |text: &str| self.quote(text);
        if self == Self::Unix {
            let mut set_up = vec![":".to_owned()];
            set_up.extend(
                exec.cwd
                    .iter()
                    .map(|folder| format!("cd -- {}", quote(folder))),
            );
            set_up.extend(
                exec.env
                    .iter()
                    .map(|(name, value)| format!("export {}={}", quote(name), quote(value))),
            );
            let mut argv = words(&[
                "setsid",
                "/bin/sh",
                "-c",
                include_str!("supervise.sh"),
                "sh",
                &set_up.join(" && "),
            ]);
            match &exec.program {
                Program::Argv(own) => argv.extend_from_slice(own),
                Program::Shell(line) => argv.extend(words(&["/bin/sh", "-c", line])),
            }
            return argv;
        }
        let (program, arguments) = match &exec.program {
            Program::Argv(argv) if exec.cwd.is_none() && exec.env.is_empty() => {
                return argv.clone();
            }
            Program::Argv(argv) => {
                let arguments: Vec<_> = argv
                    .iter()
                    .skip(1)
                    .map(|word| windows_argument(word))
                    .collect();
                (argv.first().map_or("", String::as_str), arguments.join(" "))
            }
            // The agent would escape quotes with backslashes, which cmd does not understand.
            Program::Shell(line) => ("cmd.exe", format!("/d /s /c \"{line}\"")),
        };
        let (program, arguments) = (quote(program), quote(&arguments));
        let mut script = format!(
            "$s=New-Object Diagnostics.ProcessStartInfo;$s.FileName={program};$s.Arguments={arguments};"
        );
        script.extend(
            exec.cwd
                .iter()
                .map(|folder| format!("$s.WorkingDirectory={};", quote(folder))),
        );
        for (name, value) in &exec.env {
            script += &format!("$s.EnvironmentVariables[{}]={};", quote(name), quote(value));
        }
        self.interpret(&(script + "$s.UseShellExecute=$false;$p=[Diagnostics.Process]::Start($s);$p.WaitForExit();exit $p.ExitCode"))
    }

    /// The command line that kills a launched process and its descendants.
    pub(crate) fn kill(self, pid: u32) -> Vec<String> {
        match self {
            Self::Unix => self.interpret(&format!("kill -KILL -{pid} || kill -KILL {pid}")),
            Self::Windows => words(&["taskkill.exe", "/F", "/T", "/PID", &pid.to_string()]),
        }
    }
}

/// Quotes as `CommandLineToArgvW` expects: backslashes are special only before a quote.
fn windows_argument(word: &str) -> String {
    if !word.is_empty() && !word.contains([' ', '\t', '\n', '"']) {
        return word.into();
    }
    let pieces = word
        .split('"')
        .map(|piece| format!("{piece}{}", &piece[piece.trim_end_matches('\\').len()..]));
    format!("\"{}\"", pieces.collect::<Vec<_>>().join("\\\""))
}

fn words(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_words_stay_whole() {
        assert_eq!(windows_argument(r"C:\dir\"), r"C:\dir\");
        assert_eq!(windows_argument(r#"a \"b c\"#), r#""a \\\"b c\\""#);
        assert_eq!(Os::Windows.quote("it's ’$x"), "'it''s ’’$x'");
    }
}
