//! Measures what `warpline check` costs beside a plain simulated run of the same program.
//!
//! `cargo bench -p warpline --bench checking`

use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Result, ensure};

const WORKLOADS: [&str; 5] = ["stream", "stencil", "gather", "tiles", "solver"];
/// The usual size, and ten times that.
const SIZES: [u64; 2] = [64 << 20, 640 << 20];

struct Usage {
    wall_seconds: f64,
    processor_seconds: f64,
    peak_bytes: f64,
}

/// Runs a command, whose own children count too.
fn measure(command: &mut Command) -> Result<Usage> {
    let (start, child) = (Instant::now(), command.spawn()?.id() as i32);
    let mut status = 0;
    // SAFETY: `rusage` is plain integers, and `wait4` writes only it and the status.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child, &mut status, 0, &mut usage), usage)
    };
    ensure!(waited == child && status == 0, "{command:?} failed");
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Usage {
        wall_seconds: start.elapsed().as_secs_f64(),
        processor_seconds: seconds(usage.ru_utime) + seconds(usage.ru_stime),
        peak_bytes: usage.ru_maxrss as f64 * 1024.0,
    })
}

fn main() -> Result<()> {
    let warpline = || Command::new(env!("CARGO_BIN_EXE_warpline"));
    let source = Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/checking.c");
    let folder = tempfile::tempdir()?;
    let (plain, checked) = (folder.path().join("plain"), folder.path().join("checked"));
    for (program, flag) in [(&plain, None), (&checked, Some("-fwarpline-check"))] {
        measure(warpline().args(["cc", "-O2"]).args(flag).arg(&source).arg("-o").arg(program))?;
    }
    println!(
        "| Workload | Mapped | Plain, wall | Checked, CPU | Checked, wall | Added bytes for each byte mapped |"
    );
    println!("|---|---|---|---|---|---|");
    for (bytes, name) in SIZES.into_iter().flat_map(|bytes| WORKLOADS.map(|name| (bytes, name))) {
        let arguments = [name.to_owned(), bytes.to_string()];
        let before = measure(Command::new(&plain).args(&arguments).env("WARPLINE_DEVICE", "sim"))?;
        let report = folder.path().join("report");
        let after = measure(
            warpline()
                .arg("check")
                .arg("--output")
                .arg(report)
                .arg("--")
                .arg(&checked)
                .args(&arguments),
        )?;
        println!(
            "| {name} | {} MiB | {:.2} s | {:.1}x | {:.1}x | {:.1} |",
            bytes >> 20,
            before.wall_seconds,
            after.processor_seconds / before.processor_seconds,
            after.wall_seconds / before.wall_seconds,
            (after.peak_bytes - before.peak_bytes) / bytes as f64
        );
    }
    Ok(())
}
