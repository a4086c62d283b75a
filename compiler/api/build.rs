fn main() {
    // The library is embedded, so an edit to it has to rebuild this crate.
    println!("cargo::rerun-if-changed=library");
}
