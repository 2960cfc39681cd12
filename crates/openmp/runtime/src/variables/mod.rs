//! The storage of global variables on one device.
//!
//! Each image has storage for the variables that it names. The first to be loaded is a variable's
//! *home*, and later images are redirected to it. Under unified shared memory the home is the host's.
//!
//! Code can reach constant memory only in its own image, and cannot write it. So a variable there is
//! not redirected but *mirrored*: unless it is the home, it is filled from that before each launch.

mod redirect;

use crate::data::{JUNK, Lifetime, Mapping};
use crate::program::Binaries;
use crate::{Device, Error, GlobalVariable, Location, Result, host_memory, lock};
use std::collections::{BTreeMap, HashMap};
use std::ffi::CString;
use std::ops::Range;
use warpline_abi::image::{PROCESS_WIDE_SUFFIX, UnwrittenVariable, ptx_name};
use warpline_abi::markers::Declaration;
use warpline_cuda::{Buffer, Global, Module, Stream};
use warpline_sim::check::Shape;

const DECLARE_TARGET: Location<'static> = Location::Routine("its `declare target` directive");

/// What tells a variable from all others in the process.
#[derive(Clone, PartialEq, Eq, Hash)]
enum Identity {
    /// The address of the host's.
    Host(usize),
    /// The PTX declaration of one that the host does not know.
    Device(String),
}

/// It lasts while any binary that declares the variable is loaded.
struct Home {
    address: u64,
    is_constant: bool,
    /// The serial numbers of binaries.
    made_by: u64,
    declared_by: Vec<u64>,
    _module: Option<Module>,
    _buffer: Option<Buffer>,
}

#[derive(Default)]
pub(crate) struct Homes(HashMap<Identity, Home>);

/// A variable's copy in an image's constant memory.
pub(crate) struct Mirror {
    address: u64,
    host: Range<usize>,
    /// The binary whose image holds it.
    serial: u64,
}

/// A variable that has storage in the image that is being loaded.
struct Own<'a> {
    identity: Identity,
    global: Option<&'a GlobalVariable>,
    is_constant: bool,
    unwritten: Option<&'a UnwrittenVariable>,
}

/// The variables of an image that is about to be loaded.
pub(crate) struct ImageVariables<'a> {
    ptx: &'a str,
    /// By name: those that are to live in the image.
    own: BTreeMap<&'a str, Own<'a>>,
    /// By name: the homes of the others.
    elsewhere: BTreeMap<&'a str, u64>,
}

impl ImageVariables<'_> {
    /// The PTX to load in place of the image's, if any variable lies elsewhere.
    pub(crate) fn redirected_code(&self) -> Option<CString> {
        let text =
            (!self.elsewhere.is_empty()).then(|| redirect::redirect(self.ptx, &self.elsewhere))?;
        Some(CString::new(text).expect("an image ends at its first NUL"))
    }
}

fn address_in(module: &Module, name: &str) -> Result<u64> {
    let found = module.global(&CString::new(name).unwrap_or_default())?;
    Ok(found
        .ok_or_else(|| Error::new(format!("the device code has no variable `{name}`")))?
        .address)
}

impl Device {
    /// Sorts the variables of an image of the binary with this serial number and these globals.
    pub(crate) fn survey_variables<'a>(
        &self,
        homes: &mut Homes,
        serial: u64,
        globals: &'a [GlobalVariable],
        ptx: &'a str,
        unwritten: &'a [UnwrittenVariable],
    ) -> ImageVariables<'a> {
        let sized = globals.iter().filter(|global| !global.host.is_empty());
        let by_name: HashMap<_, _> = sized.map(|it| (ptx_name(it.symbol.to_bytes()), it)).collect();
        let unwritten: HashMap<_, _> = unwritten.iter().map(|it| (&*it.name, it)).collect();
        let mut variables =
            ImageVariables { ptx, own: BTreeMap::new(), elsewhere: BTreeMap::new() };
        for (name, declared) in redirect::declarations(ptx) {
            let global = by_name.get(name).copied();
            let identity = match global {
                Some(global) => Identity::Host(global.host.start),
                None if name.ends_with(PROCESS_WIDE_SUFFIX) => {
                    Identity::Device(declared.head.to_owned())
                }
                None => continue,
            };
            let (is_constant, unwritten) = (declared.is_constant, unwritten.get(name).copied());
            if let (Some(global), None) = (global, unwritten) {
                lock(&self.table).expose(global.host.start);
            }
            let home = match (global, homes.0.get_mut(&identity).filter(|it| !it.is_constant)) {
                _ if is_constant => None,
                (Some(global), _) if global.kind == Declaration::HostValue => None,
                (Some(global), _) if self.has_unified_memory() => Some(global.host.start as u64),
                (_, home) => home.map(|home| {
                    home.declared_by.push(serial);
                    home.address
                }),
            };
            match home {
                Some(address) => _ = variables.elsewhere.insert(name, address),
                None => {
                    _ = variables.own.insert(name, Own { identity, global, is_constant, unwritten })
                }
            }
        }
        variables
    }

    /// Gives the variables of a loaded image their places and, through `construct`, their values.
    pub(crate) fn place_variables(
        &self,
        homes: &mut Homes,
        serial: u64,
        variables: ImageVariables<'_>,
        module: &Module,
        construct: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        for (name, own) in variables.own {
            self.place_own(homes, serial, own, module, address_in(module, name)?)?;
        }
        let point = |name: &str, home: u64| -> Result<()> {
            let holder = address_in(module, &redirect::holder_of(name))?;
            Ok(self.take_queue()?.stream.write(holder, &home.to_ne_bytes())?)
        };
        let point_at_homes =
            || variables.elsewhere.iter().try_for_each(|(name, &home)| point(name, home));
        if !self.has_unified_memory() {
            point_at_homes()?;
            return construct();
        }
        // The host has constructed its own, so the constructors get the image's to work on.
        variables.elsewhere.keys().try_for_each(|name| point(name, address_in(module, name)?))?;
        construct()?;
        point_at_homes()
    }

    fn place_own(
        &self,
        homes: &mut Homes,
        serial: u64,
        own: Own<'_>,
        module: &Module,
        address: u64,
    ) -> Result<()> {
        let Own { identity, global, is_constant, unwritten } = own;
        let (declared_by, _module) = (vec![serial], Some(module.clone()));
        let mut home =
            Home { address, is_constant, made_by: serial, declared_by, _module, _buffer: None };
        if let Some(global) = global {
            let mirror = |address, serial| {
                lock(&self.mirrors).push(Mirror { address, host: global.host.clone(), serial })
            };
            match homes.0.get_mut(&identity) {
                _ if global.kind == Declaration::HostValue => {
                    return self.send_value(global, address);
                }
                None if !self.has_unified_memory() => {
                    self.make_present(global, address);
                    if let Some(it) = unwritten.filter(|_| !self.is_checked()) {
                        let queue = self.take_queue()?;
                        let read = |bytes: &mut [u8]| Ok(queue.stream.read(bytes, address)?);
                        let start = global.host.start;
                        lock(&self.table).follow_variable(start, it.is_undefined, read)?;
                    }
                }
                // This image may write it, so the home moves here from constant memory.
                Some(earlier) if !is_constant => {
                    self.copy_within([(address, earlier.address)].into_iter(), global.host.len())?;
                    mirror(earlier.address, earlier.made_by);
                    lock(&self.table).move_variable(global.host.start, address);
                    home.declared_by.append(&mut earlier.declared_by);
                }
                earlier => {
                    earlier.into_iter().for_each(|it| it.declared_by.push(serial));
                    mirror(address, serial);
                    return Ok(());
                }
            }
        }
        homes.0.insert(identity, home);
        Ok(())
    }

    /// Queues the filling of every mirror.
    pub(crate) fn fill_mirrors(&self, stream: &Stream) -> Result<()> {
        for Mirror { address, host, .. } in &*lock(&self.mirrors) {
            let home = lock(&self.table).containing(host.start).map(|it| it.translate(host.start));
            match home {
                Some(home) => stream.start_copy(*address, home, host.len())?,
                None if self.has_unified_memory() => {
                    // SAFETY: a registered variable is readable, and one with no size has no mirror.
                    stream.write(*address, unsafe { host_memory::bytes(host) })?
                }
                None => {}
            }
        }
        Ok(())
    }

    /// Gives storage to the globals that no image has. They can still be updated, and reached by a pointer.
    /// The CPU device has no image, and finds them in its copies of the binaries.
    pub(crate) fn place_the_rest(
        &self,
        homes: &mut Homes,
        serial: u64,
        globals: &[GlobalVariable],
    ) -> Result<()> {
        // In the copy, the loader has made such a value lead to the copy's own symbol.
        for global in globals.iter().filter(|it| it.kind == Declaration::HostValue) {
            let copied = self.cpu.as_ref().and_then(|cpu| cpu.copies.address_of(global.host.start));
            copied.into_iter().try_for_each(|address| self.send_value(global, address))?;
        }
        let has_storage =
            |it: &&GlobalVariable| !it.host.is_empty() && it.kind != Declaration::HostValue;
        for global in globals.iter().filter(has_storage).filter(|_| !self.has_unified_memory()) {
            let identity = Identity::Host(global.host.start);
            if let Some(home) = homes.0.get_mut(&identity) {
                home.declared_by.push(serial);
                continue;
            }
            let copied = self.cpu.as_ref().and_then(|cpu| cpu.copies.address_of(global.host.start));
            let is_constant = || host_memory::Constants::default().hold(global.host.start);
            let (address, _buffer) = match copied {
                Some(address) if global.kind == Declaration::Link && !is_constant() => {
                    self.take_queue()?.stream.start_fill(address, JUNK, global.host.len())?;
                    (address, None)
                }
                Some(address) => (address, None),
                None => {
                    let buffer = self.context.allocate(global.host.len())?;
                    self.send_value(global, buffer.address())?;
                    (buffer.address(), Some(buffer))
                }
            };
            self.make_present(global, address);
            homes.0.insert(
                identity,
                Home {
                    address,
                    is_constant: false,
                    made_by: serial,
                    declared_by: vec![serial],
                    _module: None,
                    _buffer,
                },
            );
        }
        Ok(())
    }

    /// Releases the variables that none of these binaries declares.
    pub(crate) fn forget_variables(&self, homes: &mut Homes, binaries: &Binaries) {
        lock(&self.mirrors).retain(|mirror| binaries.contains_key(&mirror.serial));
        homes.0.retain(|identity, home| {
            home.declared_by.retain(|serial| binaries.contains_key(serial));
            if let (&Identity::Host(host), true) = (identity, home.declared_by.is_empty()) {
                let mut table = lock(&self.table);
                table.link_storage.remove(&host);
                self.unmap(&mut table, host, Location::Routine("dlclose"));
            }
            !home.declared_by.is_empty()
        });
    }

    fn make_present(&self, global: &GlobalVariable, address: u64) {
        let mut table = lock(&self.table);
        if global.kind == Declaration::Link {
            table
                .link_storage
                .insert(global.host.start, Global { address, size: global.host.len() });
        } else if table.overlapping(global.host.clone()).next().is_none() {
            let name = Shape::split_symbol(&global.name.to_string_lossy()).0.to_owned();
            let mapping =
                Mapping::new(global.host.clone(), address, Lifetime::Global, name, DECLARE_TARGET);
            for observer in self.observers() {
                observer.mapped(self, &mapping, &[], DECLARE_TARGET);
            }
            table.insert(mapping);
        }
    }

    fn send_value(&self, global: &GlobalVariable, address: u64) -> Result<()> {
        // SAFETY: a registered variable is readable, and the caller has checked that it has a size.
        let value = unsafe { host_memory::bytes(&global.host) };
        Ok(self.take_queue()?.stream.write(address, value)?)
    }
}
