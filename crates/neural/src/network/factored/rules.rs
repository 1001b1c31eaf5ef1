//! The root's distribution and the factors of the binary rules, from the symbols' embeddings.
//!
//! A symbol has features as a left child and as a right child, and each state has a key. A child's
//! logit is its features times the state's key. The two kinds differ in where keys come from.

use chart::kernels::Update;
use tch::Tensor;

use crate::factored::{FLOOR, Factors};
use crate::network::head::{Head, HeadTape};
use crate::network::layers::Linear;
use crate::network::parameter::{Factory, Parameter, bias_bound, sum_over, xavier_bound};
use crate::ops::Backend;
use crate::ops::memory::Shared;
use crate::{Architecture, Error, Kind};

pub(super) struct RuleNetwork {
    nonterminals: i64,
    /// The left child's layer and the right child's, one above the other.
    children: Linear,
    parents: Linear,
    states: States,
}

enum States {
    /// A nonterminal's features as a parent are its key, and all features include the embedding.
    Nonterminals { root: Parameter },
    /// Keys are free, and a parent's features times a key are its logit for that rank.
    Ranks { keys: Parameter, root: Head },
}

pub(super) struct RuleTape {
    /// The two layers' activations.
    children: Tensor,
    parents: Tensor,
    /// A row for each symbol and side.
    features: Tensor,
    keys: Tensor,
    root: Option<HeadTape>,
}

/// A softmax whose results are at least the floor. It works in place, and libtorch's own would
/// give each column of a tall matrix to one thread of a GPU.
fn distribution(mut logits: Tensor, dimension: i64) -> Shared {
    logits -= logits.amax(dimension, true);
    let mut weights = logits.exp_();
    weights *= weights.sum_dim_intlist(dimension, true, None).reciprocal();
    Shared(weights.clamp_min_(FLOOR))
}

/// Turns the gradient of probabilities into that of their logs, and then of their logits. A
/// probability at the floor still passes its gradient on, so that it can rise again.
fn to_logits(probabilities: &Tensor, Shared(mut gradient): Shared, dimension: i64) -> Tensor {
    gradient *= probabilities;
    let totals = -gradient.sum_dim_intlist(dimension, true, None);
    gradient.addcmul_(probabilities, &totals)
}

impl RuleNetwork {
    pub fn new(factory: &mut Factory, sizes: &Architecture) -> Result<Self, Error> {
        let width = sizes.width;
        let bound = xavier_bound(width, width);
        Ok(Self {
            nonterminals: sizes.nonterminals as i64,
            children: Linear {
                weight: factory.uniform("children.weight".into(), &[2 * width, width], bound)?,
                bias: factory.uniform("children.bias".into(), &[2 * width], bias_bound(width))?,
            },
            parents: Linear::new(factory, "parents", width, width)?,
            states: if sizes.kind == Kind::Rank {
                States::Ranks {
                    keys: factory.matrix("ranks".into(), sizes.rank, width)?,
                    root: Head::new(factory, "root", sizes, 1, sizes.nonterminals)?,
                }
            } else {
                States::Nonterminals {
                    root: factory.matrix("root".into(), 1, width)?,
                }
            },
        })
    }

    pub fn parameters(&mut self) -> Vec<&mut Parameter> {
        let mut all = Vec::from(self.children.parameters());
        all.extend(self.parents.parameters());
        match &mut self.states {
            States::Nonterminals { root } => all.push(root),
            States::Ranks { keys, root } => all.extend([keys].into_iter().chain(root.parameters())),
        }
        all
    }

    pub fn forward(&self, backend: Backend, symbols: &Tensor) -> (Factors, RuleTape) {
        let (count, width) = symbols.size2().expect("a matrix");
        let nonterminals = symbols.narrow(0, 0, self.nonterminals);
        let children = self.children.forward(backend, symbols).relu_();
        let parents = self.parents.forward(backend, &nonterminals).relu_();
        let sides = children.view([count, 2, width]);
        let (features, keys, of_parents, (root, root_tape)) = match &self.states {
            States::Nonterminals { root } => (
                sides + symbols.unsqueeze(1),
                &parents + &nonterminals,
                None,
                (backend.product(&root.value, &nonterminals.tr()), None),
            ),
            States::Ranks { keys, root } => {
                let (logs, tape) = root.forward(backend, None, &every(&nonterminals), true);
                (
                    sides,
                    keys.value.shallow_clone(),
                    Some(distribution(keys.apply(backend, &parents), 1)),
                    (logs, Some(tape)),
                )
            }
        };
        let features = features.view([-1, width]);
        let logits = backend.product(&features, &keys.tr()).view([count, -1]);
        let factors = Factors {
            root: distribution(root.view([1, -1]), 1),
            parents: of_parents,
            children: distribution(logits, 0),
        };
        let tape = RuleTape {
            children,
            parents,
            features,
            keys,
            root: root_tape,
        };
        (factors, tape)
    }

    /// Takes the gradients of the factors, and returns the embeddings'.
    pub fn backward(
        &mut self,
        backend: Backend,
        symbols: &Tensor,
        tape: RuleTape,
        factors: &Factors,
        gradients: Factors,
    ) -> Tensor {
        let (count, width) = symbols.size2().expect("a matrix");
        let nonterminals = symbols.narrow(0, 0, self.nonterminals);
        let of_root = to_logits(&factors.root, gradients.root, 1);
        let of_logits = to_logits(&factors.children, gradients.children, 0).view([2 * count, -1]);
        let mut of_keys = backend.product(&of_logits.tr(), &tape.features);
        let of_features = backend.product(&of_logits, &tape.keys).view([count, -1]);
        let of_children = tape.children.threshold_backward(&of_features, 0.0);
        let mut of_symbols = self.children.backward(backend, symbols, &of_children);
        let mut of_nonterminals = of_symbols.narrow(0, 0, self.nonterminals);
        let of_parents = match &mut self.states {
            States::Nonterminals { root } => {
                of_symbols += sum_over(&of_features.view([count, 2, width]), 1);
                of_nonterminals += &of_keys;
                let _ = of_nonterminals.addcmul_(&of_root.tr(), &root.value);
                root.set_gradient(backend, backend.product(&of_root, &nonterminals));
                of_keys
            }
            States::Ranks { keys, root } => {
                let of_root = of_root.view([1, -1, 1]);
                let root_tape = tape.root.expect("ranks have a root network");
                root.backward(backend, None, &every(&nonterminals), root_tape, &of_root);
                let pair = factors.parents.as_ref().zip(gradients.parents);
                let (parents, gradient) = pair.expect("ranks have parents");
                let of_logits = to_logits(parents, gradient, 1);
                backend.product_into(Update::Add, &mut of_keys, &of_logits.tr(), &tape.parents);
                keys.set_gradient(backend, of_keys);
                backend.product(&of_logits, &tape.keys)
            }
        };
        let of_parents = tape.parents.threshold_backward(&of_parents, 0.0);
        of_nonterminals += self.parents.backward(backend, &nonterminals, &of_parents);
        of_symbols
    }
}

/// The number of each row.
fn every(rows: &Tensor) -> Tensor {
    Tensor::arange(rows.size()[0], (tch::Kind::Int64, rows.device()))
}
