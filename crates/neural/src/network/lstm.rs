//! One direction of the encoder: an LSTM, and the maximum of its outputs over the positions.

use chart::kernels::Update;
use tch::Tensor;

use super::parameter::{Factory, Parameter, bias_bound, sum_over};
use crate::Error;
use crate::ops::Backend;

pub(super) struct Lstm {
    input_weight: Parameter,
    hidden_weight: Parameter,
    /// PyTorch has two, which in effect doubles the bias's learning rate. The recipe includes that.
    biases: [Parameter; 2],
}

/// A batch as one direction reads it.
pub(super) struct Reading {
    /// Step by step, for each sentence that has not ended: its word's row among the inputs.
    rows: Tensor,
    /// How many sentences have not ended, at each step. They are the first ones.
    active: Vec<i64>,
}

/// What the backward pass needs, by step.
#[derive(Default)]
pub(super) struct LstmTape {
    gates: Vec<Tensor>,
    /// One more than there are steps: the first is the zeros before the sentence.
    memories: Vec<Tensor>,
    outputs: Vec<Tensor>,
}

impl Reading {
    /// The sentences are rows among the inputs, longest first.
    pub fn new(backend: Backend, sentences: &[Vec<i64>], backwards: bool) -> Self {
        let (mut rows, mut active) = (Vec::new(), Vec::new());
        for step in 0..sentences[0].len() {
            let running = &sentences[..sentences.partition_point(|words| words.len() > step)];
            let position = |words: &Vec<i64>| {
                if backwards {
                    words.len() - 1 - step
                } else {
                    step
                }
            };
            rows.extend(running.iter().map(|words| words[position(words)]));
            active.push(running.len() as i64);
        }
        Self {
            rows: backend.tensor(&rows),
            active,
        }
    }
}

impl Lstm {
    pub fn new(factory: &mut Factory, name: &str, width: usize) -> Result<Self, Error> {
        let mut bias = |part| {
            factory.uniform(
                format!("{name}.{part}_bias"),
                &[4 * width],
                bias_bound(width),
            )
        };
        Ok(Self {
            biases: [bias("input")?, bias("hidden")?],
            input_weight: factory.matrix(format!("{name}.input_weight"), 4 * width, width)?,
            hidden_weight: factory.matrix(format!("{name}.hidden_weight"), 4 * width, width)?,
        })
    }

    pub fn parameters(&mut self) -> impl Iterator<Item = &mut Parameter> {
        [&mut self.input_weight, &mut self.hidden_weight]
            .into_iter()
            .chain(&mut self.biases)
    }

    /// Each sentence's greatest outputs. `inputs` has one row for each distinct word of the batch.
    pub fn forward(
        &self,
        backend: Backend,
        inputs: &Tensor,
        reading: &Reading,
        mut tape: Option<&mut LstmTape>,
    ) -> Tensor {
        let bias = &*self.biases[0].value + &*self.biases[1].value;
        let projected = backend.affine(inputs, &self.input_weight.value, &bias);
        let recurrent = self.hidden_weight.value.tr();
        let mut memory = backend.zeros(&[reading.active[0], inputs.size()[1]]);
        let peaks = memory.full_like(f64::NEG_INFINITY);
        let mut output: Option<Tensor> = None;
        for (rows, &active) in reading
            .rows
            .split_with_sizes(&reading.active, 0)
            .iter()
            .zip(&reading.active)
        {
            let mut gates = projected.index_select(0, rows);
            if let Some(output) = &output {
                backend.product_into(
                    Update::Add,
                    &mut gates,
                    &output.narrow(0, 0, active),
                    &recurrent,
                );
            }
            let (next, hidden) = backend.lstm_cell(&mut gates, &memory.narrow(0, 0, active));
            let _ = peaks.narrow(0, 0, active).clamp_min_tensor_(&hidden);
            if let Some(tape) = &mut tape {
                tape.gates.push(gates);
                tape.memories.push(memory);
                tape.outputs.push(hidden.shallow_clone());
            }
            (memory, output) = (next, Some(hidden));
        }
        if let Some(tape) = tape {
            tape.memories.push(memory);
        }
        peaks
    }

    /// Takes the gradient of the greatest outputs, and returns that of `inputs`. The sentences must
    /// have one length, of two or more.
    pub fn backward(
        &mut self,
        backend: Backend,
        inputs: &Tensor,
        reading: &Reading,
        mut tape: LstmTape,
        gradient: &Tensor,
    ) -> Tensor {
        let (steps, batch) = (tape.gates.len(), reading.active[0]);
        let outputs = Tensor::stack(&tape.outputs, 0);
        let (_, greatest) = outputs.max_dim(0, true);
        let of_outputs = outputs
            .zeros_like()
            .scatter_(0, &greatest, &gradient.unsqueeze(0));
        let mut carried = tape.memories[0].zeros_like();
        for step in (0..steps).rev() {
            let mut hidden = of_outputs.get(step as i64);
            if let Some(later) = tape.gates.get(step + 1) {
                backend.product_into(Update::Add, &mut hidden, later, &self.hidden_weight.value);
            }
            let memories = [&tape.memories[step], &tape.memories[step + 1]];
            backend.lstm_cell_backward(&mut tape.gates[step], memories, &hidden, &mut carried);
        }

        let gates = Tensor::cat(&tape.gates, 0);
        let fed_back = (steps as i64 - 1) * batch;
        let (later, earlier) = (
            gates.narrow(0, batch, fed_back),
            outputs.flatten(0, 1).narrow(0, 0, fed_back),
        );
        self.hidden_weight.gradient = Some(backend.product_gradient(later.tr(), earlier));
        let projected = backend
            .zeros(&[inputs.size()[0], gates.size()[1]])
            .index_add_(0, &reading.rows, &gates);
        let bias = sum_over(&projected, 0);
        self.biases
            .iter_mut()
            .for_each(|parameter| parameter.set_gradient(backend, bias.copy()));
        self.input_weight.backward(backend, inputs, &projected)
    }
}
