//! Replaces a file in one step, so that a kill or a full disk leaves the earlier one as it was.
//!
//! ```
//! let folder = tempfile::tempdir()?;
//! let path = folder.path().join("new folder/g.pcfg");
//! whole_file::replace(&path, b"a longer first text", None)?;
//! whole_file::replace(&path, b"second", Some(".partial"))?;
//! assert_eq!(std::fs::read(&path)?, b"second");
//! assert_eq!(path.parent().unwrap().read_dir()?.count(), 1);
//! # Ok::<(), std::io::Error>(())
//! ```

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::Path;

/// Writes `path`, and makes its folder if need be. An earlier file's permissions are kept.
///
/// A caller that has locked the folder may name the temporary file, so that kills cannot pile up
/// leftovers. Otherwise the name is random.
pub fn replace(path: &Path, contents: &[u8], temporary: Option<&str>) -> io::Result<()> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path);
    fs::create_dir_all(folder)?;
    let mut builder = tempfile::Builder::new();
    if let Some(name) = temporary {
        let _ = fs::remove_file(folder.join(name));
        builder.prefix(name).rand_bytes(0);
    }
    // `create_new` gives the usual permissions, where a temporary file would be private.
    let mut file = builder.make_in(folder, |path| File::create_new(path))?;
    if let Ok(earlier) = fs::metadata(&path) {
        file.as_file().set_permissions(earlier.permissions())?;
    }
    file.as_file_mut().write_all(contents)?;
    file.as_file().sync_all()?;
    rename(&file.into_temp_path(), &path)
}

/// Renames a file within its folder, in a way that keeps renames in order through a power cut.
pub fn rename(from: &Path, to: &Path) -> io::Result<()> {
    fs::rename(from, to)?;
    // Not every system can sync a folder.
    let _ = File::open(to.parent().unwrap_or(to)).and_then(|folder| folder.sync_all());
    Ok(())
}
