//! The factored networks against their formulas: in logarithms and double precision, with the rules
//! multiplied out, under libtorch's autograd.

use chart::SpanTable;

use super::*;

struct Formulas(HashMap<String, Tensor>);

impl Formulas {
    fn new(network: &mut FactoredNetwork) -> Self {
        let leaf = |parameter: &mut Parameter| {
            let value = parameter.value.to_kind(Element::Double);
            (parameter.name.clone(), value.set_requires_grad(true))
        };
        Self(network.parameters().into_iter().map(leaf).collect())
    }

    fn linear(&self, name: &str, input: &Tensor) -> Tensor {
        input.mm(&self.0[&format!("{name}.weight")].tr()) + &self.0[&format!("{name}.bias")]
    }

    fn deep(&self, name: &str, blocks: usize, input: &Tensor) -> Tensor {
        (0..blocks).fold(self.linear(&format!("{name}.input"), input), |x, block| {
            let layer = |at, x| {
                self.linear(&format!("{name}.residual{block}.{at}"), x)
                    .relu()
            };
            let inner = layer(0, &x);
            layer(1, &inner) + &x
        })
    }

    /// Log probabilities: by nonterminal; by parent, left and right; by preterminal and word.
    fn tables(&self, sizes: &Architecture) -> [Tensor; 3] {
        let (symbols, count) = (&self.0["symbols"], sizes.nonterminals as i64);
        let (nonterminals, tags) = (
            symbols.narrow(0, 0, count),
            symbols.slice(0, count, None, 1),
        );
        let parents = self.linear("parents", &nonterminals).relu();
        let sides = self.linear("children", symbols).relu().chunk(2, 1);
        let (root, rules, features) = if sizes.kind == Kind::Simple {
            let keys = (parents + &nonterminals).tr();
            let side = |at: usize| (&sides[at] + symbols).mm(&keys).softmax(0, None);
            (
                self.0["root"].mm(&nonterminals.tr()),
                Tensor::einsum("ba,ca->abc", &[side(0), side(1)], None::<i64>),
                self.deep("words", 3, &tags) + &tags,
            )
        } else {
            let keys = self.0["ranks"].tr();
            let side = |at: usize| sides[at].mm(&keys).softmax(0, None);
            let factors = [parents.mm(&keys).softmax(1, None), side(0), side(1)];
            let root = self.deep("root", 2, &self.0["root.input.symbols"]);
            (
                self.linear("root.output", &root),
                Tensor::einsum("ar,br,cr->abc", &factors, None::<i64>),
                self.deep("words", 2, &tags),
            )
        };
        let words = self.linear("words.output", &features).log_softmax(1, None);
        [root.view(-1).log_softmax(0, None), rules.log(), words]
    }
}

fn log_probability(tables: &[Tensor; 3], sentence: &[u32], bonus: &SpanTable<f32>) -> Tensor {
    let [root, rules, words] = tables;
    let (count, tags) = (root.size()[0], words.size()[0]);
    let mut cells: HashMap<(usize, usize), Tensor> = HashMap::new();
    for end in 1..=sentence.len() {
        let word = words.select(1, sentence[end - 1].into());
        cells.insert((end - 1, end), word.pad([count, 0], "constant", -1e9));
        for start in (0..end - 1).rev() {
            let pair = |split| cells[&(start, split)].unsqueeze(1) + &cells[&(split, end)];
            let pairs = Tensor::stack(&(start + 1..end).map(pair).collect::<Vec<_>>(), 0);
            let cell = (rules + pairs.logsumexp(0, false)).logsumexp([1, 2], false);
            let cell = cell + f64::from(bonus[start..end]);
            cells.insert((start, end), cell.pad([0, tags], "constant", -1e9));
        }
    }
    (cells[&(0, sentence.len())].narrow(0, 0, count) + root).logsumexp(0, false)
}

fn check(sizes: &Architecture, lengths: &[usize], strength: f32) {
    let new = |backend| {
        let random = &mut random::for_weights(7);
        FactoredNetwork::new(backend, sizes, 613, Source::Random(random)).unwrap()
    };
    let (batch, mut random) = (sentences(1, 613, lengths), ChaCha8Rng::seed_from_u64(3));
    let mut table =
        |length| SpanTable::from_fn(length, |_| strength * (random.random::<f32>() - 0.3));
    let bonuses: Vec<_> = lengths.iter().map(|&length| table(length)).collect();
    let formulas = Formulas::new(&mut new(Backend::cpu()));
    let tables = formulas.tables(sizes);
    let each = batch.iter().zip(&bonuses);
    let logs = each.map(|(sentence, bonus)| log_probability(&tables, sentence, bonus));
    let expected = logs.sum::<Tensor>() / -(batch.len() as f64);
    expected.backward();
    for backend in backends() {
        let mut network = new(backend);
        let bonuses = (strength > 0.0).then_some(&bonuses[..]);
        let loss = network.loss_and_gradients(&slices(&batch), bonuses);
        assert_close("loss", &Tensor::from(loss), &expected, 1e-6);
        for parameter in network.parameters() {
            let (name, expected) = (&parameter.name, formulas.0[&parameter.name].grad());
            let error = (dense_gradient(parameter) - &expected)
                .norm()
                .double_value(&[]);
            let size = expected.norm().double_value(&[]);
            assert!(error <= 1e-4 * size + FLOOR, "{name}: {error} in {size}");
        }
        if bonuses.is_none() {
            let frozen: f64 = network
                .freeze()
                .log_probabilities(&slices(&batch))
                .iter()
                .sum();
            assert!((frozen / batch.len() as f64 + loss).abs() < 1e-4);
        }
    }
}

#[test]
fn loss_and_gradients_match_autograd() {
    for kind in [Kind::Simple, Kind::Rank] {
        // Five sentences fill one chart and part of another.
        check(&small(kind), &[7; 5], 0.0);
        check(&small(kind), &[7; 5], 4.0);
        check(&small(kind), &[2], 4.0);
        for (nonterminals, preterminals, rank) in [(1, 1, 1), (18, 3, 35)] {
            let sizes = Architecture {
                nonterminals,
                preterminals,
                rank,
                ..small(kind)
            };
            check(&sizes, &[4, 4], 0.0);
        }
    }
}
