//! The crate through its public interface.

mod corpora;
mod eval;
mod evalb;
mod extract;
mod reading;

use std::path::{Path, PathBuf};

use treebank::{ReadOptions, Treebank};

fn trees(text: &str) -> Treebank {
    Treebank::from_text("text", text, &ReadOptions::default()).unwrap()
}

/// A path in the folder of outside material beside the repository, if that is there.
fn shared(path: &str) -> Option<PathBuf> {
    let path = Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("../../../shared")
        .join(path);
    if !path.exists() {
        println!("skipped: {} is absent", path.display());
    }
    path.exists().then_some(path)
}
