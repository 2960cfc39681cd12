//! Runs one benchmark on the simulator, and asks `ptxas` about its kernel.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use super::build::{ARCHITECTURE, Built, Compiler, Compilers};

/// Those of an H100, since each compiler's launch shape depends on it.
const MULTIPROCESSORS: &str = "132";

#[derive(Clone, Copy, Debug)]
pub struct Figures {
    pub teams: u64,
    pub threads: u64,
    pub cost: u64,
    pub sectors: u64,
    pub atomics: u64,
    pub barriers: u64,
    pub registers: u64,
    pub spilled_bytes: u64,
    pub machine_instructions: usize,
}

/// Returns nothing if the program fails its check.
pub fn measure(
    compilers: &Compilers,
    compiler: Compiler,
    name: &str,
    folder: &Path,
    driver: &Path,
) -> Result<Option<Figures>> {
    let built = compilers.build(compiler, name, folder)?;
    let counts_path = built.program.with_extension("counts");
    fs::write(&counts_path, "")?;
    let libraries = [driver.to_owned()].into_iter().chain(compilers.clang_libraries());
    let status = Command::new(&built.program)
        .env("LD_LIBRARY_PATH", std::env::join_paths(libraries)?)
        .env("WARPLINE_DEVICE", "cuda")
        .env("OMP_TARGET_OFFLOAD", "mandatory")
        .env("WARPLINE_SIM_MULTIPROCESSORS", MULTIPROCESSORS)
        .env("WARPLINE_BENCH_COUNTS", &counts_path)
        .env("WARPLINE_BENCH_PTX", &built.ptx)
        .status()?;
    if !status.success() {
        return Ok(None);
    }

    let counts = fs::read_to_string(&counts_path)?;
    let launches: Vec<_> = counts.lines().filter(|line| !line.starts_with(' ')).collect();
    let [launch] = launches[..] else {
        bail!("{name} made {} launches, and not one", launches.len())
    };
    let numbers: Vec<u64> = launch.split(' ').skip(1).map(str::parse).collect::<Result<_, _>>()?;
    let [teams, threads, cost, sectors, atomics, barriers] = numbers[..] else {
        bail!("cannot read `{launch}`")
    };
    let (report, machine_instructions) = assemble(compilers, &built)?;
    let registers =
        numbers_before(&report, " registers").max().context("ptxas gave no registers")?;
    let spilled_bytes = numbers_before(&report, " bytes spill stores").sum();
    Ok(Some(Figures {
        teams,
        threads,
        cost,
        sectors,
        atomics,
        barriers,
        registers,
        spilled_bytes,
        machine_instructions,
    }))
}

/// The report of `ptxas`, and the number of machine instructions other than padding.
fn assemble(compilers: &Compilers, built: &Built) -> Result<(String, usize)> {
    let cubin = built.ptx.with_extension("cubin");
    let mut ptxas = Command::new("ptxas");
    ptxas.args(["-v", "-arch", ARCHITECTURE]).arg(&built.ptx).arg("-o").arg(&cubin);
    let output = compilers.tools.provide(&mut ptxas).output().context("cannot run ptxas")?;
    let report = String::from_utf8_lossy(&output.stderr).into_owned();
    ensure!(output.status.success(), "ptxas refused {}:\n{report}", built.ptx.display());
    let listing =
        compilers.tools.provide(Command::new("cuobjdump").arg("-sass").arg(&cubin)).output()?;
    let listing = String::from_utf8_lossy(&listing.stdout);
    fs::write(built.ptx.with_extension("sass"), &*listing)?;
    Ok((report, listing.lines().filter(|line| line.contains(';') && !line.contains("NOP")).count()))
}

/// The number that precedes each `label` in a text.
fn numbers_before<'a>(text: &'a str, label: &'a str) -> impl Iterator<Item = u64> + 'a {
    text.match_indices(label).filter_map(|(at, _)| text[..at].rsplit(' ').next()?.parse().ok())
}
