//! Tells the VM whether the compiler will turn its tail calls into jumps.

fn main() {
    let setting = |name| std::env::var(name).unwrap_or_default();
    let optimised = matches!(setting("OPT_LEVEL").as_str(), "2" | "3");
    let known_target = matches!(
        setting("CARGO_CFG_TARGET_ARCH").as_str(),
        "x86_64" | "aarch64"
    );
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(tail_calls)");
    if optimised && known_target && std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none() {
        println!("cargo::rustc-cfg=tail_calls");
    }
}
