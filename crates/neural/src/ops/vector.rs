//! Building blocks of the fused kernels.

use pulp::Simd;

/// Defines a function that takes an `Isa` first and runs its body with that instruction set.
/// References among the arguments must have the lifetime `'a`.
macro_rules! vectorised {
    (
        $(#[$attribute:meta])*
        $visibility:vis fn $name:ident<$S:ident>($simd:ident, $($argument:ident: $type:ty),* $(,)?)
        $(-> $output:ty)? $body:block
    ) => {
        $(#[$attribute])*
        #[allow(unused_parens)]
        $visibility fn $name<'a>(isa: chart::kernels::Isa, $($argument: $type),*) $(-> $output)? {
            struct Work<'a> { $($argument: $type),* }
            impl<'a> pulp::WithSimd for Work<'a> {
                type Output = ($($output)?);
                #[inline(always)]
                fn with_simd<$S: pulp::Simd>(self, $simd: $S) -> Self::Output {
                    let Self { $($argument),* } = self;
                    $body
                }
            }
            isa.run(Work { $($argument),* })
        }
    };
}
pub(super) use vectorised;

/// A multiple of every instruction set's lanes.
pub(super) const PADDING: usize = 16;

/// The first vector of `values`, with zeros past their end.
#[inline(always)]
pub(super) fn load<S: Simd>(simd: S, values: &[f32]) -> S::f32s {
    match S::as_simd_f32s(values) {
        ([first, ..], _) => *first,
        (_, part) => simd.partial_load_f32s(part),
    }
}

/// Writes as much of `vector` as fits.
#[inline(always)]
pub(super) fn store<S: Simd>(simd: S, values: &mut [f32], vector: S::f32s) {
    match S::as_mut_simd_f32s(values) {
        ([first, ..], _) => *first = vector,
        (_, part) => simd.partial_store_f32s(part, vector),
    }
}

/// The exponential of a number up to 88, to within two units in the last place; zero below -87.7.
#[inline(always)]
pub(super) fn exp<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Adding this rounds to an integer and leaves it, with the exponent's bias, in the low bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    // ln 2, split so that the first part times an exponent is exact.
    const LN_2: [f32; 2] = [355.0 / 512.0, -2.121_944_4e-4];
    const TAYLOR: [f32; 6] = [1.0 / 120.0, 1.0 / 24.0, 1.0 / 6.0, 0.5, 1.0, 1.0];

    let x = simd.max_f32s(simd.splat_f32s(-88.0), x);
    let log2_e = simd.splat_f32s(std::f32::consts::LOG2_E);
    let biased = simd.mul_add_e_f32s(x, log2_e, simd.splat_f32s(ROUNDER));
    let exponent = simd.sub_f32s(biased, simd.splat_f32s(ROUNDER));
    let rest = simd.mul_add_e_f32s(exponent, simd.splat_f32s(-LN_2[0]), x);
    let rest = simd.mul_add_e_f32s(exponent, simd.splat_f32s(-LN_2[1]), rest);
    let mut series = simd.splat_f32s(1.0 / 720.0);
    for coefficient in TAYLOR {
        series = simd.mul_add_e_f32s(series, rest, simd.splat_f32s(coefficient));
    }
    let power = simd.wrapping_dyn_shl_u32s(simd.transmute_u32s_f32s(biased), simd.splat_u32s(23));
    simd.mul_f32s(series, simd.transmute_f32s_u32s(power))
}

#[inline(always)]
pub(super) fn sigmoid<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let one = simd.splat_f32s(1.0);
    let power = exp(simd, simd.min_f32s(simd.splat_f32s(60.0), simd.neg_f32s(x)));
    simd.div_f32s(one, simd.add_f32s(one, power))
}

#[inline(always)]
pub(super) fn tanh<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let half = sigmoid(simd, simd.add_f32s(x, x));
    simd.sub_f32s(simd.add_f32s(half, half), simd.splat_f32s(1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    vectorised! {
        fn exponentiate<S>(simd, values: &'a mut [f32]) {
            for part in values.chunks_mut(S::F32_LANES) {
                store(simd, part, exp(simd, load(simd, part)));
            }
        }
    }

    #[test]
    fn the_exponential_has_float_precision() {
        let inputs: Vec<f32> = (-8700..8700).map(|x| x as f32 / 100.0 + 0.003).collect();
        for isa in chart::kernels::Isa::all() {
            let mut values = [&inputs[..], &[-90.0, f32::NEG_INFINITY]].concat();
            exponentiate(isa, &mut values);
            for (&input, &value) in inputs.iter().zip(&values) {
                assert!(
                    (f64::from(value) / f64::from(input).exp() - 1.0).abs() < 3e-7,
                    "{input}"
                );
            }
            assert_eq!(values[inputs.len()..], [0.0, 0.0]);
        }
    }
}
