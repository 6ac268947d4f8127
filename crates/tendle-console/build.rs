fn main() {
    // The compiler knows only the files that it embedded, and would miss a new one.
    println!("cargo::rerun-if-changed=assets");
}
