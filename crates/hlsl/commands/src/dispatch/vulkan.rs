//! SPIR-V on a Vulkan device.

use std::time::Duration;

use anyhow::Result;
use warpline_dispatch::job::Job;
use warpline_dispatch::vulkan::{Device, Shader, Slot, Slots};
use warpline_shader::stages::{self, Analysis};
use warpline_shader::{Format, Options};
use warpline_shader_ir::VulkanBinding;
use warpline_shader_ir::reflection::{ReflectedResource, Reflection};

use super::Executor;

impl Executor for Device {
    type Code = Vec<u32>;

    fn format(&self) -> Format {
        Format::Spirv
    }

    fn default_flags(&self) -> Vec<String> {
        let mut flags = vec![format!("-fspv-target-env=vulkan1.{}", self.minor_version())];
        if self.has_extension("VK_KHR_shader_maximal_reconvergence") {
            flags.push("-fspv-enable-maximal-reconvergence".to_owned());
        }
        flags
    }

    fn warning(&self) -> Option<String> {
        let warning = "this device lacks VK_EXT_robustness2, so an access out of range is undefined; \
            `warpline check` finds those";
        (!self.has_extension("VK_EXT_robustness2")).then(|| warning.to_owned())
    }

    fn compile(&self, analysis: &Analysis, options: &Options) -> Result<(Vec<u32>, Reflection)> {
        let shader = analysis.compile(options)?;
        Ok((shader.words(), stages::reflection(&shader).clone()))
    }

    fn run(
        &mut self,
        code: Vec<Vec<u32>>,
        reflections: &[Reflection],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>> {
        let slot = |VulkanBinding { set, binding }| Slot { set, binding };
        let slots = |resource: &ReflectedResource| Slots {
            resource: resource.binding.map(slot),
            counter: resource.counter_binding.map(slot),
        };
        let shaders = code.into_iter().zip(reflections).map(|(words, reflection)| Shader {
            words,
            slots: reflection.resources.iter().map(slots).collect(),
            wave_size: reflection.wave_sizes,
        });
        Ok(Device::run(self, &shaders.collect::<Vec<_>>(), job, times)?)
    }
}
