//! Builds the shared library that CRIU is started with.

use std::{env, process::Command};

fn main() {
    let variable = |name| env::var(name).expect("Cargo sets it");
    println!("cargo::rerun-if-changed=shim");
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.args(["shim/lib.rs", "--edition=2024", "--crate-type=cdylib", "-Dwarnings"]);
    rustc.args([
        "-Copt-level=2",
        "-Cpanic=abort",
        "-Cstrip=symbols",
        "-Ctarget-feature=-crt-static",
    ]);
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.args(["--target", &variable("TARGET"), "-o", &(variable("OUT_DIR") + "/shim.so")]);
    assert!(rustc.status().is_ok_and(|status| status.success()), "shim/lib.rs does not compile");
}
