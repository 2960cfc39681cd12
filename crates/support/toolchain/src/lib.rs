//! Finds the installation of LLVM and Clang that Warpline works with, and the files in it.

use std::path::{Path, PathBuf};
use std::{env, fmt};

/// The only major version that Warpline supports.
pub const LLVM_VERSION: u32 = 22;

/// Names the installation's folder, the one that holds `bin` and `lib`.
pub const LLVM_VARIABLE: &str = "WARPLINE_LLVM";

/// What is missing, and how to get it.
#[derive(Debug)]
pub struct Missing(String);

impl fmt::Display for Missing {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for Missing {}

/// An installation whose Clang has the right version.
#[derive(Clone, Debug)]
pub struct Toolchain {
    root: PathBuf,
}

/// The first file called `name` in the folders of `PATH`.
pub fn find_on_path(name: &str) -> Option<PathBuf> {
    let folders = env::var_os("PATH")?;
    env::split_paths(&folders).map(|folder| folder.join(name)).find(|path| path.is_file())
}

impl Toolchain {
    /// Looks in `WARPLINE_LLVM`, or else in Debian's folder and behind `clang` on `PATH`.
    pub fn find() -> Result<Self, Missing> {
        if let Some(root) = env::var_os(LLVM_VARIABLE).filter(|root| !root.is_empty()) {
            return Self::at(Path::new(&root))
                .map_err(|reason| Missing(format!("{LLVM_VARIABLE} is wrong: {reason}")));
        }
        let behind = |name: &str| {
            Some(find_on_path(name)?.canonicalize().ok()?.parent()?.parent()?.to_owned())
        };
        let on_path = [format!("clang-{LLVM_VERSION}"), "clang".to_owned()];
        let debian = PathBuf::from(format!("/usr/lib/llvm-{LLVM_VERSION}"));
        let mut reason = String::new();
        for root in std::iter::once(debian).chain(on_path.iter().filter_map(|name| behind(name))) {
            match Self::at(&root) {
                Ok(toolchain) => return Ok(toolchain),
                Err(why) => reason = why,
            }
        }
        Err(Missing(format!(
            "cannot find Clang {LLVM_VERSION}: {reason}. Install it (Debian: clang-{LLVM_VERSION}), \
             or set {LLVM_VARIABLE} to the folder that holds its `bin` and `lib`"
        )))
    }

    /// Clang keeps its own headers in a folder named after its major version, so the version is
    /// known without starting it.
    fn at(root: &Path) -> Result<Self, String> {
        let clang = root.join("bin/clang");
        if !clang.is_file() {
            return Err(format!("there is no {}", clang.display()));
        }
        let toolchain = Toolchain { root: root.to_owned() };
        match toolchain.library(&format!("clang/{LLVM_VERSION}/include")) {
            Some(_) => Ok(toolchain),
            None => Err(format!("{} is not version {LLVM_VERSION}", clang.display())),
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// A program such as `clang++` or `llvm-objcopy`, which need not exist.
    pub fn program(&self, name: &str) -> PathBuf {
        self.root.join("bin").join(name)
    }

    fn library(&self, name: &str) -> Option<PathBuf> {
        let places = ["lib", "lib64"].map(|folder| self.root.join(folder).join(name));
        places.into_iter().find(|path| path.exists())
    }

    fn required(
        &self,
        what: &str,
        package: &str,
        path: Option<PathBuf>,
    ) -> Result<PathBuf, Missing> {
        let root = self.root.display();
        path.ok_or_else(|| Missing(format!("cannot find {what} in {root} (Debian: {package})")))
    }

    /// The folder of the headers for a plugin of Clang's.
    pub fn clang_headers(&self) -> Result<PathBuf, Missing> {
        let folder = self.root.join("include");
        let folder = folder.join("clang/AST/ASTContext.h").exists().then_some(folder);
        self.required("Clang's headers", &format!("libclang-{LLVM_VERSION}-dev"), folder)
    }

    /// The library to link host OpenMP against.
    pub fn libomp(&self) -> Result<PathBuf, Missing> {
        let names = ["libomp.so", "x86_64-unknown-linux-gnu/libomp.so"];
        let path = names.iter().find_map(|name| self.library(name));
        self.required("libomp.so", &format!("libomp-{LLVM_VERSION}-dev"), path)
    }

    /// The Fortran front end. Nothing but Fortran needs it.
    pub fn flang(&self) -> Result<PathBuf, Missing> {
        Some(self.program("flang")).filter(|path| path.is_file()).ok_or_else(|| {
            Missing(format!(
                "Fortran needs Flang {LLVM_VERSION}, and there is none in {}. Install it (Debian: \
                 flang-{LLVM_VERSION}), or set {LLVM_VARIABLE} to an installation that has it",
                self.root.display()
            ))
        })
    }

    /// The static library that Fortran's host code calls.
    pub fn flang_runtime(&self) -> Result<PathBuf, Missing> {
        let place = |triple| format!("clang/{LLVM_VERSION}/lib/{triple}/libflang_rt.runtime.a");
        let triples = ["x86_64-pc-linux-gnu", "x86_64-unknown-linux-gnu", "x86_64-conda-linux-gnu"];
        let path = triples.into_iter().find_map(|triple| self.library(&place(triple)));
        self.required("Flang's runtime library", &format!("flang-{LLVM_VERSION}"), path)
    }

    /// One of libclc's bitcode files, such as `nvptx64--.bc`.
    pub fn libclc(&self, file: &str) -> Result<PathBuf, Missing> {
        let own = [self.root.join("share/clc"), self.root.join("lib/clc")];
        let system = ["/usr/lib/clc", "/usr/share/clc", "/usr/lib64/clc"].map(PathBuf::from);
        let mut places = own.into_iter().chain(system).map(|folder| folder.join(file));
        let path = places.find(|path| path.is_file());
        self.required(&format!("libclc's {file}"), &format!("libclc-{LLVM_VERSION}"), path)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_installation_is_complete() {
        let toolchain = Toolchain::find().unwrap();
        assert!(toolchain.clang_headers().unwrap().is_dir());
        assert!(toolchain.libomp().unwrap().is_file());
        assert!(toolchain.libclc("nvptx64--.bc").unwrap().is_file());
    }
}
