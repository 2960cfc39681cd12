//! What a compilation is told besides its source.

use std::fmt::{self, Write};
use std::path::PathBuf;
use std::str::FromStr;

use warpline_shader_ir::{Hint, Stage};

use crate::WarningFlags;

/// A stage and a shader model, as in `cs_6_6`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Profile {
    /// `None` for a library.
    pub stage: Option<Stage>,
    pub major: u32,
    pub minor: u32,
}

impl Default for Profile {
    fn default() -> Self {
        Profile { stage: Some(Stage::Compute), major: 6, minor: 6 }
    }
}

impl FromStr for Profile {
    type Err = String;

    /// Like DXC, this reads Shader Models 4 and 5 as 6.0.
    fn from_str(text: &str) -> Result<Self, String> {
        let invalid =
            || format!("`{text}` is not a profile; write one like cs_6_6, vs_6_0, ps_6_0");
        let (prefix, model) = text.split_once('_').ok_or_else(invalid)?;
        let stage = match prefix {
            "lib" => None,
            "rootsig" => {
                return Err(format!("`{text}` is not supported; use `-Frs` with a shader"));
            }
            _ => Some(Stage::all().find(|it| it.profile_prefix() == prefix).ok_or_else(invalid)?),
        };
        let minor = match model.as_bytes() {
            [b'4' | b'5', b'_', b'0' | b'1'] => 0,
            [b'6', b'_', minor @ b'0'..=b'9'] => u32::from(minor - b'0'),
            _ => return Err(invalid()),
        };
        let least = match stage {
            None => 3,
            Some(Stage::Mesh | Stage::Amplification) => 5,
            _ => 0,
        };
        if minor < least {
            return Err(format!("`{text}` is not a profile; these start at {prefix}_6_{least}"));
        }
        Ok(Profile { stage, major: 6, minor })
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let stage = self.stage.map_or("lib", Stage::profile_prefix);
        write!(formatter, "{stage}_{}_{}", self.major, self.minor)
    }
}

#[derive(Clone, Debug)]
pub struct Options {
    pub profile: Profile,
    pub entry_point: String,
    /// The entry points of a library to compile (`-exports`), or none for all.
    pub exports: Vec<String>,
    /// Macro names and their values.
    pub defines: Vec<(String, String)>,
    pub include_directories: Vec<PathBuf>,
    /// 2016, 2017, 2018, 2021 or [`Options::HLSL_202X`].
    pub language_version: u32,
    pub enable_16bit_types: bool,
    /// Whether matrices are row-major unless they say otherwise (`-Zpr`).
    pub row_major: bool,
    /// Whether all floating-point arithmetic is `precise` (`-Gis`).
    pub precise: bool,
    /// The `x` of the SPIR-V 1.`x` that a flag asks for.
    pub spirv_minor_version: u32,
    /// Whether the module is meant for SPIR-V, which defines `__spirv__`.
    pub spirv: bool,
    pub warnings: WarningFlags,
    /// The macro that holds the root signature (`-rootsig-define`).
    pub root_signature_macro: Option<String>,
    /// For an `if` with no attribute (`-Gfa`, `-Gfp`).
    pub branch_hint: Hint,
    /// The space of resources that state no register (`-auto-binding-space`).
    pub default_space: Option<u32>,
    /// Whether each element of an array of resources is a resource of its own in SPIR-V.
    pub flatten_resource_arrays: bool,
    /// Whether SPIR-V too passes a column-major matrix between stages column by column.
    pub direct3d_varyings: bool,
}

impl Default for Options {
    fn default() -> Self {
        Options {
            profile: Profile::default(),
            entry_point: "main".to_owned(),
            exports: Vec::new(),
            defines: Vec::new(),
            include_directories: Vec::new(),
            language_version: 2021,
            enable_16bit_types: false,
            row_major: false,
            precise: false,
            spirv: false,
            spirv_minor_version: 0,
            warnings: WarningFlags::default(),
            root_signature_macro: None,
            branch_hint: Hint::None,
            default_space: None,
            flatten_resource_arrays: false,
            direct3d_varyings: false,
        }
    }
}

impl Options {
    /// The language version of `-HV 202x`.
    pub const HLSL_202X: u32 = 2029;

    /// The predefined macros and those of `defines`, as source text.
    pub(crate) fn macro_definitions(&self) -> String {
        const LIBRARY: u8 = 6;
        let mut text = String::new();
        let mut define = |name: &str, value: &dyn fmt::Display| {
            let line = format!("#define {name} {value}").replace(['\n', '\r'], " ");
            // The comment keeps a final backslash from joining two lines.
            let _ = writeln!(text, "{line} //");
        };
        for stage in Stage::all().filter(|stage| !stage.is_ray_tracing()) {
            define(&format!("__SHADER_STAGE_{}", stage.name().to_uppercase()), &stage.number());
        }
        define("__SHADER_STAGE_LIBRARY", &LIBRARY);
        define("__SHADER_TARGET_STAGE", &self.profile.stage.map_or(LIBRARY, Stage::number));
        define("__SHADER_TARGET_MAJOR", &self.profile.major);
        define("__SHADER_TARGET_MINOR", &self.profile.minor);
        define("__HLSL_VERSION", &self.language_version);
        define("__hlsl_dx_compiler", &1);
        define("__WARPLINE__", &1);
        // The macro of a feature shifts its 1 into the second place.
        define("__has_feature(name)", &"__FEATURE(__FEATURE_##name, 0, )");
        define("__FEATURE(...)", &"__FEATURE_SECOND(__VA_ARGS__)");
        define("__FEATURE_SECOND(first, second, ...)", &"second");
        if self.enable_16bit_types {
            define("__HLSL_ENABLE_16_BIT", &1);
        }
        if self.spirv {
            define("__spirv__", &1);
            define("__SPIRV_MAJOR_VERSION__", &1);
            define("__SPIRV_MINOR_VERSION__", &self.spirv_minor_version);
            define("__FEATURE_hlsl_vk_buffer_pointer", &", 1");
        }
        self.defines.iter().for_each(|(name, value)| define(name, value));
        text
    }
}
