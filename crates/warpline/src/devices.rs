//! `warpline devices`: what can run a program here, and whether the compiler has all its parts.

use std::process::Command;

use warpline::{COMPILER, sibling};
use warpline_toolchain::{LLVM_VERSION, Toolchain};

pub fn report() -> String {
    let compiler = compiler().unwrap_or_else(|reason| format!("not usable: {reason}"));
    let fortran = fortran().unwrap_or_else(|reason| format!("not usable: {reason}"));
    let devices = warpline_runtime::describe_devices();
    format!("{devices}\nC and C++ compiler: {compiler}\nFortran compiler: {fortran}\n")
}

fn fortran() -> Result<String, warpline_toolchain::Missing> {
    let toolchain = Toolchain::find()?;
    let flang = toolchain.flang()?;
    toolchain.flang_runtime().map(|_| format!("Warpline with {}", flang.display()))
}

fn compiler() -> Result<String, Box<dyn std::error::Error>> {
    let toolchain = Toolchain::find()?;
    toolchain.libomp()?;
    if !toolchain.program("ld.lld").exists() {
        return Err(format!("cannot find ld.lld (Debian: lld-{LLVM_VERSION})").into());
    }
    let path = sibling(COMPILER);
    let output = Command::new(&path).arg("--version").output();
    let output = output.map_err(|error| format!("cannot run {}: {error}", path.display()))?;
    if !output.status.success() {
        let said = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{} (Debian: libllvm{LLVM_VERSION})", said.trim()).into());
    }
    let version = String::from_utf8_lossy(&output.stdout);
    Ok(format!("{}, in {}", version.lines().next().unwrap_or_default(), toolchain.root().display()))
}
