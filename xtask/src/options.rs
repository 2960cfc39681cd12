//! The options that several tasks share.

use std::num::{NonZeroU64, ParseIntError};
use std::path::{PathBuf, absolute};
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use clap::builder::{PathBufValueParser, TypedValueParser};

use crate::process::{Profile, build_warpline};

#[derive(Args)]
pub struct Warpline {
    /// Use the warpline in this folder, instead of building one
    #[arg(long, value_name = "FOLDER", value_parser = absolute_path())]
    bin: Option<PathBuf>,
}

impl Warpline {
    pub fn is_given(&self) -> bool {
        self.bin.is_some()
    }

    /// The folder of its executables, which are built now unless one is given.
    pub fn folder(&self, profile: Profile) -> Result<PathBuf> {
        let Some(folder) = &self.bin else { return build_warpline(profile) };
        ensure!(folder.join("warpline").exists(), "there is no warpline in {}", folder.display());
        Ok(folder.clone())
    }
}

/// Tasks run their commands in other folders.
pub fn absolute_path() -> impl TypedValueParser<Value = PathBuf> {
    PathBufValueParser::new().try_map(absolute)
}

pub fn seconds(text: &str) -> Result<Duration, ParseIntError> {
    Ok(Duration::from_secs(text.parse::<NonZeroU64>()?.get()))
}
