//! Prints the counts as Markdown tables, and says which targets they meet.

use super::counts::Figures;

/// The benchmarks on which the target against Clang is half its cost.
const REDUCTIONS: [&str; 6] = ["argmin", "arrred", "dot", "matvec", "spmv", "stream_dot"];

pub struct Row {
    pub name: String,
    pub warpline: Figures,
    pub cuda: Figures,
    pub clang: Option<Figures>,
    pub has_clang_failed: bool,
}

impl Row {
    fn cost_against_cuda(&self) -> f64 {
        self.warpline.cost as f64 / self.cuda.cost as f64
    }

    fn cost_against_clang(&self) -> Option<f64> {
        self.clang.map(|clang| self.warpline.cost as f64 / clang.cost as f64)
    }

    fn sectors_against_cuda(&self) -> f64 {
        self.warpline.sectors as f64 / self.cuda.sectors as f64
    }

    /// One figure of Warpline, CUDA and Clang.
    fn each(&self, figure: impl Fn(Figures) -> String) -> String {
        let all = [self.warpline, self.cuda].into_iter().chain(self.clang);
        all.map(figure).collect::<Vec<_>>().join(" / ")
    }
}

fn markdown<const COLUMNS: usize>(
    titles: [&str; COLUMNS],
    rows: impl Iterator<Item = [String; COLUMNS]>,
) -> String {
    let lines = [titles.join(" | "), ["---"; COLUMNS].join(" | ")].into_iter();
    lines.chain(rows.map(|row| row.join(" | "))).map(|line| format!("| {line} |\n")).collect()
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> f64 {
    let logarithms: Vec<_> = values.map(f64::ln).collect();
    (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()
}

fn thousands(count: u64) -> String {
    if count < 10_000 { count.to_string() } else { format!("{}k", (count + 500) / 1000) }
}

pub fn render(rows: &[Row]) -> String {
    let ratios = markdown(
        [
            "Kernel",
            "Cost / CUDA's",
            "Cost / Clang's",
            "Sectors / CUDA's",
            "Registers",
            "Spilled bytes",
            "SASS instructions",
        ],
        rows.iter().map(|row| {
            [
                row.name.clone(),
                format!("{:.2}", row.cost_against_cuda()),
                match row.cost_against_clang() {
                    Some(ratio) => format!("{ratio:.2}"),
                    None if row.has_clang_failed => "Clang's result is wrong".to_owned(),
                    None => "-".to_owned(),
                },
                format!("{:.2}", row.sectors_against_cuda()),
                row.each(|it| it.registers.to_string()),
                row.each(|it| it.spilled_bytes.to_string()),
                row.each(|it| it.machine_instructions.to_string()),
            ]
        }),
    );
    let counts = markdown(
        [
            "Kernel",
            "Teams x threads",
            "Instruction cost",
            "Global sectors",
            "Global atomics",
            "Barriers",
        ],
        rows.iter().map(|row| {
            [
                row.name.clone(),
                row.each(|it| format!("{}x{}", it.teams, it.threads)),
                row.each(|it| thousands(it.cost)),
                row.each(|it| thousands(it.sectors)),
                row.each(|it| thousands(it.atomics)),
                row.each(|it| thousands(it.barriers)),
            ]
        }),
    );
    format!(
        "These are counts from the simulator and from ptxas, not times.\n\
         Where a cell has several figures they are Warpline's / CUDA's / Clang's.\n\n\
         {ratios}\n{counts}\n{}",
        targets(rows)
    )
}

fn targets(rows: &[Row]) -> String {
    let verdict = |target: &str, holds: &dyn Fn(&Row) -> bool| {
        let misses: Vec<_> = rows.iter().filter(|row| !holds(row)).map(|row| &*row.name).collect();
        let result = if misses.is_empty() {
            "met".to_owned()
        } else {
            format!("missed by {}", misses.join(", "))
        };
        [target.to_owned(), result]
    };
    let mean = geometric_mean(rows.iter().map(Row::cost_against_cuda));
    let mut lines = vec![
        [
            "Cost at most 1.10x CUDA's, as a geometric mean".to_owned(),
            format!("{}: {mean:.2}x", if mean <= 1.1 { "met" } else { "missed" }),
        ],
        verdict("Cost at most 1.5x CUDA's on each kernel", &|row| row.cost_against_cuda() <= 1.5),
        verdict("Sectors at most 1.05x CUDA's on each kernel", &|row| {
            row.sectors_against_cuda() <= 1.05
        }),
        verdict("At most 32 registers, or CUDA's plus 8, and no spills", &|row| {
            row.warpline.registers <= (row.cuda.registers + 8).max(32)
                && row.warpline.spilled_bytes == 0
        }),
    ];
    if rows.iter().any(|row| row.clang.is_some()) {
        let mean = geometric_mean(rows.iter().filter_map(Row::cost_against_clang));
        lines.extend([
            verdict("Cost below Clang's on each kernel", &|row| {
                row.cost_against_clang() < Some(1.0)
            }),
            verdict("Cost at most half of Clang's on each reduction", &|row| {
                !REDUCTIONS.contains(&&*row.name) || row.cost_against_clang() <= Some(0.5)
            }),
            ["Cost against Clang's, as a geometric mean".to_owned(), format!("{mean:.2}x")],
        ]);
    }
    markdown(["Target", "Result"], lines.into_iter())
}
