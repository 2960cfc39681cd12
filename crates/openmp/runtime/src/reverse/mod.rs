//! Reverse offload: running on the host the `target device(ancestor: 1)` regions of a kernel.
//!
//! The kernel builds each request through the calls that host code would make, and a thread serves
//! those while the launching thread waits for the kernel. It makes no call to the driver, since any of
//! those might wait for the kernel too, and takes no lock that another thread holds during one.

mod environment;
mod mailbox;

use self::environment::{DeviceMemory, Environment};
use self::mailbox::Mailbox;
use crate::data::Table;
use crate::loader::Kernel;
use crate::{
    Argument, Body, Device, Error, Item, Launch, Location, Modifiers, Result, host_memory, lock,
};
use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use warpline_abi::mailbox::{Call, Reply, STANDARD_ERROR, TURN};
use warpline_abi::offload::{self, Passing};
use warpline_cuda::PinnedWords;

unsafe extern "C" {
    static mut stdout: *mut libc::FILE;
    static mut stderr: *mut libc::FILE;
}

/// The usual stack of a program's main thread.
const STACK_SIZE: usize = 8 << 20;

/// A region that a thread of the kernel is preparing. Its addresses are the device's.
pub(crate) struct Region {
    pub(crate) location: Location<'static>,
    pub(crate) items: Vec<Item<'static>>,
    pub(crate) arguments: Vec<Argument>,
    pub(crate) body: Option<Body>,
}

/// The memory of the CPU device, which is in reach.
struct InProcess;

impl DeviceMemory for InProcess {
    fn read(&self, bytes: &mut [u8], address: usize) -> Result<()> {
        // SAFETY: it is an item of the region, for which the caller of `call_host_from_cpu` vouches.
        unsafe { std::ptr::copy(address as *const u8, bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn write(&self, address: usize, bytes: &[u8]) -> Result<()> {
        // SAFETY: as for `read`, and a constant is never changed.
        unsafe { std::ptr::copy(bytes.as_ptr(), address as *mut u8, bytes.len()) };
        Ok(())
    }
}

struct Server<'a> {
    device: &'a Device,
    originals: Table,
    mailbox: Mailbox<'a>,
    regions: HashMap<usize, Region>,
    last_handle: usize,
}

impl Device {
    /// Runs a region on the thread of the CPU device that has met it, with no mailbox between.
    ///
    /// # Safety
    /// Its items must be the device's memory, and the host's storage of what is mapped must be alive.
    pub(crate) unsafe fn call_host_from_cpu(&self, mut region: Region) -> Result<()> {
        let cpu =
            self.cpu.as_ref().ok_or_else(|| Error::new("this thread runs no device's code"))?;
        region.body = region.body.map(crate::cpu::original_of);
        let _turn = lock(&cpu.reverse_turn);
        let originals = environment::originals(&lock(&self.table), &lock(&cpu.private_objects));
        // SAFETY: the caller vouches for the region.
        unsafe { region.run(self, &InProcess, &originals) }
    }

    /// Calls `run`, which launches a kernel and waits for it, and meanwhile serves its mailbox.
    ///
    /// # Safety
    /// The kernel must make its calls as compiled code does, and the host's storage of what is mapped
    /// must be alive.
    pub(crate) unsafe fn serve_during(
        &self,
        kernel: &Kernel,
        launch: &Launch<'_>,
        mailbox: Option<&PinnedWords>,
        run: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let Some(words) = mailbox.filter(|_| kernel.calls_host()).map(PinnedWords::words) else {
            return run();
        };
        let has_kernel_ended = AtomicBool::new(false);
        let mailbox = Mailbox::new(words, &has_kernel_ended);
        let owned = launch.arguments.iter().filter(|it| it.modifiers.owned).map(|it| it.address);
        let originals = environment::originals(&lock(&self.table), &owned.collect::<Vec<_>>());
        let server =
            Server { device: self, originals, mailbox, regions: HashMap::new(), last_handle: 0 };
        words[TURN].store(0, Relaxed);
        std::thread::scope(|scope| {
            // SAFETY: the caller vouches for the kernel.
            let serve = || unsafe { server.serve() };
            let thread = std::thread::Builder::new().stack_size(STACK_SIZE);
            let thread = thread.spawn_scoped(scope, serve).map_err(|error| {
                Error::new(format!("cannot start a thread for reverse offload: {error}"))
            })?;
            let outcome = run();
            has_kernel_ended.store(true, Relaxed);
            thread.thread().unpark();
            thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)).and(outcome)
        })
    }
}

impl Server<'_> {
    /// Returns an error only if it has stopped the kernel for it.
    ///
    /// # Safety
    /// As for [`Device::serve_during`].
    unsafe fn serve(mut self) -> Result<()> {
        while self.mailbox.wait_for_turn() {
            // SAFETY: the caller vouches for the kernel.
            match unsafe { self.answer() } {
                Ok(result) => self.mailbox.reply(Reply::Return, [result, 0]),
                Err(error) if self.mailbox.wait_for_turn() => {
                    self.mailbox.reply(Reply::Stop, [0; 2]);
                    return Err(error);
                }
                Err(_) => break,
            }
        }
        Ok(())
    }

    /// # Safety
    /// As for [`Device::serve_during`].
    unsafe fn answer(&mut self) -> Result<usize> {
        self.device.finish_output();
        let unknown = || Error::new("the kernel names a request that it has not made");
        match self.mailbox.call()? {
            (Call::Request, [file, line, ..]) => {
                let location =
                    Location::Directive { file: self.mailbox.text(file)?, line: line as u32 };
                let region = Region { location, items: vec![], arguments: vec![], body: None };
                self.last_handle += 1;
                self.regions.insert(self.last_handle, region);
                return Ok(self.last_handle);
            }
            (Call::Item, [handle, name, flags, begin, size, base, pointer]) => {
                let (name, modifiers) =
                    (self.mailbox.text(name)?, Modifiers::from_flags(flags as u32));
                let base_pointer = (pointer != 0).then_some(pointer);
                let item = Item { name, base, begin, size, base_pointer, modifiers };
                self.regions.get_mut(&handle).ok_or_else(unknown)?.items.push(item);
            }
            (Call::Argument, [handle, name, flags, address, size, ..]) => {
                let name = self.mailbox.text(name)?;
                let mut argument = Argument::new(name, flags as u32, address, size);
                argument.fill(|bytes| self.mailbox.read(bytes, address))?;
                self.regions.get_mut(&handle).ok_or_else(unknown)?.arguments.push(argument);
            }
            (Call::SetKernel, [handle, description, ..]) => {
                // SAFETY: compiled code passes on the address that the loader gave the image.
                let body = unsafe { (*(description as *const offload::Kernel)).host };
                self.regions.get_mut(&handle).ok_or_else(unknown)?.body = Some(body);
            }
            (Call::SetTeams, [teams, ..]) => lock(&self.device.team_settings).teams = teams as u64,
            (Call::SetThreadLimit, [limit, ..]) => {
                lock(&self.device.team_settings).thread_limit = limit as u64;
            }
            (Call::Write, [stream, address, size, ..]) => {
                // SAFETY: the program passes a stream of its own, as it would on the host.
                return unsafe { self.write(stream, address, size) }.map(usize::from);
            }
            // SAFETY: the program passes a block of the host's heap or null, as it would on the host.
            (Call::Allocate, [old, size, alignment, ..]) => unsafe {
                let block = match old {
                    0 => libc::memalign(alignment, size),
                    _ => libc::realloc(old as *mut _, size),
                };
                return Ok(block.addr());
            },
            // SAFETY: the same.
            (Call::Free, [block, ..]) => unsafe { libc::free(block as *mut _) },
            // SAFETY: the C library's generator has a lock.
            (Call::Random, _) => return Ok(unsafe { libc::rand() } as usize),
            // SAFETY: the same.
            (Call::Seed, [seed, ..]) => unsafe { libc::srand(seed as u32) },
            (Call::Execute, [handle, ..]) => {
                let mut region = self.regions.remove(&handle).ok_or_else(unknown)?;
                // SAFETY: the caller vouches for the kernel, which made the region.
                unsafe { region.run(self.device, &self.mailbox, &self.originals) }
                    .map_err(|error| error.at(region.location))?;
            }
        }
        Ok(0)
    }

    /// Returns whether it wrote the bytes.
    ///
    /// # Safety
    /// `stream` must be [`STANDARD_ERROR`], or an open `FILE`.
    unsafe fn write(&self, stream: usize, address: usize, size: usize) -> Result<bool> {
        // SAFETY: the C library keeps these two variables valid.
        let (output, error) = unsafe { (stdout, stderr) };
        let stream = if stream as u64 == STANDARD_ERROR { error } else { stream as *mut _ };
        if stream == output {
            return Ok(false);
        }
        let mut bytes = vec![0; size];
        self.mailbox.read(&mut bytes, address)?;
        // SAFETY: the caller vouches for the stream.
        unsafe { libc::fwrite(bytes.as_ptr().cast(), 1, size, stream) };
        Ok(true)
    }
}

impl Region {
    /// # Safety
    /// As for [`Device::serve_during`].
    unsafe fn run(
        &mut self,
        device: &Device,
        memory: &dyn DeviceMemory,
        originals: &Table,
    ) -> Result<()> {
        let Region { location, items, arguments, body } = self;
        let body = body.ok_or_else(|| Error::new("the target region has no code"))?;
        if device.has_unified_memory() {
            let message = "reverse offload is not supported with `unified_shared_memory`";
            return Err(Error::new(message));
        }
        let threads = device.shared.program.host_threads;
        let threads = threads.ok_or_else(|| Error::new("the program has no code for the host"))?;
        let listed = items.len();
        let bindings: Vec<_> = arguments.iter().map(|it| it.bind(items, listed)).collect();
        let mut environment = Environment::new(device, memory, *location);
        // SAFETY: the caller vouches for the host's storage, and the arguments are the body's.
        unsafe {
            environment.enter(items, originals)?;
            let value = |(argument, binding): (&mut Argument, _)| {
                argument.parameter(environment.table(), items, binding)
            };
            let values: Vec<_> = arguments.iter_mut().zip(bindings).map(value).collect();
            arguments.iter().zip(&values).try_for_each(|(it, &value)| check_pointer(it, value))?;
            (threads.run_for_device)(*location, &|| body(values.as_ptr()));
            environment.exit(items)
        }
    }
}

/// Refuses a pointer that is to be followed on the host, and leads to memory that only the device has.
fn check_pointer(argument: &Argument, value: u64) -> Result<()> {
    let address = value as usize;
    let is_usable = address == 0
        || [address, address.wrapping_sub(1)].into_iter().any(host_memory::is_readable);
    if argument.passing != Passing::Pointer || value != argument.value || is_usable {
        return Ok(());
    }
    let name = argument.name.to_string_lossy();
    Err(Error::new(format!("`{name}` holds an address of the device, which means nothing on the host")).help(
        format!("map what it points to, as in `map(to: {name}[:length])`, or pass the value with `firstprivate`"),
    ))
}
