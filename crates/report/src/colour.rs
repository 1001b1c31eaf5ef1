//! Colours that readers with any common colour blindness can tell apart.

pub(crate) const INK: &str = "#1a1a1a";
pub(crate) const MUTED: &str = "#666666";
pub(crate) const GRID: &str = "#e4e4e4";

/// Okabe and Ito's palette, without its yellow, which is too faint on white.
pub(crate) const SERIES: [&str; 7] = [
    "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000",
];

/// For a phrase that another tree lacks.
pub(crate) const DIFFERENT: &str = SERIES[1];

/// From nearly white at 0 to dark blue at 1.
pub(crate) fn blue(share: f64) -> String {
    blend(&[[232, 238, 245], [110, 170, 214], [8, 58, 122]], share)
}

pub(crate) fn ink_on_blue(share: f64) -> &'static str {
    if share > 0.62 { "#fff" } else { INK }
}

/// From gold at 0 through green to purple at 1, darker all the way, and never too faint for a dot.
pub(crate) fn spectrum(share: f64) -> String {
    blend(
        &[[232, 200, 40], [70, 180, 110], [40, 120, 142], [68, 10, 90]],
        share,
    )
}

fn blend(stops: &[[u8; 3]], share: f64) -> String {
    let place = share.clamp(0.0, 1.0) * (stops.len() - 1) as f64;
    let below = (place as usize).min(stops.len() - 2);
    let [red, green, blue] = [0, 1, 2].map(|channel| {
        let [from, to] = [below, below + 1].map(|stop| f64::from(stops[stop][channel]));
        (from + (to - from) * (place - below as f64)).round() as u8
    });
    format!("#{red:02x}{green:02x}{blue:02x}")
}
