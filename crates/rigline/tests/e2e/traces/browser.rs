//! Opens a trace in headless Chromium.

use serde_json::Value;

use crate::harness::Sandbox;

/// What a probe can call. `shown` gives the text of each element that a selector finds.
const HELPERS: &str = r#"
    const shown = (selector) => [...document.querySelectorAll(selector)].map((it) => it.textContent);
    const press = (key) => {
        document.activeElement.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
        return shown("main h2 .text")[0];
    };
"#;

/// Chromium would otherwise call its makers.
const FLAGS: &str = "--headless --disable-gpu --disable-quic --no-first-run --disable-sync \
    --disable-background-networking --disable-component-update --no-proxy-server \
    '--host-resolver-rules=MAP * ~NOTFOUND' --window-size=1280,800 --user-data-dir=profile";

impl Sandbox {
    /// The value of a JavaScript expression in `trace.html`, once that has loaded. It fails if the
    /// page throws an error or tries to fetch anything.
    pub(super) fn probe(&self, expression: &str) -> Value {
        let probe = format!(
            r#"<script>{{
            {HELPERS}
            const faults = [];
            addEventListener("error", (event) => faults.push(event.message));
            addEventListener("securitypolicyviolation", (event) => faults.push(event.blockedURI));
            addEventListener("load", () => {{
                const value = {expression};
                faults.push(...performance.getEntriesByType("resource").map((it) => it.name));
                const answer = JSON.stringify({{ value, faults }});
                document.documentElement.textContent = answer.replace(/[<>&\xa0]/g, (character) =>
                    "\\u" + character.charCodeAt().toString(16).padStart(4, "0"));
            }});
            }}</script></head>"#
        );
        self.write(
            "probe.html",
            self.read("trace.html").replacen("</head>", &probe, 1),
        );
        let is_root = rustix::process::geteuid().is_root();
        let sandboxing = if is_root { "--no-sandbox" } else { "" };
        let dumped = self.sh(&format!(
            "HOME=$PWD chromium {FLAGS} {sandboxing} --dump-dom \"file://$PWD/probe.html\""
        ));
        let dom = &dumped.exits(0).stdout;
        let answer = &dom[dom.find('{').unwrap()..=dom.rfind('}').unwrap()];
        let mut answer: Value = serde_json::from_str(answer).expect("the probe ran");
        assert_eq!(answer["faults"], serde_json::json!([]));
        answer["value"].take()
    }
}
