//! Gets libtorch out of PyTorch's wheels, into the folder that `.cargo/config.toml` names.

use std::env;
use std::fs::{self, File};
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::shell;

/// The one version that `tch` is generated for.
const VERSION: &str = "2.11.0";
/// The Linux wheel's CPU library links to these, though it never calls them without a GPU.
const LINUX_WHEELS: [&str; 2] = ["nvidia-cuda-runtime==13.0.96", "nvidia-cuda-cupti==13.0.85"];
const CUDA_STUBS: [&str; 2] = ["libcudart.so.13", "libcupti.so.13"];
/// The rest of `torch/lib` is for Python or the GPU.
const UNWANTED: [&str; 4] = ["cuda", "nvrtc", "shm", "python"];
/// The wheels' terms, which go wherever the libraries do.
pub const LICENCES: &str = "licences";

fn own_folder() -> PathBuf {
    shell::root().join(".libtorch")
}

/// Cargo sets `LIBTORCH` to our own folder unless the user has set it.
pub fn folder() -> PathBuf {
    env::var_os("LIBTORCH").map_or_else(own_folder, PathBuf::from)
}

fn has_library(folder: &Path, name: &str) -> bool {
    let (prefix, suffix) = (env::consts::DLL_PREFIX, env::consts::DLL_SUFFIX);
    folder.join(format!("lib/{prefix}{name}{suffix}")).is_file()
}

fn is_complete(folder: &Path) -> bool {
    has_library(folder, "torch_cpu") && folder.join("include/torch").is_dir()
}

pub fn is_present() -> bool {
    is_complete(&folder())
}

pub fn has_cuda() -> bool {
    has_library(&folder(), "torch_cuda")
}

fn suits(folder: &Path, cuda: bool) -> bool {
    is_complete(folder) && (!cuda || has_library(folder, "torch_cuda"))
}

pub fn set_up(cuda: bool) -> Result<()> {
    let folder = folder();
    if folder == own_folder() {
        return fetch(&folder, cuda);
    }
    ensure!(
        suits(&folder, cuda),
        "LIBTORCH is {}, which does not hold libtorch's include/ and lib/{}; point it at \
         libtorch {VERSION}, or unset it to have that fetched",
        folder.display(),
        if cuda { " with CUDA" } else { "" }
    );
    Ok(())
}

/// Puts libtorch in `folder`, unless it is there. Only our own folder is ever replaced.
pub fn fetch(folder: &Path, cuda: bool) -> Result<()> {
    let version = fs::read_to_string(folder.join("build-version"));
    if suits(folder, cuda) && version.map_or(true, |version| version.trim() == VERSION) {
        return Ok(());
    }
    let is_own = folder == own_folder();
    ensure!(
        is_own || !fs::read_dir(folder).is_ok_and(|mut files| files.next().is_some()),
        "{} holds other files; name a new or empty folder",
        folder.display()
    );

    eprintln!(
        "Getting libtorch {VERSION} through pip, into {}",
        folder.display()
    );
    // Built beside its place and renamed, so that the folder is whole or absent.
    let scratch = match is_own {
        true => shell::root().join("target"),
        false => folder.parent().unwrap_or(folder).into(),
    };
    fs::create_dir_all(&scratch)?;
    let scratch = tempfile::tempdir_in(scratch)?;
    let fresh = scratch.path().join("libtorch");
    match cuda {
        true => install_with_cuda(&fresh)?,
        false => unpack_for_cpu(&scratch.path().join("wheels"), &fresh)?,
    }
    ensure!(
        is_complete(&fresh),
        "the torch wheel holds no libtorch for this machine"
    );
    shell::write(&fresh.join("build-version"), VERSION)?;
    if is_own && folder.exists() {
        fs::rename(folder, scratch.path().join("old"))?;
        // The bindings look for CUDA only when they are built.
        for profile in ["dev", "release"] {
            shell::run(shell::cargo().args(["clean", "-p", "torch-sys", "--profile", profile]))?;
        }
    }
    fs::rename(&fresh, folder).with_context(|| format!("cannot create {}", folder.display()))
}

fn pip(verb: &str, folder_flag: &str, folder: &Path, more: &[&str]) -> Result<()> {
    let python = if cfg!(windows) { "python" } else { "python3" };
    let mut command = Command::new(python);
    command.args(["-m", "pip", verb, folder_flag]).arg(folder);
    command.args(["--disable-pip-version-check", "--only-binary", ":all:"]);
    command.args(more).arg(format!("torch=={VERSION}"));
    shell::run(command.stdout(io::stderr())).with_context(|| {
        format!(
            "cannot get libtorch; it takes Python 3.11 or later with pip, or LIBTORCH set to a \
             folder with libtorch {VERSION}"
        )
    })
}

fn unpack_for_cpu(wheels: &Path, target: &Path) -> Result<()> {
    let mut arguments = vec!["--no-deps"];
    if cfg!(target_os = "linux") {
        arguments.extend(LINUX_WHEELS);
    }
    pip("download", "--dest", wheels, &arguments)?;
    for wheel in fs::read_dir(wheels)? {
        let mut archive = zip::ZipArchive::new(BufReader::new(File::open(wheel?.path())?))?;
        for index in 0..archive.len() {
            let mut entry = archive.by_index(index)?;
            let name = entry.enclosed_name().filter(|_| entry.is_file());
            if let Some(place) = name.as_deref().and_then(place_for_cpu) {
                let path = target.join(place);
                fs::create_dir_all(path.parent().unwrap_or(target))?;
                io::copy(&mut entry, &mut File::create(&path)?)
                    .with_context(|| format!("cannot write {}", path.display()))?;
            }
        }
    }
    Ok(())
}

/// Where a wheel's file goes in the libtorch folder, if the CPU needs it.
fn place_for_cpu(entry: &Path) -> Option<PathBuf> {
    if let Ok(header) = entry.strip_prefix("torch/include") {
        return Some(Path::new("include").join(header));
    }
    let name = entry.file_name()?.to_str()?;
    let top = entry.iter().next()?.to_str()?;
    if let Some(wheel) = top.strip_suffix(".dist-info") {
        let is_licence = ["licen", "notice"]
            .iter()
            .any(|start| name.to_lowercase().starts_with(start));
        return is_licence.then(|| Path::new(LICENCES).join(wheel).join(name));
    }
    // The Arm wheel keeps its BLAS in `torch.libs`.
    let in_torch = matches!(entry.parent()?.to_str()?, "torch/lib" | "torch.libs");
    let wanted = in_torch && !UNWANTED.iter().any(|part| name.contains(part));
    (wanted || CUDA_STUBS.contains(&name)).then(|| Path::new("lib").join(name))
}

/// The CUDA libraries find one another by paths relative to pip's layout, so that is kept.
fn install_with_cuda(target: &Path) -> Result<()> {
    if !cfg!(target_os = "linux") {
        bail!("pip has a CUDA libtorch for Linux only; download one and set LIBTORCH");
    }
    pip(
        "install",
        "--target",
        &target.join("wheels"),
        &["--no-compile"],
    )?;
    #[cfg(unix)]
    for part in ["include", "lib"] {
        std::os::unix::fs::symlink(Path::new("wheels/torch").join(part), target.join(part))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_what_the_cpu_needs_is_unpacked() {
        for (entry, place) in [
            ("torch/include/ATen/cuda/a.h", Some("include/ATen/cuda/a.h")),
            ("torch/lib/libtorch_cpu.so", Some("lib/libtorch_cpu.so")),
            ("torch/lib/libomp.dylib", Some("lib/libomp.dylib")),
            (
                "nvidia/cu13/lib/libcudart.so.13",
                Some("lib/libcudart.so.13"),
            ),
            ("nvidia/cu13/lib/libnvperf_host.so", None),
            ("torch/lib/libtorch_cuda.so", None),
            ("torch/lib/libtorch_python.so", None),
            (
                "torch-2.dist-info/licenses/NOTICE",
                Some("licences/torch-2/NOTICE"),
            ),
            ("torch-2.dist-info/RECORD", None),
            ("torch/nn/init.py", None),
        ] {
            assert_eq!(place_for_cpu(Path::new(entry)), place.map(PathBuf::from));
        }
    }
}
