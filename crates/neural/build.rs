//! Tells this crate's tests, and the build scripts of its dependents, how to find libtorch.

use std::path::Path;

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    let Ok(folder) = std::env::var("DEP_TCH_LIBTORCH_LIB") else {
        return;
    };
    let mut arguments = vec![format!("-Wl,-rpath,{folder}")];
    if Path::new(&folder).join("libtorch_cuda.so").exists() {
        // No symbol of it is named, so the linker would drop it, and CUDA with it.
        arguments.push("-Wl,--push-state,--no-as-needed,-ltorch_cuda,--pop-state".to_owned());
    }
    for argument in &arguments {
        println!("cargo::rustc-link-arg={argument}");
    }
    println!("cargo::metadata=link_args={}", arguments.join("\t"));
}
