//! Prints the comparisons as Markdown tables.

use std::collections::BTreeSet;

use super::counts::{Counts, Kernel};
use super::verdict::Evidence;

const LONGEST_NAME: usize = 44;

pub struct Row {
    pub name: String,
    pub evidence: Evidence,
    pub warpline: Counts,
    pub cuda: Counts,
    /// Present if Clang was tried, and then `None` if it failed.
    pub clang: Option<Option<Counts>>,
}

impl Row {
    fn ratio(&self, figure: impl Fn(&Kernel) -> f64) -> f64 {
        figure(&self.warpline.total()) / figure(&self.cuda.total())
    }

    fn whole_program_ratio(&self) -> f64 {
        self.warpline.whole_program_seconds() / self.cuda.whole_program_seconds()
    }

    fn ratio_to_clang(&self) -> Option<f64> {
        Some(self.warpline.total().seconds / self.clang.as_ref()?.as_ref()?.total().seconds)
    }

    /// If they launch a different number of kernels, the two programs may not do the same work.
    fn is_comparable(&self) -> bool {
        self.ratio(|it| it.launches) == 1.0
    }

    /// Kernels are taken for twins if they come in the same order and are launched as often.
    fn kernel_pairs(&self) -> Vec<[Option<&Kernel>; 2]> {
        let (own, twins) = (self.warpline.kernels.iter(), self.cuda.kernels.iter());
        if own.clone().map(|it| it.launches).eq(twins.clone().map(|it| it.launches)) {
            own.zip(twins).map(|(one, other)| [Some(one), Some(other)]).collect()
        } else {
            own.map(|it| [Some(it), None]).chain(twins.map(|it| [None, Some(it)])).collect()
        }
    }
}

fn markdown(titles: &[&str], rows: impl Iterator<Item = Vec<String>>) -> String {
    let titles: Vec<_> = titles.iter().map(|&title| title.to_owned()).collect();
    let mut rows: Vec<_> = [titles].into_iter().chain(rows).collect();
    let width = |column: usize| rows.iter().map(|row| row[column].len()).max().unwrap_or(0);
    let widths: Vec<_> = (0..rows[0].len()).map(width).collect();
    rows.insert(1, widths.iter().map(|&width| "-".repeat(width)).collect());
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).map(|(cell, &width)| format!("| {cell:width$} "));
        cells.collect::<String>() + "|\n"
    };
    rows.iter().map(line).collect()
}

fn shown(ratio: Option<f64>) -> String {
    ratio.filter(|it| it.is_finite()).map_or("-".to_owned(), |ratio| format!("{ratio:.2}"))
}

fn geometric_mean(values: impl Iterator<Item = f64>) -> String {
    let logarithms: Vec<_> = values.map(f64::ln).filter(|it| it.is_finite()).collect();
    shown(Some((logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp()))
}

pub fn render(rows: &[Row]) -> String {
    format!(
        "These are estimates for an H100 and counts from the simulator, not measured times.\n\
         A ratio is Warpline's over CUDA's, and a pair of figures is Warpline's / CUDA's.\n\n{}\n{}\n{}",
        kernels(rows),
        programs(rows),
        means(rows)
    )
}

pub fn fortran_over_c(rows: &[Row]) -> String {
    let cells = |port: &Row| {
        let original =
            rows.iter().find(|it| Some(&*it.name) == port.name.strip_suffix("-fortran"))?;
        let (own, theirs) = (&port.warpline, &original.warpline);
        let ratio = |figure: fn(&Kernel) -> f64| {
            shown(Some(figure(&own.total()) / figure(&theirs.total())))
        };
        let copies = format!("{} / {}", own.host_copies, theirs.host_copies);
        let ratios = [ratio(|it| it.seconds), ratio(|it| it.cost), ratio(|it| it.sectors)];
        Some([original.name.clone()].into_iter().chain(ratios).chain([copies]).collect())
    };
    let titles = ["Fortran over C", "Estimate", "Cost", "Sectors", "Copies"];
    markdown(&titles, rows.iter().filter_map(cells))
}

fn kernels(rows: &[Row]) -> String {
    let cells = |program: &str, pair: [Option<&Kernel>; 2]| {
        let each = |figure: fn(&Kernel) -> String| {
            pair.map(|kernel| kernel.map_or("-".to_owned(), figure)).join(" / ")
        };
        let ratio = |figure: fn(&Kernel) -> f64| {
            shown(pair[0].zip(pair[1]).map(|(one, other)| figure(one) / figure(other)))
        };
        let name = pair[0].or(pair[1]).map_or("", |kernel| &kernel.name);
        // Warpline's names end in a hash.
        let name =
            name.strip_prefix("omp_").and_then(|it| it.rsplit_once('_')).map_or(name, |it| it.0);
        vec![
            format!("{program}: {name}").chars().take(LONGEST_NAME).collect(),
            ratio(|it| it.seconds),
            ratio(|it| it.cost),
            ratio(|it| it.sectors),
            each(|it| format!("{:.2}", it.seconds * 1e6)),
            each(|it| it.limit.clone()),
            each(|it| format!("{:.1}", it.seconds / it.unstretched_seconds)),
            each(|it| format!("{}x{}", it.teams, it.threads)),
            each(|it| match it.spilled_bytes {
                0.0 => it.registers.to_string(),
                bytes => format!("{} + {bytes} B", it.registers),
            }),
        ]
    };
    let titles = [
        "Kernel",
        "Estimate",
        "Cost",
        "Sectors",
        "Estimate, us",
        "Limit",
        "Stretch",
        "Teams x threads",
        "Registers + spills",
    ];
    let pairs = rows.iter().flat_map(|row| row.kernel_pairs().into_iter().map(move |it| (row, it)));
    markdown(&titles, pairs.map(|(row, pair)| cells(&row.name, pair)))
}

fn programs(rows: &[Row]) -> String {
    let mut titles = vec![
        "Program",
        "Estimate",
        "Cost",
        "Sectors",
        "Whole program",
        "Launches",
        "Copies",
        "Checked by",
    ];
    titles.extend(rows.iter().any(|row| row.clang.is_some()).then_some("Estimate over Clang's"));
    let cells = |row: &Row| {
        vec![
            row.name.clone(),
            shown(Some(row.ratio(|it| it.seconds))),
            shown(Some(row.ratio(|it| it.cost))),
            shown(Some(row.ratio(|it| it.sectors))),
            shown(Some(row.whole_program_ratio())),
            format!("{} / {}", row.warpline.total().launches, row.cuda.total().launches),
            format!("{} / {}", row.warpline.host_copies, row.cuda.host_copies),
            match row.evidence {
                Evidence::OwnCheck => "its own check",
                Evidence::SameOutput => "the twin's output",
                Evidence::Status => "its status",
            }
            .to_owned(),
            match row.clang {
                Some(None) => "Clang's failed".to_owned(),
                _ => shown(row.ratio_to_clang()),
            },
        ]
    };
    markdown(&titles, rows.iter().map(cells))
}

fn means(rows: &[Row]) -> String {
    let cells = |label: &str, rows: Vec<&Row>| {
        let mean = |ratio: fn(&Row) -> f64| geometric_mean(rows.iter().map(|row| ratio(row)));
        let mut estimates: Vec<_> = rows.iter().map(|row| row.ratio(|it| it.seconds)).collect();
        estimates.sort_by(f64::total_cmp);
        vec![
            format!("{} {label}", rows.len()),
            mean(|row| row.ratio(|it| it.seconds)),
            mean(|row| row.ratio(|it| it.cost)),
            mean(|row| row.ratio(|it| it.sectors)),
            mean(Row::whole_program_ratio),
            [0, estimates.len() / 2, estimates.len() - 1]
                .map(|it| shown(Some(estimates[it])))
                .join(", "),
            geometric_mean(rows.iter().filter_map(|row| row.ratio_to_clang())),
        ]
    };
    let (same, others): (Vec<_>, Vec<_>) = rows.iter().partition(|row| row.is_comparable());
    let groups = [("with as many launches as the twin", same), ("with more or fewer", others)];
    let mut titles = vec![
        "Geometric mean of",
        "Estimate",
        "Cost",
        "Sectors",
        "Whole program",
        "Least, median and greatest estimate",
    ];
    titles.extend(rows.iter().any(|row| row.clang.is_some()).then_some("Estimate over Clang's"));
    let groups = groups.into_iter().filter(|(_, rows)| !rows.is_empty());
    markdown(&titles, groups.map(|(label, rows)| cells(label, rows)))
}

/// For each kernel, the cost of each opcode on both sides, the greatest excess first.
pub fn opcodes(row: &Row) -> String {
    let section = |pair: [Option<&Kernel>; 2]| {
        let costs = |opcode: &str| {
            pair.map(|it| it.and_then(|it| it.cost_by_opcode.get(opcode)).copied().unwrap_or(0.0))
        };
        let opcodes: BTreeSet<_> =
            pair.iter().flatten().flat_map(|it| it.cost_by_opcode.keys()).collect();
        let mut lines: Vec<_> = opcodes.into_iter().map(|opcode| (opcode, costs(opcode))).collect();
        lines.retain(|(_, costs)| costs != &[0.0; 2]);
        lines.sort_by(|(_, one), (_, other)| (other[0] - other[1]).total_cmp(&(one[0] - one[1])));
        let cells = |(opcode, [own, twins]): (&String, [f64; 2])| {
            vec![
                opcode.clone(),
                format!("{own:.0}"),
                format!("{twins:.0}"),
                format!("{:+.0}", own - twins),
            ]
        };
        let names = pair.map(|kernel| kernel.map_or("-", |it| &it.name)).join(" / ");
        let table =
            markdown(&["Opcode", "Warpline", "CUDA", "Excess"], lines.into_iter().map(cells));
        format!("## {names}\n\n{table}\n")
    };
    row.kernel_pairs().into_iter().map(section).collect()
}
