//! Follows the `declare target` arrays that have no initial value, as a GPU does: see [`crate::data`]'s `known`.
//!
//! What a region may write is proved only for the GPU's code, so the facts are those of the binary's image.

use super::Cpu;
use crate::program::Registered;
use crate::{Device, GlobalVariable, KernelName, Result, lock};
use std::ffi::CStr;
use warpline_abi::image::{Header, ptx_name};

impl Cpu {
    /// Bit `k` is set if the region only reads through argument `k`. It is `None` if no array depends on that.
    pub(super) fn read_only_arguments(&self, kernel: KernelName) -> Option<u64> {
        let all = lock(&self.read_only_arguments);
        (!all.is_empty()).then(|| all.get(&*kernel.name.to_string_lossy()).copied().unwrap_or(0))
    }
}

impl Device {
    /// `place` gives storage to these globals of a binary.
    pub(crate) fn follow_undefined(
        &self,
        cpu: &Cpu,
        registered: &Registered,
        globals: &[GlobalVariable],
        place: impl FnOnce() -> Result<()>,
    ) -> Result<()> {
        let parse = |image: &CStr| Header::parse(&image.to_string_lossy()).unwrap_or_default();
        let headers: Vec<_> =
            registered.images().filter(|_| !globals.is_empty()).map(parse).collect();
        let is_undefined = |global: &&GlobalVariable| {
            let name = ptx_name(global.symbol.to_bytes());
            let says_so =
                |it: &Header| it.variables.iter().any(|it| it.is_undefined && it.name == name);
            !headers.is_empty() && headers.iter().all(says_so)
        };
        let (mut undefined, others): (Vec<_>, Vec<_>) = globals.iter().partition(is_undefined);
        undefined.retain(|global| !self.is_present(global.host.start));
        place()?;
        let mut table = lock(&self.table);
        others.into_iter().for_each(|global| table.expose(global.host.start));
        if !undefined.is_empty() {
            undefined.into_iter().for_each(|global| table.undefine(global.host.start));
            let kernels = headers.into_iter().flat_map(|header| header.kernels);
            lock(&cpu.read_only_arguments)
                .extend(kernels.map(|it| (it.name, it.read_only_arguments)));
        }
        Ok(())
    }
}
