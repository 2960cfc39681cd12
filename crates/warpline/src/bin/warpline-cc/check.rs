//! `warpline check`: runs a program on the simulator with every check on, and reports the findings.

use std::ffi::{OsString, c_int};
use std::io::{self, IsTerminal, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::ExitStatusExt;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitCode, ExitStatus};
use std::sync::atomic::{AtomicBool, AtomicI32, Ordering::SeqCst};
use std::{env, fs};

use anyhow::{Context, Result, anyhow, ensure};
use warpline_findings::{Finding, Kind, Rank};
use warpline_report::{Baseline, ERROR_STATUS, Format, Report, resolve_addresses};
use warpline_toolchain::Toolchain;

use crate::job::{Job, Turn};
use crate::program::{Program, cannot_start, take_option};

/// How to report.
#[derive(Default)]
pub struct Options {
    format: Format,
    output: Option<PathBuf>,
    baseline: Option<Baseline>,
    new_baseline: Option<PathBuf>,
}

impl Options {
    /// Takes these options out of the arguments.
    pub fn take(arguments: &mut Vec<OsString>) -> Result<Self> {
        let format = take_option(arguments, "--format")?.map(|name| {
            Format::named(&name.to_string_lossy()).with_context(|| {
                let names = Format::NAMES.join(", ");
                format!("the format must be one of {names}, not `{}`", name.display())
            })
        });
        let mut path = |option| take_option(arguments, option).map(|it| it.map(PathBuf::from));
        let (output, baseline) = (path("--output")?, path("--baseline")?);
        let new_baseline = path("--write-baseline")?;
        ensure!(
            baseline.is_none() || new_baseline.is_none(),
            "give `--baseline` or `--write-baseline`, and not both"
        );
        let baseline = baseline.map(|path| {
            let text = fs::read_to_string(&path).map_err(|error| error.to_string());
            let baseline = text.and_then(|text| Baseline::parse(&text));
            baseline.map_err(|why| anyhow!("cannot use the baseline {}: {why}", path.display()))
        });
        let (format, baseline) = (format.transpose()?.unwrap_or_default(), baseline.transpose()?);
        Ok(Options { format, output, baseline, new_baseline })
    }

    /// Writes the report, and gives the status for an error if it holds one.
    #[cfg(feature = "shaders")]
    pub fn report(&self, findings: &[Finding]) -> Result<Option<ExitCode>> {
        self.publish(Report::new(findings.iter().map(|it| (it.clone(), None)).collect()))
    }

    fn publish(&self, mut report: Report) -> Result<Option<ExitCode>> {
        if let Some(baseline) = &self.baseline {
            report.leave_out(baseline);
        }
        let is_plain = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let colour = self.output.is_none() && io::stderr().is_terminal() && !is_plain;
        let text = report.render(self.format, colour);
        match &self.output {
            Some(path) => fs::write(path, text).with_context(|| cannot_write(path))?,
            None => io::stderr().write_all(text.as_bytes())?,
        }
        if let Some(path) = &self.new_baseline {
            let baseline = report.baseline();
            replace(path, &baseline.to_json()).with_context(|| cannot_write(path))?;
            if self.format == Format::Text || self.output.is_some() {
                eprintln!(
                    "warpline check: {} now holds {} of these",
                    path.display(),
                    baseline.count()
                );
            }
            report.leave_out(&baseline);
        }
        Ok(report.has_error().then_some(ERROR_STATUS.into()))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Writes a whole file or none of it, unless the path is a device or a link.
fn replace(path: &Path, text: &str) -> io::Result<()> {
    if path.symlink_metadata().is_ok_and(|existing| !existing.is_file()) {
        return fs::write(path, text);
    }
    let path = std::path::absolute(path)?;
    let mut builder = tempfile::Builder::new();
    let mut file = builder
        .permissions(fs::Permissions::from_mode(0o666))
        .tempfile_in(path.with_file_name(""))?;
    file.write_all(text.as_bytes())?;
    Ok(file.persist(path).map(drop)?)
}

pub fn check(mut arguments: Vec<OsString>) -> Result<ExitCode> {
    let mut options = Options::take(&mut arguments)?;
    let device = take_option(&mut arguments, "--device")?;
    ensure!(device.is_none_or(|name| name == "sim"), "only the simulator can check a program");
    let mut program = Program::parse(arguments)?;
    program.device = "sim".into();
    let (is_prebuilt, name) = (program.is_prebuilt(), program.first_file());
    if !is_prebuilt {
        program.compiler_arguments.push("-fwarpline-check".into());
    }
    let (mut command, executable) = program.command()?;
    let job = Rank::of_this_process().map(Job::join).transpose()?;
    let own_journal = tempfile::NamedTempFile::new().context("cannot make a file; check TMPDIR")?;
    let journal = job.as_ref().map_or(own_journal.path().to_owned(), Job::journal);
    let status = run_checked(&mut command, &journal);
    let has_failed = !status.as_ref().is_ok_and(ExitStatus::success);
    let turn = job.map(|job| job.finish(has_failed, || IS_ENDING.load(SeqCst))).transpose()?;
    let status = status?;
    let own_status = ExitCode::from(status.code().unwrap_or(1) as u8);
    let saved = match &turn {
        None => &*String::from_utf8_lossy(&fs::read(&journal)?).into_owned(),
        Some(Turn::Reports(saved, _claim)) => saved,
        Some(Turn::Leaves(late)) if !late.contains("finding\t") => return Ok(own_status),
        Some(Turn::Leaves(late)) => {
            options = Options { baseline: options.baseline, ..Options::default() };
            late
        }
    };

    let mut findings = Finding::decode_ranked(saved).map_err(|line| {
        anyhow!("the program is from a later release of Warpline: cannot read `{line}`")
    })?;
    if saved.is_empty() {
        findings.push((nothing_checked(is_prebuilt), None));
    }
    let executable =
        executable.as_ref().map(|it| format!("/proc/{}/fd/{}", std::process::id(), it.as_raw_fd()));
    let symbolizer = Toolchain::find()?.program("llvm-symbolizer");
    let unresolved = findings.iter_mut().map(|(finding, _)| finding);
    if let Err(error) =
        resolve_addresses(unresolved, &symbolizer, executable.as_deref().map(Path::new))
    {
        eprintln!(
            "warpline: warning: the host's calls have no lines, since {} failed: {error}",
            symbolizer.display()
        );
    }
    let mut report = Report::new(findings);
    (report.program, report.failure) = (name, status.code().filter(|&code| code != 0));
    Ok(options.publish(report)?.unwrap_or(own_status))
}

static CHILD: AtomicI32 = AtomicI32::new(0);
/// Whether this process has been asked to end.
static IS_ENDING: AtomicBool = AtomicBool::new(false);

/// Runs the program. It and its children add their findings to the journal.
fn run_checked(command: &mut Command, journal: &Path) -> Result<ExitStatus> {
    command.env("WARPLINE_CHECK", journal).env("WARPLINE_POOL", "off");
    command.env_remove("OMP_TARGET_OFFLOAD");
    let mut child = command.spawn().with_context(|| cannot_start(command))?;
    CHILD.store(child.id() as i32, SeqCst);
    outlive_signals();
    let status = child.wait()?;
    CHILD.store(0, SeqCst);
    // When one rank fails, the launcher ends the others, which is no news.
    let rank = Rank::of_this_process().map(|rank| rank.number);
    if let Some(signal) = status.signal().filter(|_| rank.is_none() || !IS_ENDING.load(SeqCst))
        && let Ok(mut file) = fs::File::options().append(true).open(journal)
    {
        file.write_all(Finding::crash(signal).encode_for(rank).as_bytes())?;
    }
    Ok(status)
}

/// Lets Ctrl-C and a launcher end only the program, so that what was found until then is still reported.
fn outlive_signals() {
    extern "C" fn pass_on(signal: c_int) {
        IS_ENDING.store(true, SeqCst);
        if let child @ 1.. = CHILD.load(SeqCst) {
            // SAFETY: sending a signal touches no memory.
            unsafe { libc::kill(child, signal) };
        }
    }
    // SAFETY: ignoring a signal runs no code, and the handler does only what a handler may.
    unsafe {
        libc::signal(libc::SIGINT, libc::SIG_IGN);
        libc::signal(libc::SIGTERM, pass_on as *const () as usize);
    }
}

fn nothing_checked(is_prebuilt: bool) -> Finding {
    let help = "build it with Warpline and -fwarpline-check, or link the shared CUDA runtime";
    let message = "the program used no device, so nothing was checked";
    Finding::general(Kind::ChecksMissing, message, if is_prebuilt { help } else { "" })
}
