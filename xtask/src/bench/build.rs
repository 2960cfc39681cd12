//! Builds one side of a twin with one compiler.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Context, Result, bail, ensure};
use warpline_test_programs::{compiler_for, entries, module_flags, run_with_limit};
use warpline_toolchain::Toolchain;

use super::twins::{Form, Side, Twin};
use crate::process::{repository, run, target_folder};
use crate::setup;
use crate::tools::{Tools, cache_folder, install_once};

const BUILD_LIMIT: Duration = Duration::from_secs(1800);

/// Debian's newest Clang with a device runtime. Its packages clash with those of version 22, so they
/// are unpacked and not installed.
const CLANG_PACKAGES: &str = "clang-19 clang-tools-19 libomp-19-dev libomp5-19 libclang-cpp19 \
    libclang-common-19-dev libclang1-19 llvm-19 llvm-19-linker-tools lld-19 libllvm19";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Compiler {
    Warpline,
    Cuda,
    Clang,
}

impl Compiler {
    /// The name of its program, and the stem of its other files.
    pub fn stem(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn side(self, twin: &Twin) -> &Side {
        if self == Compiler::Cuda { &twin.cuda } else { &twin.openmp }
    }
}

pub struct Compilers {
    pub tools: Tools,
    pub warpline: PathBuf,
    /// What the peers compile for, such as 90 for sm_90.
    pub architecture: u32,
    /// The GPUs for which a twin of single files has machine code too, besides its PTX.
    pub machine_code: Vec<u32>,
    /// `shared` lets the simulator stand in for CUDA's runtime, and `static` needs no library.
    pub cudart: &'static str,
    /// More flags for every compiler, for a twin of single files.
    pub flags: Vec<OsString>,
    /// The folder into which Clang's packages are unpacked.
    clang: Option<PathBuf>,
}

impl Compilers {
    pub fn install(warpline: PathBuf, wants_clang: bool) -> Result<Self> {
        let (tools, clang) = (Tools::install()?, wants_clang.then(install_clang).transpose()?);
        let (machine_code, flags) = (Vec::new(), Vec::new());
        Ok(Compilers {
            tools,
            warpline,
            architecture: 90,
            machine_code,
            cudart: "shared",
            flags,
            clang,
        })
    }

    /// A Makefile has flags of its own, and Clang needs others, so it builds only single files.
    pub fn available(&self, twin: &Twin) -> Vec<Compiler> {
        let is_for_clang = twin.form != Form::Folders && compiler_for(&twin.openmp.path) != "fc";
        let clang = (self.clang.is_some() && is_for_clang).then_some(Compiler::Clang);
        [Compiler::Warpline, Compiler::Cuda].into_iter().chain(clang).collect()
    }

    /// The folders that Clang and its programs need on `LD_LIBRARY_PATH`.
    pub fn clang_libraries(&self) -> Vec<PathBuf> {
        let folders = |root: &PathBuf| {
            ["usr/lib/llvm-19/lib", "usr/lib/x86_64-linux-gnu"].map(|it| root.join(it))
        };
        self.clang.iter().flat_map(folders).collect()
    }

    /// Leaves the program in `folder`, under the compiler's stem, and returns its path. If it is a
    /// link, the program must run in the folder that the link leads to.
    pub fn build(&self, compiler: Compiler, twin: &Twin, folder: &Path) -> Result<PathBuf> {
        fs::create_dir_all(folder)?;
        let (source, program) = (&compiler.side(twin).path, folder.join(compiler.stem()));
        match (compiler, &twin.form) {
            (_, Form::Folders) => self.make(compiler, source, &program),
            (Compiler::Warpline, _) => {
                let mut warpline = Command::new(&self.warpline);
                warpline.args([compiler_for(source), "-O3"]).args(&self.flags).arg(source);
                self.run(
                    warpline.args(module_flags(source, folder)).args(["-lm", "-o"]).arg(&program),
                )
            }
            (Compiler::Cuda, Form::Files) => self.run(
                self.nvcc()
                    .args(&self.flags)
                    .args(["-x", "cu"])
                    .arg(source)
                    .arg("-o")
                    .arg(&program),
            ),
            (Compiler::Cuda, Form::Kernels) => self.build_with_launcher(twin, &program),
            (Compiler::Clang, _) => self.build_with_clang(source, &program),
        }?;
        Ok(program)
    }

    fn nvcc(&self) -> Command {
        let mut nvcc = Command::new("nvcc");
        let code =
            self.machine_code.iter().map(|it| format!("-gencode=arch=compute_{it},code=sm_{it}"));
        nvcc.arg("-O3").args(code);
        nvcc
    }

    /// Runs a step of a build. Its messages are shown only if it fails.
    fn run(&self, command: &mut Command) -> Result<()> {
        // These follow a Makefile's own flags, and so overrule them.
        let for_nvcc = format!("-arch=compute_{} -cudart {}", self.architecture, self.cudart);
        command.env("NVCC_APPEND_FLAGS", for_nvcc);
        // PyPI's toolkit has no `libcudart.so` to link with. Another's own is found first.
        command.env("LIBRARY_PATH", stand_in_folder());
        let finished = run_with_limit(self.tools.provide(command), BUILD_LIMIT)?;
        ensure!(finished.succeeded(), "the build failed: {finished}");
        Ok(())
    }

    fn build_with_launcher(&self, twin: &Twin, program: &Path) -> Result<()> {
        let ptx = program.with_extension("ptx");
        self.run(
            Command::new("nvcc").args(["-O3", "-ptx"]).arg(&twin.cuda.path).arg("-o").arg(ptx),
        )?;
        let mut clang = Command::new(Toolchain::find()?.program("clang"));
        clang.args(["-O2", "-std=gnu17", "-w", "-DCUDA_TWIN", "-DTWIN_PTX=<cuda.ptx>"]);
        if !self.machine_code.is_empty() {
            let code = program.with_extension("fatbin");
            self.run(self.nvcc().arg("-fatbin").arg(&twin.cuda.path).arg("-o").arg(code))?;
            clang.arg("-DTWIN_CODE=<cuda.fatbin>");
        }
        clang.args(&self.flags).args(["--embed-dir=.", "-idirafter"]);
        clang.arg(repository().join("crates/openmp/abi/include"));
        clang.arg(twin.cuda.path.with_extension("c")).args(["-lm", "-ldl", "-o"]).arg(program);
        self.run(clang.current_dir(program.with_file_name("")))
    }

    fn build_with_clang(&self, source: &Path, program: &Path) -> Result<()> {
        let root = self.clang.as_ref().context("Clang is not installed")?;
        let library_path = std::env::join_paths(self.clang_libraries())?;
        let (temporary, target) =
            (program.with_extension("parts"), format!("sm_{}", self.architecture));
        fs::create_dir_all(&temporary)?;
        // `env` sets the library path, because `Tools::provide` sets one of its own.
        let mut clang = Command::new("env");
        for variable in ["LIBRARY_PATH", "LD_LIBRARY_PATH"] {
            clang.arg(format!("{variable}={}", library_path.display()));
        }
        let driver = if compiler_for(source) == "cc" { "clang" } else { "clang++" };
        clang.arg(root.join("usr/lib/llvm-19/bin").join(driver));
        clang.args(["-O3", "-w", "-fopenmp", "-foffload-lto", "-fuse-ld=lld", "-Wl,--save-temps"]);
        clang.arg(format!("--offload-arch={target}"));
        let cuda = cache_folder()?.join("cuda/targets/x86_64-linux");
        clang.arg(format!("--cuda-path={}", cuda.display()));
        clang.args(&self.flags);
        self.run(clang.arg(source).args(["-lm", "-o", "program"]).current_dir(&temporary))?;
        let is_ptx = |path: &PathBuf| path.to_string_lossy().ends_with(&format!("{target}.s"));
        let ptx = entries(&temporary)?.into_iter().find(is_ptx).context("Clang left no PTX")?;
        fs::rename(ptx, program.with_extension("ptx"))?;
        fs::rename(temporary.join("program"), program)?;
        Ok(fs::remove_dir_all(temporary)?)
    }

    /// Builds a copy of `source`, among links to its neighbours, whose files it may use.
    fn make(&self, compiler: Compiler, source: &Path, program: &Path) -> Result<()> {
        let tree = program.with_extension("tree");
        let copy = tree.join(source.file_name().context("the folder has no name")?);
        fs::create_dir_all(&tree)?;
        for neighbour in entries(&source.with_file_name(""))?.iter().filter(|it| *it != source) {
            symlink(neighbour, tree.join(neighbour.file_name().unwrap_or_default()))?;
        }
        run(Command::new("cp").args(["-RH", "--no-preserve=mode"]).arg(source).arg(&copy))?;
        let mut make = Command::new("make");
        if compiler == Compiler::Warpline {
            // Many Makefiles compile and link C++ with `CC`.
            let is_cxx = |path: &PathBuf| {
                path.extension()
                    .is_some_and(|it| ["cpp", "cc", "cxx"].iter().any(|kind| it == *kind))
            };
            let cc =
                if entries(source)?.iter().any(is_cxx) { "warpline-c++" } else { "warpline-cc" };
            for (variable, name) in [("CC", cc), ("CXX", "warpline-c++")] {
                make.arg(format!("{variable}={}", self.warpline.with_file_name(name).display()));
            }
        }
        self.run(make.arg("--always-make").current_dir(&copy))?;
        // The copy lost its modes, so whatever can be run was made just now.
        let is_program = |path: &PathBuf| {
            path.symlink_metadata()
                .is_ok_and(|it| it.is_file() && it.permissions().mode() & 0o100 != 0)
        };
        match &entries(&copy)?.into_iter().filter(is_program).collect::<Vec<_>>()[..] {
            [made] => Ok(symlink(made, program)?),
            made => bail!("`make` left {} programs in {}, and not one", made.len(), copy.display()),
        }
    }

    /// Leaves a program's PTX beside it, to be read by people.
    pub fn extract_ptx(&self, compiler: Compiler, program: &Path) -> Result<()> {
        let ptx = program.with_extension("ptx");
        let mut text = match compiler {
            _ if ptx.exists() => return Ok(()),
            Compiler::Warpline => {
                let mut objcopy = Command::new("llvm-objcopy");
                objcopy.args(["--output-target=binary", "--only-section=warpline_images"]);
                self.tools.provide(objcopy.arg(program).arg("-")).output()?.stdout
            }
            _ => {
                self.tools
                    .provide(Command::new("cuobjdump").arg("-ptx").arg(program))
                    .output()?
                    .stdout
            }
        };
        text.retain(|&byte| byte != 0);
        Ok(fs::write(ptx, text)?)
    }
}

/// A folder in which the simulator has the names of CUDA's libraries.
pub fn stand_in_folder() -> PathBuf {
    target_folder().join("bench-libraries")
}

fn install_clang() -> Result<PathBuf> {
    let folder = cache_folder()?.join("clang-19");
    install_once(&folder, CLANG_PACKAGES, || {
        setup::confirm(&format!("unpack Debian's Clang 19 in {}", folder.display()))?;
        let packages = folder.join("packages");
        fs::create_dir_all(&packages)?;
        run(Command::new("apt-get")
            .arg("download")
            .args(CLANG_PACKAGES.split(' '))
            .current_dir(&packages))?;
        for package in fs::read_dir(&packages)? {
            run(Command::new("dpkg").arg("-x").arg(package?.path()).arg(&folder))?;
        }
        Ok(fs::remove_dir_all(packages)?)
    })?;
    Ok(folder)
}
