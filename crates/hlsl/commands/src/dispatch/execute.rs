//! Carrying out a request on any device: compile, bind, run, and judge the results.

use std::ffi::OsString;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, bail};
use warpline_dispatch::job::Job;
use warpline_dispatch::named::{self, Data, DrawSize, Names, Size};
use warpline_dispatch::{Number, Pipeline};
use warpline_shader::stages::{self, Analysis};
use warpline_shader::{Format, Options};
use warpline_shader_ir::reflection::Reflection;
use warpline_shader_ir::{Constant, DeclaredFormat, Module, ResourceKind};

use super::Request;
use super::link::link;
use crate::terminal::{read_text, write_file};

/// A back end together with a device that runs its code.
pub trait Executor {
    type Code;

    /// The format whose layouts, bindings and predefined macros apply.
    fn format(&self) -> Format;

    /// Compiler flags that suit the device. The user's come after them.
    fn default_flags(&self) -> Vec<String> {
        Vec::new()
    }

    /// How the device's results may differ from Direct3D's, in a way that no flag prevents.
    fn warning(&self) -> Option<String> {
        None
    }

    fn compile(&self, analysis: &Analysis, options: &Options) -> Result<(Self::Code, Reflection)>;

    /// Runs the job `times` times, and returns the shortest if the device has a timer.
    fn run(
        &mut self,
        code: Vec<Self::Code>,
        reflections: &[Reflection],
        job: &mut Job,
        times: u32,
    ) -> Result<Option<Duration>>;
}

#[derive(Default)]
pub struct Outcome {
    /// What goes to standard output.
    pub printed: String,
    pub warnings: String,
    /// How many results were stated, and a description of each that does not hold.
    pub stated: usize,
    pub failures: Vec<String>,
    pub time: Option<Duration>,
}

/// A shader after the front end.
struct Unit {
    analysis: Analysis,
    options: Options,
}

enum Results {
    Named(Names, Job),
    Pipeline(Pipeline),
}

pub fn execute<E: Executor>(request: &Request, executor: &mut E) -> Result<Outcome> {
    let _stage = warpline_crash::stage("compiling and running the shader", &request.files[0]);
    let mut pipeline = request.pipeline.as_deref().map(read_pipeline).transpose()?;
    let mut units = analyze(request, pipeline.as_ref(), executor)?;
    let compile = |units: &[Unit]| -> Result<(Vec<E::Code>, Vec<Reflection>)> {
        units.iter().map(|unit| executor.compile(&unit.analysis, &unit.options)).collect()
    };
    let (mut code, mut reflections) = compile(&units)?;
    let mut has_moved = false;
    for (unit, pair) in
        units[1..].iter_mut().zip(reflections.windows(2)).filter(|_| pipeline.is_none())
    {
        has_moved |= link(&pair[0], &pair[1], &mut unit.analysis.module.entry.inputs)?;
    }
    if has_moved {
        (code, reflections) = compile(&units)?;
    }
    let is_spirv = executor.format() == Format::Spirv;
    if let Some(pipeline) = pipeline.as_mut().filter(|it| it.has_push_constants() && !is_spirv) {
        move_push_constants(pipeline, &units[0], &reflections[0])?;
    }
    let (mut job, names) = match &pipeline {
        Some(pipeline) => (pipeline.job(&reflections)?, Names::default()),
        None => named::job(
            &reflections,
            &request.bindings,
            &request.expected,
            size(request, &reflections[0]),
        )?,
    };
    check_specializations(&job, &reflections)?;
    if !is_spirv && !job.specializations.is_empty() {
        specialize(&mut job, &mut units);
        (code, reflections) = compile(&units)?;
    }
    let mut warnings: Vec<_> = units.iter().map(|unit| unit.analysis.warnings.clone()).collect();
    warnings.extend(
        names
            .warnings
            .iter()
            .chain(&executor.warning())
            .map(|warning| format!("warning: {warning}\n")),
    );
    warnings.dedup();
    let time = executor.run(code, &reflections, &mut job, request.repeats)?;
    let printed = std::mem::take(&mut job.printed);
    let results = match pipeline {
        Some(mut pipeline) => {
            pipeline.take_results(job);
            Results::Pipeline(pipeline)
        }
        None => Results::Named(names, job),
    };
    let outcome = results.judge(request)?;
    Ok(Outcome {
        warnings: warnings.concat(),
        time,
        printed: printed + &outcome.printed,
        ..outcome
    })
}

fn read_pipeline(path: &Path) -> Result<Pipeline> {
    Ok(Pipeline::parse(&path.display().to_string(), &read_text(path)?)?)
}

fn analyze(
    request: &Request,
    pipeline: Option<&Pipeline>,
    executor: &impl Executor,
) -> Result<Vec<Unit>> {
    let mut shaders = pipeline.map_or_else(|| request.shaders(), |it| it.shaders.clone());
    if let ([(_, name)], Some(entry)) = (&mut shaders[..], &request.entry) {
        name.clone_from(entry);
    }
    if request.files.len() > shaders.len() {
        bail!("{} files are named for {} shader stages", request.files.len(), shaders.len());
    }
    let mut flags: Vec<_> = executor.default_flags().into_iter().map(OsString::from).collect();
    if pipeline.is_none() {
        flags.extend(["-fvk-use-dx-layout", "-fvk-use-dx-position-w"].map(OsString::from));
    }
    flags.extend(request.compiler_flags.iter().cloned());
    let model = request.profile.as_ref().and_then(|it| it.split_once('_')).map_or("6_6", |it| it.1);
    let count = shaders.len();
    let units = shaders.into_iter().zip(request.files.iter().cycle()).enumerate().map(
        |(position, ((stage, entry), file))| {
            let is_library = stage.is_ray_tracing()
                || request.profile.as_ref().is_some_and(|it| it.starts_with("lib"));
            let profile =
                format!("{}_{model}", if is_library { "lib" } else { stage.profile_prefix() });
            let exports = ["-exports", &entry].into_iter().filter(|_| is_library);
            let options = Options::new(&profile, executor.format())?
                .flags(exports)?
                .entry_point(entry)
                .arguments(flags.clone())?;
            let options =
                if pipeline.is_none() { options.with_direct3d_varyings() } else { options };
            let mut analysis = Analysis::of_file(file, &options)?;
            choose_bindings(
                &mut analysis.module,
                (position as u32..).step_by(count),
                pipeline.is_some(),
            );
            if analysis.module.entry.stage != stage {
                bail!("`{}` is not a {} shader", analysis.module.entry.name, stage.name());
            }
            Ok(Unit { analysis, options })
        },
    );
    units.collect()
}

/// With data bound by name, the command is the host and chooses what a host may: a Vulkan binding
/// for each resource alone (`t0` and `u0` would share one), and texels of the declared type.
/// A pipeline leaves only the heaps open, and each type that is taken from one becomes an array.
fn choose_bindings(module: &mut Module, bindings: impl Iterator<Item = u32>, has_pipeline: bool) {
    /// Past the bindings that a pipeline is likely to state.
    const FIRST_FOR_HEAPS: u32 = 4096;
    let resources = module.resources.values_mut().filter(|it| !has_pipeline || it.from_heap);
    for (resource, binding) in resources.zip(bindings) {
        let binding = if has_pipeline { FIRST_FOR_HEAPS / 2 + binding } else { binding };
        resource.consecutive_bindings = 1;
        (resource.vulkan_set, resource.vulkan_binding) = (Some(0), Some(2 * binding));
        resource.vulkan_counter_binding = Some(2 * binding + 1);
        let (name, normalization) = (resource.image_format.take(), resource.normalization.take());
        if !has_pipeline {
            resource.imitated_format = DeclaredFormat { name, normalization };
        }
    }
}

fn size(request: &Request, first: &Reflection) -> Size {
    let covering = |threads: [u32; 3]| {
        [0, 1, 2].map(|axis| threads[axis].div_ceil(first.threads[axis].max(1)))
    };
    let groups = request.groups.or(request.threads.map(covering)).unwrap_or([1; 3]);
    if request.draws_by_name() {
        Size::Draw(DrawSize {
            topology: request.topology,
            groups,
            vertices: request.vertices,
            instances: request.instances.unwrap_or(1),
        })
    } else if request.traces_rays() {
        Size::Rays { size: groups, hit_groups: request.hit_groups.clone() }
    } else {
        Size::Groups(groups)
    }
}

/// A pipeline's push constants are laid out for Vulkan; elsewhere they are a constant buffer.
fn move_push_constants(pipeline: &mut Pipeline, unit: &Unit, target: &Reflection) -> Result<()> {
    let layout = |reflection: &Reflection| {
        let pushed = reflection.resources.iter().find(|it| it.kind == ResourceKind::PushConstants);
        pushed.and_then(|resource| resource.element.clone())
    };
    let spirv = unit.analysis.compile(&unit.options.clone().flags(["-spirv"])?)?;
    if let (Some(vulkan), Some(target)) = (layout(stages::reflection(&spirv)), layout(target)) {
        pipeline.move_push_constants(&vulkan, &target);
    }
    Ok(())
}

fn check_specializations(job: &Job, reflections: &[Reflection]) -> Result<()> {
    for given in &job.specializations {
        let constants = &reflections[given.stage].specialization_constants;
        for constant in constants.iter().filter(|constant| constant.id == given.id) {
            let number = Number::from(constant.default.scalar);
            if number.bytes != given.bytes.len() {
                bail!(
                    "the constant `{}` is a {number}, but its value has {} bytes",
                    constant.name,
                    given.bytes.len()
                );
            }
        }
    }
    Ok(())
}

/// Only Vulkan specialises compiled code, so for other devices the values become the defaults.
fn specialize(job: &mut Job, units: &mut [Unit]) {
    for given in job.specializations.drain(..) {
        let constants = &mut units[given.stage].analysis.module.specialization_constants;
        for constant in constants.iter_mut().filter(|constant| constant.id == given.id) {
            let scalar = constant.default.scalar;
            constant.default = Constant::from_bits(scalar, Number::from(scalar).load(&given.bytes));
        }
    }
}

impl Results {
    fn data(&self, name: &str) -> Result<Data> {
        Ok(match self {
            Results::Named(names, job) => names.data(name, job)?,
            Results::Pipeline(pipeline) => pipeline.data(name)?,
        })
    }

    /// Saves, prints and compares. If the request asks for none of these, everything is printed.
    fn judge(&self, request: &Request) -> Result<Outcome> {
        let mut outcome = Outcome { stated: request.expected.len(), ..Outcome::default() };
        let silent = request.quiet
            || request.timed
            || !(request.saved.is_empty() && request.expected.is_empty());
        let mut printed: Vec<&str> = request.printed.iter().map(String::as_str).collect();
        match self {
            _ if silent || !printed.is_empty() => {}
            Results::Named(names, _) => printed.extend(names.results()),
            Results::Pipeline(pipeline) => outcome.printed = pipeline.to_yaml(),
        }
        if let Results::Pipeline(pipeline) = self {
            outcome.stated += pipeline.result_count();
            outcome.failures = pipeline.failures();
        }
        for name in printed {
            outcome.printed += &format!("{name} = {}\n", self.data(name)?.to_literal());
        }
        for (name, expected) in &request.expected {
            let differences = self.data(name)?.differences(name, expected, &request.tolerance);
            let differences = differences.with_context(|| format!("`--expect {name}`"))?;
            outcome
                .failures
                .extend(differences.map(|it| format!("`{name}` is not as expected:\n{it}")));
        }
        for (name, file) in &request.saved {
            let bytes = self.data(name)?.encode_for(Path::new(file));
            write_file(Path::new(file), bytes.with_context(|| format!("cannot save `{name}`"))?)?;
        }
        Ok(outcome)
    }
}
