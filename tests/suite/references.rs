//! The reference kernels against plain Rust.

use grade::internals::assignment::Catalog;
use grade::internals::compile::build::ReferenceCode;
use grade::internals::compile::toolchain::Toolchain;
use grade::internals::execute::device::plan::{Arg, Buffer, Launch, Plan};
use grade::internals::execute::device::{Choice, Machine};
use grade::internals::judge::RULES;
use grade::internals::sandbox::Sandbox;

/// One file of `reference-kernels/`, ready to run.
struct Reference {
    machine: Machine,
    code: ReferenceCode,
}

impl Reference {
    fn open(backend: Choice, assignment: &str, file: &str) -> Self {
        let toolchain = Toolchain::find(true).unwrap();
        let machine = Machine::open(backend, &toolchain, None).unwrap();
        let sandbox = Sandbox::new(env!("CARGO_BIN_EXE_grade").into(), true).unwrap();
        let compiler = machine.compiler(toolchain, sandbox, None);
        let sources = Catalog::built_in(RULES).assignment(assignment).unwrap().reference_sources;
        Self { code: compiler.reference(file, &sources[file]).unwrap(), machine }
    }

    fn compute(&self, buffers: Vec<Buffer>, launches: Vec<Launch>) -> Vec<Vec<u8>> {
        self.machine.compute(&self.code, &Plan { buffers, launches }, 2).unwrap().results
    }
}

/// The kernel takes these buffers, and then these values.
fn launch(kernel: &str, grid: usize, block: u32, buffers: &[usize], values: &[&[u8]]) -> Launch {
    let buffers = buffers.iter().map(|&index| Arg::Buffer(index));
    let args = buffers.chain(values.iter().map(|bytes| Arg::Value(bytes.to_vec()))).collect();
    Launch { kernel: kernel.to_owned(), grid: [grid as u32, 1, 1], block: [block, 1, 1], shared_bytes: 0, args }
}

fn int_bytes(values: &[i32]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_ne_bytes()).collect()
}

fn ints(bytes: &[u8]) -> Vec<i32> {
    bytes.as_chunks().0.iter().map(|&word| i32::from_ne_bytes(word)).collect()
}

/// Output number `index` of SplitMix64.
fn random_bits(seed: u64, index: usize) -> u64 {
    let bits = seed.wrapping_add((index as u64 + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15));
    let bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

fn check_vector_add(backend: Choice) {
    let reference = Reference::open(backend, "01", "vector_add.cu");
    for n in [0, 1, 32, 1023, 1024, 1025, 100_000] {
        let check = |kernel: &str, left: Vec<i32>, right: Vec<i32>, sums: Vec<i32>| {
            let [left, right] = [left, right].map(|values| Buffer::Given(int_bytes(&values)));
            let launches = vec![launch(kernel, usize::div_ceil(n, 256), 256, &[0, 1, 2], &[&int_bytes(&[n as i32])])];
            let results = reference.compute(vec![left, right, Buffer::Result { bytes: 4 * n }], launches);
            assert!(ints(&results[0]) == sums, "{kernel} is wrong for {n} values");
        };
        let [a, b] = [1, 2].map(|seed| Vec::from_iter((0..n).map(|index| random_bits(seed, index) as i32 / 2)));
        let [x, y] = [&a, &b].map(|values| Vec::from_iter(values.iter().map(|&value| value as f32 / 1e6)));
        let (c, z) = (a.iter().zip(&b).map(|(a, b)| a + b).collect(), x.iter().zip(&y).map(|(x, y)| x + y).collect());
        let bits = |values: Vec<f32>| values.into_iter().map(|value| value.to_bits() as i32).collect();
        check("add_ints", a, b, c);
        check("add_floats", bits(x), bits(y), bits(z));
    }
}

fn check_memory_lab(backend: Choice) {
    let reference = Reference::open(backend, "02", "memory_lab.cu");
    let check = |kernel: &str, threads: usize, inputs: &[&[i32]], numbers: &[usize], expected: &[i32]| {
        let mut buffers = Vec::from_iter(inputs.iter().map(|values| Buffer::Given(int_bytes(values))));
        buffers.push(Buffer::Result { bytes: 4 * expected.len() });
        let numbers = Vec::from_iter(numbers.iter().map(|&number| int_bytes(&[number as i32])));
        let values = Vec::from_iter(numbers.iter().map(Vec::as_slice));
        let launches = vec![launch(kernel, threads.div_ceil(256), 256, &Vec::from_iter(0..buffers.len()), &values)];
        assert!(ints(&reference.compute(buffers, launches)[0]) == expected, "{kernel} is wrong");
    };
    let random = |seed: u64, count: usize, below: u64| {
        Vec::from_iter((0..count).map(|index| (random_bits(seed, index) % below) as i32))
    };
    let (n, words) = (300, random(1, 512, 1 << 32));

    let floats = |factor: f32| Vec::from_iter((0..n).map(|i| (i as f32 * factor).to_bits() as i32));
    check("add", n, &[&floats(0.5), &floats(1.25)], &[n], &floats(1.75));

    let mix = |x: u32, _| (x ^ x >> 15).wrapping_mul(2_654_435_761).wrapping_add(1);
    let mixed = Vec::from_iter(words[..n].iter().map(|&word| (0..7).fold(word as u32, mix) as i32));
    check("mix", n, &[&words], &[n, 7], &mixed);

    let index = random(2, n, 512);
    check("look_up", n, &[&words, &index], &[n], &Vec::from_iter(index.iter().map(|&at| words[at as usize])));

    let reversed = Vec::from_iter(words.chunks(256).flat_map(|block| block.iter().rev().copied()));
    check("reverse", 512, &[&words], &[], &reversed);

    let bins = random(3, 20 * n, 8);
    let count = |at: usize| bins.chunks(n).filter(|step| step[at % n] as usize == at / n).count() as i32;
    check("count", n, &[&bins], &[n, 20], &Vec::from_iter((0..8 * n).map(count)));

    for (shift, rounds) in [(1, 1), (31, 2), (16, 5), (7, 20)] {
        let round = |old: Vec<i32>, _| {
            Vec::from_iter((0..512).map(|i: usize| old[i].wrapping_add(old[i / 32 * 32 + (i + shift) % 32])))
        };
        check("rotate", 512, &[&words], &[shift, rounds], &(0..rounds).fold(words.clone(), round));
    }
}

fn check_monte_carlo(backend: Choice) {
    let reference = Reference::open(backend, "03", "monte_carlo.cu");
    for (n, seed, grid, block) in [(10_496, 1, 16, 32), (100_003, u64::MAX, 5, 256), (300_017, 9 << 50, 2, 64)] {
        let count = int_bytes(&[n as i32]);
        let counting = launch("count_hits", grid, block, &[0], &[&count, &u64::to_ne_bytes(seed)]);
        let launches =
            vec![Launch { shared_bytes: 4 * block, ..counting }, launch("hits_to_pi", 1, 1, &[0, 1], &[&count])];
        let results = reference.compute(vec![Buffer::Scratch { bytes: 8 }, Buffer::Result { bytes: 8 }], launches);
        let estimate = f64::from_ne_bytes(results[0][..].try_into().unwrap());

        let is_hit = |bits: &u64| (bits >> 33).pow(2) + (bits & 0x7fff_ffff).pow(2) < 1 << 62;
        let hits = (0..n).map(|index| random_bits(seed, index)).filter(is_hit).count();
        assert_eq!(estimate, 4.0 * hits as f64 / n as f64);
        assert!((estimate - std::f64::consts::PI).abs() < 4.0 * 1.64 / (n as f64).sqrt(), "{estimate} from {n}");
    }
}

fn check_compact(backend: Choice) {
    let reference = Reference::open(backend, "04", "compact.cu");
    let is_prime = |value: &i32| *value >= 2 && (2..=value.isqrt()).all(|factor| value % factor != 0);
    let every_value = (0..5 * 2048).map(|index| index % 10_000).collect();
    let random = (0..37 * 2048).map(|index| (random_bits(3, index) % 10_000) as i32).collect();
    for input in [every_value, random, vec![9973; 2048], vec![1; 2048], vec![2; 256]] {
        let n = input.len();
        let (masks, offsets) = (Buffer::Scratch { bytes: n / 8 }, Buffer::Scratch { bytes: n / 8 });
        let (count, out) = (Buffer::Result { bytes: 4 }, Buffer::Result { bytes: 4 * n });
        let launches = vec![
            launch("mark_primes", n / 256, 256, &[0, 1], &[]),
            launch("scan_masks", 1, 32, &[1, 2, 3], &[&int_bytes(&[n as i32])]),
            launch("scatter_primes", n / 256, 256, &[0, 1, 2, 4], &[]),
        ];
        let results = reference.compute(vec![Buffer::Given(int_bytes(&input)), masks, offsets, count, out], launches);
        let primes: Vec<i32> = input.into_iter().filter(is_prime).collect();
        assert_eq!(ints(&results[0]), [primes.len() as i32]);
        assert!(ints(&results[1]).starts_with(&primes), "the primes of {n} values are wrong");
    }
}

#[test]
fn vector_add_gives_exact_sums() {
    check_vector_add(Choice::Sim);
}

#[test]
fn memory_lab_gives_what_its_header_describes() {
    check_memory_lab(Choice::Sim);
}

#[test]
fn monte_carlo_counts_the_points_in_the_circle() {
    check_monte_carlo(Choice::Sim);
}

#[test]
fn compact_keeps_the_primes_in_order() {
    check_compact(Choice::Sim);
}

#[test]
#[ignore = "needs a GPU"]
fn all_are_right_on_a_gpu() {
    check_vector_add(Choice::Gpu);
    check_memory_lab(Choice::Gpu);
    check_monte_carlo(Choice::Gpu);
    check_compact(Choice::Gpu);
}
