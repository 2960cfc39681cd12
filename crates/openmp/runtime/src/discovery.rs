//! Finding devices, and saying why one is not there.

use crate::{Bytes, DeviceKind, Error, Result, Settings};
use std::fmt::Write;
use warpline_cuda::{Device, Driver, LoadError, sys};

/// The oldest architecture that Warpline's PTX runs on.
const OLDEST_ARCHITECTURE: u32 = 70;
/// The oldest CUDA release whose driver compiles Warpline's PTX.
const OLDEST_DRIVER: (u32, u32) = (11, 3);

/// Why there is no GPU to use.
struct Absence {
    reason: String,
    remedy: &'static str,
    /// There is no driver or no GPU at all, as opposed to one that does not work.
    is_ordinary: bool,
}

impl From<warpline_cuda::Error> for Absence {
    fn from(error: warpline_cuda::Error) -> Self {
        let remedy = match error.status {
            sys::CUDA_ERROR_NO_DEVICE => "check `nvidia-smi` and CUDA_VISIBLE_DEVICES",
            sys::CUDA_ERROR_STUB_LIBRARY => "take the toolkit's stubs folder off LD_LIBRARY_PATH",
            sys::CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => "reboot, to finish the driver's update",
            _ => "check that `nvidia-smi` works",
        };
        let is_ordinary =
            matches!(error.status, sys::CUDA_ERROR_NO_DEVICE | sys::CUDA_ERROR_STUB_LIBRARY);
        Self { reason: error.to_string(), remedy, is_ordinary }
    }
}

const UPDATE_DRIVER: &str = "install NVIDIA's driver, release 465 or later";

fn find_gpus() -> std::result::Result<(Driver, Vec<Device>), Absence> {
    let driver = Driver::load().map_err(|error| match error {
        LoadError::Initialisation(error) => error.into(),
        LoadError::NoLibrary(_) => Absence {
            reason: error.to_string(),
            remedy: "install NVIDIA's driver, and in a container pass the GPU in; no toolkit is needed",
            is_ordinary: true,
        },
        LoadError::MissingFunction(_) => {
            Absence { reason: error.to_string(), remedy: UPDATE_DRIVER, is_ordinary: false }
        }
    })?;
    let (major, minor) = driver.version()?;
    if (major, minor) < OLDEST_DRIVER {
        let reason = format!("the NVIDIA driver is too old: it supports CUDA {major}.{minor}");
        return Err(Absence { reason, remedy: UPDATE_DRIVER, is_ordinary: false });
    }
    let mut usable = Vec::new();
    let mut absence = Absence::from(warpline_cuda::Error {
        call: "cuDeviceGetCount",
        status: sys::CUDA_ERROR_NO_DEVICE,
        detail: None,
    });
    for device in driver.devices()? {
        match device.compute_capability()? {
            OLDEST_ARCHITECTURE.. => usable.push(device),
            architecture => {
                absence = Absence {
                    reason: format!("{} is too old: it is sm_{architecture}", device.name()?),
                    remedy: "use a GPU of sm_70 (Volta) or later",
                    is_ordinary: false,
                };
            }
        }
    }
    if usable.is_empty() { Err(absence) } else { Ok((driver, usable)) }
}

fn find_simulated() -> warpline_cuda::Result<Vec<Device>> {
    warpline_sim::driver()?.devices()
}

/// The devices that the settings select.
pub(crate) fn select(settings: &Settings) -> Result<Vec<Device>> {
    if settings.offload == crate::settings::OffloadPolicy::Disabled {
        return Ok(Vec::new());
    }
    match settings.device_kind {
        DeviceKind::Host => Ok(Vec::new()),
        DeviceKind::Cpu => Ok(crate::cpu::find()?),
        DeviceKind::Simulator => {
            find_simulated().map_err(|error| Error::driver("cannot start the simulator", &error))
        }
        kind => match find_gpus() {
            Ok((_, devices)) => Ok(devices),
            Err(Absence { reason, remedy, .. }) if kind == DeviceKind::Cuda => {
                Err(Error::new(format!("WARPLINE_DEVICE is `cuda`, but {reason}")).help(remedy))
            }
            Err(Absence { reason, remedy, is_ordinary }) => {
                if !is_ordinary {
                    eprintln!("warpline: warning: running on the host: {reason}\n  help: {remedy}");
                }
                Ok(Vec::new())
            }
        },
    }
}

/// The name of the first usable GPU, or why there is none.
pub fn probe_cuda() -> std::result::Result<String, String> {
    let (_, devices) = find_gpus().map_err(|absence| absence.reason)?;
    devices[0].name().map_err(|error| error.to_string())
}

/// The text of `warpline devices`: each kind of device, and for one that is missing, what to do.
pub fn describe_devices() -> String {
    let mut text = String::new();
    let mut line = |kind: &str, description: &str| {
        let _ = writeln!(text, "{kind:<7} {description}");
    };
    match find_gpus() {
        Ok((driver, devices)) => {
            let (major, minor) = driver.version().unwrap_or_default();
            for (number, device) in devices.iter().enumerate() {
                let description = describe(device).unwrap_or_else(|error| error.to_string());
                let description = format!("{description}, driver for CUDA {major}.{minor}");
                line(&format!("cuda {number}"), &description);
            }
        }
        Err(Absence { reason, remedy, .. }) => {
            line("cuda", &format!("not found: {reason}"));
            line("", &format!("help: {remedy}"));
        }
    }
    match find_simulated() {
        Ok(devices) => devices.iter().enumerate().for_each(|(number, device)| {
            let description = describe(device).unwrap_or_else(|error| error.to_string());
            line(&format!("sim {number}"), &description);
        }),
        Err(error) => line("sim", &format!("not found: {error}")),
    }
    let cores = std::thread::available_parallelism().map_or(1, usize::from);
    line("cpu 0", "the host's cores, as a device with its own memory");
    line("host", &format!("{cores} hardware threads"));
    text
}

fn describe(device: &Device) -> warpline_cuda::Result<String> {
    Ok(format!(
        "{}, sm_{}, {} multiprocessors, {}",
        device.name()?,
        device.compute_capability()?,
        device.attribute(sys::CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT)?,
        Bytes(device.total_memory()?)
    ))
}
