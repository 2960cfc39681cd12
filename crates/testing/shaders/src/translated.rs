//! DXIL on Vulkan, by way of the independent dxil-spirv translator.

use std::process::Command;
use std::time::Duration;

use anyhow::Result;
use warpline_dispatch::job::{Job, Texel};
use warpline_dispatch::vulkan::{Device, Shader, Slot, Slots};
use warpline_dispatch::{Number, vertex_attributes};
use warpline_shader::stages::{self, Analysis};
use warpline_shader::{Format, Options};
use warpline_shader_commands::dispatch::Executor;
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Register, ResourceKind, Stage};

use crate::{pipe_through, vulkan_device, words};

pub(crate) struct Translated;

impl Executor for Translated {
    type Code = Shader;

    fn format(&self) -> Format {
        Format::Dxil
    }

    /// The translator finds each resource by its register, which checks the reflection too.
    fn compile(&self, analysis: &Analysis, options: &Options) -> Result<(Shader, Reflection)> {
        let dxil = analysis.compile(options)?;
        let reflection = stages::reflection(&dxil).clone();
        // Each stage has bindings of its own.
        let (set, bindings) =
            (0, (2 * reflection.stage as u32..).step_by(2 * Stage::all().count()));
        let mut translator = Command::new("dxil-to-spirv");
        let mut slots = Vec::new();
        for (resource, binding) in reflection.resources.iter().zip(bindings) {
            let counter = binding + 1;
            if let (true, Some(Register { class, number, space })) =
                (resource.used, resource.register)
            {
                translator.arg(
                    format!("{class:?}{number}:{space}={set}:{binding}:{set}:{counter}")
                        .to_lowercase(),
                );
            }
            let [resource, counter] = [binding, counter].map(|binding| Some(Slot { set, binding }));
            slots.push(Slots { resource, counter });
        }
        if reflection.stage == Stage::Vertex {
            for (input, location) in vertex_attributes(&reflection) {
                translator.arg(format!("{}{}={location}", input.semantic, input.semantic_index));
            }
        }
        let words = words(&pipe_through(&mut translator, &dxil.bytes())?);
        Ok((Shader { words, slots, wave_size: reflection.wave_sizes }, reflection))
    }

    fn run(
        &mut self,
        code: Vec<Shader>,
        reflections: &[Reflection],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>> {
        view_texture_buffers_as_rows(job, reflections);
        Ok(Device::run(&mut *vulkan_device()?, &code, job, times)?)
    }
}

/// DXIL reads a `tbuffer` as a buffer of `uint4`.
fn view_texture_buffers_as_rows(job: &mut Job, reflections: &[Reflection]) {
    for binding in &job.bindings {
        if reflections[binding.stage].resources[binding.resource].kind
            == ResourceKind::TextureBuffer
        {
            for index in binding.views.iter().filter_map(|view| view.memory) {
                let memory = &mut job.memories[index];
                memory.texel = Texel::new(Number::U32, 4);
                memory.bytes.resize(memory.bytes.len().next_multiple_of(16), 0);
            }
        }
    }
}
