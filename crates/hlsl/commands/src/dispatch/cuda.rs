//! PTX on a CUDA device: NVIDIA's or the simulator.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow};
use warpline_cuda::{Context, Driver};
use warpline_diagnostics::{Diagnostic, SourceMap};
use warpline_dispatch::cuda::{self, Allocation, Kernel};
use warpline_dispatch::job::Job;
use warpline_shader::stages::{self, Analysis};
use warpline_shader::{Format, Options};
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Module, Stage};
use warpline_sim::check::{Check, Description};

use super::Executor;

/// The PTX back end, which only an executable that links LLVM can supply. It gives the PTX and the
/// name of its kernel; the flag asks for code that the simulator's checker can follow.
pub type PtxCompiler = fn(&Module, &SourceMap, bool) -> Result<(Kernel, Reflection), Diagnostic>;

pub struct CudaDevice {
    context: Context,
    compiler: PtxCompiler,
    check: Option<&'static Check>,
}

impl CudaDevice {
    pub fn nvidia(compiler: PtxCompiler) -> Result<Self> {
        let driver =
            Driver::load().map_err(|cause| anyhow!("{cause}; `--device sim` needs no GPU"))?;
        CudaDevice::first_of(driver, compiler, None)
    }

    pub fn simulator(compiler: PtxCompiler, check: Option<&'static Check>) -> Result<Self> {
        CudaDevice::first_of(warpline_sim::driver()?, compiler, check)
    }

    fn first_of(
        driver: Driver,
        compiler: PtxCompiler,
        check: Option<&'static Check>,
    ) -> Result<Self> {
        let devices = driver.devices()?;
        let device = devices.first().context("the CUDA driver has no device")?;
        Ok(CudaDevice { context: device.open()?, compiler, check })
    }

    pub fn name(&self) -> Result<String> {
        Ok(self.context.device().name()?)
    }
}

impl Executor for CudaDevice {
    type Code = Kernel;

    /// PTX has Direct3D's layouts and registers.
    fn format(&self) -> Format {
        Format::Dxil
    }

    fn compile(&self, analysis: &Analysis, options: &Options) -> Result<(Kernel, Reflection)> {
        if stages::preserves_subnormals(options) {
            return Err(anyhow!(
                "PTX flushes subnormal floats, so `-denorm preserve` needs `--device vulkan`"
            ));
        }
        if analysis.module.entry.stage != Stage::Compute {
            return Err(anyhow!("{}", cuda::NO_DRAWS));
        }
        let compiled = (self.compiler)(&analysis.module, &analysis.sources, self.check.is_some());
        Ok(compiled.map_err(|diagnostic| analysis.error(&diagnostic))?)
    }

    fn run(
        &mut self,
        code: Vec<Kernel>,
        reflections: &[Reflection],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>> {
        let mut describe = |Allocation { name, range, element_bytes }: Allocation| {
            if let Some(check) = self.check {
                let (name, element_size) = (name.to_owned(), element_bytes.map(u64::from));
                check.describe(Description { range, name, element_size, ..Description::default() });
            }
        };
        Ok(Some(cuda::run(&self.context, &code[0], &reflections[0], job, times, &mut describe)?))
    }
}
