//! Small systems for guests to boot, made from the host's busybox.

use super::{Sandbox, engine};

impl Sandbox {
    /// Makes the folder `name` a root with busybox, its applets, and the accounts `root` and `app`.
    pub fn make_root(&self, name: &str) {
        let busybox = engine().busybox().unwrap().unwrap().path;
        let script = format!(
            r#"set -e; mkdir -p "{name}"/{{bin,etc}}; cd "{name}"
            cp "{}" bin/busybox
            for applet in $(bin/busybox --list); do [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"; done
            printf '%s\n' root:x:0:0::/root:/bin/sh app:x:1000:1000::/:/bin/sh > etc/passwd
            printf '%s\n' root:x:0: app:x:1000: > etc/group"#,
            busybox.display()
        );
        self.sh(&script).exits(0);
    }

    /// Runs these steps to their end.
    #[track_caller]
    pub fn steps(&self, steps: &str) -> super::Finished {
        self.start_steps(steps, &[]).finish()
    }
}
