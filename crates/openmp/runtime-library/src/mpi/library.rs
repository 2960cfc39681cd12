//! The MPI that is loaded. Handles and constants are not standard, but there are only two families.

use std::ffi::{CStr, c_int};
use std::sync::OnceLock;

use super::entry::invoke;
use crate::dynamic_section::{base_of, symbol};

/// A communicator, a datatype or a request.
pub type Handle = usize;

pub struct Library {
    /// Where it is loaded.
    pub base: usize,
    handle_bytes: usize,
    status_bytes: usize,
    ignored_status: usize,
    pub in_place: usize,
    pub no_process: c_int,
    /// `MPI_ROOT`
    root: c_int,
    /// `MPI_CART` and `MPI_GRAPH`
    topologies: [c_int; 2],
    pub byte: Handle,
    pub own_communicator: Handle,
}

/// Calls one of MPI's functions, past any profiling tool.
///
/// # Safety
/// The arguments must be those that it requires.
pub unsafe fn ask(name: &CStr, arguments: &[usize]) {
    // SAFETY: the caller's promise.
    symbol(name).map(|function| unsafe { invoke(function, arguments) });
}

/// The same, for a function whose last `N` arguments point at its results.
///
/// # Safety
/// As for [`ask`].
pub unsafe fn results<T: Default + Copy, const N: usize>(
    name: &CStr,
    arguments: &[usize],
) -> [T; N] {
    let mut results = [T::default(); N];
    let places = results.iter_mut().map(|result| std::ptr::from_mut(result).expose_provenance());
    // SAFETY: the caller's promise.
    unsafe { ask(name, &arguments.iter().copied().chain(places).collect::<Vec<_>>()) };
    results
}

/// This process's part in a communicator.
pub struct Group {
    pub rank: usize,
    /// How many processes it exchanges data with, itself included unless there are two groups.
    pub size: usize,
    pub local_size: usize,
    is_between_groups: bool,
}

/// An array of `MPI_Status` that a call fills in.
pub struct Statuses {
    library: &'static Library,
    start: usize,
    _own: Vec<u64>,
}

impl Statuses {
    /// # Safety
    /// The call must have filled in this one, for a receive.
    pub unsafe fn received_bytes(&self, index: usize) -> usize {
        let status = self.start + index * self.library.status_bytes;
        // SAFETY: the caller's promise.
        let [bytes] =
            unsafe { results::<isize, 1>(c"PMPI_Get_elements_x", &[status, self.library.byte]) };
        bytes.max(0) as usize
    }
}

impl Library {
    pub fn loaded() -> Option<&'static Library> {
        static LOADED: OnceLock<Library> = OnceLock::new();
        let base = base_of(symbol(c"PMPI_Init")?)?;
        let library = match symbol(c"ompi_mpi_byte") {
            Some(byte) => Library {
                base,
                handle_bytes: 8,
                status_bytes: 24,
                ignored_status: 0,
                in_place: 1,
                no_process: -2,
                root: -4,
                topologies: [1, 2],
                byte,
                own_communicator: symbol(c"ompi_mpi_comm_self")?,
            },
            // MPICH's header names this as `MPI_DUP_FN`, so all that share its interface have it.
            None => symbol(c"MPIR_Dup_fn").map(|_| Library {
                base,
                handle_bytes: 4,
                status_bytes: 20,
                ignored_status: 1,
                in_place: usize::MAX,
                no_process: -1,
                root: -3,
                topologies: [2, 1],
                byte: 0x4c00_010d,
                own_communicator: 0x4400_0001,
            })?,
        };
        Some(LOADED.get_or_init(|| library))
    }

    /// The handle in an argument.
    pub fn handle(&self, argument: usize) -> Handle {
        argument & usize::MAX >> (8 * (size_of::<usize>() - self.handle_bytes))
    }

    /// # Safety
    /// The array must have this element.
    pub unsafe fn handle_in(&self, array: usize, index: usize) -> Handle {
        // SAFETY: the caller's promise.
        unsafe {
            match self.handle_bytes {
                4 => (array as *const u32).add(index).read() as usize,
                _ => (array as *const usize).add(index).read(),
            }
        }
    }

    pub fn statuses(&'static self, argument: &mut usize, count: usize) -> Statuses {
        let mut own = Vec::new();
        if *argument == self.ignored_status {
            own.resize((count * self.status_bytes).div_ceil(size_of::<u64>()), 0);
            *argument = own.as_mut_ptr().expose_provenance();
        }
        Statuses { library: self, start: *argument, _own: own }
    }

    /// # Safety
    /// The communicator must be valid.
    pub unsafe fn group(&self, communicator: Handle) -> Group {
        // SAFETY: each of these takes a communicator and gives an `int`.
        let number = |name| unsafe { results::<c_int, 1>(name, &[communicator])[0] as usize };
        let (is_between_groups, local_size) =
            (number(c"PMPI_Comm_test_inter") != 0, number(c"PMPI_Comm_size"));
        let size = if is_between_groups { number(c"PMPI_Comm_remote_size") } else { local_size };
        Group { rank: number(c"PMPI_Comm_rank"), size, local_size, is_between_groups }
    }

    /// Whether this process is the root of an operation, and whether it is one of those that the root serves.
    pub fn sides(&self, group: &Group, root: c_int) -> (bool, bool) {
        match group.is_between_groups {
            true => (root == self.root, root >= 0),
            false => (root as usize == group.rank, true),
        }
    }

    /// For each neighbour that it receives from, and each that it sends to, whether that exists.
    ///
    /// # Safety
    /// The communicator must have a topology.
    pub unsafe fn neighbours(&self, communicator: Handle) -> [Vec<bool>; 2] {
        // SAFETY: the caller's promise, and these are the functions' arguments.
        unsafe {
            let [topology] = results::<c_int, 1>(c"PMPI_Topo_test", &[communicator]);
            if topology == self.topologies[0] {
                let [dimensions] = results::<c_int, 1>(c"PMPI_Cartdim_get", &[communicator]);
                let sides =
                    |axis| results::<c_int, 2>(c"PMPI_Cart_shift", &[communicator, axis, 1]);
                let exist: Vec<_> = (0..dimensions as usize)
                    .flat_map(sides)
                    .map(|it| it != self.no_process)
                    .collect();
                return [exist.clone(), exist];
            }
            let counts = if topology == self.topologies[1] {
                let rank = self.group(communicator).rank;
                [results::<c_int, 1>(c"PMPI_Graph_neighbors_count", &[communicator, rank])[0]; 2]
            } else {
                let [sources, targets, _] =
                    results(c"PMPI_Dist_graph_neighbors_count", &[communicator]);
                [sources, targets]
            };
            counts.map(|count| vec![true; count as usize])
        }
    }
}
