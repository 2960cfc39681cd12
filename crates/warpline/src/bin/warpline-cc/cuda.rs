//! Puts CUDA programs on the simulator: compiles `.cu` files, and has the loader find the stand-in for
//! CUDA's runtime.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::File;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use object::{Object, ReadCache};
use tempfile::TempDir;
use warpline_driver::{CUDA_LIBRARY_NAME, cuda_folder, cuda_refusals, driver_guard, is_from_cuda};

/// The flags that are also for nvcc, and take a value that may be the next argument.
const SHARED_FLAGS: [&str; 5] = ["-I", "-D", "-U", "-isystem", "-include"];

/// Replaces each `.cu` file among a compiler's arguments by an object, which lasts as long as the result.
pub fn compile(arguments: &mut Vec<OsString>) -> Result<Option<TempDir>> {
    let is_cuda = |argument: &OsString| {
        let path = Path::new(argument);
        path.extension().is_some_and(|it| it == "cu") && path.is_file()
    };
    if !arguments.iter().any(is_cuda)
        || arguments.iter().any(|it| it.as_encoded_bytes().starts_with(b"-x"))
    {
        return Ok(None);
    }
    let mut flags = Vec::new();
    for (index, argument) in arguments.iter().enumerate() {
        let starts = |flag: &&str| argument.as_encoded_bytes().starts_with(flag.as_bytes());
        let is_value = index > 0 && SHARED_FLAGS.iter().any(|flag| arguments[index - 1] == *flag);
        if is_value || SHARED_FLAGS.iter().chain(&["-std=c++"]).any(starts) {
            flags.push(argument.clone());
        }
    }
    let folder = TempDir::new().context("cannot make a temporary folder; check TMPDIR")?;
    for (number, source) in arguments.iter_mut().enumerate().filter(|(_, it)| is_cuda(it)) {
        let object = folder.path().join(format!("{number}.o"));
        let mut nvcc = Command::new("nvcc");
        nvcc.args(["-c", "-arch=compute_80", "-lineinfo", "-g", "-O1"]).args(&flags).arg(&source);
        let status = nvcc.arg("-o").arg(&object).status();
        let status =
            status.with_context(|| format!("{} needs `nvcc` on PATH", source.display()))?;
        ensure!(status.success(), "nvcc cannot compile {}", source.display());
        *source = object.into();
    }
    arguments.retain(|argument| argument != "-lcudart");
    arguments.push(cuda_folder()?.join(CUDA_LIBRARY_NAME).into());
    Ok(Some(folder))
}

/// Makes a command, and all that it starts, use the stand-in. One that `is_prebuilt` may start anything.
pub fn simulate(command: &mut Command, is_prebuilt: bool) -> Result<()> {
    let mut preloaded = Vec::new();
    // The program may be an argument, as it is of `mpirun`.
    let program = command.get_program();
    let program =
        warpline_toolchain::find_on_path(&program.to_string_lossy()).unwrap_or(program.into());
    for path in [program].into_iter().chain(command.get_args().map(PathBuf::from)) {
        preloaded.extend(examine(&path)?);
    }
    let mut prepend = |variable, first: &OsStr| {
        let mut list = first.to_owned();
        if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
            list.extend([OsStr::new(":"), &rest]);
        }
        command.env(variable, list);
    };
    let folder = cuda_folder()?;
    prepend("LD_LIBRARY_PATH", folder.as_os_str());
    if is_prebuilt {
        // A script may change the search path, but the list to preload cannot hold every folder's name.
        let name = driver_guard(&folder)?;
        let whole =
            folder.join(&name).to_str().filter(|it| !it.contains([' ', ':'])).map(Into::into);
        preloaded.push(whole.unwrap_or(name));
        prepend("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref());
    }
    if !preloaded.is_empty() {
        prepend("LD_PRELOAD", preloaded.join(":").as_ref());
    }
    Ok(())
}

/// Refuses an executable that the stand-in cannot reach. Returns the libraries to preload, since a
/// program's own search path comes before `LD_LIBRARY_PATH`.
fn examine(path: &Path) -> Result<Vec<String>> {
    let is_program =
        path.metadata().is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o111 != 0);
    let Some(file) = is_program.then(|| File::open(path).ok()).flatten() else {
        return Ok(Vec::new());
    };
    let cache = ReadCache::new(file);
    let Ok(program) = object::File::parse(&cache) else { return Ok(Vec::new()) };
    let imports = program.imports().unwrap_or_default();
    let has_import = |name: &str| imports.iter().any(|it| it.name() == name.as_bytes());
    ensure!(
        program.section_by_name(".nvFatBinSegment").is_none()
            || has_import("__cudaRegisterFatBinary"),
        "{} holds the static CUDA runtime, which cannot be simulated\n  \
         help: link it with `nvcc -cudart shared`, or in CMake set CMAKE_CUDA_RUNTIME_LIBRARY to Shared",
        path.display()
    );
    ensure!(
        !has_import("cuInit"),
        "{} calls `cuInit`, and CUDA's driver API cannot be simulated",
        path.display()
    );
    // AddressSanitizer's library insists on being the first.
    if has_import("__asan_init") || !imports.iter().any(is_from_cuda) {
        return Ok(Vec::new());
    }
    Ok([CUDA_LIBRARY_NAME.to_owned()].into_iter().chain(cuda_refusals(&imports)?).collect())
}
