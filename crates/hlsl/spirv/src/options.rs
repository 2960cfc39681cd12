//! DXC's `-fspv-*` and `-fvk-*` flags.

use warpline_shader_ir::{
    BindingShift, Register, RegisterClass, VulkanBinding, VulkanLayout, VulkanOptions,
};

/// Each target environment with the minor version of its SPIR-V.
const ENVIRONMENTS: [(&str, u32); 7] = [
    ("vulkan1.0", 0),
    ("vulkan1.1", 3),
    ("vulkan1.1spirv1.4", 4),
    ("vulkan1.2", 5),
    ("vulkan1.3", 6),
    ("vulkan1.4", 6),
    ("universal1.5", 5),
];

/// Set them with [`Options::parse_flag`].
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    pub(crate) vulkan: VulkanOptions,
    /// The `x` of SPIR-V 1.`x`. Without it, the lowest that has what the shader uses.
    pub minor_version: Option<u32>,
    /// The only extensions that may be used, unless it is empty.
    pub(crate) extensions: Vec<String>,
    pub(crate) entry_name: Option<String>,
    pub(crate) alphabetical_locations: bool,
    pub(crate) invert_y: bool,
    pub(crate) direct3d_position_w: bool,
    pub(crate) subtract_base_vertex: bool,
    pub(crate) subtract_base_instance: bool,
    pub(crate) maximal_reconvergence: bool,
    pub(crate) preserve_bindings: bool,
    pub(crate) preserve_interface: bool,
    pub(crate) reflect: bool,
    pub(crate) infer_image_formats: bool,
    pub(crate) debug: DebugOptions,
    pub(crate) vulkan_memory_model: bool,
    /// `-Vd`: inline SPIR-V for which there is no rule is written as it stands.
    pub trusts_inline: bool,
    /// `-denorm`: whether 32-bit subnormals are kept or flushed, if it matters.
    pub preserve_denormals: Option<bool>,
}

/// The form of the debug information, if the module has its sources.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct DebugOptions {
    pub is_asked: bool,
    pub omits_text: bool,
    pub non_semantic: bool,
}

/// The values that follow a flag.
struct Values<'a> {
    flag: &'a str,
    rest: &'a mut dyn Iterator<Item = String>,
}

impl Values<'_> {
    fn word(&mut self) -> Result<String, String> {
        self.rest.next().ok_or_else(|| format!("{} lacks a value", self.flag))
    }

    fn parse(&self, word: &str) -> Result<u32, String> {
        word.parse().map_err(|_| format!("{} expects a number, not `{word}`", self.flag))
    }

    fn number(&mut self) -> Result<u32, String> {
        self.word().and_then(|word| self.parse(&word))
    }

    fn binding(&mut self) -> Result<VulkanBinding, String> {
        Ok(VulkanBinding { binding: self.number()?, set: self.number()? })
    }

    fn register(&mut self) -> Result<Register, String> {
        let word = self.word()?;
        let class = register_class(&word);
        let class =
            class.ok_or_else(|| format!("{} expects a register, not `{word}`", self.flag))?;
        Ok(Register { class, number: self.parse(&word[1..])?, space: self.number()? })
    }
}

fn register_class(text: &str) -> Option<RegisterClass> {
    text.chars().next().and_then(RegisterClass::of_letter)
}

impl Options {
    /// `-auto-binding-space`.
    pub fn set_default_set(&mut self, set: u32) {
        self.vulkan.default_set = set;
    }

    /// Applies one flag, taking its values from `rest`. Gives `false` if it is not about SPIR-V.
    pub fn parse_flag(
        &mut self,
        flag: &str,
        rest: &mut dyn Iterator<Item = String>,
    ) -> Result<bool, String> {
        let mut values = Values { flag, rest };
        let vulkan = &mut self.vulkan;
        match flag {
            "-fvk-use-gl-layout" => vulkan.layout = VulkanLayout::Gl,
            "-fvk-use-dx-layout" => vulkan.layout = VulkanLayout::DirectX,
            "-fvk-use-scalar-layout" => vulkan.layout = VulkanLayout::Scalar,
            "-fvk-b-shift" | "-fvk-s-shift" | "-fvk-t-shift" | "-fvk-u-shift" => {
                let class = register_class(&flag[5..6]).expect("each of these names a class");
                let (amount, space) = (values.number()?, values.word()?);
                let space = (space != "all").then(|| values.parse(&space)).transpose()?;
                vulkan.shifts.push(BindingShift { class, space, amount });
            }
            "-fvk-auto-shift-bindings" => vulkan.shift_implicit_bindings = true,
            "-fvk-bind-register" | "-vkbr" => {
                vulkan.register_bindings.push((values.register()?, values.binding()?));
            }
            "-fvk-bind-globals" => vulkan.globals_binding = Some(values.binding()?),
            "-fvk-bind-resource-heap" => vulkan.heap_bindings[0] = Some(values.binding()?),
            "-fvk-bind-sampler-heap" => vulkan.heap_bindings[1] = Some(values.binding()?),
            "-fvk-bind-counter-heap" => vulkan.heap_bindings[2] = Some(values.binding()?),

            "-fspv-use-legacy-buffer-matrix-order" => vulkan.raw_matrices_by_rows = true,
            "-fvk-invert-y" => self.invert_y = true,
            "-fvk-use-dx-position-w" => self.direct3d_position_w = true,
            "-fvk-support-nonzero-base-vertex" => self.subtract_base_vertex = true,
            "-fvk-support-nonzero-base-instance" => self.subtract_base_instance = true,
            "-fvk-stage-io-order=alpha" => self.alphabetical_locations = true,
            "-fvk-stage-io-order=decl" => self.alphabetical_locations = false,
            "-fspv-enable-maximal-reconvergence" => self.maximal_reconvergence = true,
            "-fspv-preserve-bindings" => self.preserve_bindings = true,
            "-fspv-preserve-interface" => self.preserve_interface = true,
            "-fspv-reflect" => self.reflect = true,
            "-fspv-use-vulkan-memory-model" => self.vulkan_memory_model = true,
            "-fspv-use-inferred-image-format" => self.infer_image_formats = true,
            "-fspv-use-unknown-image-format" => self.infer_image_formats = false,
            // These ask for what is always done.
            "-fspv-reduce-load-size" | "-fspv-fix-func-call-arguments" => {}
            _ => return self.parse_assignment(flag),
        }
        Ok(true)
    }

    fn parse_assignment(&mut self, flag: &str) -> Result<bool, String> {
        match flag.split_once('=') {
            Some(("-fspv-target-env", name)) => {
                let found = ENVIRONMENTS.iter().find(|environment| environment.0 == name);
                let &(_, minor) = found.ok_or_else(|| {
                    let names = ENVIRONMENTS.map(|environment| environment.0).join(", ");
                    format!("unknown target environment `{name}`; there are {names}")
                })?;
                self.minor_version = Some(minor);
            }
            Some(("-fspv-extension", name)) => self.extensions.push(name.to_owned()),
            Some(("-fspv-entrypoint-name", name)) => self.entry_name = Some(name.to_owned()),
            Some((
                "-fspv-debug",
                kind @ ("file" | "line" | "tool" | "source" | "vulkan" | "vulkan-with-source"
                | "rich" | "rich-with-source"),
            )) => {
                let debug = &mut self.debug;
                debug.omits_text =
                    (debug.omits_text || !debug.is_asked) && !kind.ends_with("source");
                debug.non_semantic |= kind.starts_with("vulkan") || kind.starts_with("rich");
                debug.is_asked = true;
            }
            _ if flag.starts_with("-fspv-") || flag.starts_with("-fvk-") => {
                return Err(format!("{flag} is not supported"));
            }
            _ => return Ok(false),
        }
        Ok(true)
    }

    pub(crate) fn allows_extension(&self, name: &str) -> bool {
        self.extensions.is_empty()
            || self.extensions.iter().any(|allowed| match allowed.as_str() {
                "DXC" => true,
                "KHR" => name.starts_with("SPV_KHR_"),
                _ => allowed.eq_ignore_ascii_case(name),
            })
    }
}
