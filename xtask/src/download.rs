//! Fetches one file of the manifest, over HTTP or from a mirror, and checks its checksum.

use std::fs;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use sha2::{Digest, Sha256};

use crate::shell;

const MAX_BYTES: u64 = 1 << 30;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Download {
    pub name: String,
    url: String,
    sha256: String,
    terms: String,
}

impl Download {
    /// Makes sure that `folder` has a sound copy.
    pub fn fetch(&self, folder: &Path, mirror: Option<&Path>) -> Result<()> {
        let path = folder.join(&self.name);
        if fs::read(&path).is_ok_and(|bytes| checksum(&bytes) == self.sha256) {
            return Ok(());
        }
        let copy = mirror.map(|mirror| mirror.join(&self.name));
        let source = copy
            .as_ref()
            .map_or(self.url.clone(), |copy| copy.display().to_string());
        eprintln!("Getting {source}\n  {}", self.terms);
        let bytes = match copy {
            Some(copy) => fs::read(copy).with_context(|| format!("cannot read {source}"))?,
            None => get(&source).with_context(|| {
                format!("cannot download {source} (`--mirror DIR` takes it from a folder)")
            })?,
        };
        let found = checksum(&bytes);
        ensure!(
            found == self.sha256,
            "{source} is damaged or has changed: its SHA-256 is {found}, not {}",
            self.sha256
        );
        shell::write(&path, bytes)
    }
}

fn get(url: &str) -> Result<Vec<u8>, ureq::Error> {
    // It fails only if an earlier download has installed it.
    #[expect(
        deprecated,
        reason = "ring lacks post-quantum key exchange; these files are public and checksummed"
    )]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut config = ureq::get(url)
        .config()
        .timeout_connect(Some(Duration::from_secs(30)))
        .timeout_global(Some(Duration::from_secs(600)));
    // A proxy cannot reach this machine's own servers.
    if url.starts_with("http://127.0.0.1:") {
        config = config.proxy(None);
    }
    let body = config.build().call()?.into_body();
    body.into_with_config().limit(MAX_BYTES).read_to_vec()
}

fn checksum(bytes: &[u8]) -> String {
    format!("{:x}", Sha256::digest(bytes))
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;

    use super::*;

    /// A download of "abc" from a loopback server that gives these responses and then closes.
    fn served(responses: &'static [&'static str]) -> Download {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/abc.txt", listener.local_addr().unwrap());
        std::thread::spawn(move || {
            for (response, stream) in responses.iter().zip(listener.incoming()) {
                let mut stream = stream.unwrap();
                BufReader::new(&stream)
                    .lines()
                    .map(Result::unwrap)
                    .find(String::is_empty);
                write!(stream, "HTTP/1.0 {response}").unwrap();
            }
        });
        Download {
            name: "abc.txt".into(),
            url,
            sha256: "ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad".into(),
            terms: "A test.".into(),
        }
    }

    #[test]
    fn a_file_is_downloaded_once_and_a_damaged_copy_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("abc.txt");
        fs::write(&path, "ab").unwrap();
        let download = served(&[
            "302 Found\r\nLocation: /moved\r\nContent-Length: 0\r\n\r\n",
            "200 OK\r\nContent-Length: 3\r\n\r\nabc",
        ]);
        download.fetch(folder.path(), None).unwrap();
        download.fetch(folder.path(), None).unwrap();
        assert_eq!(fs::read(path).unwrap(), b"abc");
    }

    #[test]
    fn a_bad_download_leaves_nothing() {
        let folder = tempfile::tempdir().unwrap();
        let download = served(&[
            "404 Not Found\r\nContent-Length: 0\r\n\r\n",
            "200 OK\r\nContent-Length: 3\r\n\r\nab",
            "200 OK\r\nContent-Length: 3\r\n\r\nabd",
        ]);
        for cause in ["404", "cannot download", "SHA-256"] {
            let message = format!("{:#}", download.fetch(folder.path(), None).unwrap_err());
            assert!(message.contains(cause), "{message}");
        }
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    }

    #[test]
    fn a_mirror_is_checked_too() {
        let [folder, mirror] = [(); 2].map(|()| tempfile::tempdir().unwrap());
        let download = served(&[]);
        for (contents, sound) in [("abd", false), ("abc", true)] {
            fs::write(mirror.path().join("abc.txt"), contents).unwrap();
            assert_eq!(
                download.fetch(folder.path(), Some(mirror.path())).is_ok(),
                sound
            );
            assert_eq!(folder.path().join("abc.txt").exists(), sound);
        }
    }
}
