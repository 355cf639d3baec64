//! Reads the serial console for signs that the guest will never answer.

const PANIC_BEGINS: &str = "Kernel panic - not syncing";

/// Printed only by a kernel that will hang rather than reset.
const PANIC_ENDS: &str = "---[ end Kernel panic";

/// What SeaBIOS and OVMF say when they have tried every drive.
const NOTHING_TO_BOOT: [&str; 3] = [
    "No bootable device",
    "No bootable option",
    "UEFI Interactive Shell",
];

/// Lines are searched up to this length.
const LONGEST_LINE: usize = 512;

pub(super) struct Symptoms {
    /// What is wrong with the guest.
    pub diagnosis: Option<String>,
    /// Whether it will stay as it is until it is killed.
    pub has_hung: bool,
    /// A script that has no agent to wait for may mean to drive the firmware.
    awaits_agent: bool,
    line: Vec<u8>,
}

impl Symptoms {
    pub fn new(awaits_agent: bool) -> Self {
        Self {
            diagnosis: None,
            has_hung: false,
            awaits_agent,
            line: Vec::new(),
        }
    }

    pub fn scan(&mut self, bytes: &[u8]) {
        for piece in bytes.split_inclusive(|byte| *byte == b'\n') {
            let room = LONGEST_LINE - self.line.len();
            self.line.extend(piece.iter().take(room));
            if piece.ends_with(b"\n") {
                self.end_line();
            }
        }
    }

    fn end_line(&mut self) {
        let line = String::from_utf8_lossy(&self.line);
        if line.contains(PANIC_ENDS) {
            self.has_hung |= self.diagnosis.is_some();
        } else if let Some((_, message)) = line.split_once(PANIC_BEGINS) {
            self.diagnosis = Some(format!("the guest's kernel panicked{}", message.trim_end()));
        } else if self.awaits_agent && NOTHING_TO_BOOT.iter().any(|words| line.contains(words)) {
            let advice = "check the image, and whether it needs firmware=uefi or firmware=bios";
            self.diagnosis = Some(format!("the firmware found nothing to boot; {advice}"));
            self.has_hung = true;
        }
        self.line.clear();
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn a_panic_is_seen_wherever_reads_are_cut(noise in "[a-z \n]{0,900}", cut in 1..80_usize) {
            let panic = "[ 1.2] Kernel panic - not syncing: no init\r\n[ 1.3] Call Trace:\r\n";
            let end = "[ 1.4] ---[ end Kernel panic - not syncing: no init ]---\r\n";
            let mut symptoms = Symptoms::new(true);
            for (text, has_hung) in [(format!("{noise}\n{panic}"), false), (end.into(), true)] {
                text.as_bytes().chunks(cut).for_each(|piece| symptoms.scan(piece));
                let diagnosis = symptoms.diagnosis.as_deref();
                prop_assert_eq!(diagnosis, Some("the guest's kernel panicked: no init"));
                prop_assert_eq!(symptoms.has_hung, has_hung);
            }
        }
    }
}
