//! Running a target region on a device: map, launch, wait, unmap.

mod argument;
mod early;
mod parameters;
mod shape;
mod stacks;
mod unwritten;
mod versions;

pub use argument::Argument;
pub(crate) use early::{InFlight, Turn};
pub use shape::{Shape, Wishes};
use stacks::Sizes;
pub(crate) use stacks::StackPool;
pub(crate) use unwritten::expose_written;
use versions::{Choice, Data};

use crate::data::{Batch, Entered, Mapping, Scope, Table, Ticket};
use crate::loader::Kernel;
use crate::{Body, Device, Error, Item, KernelName, Location, Result, Transfer, lock};
use std::ffi::c_void;
use std::sync::Arc;
use warpline_abi::formula::Input;
use warpline_abi::image::Division;
use warpline_abi::offload::Passing;
use warpline_cuda::{Buffer, Function, LaunchShape, Stream, sys};

/// New mappings up to this size in all stay busy while the kernel runs, so that one wait covers the
/// copies in, the kernel and the copies back. Larger ones are settled first, in case another
/// thread's kernel wants to read them meanwhile.
const HELD_MAPPING_BYTES: usize = 64 << 10;

/// A launch, as observers see it.
pub struct Launch<'a> {
    pub location: Location<'a>,
    pub kernel: &'a str,
    pub shape: Shape,
    /// The bytes of shared memory that each team gets beside the kernel's own variables.
    pub team_memory: u32,
    pub arguments: &'a [Argument],
    /// The value of each of the kernel's parameters. The first ones belong to `arguments`.
    pub parameters: &'a [u64],
}

/// A target region whose data is present in the table.
struct Prepared {
    entered: Entered<'static>,
    /// Device memory that only this launch uses.
    buffers: Vec<Arc<Buffer>>,
    /// Bit `k` is set if the object of argument `k` need not be on the device.
    unread_arguments: u64,
    parameters: Vec<u64>,
    are_arguments_disjoint: bool,
    /// The values of those of [`Kernel::inputs`] that are known.
    inputs: Vec<(Input, u64)>,
}

/// One execution of a target region.
pub(crate) struct Region<'a> {
    pub(crate) location: Location<'static>,
    pub(crate) kernel: KernelName,
    pub(crate) body: Option<Body>,
    pub(crate) items: &'a mut Vec<Item<'static>>,
    pub(crate) arguments: &'a mut [Argument],
    pub(crate) wishes: Wishes,
}

impl Region<'_> {
    /// Finds the item that gives each argument its address, and adds those that no clause lists.
    pub(crate) fn bind(&mut self) -> Result<Vec<Option<usize>>> {
        let listed = self.items.len();
        let bindings = self.arguments.iter().map(|it| it.bind(self.items, listed)).collect();
        self.items[listed..].iter().try_for_each(Item::check_bounds).map(|()| bindings)
    }
}

impl Device {
    /// # Safety
    /// The items must be host memory as [`Batch::queue`] needs it, and the arguments must be those
    /// that the kernel was compiled for.
    pub(crate) unsafe fn run(&self, mut region: Region<'_>) -> Result<()> {
        if let Some(cpu) = &self.cpu {
            // SAFETY: the two have one contract.
            return unsafe { self.run_on_cpu(cpu, region) };
        }
        let kernel = self.kernel_of(&mut region)?;
        let bindings = region.bind()?;
        let mut table = self.table_for(region.items, Ticket::default());
        // SAFETY: the caller vouches for the items.
        let (mut prepared, choice) =
            unsafe { self.prepare_launch(&mut table, &kernel, &mut region, &bindings) }?;
        let entered = &mut prepared.entered;
        entered.is_held = self.can_hold(&table, entered);
        let copies_back = match entered.is_held {
            true => entered.copies_back(&table, region.items)?,
            false => Vec::new(),
        };
        drop(table);
        // SAFETY: the caller vouches for the items and the arguments.
        unsafe { self.copy_and_launch(&choice, &mut region, &mut prepared, copies_back) }?;
        prepared.buffers.into_iter().for_each(|buffer| self.pool.release(buffer));
        // SAFETY: the caller vouches for the items.
        unsafe {
            self.exit_data(region.items, Scope::Kernel, Some(&prepared.entered), region.location)
        }
    }

    fn kernel_of(&self, region: &mut Region<'_>) -> Result<Arc<Kernel>> {
        let kernel = self.kernel(region.kernel)?;
        if region.wishes.thread_limit == 0 && kernel.facts.division != Division::OneTeam {
            region.wishes.thread_limit = region.wishes.default_thread_limit;
        }
        Ok(kernel)
    }

    /// Enters the region's data in a table where none of it is busy, and decides what to launch.
    ///
    /// # Safety
    /// The items must be readable if they are copied.
    unsafe fn prepare_launch<'k>(
        &self,
        table: &mut Table,
        kernel: &'k Kernel,
        region: &mut Region<'_>,
        bindings: &[Option<usize>],
    ) -> Result<(Prepared, Choice<'k>)> {
        // SAFETY: the caller vouches for the items.
        let entered = unsafe { self.enter(table, region.items, Scope::Kernel, region.location) }?;
        expose_written(table, kernel.facts.read_only_arguments, region, bindings);
        let mut prepared = self.prepare_data(table, kernel, region, bindings, entered);
        let choice = self.choose_version(kernel, &region.wishes, &prepared)?;
        self.spare_copies(table, [kernel, choice.kernel], region, bindings, &mut prepared);
        Ok((prepared, choice))
    }

    fn prepare_data(
        &self,
        table: &mut Table,
        kernel: &Kernel,
        region: &mut Region<'_>,
        bindings: &[Option<usize>],
        entered: Entered<'static>,
    ) -> Prepared {
        let items = &region.items[..];
        let mut parameters = Vec::with_capacity(bindings.len() + 4);
        let mut reached = Vec::with_capacity(bindings.len());
        for (argument, &binding) in region.arguments.iter_mut().zip(bindings) {
            parameters.push(argument.parameter(table, items, binding));

            if !matches!(argument.passing, Passing::Unused | Passing::Value | Passing::Copy) {
                // A kernel may also reach a `declare target` variable by its name.
                let is_nameless =
                    |it: &&Mapping| it.is_counted() && table.linked_address(&it.host).is_none();
                let found = binding.and_then(|index| table.holding(&items[index]));
                reached.push(found.filter(is_nameless).map(|it| it.host.start));
            }
        }
        reached.sort_unstable();
        let are_arguments_disjoint =
            !reached.contains(&None) && reached.windows(2).all(|pair| pair[0] != pair[1]);
        let data = Data { table, entered: &entered, items, bindings };
        let known = |&input| Some((input, data.value(input, region.arguments)?));
        let inputs = kernel.inputs.iter().filter_map(known).collect();
        Prepared {
            entered,
            buffers: Vec::new(),
            unread_arguments: 0,
            parameters,
            are_arguments_disjoint,
            inputs,
        }
    }

    fn can_hold(&self, table: &Table, entered: &Entered<'_>) -> bool {
        let sizes = entered.created.iter().filter_map(|&start| table.containing(start));
        self.observers().is_empty()
            && entered.busy == entered.created
            && sizes.map(|mapping| mapping.host.len()).sum::<usize>() <= HELD_MAPPING_BYTES
    }

    /// # Safety
    /// As for [`Device::run`].
    unsafe fn copy_and_launch(
        &self,
        choice: &Choice<'_>,
        region: &mut Region<'_>,
        prepared: &mut Prepared,
        copies_back: Vec<Transfer<'static>>,
    ) -> Result<()> {
        let (mut queue, mut batch) = (self.take_queue()?, Batch::new(self, region.location));
        // SAFETY: the caller vouches for the items.
        unsafe { batch.queue(&queue.stream, std::mem::take(&mut prepared.entered.transfers)) }?;
        if !prepared.entered.is_held {
            batch.finish(&queue.stream)?;
            self.settle(&mut lock(&self.table), &prepared.entered.busy);
        }
        let launch = self.finish_parameters(choice, region, prepared, &mut queue, &mut batch)?;
        let stream = &queue.stream;
        self.fill_mirrors(stream)?;
        // SAFETY: the caller vouches for the items and the arguments.
        unsafe {
            self.serve_during(choice.kernel, &launch, queue.mailbox.as_ref(), || {
                self.start_kernel(stream, &choice.kernel.function, &launch)?;
                // A copy that follows a faulty kernel fails too, so the wait is asked first for the cause.
                let queued = batch.queue(stream, copies_back);
                let outcome = stream.synchronize();
                self.finish_output();
                outcome.map_err(|error| self.kernel_failure(&error))?;
                queued
            })
        }?;
        batch.complete();
        self.observers().iter().try_for_each(|it| it.after_launch(self, stream, &launch))
    }

    /// Runs the kernel of an image's constructors or destructors on one thread, and waits.
    pub(crate) fn run_alone(
        &self,
        kernel: &Kernel,
        location: Location<'_>,
        failure: &str,
    ) -> Result<()> {
        let (shape, mut parameters) = (Shape { teams: 1, threads: 1 }, Vec::new());
        let mut queue = self.take_queue()?;
        let sizes = Sizes::new(&kernel.facts, |it| it.evaluate(|_| None), self.capacity);
        self.add_extras(&mut parameters, &mut queue, kernel, shape, sizes, &Wishes::default())?;
        let launch = Launch {
            location,
            kernel: &kernel.facts.name,
            shape,
            team_memory: 0,
            arguments: &[],
            parameters: &parameters,
        };
        // SAFETY: this kernel has no parameters but its extras.
        unsafe {
            self.serve_during(kernel, &launch, queue.mailbox.as_ref(), || {
                self.start_kernel(&queue.stream, &kernel.function, &launch)?;
                let outcome = queue.stream.synchronize();
                self.finish_output();
                outcome.map_err(|error| Error::driver(failure, &error))
            })
        }?;
        self.observers().iter().try_for_each(|it| it.after_launch(self, &queue.stream, &launch))
    }

    /// # Safety
    /// The launch must have the parameters that the kernel was compiled for.
    unsafe fn start_kernel(
        &self,
        stream: &Stream,
        function: &Function,
        launch: &Launch,
    ) -> Result<()> {
        for observer in self.observers() {
            stream.synchronize()?;
            observer.before_launch(self, stream, launch)?;
        }
        let Shape { teams, threads } = launch.shape;
        let (grid, block) = ([teams, 1, 1], [threads, 1, 1]);
        let shape = LaunchShape { grid, block, dynamic_shared_bytes: launch.team_memory };
        let addresses: Vec<*const c_void> =
            launch.parameters.iter().map(|value| std::ptr::from_ref(value).cast()).collect();
        // SAFETY: the caller vouches for their number, and no parameter is wider than 8 bytes.
        unsafe { stream.launch(function, shape, &addresses) }.map_err(|error| {
            Error::driver(format_args!("cannot launch {teams} teams of {threads} threads"), &error)
        })?;
        self.observers()
            .iter()
            .try_for_each(|observer| observer.launch_queued(self, stream, launch))
    }

    fn kernel_failure(&self, error: &warpline_cuda::Error) -> Error {
        self.salvage_output();
        if let Some(status) = self.status_of_stop().filter(|_| !self.is_checked()) {
            return Error::driver("the target region stopped the program", error)
                .with_status(status);
        }
        let failure = Error::driver("the target region failed", error);
        match error.status {
            _ if self.is_checked() => failure.also_a_finding(),
            sys::CUDA_ERROR_HARDWARE_STACK_ERROR => {
                failure.help("raise the stack of each thread with WARPLINE_STACK_SIZE")
            }
            sys::CUDA_ERROR_ILLEGAL_ADDRESS | sys::CUDA_ERROR_MISALIGNED_ADDRESS => {
                failure.help("`warpline check` names the variable and the mapping at fault")
            }
            _ => failure,
        }
    }
}
