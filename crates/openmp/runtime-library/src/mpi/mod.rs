//! MPI on the simulator: lets it use device addresses, and tells the checker what it reads and writes.
//!
//! The program's imports of MPI's functions are diverted when it starts on the simulator, so nothing is
//! linked or preloaded, and a run on a GPU is untouched. Fortran's bindings and libraries such as HDF5
//! import the same functions.
//!
//! | Module | Job |
//! |---|---|
//! | `entry` | Diverting the imports, and making the real call |
//! | `library` | The MPI that is loaded: its constants, and questions to it |
//! | `layout` | The bytes that a datatype covers |
//! | `buffers` | What each function reads and writes |
//! | `transfer` | One operation, from its start to its end |
//! | `requests` | Operations that end in a later call |

mod buffers;
mod entry;
mod layout;
mod library;
mod requests;
mod transfer;

use std::ffi::c_int;

use entry::Call;
pub use entry::divert_calls;
use transfer::Transfer;

/// What is to be done about a function.
#[derive(Clone, Copy)]
enum Role {
    Blocking(&'static buffers::Operation),
    Immediate(&'static buffers::Operation),
    Persistent(&'static buffers::Operation),
    Other(unsafe fn(&mut Call) -> c_int),
}

impl Role {
    /// `name` lacks its `MPI_`.
    fn of(name: &str) -> Option<Role> {
        let immediate = || {
            let rest = name.strip_prefix("File_i").map(|rest| format!("File_{rest}"));
            buffers::operation(rest.as_deref().or(name.strip_prefix(['I', 'R']))?)
        };
        let persistent =
            || buffers::operation(name.strip_suffix("_init")?).filter(|it| it.is_between_two());
        (buffers::operation(name).map(Role::Blocking))
            .or_else(|| immediate().map(Role::Immediate))
            .or_else(|| persistent().map(Role::Persistent))
            .or_else(|| requests::function(name).map(Role::Other))
    }

    /// # Safety
    /// The call must have the arguments that MPI requires for it.
    unsafe fn serve(self, call: &mut Call) -> c_int {
        // SAFETY: the caller's promise.
        unsafe {
            match self {
                Role::Other(serve) => serve(call),
                _ if !Transfer::is_of_interest(call) => call.make(),
                Role::Blocking(operation) => {
                    let transfer = Transfer::prepare(call, operation);
                    transfer.read();
                    let statuses =
                        transfer.is_partial().then(|| call.statuses(operation.arguments, 1));
                    let result = call.make();
                    if result == 0 {
                        transfer.wrote(statuses.map(|it| it.received_bytes(0)));
                    }
                    result
                }
                Role::Immediate(operation) | Role::Persistent(operation) => {
                    let is_persistent = matches!(self, Role::Persistent(_));
                    requests::create(call, operation, is_persistent)
                }
            }
        }
    }
}
