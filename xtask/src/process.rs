//! Runs other programs, and knows where the repository and its build output are.

use std::env;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is inside the repository")
}

/// Cargo's target folder, wherever it is configured to be: this program is `TARGET/debug/xtask`.
pub fn target_folder() -> PathBuf {
    let own_path = env::current_exe().unwrap_or_default();
    own_path.ancestors().nth(2).map_or_else(|| repository().join("target"), Path::to_owned)
}

#[derive(Clone, Copy)]
pub enum Profile {
    Development,
    Release,
}

impl Profile {
    /// What cargo calls it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Development => "dev",
            Self::Release => "release",
        }
    }

    pub fn folder(self) -> PathBuf {
        target_folder().join(match self {
            Self::Development => "debug",
            Self::Release => "release",
        })
    }
}

/// Returns the folder of the executables.
pub fn build_warpline(profile: Profile) -> Result<PathBuf> {
    run(cargo().args(["build", "--profile", profile.name(), "--package", "warpline"]))?;
    Ok(profile.folder())
}

/// Cargo in the repository's root.
pub fn cargo() -> Command {
    let mut command = Command::new(env::var_os("CARGO").unwrap_or("cargo".into()));
    command.current_dir(repository());
    // `cargo run` describes this package in these. Build scripts that watch them would run again.
    for (name, _) in env::vars_os() {
        let text = name.to_string_lossy();
        if text.starts_with("CARGO_PKG_") || text.starts_with("CARGO_MANIFEST_") {
            command.env_remove(name);
        }
    }
    command
}

pub fn run(command: &mut Command) -> Result<()> {
    let program = command.get_program().display().to_string();
    let status = command.status().with_context(|| format!("cannot run {program}"))?;
    ensure!(status.success(), "{program} failed ({status})");
    Ok(())
}
