//! The files behind a path: itself, or those in a folder or an archive, sorted by name.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use flate2::read::MultiGzDecoder;
use grammar_core::text::{self, Encoding};

use crate::Error;

/// The most bytes that one path may stand for, after unpacking.
const MAX_BYTES: u64 = 2 << 30;
/// Enough to tell trees from text.
pub(crate) const OPENING_BYTES: usize = 1 << 14;

pub(crate) struct Document {
    pub name: String,
    bytes: Vec<u8>,
    /// Found in a folder or an archive, where the user named only the whole.
    pub found: bool,
}

impl Document {
    pub fn text(&self, encoding: Option<&'static Encoding>) -> Result<String, Error> {
        text::decode(&self.bytes, encoding).map_err(|cause| Error::Decode {
            file: self.name.clone(),
            cause,
        })
    }

    pub fn opening(&self, encoding: Option<&'static Encoding>) -> String {
        let bytes = &self.bytes[..self.bytes.len().min(OPENING_BYTES)];
        encoding.unwrap_or(text::UTF_8).decode(bytes).0.into_owned()
    }

    pub fn has_extension(&self, extensions: &[&str]) -> bool {
        let extension = Path::new(&self.name).extension().unwrap_or_default();
        extensions
            .iter()
            .any(|known| extension.eq_ignore_ascii_case(known))
    }
}

/// `-` is standard input.
pub(crate) fn documents(path: &Path) -> Result<Vec<Document>, Error> {
    let all = gather(path, u64::MAX)?;
    // Unpacking it would double a corpus that lies beside its own archive.
    let is_packed =
        |file: &&Document| file.found && file.has_extension(&["gz", "tgz", "tar", "zip"]);
    if let Some(file) = all.iter().find(is_packed) {
        tracing::warn!(
            "{} is not unpacked inside a folder or an archive; name it by itself",
            file.name
        );
    }
    Ok(all)
}

/// The same documents, cut short.
pub(crate) fn openings(path: &Path) -> Result<Vec<Document>, Error> {
    gather(path, OPENING_BYTES as u64)
}

fn gather(path: &Path, bytes_each: u64) -> Result<Vec<Document>, Error> {
    let mut collector = Collector {
        bytes_each,
        name: name(path),
        documents: Vec::new(),
        room: MAX_BYTES,
    };
    if let Err(cause) = collector.collect(path) {
        let file = collector.name;
        return Err(Error::Io { file, cause });
    }
    let mut documents = collector.documents;
    documents.sort_by(|left, right| left.name.cmp(&right.name));
    Ok(documents)
}

pub(crate) fn name(path: &Path) -> String {
    match path.to_str() {
        Some("-") => "standard input".into(),
        _ => path.display().to_string(),
    }
}

pub(crate) fn names(paths: &[impl AsRef<Path>]) -> String {
    match paths {
        [] => "the empty list of files".into(),
        [path] => name(path.as_ref()),
        [path, rest @ ..] => format!("{} (with {} more)", name(path.as_ref()), rest.len()),
    }
}

struct Collector {
    name: String,
    documents: Vec<Document>,
    bytes_each: u64,
    room: u64,
}

impl Collector {
    fn collect(&mut self, path: &Path) -> io::Result<()> {
        let named = |ending| self.name.to_ascii_lowercase().ends_with(ending);
        if path == Path::new("-") {
            self.add(None, io::stdin())
        } else if path.is_dir() {
            let walk = walkdir::WalkDir::new(path).follow_links(true).into_iter();
            for entry in walk.filter_entry(|e| e.depth() == 0 || !is_hidden(e.file_name().as_ref()))
            {
                let entry = entry?;
                if entry.file_type().is_file() {
                    let inner = entry.path().strip_prefix(path).unwrap_or(entry.path());
                    self.add(Some(inner), File::open(entry.path())?)?;
                }
            }
            Ok(())
        } else if named(".zip") {
            let mut archive = zip::ZipArchive::new(io::BufReader::new(File::open(path)?))?;
            for index in 0..archive.len() {
                let entry = archive.by_index(index)?;
                if entry.is_file() {
                    self.add(Some(&entry.mangled_name()), entry)?;
                }
            }
            Ok(())
        } else if named(".tar.gz") || named(".tgz") {
            self.add_tar(MultiGzDecoder::new(File::open(path)?))
        } else if named(".tar") {
            self.add_tar(File::open(path)?)
        } else if named(".gz") {
            self.add(None, MultiGzDecoder::new(File::open(path)?))
        } else if path.metadata()?.len().min(self.bytes_each) > self.room {
            Err(too_large())
        } else {
            self.add(None, File::open(path)?)
        }
    }

    fn add_tar(&mut self, source: impl Read) -> io::Result<()> {
        for entry in tar::Archive::new(source).entries()? {
            let entry = entry?;
            if entry.header().entry_type().is_file() {
                let inner = entry.path()?.into_owned();
                self.add(Some(&inner), entry)?;
            }
        }
        Ok(())
    }

    fn add(&mut self, inner: Option<&Path>, source: impl Read) -> io::Result<()> {
        if inner.is_some_and(is_aside) {
            return Ok(());
        }
        let mut bytes = Vec::new();
        let read = source
            .take(self.bytes_each.min(self.room + 1))
            .read_to_end(&mut bytes)?;
        self.room = self.room.checked_sub(read as u64).ok_or_else(too_large)?;
        let outer = Path::new(&self.name);
        self.documents.push(Document {
            name: name(&inner.map_or(outer.into(), |inner| outer.join(inner))),
            bytes,
            found: inner.is_some(),
        });
        Ok(())
    }
}

fn too_large() -> io::Error {
    io::Error::other("it holds more than 2 GiB; give it in parts")
}

/// Hidden files and folders, editors' backups, and folders of licences.
fn is_hidden(path: &Path) -> bool {
    path.iter().any(|part| {
        let part = part.to_string_lossy().to_ascii_lowercase();
        let folders = ["__macosx", "license", "licenses", "licence", "licences"];
        (part.starts_with('.') && part != ".") || part.ends_with('~') || folders.contains(&&*part)
    })
}

/// Those, and files of notes about the data.
fn is_aside(path: &Path) -> bool {
    let name = path.file_name().unwrap_or_default().to_ascii_lowercase();
    let starts = |start: &str| name.as_encoded_bytes().starts_with(start.as_bytes());
    is_hidden(path) || ["readme", "license", "licence"].into_iter().any(starts)
}
