//! A mutation fuzzer for unit tests. It runs a thousand seeded cases, or with `FUZZ_SECONDS` fresh
//! ones for that long. A failure is shrunk, and printed with its seed.

use std::hash::{BuildHasher, RandomState};
use std::time::{Duration, Instant};

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed, TestRunner};

const CASES: u32 = 1000;
/// Delimiters, escapes, and characters whose length or case changes when they are converted.
const AWKWARD: &str = "\0|\r\n|\n|\t| |\"|'|\\|/|//|..|.|@|:|;|,|=|?|#|&|%|%00|%2e|%ff|<|>|[|]|{|}|(|)|-|--|\
    =?|xn--|0|99999999999999999999|é|ß|İ|ǅ|。|．|٣|😀|\u{200b}|\u{202e}|\u{feff}|\u{301}";

#[derive(Clone, Debug)]
enum Damage {
    Byte(u8),
    Insert(&'static str),
    Cut(usize),
    Repeat(usize, usize),
    /// With the end of another sample.
    Splice(Index, Index),
}

/// `check` must not panic on any input.
pub fn bytes(samples: &[impl AsRef<[u8]>], check: impl Fn(&[u8])) {
    let samples: Vec<&[u8]> = samples.iter().map(AsRef::as_ref).collect();
    let damage = prop_oneof![
        any::<u8>().prop_map(Damage::Byte),
        select(AWKWARD.split('|').collect::<Vec<_>>()).prop_map(Damage::Insert),
        (1..40_usize).prop_map(Damage::Cut),
        (1..20_usize, 1..40_usize).prop_map(|(length, times)| Damage::Repeat(length, times)),
        any::<(Index, Index)>().prop_map(|(other, from)| Damage::Splice(other, from)),
    ];
    let inputs = (any::<Index>(), prop::collection::vec((any::<Index>(), damage), 0..5)).prop_map(
        |(sample, damages)| {
            let apply = |input, (at, damage)| damaged(input, at, damage, &samples);
            damages.into_iter().fold(sample.get(&samples).to_vec(), apply)
        },
    );
    let run = |seed| {
        let rng_seed = RngSeed::Fixed(seed);
        let config =
            Config { cases: CASES, rng_seed, failure_persistence: None, ..Config::default() };
        let ended = TestRunner::new(config).run(&inputs, |input| {
            check(&input);
            Ok(())
        });
        if let Err(proptest::test_runner::TestError::Fail(why, input)) = ended {
            panic!("seed {seed}: {why} on \"{}\"", input.escape_ascii());
        }
    };

    run(1);
    let seconds = std::env::var("FUZZ_SECONDS").map_or(0, |it| it.parse().expect("whole seconds"));
    let (end, mut cases) = (Instant::now() + Duration::from_secs(seconds), CASES);
    while Instant::now() < end {
        run(RandomState::new().hash_one(cases));
        cases += CASES;
    }
    println!("{cases} cases");
}

pub fn text(samples: &[&str], check: impl Fn(&str)) {
    bytes(samples, |input| check(&String::from_utf8_lossy(input)));
}

fn damaged(mut input: Vec<u8>, at: Index, damage: Damage, samples: &[&[u8]]) -> Vec<u8> {
    let (at, end) = (at.index(input.len() + 1), input.len());
    let (replaced, new) = match damage {
        Damage::Byte(byte) => (1, vec![byte]),
        Damage::Insert(text) => (0, text.into()),
        Damage::Cut(length) => (length, Vec::new()),
        Damage::Repeat(length, times) => (0, input[at..end.min(at + length)].repeat(times)),
        Damage::Splice(other, from) => {
            let other = other.get(samples);
            (end, other[from.index(other.len() + 1)..].to_vec())
        }
    };
    input.splice(at..end.min(at + replaced), new);
    input
}

#[cfg(test)]
mod tests {
    #[test]
    #[should_panic(expected = "char boundary")]
    fn it_finds_a_slice_inside_a_character() {
        super::text(&["key=value"], |text| assert!(text.len() < 4 || !text[..4].is_empty()));
    }
}
