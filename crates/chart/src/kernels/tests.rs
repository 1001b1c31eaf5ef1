use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::*;

fn view(data: &[f32], rows: usize, columns: usize, gap: usize, transposed: bool) -> Matrix<'_> {
    if transposed {
        Matrix::strided(data, columns, rows, rows + gap).transposed()
    } else {
        Matrix::strided(data, rows, columns, columns + gap)
    }
}

#[test]
fn every_instruction_set_matches_the_definition_on_any_shape() {
    let mut random = ChaCha8Rng::seed_from_u64(0);
    for case in 0..400 {
        let mut sizes = [(); 3].map(|()| random.random_range(1..=70));
        match case % 8 {
            0 => sizes[0] += 190,
            1 => sizes[1] += 1000,
            2 => sizes = [sizes[0] % 7 + 1, sizes[1], sizes[2] + 256],
            3 => sizes = sizes.map(|size| size % 9),
            4 => sizes = [sizes[0] + 20, sizes[1] * 5, sizes[2] + 128],
            5 => sizes = [sizes[0] % 7 + 1, sizes[1] + 256, sizes[2] + 256],
            _ => {}
        }
        let [rows, depth, columns] = sizes;
        let gap = random.random_range(0..3);
        let mut values = |a: usize, b: usize| -> Vec<f32> {
            (0..(a + gap) * (b + gap))
                .map(|_| random.random())
                .collect()
        };
        let (left, right, old) = (
            values(rows, depth),
            values(depth, columns),
            values(rows, columns),
        );
        let left = view(&left, rows, depth, gap, random.random());
        let right = view(&right, depth, columns, gap, random.random());
        let semiring = if random.random_bool(0.7) {
            Semiring::Sum
        } else {
            Semiring::Max
        };
        let update = if random.random() {
            Update::Set
        } else {
            Update::Add
        };
        let mut expected = old.clone();
        for (row, column) in (0..rows).flat_map(|row| (0..columns).map(move |column| (row, column)))
        {
            let entry = &mut expected[row * (columns + gap) + column];
            let start = if update == Update::Add {
                f64::from(*entry)
            } else {
                0.0
            };
            let terms = (0..depth).map(|k| f64::from(left.get(row, k) * right.get(k, column)));
            *entry = match semiring {
                Semiring::Sum => start + terms.sum::<f64>(),
                Semiring::Max => terms.fold(start, f64::max),
            } as f32;
        }
        for isa in Isa::all() {
            let mut actual = old.clone();
            let out = MatrixMut::strided(&mut actual, rows, columns, columns + gap);
            if semiring == Semiring::Sum && case % 3 == 0 {
                packed_product(
                    update,
                    out,
                    left,
                    &Packed::new(isa, right),
                    [&old, &[], &old],
                );
            } else {
                product(isa, semiring, update, out, left, right);
            }
            for (actual, expected) in actual.iter().zip(&expected) {
                assert!(
                    (actual - expected).abs() <= 1e-5 * expected,
                    "{isa:?} {sizes:?}"
                );
            }
        }
    }
}

#[test]
#[should_panic(expected = "does not fit its slice")]
fn a_view_past_its_slice_is_refused() {
    Matrix::strided(&[0.0f32; 10], 3, 3, 4);
}
