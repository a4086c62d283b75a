//! Kernels for GPUs and the NPU. No test here needs either.

mod array;
mod edits;
pub mod gpu;
mod manual;
mod npu;
mod refusals;

use crate::folder::{Folder, repository, text_of};

const TYPES: &str =
    "type Shape = { Elements: int; Grain: int }\ntype ElementKernel<'T> = { Compute: 'T -> 'T -> 'T; Shape: Shape }\n";

fn fixture(name: &str) -> String {
    text_of(&format!("fixtures/kernels/{name}"))
}

/// The shared library of a fixture in C++.
fn stand_in(source: &str) -> Vec<u8> {
    let (folder, source) = (Folder::with(&[]), repository(&format!("fixtures/kernels/{source}")));
    let options = ["-std=c++17", "-shared", "-fPIC", "-Wall", "-Wextra", "-Werror"];
    folder.tool("g++", &[&options[..], &[&source, "-o", "library"]].concat()).quietly();
    folder.read("library")
}

/// The name of each kernel of the gallery, with the checksum of F#'s results.
fn gallery() -> Vec<(String, u32)> {
    let entry = |line: &str| {
        let (name, checksum) = line.split_once(' ')?;
        Some((name.to_owned(), checksum.parse().ok()?))
    };
    fixture("gallery.out").lines().map(|line| entry(line).expect("a name and a number")).collect()
}

/// Writes `NAME.clef`, whose kernel is an expression over the gallery.
fn choose(folder: &Folder, name: &str, kernel: &str) {
    folder.write(
        &format!("{name}.clef"),
        format!("{}\n[<KernelModule>]\nlet chosen = {kernel}\n", fixture("Gallery.clef")),
    );
}

/// A program whose `ElementKernel` is on the line after `definitions`, which start on line 3.
fn element_kernel(definitions: &str, compute: &str, elements: u32, grain: u32) -> String {
    let shape = format!("{{ Elements = {elements}; Grain = {grain} }}");
    format!(
        "{TYPES}{definitions}\n[<KernelModule>] let top: ElementKernel<int> = {{ Compute = ({compute}); Shape = {shape} }}\n"
    )
}
