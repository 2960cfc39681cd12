//! The times as a Markdown table, and their geometric means by kind.

use std::fmt::{self, Write};

use super::build::{Built, Compiler};
use super::measure::Outcome;
use super::subjects::Kind;

pub const HEAD: &str = "\
| Program | Kind | Warpline | Clang | GCC | PoCL | Speed-up |
|---|---|---|---|---|---|---|
";

pub struct Row {
    pub name: String,
    pub kind: Kind,
    pub results: Vec<(Built, Outcome)>,
}

impl Row {
    fn result(&self, compiler: Compiler) -> Option<&(Built, Outcome)> {
        self.results.iter().find(|(built, _)| built.compiler == compiler)
    }

    pub fn outcome(&self, compiler: Compiler) -> &Outcome {
        self.result(compiler).map_or(&Outcome::NotRun, |(_, outcome)| outcome)
    }

    fn seconds(&self, compiler: Compiler) -> Option<f64> {
        if let Outcome::Seconds(seconds) = self.outcome(compiler) { Some(*seconds) } else { None }
    }

    /// Against the fastest peer whose result is right.
    fn speed_up(&self) -> Option<f64> {
        let peers = [Compiler::Clang, Compiler::Gcc, Compiler::Pocl].into_iter();
        Some(
            peers.filter_map(|it| self.seconds(it)).reduce(f64::min)?
                / self.seconds(Compiler::Warpline)?,
        )
    }

    fn compile_ratio(&self, other: Compiler) -> Option<f64> {
        Some(self.result(Compiler::Warpline)?.0.seconds? / self.result(other)?.0.seconds?)
    }
}

impl fmt::Display for Row {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "| {} | {} |", self.name, self.kind.word())?;
        for compiler in [Compiler::Warpline, Compiler::Clang, Compiler::Gcc, Compiler::Pocl] {
            match self.outcome(compiler) {
                Outcome::NotRun => write!(formatter, " |"),
                Outcome::Failed(why) => write!(formatter, " {why} |"),
                Outcome::Seconds(time @ ..1e-3) => write!(formatter, " {:.2} µs |", time * 1e6),
                Outcome::Seconds(time) => write!(formatter, " {:.2} ms |", time * 1e3),
            }?;
        }
        match self.speed_up() {
            Some(ratio) => write!(formatter, " {ratio:.2} |"),
            None => write!(formatter, " |"),
        }
    }
}

pub fn summary(rows: &[Row]) -> String {
    let mut text =
        "| Ratio | Programs | Geometric mean | Least | Most |\n|---|---|---|---|---|\n".to_owned();
    let mut line = |title: String, ratio: &dyn Fn(&Row) -> Option<f64>| {
        let mut ratios: Vec<_> =
            rows.iter().filter_map(|row| Some((ratio(row)?, &row.name))).collect();
        ratios.sort_by(|one, other| one.0.total_cmp(&other.0));
        if let (Some((least, first)), Some((most, last))) = (ratios.first(), ratios.last()) {
            let count = ratios.len();
            let mean = (ratios.iter().map(|it| it.0.ln()).sum::<f64>() / count as f64).exp();
            let _ = writeln!(
                text,
                "| {title} | {count} | {mean:.2} | {least:.2} ({first}) | {most:.2} ({last}) |"
            );
        }
    };
    for (kind, word) in Kind::ALL {
        line(format!("Speed-up, {word}"), &|row| row.speed_up().filter(|_| row.kind == kind));
    }
    for (other, name) in
        [(Compiler::WithoutLanes, "that without lanes"), (Compiler::Clang, "Clang's")]
    {
        line(format!("Compile time, to {name}"), &|row| row.compile_ratio(other));
    }
    text
}
