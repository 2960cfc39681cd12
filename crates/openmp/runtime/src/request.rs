//! One device directive, gathered clause by clause and then carried out.

use crate::data::Scope;
use crate::launch::{InFlight, Region, Turn};
use crate::{
    Argument, Body, Device, Error, Item, KernelName, Location, Result, Wishes, lock, reverse,
};
use warpline_abi::offload::{Action, Passing};

pub struct Request {
    pub action: Action,
    pub location: Location<'static>,
    pub arguments: Vec<Argument>,
    pub wishes: Wishes,
    pub kernel: Option<KernelName>,
    /// The kernel's version for the host, which the CPU device runs too.
    pub body: Option<Body>,
    items: Vec<Item<'static>>,
    /// The components that a target region names, which are only checked.
    used: Vec<Item<'static>>,
    /// Where the last item and its repetitions start.
    last_item: usize,
}

impl Request {
    pub fn new(action: Action, location: Location<'static>) -> Self {
        Self {
            action,
            location,
            arguments: Vec::new(),
            wishes: Wishes::default(),
            kernel: None,
            body: None,
            items: Vec::new(),
            used: Vec::new(),
            last_item: 0,
        }
    }

    pub fn add_item(&mut self, item: Item<'static>) {
        if item.modifiers.used {
            return self.used.push(item);
        }
        self.last_item = self.items.len();
        self.items.push(item);
    }

    fn check_items(&self, device: &Device) -> Result<()> {
        self.items.iter().try_for_each(Item::check_bounds)?;
        match self.used.is_empty() {
            true => Ok(()),
            false => lock(&device.table).check_members(&self.items, &self.used),
        }
    }

    /// Makes the last item, with any repetitions it has, into `count` of them, `stride` bytes apart.
    pub fn repeat_item(&mut self, count: usize, stride: usize) -> Result<()> {
        let pattern = self.items.split_off(self.last_item);
        let Some(first) = pattern.first() else { return Ok(()) };
        if (count as isize) < 0 {
            let message = format!("{} has a negative length", first.quoted());
            return Err(Error::new(message).at(self.location));
        }
        if let [whole] = pattern[..]
            && whole.size == stride
        {
            self.items.push(Item { size: stride.saturating_mul(count), ..whole });
            return Ok(());
        }
        self.items.try_reserve(count.saturating_mul(pattern.len())).map_err(|_| {
            Error::new(format!("{} has too many elements", first.quoted())).at(self.location)
        })?;
        for offset in (0..count).map(|index| index.wrapping_mul(stride)) {
            let moved =
                |item: &Item<'static>| Item { begin: item.begin.wrapping_add(offset), ..*item };
            self.items.extend(pattern.iter().map(moved));
        }
        Ok(())
    }

    /// Carries out the directive, or the start of `target data`, and waits for it.
    ///
    /// # Safety
    /// Each item must be host memory that can be read, and written if it has `from` and is no
    /// constant. The arguments must be those that the kernel was compiled for.
    pub unsafe fn execute(&mut self, device: &Device) -> Result<()> {
        let Self { location, wishes, body, .. } = *self;
        self.check_items(device).map_err(|error| error.at(location))?;
        let (items, arguments) = (&mut self.items, &mut self.arguments);
        // SAFETY: the caller vouches for the items and the arguments.
        let result = unsafe {
            match (self.action, self.kernel) {
                (Action::Target, Some(kernel)) => {
                    device.run(Region { location, kernel, body, items, arguments, wishes })
                }
                (Action::Target, None) => Err(Error::new("the target region has no kernel")),
                (Action::Data, _) => device.enter_data(items, Scope::Block, location),
                (Action::EnterData, _) => device.enter_data(items, Scope::Unstructured, location),
                (Action::ExitData, _) => {
                    device.exit_data(items, Scope::Unstructured, None, location)
                }
                (Action::Update, _) => device.update(items, location),
            }
        };
        result.map_err(|error| error.at(location))
    }

    /// Carries out a `target device(ancestor: 1)` that a region on the CPU device has met.
    ///
    /// # Safety
    /// Its items must be the device's memory, and the host's storage of what is mapped must be alive.
    pub unsafe fn execute_for_ancestor(&mut self, device: &Device) -> Result<()> {
        let (items, arguments) =
            (std::mem::take(&mut self.items), std::mem::take(&mut self.arguments));
        let region = reverse::Region { location: self.location, items, arguments, body: self.body };
        // SAFETY: the caller vouches for the region.
        unsafe { device.call_host_from_cpu(region) }
    }

    /// The addresses that a target region's kernel is given, as the host knows them.
    pub fn addresses(&self) -> Vec<usize> {
        let address = |argument: &Argument| match argument.passing {
            Passing::Address | Passing::DeviceAddress => Some(argument.address),
            Passing::Pointer | Passing::DevicePointer => Some(argument.value as usize),
            Passing::Unused | Passing::Value | Passing::Copy => None,
        };
        self.arguments.iter().filter_map(address).filter(|&it| it != 0).collect()
    }

    /// Queues the directive, unless that needs a wait. It can then still be executed.
    ///
    /// # Safety
    /// As for [`Request::execute`], until it is finished.
    pub(crate) unsafe fn start<'d>(
        &mut self,
        device: &'d Device,
        turn: Turn<'_>,
    ) -> Result<Option<InFlight<'d>>> {
        if !device.may_start_early() {
            return Ok(None);
        }
        let Self { location, wishes, body, .. } = *self;
        self.check_items(device)?;
        match (self.action, self.kernel) {
            (Action::Target, Some(kernel)) => {
                let (mut items, arguments) = (self.items.clone(), &mut self.arguments);
                let region =
                    Region { location, kernel, body, items: &mut items, arguments, wishes };
                // SAFETY: the caller vouches for the items and the arguments.
                let started = unsafe { device.start_region(region, turn) }?;
                Ok(started.inspect(|_| self.items = items))
            }
            // SAFETY: the caller vouches for the items.
            (Action::Update, _) => unsafe { device.start_update(&self.items, location, turn) },
            _ => Ok(None),
        }
    }

    /// Ends a `target data` region, or a target region that was started and whose kernel has ended.
    ///
    /// # Safety
    /// As for [`Request::execute`].
    pub unsafe fn end_data(&self, device: &Device) -> Result<()> {
        let scope = if self.action == Action::Target { Scope::Kernel } else { Scope::Block };
        // SAFETY: the caller vouches for the items.
        unsafe { device.exit_data(&self.items, scope, None, self.location) }
            .map_err(|error| error.at(self.location))
    }
}
