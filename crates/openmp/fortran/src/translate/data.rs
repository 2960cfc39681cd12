//! The device directives that launch no kernel, and what all requests have in common.

use warpline_abi::markers::{Marker, task_flags};
use warpline_abi::offload::{Action, DEFAULT_DEVICE, Entry, HOST_DEVICE};

use super::clauses::Clause;
use super::map_info::MapInfo;
use super::mapping::Request;
use super::task::Scheduling;
use super::{Translated, Translator};
use crate::mlir::types::{self, LONG, POINTER};
use crate::mlir::{Operation, Value};

impl Translator<'_> {
    pub(super) fn request(&mut self, operation: &Operation, action: Action) -> Request {
        let dependences = operation.clause(Clause::Depend);
        if !dependences.is_empty() && !operation.has("nowait") {
            let (list, nowait) = (self.dependences(operation, dependences), self.int(0));
            self.call(Marker::TaskWait, &[list, nowait]);
        }
        let mut device = self.given_or(operation.single(Clause::Device), DEFAULT_DEVICE, LONG);
        if let Some(condition) = operation.single(Clause::If) {
            let host = self.long(HOST_DEVICE);
            device = self.select(condition, device, host);
        }
        let place = self.place();
        let operands =
            [self.int(action as u32), device, self.string(&place.file), self.int(place.line)];
        Request { handle: self.ask(Entry::Request, &operands), action: Some(action), outer: None }
    }

    /// Carries out a request now, or with `nowait` in a task.
    pub(super) fn execute(&mut self, operation: &Operation, request: Request) -> Translated {
        let execute = |this: &mut Self, ()| Ok(_ = this.call(Entry::Execute, &[request.handle]));
        if !operation.has("nowait") {
            return execute(self, ());
        }
        let scheduling = Scheduling {
            flags: self.int(task_flags::OFFLOAD),
            priority: self.int(0),
            is_deferred: self.int(1),
            dependences: self.dependences(operation, operation.clause(Clause::Depend)),
        };
        self.call(Entry::Defer, &[request.handle, scheduling.dependences]);
        self.create_task(scheduling, 0, |_, _| Ok(()), execute)
    }

    pub(super) fn data_directive(&mut self, operation: &Operation, action: Action) -> Translated {
        let request = self.request(operation, action);
        self.map_all(request, operation.clause(Clause::Map))?;
        self.execute(operation, request)
    }

    pub(super) fn data_region(&mut self, mut operation: Operation) -> Translated {
        let request = self.request(&operation, Action::Data);
        self.map_all(request, operation.clause(Clause::Map))?;
        self.call(Entry::Execute, &[request.handle]);
        for clause in [Clause::UseDeviceAddress, Clause::UseDevicePointer] {
            let infos = self.variables_among(operation.clause(clause))?;
            for (info, (_, inside)) in infos.iter().zip(operation.bindings(clause)) {
                let Some(info) = info else { continue };
                let address = self.device_view(request, info, clause == Clause::UseDevicePointer);
                self.alias(inside, address);
            }
        }
        self.splice(operation.take_body(), &[])?;
        self.call(Entry::EndData, &[request.handle]);
        Ok(())
    }

    /// What stands for a variable in `use_device_addr` or `use_device_ptr`.
    fn device_view(&mut self, request: Request, info: &MapInfo, is_pointer: bool) -> Value {
        let translate = |this: &mut Self, address| {
            this.ask(Entry::DeviceAddress, &[request.handle, address, address])
        };
        if !is_pointer && !info.is_indirect() {
            return translate(self, info.address);
        }
        let (original, is_present) = self.readable(&info.name, info.address, &info.ty);
        let (copy, address) = (self.local(&info.ty), self.load(POINTER, original));
        self.copy(copy, original, types::size(&info.ty));
        let address = translate(self, address);
        self.store(address, copy);
        is_present.map_or(copy, |is_present| self.zero_unless(is_present, copy))
    }
}
