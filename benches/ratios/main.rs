//! The benchmark. `benches/run` starts it, and `docs/measurements.md` has the method.
#![expect(clippy::unwrap_used, clippy::print_stdout, clippy::disallowed_methods, reason = "it is a script")]

mod commands;
#[expect(dead_code, reason = "the tests use more of it")]
#[path = "../../tests/cli/harness.rs"]
mod harness;
mod measure;
mod projects;
mod size;

fn main() {
    let groups: [(&str, fn()); 10] = [
        ("steps", commands::steps),
        ("record", commands::record),
        ("daily", commands::daily),
        ("builds", projects::builds),
        ("packages", size::packages),
        ("prove", size::prove),
        ("projects", projects::projects),
        ("output", size::output),
        ("scaling", size::scaling),
        ("audit", commands::audit),
    ];
    let asked: Vec<_> = std::env::args_os().skip(1).filter(|word| word != "--bench").collect();
    println!("| Work | Tool | Baseline | Ratio | At most |\n|---|---:|---:|---:|---:|");
    for (name, group) in groups {
        if asked.is_empty() || asked.iter().any(|word| word == name) {
            group();
        }
    }
}
