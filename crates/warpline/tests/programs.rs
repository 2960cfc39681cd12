//! Compiles and runs the programs of `tests/programs` and `examples`. See `docs/testing.md`.

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use libtest_mimic::{Arguments, Trial};
use object::{Object, ObjectSection};
use tempfile::TempDir;
use warpline_findings::{Finding, Kind};
use warpline_report::Format;
use warpline_test_programs::{
    Finished, Program, compiler_for, divergent_programs, entries, expect_messages, folder,
    is_source, lane_programs, module_flags, nested_programs, run_with_limit, varied_programs,
};

/// Only a hang comes near this, even on a loaded machine.
const LIMIT: Duration = Duration::from_secs(120);

fn main() -> Result<ExitCode> {
    let mut programs = Program::all()?;
    for example in entries(&folder().join("../../examples"))?.iter().filter(|path| is_source(path))
    {
        programs.push(Program {
            levels: vec!["-O2".into()],
            generic: false,
            ..Program::read(example)?
        });
    }
    let mut trials = Vec::new();
    for program in &programs {
        let levels =
            if program.errors.is_empty() { &program.levels[..] } else { &program.levels[..1] };
        for level in levels {
            trials.push(trial(
                format!("{}::{}", program.name, &level[1..]),
                program,
                level,
                &devices_of(program),
            ));
        }
    }
    trials.extend(random_trials("nested", "c", nested_programs)?);
    trials.extend(random_trials("varied", "cpp", varied_programs)?);
    trials.extend(random_trials("divergent", "c", divergent_programs)?);
    trials.extend(random_trials("lanes", "c", lane_programs)?);
    if warpline_runtime::probe_cuda().is_ok() {
        for program in programs.iter().filter(|program| runs_on_a_gpu(program)) {
            let level = program.levels.last().context("no levels")?;
            trials.push(trial(format!("{}::cuda", program.name), program, level, &["cuda".into()]));
        }
    } else {
        let skipped =
            Trial::test("the same programs on a real GPU", || Err("there is no GPU".into()));
        trials.push(skipped.with_ignored_flag(true));
    }
    Ok(libtest_mimic::run(&Arguments::from_args(), trials).exit_code())
}

/// Random programs against their serial twins, a batch to a file. A failed batch's file is kept.
fn random_trials(
    kind: &'static str,
    extension: &'static str,
    write: fn(Range<u64>) -> String,
) -> Result<Vec<Trial>> {
    const BATCH: u64 = 10;
    let count = std::env::var("WARPLINE_RANDOM_PROGRAMS").map_or(Ok(40), |text| text.parse())?;
    let batch = |first: u64| {
        Trial::test(format!("random/{kind}/{first:04}"), move || {
            let path =
                Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{kind}_{first}.{extension}"));
            fs::write(&path, write(first..first + BATCH))?;
            let level = if first / BATCH % 4 == 3 { "-O0" } else { "-O2" }.to_owned();
            let program =
                Program { levels: vec![level.clone()], seeds: 1, ..Program::read(&path)? };
            let devices = devices_of(&program);
            let outcome = Build { program, level, folder: TempDir::new()? }.test(&devices);
            outcome.map_err(|error| format!("{}: {error:#}", path.display()))?;
            Ok(fs::remove_file(path)?)
        })
    };
    Ok((0..count).step_by(BATCH as usize).map(batch).collect())
}

/// `WARPLINE_TEST_DEVICES` may list the only ones to use.
fn devices_of(program: &Program) -> Vec<String> {
    let mut devices = program.devices.clone();
    devices.extend(program.suits_cpu.then(|| "cpu".into()));
    if let Ok(wanted) = std::env::var("WARPLINE_TEST_DEVICES") {
        devices.retain(|device| wanted.split([' ', ',']).any(|it| it == device));
    }
    devices
}

fn is_gpu(device: &str) -> bool {
    matches!(device, "sim" | "cuda")
}

/// The values of `WARPLINE_VECTOR_BITS` that differ on this machine.
fn vector_widths() -> Vec<u32> {
    let has = [true, is_x86_feature_detected!("avx2"), is_x86_feature_detected!("avx512f")];
    [128, 256, 512].into_iter().zip(has).filter_map(|(bits, has)| has.then_some(bits)).collect()
}

fn runs_on_a_gpu(program: &Program) -> bool {
    program.errors.is_empty() && !program.needs_simulator && program.devices.contains(&"sim".into())
}

fn trial(name: String, program: &Program, level: &str, devices: &[String]) -> Trial {
    let (program, level, devices) = (program.clone(), level.to_owned(), devices.to_vec());
    Trial::test(name, move || {
        let build = Build { program, level, folder: TempDir::new()? };
        build.test(&devices).map_err(|error| format!("{error:#}").into())
    })
}

/// One program at one level of optimisation.
struct Build {
    program: Program,
    level: String,
    folder: TempDir,
}

impl Build {
    fn test(&self, devices: &[String]) -> Result<()> {
        let program = &self.program;
        let (objects, mut finished) = self.compile()?;
        let executable = self.folder.path().join("program");
        if finished.succeeded() {
            let link = self.link(&objects, &executable, &[])?;
            finished = Finished { stderr: finished.stderr + &link.stderr, ..link };
        }
        if !program.errors.is_empty() {
            ensure!(finished.status == Some(1), "expected a compile error, but {finished}");
            ensure!(!finished.stderr.contains("panicked"), "{finished}");
            return expect_messages(&program.errors, &finished.stderr);
        }
        ensure!(finished.succeeded(), "the compile failed: {finished}");
        expect_messages(&program.warnings, &finished.stderr)?;
        let is_optimised = self.level != "-O0";
        // Then the simulator itself passes the PTX through `ptxas`, and holds the run to what that finds.
        let is_strict = is_optimised && program.status == 0 && devices.contains(&"sim".into());
        // A run on chosen devices only is spared the work on PTX, unless a GPU is among them.
        let may_assemble =
            devices.iter().any(|it| is_gpu(it)) || devices.starts_with(&program.devices);
        self.check_ptx(&executable, is_optimised && may_assemble, !is_strict && may_assemble)?;
        devices.iter().try_for_each(|device| self.run(&executable, device, is_strict))?;
        let is_last_level = program.levels.last() == Some(&self.level);
        let is_checked = is_last_level && program.status == 0 && devices.contains(&"sim".into());
        if is_checked {
            self.check(&executable)?;
        }

        if program.generic && is_last_level && may_assemble {
            let flags = ["-fopenmp-force-generic"];
            let link = self.link(&objects, &executable, &flags)?;
            ensure!(link.succeeded(), "the link in generic mode failed: {link}");
            self.check_ptx(&executable, false, true).context("in generic mode")?;
            for device in devices.iter().filter(|device| is_gpu(device)) {
                self.run(&executable, device, false).context("in generic mode")?;
            }
            if is_checked {
                self.check(&executable).context("in generic mode")?;
            }
        }
        Ok(())
    }

    fn warpline(&self, compiler: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpline"));
        command.args([compiler, &self.level]).arg("-I").arg(folder());
        command.current_dir(self.program.path.with_file_name(""));
        command
    }

    /// Stops at the first source that fails.
    fn compile(&self) -> Result<(Vec<PathBuf>, Finished)> {
        let mut objects = Vec::new();
        let mut all = Finished { status: Some(0), stdout: String::new(), stderr: String::new() };
        for source in self.program.sources() {
            let object = self.folder.path().join(format!("{}.o", objects.len()));
            let mut command = self.warpline(compiler_for(source));
            command.args(module_flags(source, self.folder.path()));
            command.args(&self.program.flags).arg("-c").arg(source).arg("-o").arg(&object);
            let finished = run_with_limit(&command, LIMIT)?;
            all = Finished { stderr: all.stderr + &finished.stderr, ..finished };
            objects.push(object);
            if !all.succeeded() {
                break;
            }
        }
        Ok((objects, all))
    }

    fn link(&self, objects: &[PathBuf], executable: &Path, flags: &[&str]) -> Result<Finished> {
        let mut command = self.warpline(self.program.linker());
        command
            .args(objects)
            .args(&self.program.flags)
            .args(flags)
            .args(["-lm", "-o"])
            .arg(executable);
        run_with_limit(&command, LIMIT)
    }

    fn start(&self, executable: &Path, device: &str) -> Command {
        let mut command = Command::new(executable);
        command.args(&self.program.arguments).current_dir(self.folder.path());
        // Under `mandatory`, a region that cannot run on the device ends the program.
        let policy = if device == "host" { "default" } else { "mandatory" };
        command.env("WARPLINE_DEVICE", device).env("OMP_TARGET_OFFLOAD", policy);
        // Spinning threads would starve the other tests.
        command.env("KMP_BLOCKTIME", "0").envs(self.program.environment.iter().cloned());
        command
    }

    fn run(&self, executable: &Path, device: &str, is_strict: bool) -> Result<()> {
        if !is_gpu(device) {
            // Without optimisation there are no lanes.
            let widths = if self.level == "-O0" { vec![128] } else { vector_widths() };
            return widths.into_iter().try_for_each(|bits| {
                let mut command = self.start(executable, device);
                let run =
                    run_with_limit(command.env("WARPLINE_VECTOR_BITS", bits.to_string()), LIMIT)?;
                self.program
                    .judge(&run)
                    .context(format!("on {device} with WARPLINE_VECTOR_BITS={bits}"))
            });
        }
        let seeds = if device == "sim" { self.program.seeds } else { 0 };
        for seed in 0..=seeds {
            let mut command = self.start(executable, device);
            let mut place = format!("on {device}");
            if seed > 0 {
                command.env("WARPLINE_SIM_SEED", seed.to_string());
                place += &format!(" with WARPLINE_SIM_SEED={seed}");
            } else if is_strict {
                command.env("WARPLINE_SIM_PTXAS", "1");
            }
            self.program.judge(&run_with_limit(&command, LIMIT)?).context(place)?;
        }
        Ok(())
    }

    /// The simulator orders memory more strongly than a GPU, so only this finds a missing fence.
    fn check(&self, executable: &Path) -> Result<()> {
        let findings = self.findings(executable)?;
        let report = warpline_report::render(&findings, Format::Text, false);
        ensure!(findings.is_empty(), "under the checker: {report}");
        Ok(())
    }

    fn findings(&self, executable: &Path) -> Result<Vec<Finding>> {
        let saved = tempfile::NamedTempFile::new()?;
        run_with_limit(self.start(executable, "sim").env("WARPLINE_CHECK", saved.path()), LIMIT)?;
        let mut findings =
            Finding::decode_all(&fs::read_to_string(saved.path())?).map_err(anyhow::Error::msg)?;
        findings.retain(|it| {
            matches!(it.kind, Kind::DataRace | Kind::DivergentBarrier | Kind::Deadlock)
        });
        Ok(findings)
    }

    /// Passes the executable's PTX through NVIDIA's assembler.
    fn check_ptx(
        &self,
        executable: &Path,
        with_expectations: bool,
        must_assemble: bool,
    ) -> Result<()> {
        let program = &self.program;
        let bytes = fs::read(executable)?;
        let section = object::File::parse(&*bytes)?
            .section_by_name(warpline_abi::image::SECTION)
            .map(|section| section.data());
        let image = String::from_utf8_lossy(section.transpose()?.unwrap_or_default());
        let ptx = image.trim_matches('\0');
        if with_expectations {
            for text in &program.ptx {
                ensure!(ptx.contains(text), "expected `{text}` in:\n{ptx}");
            }
            for text in &program.no_ptx {
                ensure!(
                    !ptx.is_empty() && !ptx.contains(text),
                    "did not expect `{text}` in:\n{ptx}"
                );
            }
        }
        let limits =
            [(program.most_registers, " registers"), (program.most_stack, " bytes stack frame")];
        let measures = with_expectations && limits.iter().any(|(most, _)| most.is_some());
        if (ptx.is_empty() || !must_assemble) && !measures {
            return Ok(());
        }
        let path = self.folder.path().join("kernels.ptx");
        fs::write(&path, ptx)?;
        let mut ptxas = Command::new("ptxas");
        ptxas.args([
            "-arch=sm_90",
            "-v",
            if measures { "-O3" } else { "-O0" },
            "-o",
            "kernels.cubin",
        ]);
        let finished = run_with_limit(ptxas.arg(&path).current_dir(self.folder.path()), LIMIT)?;
        ensure!(finished.succeeded(), "ptxas (from `cargo xtask test`) failed: {finished}");
        for (most, unit) in limits.into_iter().filter(|_| measures) {
            let Some(most) = most else { continue };
            let used =
                largest_before(&finished.stderr, unit).context("ptxas reported no kernel")?;
            ensure!(used <= most, "a kernel has {used}{unit}, and may have {most}");
        }
        Ok(())
    }
}

/// The largest number that stands directly before `unit` in `report`.
fn largest_before(report: &str, unit: &str) -> Option<u32> {
    let number = |(at, _)| report[..at].split_whitespace().next_back()?.parse().ok();
    report.match_indices(unit).filter_map(number).max()
}
