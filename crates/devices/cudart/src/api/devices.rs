//! Choosing a device, its properties and limits, and the last error.

use std::ffi::c_char;

use super::Out;
use crate::device::{self, Handle};
use crate::properties;
use crate::status::{LAST_ERROR, Status};

const VERSION: i32 = 12090;

export! {
    fn cudaGetDeviceCount(count: Out<i32>) {
        count.set(device::all().map_or(0, <[_]>::len) as i32)?;
        device::all().map(drop)
    }
    fn cudaGetDevice | cudaChooseDevice(number: Out<i32>) {
        device::all()?;
        number.set(device::CURRENT.get() as i32)
    }
    fn cudaSetDevice(number: i32) {
        device::numbered(number)?;
        device::CURRENT.set(number as usize);
        Ok(())
    }
    fn cudaInitDevice(number: i32) {
        device::numbered(number).map(drop)
    }
    fn cudaDeviceSynchronize | cudaThreadSynchronize() {
        crate::order::device_awaited();
        device::wait_for(Handle::DEFAULT_STREAM)
    }
    fn cudaDeviceReset | cudaThreadExit() {
        device::reset();
        Ok(())
    }
    fn cudaGetDeviceProperties_v2(structure: Out<[u8; properties::SIZE_12]>, number: i32) {
        structure.set(properties::all(device::numbered(number)?)?)
    }
    fn cudaGetDeviceProperties(structure: Out<[u8; properties::SIZE_13]>, number: i32) {
        structure.set(properties::all(device::numbered(number)?)?)
    }
    fn cudaDeviceGetAttribute(value: Out<u32>, attribute: u32, number: i32) {
        value.set(properties::attribute(device::numbered(number)?, attribute)?)
    }
    fn cudaDeviceSetLimit | cudaThreadSetLimit(limit: u32, value: usize) {
        Ok(device::current()?.context.set_limit(limit, value)?)
    }
    fn cudaDeviceGetLimit | cudaThreadGetLimit(value: Out<usize>, limit: u32) {
        value.set(device::current()?.context.limit(limit)?)
    }
    fn cudaDeviceCanAccessPeer(can: Out<i32>, number: i32, peer: i32) {
        device::numbered(number).and(device::numbered(peer))?;
        can.set(0)
    }
    fn cudaDeviceEnablePeerAccess | cudaDeviceDisablePeerAccess(peer: i32) {
        device::numbered(peer).and(Err(Status::NO_PEER_ACCESS))
    }
    fn cudaDeviceGetPCIBusId(text: Out<[u8; 13]>, room: i32, number: i32) {
        device::numbered(number)?;
        let name = format!("0000:{:02X}:00.0\0", number + 1).into_bytes().try_into().ok();
        text.set(name.filter(|_| room >= 13).ok_or(Status::INVALID_VALUE)?)
    }
    fn cudaDriverGetVersion | cudaRuntimeGetVersion(version: Out<i32>) {
        version.set(VERSION)
    }

    // Preferences for caches, scheduling and profilers, which a device is free to ignore.
    fn cudaSetDeviceFlags | cudaDeviceSetCacheConfig | cudaThreadSetCacheConfig
        | cudaDeviceSetSharedMemConfig | cudaCtxResetPersistingL2Cache | cudaProfilerStart
        | cudaProfilerStop | cudaStreamSetAttribute | cudaStreamSetAttribute_ptsz() {
        device::all().map(drop)
    }
    fn cudaGetDeviceFlags | cudaDeviceGetCacheConfig | cudaThreadGetCacheConfig
        | cudaDeviceGetSharedMemConfig(preference: Out<u32>) {
        preference.set(0)
    }
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetLastError() -> Status {
    LAST_ERROR.replace(Status::SUCCESS)
}

#[unsafe(no_mangle)]
extern "C" fn cudaPeekAtLastError() -> Status {
    LAST_ERROR.get()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorName(status: Status) -> *const c_char {
    status.describe().0.as_ptr()
}

#[unsafe(no_mangle)]
extern "C" fn cudaGetErrorString(status: Status) -> *const c_char {
    status.describe().1.as_ptr()
}
