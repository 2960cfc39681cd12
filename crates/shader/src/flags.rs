//! DXC's flags that decide how a shader is compiled.

use std::ffi::OsString;
use std::path::Path;

use warpline_dxil::Denormals;
use warpline_shader_ir::Hint;

use crate::Error;
use crate::options::{Options, text};

/// Flags that allow what Warpline does not do, tune what it does in one way only, or strip what it
/// never writes. None changes a result.
const WITHOUT_EFFECT: &[&str] = &[
    "O",
    "O1",
    "O2",
    "O3",
    "Ges",
    "Gec",
    "Zs",
    "Zss",
    "Zsb",
    "Qembed_debug",
    "Qstrip_priv",
    "Qstrip_reflect",
    "Qsource_in_debug_module",
    "Qunused-arguments",
    "nologo",
    "enable-payload-qualifiers",
    "disable-payload-qualifiers",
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

/// The value of a flag written as `-Fo x`, `-Fox` or as the one word `-Fo x`, or `None` if `flag` is
/// another.
pub fn flag_value(
    flag: &str,
    name: &str,
    rest: &mut dyn Iterator<Item = OsString>,
) -> Result<Option<OsString>, Error> {
    match flag.strip_prefix('-').and_then(|flag| flag.strip_prefix(name)).map(str::trim_start) {
        None => Ok(None),
        Some("") => {
            rest.next().map(Some).ok_or_else(|| Error::new(format!("`{flag}` needs a value")))
        }
        Some(joined) => Ok(Some(joined.into())),
    }
}

/// The same, for a value that is not a path.
pub fn flag_text(
    flag: &str,
    name: &str,
    rest: &mut dyn Iterator<Item = OsString>,
) -> Result<Option<String>, Error> {
    flag_value(flag, name, rest)?.map(text).transpose()
}

impl Options {
    /// Applies one flag, taking its values from `rest`. Returns whether it is a compiler flag.
    #[doc(hidden)]
    pub fn parse_flag(
        &mut self,
        flag: &str,
        rest: &mut dyn Iterator<Item = OsString>,
    ) -> Result<bool, Error> {
        let Some(name) = flag.strip_prefix('-') else { return Ok(false) };
        self.debug |= name.starts_with("fspv-debug=");
        match name {
            "Zi" => self.debug = true,
            "Vd" => self.spirv.trusts_inline = true,
            "Od" | "O0" => self.unoptimised = true,
            "Qstrip_debug" => self.dxil.strip_debug = true,
            "spirv" => self.front_end.spirv = true,
            "enable-16bit-types" => self.front_end.enable_16bit_types = true,
            "Zpr" | "Zpc" => self.front_end.row_major = name == "Zpr",
            "Gis" => self.front_end.precise = true,
            "all-resources-bound" | "all_resources_bound" => self.dxil.all_resources_bound = true,
            "Gfa" => self.front_end.branch_hint = Hint::Remove,
            "Gfp" => self.front_end.branch_hint = Hint::Keep,
            "Qstrip_rootsignature" => self.dxil.strip_root_signature = true,
            "fspv-flatten-resource-arrays" => self.front_end.flatten_resource_arrays = true,
            "fcolor-diagnostics" | "fdiagnostics-color" => self.colour = true,
            "fno-color-diagnostics" | "fno-diagnostics-color" => self.colour = false,
            _ if WITHOUT_EFFECT.contains(&name)
                || name.starts_with("Oconfig=")
                || self.front_end.warnings.parse(name) => {}
            _ if self
                .spirv
                .parse_flag(flag, &mut (&mut *rest).map(|it| it.to_string_lossy().into_owned()))
                .map_err(Error::new)? =>
            {
                self.front_end.spirv_minor_version = self.spirv.minor_version.unwrap_or(0)
            }
            _ => return self.parse_flag_with_value(flag, rest),
        }
        Ok(true)
    }

    fn parse_flag_with_value(
        &mut self,
        flag: &str,
        rest: &mut dyn Iterator<Item = OsString>,
    ) -> Result<bool, Error> {
        let front_end = &mut self.front_end;
        if let Some(profile) = flag_text(flag, "T", rest)? {
            front_end.profile = profile.parse().map_err(Error::new)?;
        } else if let Some(name) = flag_text(flag, "E", rest)? {
            front_end.entry_point = name;
        } else if let Some(definition) = flag_text(flag, "D", rest)? {
            let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
            front_end.defines.push((name.to_owned(), value.to_owned()));
        } else if let Some(name) = flag_text(flag, "U", rest)? {
            front_end.defines.retain(|(defined, _)| *defined != name);
        } else if let Some(folder) = flag_value(flag, "I", rest)? {
            front_end.include_directories.push(folder.into());
        } else if let Some(version) = flag_text(flag, "HV", rest)? {
            front_end.language_version = match version.trim_start_matches('=') {
                "2016" => 2016,
                "2017" => 2017,
                "2018" => 2018,
                "2021" => 2021,
                "202x" => warpline_hlsl::Options::HLSL_202X,
                _ => return Err(Error::new("`-HV` takes 2016, 2017, 2018, 2021 or 202x")),
            };
        } else if let Some(mode) = flag_text(flag, "denorm", rest)? {
            self.dxil.denormals = match mode.as_str() {
                "any" => Denormals::Any,
                "preserve" => Denormals::Preserve,
                "ftz" => Denormals::FlushToZero,
                _ => return Err(Error::new("`-denorm` takes any, preserve or ftz")),
            };
            self.spirv.preserve_denormals = (mode != "any").then_some(mode == "preserve");
        } else if let Some(name) = flag_text(flag, "rootsig-define", rest)? {
            front_end.root_signature_macro = Some(name);
        } else if let Some(names) = flag_text(flag, "exports", rest)? {
            front_end.exports.extend(names.split(';').map(|name| name.trim().to_owned()));
        } else if let Some(space) = flag_text(flag, "auto-binding-space", rest)? {
            let space =
                space.parse().map_err(|_| Error::new("`-auto-binding-space` takes a number"))?;
            front_end.default_space = Some(space);
            self.spirv.set_default_set(space);
        } else {
            return Ok(false);
        }
        Ok(true)
    }
}

/// DXC takes `/T` and `--T` for `-T`. A word that could be a path is left alone.
pub fn with_one_dash(word: &str) -> String {
    let is_path =
        |name: &str| name.contains('/') || name.ends_with(".hlsl") || Path::new(word).exists();
    match word.strip_prefix("--").or(word.strip_prefix('/').filter(|name| !is_path(name))) {
        Some(name) => format!("-{name}"),
        None => word.to_owned(),
    }
}
