//! Downloads the corpora and cuts them into the splits that the docs use.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::Deserialize;

use crate::download::Download;
use crate::shell;

/// Mikolov's training text opens with the sentences of the gold sample, which must stay unseen.
const GOLD_SAMPLE_LINES: usize = 3911;

/// Each split of the Penn sample, with the numbers of its first and last `wsj_` files.
const TREE_SPLITS: [(&str, u32, u32); 4] = [
    ("wsj-open/dev.mrg", 1, 99),
    ("wsj-open/test.mrg", 100, 199),
    ("penn-sample/train.mrg", 1, 179),
    ("penn-sample/test.mrg", 180, 199),
];

#[derive(clap::Args)]
#[group(id = "corpora")]
pub struct Args {
    /// Take the files from this folder instead of downloading them
    #[arg(long, env = "PCFG_MIRROR", value_name = "DIR")]
    mirror: Option<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Manifest {
    download: Vec<Download>,
}

impl Args {
    /// Returns the folder that holds the splits, and the files themselves under `downloads`.
    pub fn prepare(&self) -> Result<PathBuf> {
        let data = shell::root().join("data");
        self.prepare_in(&data)?;
        eprintln!("wsj-open and penn-sample are ready in {}", data.display());
        Ok(data)
    }

    fn prepare_in(&self, data: &Path) -> Result<()> {
        let manifest = shell::read(&shell::root().join("corpora/manifest.toml"))?;
        let downloads = data.join("downloads");
        for download in toml::from_str::<Manifest>(&manifest)?.download {
            download.fetch(&downloads, self.mirror.as_deref())?;
        }
        for (part, skipped) in [("train", GOLD_SAMPLE_LINES), ("valid", 0)] {
            let text = shell::read(&downloads.join(format!("ptb.{part}.txt")))?;
            let text: String = text.lines().skip(skipped).map(without_currency).collect();
            shell::write(&data.join(format!("wsj-open/{part}.txt")), text)?;
        }
        let mut sample = zip::ZipArchive::new(File::open(downloads.join("treebank.zip"))?)?;
        for (name, first, last) in TREE_SPLITS {
            let mut trees = String::new();
            for number in first..=last {
                let mut file = sample.by_name(&format!("treebank/combined/wsj_{number:04}.mrg"))?;
                file.read_to_string(&mut trees)?;
                trees.push('\n');
            }
            shell::write(&data.join(name), trees)?;
        }
        Ok(())
    }
}

/// Gold trees lose their currency signs with the punctuation, so the text must too.
fn without_currency(line: &str) -> String {
    let words = line
        .split_whitespace()
        .filter(|word| !word.ends_with(['$', '#']));
    words.collect::<Vec<_>>().join(" ") + "\n"
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn currency_signs_go() {
        assert_eq!(without_currency(" paid us$ N or # N "), "paid N or N\n");
    }

    #[test]
    fn wsj_open_has_its_stated_size_and_none_of_the_gold_text() {
        let mirror = shell::root().join("../shared/corpora");
        if !mirror.is_dir() {
            return println!("skipped: {} is absent", mirror.display());
        }
        let data = tempfile::tempdir().unwrap();
        let mirror = Some(mirror);
        Args { mirror }.prepare_in(data.path()).unwrap();
        let read = |name| shell::read(&data.path().join("wsj-open").join(name)).unwrap();
        assert_eq!(read("train.txt").lines().count(), 38_157);
        assert_eq!(read("valid.txt").lines().count(), 3_370);
        assert!(read("train.txt").starts_with("in an oct. N review"));
        assert!(read("dev.mrg").contains("Vinken") && !read("test.mrg").contains("Vinken"));
    }
}
