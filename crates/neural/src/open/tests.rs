//! The statistics of latent vectors, on points whose answers are known. The rest of this module is
//! tested through the command line, against the sparse chart.

use treebank::Vocabulary;

use super::{Latent, Latents};

/// Four points, at 5 either way along (0.6, 0.8, 0) and at 1 along (0.8, -0.6, 0), five times over.
/// Length follows the first direction exactly.
fn cross(vocabulary: &Vocabulary) -> Latents<'_> {
    let points = [
        ([3.0, 4.0], vec![1; 6]),
        ([-3.0, -4.0], vec![2; 2]),
        ([0.8, -0.6], vec![3; 4]),
        ([-0.8, 0.6], vec![3; 4]),
    ];
    let latents = points.iter().cycle().take(20).enumerate();
    let latents = latents.map(|(index, ([x, y], words))| Latent {
        index,
        text: (index % 4).to_string(),
        words: words.clone(),
        mean: vec![*x, *y, 0.5],
        divergence: words.len() as f64,
    });
    Latents::new(vocabulary, latents.collect()).unwrap()
}

fn vocabulary() -> Vocabulary {
    Vocabulary::commonest([("up", 3), ("down", 2), ("level", 1)], 9)
}

#[test]
fn principal_directions_have_their_shares_and_ends() {
    let vocabulary = vocabulary();
    let latents = cross(&vocabulary);
    assert_eq!((latents.active_dimensions(), latents.dimensions()), (2, 3));
    let [first, second] = &Vec::from_iter(latents.directions(1))[..] else {
        panic!("the third dimension does not vary");
    };
    let close =
        |found: f64, wanted: f64| assert!((found - wanted).abs() < 1e-6, "{found} for {wanted}");
    assert_eq!(
        [0.9, 0.99].map(|share| latents.directions_holding(share)),
        [1, 2]
    );
    close(first.share, 25.0 / 26.0);
    close(first.scores[0], 5.0);
    close(second.scores[2], 1.0);
    close(first.with_length, 1.0);
    close(second.with_length, 0.0);
    close(latents.length_explained().unwrap(), 1.0);
    assert_eq!(
        first.sentences.each_ref().map(|end| end[0].index % 4),
        [1, 0]
    );
    assert_eq!(first.words.each_ref().map(|end| end[0]), ["down", "up"]);
}

#[test]
fn bands_keep_each_length_whole_and_neighbours_go_by_angle() {
    let vocabulary = vocabulary();
    let latents = cross(&vocabulary);
    let bands = latents.by_length(4).into_iter();
    let bands = Vec::from_iter(bands.map(|band| (band.words, band.sentences, band.divergence)));
    assert_eq!(bands, [(2..=2, 5, 2.0), (4..=4, 10, 4.0), (6..=6, 5, 6.0)]);
    assert_eq!(latents.divergence(), 4.0);

    let nearest = |except| latents.nearest(&[0.6, 0.8, 0.1], except, 1)[0];
    assert!(nearest("").0.index == 0 && nearest("").1 > 0.9999);
    assert!(nearest("0").1 < 0.1);
}

#[test]
fn one_sentence_has_no_direction() {
    let vocabulary = vocabulary();
    let one = cross(&vocabulary).sentences()[..1].to_vec();
    let latents = Latents::new(&vocabulary, one).unwrap();
    assert_eq!(
        (latents.directions(5).count(), latents.length_explained()),
        (0, None)
    );
    assert!(Latents::new(&vocabulary, Vec::new()).is_none());
}
