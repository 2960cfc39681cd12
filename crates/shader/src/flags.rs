//! DXC's flags that decide how a shader is compiled.

use warpline_dxil::Denormals;

use crate::Error;
use crate::options::{Options, Warnings};

/// Flags that tune optimisation, debug data, validation or messages, and change no result.
const WITHOUT_EFFECT: &[&str] = &[
    "O",
    "O0",
    "O1",
    "O2",
    "O3",
    "Od",
    "Gfa",
    "Gfp",
    "Ges",
    "Gec",
    "Zi",
    "Zs",
    "Zss",
    "Zsb",
    "Vd",
    "Qembed_debug",
    "Qstrip_debug",
    "Qstrip_priv",
    "Qstrip_reflect",
    "Qstrip_rootsignature",
    "Qsource_in_debug_module",
    "Qunused-arguments",
    "nologo",
    "Cc",
    "Ni",
    "No",
    "Lx",
    "res-may-alias",
    "res_may_alias",
    "enable_unbounded_descriptor_tables",
    "pack-prefix-stable",
    "pack_prefix_stable",
    "ffinite-math-only",
    "fno-finite-math-only",
    "enable-lifetime-markers",
    "disable-lifetime-markers",
    "fdiagnostics-show-option",
    "fno-diagnostics-show-option",
];

/// The value of a flag written as `-Fo x` or `-Fox`, or `None` if `flag` is another.
pub fn flag_value(
    flag: &str,
    name: &str,
    rest: &mut dyn Iterator<Item = String>,
) -> Result<Option<String>, Error> {
    match flag.strip_prefix('-').and_then(|flag| flag.strip_prefix(name)) {
        None => Ok(None),
        Some("") => {
            rest.next().map(Some).ok_or_else(|| Error::new(format!("`{flag}` needs a value")))
        }
        Some(joined) => Ok(Some(joined.to_owned())),
    }
}

impl Options {
    /// Applies one flag, taking its values from `rest`. Returns whether it is a compiler flag.
    #[doc(hidden)]
    pub fn parse_flag(
        &mut self,
        flag: &str,
        rest: &mut dyn Iterator<Item = String>,
    ) -> Result<bool, Error> {
        let Some(name) = flag.strip_prefix('-') else { return Ok(false) };
        match name {
            "spirv" => self.front_end.spirv = true,
            "enable-16bit-types" => self.front_end.enable_16bit_types = true,
            "Zpr" | "Zpc" => self.front_end.row_major = name == "Zpr",
            "Gis" => self.front_end.precise = true,
            "all-resources-bound" | "all_resources_bound" => self.dxil.all_resources_bound = true,
            "WX" | "Werror" => self.warnings = Warnings::Fail,
            "w" | "no-warnings" => self.warnings = Warnings::Hide,
            "fcolor-diagnostics" | "fdiagnostics-color" => self.colour = true,
            "fno-color-diagnostics" | "fno-diagnostics-color" => self.colour = false,
            _ if WITHOUT_EFFECT.contains(&name) || name.starts_with('W') => {}
            _ if self.spirv.parse_flag(flag, rest).map_err(Error::new)? => {}
            _ => return self.parse_flag_with_value(flag, rest),
        }
        Ok(true)
    }

    fn parse_flag_with_value(
        &mut self,
        flag: &str,
        rest: &mut dyn Iterator<Item = String>,
    ) -> Result<bool, Error> {
        let front_end = &mut self.front_end;
        if let Some(profile) = flag_value(flag, "T", rest)? {
            front_end.profile = profile.parse().map_err(Error::new)?;
        } else if let Some(name) = flag_value(flag, "E", rest)? {
            front_end.entry_point = name;
        } else if let Some(definition) = flag_value(flag, "D", rest)? {
            let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
            front_end.defines.push((name.to_owned(), value.to_owned()));
        } else if let Some(name) = flag_value(flag, "U", rest)? {
            front_end.defines.retain(|(defined, _)| *defined != name);
        } else if let Some(folder) = flag_value(flag, "I", rest)? {
            front_end.include_directories.push(folder.into());
        } else if let Some(version) = flag_value(flag, "HV", rest)? {
            front_end.language_version = match version.as_str() {
                "2016" => 2016,
                "2017" => 2017,
                "2018" => 2018,
                "2021" => 2021,
                "202x" => warpline_hlsl::Options::HLSL_202X,
                _ => return Err(Error::new("`-HV` takes 2016, 2017, 2018, 2021 or 202x")),
            };
        } else if let Some(mode) = flag_value(flag, "denorm", rest)? {
            self.dxil.denormals = match mode.as_str() {
                "any" => Denormals::Any,
                "preserve" => Denormals::Preserve,
                "ftz" => Denormals::FlushToZero,
                _ => return Err(Error::new("`-denorm` takes any, preserve or ftz")),
            };
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}
