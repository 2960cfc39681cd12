//! The outside tools that the tests use, kept in a cache that belongs to the user.
//!
//! NVIDIA's tools and a current Vulkan come from conda-forge. Without a conda client they come
//! from PyPI and Debian, whose Vulkan is older.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use warpline_toolchain::{Toolchain, find_on_path};

use crate::process::{repository, run};
use crate::setup::{self, Package};

const CONDA_CUDA: &[&str] =
    &["cuda-version=12.9", "cuda-nvcc-impl", "cuda-cuobjdump", "cuda-nvdisasm"];
const CONDA_VULKAN: &[&str] =
    &["mesa-lavapipe>=26", "spirv-tools", "vulkan-validation-layers", "glslang"];
const PYPI_CUDA: &[&str] =
    &["nvidia-cuda-nvcc", "nvidia-cuda-cccl", "nvidia-cuda-cuobjdump", "nvidia-cuda-nvdisasm"];

/// Where the installed tools are.
pub struct Tools {
    folders: Vec<PathBuf>,
    variables: Vec<(&'static str, PathBuf)>,
}

impl Tools {
    /// Installs whatever is missing.
    pub fn install() -> Result<Self> {
        let conda = find_conda();
        setup::install_system_packages(&system_packages(conda.is_some()))?;
        let cache = cache_folder()?;
        fs::create_dir_all(&cache).with_context(|| format!("cannot make {}", cache.display()))?;
        let lock = fs::File::create(cache.join("lock"))?;
        lock.lock()?;

        let mut tools = Tools { folders: Vec::new(), variables: Vec::new() };
        match conda {
            Some(conda) => tools.install_from_conda(&conda, &cache)?,
            None => tools.install_from_pypi(&cache)?,
        }
        tools.build_dxil_translator(&cache)?;
        Ok(tools)
    }

    /// Lets `command` find the tools.
    pub fn provide<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        let inherited = env::var_os("PATH").unwrap_or_default();
        let llvm = Toolchain::find().map(|toolchain| toolchain.root().join("bin"));
        let folders = self.folders.iter().cloned().chain(env::split_paths(&inherited)).chain(llvm);
        let path = env::join_paths(folders).unwrap_or_else(|_| inherited.clone());
        command.env("PATH", path).envs(self.variables.iter().cloned())
    }

    fn install_from_conda(&mut self, conda: &Path, cache: &Path) -> Result<()> {
        for (name, packages) in [("cuda", CONDA_CUDA), ("vulkan", CONDA_VULKAN)] {
            self.folders.push(install_with_conda(conda, name, packages)?.join("bin"));
        }
        let vulkan = cache.join("vulkan/share/vulkan");
        self.variables.push(("VK_ICD_FILENAMES", vulkan.join("icd.d/lvp_icd.x86_64.json")));
        // The layer's manifest names its library with no folder, so the loader would not find it.
        let manifest = vulkan.join("explicit_layer.d/VkLayer_khronos_validation.json");
        let text = fs::read_to_string(&manifest)?;
        if text.contains("\"libVkLayer") {
            fs::write(
                manifest.with_extension("new"),
                text.replace("\"libVk", "\"../../../lib/libVk"),
            )?;
            fs::rename(manifest.with_extension("new"), &manifest)?;
        }
        self.variables.push(("VK_LAYER_PATH", vulkan.join("explicit_layer.d")));
        self.prefer_newer_cxx_library(cache)
    }

    /// A test that links LLVM loads the system's libstdc++ first, which may be too old for lavapipe.
    fn prefer_newer_cxx_library(&mut self, cache: &Path) -> Result<()> {
        let link = cache.join("vulkan/only-libstdc++/libstdc++.so.6");
        let folder = link.with_file_name("");
        if !link.is_symlink() {
            fs::create_dir_all(&folder)?;
            std::os::unix::fs::symlink("../lib/libstdc++.so.6", link)?;
        }
        let inherited = env::var_os("LD_LIBRARY_PATH").filter(|paths| !paths.is_empty());
        let folders = [folder].into_iter().chain(inherited.iter().flat_map(env::split_paths));
        self.variables.push(("LD_LIBRARY_PATH", env::join_paths(folders)?.into()));
        Ok(())
    }

    fn install_from_pypi(&mut self, cache: &Path) -> Result<()> {
        let folder = cache.join("cuda-pypi");
        install_once(&folder, &PYPI_CUDA.join(" "), || {
            setup::confirm(&format!("install {} in {}", PYPI_CUDA.join(", "), folder.display()))?;
            let pip = ["-m", "pip", "install", "--quiet", "--target"];
            run(Command::new("python3").args(pip).arg(&folder).args(PYPI_CUDA))
        })?;
        self.folders.push(folder.join("nvidia/cu13/bin"));
        let lavapipe = "/usr/share/vulkan/icd.d/lvp_icd.x86_64.json";
        if Path::new(lavapipe).exists() {
            self.variables.push(("VK_ICD_FILENAMES", lavapipe.into()));
        }
        Ok(())
    }

    fn build_dxil_translator(&mut self, cache: &Path) -> Result<()> {
        let (source, folder) =
            (repository().join("tools/dxil-to-spirv"), cache.join("dxil-to-spirv"));
        let files = ["CMakeLists.txt", "Cargo.lock", "main.cpp"];
        let recipe: Result<String, _> =
            files.iter().map(|file| fs::read_to_string(source.join(file))).collect();
        install_once(&folder, &recipe?, || {
            run(Command::new("cmake")
                .args(["-G", "Ninja", "-S"])
                .arg(&source)
                .arg("-B")
                .arg(&folder))?;
            run(Command::new("cmake").arg("--build").arg(&folder))
        })?;
        self.folders.push(folder);
        Ok(())
    }
}

pub fn find_conda() -> Option<PathBuf> {
    ["micromamba", "mamba", "conda"].into_iter().find_map(find_on_path)
}

/// Gives the cache's folder of this name, with these packages of conda-forge in it.
pub fn install_with_conda(conda: &Path, name: &str, packages: &[&str]) -> Result<PathBuf> {
    let folder = cache_folder()?.join(name);
    install_once(&folder, &packages.join(" "), || {
        setup::confirm(&format!("install {} in {}", packages.join(", "), folder.display()))?;
        run(Command::new(conda)
            .args(["create", "--yes", "--quiet", "--override-channels"])
            .args(["--channel", "conda-forge", "--prefix"])
            .arg(&folder)
            .args(packages))
    })?;
    Ok(folder)
}

fn system_packages(has_conda: bool) -> Vec<Package> {
    let mut packages = setup::for_building();
    packages.extend([
        Package::with_program("make", "make"),
        Package::with_program("cmake", "cmake"),
        Package::with_program("ninja-build", "ninja"),
        Package::with_program("meson", "meson"),
        Package::with_program("gdb", "gdb"),
        Package::with_program("gfortran", "gfortran"),
        Package::in_llvm("flang-#", |llvm| llvm.flang().is_ok() && llvm.flang_runtime().is_ok()),
        Package::in_llvm("clang-tidy-#", |llvm| llvm.program("clang-tidy").exists()),
        Package::in_llvm("libclang-rt-#-dev", |llvm| {
            let header =
                format!("lib/clang/{}/include/sanitizer", warpline_toolchain::LLVM_VERSION);
            llvm.root().join(header).exists()
        }),
        Package::new("libeigen3-dev", || Path::new("/usr/include/eigen3/Eigen").exists()),
        Package::with_program("openmpi-bin", "mpirun.openmpi"),
        Package::with_library("libopenmpi-dev", "libmpi.so"),
        Package::with_library("libvulkan1", "libvulkan.so.1"),
    ]);
    if !has_conda {
        let has_pip = || {
            let output = Command::new("python3").args(["-m", "pip", "--version"]).output();
            output.is_ok_and(|output| output.status.success())
        };
        packages.extend([
            Package::new("python3-pip", has_pip),
            Package::with_program("spirv-tools", "spirv-val"),
            Package::with_program("glslang-tools", "glslangValidator"),
            Package::with_library("mesa-vulkan-drivers", "libvulkan_lvp.so"),
            Package::with_library("vulkan-validationlayers", "libVkLayer_khronos_validation.so"),
        ]);
    }
    packages
}

pub fn cache_folder() -> Result<PathBuf> {
    let variable = |name| env::var_os(name).filter(|value: &OsString| !value.is_empty());
    if let Some(folder) = variable("WARPLINE_TOOLS") {
        return Ok(std::path::absolute(folder)?);
    }
    let in_home = || variable("HOME").map(|home| Path::new(&home).join(".cache"));
    let caches = variable("XDG_CACHE_HOME").map(PathBuf::from).or_else(in_home);
    Ok(caches.context("set HOME or WARPLINE_TOOLS")?.join("warpline/tools"))
}

/// Fills `folder` afresh unless it was completely installed from the same `recipe`.
pub fn install_once(
    folder: &Path,
    recipe: &str,
    install: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let stamp = folder.with_extension("recipe");
    if folder.exists() {
        if fs::read_to_string(&stamp).is_ok_and(|installed| installed == recipe) {
            return Ok(());
        }
        fs::remove_dir_all(folder)?;
    }
    fs::write(&stamp, "")?;
    install()?;
    Ok(fs::write(stamp, recipe)?)
}
