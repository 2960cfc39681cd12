//! The settings of a task that a target region may change, and that end with the region.

use std::ffi::c_int;

unsafe extern "C" {
    safe fn omp_get_dynamic() -> c_int;
    safe fn omp_set_dynamic(is_dynamic: c_int);
    safe fn omp_get_max_active_levels() -> c_int;
    safe fn omp_set_max_active_levels(levels: c_int);
    safe fn omp_get_schedule(kind: &mut c_int, chunk: &mut c_int);
    safe fn omp_set_schedule(kind: c_int, chunk: c_int);
    safe fn omp_set_default_device(device: c_int);
    safe fn omp_set_default_allocator(allocator: usize);
}

#[derive(PartialEq)]
struct TaskSettings {
    is_dynamic: c_int,
    active_levels: c_int,
    schedule: (c_int, c_int),
    device: c_int,
    allocator: usize,
}

impl TaskSettings {
    fn current() -> Self {
        let mut schedule = (0, 0);
        omp_get_schedule(&mut schedule.0, &mut schedule.1);
        Self {
            is_dynamic: omp_get_dynamic(),
            active_levels: omp_get_max_active_levels(),
            schedule,
            device: crate::libomp::omp_get_default_device(),
            allocator: crate::libomp::omp_get_default_allocator(),
        }
    }
}

/// Runs a region on the thread of the task that met it, and then gives that task its own settings again.
pub fn keep_during(region: impl FnOnce()) {
    let before = TaskSettings::current();
    region();
    if TaskSettings::current() != before {
        omp_set_dynamic(before.is_dynamic);
        omp_set_max_active_levels(before.active_levels);
        omp_set_schedule(before.schedule.0, before.schedule.1);
        omp_set_default_device(before.device);
        omp_set_default_allocator(before.allocator);
    }
}
