//! The features that tests may require, and lit's boolean expressions over them.

use anyhow::Result;
use warpline_dispatch::vulkan::Capability;
use warpline_shader_tests::vulkan_device;

pub const PICTURES_VARIABLE: &str = "WARPLINE_SUITE_PICTURES";

pub struct Features(Vec<String>);

impl Features {
    pub fn detect(direct3d: bool) -> Result<Features> {
        let device = vulkan_device()?;
        let mut names = vec![if direct3d { "DirectX" } else { "Vulkan" }.to_owned()];
        names.extend((0..=6).map(|minor| format!("SM_6_{minor}")));
        names.push(format!("WaveSize_{}", device.wave_width()));
        let reconvergence = "VK_KHR_shader_maximal_reconvergence";
        for (name, present) in [
            ("Half", device.has_capability(Capability::Float16)),
            ("Double", device.has_capability(Capability::Float64)),
            ("Int16", device.has_capability(Capability::Int16)),
            ("Int64", device.has_capability(Capability::Int64)),
            ("Int64GroupSharedAtomics", device.has_capability(Capability::Int64Atomics)),
            ("VulkanInt64BufferAtomics", device.has_capability(Capability::Int64Atomics)),
            ("Int64TypedResourceAtomics", device.has_capability(Capability::Int64ImageEXT)),
            (
                "DerivativesInCompute",
                device.has_capability(Capability::ComputeDerivativeGroupQuadsKHR),
            ),
            (reconvergence, device.has_extension(reconvergence)),
            ("MeshShader", device.has_capability(Capability::MeshShadingEXT)),
            ("goldenimage", std::env::var_os(PICTURES_VARIABLE).is_some()),
            ("Lavapipe", device.name().contains("llvmpipe")),
        ] {
            names.extend(present.then(|| name.to_owned()));
        }
        Ok(Features(names))
    }

    /// Evaluates names joined by `!`, `&&`, `||` and parentheses.
    pub fn satisfy(&self, expression: &str) -> bool {
        let spaced =
            ["(", ")", "!", "&&", "||"].iter().fold(expression.to_owned(), |text, symbol| {
                text.replace(symbol, &format!(" {symbol} "))
            });
        self.alternatives(&mut spaced.split_whitespace())
    }

    /// Reads up to the end or past a closing parenthesis.
    fn alternatives(&self, tokens: &mut std::str::SplitWhitespace) -> bool {
        let (mut any, mut all, mut negated) = (false, true, false);
        while let Some(token) = tokens.next() {
            match token {
                ")" => break,
                "&&" => {}
                "||" => any |= std::mem::replace(&mut all, true),
                "!" => negated = !negated,
                "(" => all &= self.alternatives(tokens) != std::mem::take(&mut negated),
                name => all &= self.0.iter().any(|it| it == name) != std::mem::take(&mut negated),
            }
        }
        any || all
    }
}
