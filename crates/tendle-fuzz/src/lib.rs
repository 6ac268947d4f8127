//! Runs a parser's test on mutated inputs: a fixed few in `cargo test`, and in `scripts/fuzz` as
//! many as libFuzzer has time for. That script finds the tests in modules named `fuzz`.

mod allocation;
#[cfg(feature = "guided")]
mod guided;
mod mutation;

const ROUNDS: usize = 2000;

/// Fails if `target` panics, or asks for more than `max_allocation` bytes at once.
pub fn run(seeds: &[impl AsRef<[u8]>], max_allocation: usize, target: impl Fn(&[u8])) {
    run_rounds(ROUNDS, seeds, max_allocation, target)
}

/// The same for a target that works on files, of which `cargo test` has time for fewer rounds.
pub fn run_on_disk(seeds: &[impl AsRef<[u8]>], max_allocation: usize, target: impl Fn(&[u8])) {
    run_rounds(ROUNDS / 8, seeds, max_allocation, target)
}

fn run_rounds(
    rounds: usize,
    seeds: &[impl AsRef<[u8]>],
    max_allocation: usize,
    target: impl Fn(&[u8]),
) {
    let seeds: Vec<_> = seeds.iter().map(AsRef::as_ref).collect();
    let check = |input: &[u8]| {
        let _witness = Witness(input);
        let largest = allocation::largest_in(|| target(input));
        assert!(largest <= max_allocation, "it allocated {largest} bytes at once");
    };
    #[cfg(feature = "guided")]
    guided::run_if_asked(&seeds, &check);
    seeds.iter().for_each(|seed| check(seed));
    let mut random = fastrand::Rng::with_seed(10);
    (0..rounds).for_each(|_| check(&mutation::of(&seeds, &mut random)));
}

/// `bytes` as a network might deliver them. The same bytes are always cut in the same places.
pub fn pieces(mut bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let mut random = fastrand::Rng::with_seed(bytes.iter().copied().map(u64::from).sum());
    std::iter::from_fn(move || {
        let longest = if random.bool() { 3 } else { 40 };
        let length = random.usize(1..=longest).min(bytes.len());
        bytes.split_off(..length).filter(|piece| !piece.is_empty())
    })
}

/// Shows the input that failed, in a form that can be added to the seeds.
struct Witness<'a>(&'a [u8]);

impl Drop for Witness<'_> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("the input was b\"{}\"", self.0.escape_ascii());
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "bytes at once")]
    fn a_length_that_is_taken_on_trust_is_found() {
        super::run(&[[1, b'x']], 100, |input| {
            std::hint::black_box(vec![0_u8; input.first().map_or(0, |length| (*length).into())]);
        });
    }
}
