//! The capabilities, extensions and version that inline SPIR-V needs, and the first fault found in it.

use rspirv::dr::Operand;
use rspirv::spirv::Capability;
use warpline_diagnostics::{Diagnostic, Span};
use warpline_shader_ir::{Inline, Module};

use crate::Options;
use crate::function::Result;
use crate::writer::Writer;

/// What must be known before the first instruction is written.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Dialect {
    /// The `x` of SPIR-V 1.`x`.
    pub minor_version: u32,
    pub has_vulkan_memory_model: bool,
}

#[derive(Default)]
pub struct InlineState {
    pub(super) types: Vec<Inline>,
    pub(super) is_trusted: bool,
    fault: Option<Diagnostic>,
    /// The latest version that is needed, and where.
    version: (u32, Span),
    needs_memory_model: bool,
    /// Each is a list of extensions of which one must be declared.
    choices: Vec<Vec<&'static str>>,
}

/// Whether only OpenCL has it, or no Vulkan device does.
fn is_foreign(capability: Capability) -> bool {
    use Capability::*;
    matches!(
        capability,
        Kernel | Addresses | Linkage | AtomicStorage | SampledRect | ImageRect | UniformDecoration
    ) || (capability as u32) < 61
        && Operand::Capability(capability).required_capabilities().into_iter().any(is_foreign)
}

fn least_version(capability: Capability) -> u32 {
    use Capability::*;
    match capability {
        _ if (GroupNonUniform as u32..=GroupNonUniformQuad as u32)
            .contains(&(capability as u32)) =>
        {
            3
        }
        VulkanMemoryModel
        | VulkanMemoryModelDeviceScope
        | StorageBuffer8BitAccess
        | UniformAndStorageBuffer8BitAccess => 3,
        ShaderLayer | ShaderViewportIndex => 5,

        _ => 0,
    }
}

fn least_version_of_extension(name: &str) -> u32 {
    match name {
        "SPV_KHR_vulkan_memory_model" | "SPV_QCOM_cooperative_matrix_conversion" => 3,
        "SPV_KHR_workgroup_memory_explicit_layout"
        | "SPV_EXT_mesh_shader"
        | "SPV_NV_shader_invocation_reorder"
        | "SPV_EXT_shader_invocation_reorder"
        | "SPV_NV_cluster_acceleration_structure"
        | "SPV_NV_linear_swept_spheres"
        | "SPV_QCOM_image_processing"
        | "SPV_QCOM_image_processing2" => 4,
        _ => 0,
    }
}

impl Writer {
    pub fn for_module(module: &Module, options: &Options, dialect: Dialect) -> Self {
        let mut writer = Writer::new(dialect.minor_version);
        writer.inline.types.clone_from(&module.inline_types);
        writer.inline.is_trusted = options.trusts_inline;
        writer.has_vulkan_memory_model = dialect.has_vulkan_memory_model;
        if dialect.has_vulkan_memory_model {
            writer.needs(Capability::VulkanMemoryModel, module.entry.span);
        }
        writer
    }

    /// Gives what the module should have been written in, or the first fault in its inline SPIR-V.
    pub fn needed_dialect(&mut self, stated_version: Option<u32>) -> Result<Dialect> {
        for names in std::mem::take(&mut self.inline.choices) {
            if !names.iter().any(|&name| {
                self.extensions.contains(name) || self.stated_extensions.contains(name)
            }) {
                let best = ["SPV_KHR", "SPV_EXT", ""]
                    .into_iter()
                    .find_map(|vendor| names.iter().find(|name| name.starts_with(vendor)));
                self.stated_extensions.extend(best.map(|&name| name.to_owned()));
            }
        }
        let (minor, span) = self.inline.version;
        if let Some(stated) = stated_version.filter(|&stated| stated < minor) {
            let message =
                format!("this needs SPIR-V 1.{minor}, but the target environment has 1.{stated}");
            return Err(Diagnostic::error(message).at(span).help("pass a later -fspv-target-env"));
        }
        let needed = Dialect {
            minor_version: self.minor_version.max(minor),
            has_vulkan_memory_model: self.inline.needs_memory_model,
        };
        match self.inline.fault.take() {
            Some(fault) if needed.minor_version == self.minor_version => Err(fault),
            _ => Ok(needed),
        }
    }

    pub(super) fn reject(&mut self, fault: Diagnostic) {
        self.inline.fault.get_or_insert(fault);
    }

    /// Refuses `what`, for which there is no rule, unless the source is trusted.
    pub(super) fn lacks_rule(&mut self, what: &str, span: Span) {
        if !self.inline.is_trusted {
            let fault = Diagnostic::unsupported(format!("Warpline cannot check {what}")).at(span);
            self.reject(
                fault
                    .help("with `-Vd` it is written as it stands; check the module with spirv-val"),
            );
        }
    }

    pub(super) fn needs_version(&mut self, minor: u32, span: Span) {
        if minor > self.inline.version.0 {
            self.inline.version = (minor, span);
        }
    }

    pub(super) fn needs_extension(&mut self, names: &[&'static str], span: Span) {
        self.needs_version(
            names.iter().map(|name| least_version_of_extension(name)).min().unwrap_or(0),
            span,
        );
        self.inline.choices.push(names.to_vec());
    }

    pub(super) fn needs(&mut self, capability: Capability, span: Span) {
        if is_foreign(capability) {
            return self.reject(
                Diagnostic::error(format!("Vulkan has no capability `{capability:?}`")).at(span),
            );
        }
        self.needs_version(least_version(capability), span);
        self.inline.needs_memory_model |= capability == Capability::VulkanMemoryModel;
        let (operand, extensions) = (Operand::Capability(capability), self.extensions.clone());
        self.capability(capability);
        // What the source asks for by number, `-fspv-extension` does not restrict.
        self.extensions = extensions;
        let is_core = match capability {
            Capability::VulkanMemoryModel | Capability::PhysicalStorageBufferAddresses => {
                self.minor_version >= 5
            }
            _ => (capability as u32) < 1000,
        };
        if !is_core {
            self.needs_extension(&operand.required_extensions(), span);
        }
        operand.required_capabilities().into_iter().for_each(|implied| self.needs(implied, span));
        match capability {
            Capability::CooperativeMatrixKHR | Capability::VulkanMemoryModelDeviceScope => {
                self.needs(Capability::VulkanMemoryModel, span)
            }
            Capability::Groups => self.needs_extension(&["SPV_AMD_shader_ballot"], span),
            // These ask more of the module as a whole.
            Capability::GraphARM | Capability::BindlessTextureNV | Capability::TileShadingQCOM => {
                self.lacks_rule(&format!("the capability `{capability:?}`"), span);
            }
            _ => {}
        }
    }

    /// Declares what the attributes of a piece name.
    pub(super) fn require_stated(&mut self, inline: &Inline) {
        for &number in &inline.capabilities {
            match Capability::from_u32(number) {
                Some(capability) => self.needs(capability, inline.span),
                None => {
                    self.lacks_rule(&format!("the capability {number}"), inline.span);
                    self.unknown_capability(number);
                }
            }
        }
        for name in &inline.extensions {
            self.needs_version(least_version_of_extension(name), inline.span);
            self.stated_extensions.insert(name.clone());
        }
    }
}
