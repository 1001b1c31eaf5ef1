//! The element-wise part of an LSTM step (Hochreiter and Schmidhuber, 1997).
//!
//! A row of gates holds the input, forget, candidate and output gates, in PyTorch's order.

use tch::Tensor;

use super::memory::{floats, floats_mut};
use super::vector::{load, sigmoid, store, tanh, vectorised};
use super::{Backend, Choice};

impl Backend {
    /// Activates `gates` in place, and returns the next memory and the output.
    pub(crate) fn lstm_cell(self, gates: &mut Tensor, memory: &Tensor) -> (Tensor, Tensor) {
        let Choice::Fused(isa) = self.0 else {
            let [mut input, mut forget, mut candidate, mut output] = quarters(gates);
            let next = forget.sigmoid_() * memory + input.sigmoid_() * candidate.tanh_();
            let hidden = output.sigmoid_() * next.tanh();
            return (next, hidden);
        };
        let (mut next, mut hidden) = (memory.empty_like(), memory.empty_like());
        let width = memory.size()[1] as usize;
        let inputs = floats_mut(gates)
            .chunks_mut(4 * width)
            .zip(floats(memory).chunks(width));
        let outputs = floats_mut(&mut next).chunks_mut(width);
        for ((gates, memory), (next, hidden)) in
            inputs.zip(outputs.zip(floats_mut(&mut hidden).chunks_mut(width)))
        {
            forward(isa, gates, memory, next, hidden);
        }
        (next, hidden)
    }

    /// Replaces the activated `gates` by the gradient of their inputs, and `carried`, the gradient
    /// of the `next` memory, by that of `memory`. `hidden` is the gradient of the output.
    pub(crate) fn lstm_cell_backward(
        self,
        gates: &mut Tensor,
        [memory, next]: [&Tensor; 2],
        hidden: &Tensor,
        carried: &mut Tensor,
    ) {
        let Choice::Fused(isa) = self.0 else {
            let [input, forget, candidate, output] = quarters(gates);
            let squashed = next.tanh();
            let cell = &*carried + Tensor::tanh_backward(&(hidden * &output), &squashed);
            let parts = [
                Tensor::sigmoid_backward(&(&cell * &candidate), &input),
                Tensor::sigmoid_backward(&(&cell * memory), &forget),
                Tensor::tanh_backward(&(&cell * &input), &candidate),
                Tensor::sigmoid_backward(&(hidden * squashed), &output),
            ];
            *carried = cell * forget;
            return gates.copy_(&Tensor::cat(&parts, 1));
        };
        let width = memory.size()[1] as usize;
        let rows = floats_mut(gates)
            .chunks_mut(4 * width)
            .zip(floats_mut(carried).chunks_mut(width));
        let [memory, next, hidden] = [memory, next, hidden].map(floats);
        for (row, (gates, carried)) in rows.enumerate() {
            let [memory, next, hidden] =
                [memory, next, hidden].map(|all| &all[row * width..][..width]);
            backward(isa, gates, memory, next, hidden, carried);
        }
    }
}

fn quarters(gates: &Tensor) -> [Tensor; 4] {
    gates.chunk(4, 1).try_into().expect("four gates")
}

fn quarters_mut(gates: &mut [f32]) -> [&mut [f32]; 4] {
    let width = gates.len() / 4;
    gates
        .get_disjoint_mut([0, 1, 2, 3].map(|gate| gate * width..(gate + 1) * width))
        .expect("four gates")
}

vectorised! {
    fn forward<S>(simd, gates: &'a mut [f32], memory: &'a [f32], next: &'a mut [f32], hidden: &'a mut [f32]) {
        let [inputs, forgets, candidates, outputs] = quarters_mut(gates);
        for at in (0..memory.len()).step_by(S::F32_LANES) {
            let input = sigmoid(simd, load(simd, &inputs[at..]));
            let forget = sigmoid(simd, load(simd, &forgets[at..]));
            let candidate = tanh(simd, load(simd, &candidates[at..]));
            let output = sigmoid(simd, load(simd, &outputs[at..]));
            let kept = simd.mul_f32s(forget, load(simd, &memory[at..]));
            let cell = simd.mul_add_e_f32s(input, candidate, kept);
            store(simd, &mut inputs[at..], input);
            store(simd, &mut forgets[at..], forget);
            store(simd, &mut candidates[at..], candidate);
            store(simd, &mut outputs[at..], output);
            store(simd, &mut next[at..], cell);
            store(simd, &mut hidden[at..], simd.mul_f32s(output, tanh(simd, cell)));
        }
    }
}

/// `gradient` times `factor`, taken back through the sigmoid that gave `value`.
#[inline(always)]
fn through_sigmoid<S: pulp::Simd>(simd: S, [gradient, factor, value]: [S::f32s; 3]) -> S::f32s {
    let slope = simd.negate_mul_add_e_f32s(value, value, value);
    simd.mul_f32s(simd.mul_f32s(gradient, factor), slope)
}

#[inline(always)]
fn through_tanh<S: pulp::Simd>(simd: S, [gradient, factor, value]: [S::f32s; 3]) -> S::f32s {
    let slope = simd.negate_mul_add_e_f32s(value, value, simd.splat_f32s(1.0));
    simd.mul_f32s(simd.mul_f32s(gradient, factor), slope)
}

vectorised! {
    fn backward<S>(
        simd,
        gates: &'a mut [f32],
        memory: &'a [f32],
        next: &'a [f32],
        hidden: &'a [f32],
        carried: &'a mut [f32],
    ) {
        let [inputs, forgets, candidates, outputs] = quarters_mut(gates);
        for at in (0..memory.len()).step_by(S::F32_LANES) {
            let (input, forget) = (load(simd, &inputs[at..]), load(simd, &forgets[at..]));
            let (candidate, output) = (load(simd, &candidates[at..]), load(simd, &outputs[at..]));
            let (memory, hidden) = (load(simd, &memory[at..]), load(simd, &hidden[at..]));
            let squashed = tanh(simd, load(simd, &next[at..]));
            let cell = through_tanh(simd, [hidden, output, squashed]);
            let cell = simd.add_f32s(cell, load(simd, &carried[at..]));
            store(simd, &mut inputs[at..], through_sigmoid(simd, [cell, candidate, input]));
            store(simd, &mut forgets[at..], through_sigmoid(simd, [cell, memory, forget]));
            store(simd, &mut candidates[at..], through_tanh(simd, [cell, input, candidate]));
            store(simd, &mut outputs[at..], through_sigmoid(simd, [hidden, squashed, output]));
            store(simd, &mut carried[at..], simd.mul_f32s(cell, forget));
        }
    }
}
