//! Makes an input that is nearly one of the seeds.

use fastrand::Rng;

/// What lengths, counts, lines and text tend to go wrong on.
const AWKWARD: [&[u8]; 8] =
    [b"\xff\xff\xff\x7f", b"\0", b"\r", b"\n", b"\n\n", b"18446744073709551615", b"\xe6", b"\x1b["];

pub fn of(seeds: &[&[u8]], random: &mut Rng) -> Vec<u8> {
    let mut input = seeds[random.usize(..seeds.len())].to_vec();
    for _ in 0..random.usize(1..4) {
        let other = seeds[random.usize(..seeds.len())];
        let new = match random.u8(..4) {
            0 => vec![random.u8(..)],
            1 => AWKWARD[random.usize(..AWKWARD.len())].to_vec(),
            2 => other[span(other, random)].to_vec(),
            _ => Vec::new(),
        };
        let mut old = span(&input, random);
        // Writing over as many bytes keeps a binary format's offsets.
        if random.bool() {
            old.end = (old.start + new.len()).min(input.len());
        }
        input.splice(old, new);
    }
    input
}

fn span(bytes: &[u8], random: &mut Rng) -> std::ops::Range<usize> {
    let (start, longest) = (random.usize(..=bytes.len()), 1 << random.u8(..9));
    start..(start + random.usize(..longest)).min(bytes.len())
}
