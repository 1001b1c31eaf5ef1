use report::LineChart;
use roxmltree::Document;

use crate::{MARKUP, elements, label, number, texts};

#[test]
fn points_stand_at_their_ticks_and_runs_share_a_colour() {
    let mut chart = LineChart::new("Epoch", "Perplexity");
    chart.line("a", [(1.0, 400.0), (2.0, f64::NAN), (3.0, 300.0)]);
    chart.line("b", [(1.0, 350.0)]).line("a", [(2.0, 320.0)]);
    let svg = chart.svg();
    let picture = Document::parse(&svg).unwrap();
    let dots: Vec<_> = elements(&picture, "circle").collect();
    assert_eq!(dots.len(), 4);
    assert_eq!(number(dots[1], "cx"), number(label(&picture, "3"), "x"));
    assert!((number(dots[3], "cy") - number(label(&picture, "320"), "y")).abs() < 5.0);
    assert_eq!(dots[0].attribute("fill"), dots[3].attribute("fill"));
    assert_ne!(dots[0].attribute("fill"), dots[2].attribute("fill"));
    let texts = texts(&picture);
    assert_eq!(texts.iter().filter(|&&text| text == "a").count(), 1);
    assert!(!texts.contains(&"1.5"));
}

#[test]
fn charts_with_little_data_or_odd_names_are_sound() {
    for points in [&[][..], &[(0.0, 0.0)], &[(1.0, 2.5), (1.0, 2.5)]] {
        let mut chart = LineChart::new(MARKUP[0], MARKUP[1]);
        for name in MARKUP {
            chart.line(name, points.iter().copied());
        }
        let svg = chart.svg();
        assert!(!svg.contains("NaN") && !svg.contains("inf"));
        let picture = Document::parse(&svg).unwrap();
        assert!(MARKUP.iter().all(|name| texts(&picture).contains(name)));
    }
}
