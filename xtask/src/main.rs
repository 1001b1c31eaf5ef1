//! Set-up, corpus downloads and benchmarks.

fn main() {}
