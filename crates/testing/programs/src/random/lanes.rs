//! C programs whose threads branch, loop and index in ways that a vectoriser must tell apart.
//!
//! A thread reads shared tables anywhere, and writes only its own variables and its own slots.

use std::ops::Range;

use super::{Dice, PRELUDE, without_directives};

/// Starts a line that only the serial twin has.
const SERIAL: &str = "// serial: ";
const MOST_THREADS: usize = 160;
/// Each thread has a slot in each of so many planes of the output.
const PLANES: usize = 4;
const SCALARS: [(&str, &str); 7] = [
    ("unsigned", "a"),
    ("unsigned", "b"),
    ("word", "w"),
    ("unsigned char", "c"),
    ("short", "s"),
    ("int", "n"),
    ("unsigned", "at"),
];

const SETTINGS: &str = "// flags: -fopenmp-force-lanes -mprefer-vector-width=256 -w
// devices: host
// generic: no
";
const HELPERS: &str = "enum { TABLE = 2048, PLANE = 4 * 160 };
typedef struct { unsigned x, y; unsigned short z; } Triple;
static word words[TABLE];
static unsigned numbers[TABLE];
static unsigned char bytes[TABLE];
static Triple triples[TABLE];
#pragma omp declare target link(words, numbers, bytes, triples)
#define TABLES map(to: words, numbers, bytes, triples)
#define LEAST(a, b) ((a) < (b) ? (a) : (b))
#define MOST(a, b) ((a) > (b) ? (a) : (b))
static unsigned descend(unsigned x) { return x < 2 ? x : descend(x / 5) * 3 ^ descend(x / 11); }
typedef struct { word parts[3]; } Wide;
static Wide turn(Wide wide, unsigned times) {
  if (!times) return wide;
  wide.parts[times % 3] += wide.parts[0] >> 7;
  Wide turned = turn(wide, times - 1);
  turned.parts[2] ^= wide.parts[1];
  return turned;
}
static void fill(void) {
  for (int i = 0; i < TABLE; i++) {
    words[i] = mix(i + 1, i), numbers[i] = words[i] >> 20, bytes[i] = words[i] >> 9;
    triples[i] = (Triple){words[i] >> 5, words[i] >> 30, words[i] >> 44};
  }
}
";

/// One C file that checks the programs with these seeds.
pub fn lane_programs(seeds: Range<u64>) -> String {
    let (mut text, mut calls) = (format!("{SETTINGS}{PRELUDE}{HELPERS}"), String::new());
    for seed in seeds {
        let body = Writer { dice: Dice(seed), counters: Vec::new(), labels: 0 }.program();
        let serial = without_directives(&body).replace(SERIAL, "");
        text += &format!("\nstatic void parallel_{seed}(word *out, int one) {{\n{body}}}\n");
        text += &format!("static void serial_{seed}(word *out, int one) {{\n{serial}}}\n");
        calls +=
            &format!("  compare({seed}, parallel_{seed}, serial_{seed}, {PLANES} * PLANE + 8);\n");
    }
    text + &format!("\nint main() {{\n  fill();\n{calls}}}\n")
}

struct Writer {
    dice: Dice,
    /// Those of the loops around the current statement. Each is from 0 to 15.
    counters: Vec<String>,
    labels: usize,
}

impl Writer {
    fn program(&mut self) -> String {
        let map = format!("TABLES map(tofrom: out[0:{PLANES} * PLANE + 8])");
        let mut variables: String = SCALARS
            .iter()
            .map(|(ty, name)| {
                format!("{ty} {name} = {};\n", self.dice.pick(&["i", "one", "i * 7", "3"]))
            })
            .collect();
        variables += "unsigned row[8] = {1, 2, i}; Triple t = triples[i];\n";
        let result = format!(
            "out[{} * PLANE + i] += mix(mix(a + b, w), mix(c + s + n + at, row[a % 8] + t.x + t.y + t.z));\n",
            PLANES - 1
        );
        if self.dice.below(3) == 0 {
            return self.team(&map, &variables, &result);
        }
        let body = format!(
            "{{\n{variables}{}{result}sum += a; top = MOST(top, n); last = b;\n}}\n",
            self.block(3)
        );
        let construct =
            self.dice.pick(&["teams distribute parallel for", "teams distribute", "parallel for"]);
        let clause = self.dice.pick(match construct {
            "teams distribute" => &["", "", "num_teams(3)", "dist_schedule(static, 19)"],
            "parallel for" => &["", "num_threads(5)", "schedule(static)", "schedule(static, 1)"],
            _ => &["", "thread_limit(3)", "schedule(dynamic)", "dist_schedule(static, 19)"],
        });
        let (rows, columns) = (1 + self.dice.below(4), 1 + self.dice.below(MOST_THREADS / 4));
        let count = format!("{} * one", rows * columns);
        let (collapse, head, end) = match self.dice.below(6) {
            0 => (1, format!("for (int i = {count} - 1; i >= 0; i--)"), ""),
            1 => (1, format!("for (unsigned j = 0; j < {count}; j++) {{ int i = j;"), "}"),
            2 => (
                1,
                format!("for (long j = -5; j < {count} * 3 - 5; j += 3) {{ int i = (j + 5) / 3;"),
                "}",
            ),
            3 => (
                2,
                format!(
                    "for (int y = 0; y < {rows}; y++) for (int x = 0; x < {columns}; x++) {{ int i = y * {columns} + x;"
                ),
                "}",
            ),
            _ => (1, format!("for (int i = 0; i < {count}; i++)"), ""),
        };
        format!(
            "word sum = 0, last = 0; int top = -9;
#pragma omp target {construct} {clause} collapse({collapse}) {map} reduction(+: sum) reduction(max: top) lastprivate(last)
{head} {body}{end}
out[{PLANES} * PLANE] = mix(sum + top, last);\n"
        )
    }

    /// Threads that pass values to each other between barriers. The twin runs each piece for all threads.
    fn team(&mut self, map: &str, variables: &str, result: &str) -> String {
        let size = self.dice.pick(&[4, 8, 13, 16, 32, 40, 64, 80]);
        let threads =
            if self.dice.below(3) == 0 { format!("{size} * one") } else { size.to_string() };
        let names = || SCALARS.iter().map(|it| it.1).chain(["row", "t"]);
        let [save, restore] =
            ["memcpy(kept[own][{}], &@, sizeof @);", "memcpy(&@, kept[own][{}], sizeof @);"].map(
                |form| {
                    let each = |(index, name): (usize, &str)| {
                        form.replace("{}", &index.to_string()).replace('@', name)
                    };
                    names().enumerate().map(each).collect::<String>()
                },
            );
        let declarations = variables.replace('\n', " ");
        let open = format!(
            "{SERIAL}for (int own = 0; own < {size}; own++) {{ int i = team * {size} + own; {declarations} {restore}\n"
        );
        let close = format!("{SERIAL}{save} }}\n");
        let barrier = format!("{close}#pragma omp barrier\n{open}");
        let partner =
            self.dice.pick(&["own ^ 1", "own + 1", "own / 2", "own + 3 * round", "a % 256", "0"]);
        let (first, second, third) = (self.block(2), self.block(2), self.block(2));
        format!(
            "#pragma omp target teams num_teams(2) thread_limit({threads}) {map}
{SERIAL}for (int team = 0; team < 2; team++)
{{
unsigned shared[{size}];
{SERIAL}char kept[{size}][9][32];
#pragma omp parallel num_threads({threads})
{{
{SERIAL}for (int own = 0; own < {size}; own++) {{
#define own omp_get_thread_num()
#define team omp_get_team_num()
int i = team * {size} + own;
{variables}{first}{close}for (int round = 0; round < 2 + one; round++) {{
{open}shared[own] = a + n;
{barrier}b += shared[({partner}) % {size}];
{second}{close}#pragma omp barrier
}}
{open}{third}{result}{close}#undef own
#undef team
}}
}}
"
        )
    }

    fn block(&mut self, depth: usize) -> String {
        (0..1 + self.dice.below(3)).map(|_| self.statement(depth)).collect()
    }

    fn statement(&mut self, depth: usize) -> String {
        let (value, is_in_loop) = (self.value(2), !self.counters.is_empty());
        if self.dice.below(5) == 0 {
            return self.rare_statement(&value);
        }
        match self.dice.below(if depth == 0 { 8 } else { 16 }) {
            0 | 1 => format!("{} = {value};\n", self.dice.pick(&SCALARS).1),
            2 => format!("{} += {value};\n", self.dice.pick(&["a", "b", "w", "c", "t.y", "at"])),
            3 => format!("row[{}] ^= {value};\n", self.small()),
            4 => match self.dice.below(3) {
                0 => format!(
                    "out[{}] += {value};\n",
                    self.dice.pick(&["i * 4", "i * 4 + 1", "i * 4 + a % 4"])
                ),
                1 => format!("out[2 * PLANE - 1 - i] ^= {value};\n"),
                _ => format!("((unsigned char *)(out + 2 * PLANE))[i] += {value};\n"),
            },
            5 => format!("t = triples[{}];\n", self.index()),
            6 => {
                let slot = self.dice.pick(&["1", "1 + i / 32", "1 + a % 7"]);
                format!(
                    "{{ word added = {value};\n#pragma omp atomic\nout[{PLANES} * PLANE + {slot}] += added; }}\n"
                )
            }
            7 if is_in_loop => {
                format!("if ({}) {};\n", self.condition(), self.dice.pick(&["break", "continue"]))
            }
            7 => format!("at = {};\n", self.index()),
            8 | 9 => format!("if ({}) {{\n{}}}\n", self.condition(), self.block(depth - 1)),
            10 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(),
                self.block(depth - 1),
                self.block(depth - 1)
            ),
            11 => {
                let cases: [_; 3] = std::array::from_fn(|_| self.block(depth - 1));
                format!(
                    "switch ({}) {{\ncase 0: {}case 3: {}break;\ncase 4: break;\ndefault: {}}}\n",
                    self.small(),
                    cases[0],
                    cases[1],
                    cases[2]
                )
            }
            12 => {
                self.labels += 1;
                let (label, escape) = (format!("skip{}", self.labels), self.condition());
                let inner = self.repeated(depth, &format!("if ({escape}) goto {label};\n"));
                format!("{}{}{label}:;\n", self.repeated(1, &inner), self.block(0))
            }
            _ => self.repeated(depth, ""),
        }
    }

    /// One that takes addresses of locals, or does what has no vector instruction.
    fn rare_statement(&mut self, value: &str) -> String {
        let (condition, index, one, other) =
            (self.condition(), self.index(), self.small(), self.small());
        let end = self.dice.pick(&["count", "4", "16"]);
        match self.dice.below(8) {
            0 => format!("{{ unsigned *p = {condition} ? &a : &row[{one}]; *p += {value}; }}\n"),
            1 => format!(
                "{{ Triple *p = {condition} ? &triples[{index}] : 0; if (p) b += p->y; }}\n"
            ),
            2 => format!("memmove(row + {one} / 2, row + {other} / 2, 4 + a % 13);\n"),
            3 => format!("((unsigned char *)row)[{one} * 3] ^= {value};\n"),
            4 => format!("w += turn((Wide){{{{w, a, {value}}}}}, {one} % 4).parts[{other} % 3];\n"),
            5 => format!(
                "for (unsigned m = (unsigned){value} % 64; m > 1; m = m & 1 ? m - 1 : m / 2) w += m;\n"
            ),
            6 => format!(
                "{{ word old, added = {value};\n#pragma omp atomic capture\n\
                 {{ old = out[i * 4 + 2]; out[i * 4 + 2] += added; }}\nb ^= old; }}\n"
            ),
            _ => format!(
                "{{ int count = {one} * 3 + 1;\n#pragma omp simd reduction(+: b)\nfor (int m = 0; m < {end}; m++) {{ \
                 struct {{ unsigned sides[2]; }} pair = {{{{m, numbers[i + m]}}}}; b += pair.sides[bytes[m] & 1]; }} }}\n"
            ),
        }
    }

    fn repeated(&mut self, depth: usize, extra: &str) -> String {
        let counter = format!("k{}", self.counters.len());
        let start = self.dice.pick(&["0", "0", "one", "i % 3"]);
        let end = if self.dice.below(2) == 0 {
            self.small()
        } else {
            self.dice.pick(&["3", "4 * one", "9 * one"]).into()
        };
        let ty = self.dice.pick(&["int", "unsigned", "long"]);
        self.counters.push(counter.clone());
        let body = self.block(depth - 1);
        self.counters.pop();
        format!(
            "for ({ty} {counter} = {start}; {counter} < {end}; {counter}++) {{\n{extra}{body}}}\n"
        )
    }

    fn condition(&mut self) -> String {
        match self.dice.below(7) {
            // One lane at most takes one side, though another in each iteration.
            6 => {
                let own = self.dice.pick(&[
                    "i",
                    "i % 16",
                    "(i & 7)",
                    "40 - i",
                    "(unsigned char)(i * 64)",
                ]);
                format!("{own} {} {}", self.dice.pick(&["==", "==", "!="]), self.counter())
            }
            0 => format!("i {} {}", self.dice.pick(&["<", ">", "=="]), self.dice.below(40)),
            1 => format!("one + {} > {}", self.counter(), self.dice.below(4)),
            2 => format!("{} && {}", self.condition(), self.condition()),
            3 => format!("{} || {}", self.condition(), self.condition()),
            _ => format!("{} < {}", self.small(), 1 + self.dice.below(7)),
        }
    }

    fn counter(&mut self) -> String {
        if self.counters.is_empty() { "one".into() } else { self.dice.pick(&self.counters) }
    }

    /// From 0 to 7.
    fn small(&mut self) -> String {
        match self.dice.below(4) {
            0 => format!("{} % 8", self.counter()),
            1 => "i % 8".into(),
            _ => format!("(unsigned){} % 8", self.value(0)),
        }
    }

    /// A place in a table. Many are adjacent in most gangs, and wrap around or jump in the others.
    fn index(&mut self) -> String {
        let (counter, number) = (self.counter(), 1 + self.dice.below(60));
        match self.dice.below(20) {
            0 => "i".into(),
            1 => counter,
            2 => format!("i + {counter} * {number}"),
            3 => format!("i * {} + {counter}", 2 + self.dice.below(4)),
            4 => format!("{} - i", MOST_THREADS + number),
            5 => format!("(i + {counter}) / ({number} * one)"),
            6 => format!("(i + {counter}) % ({number} * one)"),
            7 => format!("i / {number} * 3 + i % {number}"),
            8 => format!("(unsigned char)(i + 200 * one + {counter})"),
            9 => format!("(signed char)(i + {number} + 64) + 128"),
            10 => format!("(i + {counter}) & {}", self.dice.pick(&[15, 31, 47, 48, 63, 240])),
            11 => format!("(i + {number}) >> {}", 2 + self.dice.below(4)),
            12 => format!("LEAST(i + {counter}, {number})"),
            13 => format!("MOST(i - {number}, 0)"),
            14 => format!("(i < {number} ? i + 100 : i - {number})"),
            15 => format!("(word)((unsigned)i - {number} * one) % 1001"),
            16 => format!("(i - {number} * one) / (20 * one) + (i - {number}) % 32 + 64"),
            17 => "bytes[i / 16] + i".into(),
            18 => "at % TABLE".into(),
            _ => format!("(unsigned){} % TABLE", self.value(0)),
        }
    }

    fn value(&mut self, depth: usize) -> String {
        let mut part = || self.value(depth.saturating_sub(1));
        let parts = if depth == 0 { Default::default() } else { [part(), part()] };
        let [one, other]: [String; 2] = parts;
        match self.dice.below(if depth == 0 { 6 } else { 15 }) {
            0 | 1 => self.dice.pick(&SCALARS).1.into(),
            2 => self.dice.pick(&["i", "one", "17u", "t.x", "t.z"]).into(),
            3 => self.counter(),
            4 | 5 => self
                .dice
                .pick(&["words[@]", "numbers[@]", "bytes[@]", "triples[@].y", "triples[@].z"])
                .replace('@', &self.index()),
            6 => format!("row[{}]", self.small()),
            7 => format!("({} ? {one} : {other})", self.condition()),
            8 => {
                let ty = self.dice.pick(&["int", "unsigned", "word"]);
                format!("(({ty}){one} {} (({ty}){other} & 1023 | 1))", self.dice.pick(&["/", "%"]))
            }
            9 => format!("descend((unsigned){one} % 50)"),
            10 => format!("(int)((float)(short){one} * 0.25f + (double)(signed char){other})"),
            11 => format!("((unsigned){one} >> {})", self.small()),
            12 => format!(
                "(word)((unsigned __int128)(word){one} * ~(word){other} >> (61 + {}))",
                self.small()
            ),
            _ => format!(
                "(({}){one} {} (unsigned){other})",
                self.dice.pick(&["unsigned", "word"]),
                self.dice.pick(&["+", "-", "*", "^", "&"])
            ),
        }
    }
}
