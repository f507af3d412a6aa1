//! Interleaved timing, and the table that it prints.

use std::time::{Duration, Instant};

/// One way of doing the work. `batch(n)` does it `n` times and says how long that took.
pub struct Contender<'a> {
    name: &'static str,
    batch: Box<dyn FnMut(u32) -> Duration + 'a>,
}

impl<'a> Contender<'a> {
    pub fn new(name: &'static str, batch: impl FnMut(u32) -> Duration + 'a) -> Self {
        Self {
            name,
            batch: Box::new(batch),
        }
    }

    /// Times `operation` on the host.
    pub fn of(name: &'static str, mut operation: impl FnMut() + 'a) -> Self {
        Self::new(name, move |count| repeat(count, &mut operation))
    }
}

#[inline(always)]
pub fn repeat(count: u32, mut operation: impl FnMut()) -> Duration {
    let start = Instant::now();
    for _ in 0..count {
        operation();
    }
    start.elapsed()
}

/// Runs `rounds` batches of each contender in shuffled order, calling `between` untimed after each.
/// Prints the median and quartiles of each, and of its ratio to the first one in the same round.
pub fn compare(
    title: &str,
    rounds: usize,
    count: u32,
    mut between: impl FnMut(),
    contenders: &mut [Contender<'_>],
) {
    let mut random = fastrand::Rng::with_seed(1);
    let mut order: Vec<usize> = (0..contenders.len()).collect();
    let mut samples = vec![Vec::new(); contenders.len()];
    let warm_up = rounds / 10 + 1;
    for round in 0..warm_up + rounds {
        random.shuffle(&mut order);
        for &index in &order {
            let elapsed = (contenders[index].batch)(count);
            between();
            if round >= warm_up {
                samples[index].push(elapsed.as_secs_f64() * 1e9 / f64::from(count));
            }
        }
    }
    println!("\n{title}: ns for each, {rounds} rounds of {count}; median (quartiles)");
    for (contender, own) in contenders.iter().zip(&samples) {
        let [low, median, high] = quartiles(own.clone());
        let [ratio_low, ratio, ratio_high] = quartiles(
            own.iter()
                .zip(&samples[0])
                .map(|(own, first)| own / first)
                .collect(),
        );
        let spread = format!("({low:.1} to {high:.1})");
        println!(
            "  {:26} {median:12.1} {spread:28} {ratio:.3}x ({ratio_low:.3} to {ratio_high:.3})",
            contender.name
        );
    }
}

fn quartiles(mut samples: Vec<f64>) -> [f64; 3] {
    samples.sort_by(f64::total_cmp);
    [1, 2, 3].map(|quarter| samples[samples.len() * quarter / 4])
}
