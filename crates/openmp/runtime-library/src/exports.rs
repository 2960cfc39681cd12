//! Every function that compiled code can call. Each forwards to the process's [`crate::owner`].
//!
//! [`Table`] is shared between releases: add functions at its end, and never change one.

use crate::allocators::{self, Trait};
use crate::host_teams::{self, Team};
use crate::interop::{self, Interop};
use crate::league::{self, Body};
use crate::libomp::Task;
use crate::tasks::{self, List};
use crate::{
    affinity, callers, check_hooks, device_routines, device_settings, directives, foreign_code,
    known_libraries, lent_pointers, memory_routines, order_hooks, owner,
};
use directives::Directive;
use std::ffi::{c_char, c_int, c_void};
use warpline_abi::check::{Site, Storage};
use warpline_abi::offload::{Kernel, Unit};
use warpline_sim::check::host::is_quiet;

/// Declares the table. A function that has a visibility is also exported, under its own name.
macro_rules! table {
    ($($($visibility:ident)? : $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?
        = $implementation:path;)*) => {
        #[repr(C)]
        pub struct Table {
            size: usize,
            $(pub $name: unsafe extern "C" fn($($type),*) $(-> $result)?,)*
        }

        pub static TABLE: Table = Table { size: size_of::<Table>(), $($name: $implementation,)* };

        $(export! { $($visibility)? : $name($($parameter: $type),*) $(-> $result)? })*
    };
}

/// Either visibility keeps a library's calls in its own copy, where libomp cannot intercept them.
macro_rules! export {
    (: $($unexported:tt)*) => {};
    ($visibility:ident : $name:ident($($parameter:ident: $type:ty),*) $(-> $result:ty)?) => {
        std::arch::global_asm!(concat!(".", stringify!($visibility), " ", stringify!($name)));

        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) $(-> $result)? {
            // SAFETY: the C caller keeps the contract of the function that this stands for.
            unsafe { (owner::table().$name)($($parameter),*) }
        }
    };
}

type Text = *const c_char;
type Sizes = *const usize;

table! {
    : register_binary(images: *const u8, size: usize) = directives::register_binary;
    : unregister_binary(images: *const u8) = directives::unregister_binary;
    : register_unit(binary: *const u8, unit: *const Unit) = directives::register_unit;
    : set_kernel(directive: *mut Directive, binary: *const u8, kernel: *const Kernel)
        = directives::set_kernel;

    hidden: __warpline_request(action: c_int, device: i64, file: Text, line: c_int)
        -> *mut Directive = directives::request;
    hidden: __warpline_item(directive: *mut Directive, name: Text, flags: u32, begin: usize,
        size: usize, object: usize, base_pointer: usize) = directives::item;
    hidden: __warpline_repeat(directive: *mut Directive, count: usize, stride: usize)
        = directives::repeat;
    hidden: __warpline_argument(directive: *mut Directive, name: Text, flags: u32, address: usize,
        size: usize) = directives::argument;
    hidden: __warpline_shape(directive: *mut Directive, fewest_teams: i64, most_teams: i64,
        thread_limit: i64, threads: i64) = directives::shape;
    hidden: __warpline_trip_count(directive: *mut Directive, count: u64) = directives::trip_count;
    hidden: __warpline_execute(directive: *mut Directive) = directives::execute;
    hidden: __warpline_device_address(directive: *mut Directive, object: usize, begin: usize)
        -> usize = directives::device_address;
    hidden: __warpline_end_data(directive: *mut Directive) = directives::end_data;

    hidden: __warpline_host_teams(body: unsafe extern "C" fn(*mut c_void), context: *mut c_void,
        fewest: c_int, most: c_int, thread_limit: c_int) = host_teams::run_teams;
    hidden: __warpline_current_team() -> *const Team = host_teams::current_team;
    hidden: __warpline_enter_team(team: *const Team) -> *const Team = host_teams::enter_team;
    hidden: __warpline_team_threads(team: *const Team, requested: c_int) -> c_int
        = host_teams::team_threads;
    protected: omp_get_team_num() -> c_int = host_teams::team_number;
    protected: omp_get_num_teams() -> c_int = host_teams::team_count;
    protected: omp_get_thread_limit() -> c_int = host_teams::thread_limit;

    hidden: __warpline_interop_init(interop: *mut *mut Interop, device: i64, has_stream: c_int)
        = interop::init;
    hidden: __warpline_interop_use(interop: *mut *mut Interop) = interop::synchronize;
    hidden: __warpline_interop_destroy(interop: *mut *mut Interop) = interop::destroy;
    protected: omp_get_num_interop_properties(interop: *const Interop) -> c_int
        = interop::own_property_count;
    protected: omp_get_interop_int(interop: *const Interop, property: c_int, code: *mut c_int)
        -> isize = interop::integer;
    protected: omp_get_interop_ptr(interop: *const Interop, property: c_int, code: *mut c_int)
        -> *mut c_void = interop::pointer;
    protected: omp_get_interop_str(interop: *const Interop, property: c_int, code: *mut c_int)
        -> Text = interop::text;
    protected: omp_get_interop_name(interop: *const Interop, property: c_int) -> Text
        = interop::property_name;
    protected: omp_get_interop_type_desc(interop: *const Interop, property: c_int) -> Text
        = interop::property_type;
    protected: omp_get_interop_rc_desc(interop: *const Interop, code: c_int) -> Text
        = interop::describe_code;

    // libomp looks for this one, to answer code that other compilers built.
    protected: __tgt_get_num_devices() -> c_int = device_routines::device_count;
    protected: omp_get_num_devices() -> c_int = device_routines::device_count;
    protected: omp_get_initial_device() -> c_int = device_routines::device_count;
    protected: omp_get_device_num() -> c_int = device_routines::current_device;
    protected: omp_get_uid_from_device(device: c_int) -> Text = device_routines::identifier;
    protected: omp_get_device_from_uid(identifier: Text) -> c_int = device_routines::identified;
    protected: omp_pause_resource(kind: c_int, device: c_int) -> c_int = device_routines::pause;
    protected: omp_pause_resource_all(kind: c_int) -> c_int = device_routines::pause_all;
    protected: omp_is_free_agent() -> c_int = device_routines::is_free_agent;
    protected: omp_ancestor_is_free_agent(level: c_int) -> c_int
        = device_routines::ancestor_is_free_agent;

    protected: omp_target_alloc(size: usize, device: c_int) -> usize = memory_routines::allocate;
    protected: omp_target_free(address: usize, device: c_int) = memory_routines::free;
    protected: omp_target_is_present(address: usize, device: c_int) -> c_int
        = memory_routines::is_present;
    protected: omp_target_is_accessible(address: usize, size: usize, device: c_int) -> c_int
        = memory_routines::is_accessible;
    protected: omp_get_mapped_ptr(address: usize, device: c_int) -> usize
        = memory_routines::mapped_address;
    protected: omp_target_associate_ptr(host: usize, address: usize, size: usize, offset: usize,
        device: c_int) -> c_int = memory_routines::associate;
    protected: omp_target_disassociate_ptr(host: usize, device: c_int) -> c_int
        = memory_routines::disassociate;
    protected: omp_target_memcpy(to: usize, from: usize, size: usize, to_offset: usize,
        from_offset: usize, to_device: c_int, from_device: c_int) -> c_int = memory_routines::copy;
    protected: omp_target_memcpy_async(to: usize, from: usize, size: usize, to_offset: usize,
        from_offset: usize, to_device: c_int, from_device: c_int, dependence_count: c_int,
        dependences: *const c_void) -> c_int = memory_routines::copy_after;
    protected: omp_target_memcpy_rect(to: usize, from: usize, element_size: usize, rank: c_int,
        volume: Sizes, to_offsets: Sizes, from_offsets: Sizes, to_extents: Sizes,
        from_extents: Sizes, to_device: c_int, from_device: c_int) -> c_int
        = memory_routines::copy_rectangle;
    protected: omp_target_memcpy_rect_async(to: usize, from: usize, element_size: usize,
        rank: c_int, volume: Sizes, to_offsets: Sizes, from_offsets: Sizes, to_extents: Sizes,
        from_extents: Sizes, to_device: c_int, from_device: c_int, dependence_count: c_int,
        dependences: *const c_void) -> c_int = memory_routines::copy_rectangle_after;
    protected: omp_target_memset(address: usize, value: c_int, size: usize, device: c_int) -> usize
        = memory_routines::fill;
    protected: omp_target_memset_async(address: usize, value: c_int, size: usize, device: c_int,
        dependence_count: c_int, dependences: *const c_void) -> usize = memory_routines::fill_after;

    protected: omp_init_allocator(space: usize, trait_count: c_int, traits: *const Trait) -> usize
        = allocators::create;
    protected: omp_alloc(size: usize, allocator: usize) -> *mut c_void = allocators::allocate;
    protected: omp_aligned_alloc(alignment: usize, size: usize, allocator: usize) -> *mut c_void
        = allocators::allocate_aligned;
    protected: omp_calloc(count: usize, size: usize, allocator: usize) -> *mut c_void
        = allocators::allocate_zeroed;
    protected: omp_aligned_calloc(alignment: usize, count: usize, size: usize, allocator: usize)
        -> *mut c_void = allocators::allocate_aligned_zeroed;
    protected: omp_realloc(memory: *mut c_void, size: usize, allocator: usize,
        free_allocator: usize) -> *mut c_void = allocators::reallocate;
    protected: omp_free(memory: *mut c_void, allocator: usize) = allocators::free;

    hidden: __warpline_check_instrumented() = check_hooks::instrumented;
    : check_read(address: usize, size: usize, site: *const Site)
        = check_hooks::read;
    hidden: __warpline_check_read_block(address: usize, size: usize, site: *const Site)
        = check_hooks::read_block;
    : check_wrote(address: usize, size: usize, site: *const Site)
        = check_hooks::wrote;
    hidden: __warpline_check_reused(address: usize, size: usize) = check_hooks::reused;

    hidden: __warpline_team_memory(directive: *mut Directive, bytes: i64) = directives::team_memory;
    protected: llvm_omp_target_dynamic_shared_alloc() -> *mut u128 = host_teams::team_memory;

    hidden: __warpline_defer(directive: *mut Directive, dependences: *mut List) = directives::defer;
    hidden: __warpline_self_contained(directive: *mut Directive) = directives::self_contained;
    hidden: __warpline_needs_helper() -> c_int = tasks::needs_helper;
    hidden: __warpline_submit_task(task: *mut Task, dependences: *mut List) = tasks::submit;

    hidden: __warpline_host_league(kernel: Body, arguments: *mut c_void, flags: u32, cost: u32)
        = league::run;
    hidden: __warpline_host_cores(body: Body, context: *mut c_void, cores: c_int)
        = league::run_on_cores;

    hidden: __warpline_check_begins(address: usize, size: usize, site: *const Site,
        storage: Storage) = check_hooks::begins;
    hidden: __warpline_check_ends(address: usize, size: usize) = check_hooks::ends;
    hidden: __warpline_check_frees(address: usize) = check_hooks::frees;
    hidden: __warpline_check_lent(address: usize, site: *const Site, callee: Text)
        = lent_pointers::lent;
    hidden: __warpline_caller(site: *const Site, keeps: c_int) -> *const Site = callers::announce;

    protected: omp_is_initial_device() -> c_int = device_routines::is_on_host;
    hidden: __warpline_devices_are_gpus() -> c_int = device_routines::devices_are_gpus;
    hidden: __warpline_check_order(event: c_int, subject: usize, detail: usize) = order_hooks::event;
    hidden: __warpline_check_wrap_thread(main: *mut c_void, argument: *mut c_void)
        -> *mut [*mut c_void; 2] = order_hooks::wrap_thread;
    hidden: __warpline_check_unwrap_thread(wrapped: *mut [*mut c_void; 2])
        = order_hooks::unwrap_thread;
    hidden: __warpline_check_array(name: Text, descriptor: *const c_void) = check_hooks::array;
    hidden: __warpline_check_type(name: Text, shape: Text) = check_hooks::derived_type;
    hidden: __warpline_current_value(directive: *mut Directive, address: *const u8, size: c_int,
        is_hint: c_int) -> i64 = directives::current_value;
    hidden: __warpline_is_on_host(directive: *mut Directive, begin: usize, size: usize) -> c_int
        = directives::is_on_host;
    hidden: __warpline_is_value_settled(directive: *mut Directive, address: usize) -> c_int
        = directives::is_value_settled;
    hidden: __warpline_check_destroys(address: usize, size: usize, site: *const Site)
        = check_hooks::destroys;
    hidden: __warpline_check_library(name: Text, function: usize, arguments: *const usize,
        count: c_int, has_returned: c_int, site: *const Site) = known_libraries::called;
    hidden: __warpline_check_lost_write(has_changed: c_int, facts: Text) = check_hooks::lost_write;
    hidden: __warpline_check_calls(function: usize, may_wait: c_int) -> c_int = foreign_code::calls;
    hidden: __warpline_check_runs(code: c_int) -> c_int = foreign_code::runs;
    hidden: __warpline_current_data(directive: *mut Directive, address: usize, is_descriptor: c_int)
        -> usize = directives::current_data;

    hidden: __warpline_in_team(team: *const Team, body: Body, argument: *mut c_void)
        = host_teams::in_team;
    protected: omp_set_num_teams(teams: c_int) = device_settings::set_teams;
    protected: omp_get_max_teams() -> c_int = device_settings::most_teams;
    protected: omp_set_teams_thread_limit(limit: c_int) = device_settings::set_thread_limit;
    protected: omp_get_teams_thread_limit() -> c_int = device_settings::thread_limit;
    protected: ompc_set_affinity_format(format: *const u8) = affinity::set;
    protected: ompc_get_affinity_format(buffer: *mut u8, room: usize) -> usize = affinity::get;
    protected: ompc_display_affinity(format: *const u8) = affinity::display;
    protected: ompc_capture_affinity(buffer: *mut u8, room: usize, format: *const u8) -> usize
        = affinity::capture;
    protected: omp_set_affinity_format_(format: *const u8, length: usize)
        = affinity::set_for_fortran;
    protected: omp_get_affinity_format_(buffer: *mut u8, room: usize) -> usize
        = affinity::get_for_fortran;
    protected: omp_display_affinity_(format: *const u8, length: usize)
        = affinity::display_for_fortran;
    protected: omp_capture_affinity_(buffer: *mut u8, format: *const u8, room: usize, length: usize)
        -> usize = affinity::capture_for_fortran;
}

// These two tell the owner which binary is calling.
std::arch::global_asm!(".hidden __warpline_register_unit, __warpline_set_kernel");

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpline_register_unit(unit: *const Unit) {
    // SAFETY: compiled code passes its own static unit.
    unsafe { (owner::table().register_unit)(owner::this_binary(), unit) }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpline_set_kernel(directive: *mut Directive, kernel: *const Kernel) {
    // SAFETY: compiled code passes its open request and its own static kernel.
    unsafe { (owner::table().set_kernel)(directive, owner::this_binary(), kernel) }
}

// These two are called for nearly every access, and the owner's copy can answer most by itself.
std::arch::global_asm!(".hidden __warpline_check_read, __warpline_check_wrote");

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpline_check_read(address: usize, size: usize, site: *const Site) {
    #[inline(never)]
    unsafe extern "C" fn forward(address: usize, size: usize, site: *const Site) {
        // SAFETY: the caller vouches for the site.
        unsafe { (owner::table().check_read)(address, size, site) }
    }
    if !is_quiet(address, size, false) {
        // SAFETY: compiled code passes a static site.
        unsafe { forward(address, size, site) }
    }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn __warpline_check_wrote(address: usize, size: usize, site: *const Site) {
    #[inline(never)]
    unsafe extern "C" fn forward(address: usize, size: usize, site: *const Site) {
        // SAFETY: the caller vouches for the site.
        unsafe { (owner::table().check_wrote)(address, size, site) }
    }
    if !is_quiet(address, size, true) {
        // SAFETY: compiled code passes a static site.
        unsafe { forward(address, size, site) }
    }
}
