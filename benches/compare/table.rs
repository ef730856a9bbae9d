//! The columns of a comparison: a figure for each driver, of which less is better, and their ratio.

use crate::driver::Driver;

pub fn heading(drivers: &[Driver]) -> String {
    drivers.iter().map(|driver| format!("{:>11}", driver.name)).collect::<String>() + "   ratio"
}

pub fn cells(figures: &[f64]) -> String {
    let ratio = ratio(figures).map(|ratio| format!("{ratio:.2}")).unwrap_or_default();
    figures.iter().map(|figure| format!("{figure:11.3}")).collect::<String>() + &format!("{ratio:>8}")
}

/// The best other driver's figure over the first one's.
pub fn ratio(figures: &[f64]) -> Option<f64> {
    figures[1..].iter().map(|other| other / figures[0]).reduce(f64::min)
}

/// Each driver's least figure of all rounds.
pub fn least<T>(results: &[Vec<T>], figure: impl Fn(&T) -> f64) -> Vec<f64> {
    results.iter().map(|rounds| rounds.iter().map(&figure).fold(f64::INFINITY, f64::min)).collect()
}

pub fn print_summary(what: &str, ratios: &[(&str, f64)]) {
    if let Some((name, worst)) = ratios.iter().min_by(|a, b| a.1.total_cmp(&b.1)) {
        let mean = (ratios.iter().map(|(_, ratio)| ratio.ln()).sum::<f64>() / ratios.len() as f64).exp();
        println!("{what}: geometric mean of {} ratios {mean:.2}, worst {worst:.2} ({name})", ratios.len());
    }
}
