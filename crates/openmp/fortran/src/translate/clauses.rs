//! Which operands and block arguments of an `omp` operation belong to which clause.

use crate::mlir::{Operation, Region, Value};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Clause {
    Aligned,
    Allocate,
    Allocator,
    Chunk,
    CopyPrivate,
    Depend,
    Detach,
    Device,
    FewestTeams,
    Final,
    GrainSize,
    HasDeviceAddress,
    /// Values that Flang computes on the host for the region: loops' bounds and the like.
    HostValues,
    If,
    InReduction,
    IsDevicePointer,
    Linear,
    LinearStep,
    Map,
    MostTeams,
    NonTemporal,
    NumTasks,
    NumThreads,
    Priority,
    Private,
    Reduction,
    TaskReduction,
    ThreadLimit,
    UseDeviceAddress,
    UseDevicePointer,
}

use Clause::*;

/// The clauses whose operands each have an argument of the region, in the order of those.
const WITH_ARGUMENTS: [Clause; 9] = [
    HasDeviceAddress,
    HostValues,
    InReduction,
    Map,
    Private,
    Reduction,
    TaskReduction,
    UseDeviceAddress,
    UseDevicePointer,
];

#[rustfmt::skip]
fn segments(operation: &str) -> &'static [Clause] {
    match operation.trim_start_matches("omp.") {
        "parallel" => &[Allocate, Allocator, If, NumThreads, Private, Reduction],
        "teams" => {
            &[Allocate, Allocator, If, FewestTeams, MostTeams, Private, Reduction, ThreadLimit]
        }
        "distribute" => &[Allocate, Allocator, Chunk, Private],
        "wsloop" => &[Allocate, Allocator, Linear, LinearStep, Private, Reduction, Chunk],
        "simd" => &[Aligned, If, Linear, LinearStep, NonTemporal, Private, Reduction],
        
        "sections" => &[Allocate, Allocator, Private, Reduction],
        "single" => &[Allocate, Allocator, CopyPrivate, Private],
        "task" => &[Allocate, Allocator, Depend, Final, If, InReduction, Priority, Private, Detach],
        "taskloop" => &[
            Allocate, Allocator, Final, GrainSize, If, InReduction, NumTasks, Priority, Private,
            Reduction,
        ],
        "taskgroup" => &[Allocate, Allocator, TaskReduction],
        "target" => &[
            Allocate, Allocator, Depend, Device, HasDeviceAddress, HostValues, If, InReduction,
            IsDevicePointer, Map, Private, ThreadLimit,
        ],
        "target_data" => &[Device, If, Map, UseDeviceAddress, UseDevicePointer],
        "target_enter_data" | "target_exit_data" | "target_update" => &[Depend, Device, If, Map],
        _ => &[],
    }
}

impl Operation {
    pub(super) fn clause(&self, clause: Clause) -> &[Value] {
        let index = segments(&self.name).iter().position(|&it| it == clause);
        index.map_or(&[], |index| self.segment(index))
    }

    /// Where a clause's operands start among all.
    pub(super) fn start_of(&self, clause: Clause) -> usize {
        segments(&self.name)
            .iter()
            .take_while(|&&it| it != clause)
            .map(|&it| self.clause(it).len())
            .sum()
    }

    pub(super) fn single(&self, clause: Clause) -> Option<Value> {
        self.clause(clause).first().copied()
    }

    /// Each operand of a clause, and the argument that stands for it inside.
    pub(super) fn bindings(&self, clause: Clause) -> Vec<(Value, Value)> {
        let has_arguments = |&&it: &&Clause| it != Map || self.is("omp.target");
        let earlier = WITH_ARGUMENTS.iter().take_while(|&&it| it != clause).filter(has_arguments);
        let start: usize = earlier.map(|&it| self.clause(it).len()).sum();
        let arguments = self.regions.iter().flatten().take(1).flat_map(|it| &it.arguments);
        self.clause(clause).iter().copied().zip(arguments.skip(start).copied()).collect()
    }

    /// Takes the operations out of the region, whose arguments stay for [`Self::bindings`].
    pub(super) fn take_body(&mut self) -> Region {
        let body = std::mem::take(&mut self.regions[0]);
        let head = body.first().map(|entry| entry.arguments.clone()).unwrap_or_default();
        self.regions[0].push(crate::mlir::Block { arguments: head, ..Default::default() });
        body
    }
}
