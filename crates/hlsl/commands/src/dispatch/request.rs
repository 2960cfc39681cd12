//! The arguments of `warpline dispatch`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::str::FromStr;

use anyhow::{Context, Result, anyhow, bail};
use warpline_dispatch::Tolerance;
use warpline_dispatch::job::Topology;
use warpline_dispatch::vulkan::DeviceOptions;
use warpline_shader::stages::{flag_text, text};
use warpline_shader::{Format, Options};
use warpline_shader_ir::Stage;

pub(super) const USAGE: &str = "\
Usage: warpline dispatch FILE.hlsl [--bind NAME=DATA]... [FLAGS]
       warpline dispatch FILE.hlsl [PIXEL.hlsl] --pipeline FILE.yaml [FLAGS]

Compiles and runs a shader, and prints what it wrote. `warpline check` and `warpline profile` take
the same arguments.

  --device DEVICE       vulkan (default), cuda or sim
  --adapter TEXT        The Vulkan device with TEXT in its name
  --validate            Run under Vulkan's validation layers

  --bind NAME=DATA      Give a buffer, texture, sampler or constant its contents. DATA is
                        `1, 2.5, 0xff`, `zeros:64`, `range:64`, `2x2: 1, 2, 3, 4`, or a .npy, .png
                        or .bin file, or `address:BUFFER`; for a sampler, words such as `nearest, repeat`
  --groups X[,Y[,Z]]    The number of thread groups (1)
  --threads X[,Y[,Z]]   Or the number of threads, rounded up to whole groups
  --pipeline FILE       Take all of that from YAML in the form of LLVM's offload test suite

  --vertex NAME         Draw with these two entry points. Bind vertex attributes and render
  --pixel NAME          targets by semantic: `--bind SV_Target=zeros:64x64`
  --hull NAME, --domain NAME, --geometry NAME    Further stages of the draw
  --mesh NAME, --amplification NAME              Stages in place of those before the pixel shader
  --vertices N, --instances N, --topology TriangleList|TriangleStrip|LineList|PointList
  --rays NAME           Trace `--threads` rays from this shader. Bind a scene's triangles as NAME
                        and its boxes as NAME.boxes
  --miss NAME, --callable NAME, --hit CLOSEST[,ANY[,INTERSECTION]]    Each adds to its table

  --print NAME          Print only this result
  --save NAME=FILE      Save a result as .npy, .png or .bin
  --expect NAME=DATA    Compare a result; `_` matches any value. If the result is not bound, it
                        starts as zeros of this size
  --ulp N, --epsilon X  How far floats may be from what is expected (0)
  --time [--repeat N]   Report the device's time, the shortest of N runs

The flags of `warpline hlsl` apply: -T (cs_6_6), -E, -D, -I, -enable-16bit-types and so on.
Exit status: 1 if a stated result does not hold, 2 on an error, 3 if `check` finds a fault.
";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum DeviceKind {
    Vulkan,
    Cuda,
    Simulator,
}

#[derive(Clone, Default)]
pub struct Request {
    /// One file for all stages, or one for each.
    pub files: Vec<PathBuf>,
    pub device: Option<DeviceKind>,
    pub vulkan: DeviceOptions,
    pub(super) compiler_flags: Vec<OsString>,
    pub(super) profile: Option<String>,
    pub(super) entry: Option<String>,
    pub(super) pipeline: Option<PathBuf>,
    pub(super) bindings: Vec<(String, String)>,
    pub(super) groups: Option<[u32; 3]>,
    pub(super) threads: Option<[u32; 3]>,
    /// The shaders that flags name, and the positions among them of each hit group's.
    shaders: Vec<(Stage, String)>,
    pub(super) hit_groups: Vec<Vec<usize>>,
    pub(super) vertices: Option<u32>,
    pub(super) instances: Option<u32>,
    pub(super) topology: Option<Topology>,
    pub(super) printed: Vec<String>,
    pub(super) saved: Vec<(String, String)>,
    pub(super) expected: Vec<(String, String)>,
    pub(super) tolerance: Tolerance,
    pub(super) timed: bool,
    /// Whether results are printed only when asked for.
    pub(super) quiet: bool,
    pub(super) repeats: u32,
}

impl Request {
    pub fn parse(words: impl IntoIterator<Item = impl Into<OsString>>) -> Result<Request> {
        let mut request = Request::default();
        let mut words = words.into_iter().map(Into::<OsString>::into);
        while let Some(word) = words.next() {
            if !word.as_encoded_bytes().starts_with(b"-") {
                request.files.push(word.into());
                continue;
            }
            let word = text(word)?;
            match word.strip_prefix("--") {
                Some("validate") => request.vulkan.validate = true,
                Some("time") => request.timed = true,
                Some(option) => {
                    let (name, joined) =
                        option.split_once('=').map_or((option, None), |(a, b)| (a, Some(b)));
                    let value = || {
                        joined
                            .map(OsString::from)
                            .or_else(|| words.next())
                            .context("it needs a value")
                    };
                    request.set(name, value).with_context(|| format!("`--{name}`"))?;
                }
                None => request.add_compiler_flag(word, &mut words)?,
            }
        }
        request.check()?;
        Ok(request)
    }

    fn set(&mut self, name: &str, word: impl FnOnce() -> Result<OsString>) -> Result<()> {
        use DeviceKind::{Cuda, Simulator, Vulkan};
        if name == "pipeline" {
            self.pipeline = Some(word()?.into());
            return Ok(());
        }
        let value = || anyhow::Ok(text(word()?)?);
        match name {
            "device" => {
                let kinds = [("vulkan", Vulkan), ("cuda", Cuda), ("sim", Simulator)];
                self.device = Some(choice(&value()?, &kinds)?);
            }
            "adapter" => self.vulkan.name = Some(value()?),

            "bind" => self.bindings.push(assignment(&value()?)?),
            "groups" => self.groups = Some(three_numbers(&value()?)?),
            "threads" => self.threads = Some(three_numbers(&value()?)?),
            "rays" => self.shaders.push((Stage::RayGeneration, value()?)),
            "hit" => {
                let (names, first) = (value()?, self.shaders.len());
                let named = [Stage::ClosestHit, Stage::AnyHit, Stage::Intersection]
                    .into_iter()
                    .zip(names.splitn(3, ',').map(str::trim));
                self.shaders.extend(
                    named
                        .filter(|it| !it.1.is_empty())
                        .map(|(stage, name)| (stage, name.to_owned())),
                );
                self.hit_groups.push((first..self.shaders.len()).collect());
            }
            "vertex" | "hull" | "domain" | "geometry" | "amplification" | "mesh" | "pixel"
            | "miss" | "callable" => {
                self.shaders
                    .extend(Stage::all().find(|stage| stage.name() == name).zip(Some(value()?)));
            }
            "vertices" => self.vertices = Some(number(&value()?)?),
            "instances" => self.instances = Some(number(&value()?)?),
            "topology" => self.topology = Some(choice(&value()?, Topology::NAMES)?),
            "print" => self.printed.push(value()?),
            "save" => self.saved.push(assignment(&value()?)?),
            "expect" => self.expected.push(assignment(&value()?)?),
            "ulp" => self.tolerance.ulps = number(&value()?)?,
            "epsilon" => self.tolerance.epsilon = number(&value()?)?,
            "repeat" => self.repeats = number(&value()?)?,
            _ => bail!("there is no such flag; see `warpline dispatch --help`"),
        }
        Ok(())
    }

    /// Keeps a flag with its values, since each stage and device is compiled with options of its own.
    fn add_compiler_flag(
        &mut self,
        flag: String,
        rest: &mut dyn Iterator<Item = OsString>,
    ) -> Result<()> {
        if let Some(profile) = flag_text(&flag, "T", rest)? {
            Options::new(&profile, Format::Spirv)?;
            self.profile = Some(profile);
        } else if let Some(entry) = flag_text(&flag, "E", rest)? {
            self.entry = Some(entry);
        } else if flag != "-spirv" {
            self.compiler_flags.push(flag.clone().into());
            let mut values = rest.inspect(|value| self.compiler_flags.push(value.clone()));
            if !Options::new("cs_6_6", Format::Spirv)?.parse_flag(&flag, &mut values)? {
                bail!("`{flag}` is not a supported flag; see `warpline dispatch --help`");
            }
        }
        Ok(())
    }

    pub(super) fn traces_rays(&self) -> bool {
        self.shaders.iter().any(|(stage, _)| stage.is_ray_tracing())
    }

    pub fn draws_by_name(&self) -> bool {
        !self.traces_rays() && (!self.shaders.is_empty() || self.files.len() > 1)
    }

    fn names(&self, stage: Stage) -> bool {
        self.shaders.iter().any(|shader| shader.0 == stage)
    }

    /// The stage and entry point of each shader, unless a pipeline gives them.
    pub(super) fn shaders(&self) -> Vec<(Stage, String)> {
        let mut shaders = self.shaders.clone();
        let implied: &[Stage] = match self.draws_by_name() {
            _ if self.traces_rays() => return shaders,
            false => &[Stage::Compute],
            true if self.names(Stage::Mesh) => &[Stage::Pixel],
            true => &[Stage::Vertex, Stage::Pixel],
        };
        shaders.extend(
            implied
                .iter()
                .filter(|stage| !self.names(**stage))
                .map(|&stage| (stage, "main".to_owned())),
        );
        shaders.sort_by_key(|shader| shader.0 as u8);
        shaders
    }

    fn check(&self) -> Result<()> {
        let sizes_dispatch = self.groups.is_some() || self.threads.is_some();
        let sizes_draw =
            self.vertices.is_some() || self.instances.is_some() || self.topology.is_some();
        let names_stage = !self.shaders.is_empty();
        if self.files.is_empty() {
            bail!("no shader is named\n\n{}", USAGE.trim_end());
        } else if self.pipeline.is_some() {
            if sizes_dispatch || sizes_draw || names_stage || !self.bindings.is_empty() {
                bail!("`--pipeline` gives the entry points, the data and the size, so no flag may");
            }
        } else if self.groups.is_some() && self.threads.is_some() {
            bail!("give `--groups` or `--threads`, not both");
        } else if self.traces_rays() {
            if !self.names(Stage::RayGeneration)
                || !self.shaders.iter().all(|(stage, _)| stage.is_ray_tracing())
                || sizes_draw
                || self.entry.is_some()
            {
                bail!("to trace rays, name a shader with `--rays`, and use no flag of a draw");
            }
        } else if self.names(Stage::Mesh) && sizes_draw {
            bail!("a draw of meshes takes its size from `--groups` or `--threads`");
        } else if self.draws_by_name()
            && (sizes_dispatch && !self.names(Stage::Mesh) || self.entry.is_some())
        {
            bail!("`--groups`, `--threads` and `-E` are for compute shaders, and this is a draw");
        } else if !self.draws_by_name()
            && (sizes_draw
                || self
                    .profile
                    .as_ref()
                    .is_some_and(|it| !it.starts_with("cs") && !it.starts_with("lib")))
        {
            bail!("to draw, name both entry points with `--vertex` and `--pixel`");
        }
        Ok(())
    }
}

fn assignment(text: &str) -> Result<(String, String)> {
    let (name, value) =
        text.split_once('=').ok_or_else(|| anyhow!("`{text}` is not NAME=VALUE"))?;
    Ok((name.trim().to_owned(), value.trim().to_owned()))
}

fn number<T: FromStr>(text: &str) -> Result<T> {
    text.trim().parse().map_err(|_| anyhow!("`{text}` is not a valid number here"))
}

fn three_numbers(text: &str) -> Result<[u32; 3]> {
    let mut numbers = text.splitn(3, [',', 'x']).map(number);
    let mut next = || numbers.next().unwrap_or(Ok(1));
    Ok([next()?, next()?, next()?])
}

fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Result<T> {
    let found = choices.iter().find(|(name, _)| name.eq_ignore_ascii_case(text));
    let names = || choices.iter().map(|(name, _)| *name).collect::<Vec<_>>().join(", ");
    found.map(|&(_, value)| value).ok_or_else(|| anyhow!("`{text}` is not one of {}", names()))
}
