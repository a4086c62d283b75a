//! The embedding API's answers, the language server over it, real editors, and `clefc doc`.

mod answers;
mod client;
mod corpus;
mod editors;
#[path = "../../../../api/examples/host.rs"]
mod example;
mod protocol;
mod reference;
mod snapshots;

#[test]
fn the_example_host_runs() {
    example::main().unwrap();
    assert!(include_str!("../../../../api/examples/host.rs").lines().count() < 100);
}
