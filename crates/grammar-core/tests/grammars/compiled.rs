//! The compiled form.

use grammar_core::compiled::{self, Error};
use grammar_core::nltk;

use crate::read;

const SOURCE: &str =
    "#%pcfg input characters\n#%pcfg hidden-prefix /\nS -> $[a-z] S $\"<end>\" [0.25] | [0.75]";

/// Written by the first release. Every later one must read it.
const VERSION_1: &[u8] = include_bytes!("version-1.bin");

#[test]
fn version_1_still_reads() {
    assert_eq!(compiled::read(VERSION_1), Ok(read(SOURCE)));
    let words = read("%start A [0.5] | B [0.5]\nA -> 'é' B [1]");
    assert_eq!(compiled::read(&compiled::write(&words)), Ok(words));
}

#[test]
fn a_cut_or_changed_file_is_refused() {
    for at in 0..VERSION_1.len() {
        assert_eq!(compiled::read(&VERSION_1[..at]), Err(Error::Damaged));
        let mut changed = VERSION_1.to_vec();
        changed[at] ^= 4;
        assert!(compiled::read(&changed).is_err());
    }
}

#[test]
fn a_changed_file_with_a_fitting_checksum_is_refused_or_usable() {
    for (at, byte) in
        (16..VERSION_1.len()).flat_map(|at| [0, 1, 2, 3, 127, 252, 253].map(|byte| (at, byte)))
    {
        let mut changed = VERSION_1.to_vec();
        changed[at] = byte;
        let sum = crc32fast::hash(&changed[16..]);
        changed[12..16].copy_from_slice(&sum.to_le_bytes());
        match compiled::read(&changed) {
            Ok(grammar) => {
                assert!(grammar.finite_mass().is_some() && nltk::write(&grammar).contains("->"))
            }
            Err(error) => assert_eq!(error, Error::Damaged),
        }
    }
}
