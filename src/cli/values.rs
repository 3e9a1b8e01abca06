//! Kinds of value that several commands' flags take.

use std::time::Duration;

/// A share from 0 to 1.
pub fn percent(text: &str) -> Result<f64, String> {
    let value = text.trim_end_matches('%').trim().parse::<f64>().ok();
    let share = value.filter(|value| (0.0..=100.0).contains(value)).map(|value| value / 100.0);
    share.ok_or_else(|| "give a percentage from 0 to 100".into())
}

/// Up to a day.
pub fn seconds(text: &str) -> Result<Duration, String> {
    let value = text.trim().trim_end_matches('s').parse::<f64>().ok();
    let fitting = value.filter(|value| (0.001..=86_400.0).contains(value));
    fitting.map(Duration::from_secs_f64).ok_or_else(|| "give seconds, from 0.001 to 86400".into())
}
