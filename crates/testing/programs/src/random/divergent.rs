//! C programs whose threads go different ways: branches, loops of varying length, private arrays,
//! calls, atomics and barriers, in loops and teams that leave a vector part full.
//!
//! A thread writes only its own variables, its own slots of `out` and its own element of one of two
//! tiles, and between two barriers it reads only the other tile. Arithmetic is unsigned, or exact.

use std::ops::Range;

use super::{Dice, PRELUDE, without_directives};

const MOST_DEPTH: usize = 3;
/// The most iterations or threads of a program, each of which has two slots after the common ones.
const MOST_THREADS: usize = 640;
const COMMON_SLOTS: usize = 16;

const HELPERS: &str = "typedef struct { unsigned key; short small; double real; } Record;
enum { INPUTS = 2048 };
#define MAPS map(tofrom : out[0 : SLOTS]) map(to : in[0 : INPUTS], records[0 : INPUTS])
static unsigned steps(unsigned from) {
  for (unsigned count = 0; count < 20; count++) {
    if (from <= 1) return count;
    from = from & 1 ? 3 * from + 1 : from / 2;
  }
  return from;
}
static unsigned digits(unsigned from) { return from < 16 ? from : digits(from >> 9) + 1; }
static void stir(unsigned *place, unsigned by) {
  if (by & 2) *place = *place * 5 + by;
}
static Record flip(Record from, unsigned by) {
  return by & 1 ? from : (Record){from.key ^ by, (short)(by & 0x7fff), from.real};
}
static unsigned input[INPUTS];
static Record table[INPUTS];
static void fill(void) {
  for (unsigned i = 0; i < INPUTS; i++) table[i] = (Record){input[i] = mix(i, 7 * i) >> 20, i * 7 % 300, i / 4.0};
}
";

/// A thread's variables: their types, their names and their first values.
const VARIABLES: [(&str, &str, &str); 8] = [
    ("unsigned", "a", "id"),
    ("unsigned", "b", "in[id]"),
    ("unsigned", "c", "7"),
    ("word", "wide", "id * 0x123456789ul"),
    ("unsigned char", "byte", "id * 3"),
    ("unsigned short", "half", "one"),
    ("float", "single", "id % 64"),
    ("double", "real", "0.5"),
];
const RESULT: &str = "mix(mix(mix(a, b), mix(c, wide)), mix(byte + 256u * half, (word)(4 * single) + (word)(64 * real)))";

/// One C file that checks the programs with these seeds.
pub fn divergent_programs(seeds: Range<u64>) -> String {
    // Sixteen lanes are what AVX-512 has, and this runs them on any processor with AVX2.
    let width = Dice(seeds.start).pick(&[128, 256, 256, 512]);
    let flags = format!("// flags: -fopenmp-force-lanes -mprefer-vector-width={width}\n");
    let (mut text, mut calls) = (flags + PRELUDE + HELPERS, String::new());
    let slots = COMMON_SLOTS + 2 * MOST_THREADS;
    text += &format!("enum {{ SLOTS = {slots} }};\n");
    for seed in seeds {
        let mut writer = Writer { dice: Dice(seed), ..Writer::default() };
        writer.has_array = writer.dice.below(3) == 0;
        writer.may_recurse = writer.dice.below(8) == 0;
        let bodies = if writer.dice.below(3) == 0 { writer.teams() } else { writer.divided_loop() };
        for (name, body) in ["parallel", "serial"].iter().zip(bodies) {
            text += &format!(
                "\nstatic void {name}_{seed}(word *out, int one) {{\n\
                 const unsigned *in = input;\nconst Record *records = table;\n\
                 word sum = 0;\nunsigned most = 0;\n{body}out[0] = sum, out[1] = most;\n}}\n"
            );
        }
        calls += &format!("  compare({seed}, parallel_{seed}, serial_{seed}, SLOTS);\n");
    }
    text + &format!("\nint main(void) {{\n  fill();\n{calls}}}\n")
}

#[derive(Default)]
struct Writer {
    dice: Dice,
    names: usize,
    has_array: bool,
    may_recurse: bool,
    has_atomics: bool,
    has_reductions: bool,
    /// The counters of the loops around.
    counters: Vec<String>,
    /// Whether `continue` can end the thread's work.
    is_in_divided_loop: bool,
    /// The tile that may be read, and the size of a team.
    tile: Option<(usize, usize)>,
}

impl Writer {
    /// The body with its directives, and without.
    fn divided_loop(&mut self) -> [String; 2] {
        let form = self.dice.below(6);
        (self.has_atomics, self.has_reductions, self.is_in_divided_loop) =
            (form != 0, self.dice.below(2) == 0, true);
        let reductions =
            if self.has_reductions { " reduction(+ : sum) reduction(max : most)" } else { "" };
        let counts = [0, 1, 2, 3, 7, 8, 9, 15, 16, 17, 24];
        let (rows, columns) = (self.dice.pick(&counts[1..]), self.dice.pick(&counts));
        let counter = self.dice.pick(&["int", "unsigned", "long", "short"]);
        let shape = self.dice.pick(&[
            "",
            "",
            " num_teams(3)",
            " thread_limit(5)",
            " num_teams(2) thread_limit(32)",
        ]);
        let schedule = self.dice.pick(&[
            "",
            "",
            "",
            " schedule(static, 3)",
            " schedule(dynamic)",
            " dist_schedule(static, 5)",
        ]);
        let outer = format!("for ({counter} row = 0; row < {rows} * one; row++)\n");
        let inner = format!(
            "for ({counter} column = 0; column < {columns} * one; column++) {{\nunsigned id = row * {columns} + column;\n"
        );
        let count = rows * columns;
        let flat = match self.dice.below(4) {
            0 => format!("for (int i = {count} * one - 1; i >= 0; i--) {{\nunsigned id = i;\n"),
            1 => format!(
                "for ({counter} i = 5; i < 3 * {count} * one + 5; i += 3) {{\nunsigned id = (i - 5) / 3;\n"
            ),
            _ => format!("for ({counter} i = 0; i < {count} * one; i++) {{\nunsigned id = i;\n"),
        };
        let (directive, head) = match form {
            0 => (format!("teams loop{shape}"), flat),
            1 => (
                format!("teams distribute parallel for collapse(2){shape}{schedule}"),
                outer + &inner,
            ),
            2 => (
                format!("teams distribute{shape}"),
                format!("{outer}#pragma omp parallel for{reductions}\n{inner}"),
            ),
            3 => (format!("teams distribute parallel for simd{shape}"), flat),
            4 => (self.dice.pick(&["parallel for", "teams distribute"]).into(), flat),
            _ => (format!("teams distribute parallel for{shape}{schedule}"), flat),
        };
        let (start, work) = (self.declarations(), self.block(0, 7));
        let body = format!(
            "#pragma omp target {directive}{reductions} MAPS\n{head}{start}{work}{}}}\n",
            self.ending()
        );
        let serial = without_directives(&body);
        [body, serial]
    }

    /// A kernel in the style of CUDA. Its serial twin runs each stretch between barriers for all threads.
    fn teams(&mut self) -> [String; 2] {
        let (teams, threads) =
            (1 + self.dice.below(5), self.dice.pick(&[1, 3, 8, 13, 16, 32, 33, 64]));
        self.has_atomics = true;
        let size =
            if self.dice.below(2) == 0 { format!("{threads}") } else { format!("{threads} * one") };
        let mut names: Vec<_> = VARIABLES.iter().map(|&(_, name, _)| name).collect();
        names.extend(self.has_array.then_some("own"));
        let each_name =
            |line: &dyn Fn(&str) -> String| names.iter().map(|name| line(name)).collect::<String>();
        let save =
            each_name(&|name| format!("memcpy(kept[thread].{name}, &{name}, sizeof {name});\n"));
        let restore =
            each_name(&|name| format!("memcpy(&{name}, kept[thread].{name}, sizeof {name});\n"));
        let start = format!("unsigned id = team * {threads} + thread;\n{}", self.declarations());
        let each_thread = |restore: &str, work: &str| {
            format!(
                "for (int thread = 0; thread < {threads}; thread++) {{\n{start}{restore}{work}{save}}}\n"
            )
        };
        let (first, tiles) =
            ("tiles[1][thread] = b;\n", format!("unsigned tiles[2][{threads}];\n"));
        let mut parallel = format!(
            "#pragma omp target teams num_teams({teams}) thread_limit({size}) MAPS\n{{\n{tiles}\
             #pragma omp parallel num_threads({size})\n{{\n\
             int team = omp_get_team_num(), thread = omp_get_thread_num();\n{start}{first}#pragma omp barrier\n"
        );
        let mut serial = format!(
            "struct {{ {} }} kept[{threads}];\nfor (int team = 0; team < {teams}; team++) {{\n{tiles}{}",
            each_name(&|name| format!("char {name}[24];")),
            each_thread("", first)
        );
        for _ in 0..=self.dice.below(2) {
            let around = self.dice.pick(&[
                "{\n",
                "if (team % 2 == one) {\n",
                "for (int round = 0; round < 2 * one; round++) {\n",
                "for (int round = team; round < 3; round++) {\n",
            ]);
            (parallel, serial) = (parallel + around, serial + around);
            for written in 0..2 {
                self.tile = Some((1 - written, threads));
                let work =
                    format!("{}tiles[{written}][thread] = {};\n", self.block(1, 3), self.value(2));
                parallel += &format!("{work}#pragma omp barrier\n");
                serial += &each_thread(&restore, &without_directives(&work));
            }
            (parallel, serial) = (parallel + "}\n", serial + "}\n");
        }
        let ending = self.ending();
        [
            format!("{parallel}{ending}}}\n}}\n"),
            format!("{serial}{}}}\n", each_thread(&restore, &ending)),
        ]
    }

    fn declarations(&self) -> String {
        let lines = VARIABLES.iter().map(|(ty, name, value)| format!("{ty} {name} = {value};\n"));
        lines.chain(self.has_array.then(|| "unsigned own[6] = {a, b, 3};\n".into())).collect()
    }

    fn ending(&self) -> String {
        let array = if self.has_array { " + own[0] + own[1 + id % 5]" } else { "" };
        format!("out[{COMMON_SLOTS} + id] = {RESULT}{array};\n")
    }

    fn block(&mut self, depth: usize, most: usize) -> String {
        (0..=self.dice.below(most)).map(|_| self.statement(depth)).collect()
    }

    fn fresh(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}{}", self.names)
    }

    fn statement(&mut self, depth: usize) -> String {
        let (place, value) =
            (self.dice.pick(&["a", "b", "c", "wide", "byte", "half"]), self.value(2));
        match self.dice.below(if depth < MOST_DEPTH { 24 } else { 14 }) {
            0 => format!("single = ({value}) % 512 * 0.25f;\n"),
            1 => format!("real = single * 0.5 + ({value}) % 4096;\n"),
            2 if self.has_array => format!("own[({}) % 6] += {value};\n", self.value(1)),
            3 if self.has_array => {
                format!("stir({} ? &own[id % 6] : &c, {value});\n", self.condition())
            }
            3 => format!("stir(&{}, {value});\n", self.dice.pick(&["a", "b", "c"])),
            4 if self.has_atomics => {
                let (kind, operator) = self.dice.pick(&[(0, "+="), (1, "^="), (2, "|=")]);
                let slot = self.dice.pick(&["0", "id % 4", "b % 4"]);
                format!("#pragma omp atomic\nout[{} + {slot}] {operator} {value};\n", 4 + 4 * kind)
            }
            5 if self.has_reductions => format!("sum += {value};\n"),
            6 if self.has_reductions => format!("if (({value}) > most) most = {value};\n"),
            7 => format!("out[{} + id] += {value};\n", COMMON_SLOTS + MOST_THREADS),
            8 if !self.counters.is_empty() => {
                format!("if ({}) {};\n", self.condition(), self.dice.pick(&["break", "continue"]))
            }
            8 if self.is_in_divided_loop && depth == 0 => {
                format!("if ({} && id % 3) continue;\n", self.condition())
            }
            9 => format!(
                "{{\nRecord record = flip(records[({value}) % INPUTS], a);\n\
                 {place} += record.key + record.small, real = record.real;\n}}\n"
            ),
            10 => format!("wide = wide * 0x100000001b3ul + (wide >> ({value}) % 64);\n"),
            kind if kind < 14 => {
                format!("{place} {} {value};\n", self.dice.pick(&["=", "+=", "^="]))
            }
            14 | 15 => format!("if ({}) {{\n{}}}\n", self.condition(), self.block(depth + 1, 3)),
            16 | 17 => {
                let (then, otherwise) = (self.block(depth + 1, 2), self.block(depth + 1, 2));
                format!("if ({}) {{\n{then}}} else {{\n{otherwise}}}\n", self.condition())
            }
            18 => {
                let [first, second, third] = [(); 3].map(|()| self.block(depth + 1, 2));
                format!(
                    "switch (({value}) % 6) {{\ncase 0: {{\n{first}}}\ncase 2:\ncase 3: {{\n{second}}} break;\n\
                     case 4: break;\ndefault: {{\n{third}}}\n}}\n"
                )
            }
            19 => {
                let (label, condition) = (self.fresh("past"), self.condition());
                let passed = self.block(depth + 1, 2);
                format!(
                    "for (unsigned k = 0; k < ({value}) % 3; k++)\nif ({condition} || k == a % 4) goto {label};\n{{\n{passed}}}\n{label}:;\n"
                )
            }
            _ => self.inner_loop(depth, &value),
        }
    }

    fn inner_loop(&mut self, depth: usize, value: &str) -> String {
        let counter = self.fresh("k");
        let head = match self.dice.below(5) {
            0 => format!("unsigned {counter} = 0; {counter} < 3 * one; {counter}++"),
            1 => format!("unsigned {counter} = ({value}) % 200; {counter}; {counter} /= 3"),
            2 => format!(
                "unsigned {counter} = id % 4; {counter} < 6 && {}; {counter}++",
                self.condition()
            ),
            3 => format!("unsigned {counter} = 0; {counter} < 4; {counter}++"),
            _ => {
                format!("unsigned {counter} = 0, end = ({value}) % 6; {counter} < end; {counter}++")
            }
        };
        self.counters.push(counter);
        let body = self.block(depth + 1, 3);
        self.counters.pop();
        format!("for ({head}) {{\n{body}}}\n")
    }

    fn condition(&mut self) -> String {
        let (left, right) = (self.value(1), self.value(1));
        match self.dice.below(8) {
            0 => format!("({left} < {right})"),
            1 => format!("((int){left} < (int){right})"),
            2 => format!("({left} % 16 == 5)"),
            3 => format!("(id < {})", self.dice.below(40)),
            4 => format!("(one == {})", self.dice.below(2)),
            5 => format!("(single < real && {left} & 1)"),
            _ => format!("({left} >> {} & 1)", self.dice.below(4)),
        }
    }

    /// An `unsigned` operand with no effects.
    fn value(&mut self, depth: usize) -> String {
        if depth == 0 {
            let mut simple: Vec<String> = [
                "a",
                "b",
                "c",
                "id",
                "id",
                "(unsigned)(wide >> 13)",
                "(unsigned)byte",
                "(unsigned)half",
                "(unsigned)one",
            ]
            .map(Into::into)
            .into();
            simple.extend(
                self.counters.iter().cloned().chain([format!("{}u", self.dice.below(100))]),
            );
            return self.dice.pick(&simple);
        }
        let (left, right) = (self.value(depth - 1), self.value(depth - 1));
        match (self.dice.below(20), self.tile) {
            // Where the condition fails, these two would trap.
            (0, _) => {
                format!("({right} % 4 ? {left} {} ({right} % 4) : 9u)", self.dice.pick(&["/", "%"]))
            }
            (1, _) => format!("({left} < INPUTS ? in[{left}] : {right})"),
            (2, _) => format!("in[{left} % INPUTS]"),
            (3, _) => format!(
                "in[{}]",
                self.dice.pick(&[
                    "id",
                    "id + 1",
                    "2 * id",
                    "1000 - id",
                    "id / 4",
                    "one",
                    "(unsigned char)(id + 250)"
                ])
            ),
            (4, _) => {
                format!("(unsigned)records[id].{}", self.dice.pick(&["key", "small", "real"]))
            }
            (5, _) => format!("steps({left} % 64)"),
            (6, _) if self.may_recurse => format!("digits({left})"),
            (7, _) if self.has_array => format!("own[{left} % 6]"),
            (8, _) => format!("(unsigned)(single * 3 + real + {left} % 8)"),
            (9, _) => format!("(unsigned)__builtin_sqrtf({left} % 1000 + 0.5f)"),
            (10, _) => format!("(unsigned)((int){left} / 7 >> {right} % 8)"),
            (11, _) => format!(
                "(unsigned)__builtin_{}({left} | 16)",
                self.dice.pick(&["popcount", "clz", "ctz"])
            ),
            (12..16, Some((tile, threads))) => {
                let index =
                    self.dice.pick(&["thread".to_owned(), "(thread + 1)".into(), "0".into(), left]);
                format!("tiles[{tile}][{index} % {threads}]")
            }
            (12, _) => format!("({left} < {right} ? {left} : {right})"),
            _ => format!("({left} {} {right})", self.dice.pick(&["+", "-", "*", "^", "&", "|"])),
        }
    }
}
