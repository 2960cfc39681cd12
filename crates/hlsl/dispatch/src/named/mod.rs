//! Binding data to a shader by the names in its source: buffers, textures, samplers, constants,
//! vertex attributes and render targets.

mod constants;
mod data;
mod draw;
mod formats;
mod literal;
mod npy;
mod picture;
mod resources;

use std::cell::Cell;

pub use data::{Data, Record};
pub use draw::DrawSize;
use warpline_shader_ir::ResourceKind;
use warpline_shader_ir::reflection::Reflection;

use crate::error::{Result, error, fail};
use crate::job::{Address, Binding, Job, Memory, Work};

/// What a job's memories are called, and how to read them.
#[derive(Default)]
pub struct Names {
    entries: Vec<Entry>,
    /// Things that the user should know, though the job can run.
    pub warnings: Vec<String>,
}

struct Entry {
    name: String,
    memory: usize,
    record: Record,
    shape: Vec<u32>,
    writable: bool,
}

impl Names {
    /// The names of what the shaders may write.
    pub fn results(&self) -> impl Iterator<Item = &str> {
        self.entries.iter().filter(|entry| entry.writable).map(|entry| entry.name.as_str())
    }

    pub fn data(&self, name: &str, job: &Job) -> Result<Data> {
        let entry = self.entries.iter().find(|entry| entry.name == name).ok_or_else(|| {
            let results: Vec<_> = self.results().collect();
            error!("no result is named `{name}`; there are: {}", results.join(", "))
        })?;
        let bytes = job.memories[entry.memory].bytes.clone();
        Ok(Data { record: entry.record.clone(), shape: entry.shape.clone(), bytes })
    }
}

/// The work of a job, before its data is known.
#[derive(Clone, Debug)]
pub enum Size {
    Groups([u32; 3]),
    Rays { size: [u32; 3], hit_groups: Vec<Vec<usize>> },
    Draw(DrawSize),
}

/// The job that runs `shaders` with `arguments`: pairs of a name and a literal or a file.
/// A result that is in `expected` and has no argument starts as zeros of the expected size.
pub fn job(
    shaders: &[Reflection],
    arguments: &[(String, String)],
    expected: &[(String, String)],
    size: Size,
) -> Result<(Job, Names)> {
    let given = arguments.iter().map(|pair| Argument::new(pair, false));
    let implied = expected.iter().map(|pair| Argument::new(pair, true));
    let mut binder = Binder {
        arguments: given.chain(implied).collect(),
        job: Job::default(),
        names: Names::default(),
        missing: Vec::new(),
        known: Vec::new(),
        addresses: Vec::new(),
    };
    for (index, (name, _)) in arguments.iter().enumerate() {
        if arguments[..index].iter().any(|(earlier, _)| earlier == name) {
            fail!("`{name}` is bound twice");
        }
    }
    for (stage, shader) in shaders.iter().enumerate() {
        for (resource, reflected) in shader.resources.iter().enumerate() {
            let views = binder.views(reflected, shader)?;
            if let (ResourceKind::ShaderRecord, true) = (reflected.kind, reflected.used) {
                let memories = views.iter().filter_map(|view| view.memory);
                binder
                    .job
                    .shader_records
                    .extend(memories.map(|it| (stage, binder.job.memories[it].bytes.clone())));
            }
            if reflected.used && !views.is_empty() {
                binder.job.bindings.push(Binding { stage, resource, views });
            }
        }
        binder.specialize(stage, shader)?;
    }
    binder.job.work = match size {
        Size::Groups(groups) => Work::Dispatch { groups },
        Size::Rays { size, hit_groups } => Work::Rays { size, hit_groups },
        Size::Draw(size) => Work::Draw(binder.draw(shaders, size)?),
    };
    binder.finish()
}

struct Argument<'a> {
    name: &'a str,
    source: &'a str,
    /// Whether only the size of the data counts.
    implied: bool,
    taken: Cell<bool>,
}

impl<'a> Argument<'a> {
    fn new((name, source): &'a (String, String), implied: bool) -> Self {
        Argument { name, source, implied, taken: Cell::new(implied) }
    }

    fn data(&self, record: &Record) -> Result<Data> {
        let (mut data, _) = Data::load(self.source, record).map_err(|cause| self.blame(cause))?;
        if self.implied {
            data.bytes.fill(0);
        }
        Ok(data)
    }

    /// The `NAME` of `address:NAME`.
    fn addressed(&self) -> Option<String> {
        self.source.trim().strip_prefix("address:").map(|name| name.trim().to_owned())
    }

    fn blame(&self, cause: crate::Error) -> crate::Error {
        cause.about(format_args!("cannot bind `{}`", self.name))
    }
}

struct Binder<'a> {
    arguments: Vec<Argument<'a>>,
    job: Job,
    names: Names,
    /// What the shaders use and the arguments lack.
    missing: Vec<String>,
    /// Everything that could be bound.
    known: Vec<String>,
    /// The holder and the offset of each address, and the name of what lies there.
    addresses: Vec<(Option<usize>, usize, String)>,
}

impl<'a> Binder<'a> {
    fn take_where(&self, matches: impl Fn(&str) -> bool) -> Option<&Argument<'a>> {
        let argument = self.arguments.iter().find(|argument| matches(argument.name))?;
        argument.taken.set(true);
        Some(argument)
    }

    fn take(&self, name: &str) -> Option<&Argument<'a>> {
        self.take_where(|other| other == name).filter(|argument| !argument.implied)
    }

    /// Adds a memory, unless an earlier stage has added the same one.
    fn add(&mut self, memory: Memory, record: Record, shape: Vec<u32>, writable: bool) -> usize {
        let memories = &self.job.memories;
        let same = |it: &&mut Entry| it.record == record && memories[it.memory] == memory;
        if let Some(entry) = self.names.entries.iter_mut().find(same) {
            entry.writable |= writable;
            return entry.memory;
        }
        let name = memory.name.clone();
        let memory = self.job.add(memory);
        self.names.entries.push(Entry { name, memory, record, shape, writable });
        memory
    }

    fn finish(mut self) -> Result<(Job, Names)> {
        for (holder, offset, name) in std::mem::take(&mut self.addresses) {
            let target = self.addressed_memory(&name)?;
            self.job.addresses.push(Address { holder, offset, target });
        }
        let list = |names: &mut Vec<String>| {
            names.sort();
            names.dedup();
            names.iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
        };
        if let Some(argument) = self.arguments.iter().find(|argument| !argument.taken.get()) {
            let known =
                if self.known.is_empty() { "nothing".into() } else { list(&mut self.known) };
            fail!("the shader has no `{}` to bind; it has {known}", argument.name);
        }
        if !self.missing.is_empty() {
            fail!(
                "nothing is bound to {}; add `--bind NAME=DATA`, where DATA is a list of values, \
                 `zeros:COUNT` or a .npy or .png file",
                list(&mut self.missing)
            );
        }
        self.names.warnings.dedup();
        Ok((self.job, self.names))
    }
}
