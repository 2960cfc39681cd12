//! Puts the program's images on one device, and finds its kernels.

use crate::program::{Binaries, Registered};
use crate::variables::Homes;
use crate::{Device, Error, Location, Result, lock};
use std::collections::{BTreeMap, HashMap};
use std::ffi::{CStr, CString};
use std::sync::{Arc, PoisonError, RwLockReadGuard, RwLockWriteGuard};
use warpline_abi::formula::{Formula, Input};
use warpline_abi::image::{CONSTRUCTOR_KERNEL, DESTRUCTOR_KERNEL, Extra, Header, KernelFacts};
use warpline_cuda::{Function, Module, sys};

const DEFAULT_STACK_SIZE: usize = 8 << 10;
const DEFAULT_HEAP_SIZE: usize = 256 << 20;
/// For images from release 0.1.0, which print through the driver.
const PRINTF_BUFFER_SIZE: usize = 16 << 20;

/// A target region's kernel, as host code names it.
#[derive(Clone, Copy, Debug)]
pub struct KernelName {
    /// The [`crate::Binary::address`] of the code that launches it, whose own image is preferred.
    pub binary: usize,
    pub name: &'static CStr,
}

pub(crate) struct Kernel {
    pub(crate) function: Function,
    /// The kernels of [`KernelFacts::versions`].
    pub(crate) versions: Vec<Kernel>,
    /// What its formulas, and those of its versions, ask about the data.
    pub(crate) inputs: Vec<Input>,
    pub(crate) facts: KernelFacts,
    /// The largest team that the driver will launch, which falls as register use rises.
    pub(crate) most_threads: u32,
}

impl Kernel {
    /// Whether its launch may have to wait for the device, or to serve it.
    pub(crate) fn needs_attendance(&self) -> bool {
        let is_demanding = |extra: &Extra| matches!(extra, Extra::Mailbox | Extra::StackPool);
        self.facts.extras.iter().any(is_demanding)
            || self.versions.iter().any(Self::needs_attendance)
    }

    pub(crate) fn calls_host(&self) -> bool {
        self.facts.extras.contains(&Extra::Mailbox)
    }
}

struct Image {
    module: Module,
    kernels: HashMap<String, KernelFacts>,
}

/// The kernel that destroys an image's variables.
pub(crate) struct Destructor {
    /// The [`crate::Binary::address`].
    binary: usize,
    /// A child of `fork` has none of its parent's devices.
    process: u32,
    kernel: Kernel,
}

#[derive(Default)]
struct LoadedBinary {
    images: Vec<Image>,
    globals_placed: usize,
    /// On the CPU device.
    units_constructed: usize,
}

#[derive(Default)]
pub(crate) struct Loaded {
    generation: u64,
    binaries: BTreeMap<u64, LoadedBinary>,
    homes: Homes,
    /// By the addresses in a [`KernelName`].
    kernels: HashMap<(usize, usize), Arc<Kernel>>,
    has_sized_heap: bool,
}

impl Device {
    fn read_loaded(&self) -> RwLockReadGuard<'_, Loaded> {
        self.loaded.read().unwrap_or_else(PoisonError::into_inner)
    }

    fn write_loaded(&self) -> RwLockWriteGuard<'_, Loaded> {
        self.loaded.write().unwrap_or_else(PoisonError::into_inner)
    }

    /// Follows what has been registered and unregistered since the device was last used. An image
    /// with no global variables waits for its first launch.
    pub(crate) fn catch_up(&self) -> Result<()> {
        let program = &self.shared.program;
        if self.read_loaded().generation == program.generation() {
            return Ok(());
        }
        let binaries = loop {
            let Some(cpu) = self.cpu.as_ref().filter(|_| !self.has_unified_memory()) else {
                break program.binaries();
            };
            let followed = program.generation();
            cpu.follow(program)?;
            let binaries = program.binaries();
            if program.generation() == followed {
                break binaries;
            }
        };
        let mut loaded = self.write_loaded();
        if program.requires_unified_memory() {
            self.share_host_memory()?;
        }
        self.forget_unregistered(&mut loaded, &binaries);
        for (&serial, registered) in
            binaries.iter().filter(|(_, it)| !it.globals.is_empty() || self.is_cpu())
        {
            self.load(&mut loaded, serial, registered)?;
        }
        loaded.generation = program.generation();
        Ok(())
    }

    fn forget_unregistered(&self, loaded: &mut Loaded, binaries: &Binaries) {
        loaded.kernels.clear();
        loaded.binaries.retain(|serial, _| binaries.contains_key(serial));
        self.forget_variables(&mut loaded.homes, binaries);
    }

    /// A binary is loaded anew if it has more globals by now, as when another thread is still opening it.
    fn load(&self, loaded: &mut Loaded, serial: u64, registered: &Registered) -> Result<()> {
        let globals = &registered.globals;
        if let Some(cpu) = &self.cpu {
            let known = loaded.binaries.entry(serial).or_default();
            let placed = std::mem::replace(&mut known.globals_placed, globals.len());
            let constructed =
                std::mem::replace(&mut known.units_constructed, registered.units.len());
            let place = || self.place_the_rest(&mut loaded.homes, serial, &globals[placed..]);
            self.follow_undefined(cpu, registered, &globals[placed..], place)?;
            return self.construct_on_cpu(cpu, registered, constructed);
        }
        if loaded.binaries.get(&serial).is_some_and(|it| it.globals_placed == globals.len()) {
            return Ok(());
        }
        let images =
            registered.images().map(|text| self.load_image(loaded, serial, registered, text));
        let images = images.collect::<Result<_>>()?;
        self.place_the_rest(&mut loaded.homes, serial, globals)?;
        loaded.binaries.insert(
            serial,
            LoadedBinary { images, globals_placed: globals.len(), units_constructed: 0 },
        );
        Ok(())
    }

    /// One of the kernels that the runtime launches by itself, if the image has it.
    fn own_kernel(&self, image: &Image, name: &str) -> Result<Option<Kernel>> {
        let prepare = |facts| self.prepare(image, &CString::new(name).unwrap_or_default(), facts);
        image.kernels.get(name).map(prepare).transpose()
    }

    fn construct_variables(&self, image: &Image) -> Result<()> {
        let Some(kernel) = self.own_kernel(image, CONSTRUCTOR_KERNEL)? else { return Ok(()) };
        let location = Location::Routine("the constructor of a `declare target` variable");
        self.run_alone(&kernel, location, "cannot construct the `declare target` variables")
    }

    /// Runs the destructors of a binary's variables on a GPU, before that is unloaded.
    pub fn destroy_variables(&self, binary: usize) -> Result<()> {
        let is_due = |it: &mut Destructor| it.binary == binary && it.process == std::process::id();
        let due: Vec<_> = lock(&self.destructors).extract_if(.., is_due).collect();
        let location = Location::Routine("the destructor of a device's variable");
        let destroy = |it: &Destructor| {
            self.run_alone(&it.kernel, location, "cannot destroy the device's variables")
        };
        due.iter().rev().try_for_each(destroy)
    }

    fn load_image(
        &self,
        loaded: &mut Loaded,
        serial: u64,
        registered: &Registered,
        text: &CStr,
    ) -> Result<Image> {
        let ptx = text.to_string_lossy();
        let (header, globals) = (parse_header(&ptx)?, &registered.globals);
        let binary = registered.binary.address;
        crate::overrides::refuse_overridden(binary, &header.weak_symbols)?;
        // The driver refuses to change these two limits once a kernel has used them, and then its
        // own values serve.
        if ptx.contains("vprintf") {
            let _ = self.context.set_limit(sys::CU_LIMIT_PRINTF_FIFO_SIZE, PRINTF_BUFFER_SIZE);
        }
        if !loaded.has_sized_heap && header.kernels.iter().any(|kernel| kernel.uses_heap) {
            loaded.has_sized_heap = true;
            let setting = self.shared.settings.heap_size;
            let size = setting.unwrap_or(DEFAULT_HEAP_SIZE);
            if let Err(error) = self.context.set_limit(sys::CU_LIMIT_MALLOC_HEAP_SIZE, size)
                && setting.is_some()
            {
                return Err(Error::driver("cannot apply WARPLINE_HEAP_SIZE", &error));
            }
        }
        let variables =
            self.survey_variables(&mut loaded.homes, serial, globals, &ptx, &header.variables);
        let redirected = variables.redirected_code();
        let module =
            self.context.load_module(redirected.as_deref().unwrap_or(text)).map_err(|error| {
                let failure = Error::driver("cannot load the program's device code", &error);
                match error.status {
                    sys::CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
                        failure.help("update NVIDIA's driver")
                    }
                    _ => failure,
                }
            })?;
        self.connect_output(&module)?;
        let kernels = header.kernels.into_iter().map(|facts| (facts.name.clone(), facts)).collect();
        let image = Image { module, kernels };
        let construct = || self.construct_variables(&image);
        self.place_variables(&mut loaded.homes, serial, variables, &image.module, construct)?;
        if let Some(kernel) = self.own_kernel(&image, DESTRUCTOR_KERNEL)? {
            lock(&self.destructors).push(Destructor {
                binary,
                process: std::process::id(),
                kernel,
            });
        }
        Ok(image)
    }

    pub(crate) fn kernel(&self, name: KernelName) -> Result<Arc<Kernel>> {
        let key = (name.binary, name.name.as_ptr() as usize);
        if let Some(kernel) = self.read_loaded().kernels.get(&key) {
            return Ok(kernel.clone());
        }
        let binaries = self.shared.program.binaries();
        let mut loaded = self.write_loaded();
        let mut candidates: Vec<_> = binaries.iter().collect();
        candidates.sort_by_key(|(_, registered)| registered.binary.address != name.binary);
        let text = name.name.to_string_lossy();
        for (&serial, registered) in candidates {
            self.load(&mut loaded, serial, registered)?;
            let mut images = loaded.binaries[&serial].images.iter();
            if let Some(image) = images.find(|image| image.kernels.contains_key(&*text)) {
                let kernel = Arc::new(self.prepare(image, name.name, &image.kernels[&*text])?);
                loaded.kernels.insert(key, kernel.clone());
                return Ok(kernel);
            }
        }
        Err(Error::new("the program has no device code for this target region").help(
            "link with `warpline cc`, or give a foreign linker the output of `warpline cc -r`",
        ))
    }

    fn prepare(&self, image: &Image, name: &CStr, facts: &KernelFacts) -> Result<Kernel> {
        let function = image.module.function(name)?;
        // Frames are reserved now, so that the pool of stacks cannot take the memory that they need.
        if facts.unbounded_stack || facts.extras.contains(&Extra::StackPool) {
            let mut size = function.attribute(sys::CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)? as usize;
            if facts.unbounded_stack {
                size = self.shared.settings.stack_size.unwrap_or(size + DEFAULT_STACK_SIZE);
            }
            if size > self.context.limit(sys::CU_LIMIT_STACK_SIZE)? {
                self.context.set_limit(sys::CU_LIMIT_STACK_SIZE, size).map_err(|error| {
                    Error::driver(
                        format_args!("cannot give each thread {size} bytes of stack"),
                        &error,
                    )
                    .note("the driver reserves that for every thread that the device can hold")
                })?;
            }
        }
        let prepare_version = |name: &String| {
            let missing = || Error::new(format!("the device code has no kernel `{name}`"));
            let facts = image.kernels.get(name).ok_or_else(missing)?;
            self.prepare(image, &CString::new(&**name).unwrap_or_default(), facts)
        };
        let versions = facts.versions.iter().map(prepare_version).collect::<Result<Vec<_>>>()?;
        Ok(Kernel {
            inputs: inputs_from_data(versions.iter().map(|it| &it.facts).chain([facts])),
            versions,
            most_threads: function.attribute(sys::CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?,
            function,
            facts: facts.clone(),
        })
    }
}

fn parse_header(ptx: &str) -> Result<Header> {
    Header::parse(ptx).map_err(|reason| {
        Error::new(format!("cannot read the program's device code: {reason}"))
            .help("build the program and its libraries with one release of Warpline")
    })
}

/// The inputs of these kernels' formulas that only the table of mappings can give.
fn inputs_from_data<'a>(kernels: impl Iterator<Item = &'a KernelFacts>) -> Vec<Input> {
    let mut inputs = Vec::new();
    for input in kernels.flat_map(KernelFacts::formulas).flat_map(Formula::inputs) {
        if matches!(input, Input::Field { .. } | Input::Extent(_)) && !inputs.contains(&input) {
            inputs.push(input);
        }
    }
    inputs
}
