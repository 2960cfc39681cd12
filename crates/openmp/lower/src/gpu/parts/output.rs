//! What compiling a part gives, how that is stored, and how the parts' outputs become one image.

use indexmap::IndexMap;
use warpline_abi::image::{Header, KernelFacts};
use warpline_llvm::Context;
use warpline_llvm::gpu::GpuTarget;

use crate::Error;
use crate::gpu::Image;

const MOST_PROBLEMS: usize = 20;

/// Pairs of an old name and a new one.
type Renamings = Vec<(String, String)>;

pub struct Output {
    pub header: Header,
    pub code: String,
    pub regions: Vec<Region>,
    /// The optimised bitcode, if it was asked for, and the names that its globals must get.
    pub llvm: Option<(Vec<u8>, Renamings)>,
}

pub struct Region {
    pub place: String,
    pub explanation: String,
}

impl Output {
    /// Texts with a NUL between them.
    pub fn to_bytes(&self) -> Vec<u8> {
        let header = self.header.to_string();
        let regions = self.regions.iter().flat_map(|it| [&*it.place, &it.explanation]);
        [&*header, &self.code].into_iter().chain(regions).collect::<Vec<_>>().join("\0").into()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let mut texts = str::from_utf8(bytes).ok()?.split('\0');
        let (header, code) = (Header::parse(texts.next()?).ok()?, texts.next()?.to_owned());
        let mut regions = Vec::new();
        while let Some(place) = texts.next() {
            regions.push(Region { place: place.to_owned(), explanation: texts.next()?.to_owned() });
        }
        Some(Output { header, code, regions, llvm: None })
    }

    /// Renames a kernel, and what is named after it.
    pub fn rename(&mut self, old: &str, new: &str) {
        let names = self
            .header
            .kernels
            .iter_mut()
            .flat_map(|facts| facts.versions.iter_mut().chain([&mut facts.name]));
        for text in names.chain([&mut self.code]) {
            *text = text.replace(old, new);
        }
        if let Some((_, names)) = &mut self.llvm {
            names.push((old.to_owned(), new.to_owned()));
        }
    }
}

/// `header` lacks only the kernels.
pub fn join(
    target: &dyn GpuTarget,
    header: Header,
    results: Vec<Result<Output, Error>>,
    knows_cpu: bool,
) -> Result<Image, Error> {
    let outputs = gather_problems(results)?;
    let kernels = outputs.iter().flat_map(|it| it.header.kernels.clone());
    let kernels = kernels.map(|facts| KernelFacts { knows_cpu, ..facts }).collect();
    let code = target.join(&outputs.iter().map(|it| &*it.code).collect::<Vec<_>>());
    let mut regions: Vec<_> = outputs.iter().flat_map(|it| &it.regions).collect();
    regions.sort_by_key(|region| {
        region.place.rsplit_once(':').map(|(file, line)| (file, line.parse::<u32>().ok()))
    });
    Ok(Image {
        text: format!("{}{code}", Header { kernels, ..header }),
        llvm: join_llvm(&outputs)?,
        explanation: regions.iter().map(|it| &*it.explanation).collect::<Vec<_>>().join("\n"),
    })
}

/// A problem in a function that several parts hold is reported once.
fn gather_problems(results: Vec<Result<Output, Error>>) -> Result<Vec<Output>, Error> {
    let (mut outputs, mut problems) = (Vec::new(), IndexMap::new());
    for result in results {
        match result {
            Ok(output) => outputs.push(output),
            Err(Error::Program(found)) => {
                for problem in found {
                    let line = problem.place.as_ref().map(|it| (it.file.clone(), it.line));
                    problems.entry((problem.message.clone(), line)).or_insert(problem);
                }
            }
            Err(other) => return Err(other),
        }
    }
    let problems: Vec<_> = problems.into_values().take(MOST_PROBLEMS).collect();
    if problems.is_empty() { Ok(outputs) } else { Err(Error::Program(problems)) }
}

fn join_llvm(outputs: &[Output]) -> Result<Option<String>, Error> {
    let context = Context::new();
    let whole = context.new_module("device");
    for output in outputs {
        let Some((bitcode, names)) = &output.llvm else { return Ok(None) };
        let module = context.parse_bitcode(bitcode)?;
        for function in module.definitions() {
            let rename = |name: String, (old, new): &(String, String)| name.replace(old, new);
            function.set_name(&names.iter().fold(function.name(), rename));
        }
        whole.link(module)?;
    }
    Ok(Some(whole.to_string()))
}
