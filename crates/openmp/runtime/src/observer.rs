//! The one place where the profiler and the checker see what the runtime does.

use crate::{Device, Item, Launch, Location, Mapping, Result, Transfer};
use warpline_cuda::Stream;

/// A copy that a directive or a routine makes.
pub struct Copying<'a> {
    pub device: &'a Device,
    pub stream: &'a Stream,
    pub transfer: &'a Transfer<'a>,
    pub location: Location<'a>,
}

/// While there is an observer, every copy and launch is waited for on its own: the stream is idle
/// when a `before_` or an `after_` method is called.
#[allow(unused_variables)]
pub trait Observer: Send + Sync {
    /// A mapping was made, for `items` if a directive made it. The table is locked.
    fn mapped(
        &self,
        device: &Device,
        mapping: &Mapping,
        items: &[Item<'_>],
        location: Location<'_>,
    ) {
    }

    /// A mapping's storage is about to be released. The table is locked.
    fn unmapping(&self, device: &Device, mapping: &Mapping, location: Location<'_>) {}

    fn before_copy(&self, copy: &Copying<'_>) -> Result<()> {
        Ok(())
    }

    fn after_copy(&self, copy: &Copying<'_>) -> Result<()> {
        Ok(())
    }

    /// A running kernel has made a copy for reverse offload.
    fn copied_by_kernel(&self, transfer: &Transfer<'_>, location: Location<'_>) -> Result<()> {
        Ok(())
    }

    fn before_launch(&self, device: &Device, stream: &Stream, launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }

    /// The kernel is queued, and has not been waited for.
    fn launch_queued(&self, device: &Device, stream: &Stream, launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }

    /// The kernel has ended without a fault.
    fn after_launch(&self, device: &Device, stream: &Stream, launch: &Launch<'_>) -> Result<()> {
        Ok(())
    }

    /// The program is ending, and NVIDIA's driver may be gone already.
    fn finish(&self, devices: &[&Device], has_failed: bool) -> Result<()> {
        Ok(())
    }
}
