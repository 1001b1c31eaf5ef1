//! Lets `pcfg-neural` find libtorch with no library path set. `pcfg` itself links none of it.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if let Ok(arguments) = std::env::var("DEP_PCFG_LIBTORCH_LINK_ARGS") {
        // First, where `cargo xtask dist` puts it. Then, where it was when this was built.
        let beside = match std::env::var("CARGO_CFG_TARGET_OS").as_deref() {
            Ok("macos") => "-Wl,-rpath,@loader_path/../lib/pcfg",
            _ => "-Wl,-rpath,$ORIGIN/../lib/pcfg",
        };
        for argument in [beside].into_iter().chain(arguments.split('\t')) {
            println!("cargo::rustc-link-arg-bin=pcfg-neural={argument}");
            println!("cargo::rustc-link-arg-examples={argument}");
        }
        let mut arguments = arguments.split('\t');
        if let Some(folder) = arguments.find_map(|argument| argument.strip_prefix("-Wl,-rpath,")) {
            println!("cargo::rustc-env=PCFG_LIBTORCH_LIB={folder}");
        }
    }
}
