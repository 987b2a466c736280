fn main() {
    // The folders are embedded whole, so Cargo has to notice a new file in them.
    println!("cargo::rerun-if-changed=sql");
    println!("cargo::rerun-if-changed=functions");
}
