//! Softmax kernels for logits with a row for each outcome and a column for each distribution.
//! Rows are padded to whole vectors, and each has a shift that is added to all its logits.

use chart::dense::{Counts, RuleTable};
use pulp::Simd;

use super::vector::{exp, vectorised};

/// The least probability of a binary rule: 2^-60, far below rounding error. Long training drives
/// unused rules lower. The floor bounds how far a span's symbols can differ, which keeps the chart
/// on its fast path, and the product of two of them is still a normal float.
const RULE_FLOOR: f32 = 1.0 / (1u64 << 60) as f32;

#[inline(always)]
fn column_peaks<S: Simd>(simd: S, logits: &[f32], shifts: &[f32], peaks: &mut [f32]) {
    peaks.fill(f32::MIN);
    let peaks = S::as_mut_simd_f32s(peaks).0;
    let (logits, width) = (S::as_simd_f32s(logits).0, peaks.len());
    for (row, &shift) in logits.chunks_exact(width).zip(shifts) {
        for (peak, &logit) in peaks.iter_mut().zip(row) {
            *peak = simd.max_f32s(*peak, simd.add_f32s(logit, simd.splat_f32s(shift)));
        }
    }
}

#[inline(always)]
fn below_peak<S: Simd>(simd: S, logit: S::f32s, shift: f32, peak: S::f32s) -> S::f32s {
    exp(
        simd,
        simd.sub_f32s(simd.add_f32s(logit, simd.splat_f32s(shift)), peak),
    )
}

vectorised! {
    /// Replaces each logit by its exponential over that of its column's peak, and sums the columns.
    pub(super) fn exponentiate<S>(
        simd,
        logits: &'a mut [f32],
        shifts: &'a [f32],
        peaks: &'a mut [f32],
        sums: &'a mut [f32],
    ) {
        column_peaks(simd, logits, shifts, peaks);
        sums.fill(0.0);
        let (peaks, sums) = (S::as_simd_f32s(peaks).0, S::as_mut_simd_f32s(sums).0);
        for (row, &shift) in S::as_mut_simd_f32s(logits).0.chunks_exact_mut(peaks.len()).zip(shifts) {
            for ((value, &peak), sum) in row.iter_mut().zip(peaks).zip(&mut *sums) {
                *value = below_peak(simd, *value, shift, peak);
                *sum = simd.add_f32s(*sum, *value);
            }
        }
    }
}

vectorised! {
    /// Multiplies each column by its factor, and sums the rows.
    pub(super) fn scale_columns<S>(simd, values: &'a mut [f32], factors: &'a [f32], sums: &'a mut [f32]) {
        let factors = S::as_simd_f32s(factors).0;
        for (row, sum) in S::as_mut_simd_f32s(values).0.chunks_exact_mut(factors.len()).zip(sums) {
            let mut total = simd.splat_f32s(0.0);
            for (value, &factor) in row.iter_mut().zip(factors) {
                *value = simd.mul_f32s(*value, factor);
                total = simd.add_f32s(total, *value);
            }
            *sum = simd.reduce_sum_f32s(total);
        }
    }
}

vectorised! {
    /// Fills `table` with each parent's distribution over pairs of children, which are the rows.
    pub(crate) fn fill_rules<S>(simd, table: &'a mut RuleTable, logits: &'a [f32], shifts: &'a [f32]) {
        let (shape, symbols) = (table.shape(), table.shape().symbols());
        let mut peaks = vec![0.0; shape.padded()];
        column_peaks(simd, logits, shifts, &mut peaks);
        let peaks = S::as_simd_f32s(&peaks).0;
        let mut rows = S::as_simd_f32s(logits).0.chunks_exact(peaks.len()).zip(shifts);
        // Summing one left child at a time keeps the rounding error of thousands of terms small.
        let (mut totals, mut sums) = (vec![0.0; shape.padded()], vec![0.0; shape.padded()]);
        for left in 0..symbols {
            sums.fill(0.0);
            for (right, (logits, &shift)) in rows.by_ref().take(symbols).enumerate() {
                let values = S::as_mut_simd_f32s(&mut table.values_mut()[shape.position(left, right)..]).0;
                let columns = logits.iter().zip(peaks).zip(S::as_mut_simd_f32s(&mut sums).0);
                for (value, ((&logit, &peak), sum)) in values.iter_mut().zip(columns) {
                    *value = below_peak(simd, logit, shift, peak);
                    *sum = simd.add_f32s(*sum, *value);
                }
            }
            super::product::add(&mut totals, &sums);
        }
        totals.iter_mut().for_each(|total| *total = f32::recip(*total));
        totals[shape.nonterminals..].fill(0.0);
        let mut floors = vec![RULE_FLOOR; shape.padded()];
        floors[shape.nonterminals..].fill(0.0);
        let (factors, floors) = (S::as_simd_f32s(&totals).0, S::as_simd_f32s(&floors).0);
        for left in 0..symbols {
            for right in 0..symbols {
                let values = S::as_mut_simd_f32s(&mut table.values_mut()[shape.position(left, right)..]).0;
                for ((value, &factor), &floor) in values.iter_mut().zip(factors).zip(floors) {
                    *value = simd.max_f32s(floor, simd.mul_f32s(*value, factor));
                }
            }
        }
    }
}

/// One table's part in the gradient of the rule logits.
pub(crate) struct RuleTerm<'a> {
    pub table: &'a RuleTable,
    /// Of the sentences that used the table.
    pub counts: &'a [Counts],
    /// Receives the gradient of each row's shift.
    pub shifts: &'a mut [f32],
}

vectorised! {
    /// Adds to the rows of one left child the gradient of `weight` times the log probabilities:
    /// each rule's count, less what its parent's count would give it.
    pub(crate) fn add_rule_gradient<S>(simd, gradient: &'a mut [f32], left: usize, term: RuleTerm<'a>, weight: f32) {
        let RuleTerm { table, counts, shifts } = term;
        let mut parents = vec![0.0; table.shape().padded()];
        counts.iter().for_each(|counts| super::product::add(&mut parents, &counts.parents));
        let (parents, weight) = (S::as_simd_f32s(&parents).0, simd.splat_f32s(weight));
        let rows = S::as_mut_simd_f32s(gradient).0.chunks_exact_mut(parents.len());
        for (right, (row, shift)) in rows.zip(shifts).enumerate() {
            let position = table.shape().position(left, right);
            let rules = S::as_simd_f32s(&table.values()[position..]).0;
            let mut total = simd.splat_f32s(0.0);
            for (index, ((sum, &parent), &rule)) in row.iter_mut().zip(parents).zip(rules).enumerate() {
                let mut excess = simd.neg_f32s(simd.mul_f32s(parent, rule));
                for counts in counts {
                    let count = S::as_simd_f32s(&counts.rules.values()[position..]).0[index];
                    excess = simd.add_f32s(excess, count);
                }
                *sum = simd.mul_add_e_f32s(excess, weight, *sum);
                total = simd.mul_add_e_f32s(excess, weight, total);
            }
            *shift = simd.reduce_sum_f32s(total);
        }
    }
}

#[cfg(test)]
mod tests {
    use chart::dense::{DenseChart, Shape, Tables};
    use chart::kernels::Isa;

    use super::*;

    #[test]
    fn rules_that_training_has_ruled_out_leave_the_chart_on_its_fast_path() {
        // Parent 0 rewrites only to two words. Parent 1 does that, or puts a word before itself.
        let shape = Shape {
            nonterminals: 2,
            preterminals: 1,
        };
        let mut logits = vec![-200.0; 9 * shape.padded()];
        for (parent, left, right) in [(0, 2, 2), (1, 2, 2), (1, 2, 1)] {
            logits[(left * 3 + right) * shape.padded() + parent] = 0.0;
        }
        for isa in Isa::all() {
            let (mut rules, mut chart) = (RuleTable::new(shape), DenseChart::with_isa(isa));
            fill_rules(isa, &mut rules, &logits, &[0.0; 9]);
            let actual = chart.log_probability(Tables {
                root: &[0.5, 0.5],
                rules: &rules,
                words: &[0.0; 12],
            });
            assert!((actual - 12.0 * 0.5f64.ln()).abs() < 1e-6, "{actual}");
            assert_eq!(chart.logarithmic_sentences(), 0);
        }
    }
}
