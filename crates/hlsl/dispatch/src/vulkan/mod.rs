//! Running SPIR-V on a Vulkan device.

mod commands;
mod descriptors;
mod device;
mod draw;
mod features;
mod formats;
mod instance;
mod memory;
mod module;
mod objects;
mod rays;
mod scene;
mod stage;

use std::time::Duration;

use ash::vk::ShaderStageFlags as Stages;
pub use device::{Device, DeviceOptions};
pub use module::Slot;
pub use spirv::Capability;
use warpline_shader_ir::WaveSize;

use self::commands::{Commands, Pass};
use self::descriptors::Descriptors;
use self::draw::DrawPass;
use self::memory::{Place, Resident, Usage};
use self::module::Module;
use self::objects::Objects;
use self::rays::RayPass;
use self::stage::Stage;
use crate::error::{Result, error, fail};
use crate::job::{Address, Job, Work};

/// A SPIR-V module with one entry point.
#[derive(Clone, Debug, Default)]
pub struct Shader {
    pub words: Vec<u32>,
    /// Where each resource of the shader's reflection is bound.
    pub slots: Vec<Slots>,
    /// The numbers of lanes that a wave may have, if the shader says.
    pub wave_size: Option<WaveSize>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Slots {
    pub resource: Option<Slot>,
    pub counter: Option<Slot>,
}

impl Device {
    /// Runs a compute shader, a draw or rays `times` times from the same data.
    /// Updates the job's memories, and returns the shortest time that the device measured.
    pub fn run(
        &mut self,
        shaders: &[Shader],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>> {
        let modules = self.read_modules(shaders, &job.work)?;
        // The layers print by rewriting shaders, so they are asked to only for one that prints.
        let prints = modules.iter().any(|module| module.prints);
        let printer = prints.then(|| self.for_printing()).transpose()?;
        let device = printer.as_ref().unwrap_or(self);
        let outcome = device.run_with_objects(shaders, &modules, job, times);
        device.instance.check_validation().and(outcome)
    }

    fn run_with_objects(
        &self,
        shaders: &[Shader],
        modules: &[Module],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>> {
        let descriptors = Descriptors::new(shaders, modules, job)?;
        let objects = Objects::new(self);
        let mut residents = make_resident(&objects, &descriptors, modules, job)?;
        for &Address { holder, offset, target } in &job.addresses {
            let Some(Resident { place: Place::Buffer { buffer, .. }, .. }) = &residents[target]
            else {
                fail!("only a buffer has an address")
            };
            let bytes =
                holder.map_or(&mut job.push_constants, |holder| &mut job.memories[holder].bytes);
            bytes[offset..offset + 8]
                .copy_from_slice(&memory::address_of(&objects, *buffer).to_le_bytes());
        }
        let layout = descriptors.create(&objects, job, &residents)?;
        let mut stages = Vec::new();
        for (index, (shader, module)) in shaders.iter().zip(modules).enumerate() {
            let constants = job.specializations.iter().filter(|it| it.stage == index);
            stages.push(Stage::new(&objects, shader, module, constants)?);
        }
        // A driver may crash on what the layers have rejected, so nothing invalid goes further.
        self.instance.check_validation()?;
        let pass = match &job.work {
            &Work::Dispatch { groups } => {
                let width = shaders[0].wave_size;
                Pass::Dispatch(
                    stages[0].compute_pipeline(&objects, layout.pipeline, width)?,
                    groups,
                )
            }
            Work::Draw(draw) => Pass::Draw(
                DrawPass::new(
                    &objects,
                    draw,
                    &stages,
                    &layout,
                    &descriptors.attachments(),
                    &residents,
                )?,
                draw,
            ),
            Work::Rays { size, hit_groups } => Pass::Rays(RayPass::new(
                &objects,
                &stages,
                layout.pipeline,
                *size,
                hit_groups,
                &job.shader_records,
            )?),
        };
        let commands = Commands::record(&objects, &pass, &layout, &job.push_constants, &residents)?;
        self.instance.check_validation()?;
        let mut durations = Vec::new();
        for _ in 0..times.max(1) {
            for (resident, memory) in residents.iter_mut().zip(&job.memories) {
                let Some(resident) = resident else { continue };
                // SAFETY: nothing has been submitted, or `submit` has waited for it.
                let (data, padding) = unsafe { resident.staged() }.split_at_mut(memory.bytes.len());
                data.copy_from_slice(&memory.bytes);
                padding.fill(0);
            }
            durations.extend(commands.submit()?);
            job.printed = self.instance.take_printed();
        }
        for (resident, memory) in residents.iter_mut().zip(&mut job.memories) {
            let Some(resident) = resident.as_mut().filter(|it| it.written) else { continue };
            let size = memory.bytes.len();
            // SAFETY: `submit` has waited for the device.
            memory.bytes.copy_from_slice(&unsafe { resident.staged() }[..size]);
        }
        Ok(durations.into_iter().min())
    }

    /// Reads the modules, and checks that they suit the device and the work.
    fn read_modules(&self, shaders: &[Shader], work: &Work) -> Result<Vec<Module>> {
        let modules: Vec<_> =
            shaders.iter().map(|shader| Module::read(&shader.words)).collect::<Result<_>>()?;
        for module in &modules {
            let lacking = self.features.lacking(module);
            if !lacking.is_empty() {
                return Err(self.lacks(lacking.join(", ") + ", which the shader needs"));
            }
        }
        let stages: Vec<_> = modules.iter().map(|module| module.stage).collect();
        match (work, &stages[..]) {
            (&Work::Dispatch { groups }, [Stages::COMPUTE]) => {
                stage::check_dispatch(self, &modules[0], groups)?;
            }
            (Work::Dispatch { .. }, _) => fail!("a dispatch needs one compute shader"),
            (
                Work::Draw(_),
                [Stages::VERTEX | Stages::TASK_EXT | Stages::MESH_EXT, .., Stages::FRAGMENT],
            )
            | (Work::Rays { .. }, _) => {}
            (Work::Draw(_), _) => {
                fail!("a draw needs a vertex or mesh shader, and last a pixel shader")
            }
        }
        Ok(modules)
    }
}

/// Puts each memory that the run uses on the device.
fn make_resident(
    objects: &Objects,
    descriptors: &Descriptors,
    modules: &[Module],
    job: &Job,
) -> Result<Vec<Option<Resident>>> {
    // Lavapipe crashes if a shader asks for the status of a sampled texture that is not sparse.
    let is_sparse = objects.device.name().contains("llvmpipe")
        && modules.iter().any(|module| module.capabilities.contains(&Capability::SparseResidency));
    let mut usages = vec![Usage { is_sparse, ..Usage::default() }; job.memories.len()];
    descriptors.note_usage(&mut usages)?;
    for &Address { target, .. } in &job.addresses {
        if !objects.device.has_addresses() {
            return Err(objects.device.lacks("bufferDeviceAddress"));
        }
        usages[target].buffer |= ash::vk::BufferUsageFlags::SHADER_DEVICE_ADDRESS;
        usages[target].written = true;
    }
    if let Work::Draw(draw) = &job.work {
        draw::note_usage(draw, job, &mut usages)?;
    }
    let residents = job.memories.iter().zip(usages).map(|(memory, usage)| {
        let used = !usage.buffer.is_empty() || usage.shape.is_some();
        let resident = used.then(|| Resident::new(objects, memory, usage));
        resident.transpose().map_err(|cause| cause.about(format_args!("`{}`", memory.name)))
    });
    residents.collect()
}

/// Turns Vulkan's status into an error that says what was being done.
trait Checked<T> {
    fn checked(self, action: &str) -> Result<T>;
}

impl<T> Checked<T> for ash::prelude::VkResult<T> {
    fn checked(self, action: &str) -> Result<T> {
        self.map_err(|cause| error!("Vulkan failed to {action}: {cause}"))
    }
}
