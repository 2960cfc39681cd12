//! The devices of a process, by their OpenMP numbers.

use crate::check::Checker;
use crate::device::Shared;
use crate::overruns::Overruns;
use crate::profile::Profiler;
use crate::progress::Progress;
use crate::settings::{OffloadPolicy, ProfileSettings};
use crate::{Device, DeviceKind, Error, Observer, Program, Result, Settings, discovery};
use std::sync::{Arc, OnceLock};

/// `omp_initial_device`
const INITIAL_DEVICE: i64 = -1;
/// `omp_invalid_device`
pub const INVALID_DEVICE: i64 = -2;

pub struct Runtime {
    shared: Arc<Shared>,
    /// Each is opened when it is first used, since a context takes time and device memory.
    devices: Vec<(warpline_cuda::Device, OnceLock<Result<Device>>)>,
}

impl Runtime {
    pub fn new(settings: Settings, program: Arc<Program>) -> Result<Self> {
        let found = discovery::select(&settings)?;
        let is_simulated = settings.device_kind == DeviceKind::Simulator;
        let mut observers: Vec<Box<dyn Observer>> = Vec::new();
        if let Some(path) = settings.findings.as_ref().filter(|_| is_simulated) {
            observers.push(Box::new(Overruns::default()));
            observers.push(Box::new(Checker::start(path)?));
        }
        if settings.profile != ProfileSettings::default() {
            let name = found.first().map_or(Ok("the host".to_owned()), |first| first.name())?;
            observers.push(Box::new(Profiler::new(settings.profile.clone(), name, is_simulated)));
        }
        if !observers.is_empty()
            && let Some(progress) = Progress::on_terminal()
        {
            observers.insert(0, Box::new(progress));
        }
        let shared =
            Shared { settings, program, observers, is_simulated, device_count: found.len() };
        let devices = found.into_iter().map(|device| (device, OnceLock::new())).collect();
        Ok(Self { shared: Arc::new(shared), devices })
    }

    /// The number of devices, which is also the host's device number.
    pub fn device_count(&self) -> usize {
        self.devices.len()
    }

    /// A name for a device that does not depend on which others are visible.
    pub fn identifier(&self, number: usize) -> Result<String> {
        Ok(if self.has_gpus() { self.devices[number].0.uuid()? } else { "cpu".into() })
    }

    /// Whether its devices, if it has any, are real or simulated GPUs.
    pub fn has_gpus(&self) -> bool {
        self.shared.settings.device_kind != DeviceKind::Cpu
    }

    pub fn is_host(&self, number: i64) -> bool {
        number == INITIAL_DEVICE || number == self.devices.len() as i64
    }

    /// Whether a number stands for a device or for the host.
    pub fn is_valid(&self, number: i64) -> bool {
        (INITIAL_DEVICE..=self.devices.len() as i64).contains(&number)
    }

    pub fn is_offload_mandatory(&self) -> bool {
        self.shared.settings.offload == OffloadPolicy::Mandatory
    }

    /// The device with a number, ready for use, or `None` for the host.
    pub fn device(&self, number: i64) -> Result<Option<&Device>> {
        let is_disabled = self.shared.settings.offload == OffloadPolicy::Disabled;
        if self.is_host(number) || (is_disabled && number >= 0) {
            return Ok(None);
        }
        let slot = usize::try_from(number).ok().and_then(|index| self.devices.get(index));
        let Some((found, opened)) = slot else { return Err(self.no_such_device(number)) };
        let opened = opened.get_or_init(|| {
            Device::open(number as usize, *found, self.shared.clone())
                .map_err(|error| Error::driver(format_args!("cannot open device {number}"), &error))
        });
        let device = opened.as_ref().map_err(Clone::clone)?;
        device.catch_up()?;
        Ok(Some(device))
    }

    /// As [`Runtime::device`], for a directive that has no `device` clause.
    pub fn default_device(&self, number: i64) -> Result<Option<&Device>> {
        if self.devices.is_empty() && self.is_offload_mandatory() && number != INITIAL_DEVICE {
            return Err(Error::new("OMP_TARGET_OFFLOAD is `mandatory`, but there is no device")
                .help("`warpline devices` says why; WARPLINE_DEVICE=sim selects the simulator"));
        }
        self.device(number).map_err(|error| match self.is_valid(number) {
            true => error,
            false => error.note("OMP_DEFAULT_DEVICE or `omp_set_default_device` chose it"),
        })
    }

    /// The devices that the program has used.
    pub fn open_devices(&self) -> impl Iterator<Item = &Device> {
        self.devices.iter().filter_map(|(_, opened)| opened.get()?.as_ref().ok())
    }

    /// Lets the observers report, as the program ends or is stopped by an error.
    pub fn finish(&self, has_failed: bool) -> Result<()> {
        let devices: Vec<_> = self.open_devices().collect();
        self.shared.observers.iter().try_for_each(|observer| observer.finish(&devices, has_failed))
    }

    fn no_such_device(&self, number: i64) -> Error {
        let error = match number {
            INVALID_DEVICE => Error::new("the device number is `omp_invalid_device`"),
            _ => Error::new(format!("there is no device {number}")),
        };
        error.note(match self.devices.len() {
            0 => "there are no devices, and the host is number 0".to_owned(),
            1 => "the only device is number 0, and the host is number 1".to_owned(),
            count => format!("the devices are 0 to {}, and the host is number {count}", count - 1),
        })
    }
}
