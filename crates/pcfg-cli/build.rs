//! Lets `pcfg-neural` find libtorch with no library path set. `pcfg` itself links none of it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(arguments) = std::env::var("DEP_PCFG_LIBTORCH_LINK_ARGS") {
        for argument in arguments.split('\t') {
            println!("cargo::rustc-link-arg-bin=pcfg-neural={argument}");
        }
    }
}
