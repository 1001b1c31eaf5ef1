//! The text and trees of an experiment, and their checksums.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::systems::plain_name;
use crate::{corpora, shell};

/// Where the numbered sections may be, under the folder that the user names.
const PTB_LAYOUTS: [&str; 5] = ["", "wsj", "mrg/wsj", "parsed/mrg/wsj", "combined/wsj"];

#[derive(clap::Args)]
#[group(id = "corpus")]
#[command(next_help_heading = "Corpus [default: wsj-open]")]
pub struct Args {
    /// The licensed Penn Treebank: sections 02 to 21, 22 and 23, scored as in the paper
    #[arg(long, value_name = "DIR", conflicts_with_all = ["train", "punctuation"])]
    ptb: Option<PathBuf>,
    /// Text to train on, or a treebank whose words to use
    #[arg(long, value_name = "PATH", num_args = 1.., requires = "test")]
    train: Vec<PathBuf>,
    /// The same for validation [default: a slice of the training text]
    #[arg(long, value_name = "PATH", requires = "train")]
    valid: Option<PathBuf>,
    /// The gold trees to score against
    #[arg(long, value_name = "PATH", requires = "train")]
    test: Option<PathBuf>,
    /// Other gold trees, on which a recipe's best single model is chosen [default: its first]
    #[arg(long, value_name = "PATH", requires = "train")]
    dev: Option<PathBuf>,
    /// What to call that corpus and its folder [default: custom]
    #[arg(long, requires = "train", value_parser = plain_name)]
    name: Option<String>,
    /// As for pcfg: the tags that are punctuation
    #[arg(long, value_name = "TAGS", allow_hyphen_values = true)]
    punctuation: Option<String>,
    /// As for pcfg: leave out trees with unbalanced brackets
    #[arg(long)]
    skip_broken: bool,
    #[command(flatten)]
    downloads: corpora::Args,
}

pub struct Corpus {
    pub name: String,
    pub train: Vec<PathBuf>,
    pub valid: Option<PathBuf>,
    pub test: PathBuf,
    /// The development trees, with their checksum.
    pub dev: Option<(PathBuf, String)>,
    pub data: Data,
}

/// All that a result depends on in a corpus, with no path. Checksums are SHA-256.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Data {
    pub train: Vec<String>,
    pub valid: Option<String>,
    pub test: String,
    /// Arguments for every command that reads the corpus.
    pub reading: Vec<String>,
    pub protocol: String,
}

impl Args {
    pub fn open(&self) -> Result<Corpus> {
        let (mut protocol, mut punctuation) = ("standard", self.punctuation.as_deref());
        let (name, train, valid, dev, test) = if let Some(folder) = &self.ptb {
            (protocol, punctuation) = ("kim", Some("penn"));
            let sections = ptb_sections(folder)?;
            let section = |number: u32| sections.join(format!("{number:02}"));
            let train = (2..=21).map(section).collect();
            (
                "ptb",
                train,
                Some(section(22)),
                Some(section(22)),
                section(23),
            )
        } else if let Some(test) = &self.test {
            let name = self.name.as_deref().unwrap_or("custom");
            (
                name,
                self.train.clone(),
                self.valid.clone(),
                self.dev.clone(),
                test.clone(),
            )
        } else {
            let files = ["train.txt", "valid.txt", "dev.mrg", "test.mrg"];
            let files = files.map(|name| shell::root().join("data/wsj-open").join(name));
            if !files.iter().all(|file| file.is_file()) {
                self.downloads.prepare()?;
            }
            let [train, valid, dev, test] = files;
            ("wsj-open", vec![train], Some(valid), Some(dev), test)
        };
        let reading = punctuation.map(|tags| format!("--punctuation={tags}"));
        let skipping = self.skip_broken.then(|| "--skip-broken".into());
        let checksums = train.iter().map(|path| checksum(path));
        let data = Data {
            train: checksums.collect::<Result<_>>()?,
            valid: valid.as_deref().map(checksum).transpose()?,
            test: checksum(&test)?,
            reading: reading.into_iter().chain(skipping).collect(),
            protocol: protocol.into(),
        };
        let dev_checksum = dev.as_deref().map(checksum).transpose()?;
        ensure!(
            dev_checksum.as_ref() != Some(&data.test),
            "the development trees are the test trees; a model must not be chosen on those"
        );
        Ok(Corpus {
            dev: dev.zip(dev_checksum),
            name: name.into(),
            train,
            valid,
            test,
            data,
        })
    }
}

fn ptb_sections(folder: &Path) -> Result<PathBuf> {
    let layouts = PTB_LAYOUTS.map(|inner| folder.join(inner));
    let sections = layouts.iter().find(|place| place.join("23").is_dir());
    let sections = sections.with_context(|| {
        format!(
            "{} has no section 23; --ptb takes the folder with 02, 03, ... of .mrg files, which \
             is parsed/mrg/wsj in Treebank-3",
            folder.display()
        )
    })?;
    for number in 2..=22 {
        let section = sections.join(format!("{number:02}"));
        ensure!(section.is_dir(), "{} is missing", section.display());
    }
    Ok(sections.clone())
}

/// Of a file's bytes, or of those of a folder's files in the order of their names. Hidden files are
/// left out, as `pcfg` does not read them.
pub fn checksum(path: &Path) -> Result<String> {
    let mut hash = Sha256::new();
    let walk = walkdir::WalkDir::new(path).follow_links(true);
    let mut entries = walk.sort_by_file_name().into_iter().filter_entry(|entry| {
        entry.depth() == 0 || !entry.file_name().as_encoded_bytes().starts_with(b".")
    });
    let read = entries.try_for_each(|entry| {
        let entry = entry?;
        if entry.file_type().is_file() {
            io::copy(&mut File::open(entry.path())?, &mut hash)?;
        } else if !entry.file_type().is_dir() {
            return Err(io::Error::other("it must be a file or a folder"));
        }
        Ok(())
    });
    read.with_context(|| format!("cannot read {}", path.display()))?;
    Ok(format!("{:x}", hash.finalize()))
}
