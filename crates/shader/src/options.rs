//! How to compile a shader.

use std::path::PathBuf;

use crate::Error;

/// The kind of code to produce.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// A signed container for Direct3D 12.
    #[default]
    Dxil,
    /// A module for Vulkan.
    Spirv,
}

/// The profile, entry point and flags of a compilation.
#[derive(Clone)]
pub struct Options {
    pub(crate) front_end: warpline_hlsl::Options,
    pub(crate) spirv: warpline_spirv::Options,
    pub(crate) dxil: warpline_dxil::Options,
    pub(crate) warnings: Warnings,

    pub(crate) colour: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Warnings {
    Hide,
    Show,
    Fail,
}

impl Options {
    /// Options for a profile such as `cs_6_6`, `vs_6_0` or `ps_6_0`, with the entry point `main`.
    pub fn new(profile: &str, format: Format) -> Result<Self, Error> {
        let front_end = warpline_hlsl::Options {
            profile: profile.parse().map_err(Error::new)?,
            spirv: format == Format::Spirv,
            ..Default::default()
        };
        Ok(Options {
            front_end,
            spirv: Default::default(),
            dxil: Default::default(),
            warnings: Warnings::Show,

            colour: false,
        })
    }

    /// Names the function to compile, as `-E` does.
    pub fn entry_point(mut self, name: impl Into<String>) -> Self {
        self.front_end.entry_point = name.into();
        self
    }

    /// Defines a macro, as `-D` does.
    pub fn define(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.front_end.defines.push((name.into(), value.into()));
        self
    }

    /// Adds a folder to search for included files, as `-I` does.
    pub fn include_directory(mut self, folder: impl Into<PathBuf>) -> Self {
        self.front_end.include_directories.push(folder.into());
        self
    }

    /// Applies DXC's flags, one argument an item. Those that name output files are errors.
    pub fn flags(
        mut self,
        flags: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, Error> {
        let mut flags = flags.into_iter().map(Into::into);
        while let Some(flag) = flags.next() {
            if !self.parse_flag(&flag, &mut flags)? {
                return Err(Error::new(format_args!("`{flag}` is not a flag of the compiler")));
            }
        }
        Ok(self)
    }
}
