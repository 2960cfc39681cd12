//! Random valid offload programs whose result does not depend on the schedule.
//!
//! Each is written twice, with and without its directives, and the two must leave the same values.

mod divergent;
mod lanes;
mod nested;
mod varied;

pub use divergent::divergent_programs;
pub use lanes::lane_programs;
pub use nested::nested_programs;
pub use varied::varied_programs;

/// What the files of every kind start with.
const PRELUDE: &str = "#include \"check.h\"
typedef unsigned long word;
static word mix(word a, word b) { return (a ^ b >> 3) * 0x9e3779b97f4a7c15ul + b; }
static void compare(int seed, void (*parallel)(word *, int), void (*serial)(word *, int), int slots) {
  word *actual = (word *)calloc(slots, sizeof(word)), *expected = (word *)calloc(slots, sizeof(word));
  parallel(actual, 1);
  serial(expected, 1);
  for (int slot = 0; slot < slots; slot++)
    if (actual[slot] != expected[slot]) {
      fprintf(stderr, \"program %d: out[%d] is %lu, not %lu\\n\", seed, slot, actual[slot], expected[slot]);
      exit(1);
    }
  free(actual);
  free(expected);
}
";

/// SplitMix64, from its seed.
#[derive(Default)]
struct Dice(u64);

impl Dice {
    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        (mixed ^ mixed >> 31) as usize % bound
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

fn without_directives(text: &str) -> String {
    text.split_inclusive('\n').filter(|line| !line.starts_with('#')).collect()
}
