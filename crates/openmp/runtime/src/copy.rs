//! `omp_target_memcpy` and its rectangular form, between any two of the host and the devices.

use crate::{Device, Direction, Location, Result};

/// The most that a copy between two devices holds on the host at once.
const RELAY_BYTES: usize = 16 << 20;

/// One side of a copy.
#[derive(Clone, Copy)]
pub struct Place<'a> {
    /// `None` is the host.
    pub device: Option<&'a Device>,
    pub address: usize,
}

/// Runs of bytes of one size, each at a pair of offsets: (destination, source).
#[derive(Debug, PartialEq, Eq)]
pub struct Runs {
    pub size: usize,
    pub offsets: Vec<(usize, usize)>,
}

/// One dimension of a rectangular copy, in elements. Pairs are (destination, source).
#[derive(Clone, Copy)]
pub struct Dimension {
    pub volume: usize,
    pub offsets: (usize, usize),
    pub extents: (usize, usize),
}

impl Runs {
    /// The runs of a rectangular copy, outermost dimension first, or `None` if it leaves its arrays.
    pub fn of_rectangle(element_size: usize, dimensions: &[Dimension]) -> Option<Self> {
        let mut runs = Self { size: element_size, offsets: vec![(0, 0)] };
        let mut strides = (element_size, element_size);
        for (index, dimension) in dimensions.iter().enumerate().rev() {
            let &Dimension { volume, offsets, extents } = dimension;
            let fits =
                |offset: usize, extent| offset.checked_add(volume).is_some_and(|end| end <= extent);
            // The outermost extent plays no part in addressing, and programs often get it wrong.
            if index > 0 && !(fits(offsets.0, extents.0) && fits(offsets.1, extents.1)) {
                return None;
            }
            let is_contiguous = runs.offsets.len() == 1 && strides == (runs.size, runs.size);
            let steps = if is_contiguous { 1 } else { volume };
            if is_contiguous {
                runs.size = runs.size.checked_mul(volume)?;
            }
            let inner = std::mem::take(&mut runs.offsets);
            for step in 0..steps {
                let moved = (
                    offsets.0.checked_add(step)?.checked_mul(strides.0)?,
                    offsets.1.checked_add(step)?.checked_mul(strides.1)?,
                );
                runs.offsets.extend(inner.iter().map(|at| (at.0 + moved.0, at.1 + moved.1)));
            }
            strides = (strides.0.saturating_mul(extents.0), strides.1.saturating_mul(extents.1));
        }
        Some(runs)
    }

    /// Copies the runs and waits.
    ///
    /// # Safety
    /// On a side that is the host, each run must be readable, and writable if it is the destination.
    pub unsafe fn copy(
        &self,
        to: Place<'_>,
        from: Place<'_>,
        location: Location<'_>,
    ) -> Result<()> {
        let size = self.size;
        if size == 0 {
            return Ok(());
        }
        let runs = self.offsets.iter().map(|at| (to.address + at.0, from.address + at.1));
        crate::check_order::note_routine(runs.clone().map(|(to, from)| (to, Some(from))), size);
        // SAFETY: the caller vouches for the host's sides, and a relay's buffer is our own.
        unsafe {
            match (to.device, from.device) {
                (None, None) => {
                    runs.for_each(|(to, from)| {
                        std::ptr::copy(from as *const u8, to as *mut u8, size)
                    });
                    Ok(())
                }
                (Some(device), None) => {
                    let runs = runs.map(|(to, from)| (from, to as u64));
                    device.copy_runs(Direction::ToDevice, runs, size, location)
                }
                (None, Some(device)) => {
                    let runs = runs.map(|(to, from)| (to, from as u64));
                    device.copy_runs(Direction::FromDevice, runs, size, location)
                }
                (Some(device), Some(other)) if device.number() == other.number() => {
                    device.copy_within(runs.map(|(to, from)| (to as u64, from as u64)), size)
                }
                (Some(destination), Some(source)) => {
                    let mut buffer = vec![0u8; size.min(RELAY_BYTES)];
                    let relay = buffer.as_mut_ptr() as usize;
                    for (to, from) in runs {
                        for done in (0..size).step_by(RELAY_BYTES) {
                            let part = (size - done).min(RELAY_BYTES);
                            let run =
                                |address: usize| std::iter::once((relay, (address + done) as u64));
                            source.copy_runs(Direction::FromDevice, run(from), part, location)?;
                            destination.copy_runs(Direction::ToDevice, run(to), part, location)?;
                        }
                    }
                    Ok(())
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_rows_become_one_run() {
        let rows = Dimension { volume: 2, offsets: (1, 3), extents: (4, 8) };
        let columns = Dimension { volume: 5, offsets: (0, 0), extents: (5, 5) };
        let runs = Runs::of_rectangle(4, &[rows, columns]);
        assert_eq!(runs, Some(Runs { size: 40, offsets: vec![(20, 60)] }));
    }

    #[test]
    fn parts_of_rows_stay_apart_and_must_fit() {
        let rows = Dimension { volume: 2, offsets: (1, 0), extents: (4, 2) };
        let columns = Dimension { volume: 2, offsets: (1, 0), extents: (5, 2) };
        let runs = Runs::of_rectangle(1, &[rows, columns]);
        assert_eq!(runs, Some(Runs { size: 2, offsets: vec![(6, 0), (11, 2)] }));
        assert_eq!(Runs::of_rectangle(1, &[rows, Dimension { volume: 3, ..columns }]), None);
    }
}
