//! Builds a Debian package of the release executables.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use warpline_toolchain::LLVM_VERSION;

use crate::process::{Profile, build_warpline, repository, run, target_folder};
use crate::setup;

const VERSION: &str = env!("CARGO_PKG_VERSION");

const COMPLETIONS: [(&str, &str); 3] = [
    ("bash", "bash-completion/completions/warpline"),
    ("zsh", "zsh/vendor-completions/_warpline"),
    ("fish", "fish/vendor_completions.d/warpline.fish"),
];

pub fn build_package() -> Result<()> {
    setup::install_system_packages(&setup::for_building())?;
    let built = build_warpline(Profile::Release)?;
    let root = target_folder().join("dist/root");
    if root.exists() {
        fs::remove_dir_all(&root)?;
    }
    let (bin, share) = (root.join("usr/bin"), root.join("usr/share"));
    for program in ["warpline", "warpline-cc"] {
        copy(&built.join(program), &bin.join(program))?;
    }
    for link in ["warpline-c++", "warpline-fc"] {
        symlink("warpline-cc", bin.join(link))?;
    }
    for (shell, path) in COMPLETIONS {
        let output = Command::new(bin.join("warpline")).args(["completions", shell]).output()?;
        ensure!(output.status.success(), "cannot generate the completions for {shell}");
        write(&share.join(path), output.stdout)?;
    }
    for name in ["README.md", "LICENSE-APACHE", "LICENSE-MIT", "docs", "examples"] {
        copy(&repository().join(name), &share.join("doc/warpline").join(name))?;
    }
    write(&root.join("DEBIAN/control"), control())?;
    let package = target_folder().join(format!("dist/warpline_{VERSION}_amd64.deb"));
    run(Command::new("dpkg-deb").args(["--root-owner-group", "--build"]).args([&root, &package]))?;
    Ok(fs::remove_dir_all(root)?)
}

fn control() -> String {
    let llvm = LLVM_VERSION;
    format!(
        "Package: warpline\n\
         Version: {VERSION}\n\
         Architecture: amd64\n\
         Section: devel\n\
         Priority: optional\n\
         Maintainer: The Warpline project\n\
         Depends: libc6, libllvm{llvm}, llvm-{llvm}, clang-{llvm}, lld-{llvm}, libclang-{llvm}-dev, \
         libomp-{llvm}-dev\n\
         Recommends: flang-{llvm}, libvulkan1\n\
         Description: GPU compiler for OpenMP offload and HLSL, with a simulated GPU\n"
    )
}

fn write(path: &Path, contents: impl AsRef<[u8]>) -> Result<()> {
    fs::create_dir_all(path.parent().unwrap_or(path))?;
    Ok(fs::write(path, contents)?)
}

/// Copies a file, or a folder with all that is in it.
fn copy(from: &Path, to: &Path) -> Result<()> {
    fs::create_dir_all(to.parent().unwrap_or(to))?;
    run(Command::new("cp").arg("--recursive").args([from, to]))
}
