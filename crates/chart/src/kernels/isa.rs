//! The choice of vector instructions, made at run time.

use std::sync::LazyLock;

use pulp::{Arch, Simd, WithSimd};

/// An instruction set that this processor has.
#[derive(Clone, Copy, Debug)]
pub struct Isa(Choice);

#[derive(Clone, Copy, Debug)]
enum Choice {
    Native(Arch),
    /// Sixteen emulated lanes, so that any machine tests the tile shapes of AVX-512.
    #[cfg(test)]
    EmulatedWide,
}

impl Isa {
    /// The widest vectors available, or none if the environment has `PCFG_ISA=portable`.
    pub fn best() -> Self {
        static BEST: LazyLock<Isa> = LazyLock::new(|| match std::env::var_os("PCFG_ISA") {
            Some(name) if name == "portable" => Isa::portable(),
            _ => Isa(Choice::Native(Arch::new())),
        });
        *BEST
    }

    /// Plain scalar code, which runs anywhere.
    pub fn portable() -> Self {
        Self(Choice::Native(Arch::Scalar))
    }

    /// Every choice that runs here.
    pub fn all() -> Vec<Self> {
        vec![
            Self::portable(),
            #[cfg(test)]
            Self(Choice::EmulatedWide),
            #[cfg(target_arch = "x86_64")]
            Self(Choice::Native(
                pulp::x86::V3::try_new().map_or(Arch::Scalar, Arch::V3),
            )),
            Self::best(),
        ]
    }

    /// Runs `work`, compiled for this instruction set.
    #[inline(always)]
    pub fn run<W: WithSimd>(self, work: W) -> W::Output {
        match self.0 {
            Choice::Native(arch) => arch.dispatch(work),
            #[cfg(test)]
            Choice::EmulatedWide => pulp::Scalar512b.vectorize(work),
        }
    }
}

/// Whether there are 32 vector registers to fill with running sums, not 16.
pub(super) const fn has_many_registers<S: Simd>() -> bool {
    S::REGISTER_COUNT >= 32 || S::F32_LANES >= 16
}
