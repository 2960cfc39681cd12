//! Running a target region on the CPU device: map, call its code in the device's copy, unmap.

use super::Cpu;
use crate::data::{Scope, Ticket};
use crate::launch::{Region, expose_written};
use crate::{Device, Error, Launch, Result, Shape, lock};

impl Device {
    /// # Safety
    /// As for [`Device::run`].
    pub(crate) unsafe fn run_on_cpu(&self, cpu: &Cpu, mut region: Region<'_>) -> Result<()> {
        let mut body = region.body.ok_or_else(|| Error::new("the target region has no code"))?;
        if !self.has_unified_memory() {
            body = cpu.copies.code_of(body)?;
        }
        let bindings = region.bind()?;
        let (location, items) = (region.location, &mut *region.items);
        let mut table = self.table_for(items, Ticket::default());
        // SAFETY: the caller vouches for the items.
        let mut entered = unsafe { self.enter(&mut table, items, Scope::Kernel, location) }?;
        if let Some(read_only) = cpu.read_only_arguments(region.kernel) {
            expose_written(&mut table, read_only, &region, &bindings);
        }
        let items = &*region.items;
        let arguments = region.arguments.iter_mut().zip(bindings);
        let mut parameters: Vec<_> =
            arguments.map(|(it, binding)| it.parameter(&table, items, binding)).collect();
        drop(table);
        // SAFETY: the caller vouches for the items.
        unsafe { self.transfer(std::mem::take(&mut entered.transfers), location) }?;
        self.settle(&mut lock(&self.table), &entered.busy);

        let _watched = self.trap_strays(cpu, &region, &mut parameters);
        let owned = || region.arguments.iter().filter(|it| it.modifiers.owned).map(|it| it.address);
        lock(&cpu.private_objects).extend(owned());
        // SAFETY: the caller vouches that these are its arguments.
        let call = || unsafe { body(parameters.as_ptr()) };
        self.observe(&region, &parameters, || {
            (cpu.threads.run)(location, &region.wishes, Some(self.number()), &call)
        })?;
        lock(&cpu.private_objects).retain(|&address| owned().all(|it| it != address));
        // SAFETY: the caller vouches for the items.
        unsafe { self.exit_data(region.items, Scope::Kernel, Some(&entered), location) }
    }

    fn observe(&self, region: &Region<'_>, parameters: &[u64], run: impl FnOnce()) -> Result<()> {
        if self.observers().is_empty() {
            run();
            return Ok(());
        }
        let launch = Launch {
            location: region.location,
            kernel: &region.kernel.name.to_string_lossy(),
            // The code itself decides.
            shape: Shape { teams: 0, threads: 0 },
            team_memory: region.wishes.team_memory,
            arguments: region.arguments,
            parameters,
        };
        let (stream, observers) = (&self.take_queue()?.stream, || self.observers().iter());
        observers().try_for_each(|it| it.before_launch(self, stream, &launch))?;
        run();
        observers().try_for_each(|it| it.launch_queued(self, stream, &launch))?;
        observers().try_for_each(|it| it.after_launch(self, stream, &launch))
    }
}
