//! Streams and events. All work is done by the time that it could be waited for.

use std::ffi::c_void;

use super::Out;
use crate::device::{self, Handle};
use crate::order;
use crate::status::{Status, require};

const EVENT_DISABLE_TIMING: u32 = 2;

export! {
    fn cudaStreamCreate(stream: Out<Handle>) {
        stream.set(device::create_stream(0, 0)?)
    }
    fn cudaStreamCreateWithFlags(stream: Out<Handle>, flags: u32) {
        stream.set(device::create_stream(flags, 0)?)
    }
    fn cudaStreamCreateWithPriority(stream: Out<Handle>, flags: u32, priority: i32) {
        stream.set(device::create_stream(flags, priority)?)
    }
    fn cudaStreamDestroy(stream: Handle) {
        device::destroy_stream(stream)
    }
    fn cudaStreamSynchronize | cudaStreamSynchronize_ptsz | cudaStreamQuery | cudaStreamQuery_ptsz(
        stream: Handle
    ) {
        order::stream_awaited(stream);
        device::wait_for(stream)
    }
    fn cudaStreamWaitEvent | cudaStreamWaitEvent_ptsz(stream: Handle, event: Handle) {
        order::event_awaited_by(stream, event);
        device::event(event).and(device::wait_for(stream))
    }
    fn cudaStreamGetFlags | cudaStreamGetFlags_ptsz(stream: Handle, flags: Out<u32>) {
        flags.set(device::queue(stream)?.flags)
    }
    fn cudaStreamGetPriority | cudaStreamGetPriority_ptsz(stream: Handle, priority: Out<i32>) {
        priority.set(device::queue(stream)?.priority)
    }
    fn cudaStreamGetDevice | cudaStreamGetDevice_ptsz(stream: Handle, number: Out<i32>) {
        number.set(device::queue(stream)?.device as i32)
    }
    fn cudaStreamIsCapturing | cudaStreamIsCapturing_ptsz(stream: Handle, capture: Out<u32>) {
        device::queue(stream)?;
        capture.set(0)
    }
    fn cudaDeviceGetStreamPriorityRange(least: Out<i32>, greatest: Out<i32>) {
        least.set_if_wanted(0);
        greatest.set_if_wanted(0);
        Ok(())
    }
    fn cudaLaunchHostFunc | cudaLaunchHostFunc_ptsz(
        stream: Handle, function: Option<extern "C" fn(*mut c_void)>, data: *mut c_void
    ) {
        device::wait_for(stream)?;
        // The program may wait for it in any way.
        order::stream_awaited(stream);
        function.ok_or(Status::INVALID_VALUE)?(data);
        Ok(())
    }
    fn cudaStreamAddCallback | cudaStreamAddCallback_ptsz(
        stream: Handle, function: Option<extern "C" fn(Handle, Status, *mut c_void)>, data: *mut c_void
    ) {
        device::wait_for(stream)?;
        order::stream_awaited(stream);
        function.ok_or(Status::INVALID_VALUE)?(stream, Status::SUCCESS, data);
        Ok(())
    }

    fn cudaEventCreate(event: Out<Handle>) {
        event.set(device::create_event(true))
    }
    fn cudaEventCreateWithFlags(event: Out<Handle>, flags: u32) {
        event.set(device::create_event(flags & EVENT_DISABLE_TIMING == 0))
    }
    fn cudaEventDestroy(event: Handle) {
        device::destroy_event(event)
    }
    fn cudaEventRecord | cudaEventRecord_ptsz | cudaEventRecordWithFlags
        | cudaEventRecordWithFlags_ptsz(event: Handle, stream: Handle) {
        device::wait_for(stream)?;
        order::recorded(event, stream);
        device::record_event(event)
    }
    fn cudaEventSynchronize | cudaEventQuery(event: Handle) {
        order::event_awaited(event);
        device::event(event).and(device::wait_for(Handle::DEFAULT_STREAM))
    }
    fn cudaEventElapsedTime | cudaEventElapsedTime_v2(milliseconds: Out<f32>, start: Handle, end: Handle) {
        let (start, end) = (device::event(start)?, device::event(end)?);
        require(start.is_timed && end.is_timed, Status::INVALID_HANDLE)?;
        let (start, end) = start.recorded.zip(end.recorded).ok_or(Status::INVALID_HANDLE)?;
        milliseconds.set(1e3 * ((end - start).as_secs_f32() - (start - end).as_secs_f32()))
    }
}
